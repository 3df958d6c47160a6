//! Programs and compilers that do not stop, or that are stopped.

use std::fs;

use crate::{
    engine::rig::{GCC, HOST, assert_outcome, farm, printed, program, run, unique},
    support::{Scratch, need_docker, need_program},
};

const LIMITS: &str =
    "[limits]\nrun_seconds = 2\nmemory_mib = 200\nprocesses = 40\noutput_kib = 8\nfile_mib = 16\n";

/// Those that end in the same way with a sandbox and without. They rest now and then, to spare other tests.
fn assert_runaways_are_stopped(farm: &Scratch) {
    let cases = [
        ("loops", "for (;;) usleep(1000);", "timeout", ""),
        (
            "prints",
            "for (;; usleep(5000)) printf(\"%50000s\", \"\\n\");",
            "timeout",
            "",
        ),
        (
            "writes",
            "for (int file = creat(\"f\", 0600);;) { static char b[1 << 20]; write(file, b, sizeof b); }",
            "indeterminate",
            "limits.file_mib",
        ),
        ("crashes", "raise(SIGSEGV);", "wrong-result", ""),
        ("killed", "raise(SIGKILL);", "indeterminate", "signal 9"),
        (
            "leaves",
            "if (fork() == 0) { prctl(PR_SET_NAME, tag); pause(); } printf(\"%.15s\", tag); return 0;",
            "ok",
            "",
        ),
        ("bystander", "return 0;", "ok", ""),
    ];
    for (case, body, ..) in cases {
        program(farm, case, body);
    }
    let ran = farm.run(&["run", "--json"]).exits(3).json();
    for (case, _, outcome, reason) in cases {
        assert_outcome(&ran, case, outcome, reason);
    }
    assert!(printed(farm, &ran, "prints").len() < 9000);
    let name = format!("({}) S", printed(farm, &ran, "leaves").trim());
    let is_it = |process: fs::DirEntry| {
        fs::read_to_string(process.path().join("stat")).is_ok_and(|stat| stat.contains(&name))
    };
    assert!(!fs::read_dir("/proc").unwrap().flatten().any(is_it));
}

/// With time enough, even on a busy machine, to reach the limit on memory first.
fn assert_hoarding_is_stopped(toolchains: &str) -> Scratch {
    let farm = farm(&format!(
        "{toolchains}{}",
        LIMITS.replace("run_seconds = 2", "run_seconds = 60")
    ));
    program(
        &farm,
        "allocates",
        "for (;; usleep(1000)) memset(malloc(1 << 20), 1, 1 << 20);",
    );
    assert_outcome(
        &farm.run(&["run", "--json"]).exits(3).json(),
        "allocates",
        "indeterminate",
        "limits.memory_mib",
    );
    farm
}

#[test]
fn runaway_programs_are_stopped_in_a_sandbox() {
    if !need_docker() {
        return;
    }
    assert_runaways_are_stopped(&farm(&format!("{GCC}{LIMITS}")));
    let farm = assert_hoarding_is_stopped(GCC);
    program(
        &farm,
        "forks",
        "for (int child; (child = fork()) >= 0;) if (!child) pause(); return 1;",
    );
    program(
        &farm,
        "kills",
        "CHECK(getppid() > 1 && access(\"/linkfarm/work\", F_OK) == 0); kill(getppid(), SIGKILL); return 0;",
    );
    let ran = run(&farm, &["forks", "kills"]).exits(3).json();
    assert_outcome(&ran, "forks", "indeterminate", "limits.processes");
    assert_outcome(&ran, "kills", "indeterminate", "the worker was lost");
}

#[test]
fn and_on_the_host() {
    if need_program("gcc") {
        assert_runaways_are_stopped(&farm(&format!("{HOST}{LIMITS}")));
        assert_hoarding_is_stopped(HOST);
    }
}

#[test]
fn a_compiler_that_crashes_is_not_one_that_is_killed() {
    if !need_docker() {
        return;
    }
    let farm = farm(&format!("{GCC}{LIMITS}"));
    // gcc starts each of its own programs through the wrapper.
    for (case, script) in [
        ("crashes", "kill -s SEGV $$"),
        ("killed", "kill -s KILL $$"),
        ("cancelled", "kill -s TERM $$"),
        ("hungry", "exec tail /dev/zero"),
    ] {
        program(&farm, case, "return 0;");
        farm.write(&format!("cases/{case}/wrap.sh"), script);
        farm.write(
            &format!("cases/{case}/case.toml"),
            "compile_flags = ['-wrapper', 'sh,wrap.sh']",
        );
    }
    program(
        &farm,
        "quotes",
        &format!("#error out of memory, No space left on device {}", unique()),
    );
    let ran = run(&farm, &[]).exits(3).json();
    assert_outcome(&ran, "crashes", "compiler-crash", "");
    assert_outcome(&ran, "killed", "indeterminate", "signal 9");
    assert_outcome(&ran, "cancelled", "indeterminate", "signal 15");
    assert_outcome(&ran, "hungry", "indeterminate", "limits.memory_mib");
    assert_outcome(&ran, "quotes", "compile-error", "");
}

#[test]
fn a_timeout_or_a_kill_is_never_cached() {
    if !need_program("gcc") {
        return;
    }
    let farm = farm(&format!("{HOST}{LIMITS}"));
    for (case, fault) in [("hangs", "pause()"), ("killed", "raise(SIGTERM)")] {
        program(
            &farm,
            case,
            &format!(
                "if (access({:?}, F_OK) < 0) {fault}; return 0;",
                farm.path("mended")
            ),
        );
    }
    let ran = farm.run(&["run", "--json"]).exits(3).json();
    assert_outcome(&ran, "hangs", "timeout", "");
    assert_outcome(&ran, "killed", "indeterminate", "");
    let ran = farm
        .write("mended", "")
        .run(&["run", "--json"])
        .exits(0)
        .json();
    assert_outcome(&ran, "hangs", "ok", "");
    assert_outcome(&ran, "killed", "ok", "");
}
