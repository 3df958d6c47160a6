//! What was not checked is named, is never green, and decides the exit code as documented.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use serde_json::{Value, json};

use crate::support::{Ended, Scratch, list, need_program, text};

const RECURSIVE: &str = "static inline __attribute__((always_inline)) int walk(int n) \
    { return n < 2 ? n : walk(n - 1) + walk(n - 3); }\n\
    int main(int n, char **words) { return walk(n); }\n";

/// Each as `check where`, after `failed` if it has.
fn gaps(result: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for gap in list(&result["gaps"]) {
        let failed = if gap["failed"] == true { "failed " } else { "" };
        lines.push(format!(
            "{failed}{} {}",
            text(&gap["check"]),
            text(&gap["where"])
        ));
    }
    lines
}

fn shell(scratch: &Scratch, script: &str) -> Ended {
    let mut command = Command::new("sh");
    Ended::of(command.args(["-ec", script]).current_dir(scratch.path("")))
}

fn database(scratch: &Scratch, command: &str) {
    let entry = json!({ "directory": scratch.path(""), "command": command, "file": "a.c" });
    scratch.write("compile_commands.json", json!([entry]).to_string());
}

/// A farm of one cell, whose gcc refuses to write dumps while the file `broken` exists.
fn farm_with_a_fickle_compiler() -> Scratch {
    let scratch = Scratch::with_own_cache();
    let broken = scratch.path("broken");
    let wrapper = format!(
        "#!/bin/sh\ncase \"$*\" in *-fdump-*) [ -e {} ] && echo 'error: no dumps' >&2 && exit 1;; esac\n\
         exec gcc \"$@\"\n",
        broken.display()
    );
    scratch
        .write("bin/cc", wrapper)
        .write(
            "matrix.toml",
            "toolchains = ['own']\n[toolchain.own]\nhost = true\ncc = 'bin/cc'\ncxx = 'g++'\n",
        )
        .write(
            "cases/c/case.toml",
            "variants = ['plain']\nprofiles = ['O0']\n",
        )
        .write("cases/c/a.c", "int main(void) { return 0; }\n");
    fs::set_permissions(scratch.path("bin/cc"), fs::Permissions::from_mode(0o755)).unwrap();
    scratch
}

#[test]
fn a_failed_evidence_step_makes_a_run_incomplete_until_it_works_again() {
    let scratch = farm_with_a_fickle_compiler();
    scratch.write("broken", "");
    let run = scratch.run(&["run", "--json"]).exits(3).json();
    assert_eq!(run["complete"], false);
    assert_eq!(run["cells"][0]["outcome"], "ok");
    assert_eq!(
        gaps(&run["cells"][0]),
        ["failed definitions a.c", "failed inlining a.c"]
    );
    assert_eq!(run["cases"]["c"]["safe_variants"], json!([]));
    scratch.run(&["accept"]).exits(3).says("has a failed gap");
    scratch
        .run(&["run"])
        .exits(3)
        .says("error: no dumps")
        .says("1 cell could not be checked in full");

    fs::remove_file(scratch.path("broken")).unwrap();
    let run = scratch.run(&["run", "--json", "--strict"]).exits(0).json();
    assert_eq!(run["complete"], true);
    assert_eq!(run["cases"]["c"]["safe_variants"], json!(["plain"]));
}

#[test]
fn a_build_without_links_is_a_gap_that_only_strict_refuses() {
    let scratch = Scratch::new();
    scratch.write("a.c", "int main(void) { return 0; }\n");
    database(&scratch, "gcc -c a.c");
    let scan = scratch.run(&["scan", ".", "--json"]).exits(0).json();
    assert_eq!(gaps(&scan), ["link the pooled units"]);
    assert_eq!(scan["complete"], true);

    let files = ["--sarif=s.sarif", "--markdown=s.md", "--html=s.html"];
    let strict = scratch
        .run(&[&["scan", ".", "--strict"][..], &files].concat())
        .exits(3);
    let forms = ["s.sarif", "s.md", "s.html"].map(|file| scratch.read(file));
    for form in forms.iter().chain([&strict.stdout]) {
        assert!(
            form.contains("not checked") && !form.contains('✓'),
            "{form}"
        );
    }
}

#[test]
fn inlining_that_waits_for_a_link_is_a_gap_only_where_a_call_may_stay() {
    let scratch = Scratch::new();
    database(&scratch, "gcc -O2 -flto -c a.c");
    let inlinable = RECURSIVE.replace("walk(n - 1) + walk(n - 3)", "7");
    for (source, wanted) in [(RECURSIVE, &["inlining a.c"][..]), (&inlinable, &[])] {
        scratch.write("a.c", source);
        let links = shell(&scratch, "gcc -O2 -flto a.c").code == Some(0);
        assert_eq!(links, wanted.is_empty());
        for depth in [&[][..], &["--thorough"]] {
            let scan = scratch.run(&[&["scan", ".", "--json"], depth].concat());
            let mut found = gaps(&scan.exits(0).json());
            found.retain(|gap| !gap.starts_with("link"));
            assert_eq!(found, wanted, "{depth:?}");
        }
    }
}

#[test]
fn ordinary_linker_options_leave_no_gap_and_an_unknown_one_fails() {
    if !need_program("cmake") {
        return;
    }
    let scratch = Scratch::new();
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\n\
        add_executable(usual main.c)\nadd_executable(odd main.c)\nadd_executable(hurt user.c own.c)\n\
        target_link_options(usual PRIVATE -pthread -rdynamic -s \
          LINKER:--defsym=stamp=1,--as-needed,-z,now,--gc-sections,-O1,--sort-common,--wrap=puts)\n\
        target_link_options(odd PRIVATE LINKER:--of-tomorrow)\n\
        target_link_options(hurt PRIVATE LINKER:--of-tomorrow)\n";
    scratch
        .write("CMakeLists.txt", project)
        .write("main.c", "int main(void) { return 0; }\n")
        .write(
            "user.c",
            "int tick(void);\nint main(void) { return tick(); }\n",
        )
        .write(
            "own.c",
            "static int tick(void) { return 0; }\nint (*kept)(void) = tick;\n",
        )
        .write("build/.cmake/api/v1/query/codemodel-v2", "");
    shell(
        &scratch,
        "CC=gcc cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    )
    .exits(0);

    let scan = |target| scratch.run(&["scan", "build", "--json", "--target", target]);
    assert_eq!(gaps(&scan("usual").exits(0).json()), [""; 0]);
    let odd = scan("odd").exits(3).says("--of-tomorrow").json();
    assert_eq!(gaps(&odd), ["failed link odd"]);
    assert_eq!(odd["complete"], false);
    assert_eq!(
        gaps(&scan("hurt").exits(3).says("`tick`").json()),
        ["failed internal-definition hurt", "failed link hurt"]
    );
}

#[test]
fn an_inspection_always_lists_its_gaps() {
    let scratch = Scratch::new();
    scratch.write("a.c", "int main(void) { return 0; }\n");
    shell(&scratch, "gcc -c a.c && gcc -flto -c a.c -o lto.o").exits(0);
    let whole = scratch
        .run(&["inspect", "a.o", "--json", "--strict"])
        .exits(0)
        .json();
    assert_eq!(
        (&whole["gaps"], &whole["complete"]),
        (&json!([]), &json!(true))
    );
    let uncounted = scratch
        .run(&["inspect", "lto.o", "--json", "--deny=calls"])
        .exits(3)
        .json();
    assert_eq!(gaps(&uncounted), ["failed inlining lto.o (host)"]);
}
