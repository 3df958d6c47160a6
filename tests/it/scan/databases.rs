//! Databases as real tools write them, bad ones, and what a second scan compiles.

use serde_json::json;

use super::{LATENT, OWNER, USER, found, place};
use crate::support::{Scratch, list, need_program};

#[test]
fn meson_with_a_precompiled_header_that_is_not_built() {
    if !need_program("meson") || !need_program("ninja") {
        return;
    }
    let scratch = Scratch::new();
    scratch
        .write("p/owner.cpp", OWNER)
        .write("p/pch/all.hpp", "int helper(int);\n");
    scratch.write("p/user.cpp", "int use(int x) { return helper(x); }\n");
    scratch.write(
        "p/meson.build",
        "project('p', 'cpp')\nlibrary('pair', 'owner.cpp', 'user.cpp', cpp_pch: 'pch/all.hpp')\n",
    );
    scratch.sh("CXX=g++ meson setup build p");
    let scan = scratch.scan(&["build", "--target", "pair"], 1);
    assert_eq!(
        (found(&scan), &scan["complete"]),
        (vec![LATENT.into()], &json!(true))
    );
    assert_eq!(place(&scan, "helper", "defined_by"), "owner.cpp:1");
}

#[test]
fn bear_with_ccache_and_a_file_that_is_built_twice() {
    if !need_program("bear") || !need_program("ccache") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("src/owner.cpp", OWNER).write("src/user.cpp", USER).write(
        "make.sh",
        "cd src; export CCACHE_DIR=../ccache\nccache g++ -O2 -MD -c owner.cpp\ng++ -c user.cpp\ng++ -fPIC -c user.cpp -o pic.o",
    );
    scratch.sh("bear -- sh -e make.sh");
    let scan = scratch.scan(&["."], 1);
    assert_eq!(
        (found(&scan), &scan["complete"]),
        (vec![LATENT.into()], &json!(true))
    );
    let needers: Vec<_> = list(&scan["findings"][0]["needed_by"])
        .iter()
        .map(|party| &party["unit"])
        .collect();
    assert_eq!(needers.len(), 2, "{needers:?}");
    assert_ne!(needers[0], needers[1]);
}

#[test]
fn launchers_response_files_and_relative_paths_are_followed_and_nothing_is_written() {
    let scratch = Scratch::new();
    scratch.write(
        "my src/owner.cpp",
        "#include <body.h>\nstatic_assert(sizeof NAME == 4, \"\");\n",
    );
    scratch
        .write("my src/user.cpp", USER)
        .write("inc/body.h", "int stale;\n");
    // A precompiled header that is older than its source must not stand in for it.
    scratch.sh("g++ -O2 -x c++-header inc/body.h");
    scratch
        .write("inc/body.h", OWNER)
        .write("out/a.rsp", "@b.rsp '-DNAME=\"a b\"'")
        .write("out/b.rsp", "-I../inc\n");
    let out = scratch.path("out").display().to_string();
    let writing = format!(
        "-MD -MF {out}/a.d -Wp,-MMD,{out}/b.d -fdump-tree-original={out}/dump -save-temps=obj -o {out}/a.o"
    );
    let entries = json!([
        { "directory": out, "file": "../my src/owner.cpp", "command": format!("sccache g++ -O2 @a.rsp {writing} -c '../my src/owner.cpp'") },
        { "directory": ".", "file": "../my src/user.cpp", "arguments": ["/usr/bin/ccache", "g++", "-c", "../my src/user.cpp"] },
        { "directory": out, "file": "start.S", "arguments": ["gcc", "-c", "start.S"] },
    ]);
    scratch.write("out/compile_commands.json", entries.to_string());
    let before = scratch.listing();
    let scan = scratch.scan(&["out"], 1);
    assert_eq!(scratch.listing(), before);
    assert_eq!(
        (found(&scan), &scan["skipped"]),
        (vec![LATENT.into()], &json!(["out/start.S"]))
    );
    assert_eq!(place(&scan, "helper", "defined_by"), "inc/body.h:1");
}

#[test]
fn a_unit_that_does_not_compile_leaves_the_scan_incomplete() {
    let scratch = Scratch::new();
    scratch
        .write("good.c", "int good;")
        .write("bad.c", "int bad = ;")
        .write("lacks.c", "#include \"made.h\"\n");
    let commands = [
        "gcc -c good.c",
        "gcc -c bad.c",
        "gcc -c lacks.c",
        "gcc -c made.c",
        "gcc @none -o 1.o -c good.c",
        "no-cc -O1 -o 2.o -c good.c",
    ];
    scratch.database(&commands);
    let ended = scratch
        .run(&["scan", "."])
        .exits(3)
        .says("incomplete")
        .says("expected expression");
    ended
        .says("made.h: No such file")
        .says("build first")
        .says("response file")
        .says("no-cc is not installed");
    assert_eq!(scratch.scan(&["."], 3)["units"]["failed"], 5);

    scratch
        .write("bad.c", "int bad;")
        .write("made.h", "")
        .write("made.c", "")
        .database(&commands[..4]);
    scratch.scan(&["."], 0);
}

#[test]
fn no_finding_is_claimed_that_an_unread_unit_may_refute() {
    let scratch = Scratch::new();
    scratch.write(
        "a.c",
        "inline int f(int x) { return x; }\nint g(int x) { return f(x); }\n",
    );
    scratch
        .write("b.c", "#include \"made.h\"\nint f(int x) { return x; }\n")
        .database(&["gcc -c a.c", "gcc -c b.c"]);
    assert_eq!(found(&scratch.scan(&["."], 3)), [""; 0]);
    scratch.write("made.h", "");
    assert_eq!(
        scratch.scan(&[".", "--path", "a.c"], 0)["units"]["consulted"],
        1
    );
    scratch.write("b.c", "#error\n");
    assert_eq!(
        found(&scratch.scan(&["."], 1)),
        ["inline-without-definition f"]
    );
}

#[test]
fn a_second_scan_compiles_only_what_changed() {
    let scratch = Scratch::with_own_cache();
    scratch
        .write("a.c", "#include \"a.h\"\nint a(int x) { return f(x); }\n")
        .write("b.c", "int b;")
        .write("c.c", "int c;");
    scratch.write("a.h", "static inline int f(int x) { return x; }\n");
    scratch.database(&["gcc -O2 -c a.c", "gcc -c b.c", "gcc -c c.c"]);
    let compiled = |args: &[&str], exit| {
        scratch.scan(&[&["."], args].concat(), exit)["units"]["compiled"].clone()
    };
    assert_eq!([compiled(&[], 0), compiled(&[], 0)], [3, 0]);
    scratch.write("b.c", "int b;");
    assert_eq!(compiled(&[], 0), 0);
    scratch.write("b.c", "int d;");
    assert_eq!(compiled(&[], 0), 1);
    scratch.database(&["gcc -O2 -c a.c", "gcc -c b.c", "gcc -DC -c c.c"]);
    assert_eq!(compiled(&[], 0), 1);
    scratch.write("a.h", "       inline int f(int x) { return x; }\n");
    assert_eq!(
        [
            compiled(&[], 1),
            compiled(&[], 1),
            compiled(&["--no-cache"], 1)
        ],
        [1, 0, 3]
    );
}

#[test]
fn a_bad_database_is_an_error_with_its_line() {
    let scratch = Scratch::new();
    scratch
        .run(&["scan", "."])
        .exits(2)
        .says("CMAKE_EXPORT_COMPILE_COMMANDS");
    for (text, message) in [
        ("[\n{\"directory\": \".\",", "compile_commands.json:2: EOF"),
        (
            "[\n\n{\"directory\": \".\", \"file\": \"a.c\"}]",
            "json:3: the entry for a.c has neither",
        ),
        (
            "[{\"directory\": \".\", \"file\": \"a.c\", \"command\": \"cc 'a\"}]",
            "open quote",
        ),
        (
            "[{\"directory\": \".\", \"file\": \"a.c\", \"arguments\": []}]",
            "empty command",
        ),
        ("[]", "compiles no C"),
    ] {
        scratch
            .write("compile_commands.json", text)
            .run(&["scan", "."])
            .exits(2)
            .says(message);
    }
}
