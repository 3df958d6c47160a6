use std::{
    fs,
    io::{BufRead, BufReader, Read},
    process::Stdio,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{stored, text};
use crate::support::{Scratch, cell, need_docker, need_program};

/// The founding case, with code around it that has nothing to do with its failure.
fn padded() -> Scratch {
    let scratch = Scratch::new();
    scratch.case("inline-helper");
    let class = |n| {
        format!(
            "struct Pad{n} {{\n  int weight;\n  int scaled(int by) const {{\n    return weight * by;\n  }}\n}};\n"
        )
    };
    let function = |unit: &str, n| {
        format!(
            "int {unit}{n}(int x) {{\n  Pad{n} pad = {{x}};\n  for (int i = 0; i < {n}; ++i)\n    x += pad.scaled(i);\n  return x;\n}}\n"
        )
    };
    let add = |file: &str, padding: String| {
        let path = format!("cases/inline-helper/{file}");
        scratch.write(&path, scratch.read(&path) + &padding);
    };
    add("buf.h", (0..16).map(class).collect());
    for unit in ["owner", "user"] {
        add(
            &format!("{unit}.cpp"),
            (0..16).map(|n| function(unit, n)).collect(),
        );
    }
    scratch
}

fn sources(scratch: &Scratch, case: &str) -> String {
    let mut paths: Vec<_> = fs::read_dir(scratch.path(&format!("cases/{case}")))
        .unwrap()
        .map(|file| file.unwrap().path())
        .collect();
    paths.sort();
    paths.retain(|path| path.extension().is_some_and(|end| end != "toml"));
    paths
        .iter()
        .map(|path| fs::read_to_string(path).unwrap())
        .collect()
}

/// Presses Ctrl-C once the progress shows so few characters, and gives the result.
pub fn reduce_until(scratch: &Scratch, args: &[&str], characters: usize) -> Value {
    let mut command = scratch.command(&[&["reduce", "--json"], args].concat());
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut progress, mut log) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    for line in progress.by_ref().lines().map(Result::unwrap) {
        log += &format!("{line}\n");
        if line
            .split_once(" of ")
            .and_then(|(left, _)| left.parse().ok())
            .is_some_and(|left: usize| left <= characters)
        {
            kill_process(Pid::from_child(&child), Signal::INT).unwrap();
            break;
        }
    }
    progress.read_to_string(&mut log).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0), "{log}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn three_hundred_lines_come_down_to_under_thirty_and_an_interrupt_loses_nothing() {
    if !need_docker() || !need_program("g++") {
        return;
    }
    let scratch = padded();
    let original = sources(&scratch, "inline-helper");
    assert!(original.lines().count() >= 300);
    let id = "inline-helper/always-inline/host-gcc/O2";
    let reduced = reduce_until(&scratch, &[id, "--budget", "1h"], 300);
    assert_eq!(reduced["ending"], "interrupted");
    assert_eq!(sources(&scratch, "inline-helper"), original);
    let small = sources(&scratch, "inline-helper-reduced");
    assert!(small.lines().count() < 30, "{small}");
    assert_eq!(reduced["after"]["lines"], small.lines().count());

    let run = stored(
        &scratch,
        &["inline-helper-reduced/*/host-gcc", "--no-cache"],
    );
    let bad = cell(&run, text(&reduced["id"]));
    assert_eq!(
        [&bad["outcome"], &bad["verdict"]],
        ["undefined-symbol", "expected"]
    );
    let finding = &bad["findings"][0];
    assert_eq!(
        [&finding["kind"], &finding["symbol"]],
        ["discardable-definition", "_Z6ensureP3Bufi"]
    );
}

/// The first thing that C-Vise tries would keep the finding, and break the good toolchain.
#[test]
fn the_good_toolchain_stays_good() {
    if !need_docker() || !need_program("g++") {
        return;
    }
    let scratch = Scratch::new();
    let toolchain =
        |name| format!("[toolchain.{name}]\nhost = true\ncxx = 'g++'\nflags = ['-D{name}']\n");
    scratch.write("matrix.toml", ["old", "young"].map(toolchain).concat());
    let owner = format!(
        "/* {} */\n#ifndef old\ninline\n#endif\nint f() {{ return 0; }}\n",
        "x".repeat(500)
    );
    scratch
        .write("cases/c/a.cpp", owner)
        .write("cases/c/b.cpp", "int f();\nint main() { return f(); }\n");
    reduce_until(
        &scratch,
        &["c/as-written/young/O0", "--good", "old", "--budget", "1h"],
        100,
    );
    let run = stored(&scratch, &["c-reduced", "--toolchain", "old,young"]);
    let [good, bad] =
        ["old", "young"].map(|name| cell(&run, &format!("c-reduced/as-written/{name}/O0")));
    assert_eq!(
        [&good["outcome"], &good["verdict"], &bad["outcome"]],
        ["ok", "expected", "undefined-symbol"]
    );
}

#[test]
fn the_budget_ends_it_and_nothing_is_overwritten() {
    if !need_docker() || !need_program("g++") {
        return;
    }
    let scratch = Scratch::new();
    scratch
        .case("inline-helper")
        .write("cases/inline-helper-reduced/mine.c", "");
    let red = "inline-helper/always-inline/host-gcc/O2";
    let ended = scratch.run(&["reduce", red, "--budget", "1s"]).exits(0);
    ended
        .says("Wrote cases/inline-helper-reduced-2/")
        .says("The time was up");
    let run = stored(&scratch, &["inline-helper-reduced-2/*/host-gcc"]);
    assert_eq!(run["cells"][0]["outcome"], "undefined-symbol");

    let refused = |args: &[&str], words| {
        drop(
            scratch
                .run(&[&["reduce"], args].concat())
                .exits(2)
                .says(words),
        )
    };
    refused(&[red, "--name", "inline-helper"], "is already there");
    refused(&[red, "--name", "../x"], "cannot name a case");
    refused(&[red, "--budget", "soon"], "write a time such as");
    refused(
        &["inline-helper/plain/host-gcc/O2"],
        "inline-helper/plain/host-gcc/O2 is ok and has no finding",
    );
    refused(&[red, "--good", "host-gcc"], "host-gcc is not good");
    scratch.write("cases/wrong/main.c", "int main(void) { return 1; }\n");
    refused(
        &["wrong/as-written/host-gcc/O0"],
        "name a toolchain that works with --good",
    );
    assert_eq!(fs::read_dir(scratch.path("cases")).unwrap().count(), 4);
}
