//! AArch64 and RISC-V: calls in their code, emulators, and what a case needs.

use std::process::Command;

use serde_json::Value;

use crate::support::{Ended, Scratch, cell, list, need_docker, need_program, text};

const CALLS: &str = "in_a_loop=2 local=2 only_taken=0 outside=2 recursive=2 tail=1";

/// Builds `calls.c`, and gives the calls that `inspect` counts in the result.
fn counted(compiler: &str, flags: &str) -> String {
    let scratch = Scratch::new();
    scratch.write("calls.c", include_str!("calls.c"));
    let mut command = Command::new(compiler);
    command
        .args(flags.split(' '))
        .args(["calls.c", "-o", "out"]);
    Ended::of(command.current_dir(scratch.path(""))).exits(0);
    let inspected = scratch.run(&["inspect", "out", "--json"]).json();
    let names = CALLS.split(' ').map(|pair| pair.split_once('=').unwrap().0);
    let count = |name| {
        let mut records = list(&inspected["symbols"]).iter();
        let record = records.find(|record| record["name"] == name).unwrap();
        format!("{name}={}", record["calls_left"])
    };
    names.map(count).collect::<Vec<_>>().join(" ")
}

#[test]
fn calls_are_counted_in_objects_and_libraries() {
    if !need_program("clang") || !need_program("ld.lld") {
        return;
    }
    for cpu in ["aarch64-linux-gnu", "riscv64-linux-gnu -mno-relax"] {
        for flags in [
            "-c -O0",
            "-c -O2",
            "-c -O2 -ffunction-sections",
            "-O2 -fPIC -shared -nostdlib -fuse-ld=lld",
        ] {
            let flags = format!("--target={cpu} {flags}");
            assert_eq!(counted("clang", &flags), CALLS, "{flags}");
        }
    }
    let relaxed = "--target=riscv64-linux-gnu -mrelax -c -O2";
    assert_eq!(counted("clang", relaxed), CALLS);
}

fn program(scratch: &Scratch, name: &str, settings: &str, body: &str) {
    let main = format!("int main(void) {{ {body} }}\n");
    scratch
        .write(&format!("cases/{name}/case.toml"), settings)
        .write(&format!("cases/{name}/main.c"), main);
}

#[track_caller]
fn assert_ends(run: &Value, case_and_toolchain: [&str; 2], outcome: &str, reason: &str) {
    let [case, toolchain] = case_and_toolchain;
    let cell = cell(run, &format!("{case}/as-written/{toolchain}/O0"));
    assert_eq!(cell["outcome"], outcome, "{cell}");
    let given = cell["reason"].as_str().unwrap_or_default();
    assert!(given.contains(reason), "{cell}");
}

#[test]
fn programs_for_aarch64_run_under_qemu_in_the_sandbox() {
    if !need_docker() {
        return;
    }
    let (scratch, arm) = (Scratch::new(), "gcc-12-aarch64");
    program(&scratch, "passes", "needs.cpu = 'aarch64'", "return 0;");
    program(&scratch, "fails", "", "return 7;");
    program(&scratch, "crashes", "", "return *(volatile int *)0;");
    let lost = "link_flags = ['-Wl,--dynamic-linker=/lost']";
    program(&scratch, "no-loader", lost, "return 0;");
    let mixed = "unit.'main.c'.toolchain = 'gcc-12'";
    program(&scratch, "mixed", mixed, "return 0;");
    let sme = "needs.flags = ['-march=armv9-a+sme']";
    program(&scratch, "sme", sme, "return 0;");
    // gcc loads the address of `in_a_loop` once, and calls it through a register.
    let archive = "flags = ['-O2', '-fPIC', '-fno-plt']\n\
                   target = [{ name = 'a.so', kind = 'shared', inputs = ['calls.c'], allow_undefined = ['*'] }]";
    scratch
        .write("cases/no-plt/case.toml", archive)
        .write("cases/no-plt/calls.c", include_str!("calls.c"));

    let run = ["run", "--json", "--toolchain", arm, "--profile", "O0"];
    let run = scratch.run(&run).exits(3).json();
    assert_ends(&run, ["passes", arm], "ok", "");
    assert_ends(&run, ["fails", arm], "wrong-result", "exited with 7");
    assert_ends(&run, ["crashes", arm], "wrong-result", "signal 11");
    assert_ends(&run, ["no-loader", arm], "indeterminate", "/lost");
    assert_ends(&run, ["mixed", arm], "unsupported", "builds for x86_64");
    assert_ends(&run, ["sme", arm], "unsupported", "even an empty program");
    let passes = cell(&run, "passes/as-written/gcc-12-aarch64/O0");
    assert_eq!(passes["gaps"], Value::Null);
    let records = list(&cell(&run, "no-plt/as-written/gcc-12-aarch64/O0")["symbols"]).iter();
    let in_a_loop = records.filter(|record| record["name"] == "in_a_loop");
    let counts: Vec<_> = in_a_loop.map(|record| &record["calls_left"]).collect();
    assert_eq!(counts, [2, 2]);
}

#[test]
fn programs_for_risc_v_run_and_gccs_calls_are_counted() {
    if !need_docker() {
        return;
    }
    let (scratch, riscv) = (Scratch::new(), "gcc-12-riscv64");
    program(&scratch, "passes", "needs.cpu = 'riscv64'", "return 0;");
    program(&scratch, "fails", "", "return 7;");
    let library = "flags = ['-O2', '-fPIC']\nwatch = ['*']\n\
                   target = [{ name = 'a.so', kind = 'shared', inputs = ['calls.c'], allow_undefined = ['*'] }]";
    scratch
        .write("cases/calls/case.toml", library)
        .write("cases/calls/calls.c", include_str!("calls.c"));

    let run = scratch.run(&["run", "--json", "--toolchain", riscv, "--profile", "O0"]);
    let run = run.exits(0).json();
    assert_ends(&run, ["passes", riscv], "ok", "");
    assert_ends(&run, ["fails", riscv], "wrong-result", "exited with 7");
    let records = list(&cell(&run, "calls/as-written/gcc-12-riscv64/O0")["symbols"]);
    for (name, calls) in CALLS.split(' ').filter_map(|pair| pair.split_once('=')) {
        let named = records.iter().filter(|record| record["name"] == name);
        let counts: Vec<_> = named.map(|it| it["calls_left"].to_string()).collect();
        assert_eq!(
            counts,
            [calls, calls],
            "{name} in the object and the library"
        );
    }
}

#[test]
fn a_toolchain_names_its_emulator_or_says_that_it_cannot_run() {
    if !need_program("gcc") {
        return;
    }
    let scratch = Scratch::new();
    let matrix = "profiles = ['O0']
        [toolchain]
        emulated = { host = true, cc = 'gcc', emulator = ['env', 'EMULATED=1'] }
        unrun = { host = true, cc = 'gcc', run = false }
        lacking = { host = true, cc = 'gcc', emulator = ['qemu-of-tomorrow'] }";
    scratch.write("matrix.toml", matrix);
    let body = "char *getenv(const char *); return !getenv(\"EMULATED\");";
    program(&scratch, "any", "", body);
    program(&scratch, "elsewhere", "needs.cpu = ['s390x']", body);

    let toolchains = "host-gcc,emulated,unrun";
    let run = scratch.run(&["run", "--json", "--toolchain", toolchains]);
    let run = run.exits(0).json();
    assert_ends(&run, ["any", "host-gcc"], "wrong-result", "");
    assert_ends(&run, ["any", "emulated"], "ok", "");
    assert_ends(&run, ["any", "unrun"], "ok", "");
    assert_ends(&run, ["elsewhere", "host-gcc"], "unsupported", "for s390x");
    let gap = &cell(&run, "any/as-written/unrun/O0")["gaps"][0];
    assert!(text(&gap["why"]).contains("run = false"), "{gap}");
    for id in ["any/as-written/emulated/O0", "any/as-written/unrun/O0"] {
        scratch.run(&["repro", id]).exits(0);
    }

    let ended = scratch.run(&["run", "--toolchain", "lacking"]).exits(3);
    assert_eq!(ended.stdout, "");
    ended.says("qemu-of-tomorrow is not installed. Install it (Debian's package is qemu-user)");

    program(&scratch, "elsewhere", "needs.cpu = 'aarch46'", body);
    let refused = scratch.run(&["list"]).exits(2);
    refused.says("case.toml:1").says("did you mean `aarch64`?");
}

#[test]
fn a_call_through_the_stack_leaves_a_count_unknown_and_a_gate_unanswered() {
    if !need_program("clang") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("spilled.s", include_str!("spilled.s"));
    let mut command = Command::new("clang");
    command.args(["--target=aarch64-linux-gnu", "-c", "spilled.s"]);
    Ended::of(command.current_dir(scratch.path(""))).exits(0);
    let inspected = scratch.run(&["inspect", "spilled.o", "--json"]).json();
    let calls_left = |name| {
        let mut records = list(&inspected["symbols"]).iter();
        records.find(|record| record["name"] == name).unwrap()["calls_left"].clone()
    };
    assert_eq!(calls_left("spilled"), Value::Null);
    assert_eq!(calls_left("only_taken"), 0);
    let gate = |how, name| scratch.run(&["inspect", "spilled.o", "--deny", "calls", how, name]);
    gate("--watch", "only_taken")
        .exits(3)
        .says("cannot be counted");
    gate("--allow", "spilled").exits(0);
}
