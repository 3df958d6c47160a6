use super::*;
use crate::store::change::tests::{finding, grid, toolchains};

fn explained(cells: &[Cell]) -> (Vec<String>, Vec<String>) {
    explain(&cells.iter().collect::<Vec<_>>(), &toolchains())
}

fn sentence(fails: impl Fn([&str; 3]) -> bool) -> String {
    explained(&grid(|id| {
        if fails(id) {
            Outcome::LinkError
        } else {
            Outcome::Ok
        }
    }))
    .0
    .concat()
}

#[test]
fn only_the_axes_that_matter_are_named() {
    assert_eq!(sentence(|_| false), "");
    assert_eq!(sentence(|_| true), "link-error: every cell");
    assert_eq!(
        sentence(|[_, _, profile]| profile != "O0"),
        "link-error: only at O2 and O3"
    );
    assert_eq!(
        sentence(|id| matches!(id, ["inline", "gcc-12" | "gcc-13", "O2"])),
        "link-error: only `inline` on gcc >= 12 at O2"
    );
    assert_eq!(
        sentence(|id| matches!(id, ["static", ..] | ["inline", _, "O3"])),
        "link-error: only `static`; or `inline` at O3"
    );
    let staircase = |id: [&str; 3]| match id {
        ["inline", "gcc-11", profile] => profile == "O3",
        ["inline", "gcc-12" | "gcc-13", profile] => profile != "O0",
        [variant, ..] => variant == "static",
    };
    assert_eq!(
        sentence(staircase),
        "link-error: only `static`; or `inline` on gcc >= 12 at O2; or `inline` on gcc at O3"
    );
}

#[test]
fn toolchains_go_by_family_and_version_where_that_is_exact() {
    for (names, words) in [
        (&["gcc-11"][..], "gcc <= 11"),
        (&["gcc-12"], "gcc 12"),
        (&["gcc-11", "gcc-13"], "gcc-11 and gcc-13"),
        (&["rocm"], "rocm"),
        (&["gcc-13", "clang-23", "rocm"], "gcc >= 13 and clang"),
    ] {
        assert_eq!(
            sentence(|[_, name, _]| names.contains(&name)),
            format!("link-error: only on {words}")
        );
    }
}

#[test]
fn a_safe_variant_was_seen_to_be_sound_everywhere() {
    let mut cells = grid(|id| match id {
        [_, "rocm", _] => Outcome::Unsupported,
        ["static", "gcc-11", "O0"] => Outcome::Indeterminate,
        _ => Outcome::Ok,
    });
    cells
        .iter_mut()
        .filter(|cell| cell.id.variant == "inline")
        .for_each(|c| c.findings.push(finding(false)));
    let (sentences, safe) = explained(&cells);
    assert_eq!(
        sentences,
        ["discardable-definition: only `inline`, of the cells that finished"]
    );
    assert_eq!(safe, ["plain"]);
}
