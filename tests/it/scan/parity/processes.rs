//! The model of the loader against the real one. Each program of the cases beside this file exits
//! with 0 only if its names were bound as they were meant. Each fault has a variant that follows the advice.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde_json::Value;

use super::{case_of, differences, logs_of, project::Project, variant_of};
use crate::support::{Scratch, list, need_program, text};

const CASES: &str = "tests/it/scan/parity/processes";

/// The cells that have a finding. Every other has none.
const FINDINGS: [(&str, &str); 13] = [
    ("archive/excluded", "duplicate-copies total"),
    ("archive/merged", "duplicate-copies total latent"),
    ("copy/symbolic", "duplicate-copies level"),
    ("hooks/late", "interposition quota"),
    ("hooks/program-hidden", "interposition quota"),
    ("hooks/symbolic", "interposition quota"),
    ("namesakes/clash", "interposition width"),
    ("namesakes/in-program", "interposition width"),
    ("plugins/unexported", "hidden-symbol stride"),
    ("plugins/weak", "duplicate-copies advance::place"),
    ("static-local/hidden", "duplicate-copies ticket::next"),
    ("static-local/script", "duplicate-copies ticket::next"),
    (
        "static-local/symbolic-gold",
        "duplicate-copies ticket::next",
    ),
];

/// A linked file does not show that an object with a constructor is `const`.
const ONLY_IN_FILES: (&str, &str) = (
    "static-local/hidden-constant",
    "duplicate-copies ticket::step",
);

fn summary(holder: &Value) -> String {
    let line = |finding: &Value| {
        let latent = if finding["latent"] == true {
            " latent"
        } else {
            ""
        };
        format!(
            "{} {}{latent}",
            text(&finding["kind"]),
            text(&finding["source_name"])
        )
    };
    let lines: Vec<String> = list(&holder["findings"]).iter().map(line).collect();
    lines.join(", ")
}

/// Builds a cell again with its logged commands, and inspects what they link.
fn inspect(scratch: &Scratch, run: &Value, cell: &Value) -> Value {
    let (id, case) = (text(&cell["id"]), case_of(cell));
    let logs = logs_of(scratch, run, case);
    let steps = list(&logs[id]);
    let built = Scratch::new();
    built.copy(&format!("{CASES}/{case}"), "");
    let mut args = vec!["inspect", "--json"];
    for step in steps {
        if step["role"] == "compile" || step["role"] == "link" {
            built.sh(&shlex::try_join(list(&step["argv"]).iter().map(text)).unwrap());
        }
        if step["role"] == "link" && !step["driver"].is_null() {
            args.push(text(&step["subject"]));
        }
    }
    let project = Project {
        source: built.path(""),
        build: built.path(""),
        variant: variant_of(cell),
        steps,
    };
    args.extend(project.plug_in_options());
    built.run(&args).json()
}

fn faults(scratch: &Scratch, run: &Value, cell: &Value) -> Vec<String> {
    let id = text(&cell["id"]);
    let (name, _) = id.split_once("/host-gcc").unwrap();
    let mut expected = *BTreeMap::from(FINDINGS).get(name).unwrap_or(&"");
    let mut faults = differences(scratch, run, cell);
    let should_work = expected.is_empty() || expected.ends_with("latent");
    if (cell["outcome"] == "ok") != should_work || summary(cell) != expected {
        faults.push(format!(
            "{id}: run gives {} and `{}`",
            cell["outcome"],
            summary(cell)
        ));
    }
    if name == ONLY_IN_FILES.0 {
        expected = ONLY_IN_FILES.1;
    }
    let inspected = summary(&inspect(scratch, run, cell));
    if inspected != expected {
        faults.push(format!("{id}: inspect finds `{inspected}`"));
    }
    faults
}

#[test]
fn run_scan_and_inspect_find_a_fault_where_the_real_loader_shows_one() {
    if !need_program("g++") || !need_program("ld.gold") {
        return;
    }
    let scratch = Scratch::new();
    let run = scratch
        .copy(CASES, "cases")
        .run(&["run", "--json", "--toolchain", "host-gcc"]);
    let run = run.json();
    let cells = list(&run["cells"]);
    assert_eq!(cells.len(), 29);
    let faults: Vec<String> = cells
        .par_iter()
        .flat_map_iter(|cell| faults(&scratch, &run, cell))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A program and a library that each hide their copy of one static.
fn split_pair() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy(&format!("{CASES}/static-local"), "").sh(
        "for x in a b; do g++ -fvisibility=hidden -fPIC -shared $x.cpp -o lib$x.so; done
         g++ main.cpp -L. -la -lb -o app",
    );
    scratch
}

fn gaps(scratch: &Scratch, files: &[&str]) -> String {
    let inspected = scratch
        .run(&[&["inspect", "--json"], files].concat())
        .exits(0)
        .json();
    assert_eq!(summary(&inspected), "");
    inspected["gaps"].to_string()
}

#[test]
fn a_real_program_with_versioned_libraries_has_no_finding() {
    if !need_program("ldd") {
        return;
    }
    let scratch = Scratch::new();
    let listed = scratch
        .sh("ldd /bin/ls | awk '/=> \\//{ print $3 }'")
        .stdout;
    let files: Vec<&str> = ["/bin/ls"].into_iter().chain(listed.lines()).collect();
    assert!(files.len() > 1);
    gaps(&scratch, &files);
}

#[test]
fn what_inspect_cannot_see_of_a_process_is_a_gap_or_an_error() {
    if !need_program("g++") {
        return;
    }
    let scratch = split_pair();
    assert!(gaps(&scratch, &["app", "liba.so"]).contains("it also loads libb.so"));
    scratch.sh("strip libb.so; cp liba.so spare.so");
    assert!(
        gaps(&scratch, &["app", "liba.so", "libb.so"]).contains("private variables of libb.so")
    );
    assert!(gaps(&scratch, &["app", "spare.so"]).contains("Name a plug-in with `--plugin`"));

    let refusal = |args: &[&str]| scratch.run(&[&["inspect"], args].concat()).exits(2);
    refusal(&["liba.so", "--plugin", "spare.so"]).says("needs the program that opens it");
    refusal(&["liba.so", "--plugin", "app"]).says("app: it is no shared library");
    refusal(&["app", "--plugin", "absent.so"]).says("absent.so");
}
