//! `run --shard` and `merge`.

use std::fs;

use serde_json::Value;

use super::{assert_same_run, farm};
use crate::support::{Scratch, list, need_docker, need_program};

const MATRIX: &str = "toolchains = ['host-gcc', 'other']\ntoolchain.other = { host = true, cc = 'gcc', cxx = 'g++', flags = ['-g'] }";

/// Runs a shard into a reports folder of its own name.
fn shard(scratch: &Scratch, shard: &str, reports: &str, more: &[&str]) -> Value {
    scratch
        .run(
            &[
                &["run", "--json", "--shard", shard, "--reports", reports],
                more,
            ]
            .concat(),
        )
        .json()
}

#[test]
fn merged_shards_equal_one_machine_and_a_missing_one_is_indeterminate() {
    if !need_program("g++") {
        return;
    }
    let scratch = farm(MATRIX);
    let single = scratch
        .run(&["run", "--json", "--reports", "single"])
        .exits(1)
        .json();
    let shards =
        [("1/3", "a"), ("2/3", "b"), ("3/3", "c")].map(|(part, to)| shard(&scratch, part, to, &[]));
    assert_eq!(
        shards
            .iter()
            .map(|run| list(&run["cells"]).len())
            .sum::<usize>(),
        8
    );

    // The machine that merges needs only the shards.
    fs::remove_dir_all(scratch.path("cases")).unwrap();
    fs::remove_file(scratch.path("matrix.toml")).unwrap();
    let merged = scratch
        .run(&["merge", "c", "a", "b", "a", "--json"])
        .exits(1)
        .json();
    assert_same_run(&merged, &single);
    let stored = |reports: &str, run: &Value, file: &str| {
        scratch.read(&format!(
            "{reports}/runs/{}/{file}",
            run["id"].as_str().unwrap()
        ))
    };
    for file in ["logs/split.json", "sources.json"] {
        assert_eq!(
            stored("reports", &merged, file),
            stored("single", &single, file)
        );
    }
    assert!(scratch.read("reports/index.html").contains("split"));

    let holed = scratch
        .run(&["merge", "b", "c", "never-uploaded", "--json"])
        .json();
    assert_eq!(holed["complete"], false);
    for (cell, whole) in list(&holed["cells"]).iter().zip(list(&single["cells"])) {
        if list(&shards[0]["cells"]).contains(whole) {
            assert_eq!(
                (&cell["id"], &cell["outcome"]),
                (&whole["id"], &"indeterminate".into())
            );
            assert_eq!(
                (&cell["verdict"], &cell["reason"]),
                (&"unchecked".into(), &"shard 1/3 is missing".into())
            );
        } else {
            assert_eq!(cell, whole);
        }
    }
}

#[test]
fn shards_may_be_empty_and_share_a_folder() {
    if !need_program("g++") {
        return;
    }
    let scratch = farm(MATRIX);
    for part in ["1/3", "2/3", "3/3"] {
        scratch
            .run(&["run", "quiet", "--shard", part, "--reports", "all"])
            .exits(0);
    }
    assert_eq!(
        list(&scratch.run(&["merge", "all", "--json"]).exits(0).json()["cells"]).len(),
        2
    );

    shard(&scratch, "1/3", "one", &["quiet"]);
    scratch
        .run(&["merge", "one"])
        .exits(3)
        .says("shard 2/3 is missing");
    let id = shard(&scratch, "2/3", "torn", &["quiet"])["id"]
        .as_str()
        .unwrap()
        .to_owned();
    scratch.write(&format!("torn/runs/{id}/run.json"), "{\"format\": 1,");
    scratch
        .run(&["merge", "one", "torn"])
        .exits(3)
        .says("is damaged");
}

#[test]
fn shards_of_different_runs_are_refused() {
    if !need_program("g++") {
        return;
    }
    let scratch = farm("toolchains = ['host-gcc']");
    let refused = |other: &str, cause: &str| {
        scratch.run(&["merge", "first", other]).exits(2).says(cause);
        assert!(!scratch.path("reports").exists());
    };
    shard(&scratch, "1/2", "first", &[]);
    shard(&scratch, "2/3", "third", &[]);
    refused("third", "different numbers of shards");
    shard(&scratch, "2/2", "narrow", &["split"]);
    refused("narrow", "select different");
    scratch
        .run(&["run", "quiet", "--reports", "whole"])
        .exits(0);
    refused("whole", "is not a shard");
    scratch
        .run(&["merge", "nowhere"])
        .exits(2)
        .says("nowhere holds no run");

    // In a case that the other shard builds.
    scratch.write(
        "cases/split/a.c",
        "int one(void) { return 0; } // LF_INLINE\n",
    );
    shard(&scratch, "2/2", "edited", &[]);
    refused("edited", "cases/split/a.c differs");
}

#[test]
fn a_tag_that_moved_between_shards_is_refused() {
    if !need_docker() {
        return;
    }
    let scratch = farm("toolchains = ['gcc-11', 'gcc-12']");
    let images = scratch
        .run(&["run", "quiet", "--json", "--reports", "probe"])
        .exits(0)
        .json();
    let tag = format!("linkfarm-test/moving:{}", std::process::id());
    scratch.write(
        "matrix.toml",
        format!("toolchains = ['moving']\nprofiles = ['O0']\ntoolchain.moving.image = '{tag}'"),
    );
    for (part, name) in [("1/2", "gcc-11"), ("2/2", "gcc-12")] {
        assert!(crate::support::succeeds(
            "docker",
            &[
                "tag",
                images["toolchains"][name]["image"].as_str().unwrap(),
                &tag
            ]
        ));
        shard(&scratch, part, name, &["quiet", "wrong"]);
    }
    assert!(crate::support::succeeds("docker", &["rmi", &tag]));
    scratch
        .run(&["merge", "gcc-11", "gcc-12"])
        .exits(2)
        .says("moving is `gcc 11.3.0` in the first and `gcc 12.2.0`");
}
