//! What findings say, and that sound code gets none.

use serde_json::{Value, json};

use super::{FAMILIES, of, run};
use crate::support::{list, need_docker};

#[track_caller]
fn only_finding(cell: &Value) -> &Value {
    let [finding] = list(&cell["findings"]) else {
        panic!("not one finding: {cell:#}")
    };
    finding
}

#[test]
fn sound_code_gets_no_finding() {
    if !need_docker() {
        return;
    }
    let header = r#"#include <stdlib.h>
#include <utility>
inline int in_header(int v) { static int calls; return v + calls++; }
struct Shape { virtual ~Shape(); virtual int sides() const { return 0; } };
struct Keyless { virtual int id() { return 1; } };
template <class T> struct Box { T get() const { return value; } T put(T v); T value; };
template <class T> T Box<T>::put(T v) { return value = v; }
extern template struct Box<int>;
template <class T> T declared(T v);
int hook();
int helper(int v);
"#;
    let library = r#"#include "all.h"
Shape::~Shape() {}
template struct Box<int>;
template <class T> T declared(T v) { return v; }
template int declared<int>(int);
__attribute__((weak)) int hook() { return 0; }
static int same_name(int v) { return v; }
int helper(int v) { return Keyless().id() + in_header(v) + same_name(Box<long>().put(v)); }
"#;
    let main = r#"#include "all.h"
static int same_name(int v) { return -v; }
int main(int n, char **) {
  Shape shape;
  Box<int> box;
  box.put(atoi("0"));
  return std::move(box).get() + shape.sides() + hook() + declared(0) + same_name(helper(0)) + in_header(0);
}
"#;
    let run = run(
        &[
            ("all.h", header),
            ("library.cpp", library),
            ("main.cpp", main),
        ],
        &FAMILIES,
        "O0,O2,O2+lto",
    );
    for cell in list(&run["cells"]) {
        assert!(matches!(cell["outcome"].as_str(), Some("ok")), "{cell:#}");
        assert_eq!(cell["findings"], json!([]), "{}", cell["id"]);
    }
}

#[test]
fn a_finding_names_both_sides_with_their_lines() {
    if !need_docker() {
        return;
    }
    let files = [
        (
            "owner.cpp",
            "\ninline int scale(int v) {\n  return v * 3;\n}\nint own(int v) { return scale(v); }\n",
        ),
        (
            "user.cpp",
            "int scale(int v);\nint main(int n, char **) {\n  return scale(n) != 3;\n}\n",
        ),
    ];
    let run = run(&files, &FAMILIES, "O0,O2");
    for (toolchain, (profile, latent)) in FAMILIES
        .into_iter()
        .flat_map(|name| [(name, ("O0", true)), (name, ("O2", false))])
    {
        let finding = only_finding(of(&run, toolchain, profile));
        assert_eq!(
            (&finding["kind"], &finding["symbol"]),
            (&json!("discardable-definition"), &json!("_Z5scalei"))
        );
        assert_eq!(finding["latent"], latent);
        assert_eq!(
            finding["needed_by"][0]["location"],
            json!({"file": "user.cpp", "line": 3})
        );
        assert_eq!(
            finding["defined_by"][0]["location"],
            json!({"file": "owner.cpp", "line": 2})
        );
        assert_eq!(
            finding["message"]
                .as_str()
                .unwrap()
                .contains("only because this compiler kept a copy"),
            latent
        );
    }
}

/// The definition leaves nothing in its object, so only the compiler's own account can show it.
#[test]
fn an_unused_definition_still_explains_a_failure() {
    if !need_docker() {
        return;
    }
    let user = "extern const int limit;\nextern int level;\nint hidden(int);\nnamespace n { int unnamed(int); }\n\
        int main() { return limit + level + hidden(1) + n::unnamed(1); }\n";
    let owner = "const int limit = 4;\ninline int level = 1;\nstatic int hidden(int v) { return v; }\n\
        namespace n { namespace { int unnamed(int v) { return v; } } }\n";
    let run = run(
        &[
            ("owner.cpp", owner),
            ("user.cpp", user),
            ("case.toml", "flags = ['-std=c++17']"),
        ],
        &FAMILIES,
        "O2",
    );
    for cell in list(&run["cells"]) {
        let mut found: Vec<_> = list(&cell["findings"])
            .iter()
            .map(|f| format!("{} {}", f["source_name"], f["kind"]).replace('"', ""))
            .collect();
        found.sort();
        let expected = [
            "hidden internal-definition",
            "level discardable-definition",
            "limit internal-definition",
            "n::unnamed internal-definition",
        ];
        assert_eq!(found, expected, "{}", cell["id"]);
    }
}

/// With a destructor in scope the call to `get` is an invoke, whose position clang writes on a line of its own.
#[test]
fn an_inline_constructor_is_found_under_any_of_its_names() {
    if !need_docker() {
        return;
    }
    let files = [
        ("s.h", "struct S { S(int); ~S(); int get(); int v; };\n"),
        (
            "a.cpp",
            "#include \"s.h\"\ninline S::S(int x) : v(x) {}\nS::~S() {}\nint S::get() { return S(1).v; }\n",
        ),
        (
            "b.cpp",
            "#include \"s.h\"\nint main() {\n  S s(0);\n  return s.get() - 1;\n}\n",
        ),
    ];
    let run = run(&files, &FAMILIES, "O0,O2");
    for cell in list(&run["cells"]) {
        let finding = only_finding(cell);
        assert_eq!(
            (&finding["kind"], &finding["source_name"]),
            (&json!("discardable-definition"), &json!("S::S"))
        );
        assert_eq!(finding["latent"], cell["outcome"] == "ok");
        assert_eq!(
            super::record(cell, "b.cpp", "S::get")["call_sites"][0]["line"],
            4
        );
    }
}

#[test]
fn a_missing_extern_c_shows_both_names() {
    if !need_docker() {
        return;
    }
    let files = [
        ("a.c", "int start(int v) { return v; }\n"),
        (
            "b.cpp",
            "int start(int);\nint main() { return start(0); }\n",
        ),
    ];
    for cell in list(&run(&files, &FAMILIES, "O0")["cells"]) {
        let finding = only_finding(cell);
        assert_eq!(finding["kind"], "mangling-mismatch");
        assert_eq!(
            (
                &finding["mismatch"]["wanted"],
                &finding["mismatch"]["defined"]
            ),
            (&json!("_Z5starti"), &json!("start"))
        );
    }
}

#[test]
fn always_inline_fails_also_where_clang_says_nothing() {
    if !need_docker() {
        return;
    }
    let source = "#include <stdarg.h>\nstatic inline __attribute__((always_inline)) int first(int n, ...) {\n\
        va_list all; va_start(all, n); n = va_arg(all, int); va_end(all); return n; }\n\
        int main(int n, char **a) { return first(1, n - 1); }\n";
    let run = run(&[("main.c", source)], &FAMILIES, "O0,O2");
    for cell in list(&run["cells"]) {
        let silent = cell["id"].as_str().unwrap().contains("clang");
        assert_eq!(
            cell["outcome"],
            if silent { "ok" } else { "inlining-error" }
        );
        let finding = only_finding(cell);
        assert_eq!(
            (&finding["kind"], &finding["symbol"], &finding["latent"]),
            (&json!("failed-inlining"), &json!("first"), &json!(false))
        );
    }
}

#[test]
fn a_shared_library_may_need_only_what_it_is_allowed_to() {
    if !need_docker() {
        return;
    }
    let source = (
        "a.c",
        "#include <stdio.h>\nint from_host(void);\nint run(void) { return puts(\"\") + from_host(); }\n",
    );
    let strict = run(&[source], &["gcc-12"], "O2");
    assert_eq!(of(&strict, "gcc-12", "O2")["outcome"], "undefined-symbol");
    let case = "[[target]]\nname = 'a.so'\nkind = 'shared'\ninputs = ['a.c']\nallow_undefined = ['from_*']\n";
    assert_eq!(
        of(
            &run(&[source, ("case.toml", case)], &["gcc-12"], "O2"),
            "gcc-12",
            "O2"
        )["outcome"],
        "ok"
    );
}
