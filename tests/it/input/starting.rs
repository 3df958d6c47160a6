//! `init` and `new`.

use std::fs;

use serde_json::json;

use crate::support::{Scratch, cell, list, need_program, repository};

#[test]
fn init_writes_the_shipped_cases_and_keeps_what_is_there() {
    let scratch = Scratch::new();
    scratch
        .run(&["init", "my farm"])
        .exits(0)
        .says("cd 'my farm' && linkfarm run");
    for file in walkdir::WalkDir::new(repository("cases"))
        .min_depth(2)
        .into_iter()
        .map(Result::unwrap)
    {
        let copy = scratch
            .path("my farm")
            .join(file.path().strip_prefix(repository("")).unwrap());
        assert_eq!(
            fs::read(&copy).ok(),
            fs::read(file.path()).ok(),
            "{}",
            copy.display()
        );
    }

    scratch
        .write("my farm/matrix.toml", "# mine")
        .write("my farm/cases/inline-helper/user.cpp", "// mine");
    fs::remove_dir_all(scratch.path("my farm/cases/call-traps")).unwrap();
    let again = scratch.run(&["init", "my farm", "--json"]).exits(0).json();
    assert_eq!(again["written"], json!(["my farm/cases/call-traps"]));
    assert_eq!(scratch.read("my farm/matrix.toml"), "# mine");
    assert_eq!(
        scratch.read("my farm/cases/inline-helper/user.cpp"),
        "// mine"
    );
}

#[test]
fn the_examples_in_a_new_matrix_and_case_are_valid() {
    let scratch = Scratch::new();
    scratch.run(&["init", "--no-cases"]).exits(0);
    scratch.run(&["new", "mine"]).exits(0);
    for path in ["matrix.toml", "cases/mine/case.toml"] {
        let is_example = |line: &&str| line.starts_with('[') || line.contains(" = ");
        let text = scratch.read(path);
        let lines = text
            .lines()
            .map(|line| line.strip_prefix("# ").filter(is_example).unwrap_or(line));
        scratch.write(path, lines.collect::<Vec<_>>().join("\n"));
    }
    // The lists are checked only once both files have loaded.
    scratch
        .run(&["run", "--variant", "usd"])
        .exits(2)
        .says("did you mean `used`?");
}

#[test]
fn a_new_case_works_in_every_variant() {
    let scratch = Scratch::new();
    scratch
        .run(&["new", "mine"])
        .exits(0)
        .says("linkfarm run mine");
    scratch.write("cases/mine/notes.txt", "kept");
    scratch
        .run(&["new", "mine"])
        .exits(2)
        .says("cases/mine is already there");
    scratch
        .run(&["new", "../out"])
        .exits(2)
        .says("cannot name a case");
    scratch
        .run(&["new", "other", "--from", "missing.c"])
        .exits(2)
        .says("cannot read missing.c");
    assert_eq!(scratch.read("cases/mine/notes.txt"), "kept");
    assert_eq!(fs::read_dir(scratch.path("cases")).unwrap().count(), 1);
    if need_program("g++") {
        let run = scratch
            .run(&["run", "mine", "--toolchain", "host-gcc", "--json"])
            .exits(0)
            .json();
        assert_eq!(list(&run["cells"]).len(), 8);
        assert!(
            list(&run["cells"])
                .iter()
                .all(|cell| cell["outcome"] == "ok"),
            "{run}"
        );
        assert_eq!(
            cell(&run, "mine/static-inline/host-gcc/O0")["symbols"][0]["linkage"],
            "internal"
        );
    }
}

#[test]
fn a_case_from_loose_files_builds_without_them() {
    if !need_program("g++") {
        return;
    }
    let scratch = Scratch::new();
    scratch
        .write(
            "work/src/-main file.c",
            "#include <api.h>\nint main(void) { return half(ANSWER) - 21; }\n",
        )
        .write(
            "work/src/half.cpp",
            "#include \"../include/api.h\"\nint half(int x) { return x / 2; }\n",
        )
        .write(
            "work/include/api.h",
            "#ifdef __cplusplus\nextern \"C\"\n#endif\nint half(int);\n",
        );
    let from = [
        "--from",
        "work/src/-main file.c",
        "work/src/half.cpp",
        "--watch",
        "half",
    ];
    let flags = [
        "--",
        "-I",
        "work/include",
        "-DANSWER=42",
        "-std=c++17",
        "-Werror",
    ];
    scratch
        .run(&[&["new", "bug"], &from[..], &flags].concat())
        .exits(0);
    fs::remove_dir_all(scratch.path("work")).unwrap();
    let id = "bug/as-written/host-gcc/O0";
    assert_eq!(
        cell(&scratch.run(&["run", id, "--json"]).exits(0).json(), id)["outcome"],
        "ok"
    );
}
