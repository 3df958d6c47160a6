//! What version 0.1.0 wrote must keep working, so these fixtures are never regenerated.
//!
//! `tests/fixtures/format-1` holds two real nights, the first of them packed. `tests/fixtures/version-0.1`
//! holds a case with its expectations, and a scan's baseline.

use super::{SPLIT, changes};
use crate::support::{Scratch, cell, need_docker};

#[test]
fn format_1_still_opens() {
    let farm = Scratch::new();
    farm.copy("tests/fixtures/format-1", "reports/runs");
    let diff = farm.run(&["diff", "--json"]).exits(1).json();
    assert_eq!(changes(&diff), [format!("{SPLIT} regressed toolchain")]);
    let change = &diff["changes"][0];
    assert_eq!(
        [&change["old_version"], &change["new_version"]],
        ["11.3.0", "12.2.0"]
    );
    for id in [&change["since"], &diff["run"]].map(|id| id.as_str().unwrap()) {
        assert!(
            !farm
                .run(&["report", id])
                .exits(0)
                .stderr
                .contains("damaged")
        );
        assert!(
            farm.read(&format!("reports/runs/{id}/report.md"))
                .contains("inline-helper")
        );
    }
}

#[test]
fn a_new_kind_of_finding_fails_no_night_of_an_old_case() {
    if !need_docker() {
        return;
    }
    let farm = Scratch::new();
    farm.copy("tests/fixtures/version-0.1/cases", "cases");
    let night = ["nightly", "--json", "--toolchain", "gcc-12"];
    farm.run(&night).exits(0);
    let run = farm.run(&["run", "--json", "--toolchain", "gcc-12"]).json();
    let broken = cell(&run, "key-function-missing/as-written/gcc-12/O0");
    assert_eq!(
        [&broken["verdict"], &broken["findings"][0]["kind"]],
        ["expected", "missing-vtable"]
    );
}
