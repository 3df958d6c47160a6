//! `link` on commands for this machine's gcc and its linkers.

use std::{collections::BTreeMap, fs, path::PathBuf, process::Command};

use serde_json::Value;

use crate::support::{Ended, Scratch, list, need_program, text};

fn shell(scratch: &Scratch, script: &str) -> Ended {
    let mut shell = Command::new("sh");
    Ended::of(shell.args(["-ec", script]).current_dir(scratch.path("")))
}

/// `main.o` needs `mix`, which needs `scale`. `own.o` defines `scale` as static, and `again.o` defines `mix`.
fn objects() -> Option<Scratch> {
    if !need_program("gcc") {
        return None;
    }
    let scratch = Scratch::new();
    scratch
        .write("main.c", "int mix(int); int main(void) { return mix(0); }")
        .write(
            "mix.c",
            "int scale(int); int mix(int v) { return scale(v); }",
        )
        .write("scale.c", "int scale(int v) { return 2 * v; }")
        .write(
            "own.c",
            "static int scale(int v) { return v; } int use(void) { return scale(1); }",
        )
        .write("again.c", "int mix(int v) { return v; }");
    let script = "gcc -fPIC -c *.c; mkdir lib; for n in mix scale; do ar rc lib/lib$n.a $n.o; done";
    shell(&scratch, script).exits(0);
    Some(scratch)
}

fn link(scratch: &Scratch, line: &str) -> Ended {
    scratch.run(&["link", "--json", "--", line])
}

/// `KIND SYMBOL DEFINERS` for each finding.
fn causes(explained: &Value) -> Vec<String> {
    let mut causes = Vec::new();
    for finding in list(&explained["findings"]) {
        let mut words = vec![text(&finding["kind"]), text(&finding["display"])];
        words.extend(
            list(&finding["defined_by"])
                .iter()
                .map(|site| text(&site["unit"])),
        );
        causes.push(words.join(" "));
    }
    causes
}

fn contents(scratch: &Scratch) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let entries = walkdir::WalkDir::new(scratch.path("")).into_iter();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    paths
        .map(|path| (path.clone(), fs::read(path).ok()))
        .collect()
}

#[test]
fn inputs_are_followed_as_the_driver_follows_them() {
    let Some(scratch) = objects() else { return };
    scratch
        .write("lib/libboth.so", "GROUP ( libthin.a -lscale )")
        .write("outer.rsp", "main.o -Llib -Wl,@inner.rsp")
        .write("inner.rsp", "-lboth");
    shell(&scratch, "ar rcT lib/libthin.a mix.o").exits(0);
    let words = [
        "link",
        "--json",
        "--watch",
        "mix",
        "--",
        "gcc",
        "@outer.rsp",
        "-o",
        "app",
    ];
    let explained = scratch.run(&words).exits(0).json();
    assert_eq!(
        (&explained["outcome"], &explained["output"]),
        (&"ok".into(), &"app".into())
    );
    assert_eq!(explained["watched"][0]["winner"], "lib/libthin.a(../mix.o)");
    assert_eq!(list(&explained["gaps"]).len(), 0);

    let twice = link(&scratch, ": && nice gcc @outer.rsp again.o -o app && :")
        .exits(1)
        .json();
    assert_eq!(twice["outcome"], "duplicate-symbol");
    assert_eq!(
        causes(&twice),
        ["duplicate-definition mix lib/libthin.a(../mix.o) again.o"]
    );
    assert_eq!(twice["cause_unknown"], false);
}

#[test]
fn a_library_that_keeps_a_name_inside_is_the_culprit() {
    let Some(scratch) = objects() else { return };
    scratch.write("exports", "V_1.0 { mix; }; V_1.1 { local: *; } V_1.0;");
    let script = "gcc -shared mix.o scale.o -Wl,--version-script=exports -o libboth.so";
    shell(&scratch, &format!("{script}; rm -r lib scale.o")).exits(0);
    link(&scratch, "gcc main.o -L. -lboth").exits(0);
    let line = "gcc main.o mix.o -L. -lboth";
    let explained = link(&scratch, line).exits(1).json();
    assert_eq!(causes(&explained), ["hidden-symbol scale libboth.so"]);

    scratch.write("exports", "V_1.0 { global: mix; scale; local: *; };");
    shell(&scratch, &format!("gcc -fPIC -c scale.c; {script}; {line}")).exits(0);
}

#[test]
fn a_library_that_is_moved_or_dropped_is_the_culprit() {
    let Some(scratch) = objects() else { return };
    let moved = link(&scratch, "gcc main.o -Llib -lscale -lmix")
        .exits(1)
        .json();
    assert_eq!(causes(&moved), ["link-order scale lib/libscale.a(scale.o)"]);
    let dropped = link(&scratch, "gcc main.o mix.o").exits(1).json();
    assert_eq!(
        causes(&dropped),
        ["missing-library scale lib/libscale.a(scale.o)"]
    );
    assert!(text(&dropped["findings"][0]["fix"]).contains("Add lib/libscale.a"));
    link(&scratch, "gcc main.o mix.o lib/libscale.a").exits(0);

    let script = "gcc -shared scale.o -o lib/libscale.so
        gcc -shared mix.o -Llib -lscale '-Wl,-rpath,$ORIGIN' -o lib/libmix.so";
    shell(&scratch, script).exits(0);
    link(&scratch, "gcc main.o -Llib -lmix").exits(0);
    let indirect = link(&scratch, "gcc main.o mix.o -Llib -Wl,--no-as-needed -lmix")
        .exits(1)
        .json();
    assert_eq!(causes(&indirect), ["missing-library scale lib/libscale.so"]);
}

#[test]
fn a_forgotten_runtime_is_one_cause_although_objects_hold_other_overloads() {
    if !need_program("g++") {
        return;
    }
    let scratch = Scratch::new();
    let code = "#include <string>\nint main() { std::string empty, full(\"x\"); }";
    shell(scratch.write("a.cpp", code), "g++ -w -c a.cpp").exits(0);
    let explained = link(&scratch, "gcc a.o").exits(1).json();
    let kinds = list(&explained["findings"])
        .iter()
        .map(|it| text(&it["kind"]));
    assert_eq!(Vec::from_iter(kinds), ["missing-library"]);
}

#[test]
fn a_linker_may_be_started_with_no_driver() {
    let Some(scratch) = objects() else { return };
    let explained = link(&scratch, "ld -e main main.o mix.o again.o scale.o")
        .exits(1)
        .json();
    assert_eq!(
        causes(&explained),
        ["duplicate-definition mix mix.o again.o"]
    );
    let partial = link(&scratch, "ld -r main.o mix.o -o both.o")
        .exits(0)
        .json();
    assert_eq!(list(&partial["gaps"]).len(), 0);
}

#[test]
fn a_source_on_the_command_tells_what_its_object_cannot() {
    if !need_program("g++") {
        return;
    }
    let scratch = Scratch::new();
    scratch
        .write("half.cpp", "\ninline int half(int v) { return v / 2; }\nint quarter(int v) { return half(half(v)); }")
        .write("main.cpp", "int half(int); int main() { return half(1); }");
    let explained = link(&scratch, "g++ -O2 *.cpp").exits(1).json();
    assert_eq!(
        causes(&explained),
        ["discardable-definition half(int) half.cpp"]
    );
    assert_eq!(
        explained["findings"][0]["defined_by"][0]["location"]["line"],
        2
    );
    scratch.write("main.cpp", "int main() { return none; }");
    link(&scratch, "g++ main.cpp")
        .exits(2)
        .says("main.cpp does not compile");
}

#[test]
fn no_file_of_the_users_changes() {
    let Some(scratch) = objects() else { return };
    for name in ["app", "a.out", "app.map", "app.d", "main.d", "imports.o"] {
        scratch.write(name, "precious");
    }
    scratch.write("options", "-Map app.map");
    let before = contents(&scratch);
    for (line, code) in [
        (
            "gcc main.o again.o -Wl,--Map=app.map,--dependency-file,app.d,--out-implib=imports.o",
            0,
        ),
        (
            "rm -f app && gcc main.o mix.o again.o scale.o -Wl,@options -o app > app.d && rm a.out",
            1,
        ),
        (
            "gcc -MD -save-temps --coverage -g -gsplit-dwarf -fdump-tree-original main.c again.o -o app",
            0,
        ),
        ("ld -e main main.o again.o @options --output app", 0),
    ] {
        link(&scratch, line).exits(code);
        assert!(contents(&scratch) == before, "{line}");
    }
}

#[test]
fn a_failure_with_no_known_cause_shows_the_linkers_words() {
    let Some(scratch) = objects() else { return };
    scratch.write("check.ld", "ASSERT(0, \"the image is too large\");");
    let line = "gcc main.o again.o -Wl,--no-such-option -o app";
    let explained = link(&scratch, line).exits(3).json();
    assert_eq!(
        (&explained["cause_unknown"], &explained["complete"]),
        (&true.into(), &false.into())
    );
    let shown = scratch.run(&["link", "--", "gcc", "main.o", "again.o", "check.ld"]);
    shown
        .exits(3)
        .says("No cause was found")
        .says("the image is too large");
}

#[test]
fn a_library_that_links_tells_what_it_leaves_undefined() {
    let Some(scratch) = objects() else { return };
    let explained = link(&scratch, "gcc -shared mix.o -o libmix.so")
        .exits(0)
        .json();
    assert_eq!(list(&explained["left_undefined"]), ["scale"]);
}

#[test]
fn bad_input_is_named() {
    let Some(scratch) = objects() else { return };
    let script =
        "head -c 200 mix.o >cut.o; cp mix.o gone.o; ar rcT thin.a gone.o; rm gone.o; : >hollow.o";
    shell(&scratch, script).exits(0);
    for (line, complaint) in [
        ("gcc -c main.c", "no link command"),
        ("objcopy main.o -o copy.o", "no link command"),
        (
            "no-such-gcc main.o",
            "no-such-gcc: there is no such program",
        ),
        ("gcc main.o absent.o", "absent.o: there is no such file"),
        ("gcc main.o absent.c", "absent.c: there is no such file"),
        (
            "gcc -shared mix.o -Wl,--version-script=absent.map",
            "absent.map: there is no such file",
        ),
        ("gcc main.o -lmix", "/lib, which has it"),
        ("gcc main.o cut.o", "cut.o: it is truncated"),
        ("gcc main.o hollow.o", "hollow.o: it is empty"),
        ("gcc main.o again.o -o absent/app", "absent/app: the folder"),
        ("gcc main.o thin.a", "gone.o"),
    ] {
        link(&scratch, line).exits(2).says(complaint);
    }
}
