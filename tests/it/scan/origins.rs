//! The compiler says whose a definition is. Neither its namespace nor a search of the text does.

use serde_json::Value;

use super::found;
use crate::support::{Scratch, list, need_program};

fn compilers() -> Vec<&'static str> {
    let mut all = vec!["g++"];
    all.extend(need_program("clang++").then_some("clang++"));
    all
}

fn scan_pair(scratch: &Scratch, command: &str, exit: i32) -> Value {
    let commands = ["owner.cpp", "user.cpp"].map(|file| format!("{command} -c {file}"));
    let commands = commands.each_ref().map(String::as_str);
    scratch.database(&commands).scan(&["."], exit)
}

#[test]
fn own_definitions_count_in_std_and_behind_macros() {
    let scratch = Scratch::new();
    scratch.write(
        "system/library.h",
        "namespace std { template <class T> struct less; template <class T> int size(T); }\n\
         struct Theirs { int operator-() const; int flush(); };\n",
    );
    scratch.write(
        "api.h",
        "#include <library.h>\n\
         struct Id { int operator-() const; int flush(); };\n\
         template <> struct std::less<Id> { int operator()(Id) const; static const int depth; };\n\
         template <> int std::size(Id);\n",
    );
    scratch.write(
        "owner.cpp",
        "#include \"api.h\"\n\
         #define MAKE(a, b) inline int Id::a##b() { return 1; }\n\
         MAKE(flu, sh)\n\
         inline int Id::operator-() const { return 2; }\n\
         inline int std::less<Id>::operator()(Id) const { return 3; }\n\
         template <> inline int std::size(Id) { return 4; }\n\
         inline const int std::less<Id>::depth = 5;\n\
         const int *own(Id id, int *out) { *out = id.flush() - -id + std::less<Id>()(id); return &std::less<Id>::depth; }\n",
    );
    scratch.write(
        "user.cpp",
        "#include \"api.h\"\n\
         int main() { Id id; return id.flush() - -id + std::less<Id>()(id) + std::size(id) + std::less<Id>::depth; }\n",
    );
    for compiler in compilers() {
        let command = format!("{compiler} -std=c++17 -O2 -isystem system");
        let link = scratch.sh(&format!("! {command} owner.cpp user.cpp"));
        for lost in ["flush", "operator-", "operator()", "size<Id>"] {
            assert!(link.stderr.contains(lost), "{lost}: {}", link.stderr);
        }
        assert_eq!(
            found(&scan_pair(&scratch, &command, 1)),
            [
                "Id::flush",
                "Id::operator-",
                "std::less::depth latent",
                "std::less::operator()",
                "std::size"
            ]
            .map(|name| format!("discardable-definition {name}")),
            "{compiler}"
        );
    }
}

#[test]
fn what_a_library_of_the_system_defines_gives_no_finding() {
    let (scratch, elsewhere) = (Scratch::new(), Scratch::new());
    let header = "template <class T> struct Pool { T take() { return T(7); } };\n\
        extern template struct Pool<int>;\n\
        #ifdef BODIES\ninline int version() { return 1; }\n#else\nint version();\n#endif\n";
    elsewhere.write("sdk/pool.h", header);
    scratch
        .write("env/include/pool.h", header)
        .write("env/conda-meta/history", "");
    // The project has namesakes of both.
    scratch.write(
        "owner.cpp",
        "#define BODIES\n#include <pool.h>\nstruct Own { int take() { return 1; } int version() { return 2; } };\n",
    );
    scratch.write(
        "user.cpp",
        "#include <pool.h>\nint use(Pool<int> &pool) { return pool.take() + version(); }\n",
    );
    let system = format!("-isystem {}", elsewhere.path("sdk").display());
    for compiler in compilers() {
        for flags in [&*system, "-I env/include"] {
            let scan = scan_pair(&scratch, &format!("{compiler} {flags}"), 0);
            assert_eq!(scan["complete"], true, "{compiler} {flags}");
        }
    }
}

#[test]
fn always_inline_is_seen_through_any_macro() {
    let (scratch, elsewhere) = (Scratch::new(), Scratch::new());
    let attribute = "__attribute__((always_inline))";
    elsewhere.write("sdk.h", format!("#define HOT {attribute}\n"));
    scratch.write("owner.cpp", "");
    scratch.write(
        "user.cpp",
        "struct Id { HOT int operator+(int); };\nint use(Id id) { return id + 1; }\n",
    );
    let system = elsewhere.path("").display().to_string();
    for compiler in compilers() {
        for flags in [
            format!("'-DHOT={attribute}'"),
            format!("-isystem {system} -include sdk.h"),
        ] {
            let scan = scan_pair(&scratch, &format!("{compiler} {flags}"), 1);
            assert_eq!(
                found(&scan),
                ["failed-inlining Id::operator+"],
                "{compiler} {flags}"
            );
        }
    }
}

#[test]
fn units_that_were_not_read_leave_a_gap_beside_or_in_place_of_a_finding() {
    let scratch = Scratch::new();
    scratch.write(
        "a.c",
        "inline int f(void) { return 1; }\nint g(void) { return f(); }\n",
    );
    scratch.write("b.c", "int other;\n");
    scratch.database(&["gcc -c a.c", "gcc -c b.c"]);
    let doubt = |scan: &Value| {
        let mut gaps = list(&scan["gaps"]).iter();
        let gap = gaps.find(|gap| gap["check"] == "definitions").unwrap();
        format!("{} {}", gap["where"], gap["failed"])
    };
    let narrowed = scratch.scan(&[".", "--path", "a.c"], 1);
    assert_eq!(doubt(&narrowed), "\"1 unit outside the selection\" false");
    scratch.write("b.c", "#error\nint f(void) { return 1; }\n");
    assert_eq!(doubt(&scratch.scan(&["."], 3)), "\"b.c\" true");
}

#[test]
fn a_case_loses_no_finding_to_a_macro() {
    let scratch = Scratch::new();
    scratch.write(
        "owner.cpp",
        "#define JOIN(a, b) a##b\n\
         inline int JOIN(le, vel) = 1;\n\
         static int JOIN(de, pth) = 2;\n\
         extern \"C\" int start() { return JOIN(le, vel)++; }\n",
    );
    scratch.write(
        "user.cpp",
        "#define SCOPE(name) namespace name {\n\
         SCOPE(io) int start(); }\n\
         extern int level, depth;\n\
         int main() { return level + depth + io::start(); }\n",
    );
    for toolchain in ["host-gcc", "host-clang"]
        .into_iter()
        .take(compilers().len())
    {
        let args = ["try", "owner.cpp", "user.cpp", "--json", "--profile", "O0"];
        let ended =
            scratch.run(&[&args[..], &["--toolchain", toolchain, "--", "-std=c++17"]].concat());
        assert_eq!(
            found(&ended.json()["cells"][0]),
            [
                "discardable-definition level latent",
                "internal-definition depth",
                "mangling-mismatch io::start"
            ],
            "{toolchain}"
        );
    }
}

#[test]
fn a_compiler_that_only_imitates_gcc_is_refused() {
    let scratch = Scratch::new();
    scratch.write("a.c", "int a;\n");
    for script in [
        "exec gcc -D__NVCOMPILER \"$@\"",
        "case $1 in --version | -dumpspecs) echo other 1.0 ;; *) exec gcc \"$@\" ;; esac",
    ] {
        scratch.write("other", format!("#!/bin/sh\n{script}\n"));
        scratch.sh("chmod +x other");
        let ended = scratch.database(&["./other -c a.c"]).run(&["scan", "."]);
        ended.exits(3).says("is neither gcc nor clang");
    }
}
