//! Past each limit in docs/limits.md, the refusal is clear and takes little memory.

use std::{fs::File, process::Command};

use crate::support::{Ended, LINKFARM, Scratch, succeeds};

/// `linkfarm run`, with its data held to 400 MiB.
fn refuses(scratch: &Scratch, cause: &str) {
    let mut command = Command::new("sh");
    command
        .args(["-c", "ulimit -d 409600 && exec \"$0\" run", LINKFARM])
        .current_dir(scratch.path(""));
    // Each thread's stack counts as data, and a large machine would start many.
    Ended::of(command.env("TOKIO_WORKER_THREADS", "2"))
        .exits(2)
        .says(cause);
}

/// A file of zeros that takes no room on disk.
fn sparse(scratch: &Scratch, path: &str, mib: u64) {
    File::create(scratch.write(path, "").path(path))
        .unwrap()
        .set_len(mib << 20)
        .unwrap();
}

fn with_case() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("cases/a/a.c", "int LF_INLINE x;");
    scratch
}

#[test]
fn files_that_are_too_large() {
    for (path, mib, cause) in [
        (
            "cases/a/huge.h",
            100_000,
            "cases/a/huge.h: a file may hold 16 MiB at most",
        ),
        (
            "matrix.toml",
            100_000,
            "matrix.toml: a file may hold 16 MiB at most",
        ),
        (
            "cases/a/expect.toml",
            3,
            "expect.toml: a TOML file may hold 2 MiB at most",
        ),
    ] {
        let scratch = with_case();
        sparse(&scratch, path, mib);
        refuses(&scratch, cause);
    }
}

#[test]
fn a_case_and_a_run_that_are_too_large() {
    let scratch = with_case();
    (0..100).for_each(|n| sparse(&scratch, &format!("cases/a/{n}.bin"), 16));
    refuses(
        &scratch,
        "cases/a: a case or a recipe may hold 64 MiB at most",
    );

    let scratch = with_case();
    for n in 0..100 {
        sparse(
            scratch.write(&format!("cases/{n}/a.c"), "LF_INLINE"),
            &format!("cases/{n}/data.bin"),
            16,
        );
    }
    refuses(&scratch, "the cases of a run may hold 256 MiB at most");
}

#[test]
fn too_many_units_and_files() {
    let scratch = with_case();
    for (files, extension, cause) in [
        (1000, "c", "1000 units at most"),
        (9000, "h", "10000 files and folders"),
    ] {
        for n in 0..files {
            scratch.write(&format!("cases/a/{n}.{extension}"), "");
        }
        refuses(&scratch, cause);
    }
}

#[test]
fn too_many_cells() {
    let names: Vec<String> = (0..1000).map(|n| format!("n{n}")).collect();
    let tables = names
        .iter()
        .map(|n| format!("variant.{n} = {{}}\nprofile.{n} = {{}}\ntoolchain.{n}.host = true\n"));
    let lists = format!("variants = {names:?}\nprofiles = {names:?}\ntoolchains = {names:?}\n");
    refuses(
        with_case().write("matrix.toml", lists + &tables.collect::<String>()),
        "100000 cells at most",
    );
}

#[test]
fn what_has_no_end() {
    let scratch = with_case();
    assert!(succeeds(
        "mkfifo",
        &[scratch.path("cases/a/pipe.h").to_str().unwrap()]
    ));
    refuses(&scratch, "pipe.h: this is not a regular file");
    refuses(
        with_case().write(
            "cases/a/case.toml",
            format!("watch = {}", "[".repeat(100_000)),
        ),
        "case.toml:1",
    );
}
