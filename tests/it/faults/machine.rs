//! Trouble of the machine is never a result, and a result is never taken for trouble.

use std::{fs, os::unix::fs::PermissionsExt};

use super::outages::{need_own_mounts, with_own_mounts};
use crate::{
    engine::rig::{GCC, HOST, assert_outcome, cell_of, farm, program, run},
    support::{need_docker, need_program},
};

#[test]
fn a_program_may_say_anything() {
    if !need_docker() || !need_program("gcc") {
        return;
    }
    for toolchains in [GCC, HOST] {
        let farm = farm(toolchains);
        let words = r"x: Out of memory\nNo space left on device\ncommand: Killed\n";
        program(
            &farm,
            "says",
            &format!("fputs(\"{words}\", stderr); return 1;"),
        );
        assert_outcome(
            &run(&farm, &[]).json(),
            "says",
            "wrong-result",
            "exited with 1",
        );
    }
}

#[test]
fn a_host_compiler_that_fails_for_a_while_gives_no_outcome_and_is_asked_again() {
    if !need_program("gcc") {
        return;
    }
    for trouble in [
        "echo 'cc: the licence has run out' >&2; exit 1",
        "echo 'cc1: fatal error: /nfs/stddef.h: Stale file handle' >&2; exit 1",
        "exit 127",
    ] {
        let farm = farm(
            "toolchains = ['own']\ntoolchain.own = { host = true, cc = './cc', cxx = './cc' }",
        );
        let flag = farm.path("broken");
        let wrapper = format!(
            "#!/bin/sh\ncase \" $* \" in *' -c '*) [ ! -e {flag:?} ] || {{ {trouble}; }} ;; esac\nexec gcc \"$@\"\n"
        );
        farm.write("cc", wrapper).write("broken", "");
        fs::set_permissions(farm.path("cc"), fs::Permissions::from_mode(0o755)).unwrap();
        program(&farm, "any", "return 0;");
        let ran = farm.run(&["run", "--json"]).exits(3).json();
        assert_outcome(&ran, "any", "indeterminate", "");
        fs::remove_file(flag).unwrap();
        assert_outcome(&farm.run(&["run", "--json"]).json(), "any", "ok", "");
    }
}

#[test]
fn a_folder_that_forbids_programs_is_named() {
    if !need_program("gcc") || !need_own_mounts() {
        return;
    }
    let farm = farm(HOST);
    program(&farm, "any", "return 0;");
    let script = "mkdir tmp && mount -t tmpfs -o noexec none tmp && TMPDIR=$PWD/tmp $0 run --json";
    let ran = with_own_mounts(&farm, script).exits(3).json();
    assert_outcome(&ran, "any", "indeterminate", "set TMPDIR");
    assert_outcome(&farm.run(&["run", "--json"]).json(), "any", "ok", "");
}

#[test]
fn a_program_for_another_cpu_is_a_gap() {
    if !need_program("clang") || !need_program("ld.lld") {
        return;
    }
    let farm = farm("toolchains = ['host-clang']");
    let case = "flags = ['--target=riscv64-linux-gnu']\nlink_flags = ['-fuse-ld=lld', '-nostdlib', '-static', '-Wl,-e,main']";
    farm.write("cases/any/case.toml", case)
        .write("cases/any/main.c", "int main(void) { return 0; }\n");
    let ran = farm.run(&["run", "--json"]).exits(0).json();
    assert_outcome(&ran, "any", "ok", "");
    let gaps = cell_of(&ran, "any")["gaps"].as_array().unwrap();
    let gap = gaps.iter().find(|gap| gap["check"] == "run").unwrap();
    assert_eq!(gap["failed"], false);
}

#[test]
fn a_run_from_a_wrong_clock_hides_no_later_run() {
    if !need_program("gcc") {
        return;
    }
    let farm = farm(HOST);
    program(&farm, "any", "return 0;");
    farm.write("cases/any/expect.toml", "[[expect]]\noutcome = 'ok'\n");
    let ran = farm.run(&["run", "--json"]).exits(0).json();
    let id = ran["id"].as_str().unwrap();
    let future = format!("2999{}", &id[4..]);
    let runs = farm.path("reports/runs");
    fs::rename(runs.join(id), runs.join(&future)).unwrap();
    let file = format!("reports/runs/{future}/run.json");
    farm.write(&file, farm.read(&file).replace(id, &future));

    program(&farm, "any", "return 1;");
    farm.run(&["run"]).exits(1).says("a clock is or was wrong");
    assert!(farm.read("reports/junit.xml").contains("<failure"));
    farm.run(&["diff"]).exits(1).says("wrong-result");
}

#[test]
fn a_report_prints_from_a_store_that_cannot_be_written() {
    if !need_program("gcc") || !need_own_mounts() {
        return;
    }
    let farm = farm(HOST);
    program(&farm, "any", "return 0;");
    farm.run(&["run"]).exits(0);
    for (format, file) in [("junit", "junit.xml"), ("markdown", "report.md")] {
        let script = format!(
            "mount --bind reports reports && mount -o remount,ro,bind reports && $0 report --print {format}"
        );
        let printed = with_own_mounts(&farm, &script).exits(0).stdout;
        assert_eq!(printed, farm.read(&format!("reports/{file}")));
    }
}
