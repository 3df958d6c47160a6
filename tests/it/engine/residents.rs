//! A program that a worker keeps resident does just what a fresh start of it does.

use std::{collections::BTreeMap, fs, path::PathBuf};

use regex::bytes::Regex;
use serde_json::Value;

use super::rig::{assert_outcome, program, set_matrix};
use crate::support::{Ended, Scratch, list, need_docker};

const CLANG: &str = "toolchains = ['clang-upstream']\n";
const CHECKSUM_BYTES: usize = 32;
const SWITCH: &str = "LINKFARM_NO_RESIDENTS";

/// With one job, the cases that come first use up the steps that a worker runs before it keeps anything.
fn run(farm: &Scratch, switch: &str, globs: &[&str]) -> Value {
    let mut command = farm.command(&[&["run", "--json", "--jobs", "1"], globs].concat());
    Ended::of(command.env(SWITCH, switch)).json()
}

/// Each entry holds all that a step printed and wrote, and is named after the step and its inputs.
/// The addresses in a syntax tree and the name of LTO's temporary object differ between any two starts.
fn cached_steps(farm: &Scratch) -> BTreeMap<PathBuf, Vec<u8>> {
    let random = Regex::new(r#""0x[0-9a-f]{12}"|lto-llvm-[0-9a-f]{6}"#).unwrap();
    let folder = farm.path(".cache/steps");
    let entries = walkdir::WalkDir::new(&folder).min_depth(2);
    let mut steps = BTreeMap::new();
    for entry in entries.into_iter().map(Result::unwrap) {
        let name = entry.path().strip_prefix(&folder).unwrap();
        let bytes = fs::read(entry.path()).unwrap();
        let contents = random.replace_all(&bytes[..bytes.len() - CHECKSUM_BYTES], b"");
        steps.insert(name.into(), contents.into_owned());
    }
    steps
}

#[test]
fn every_step_gives_the_same_bytes() {
    if !need_docker() {
        return;
    }
    let cases = [
        "builtin-library-calls/*/clang-upstream",
        "inline-helper/*/clang-upstream/O2",
        "lto-drops-asm-only-symbol/*/clang-upstream/O2+lto",
    ];
    let [resident, fresh] = ["", "1"].map(|switch| {
        let farm = Scratch::with_own_cache();
        for glob in cases {
            farm.case(glob.split('/').next().unwrap());
        }
        run(&farm, switch, &cases);
        cached_steps(&farm)
    });
    assert!(resident.len() > 80, "{}", resident.len());
    assert!(resident.keys().eq(fresh.keys()));
    for (name, bytes) in resident {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]);
        assert!(bytes == fresh[&name], "{start}");
    }
}

#[test]
fn a_crash_is_a_crash_and_shows_that_the_compiler_was_resident() {
    if !need_docker() {
        return;
    }
    for (switch, is_resident) in [("", true), ("1", false)] {
        let farm = Scratch::with_own_cache();
        set_matrix(&farm, CLANG);
        for case in ["a", "b", "c", "d", "e"] {
            program(&farm, case, "return 0;");
        }
        program(&farm, "z", "#pragma clang __debug crash");
        let ran = run(&farm, switch, &[]);
        assert_outcome(&ran, "z", "compiler-crash", "");
        let id = ran["id"].as_str().unwrap();
        let log = farm.read(&format!("reports/runs/{id}/logs/z.json"));
        assert_eq!(log.contains("server.so"), is_resident, "{log}");
    }
}

#[test]
fn a_process_that_a_link_leaves_behind_is_still_killed() {
    if !need_docker() {
        return;
    }
    let linker = r#"#!/bin/sh
        grep -qsx sleep /proc/[0-9]*/comm && exit 1
        [ -z "$LD_AUDIT" ] || { echo "left a process" >&2; setsid sleep 100 >/dev/null 2>&1 & }
        exec ld "$@"
    "#;
    let farm = Scratch::with_own_cache();
    set_matrix(&farm, CLANG);
    for case in "abcdefgh".chars().map(String::from) {
        program(&farm, &case, "return 0;");
        farm.write(&format!("cases/{case}/linker"), linker);
        let settings = "link_flags = ['--ld-path=./linker']";
        farm.write(&format!("cases/{case}/case.toml"), settings);
    }
    let ran = run(&farm, "", &[]);
    let cells = list(&ran["cells"]);
    assert!(cells.iter().all(|cell| cell["outcome"] == "ok"), "{ran}");
    let id = ran["id"].as_str().unwrap();
    let log = farm.read(&format!("reports/runs/{id}/logs/g.json"));
    assert!(log.contains("left a process"), "{log}");
}
