//! A run on many machines gives the cells of a run on one.

mod cluster;
mod merging;
mod slurm;

use serde_json::Value;

use crate::support::Scratch;

/// Three small cases: one whose `inline` variant fails as expected, one with an unexpected cell, and one
/// that only passes and watches a name that it lacks.
fn farm(matrix: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write(
            "matrix.toml",
            format!("variants = ['plain', 'inline']\nprofiles = ['O0']\n{matrix}"),
        )
        .write("cases/split/a.c", "LF_INLINE int one(void) { return 0; }\n")
        .write(
            "cases/split/main.c",
            "int one(void);\nint main(void) { return one(); }\n",
        )
        .write(
            "cases/split/expect.toml",
            "[[expect]]\nvariant = 'inline'\noutcome = 'undefined-symbol'\n",
        )
        .write("cases/wrong/main.c", "int main(void) { return 7; }\n")
        .write("cases/wrong/expect.toml", "[[expect]]\noutcome = 'ok'\n")
        .write("cases/quiet/main.c", "int main(void) { return 0; }\n")
        .write("cases/quiet/case.toml", "watch = ['nothing']\n");
    scratch
}

#[track_caller]
fn assert_same_run(merged: &Value, single: &Value) {
    for key in [
        "cells",
        "cases",
        "toolchains",
        "selection",
        "notices",
        "complete",
    ] {
        assert_eq!(merged[key], single[key], "{key}");
    }
}
