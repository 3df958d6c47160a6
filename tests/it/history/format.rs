//! `tests/fixtures/format-1` holds two real nights, the first of them packed. It must open for as long as
//! linkfarm reads format 1, so it is never regenerated.

use super::{SPLIT, changes};
use crate::support::Scratch;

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
