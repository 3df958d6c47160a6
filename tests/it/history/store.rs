use std::{
    fs,
    process::{Command, Stdio},
};

use super::{SPLIT, changes, farm, move_to, stored};
use crate::support::{Ended, Scratch, need_docker};

fn runs(farm: &Scratch) -> Vec<String> {
    let names = fs::read_dir(farm.path("reports/runs"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    names.map(|name| name.into_string().unwrap()).collect()
}

/// A run that may write no file over 1 KiB. With the signal it dies at that write; without, the write fails.
fn run_short_of_space(farm: &Scratch, trap: &str) -> Ended {
    let linkfarm = farm.command(&[]);
    let mut shell = Command::new("sh");
    shell
        .args([
            "-c",
            &format!("{trap} ulimit -c 0; ulimit -f 2; exec \"$0\" run"),
        ])
        .arg(linkfarm.get_program());
    shell.envs(
        linkfarm
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    Ended::of(shell.current_dir(farm.path("")))
}

#[test]
fn a_run_killed_while_saving_or_out_of_space_harms_nothing() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    let first = stored(&farm, "run", 0);
    let before = farm.read(&format!("reports/runs/{first}/run.json"));
    move_to(&farm, 12);
    // Fills the cache, so that the first large write is the store's.
    farm.run(&["run", "--reports", "elsewhere"]).exits(0);

    run_short_of_space(&farm, "trap '' XFSZ;")
        .exits(3)
        .says("cannot write")
        .says("undefined");
    assert_eq!(runs(&farm), [&*first]);
    assert_eq!(run_short_of_space(&farm, "").code, None);
    assert!(runs(&farm).iter().any(|name| name.starts_with(".partial-")));
    assert_eq!(farm.run(&["diff", "--json"]).exits(0).json()["run"], first);

    stored(&farm, "run", 0);
    assert_eq!(
        farm.run(&["diff", "--json"]).exits(1).json()["changes"][0]["since"],
        first
    );
    assert_eq!(runs(&farm).len(), 2);
    assert_eq!(farm.read(&format!("reports/runs/{first}/run.json")), before);
}

#[test]
fn runs_at_once_are_all_stored() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    let start = |command| {
        farm.command(&[command])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut child in ["run", "nightly", "run"].map(start) {
        assert!(child.wait().unwrap().success());
    }
    let diffs = runs(&farm)
        .into_iter()
        .map(|id| changes(&farm.run(&["diff", &id, "--json"]).exits(0).json()).len());
    let mut counts: Vec<usize> = diffs.collect();
    counts.sort();
    assert_eq!(counts, [0, 0, 2]);
}

#[test]
fn a_damaged_run_is_named_and_passed_over_and_a_newer_one_refused() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    let (first, second) = (stored(&farm, "nightly", 0), stored(&farm, "nightly", 0));
    let path = format!("reports/runs/{second}/run.json");
    farm.write(&path, &farm.read(&path)[..500]);
    let damaged = format!("run {second} is damaged: run.json");
    assert_eq!(
        farm.run(&["diff", "--json"]).exits(0).says(&damaged).json()["run"],
        first
    );
    farm.run(&["diff", &second]).exits(2).says(&damaged);
    farm.run(&["accept"]).exits(2).says(&damaged);

    move_to(&farm, 12);
    let third = farm
        .run(&["nightly", "--json"])
        .exits(1)
        .says(&damaged)
        .json()["id"]
        .clone();
    assert_eq!(
        farm.run(&["diff", "--json"]).exits(1).json()["changes"][0]["since"],
        first
    );

    farm.write(
        &format!("reports/runs/{}/run.json", third.as_str().unwrap()),
        r#"{"format": 2, "cells": {}}"#,
    );
    farm.run(&["diff"])
        .exits(2)
        .says("has format 2, and this linkfarm reads up to 1: upgrade linkfarm");
}

#[test]
fn only_nightly_packs_and_removes_and_a_packed_run_opens_whole() {
    if !need_docker() {
        return;
    }
    let farm = farm();
    let keep_few = || {
        farm.write(
            "matrix.toml",
            farm.read("matrix.toml") + "[retention]\nruns = 3\nunpacked = 1\n",
        )
    };
    keep_few();
    let ids = [(); 4].map(|()| stored(&farm, "run", 0));
    assert!(
        ids.iter()
            .all(|id| farm.path(&format!("reports/runs/{id}/run.json")).exists())
    );

    move_to(&farm, 12);
    keep_few();
    farm.run(&["nightly"])
        .exits(1)
        .says("packed 2 runs, and removed 2 runs and 0 images");
    assert_eq!(runs(&farm).len(), 3);
    let page = format!("reports/runs/{}/index.html", ids[3]);
    assert!(!farm.path(&page).exists());
    let diff = farm
        .run(&["diff", &ids[3], "latest", "--json"])
        .exits(1)
        .json();
    assert_eq!(changes(&diff), [format!("{SPLIT} regressed toolchain")]);
    farm.run(&["report", &ids[3]]).exits(0);
    assert!(farm.read(&page).contains("inline-helper"));
}
