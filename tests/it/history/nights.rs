use std::fs;

use super::{SPLIT, changes, farm, move_to, stored, webhook::Server, without_engine};
use crate::support::{Ended, Scratch, cell, list, need_docker, need_program, succeeds};

#[test]
fn a_quiet_night_an_upgrade_an_edit_and_a_lost_engine() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    let diff = |code| farm.run(&["diff", "--json"]).exits(code).json();
    let first = stored(&farm, "nightly", 0);
    farm.run(&["nightly"])
        .exits(0)
        .says("nothing changed in 2 cells");
    assert_eq!(changes(&diff(0)), [""; 0]);

    move_to(&farm, 12);
    let upgraded = stored(&farm, "nightly", 1);
    assert_eq!(changes(&diff(1)), [format!("{SPLIT} regressed toolchain")]);
    farm.run(&["diff"])
        .exits(1)
        .says("toolchain moving: gcc 11.3.0 -> gcc 12.2.0")
        .says("regressed: ensure in inline-helper, 1 cell, cause toolchain")
        .says("in owner.cpp: linkage comdat -> discarded")
        .says(&format!("linkfarm why {SPLIT}"));
    let packages = diff(1)["toolchains"][0]["packages"].clone();
    assert!(
        list(&packages)
            .iter()
            .any(|p| p["name"] == "g++-12" && p["old"].is_null() && p["new"].is_string())
    );

    let (path, owner) = (
        "cases/inline-helper/owner.cpp",
        farm.read("cases/inline-helper/owner.cpp"),
    );
    farm.write(path, owner.replace("LF_INLINE", ""));
    let edited = stored(&farm, "nightly", 0);
    assert_eq!(changes(&diff(0)), [format!("{SPLIT} improved case")]);

    farm.write(path, owner);
    let blind = Ended::of(&mut without_engine(&farm, &["nightly", "--json"]))
        .exits(3)
        .json();
    assert!(
        list(&blind["cells"])
            .iter()
            .all(|c| c["outcome"] == "indeterminate" && c["verdict"] == "unchecked")
    );
    assert_eq!(changes(&diff(3)), [""; 0]);

    stored(&farm, "nightly", 1);
    assert_eq!(changes(&diff(1)), [format!("{SPLIT} regressed case")]);
    assert_eq!(diff(1)["changes"][0]["since"], edited);
    // A cell that stays broken is no news, and two runs can be compared across all the others.
    stored(&farm, "nightly", 0);
    assert_eq!(
        changes(
            &farm
                .run(&["diff", &upgraded, "latest", "--json"])
                .exits(0)
                .json()
        ),
        [""; 0]
    );
    farm.run(&["diff", &first, "latest"])
        .exits(1)
        .says("1 regressed, 1 same");
}

#[test]
fn a_regression_that_a_rule_expects_passes_the_night() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    let rule = "[[expect]]\nvariant = 'inline'\nversion = '>=12'\noutcome = 'undefined-symbol'\nknown_bug = 'x'\n";
    farm.write("cases/inline-helper/expect.toml", rule);
    stored(&farm, "nightly", 0);
    move_to(&farm, 12);
    assert_eq!(
        cell(&farm.run(&["nightly", "--json"]).exits(0).json(), SPLIT)["verdict"],
        "known-bug"
    );
    farm.run(&["diff"]).exits(1);

    farm.write(
        "cases/inline-helper/case.toml",
        "watch = ['ensure']\nvariants = ['plain']\nprofiles = ['O2']\n",
    );
    farm.run(&["nightly"]).exits(0).says("1 gone, 1 same");
}

#[test]
fn the_host_never_stands_in() {
    let farm = Scratch::new();
    farm.case("inline-helper");
    let run = Ended::of(&mut without_engine(&farm, &["nightly", "--json"]))
        .exits(3)
        .json();
    let columns: Vec<&String> = run["toolchains"].as_object().unwrap().keys().collect();
    assert_eq!(columns, ["clang-upstream", "gcc-11", "gcc-12", "rocm"]);
}

#[test]
fn a_failed_refresh_keeps_the_image_and_says_so_first() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    let image =
        farm.run(&["run", "--json"]).exits(0).json()["toolchains"]["moving"]["image"].clone();
    let registry = Server::answering(&[]);
    let name = format!("{}/linkfarm-nightly-test:1", registry.address);
    assert!(succeeds("docker", &["tag", image.as_str().unwrap(), &name]));
    farm.write(
        "matrix.toml",
        format!("toolchains = ['moving']\n[toolchain.moving]\nimage = '{name}'\nfloating = true\n"),
    );
    let ended = farm.run(&["nightly", "--json"]);
    assert!(succeeds("docker", &["rmi", "--no-prune", &name]));

    let run = ended.exits(0).json();
    assert_eq!(run["toolchains"]["moving"]["image"], image);
    let notice = run["notices"][0].as_str().unwrap();
    assert!(
        notice.starts_with("moving could not be refreshed, so this run uses its previous image"),
        "{notice}"
    );
    assert!(
        farm.read("reports/index.html")
            .contains("moving could not be refreshed")
    );
}

#[test]
fn what_is_left_at_the_deadline_is_indeterminate() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    farm.write(
        "cases/slow/main.c",
        "#include <unistd.h>\nint main(void) { return sleep(9); }\n",
    );
    let run = farm
        .run(&[
            "nightly",
            "slow",
            "--profile",
            "O0",
            "--deadline",
            "1s",
            "--json",
        ])
        .exits(3)
        .json();
    assert_eq!(run["complete"], false);
    assert_eq!(
        cell(&run, "slow/as-written/moving/O0")["reason"],
        "the deadline of 1s passed"
    );
    farm.run(&["nightly", "--deadline", "5"])
        .exits(2)
        .says("with its unit");
}

#[test]
fn a_cell_that_differs_when_built_again_is_flaky() {
    if !need_program("g++") {
        return;
    }
    let farm = Scratch::with_own_cache();
    // Only a program on the host can remember its runs. This one fails on its second.
    let program = format!(
        "#include <stdio.h>\nint main(void) {{ FILE *f = fopen({:?}, \"a\"); fputc(0, f); return ftell(f) == SECOND; }}\n",
        farm.path("runs")
    );
    farm.write(
        "matrix.toml",
        "toolchains = ['host-gcc']\nprofiles = ['O0']\n",
    );
    farm.write("cases/coin/main.c", program.replace("SECOND", "0"));
    stored(&farm, "nightly", 0);
    farm.write("cases/coin/main.c", program.replace("SECOND", "2"));
    farm.run(&["nightly"])
        .exits(1)
        .says("Flaky: a second build of coin/as-written/host-gcc/O0");
    assert_eq!(
        changes(&farm.run(&["diff", "--json"]).json()),
        ["coin/as-written/host-gcc/O0 regressed flaky"]
    );
    assert_eq!(fs::read(farm.path("runs")).unwrap().len(), 3);
}

#[test]
fn a_second_nightly_leaves_the_first_alone() {
    let farm = farm();
    let lock = fs::File::open(
        farm.write("reports/.nightly.lock", "")
            .path("reports/.nightly.lock"),
    )
    .unwrap();
    lock.lock().unwrap();
    farm.run(&["nightly"])
        .exits(3)
        .says("another nightly run is using");
    assert!(!farm.path("reports/runs").exists());
}

#[test]
fn shards_make_a_night() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    stored(&farm, "nightly", 0);
    move_to(&farm, 12);
    for (shard, folder) in [("1/2", "a"), ("2/2", "b")] {
        farm.run(&["run", "--shard", shard, "--reports", folder])
            .exits(0);
    }
    farm.run(&["nightly", "--merge", "a", "b"])
        .exits(1)
        .says("1 regressed, 1 same");
}
