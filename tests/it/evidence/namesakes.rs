//! Functions that share a name or a body, and must not be taken for each other.

use serde_json::Value;

use super::{FAMILIES, assert_rows, of, record, records, run};
use crate::support::{list, need_docker};

/// Each finding as its kind and its symbol.
fn findings(cell: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let latent = if finding["latent"] == true {
            " latent"
        } else {
            ""
        };
        format!("{} {}{latent}", finding["kind"], finding["symbol"]).replace('"', "")
    };
    list(&cell["findings"]).iter().map(line).collect()
}

#[test]
fn a_refusal_is_of_one_overload() {
    if !need_docker() {
        return;
    }
    let source = r#"__attribute__((always_inline, target("avx2"))) inline int wide(int v) { return v; }
__attribute__((always_inline)) inline int wide(long v) { return v; }
namespace other { __attribute__((always_inline)) inline int wide(int v) { return v; } }
int caller(int n) { return wide(1L) + other::wide(n) + wide(n); }
"#;
    let run = run(&[("a.cpp", source)], &FAMILIES, "O2");
    let gcc = of(&run, "gcc-12", "O2");
    assert_eq!(findings(gcc), ["failed-inlining _Z4widei"]);
    let refused = records(gcc, "a.cpp", "wide")
        .find(|record| record["name"] == "_Z4widei")
        .unwrap();
    assert_eq!(list(&refused["call_sites"]).len(), 1, "{refused:#}");
    // clang prints no parameters.
    assert_eq!(
        findings(of(&run, "clang-upstream", "O2")),
        ["failed-inlining wide"]
    );
}

#[test]
fn a_link_keeps_a_static_and_a_weak_function_apart_from_their_namesakes() {
    if !need_docker() {
        return;
    }
    let first = "volatile int sink;
static inline __attribute__((always_inline)) int step(int v) { return v + sink; }
__attribute__((weak)) int hook(int v) { return v; }
int first(int v) { return step(v) + hook(v); }
";
    let second = "extern volatile int sink;
__attribute__((noinline)) int step(int v) { return v - sink; }
int first(int);
__attribute__((noinline)) int hook(int v) { return v - sink; }
int main(int n, char **v) { sink = step(n) + first(n); return 0; }
";
    let run = run(&[("a.c", first), ("b.c", second)], &FAMILIES, "O2,O2+lto");
    for cell in list(&run["cells"]) {
        assert_eq!(findings(cell), [""; 0], "{}", cell["id"]);
        assert_eq!(
            record(cell, "app", "step")["always_inline"],
            Value::Null,
            "{}",
            cell["id"]
        );
    }
    for toolchain in FAMILIES {
        assert_eq!(
            record(of(&run, toolchain, "O2"), "app", "hook")["defined_at"]["file"],
            "b.c"
        );
    }
}

#[test]
fn extern_c_is_blamed_only_where_it_would_help() {
    if !need_docker() {
        return;
    }
    let user = "struct List { int size(); };
namespace io { int flush_all(); extern int level; }
int main() { return List().size() + io::flush_all() + io::level; }
";
    let library =
        "int size(void) { return 0; }\nint flush_all(void) { return 0; }\nint level = 0;\n";
    for cell in list(&run(&[("a.cpp", user), ("b.c", library)], &FAMILIES, "O0")["cells"]) {
        assert_eq!(
            findings(cell),
            [
                "mangling-mismatch _ZN2io9flush_allEv",
                "no-definition _ZN2io5levelE",
                "no-definition _ZN4List4sizeEv"
            ],
            "{}",
            cell["id"]
        );
    }
}

#[test]
fn only_a_definition_within_reach_makes_an_inline_body_sound() {
    if !need_docker() {
        return;
    }
    let user = "inline int less(int v) { return v - 1; }
inline int toascii(int v) { return v & 127; }
int main(int n, char **v) { return toascii(less(n)); }
";
    let other = "static int less(int v) { return v - 2; }\nint other(int v) { return less(v); }\n";
    let run = run(&[("a.c", user), ("b.c", other)], &FAMILIES, "O0,O2");
    for toolchain in FAMILIES {
        // The C library has `toascii`.
        assert_eq!(of(&run, toolchain, "O0")["reason"], "undefined: less");
        assert_eq!(
            findings(of(&run, toolchain, "O2")),
            ["inline-without-definition less latent"]
        );
    }
}

#[test]
fn aliases_and_folded_twins_keep_their_own_calls() {
    if !need_docker() {
        return;
    }
    let source = r#"volatile int sink;
int body(int v) { sink = v; return v + 1; }
int strong(int) __attribute__((alias("body")));
int weak(int) __attribute__((weak, alias("body")));
int one(int n) { for (int i = 0; i < n; i++) sink += i * sink; return sink; }
int two(int n) { for (int i = 0; i < n; i++) sink += i * sink; return sink; }
int main(int n, char **v) { sink = strong(n); sink = weak(n); return 0; }
"#;
    let rows = [
        "strong external guaranteed inlined 0 false",
        "weak weak guaranteed not-inlined 1 false",
        "one external guaranteed no-calls 0 false",
    ];
    for cell in list(&run(&[("a.c", source)], &FAMILIES, "O2")["cells"]) {
        assert_rows(cell, "a.c", &rows);
    }
}

#[test]
fn unused_overloads_have_their_own_lines_and_nothing_of_linkfarm_s_is_listed() {
    if !need_docker() {
        return;
    }
    let source = "inline int idle(int v) { return v; }\ninline int idle(long v) { return v; }\nint main() {}\n";
    for cell in list(
        &run(
            &[("a.cpp", source), ("case.toml", "watch = ['*']")],
            &FAMILIES,
            "O2",
        )["cells"],
    ) {
        let in_unit = list(&cell["symbols"])
            .iter()
            .filter(|record| record["unit"] == "a.cpp");
        let lines: Vec<_> = in_unit
            .map(|record| format!("{} {}", record["name"], record["defined_at"]["line"]))
            .collect();
        assert_eq!(
            lines,
            [r#""_Z4idlei" 1"#, r#""_Z4idlel" 2"#, r#""main" 3"#],
            "{}",
            cell["id"]
        );
    }
}

#[test]
fn the_body_that_clang_splits_from_an_opencl_kernel_demands_nothing() {
    if need_docker() {
        let run = run(
            &[("a.cl", "kernel void fill(global int *p) { *p = 1; }")],
            &["clang-upstream"],
            "O0",
        );
        assert_eq!(findings(of(&run, "clang-upstream", "O0")), [""; 0]);
    }
}

#[test]
fn calls_in_large_position_independent_code_are_unknown_and_never_none() {
    if need_docker() {
        let source = "int outside(int);\nint main(int n, char **v) { return outside(n); }\n";
        let files = [
            ("a.c", source),
            ("b.c", "int outside(int v) { return v - 1; }"),
            ("case.toml", "flags = ['-mcmodel=large', '-fPIC']"),
        ];
        let run = run(&files, &["gcc-12"], "O2");
        for place in ["a.c", "app"] {
            assert_eq!(
                record(of(&run, "gcc-12", "O2"), place, "outside")["calls_left"],
                Value::Null
            );
        }
    }
}
