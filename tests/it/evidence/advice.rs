//! A program that cannot link gets its cause from `run` and `scan` alike, and works once the advice is followed.

use serde_json::{Value, json};

use crate::{
    engine::rig::{HOST, cell_of, farm},
    support::{Scratch, list, need_program, text},
};

/// The case has one finding, whose fix holds `advice`. With the `cure`'s files it has none.
#[track_caller]
fn assert_cured(files: &[(&str, &str)], kind: &str, advice: &str, cure: &[(&str, &str)]) {
    if !need_program("g++") {
        return;
    }
    let farm = farm(HOST);
    let cell_with = |files: &[(&str, &str)]| {
        for (name, contents) in files {
            farm.write(&format!("cases/it/{name}"), contents);
        }
        cell_of(&farm.run(&["run", "--json"]).json(), "it").clone()
    };
    let broken = cell_with(files);
    assert_ne!(broken["outcome"], "ok", "{broken:#}");
    let [finding] = list(&broken["findings"]) else {
        panic!("{broken:#}");
    };
    assert_eq!(finding["kind"], kind, "{finding:#}");
    assert!(text(&finding["fix"]).contains(advice), "{finding:#}");

    let cured = cell_with(cure);
    assert_eq!(cured["outcome"], "ok", "{cured:#}");
    assert_eq!(cured["findings"], json!([]));
}

fn targets(library: &str, kind: &str, inputs: &str) -> String {
    format!(
        "[[target]]\nname = '{library}'\nkind = '{kind}'\ninputs = ['f.c']\n\
         [[target]]\nname = 'app'\nkind = 'executable'\ninputs = [{inputs}]\n"
    )
}

const CALLER: (&str, &str) = ("main.c", "int f(void);\nint main(void) { return f(); }\n");
const CALLEE: (&str, &str) = ("f.c", "int f(void) { return 0; }\n");

#[test]
fn no_definition() {
    assert_cured(&[CALLER], "no-definition", "Define it", &[CALLEE]);
}

#[test]
fn an_archive_or_a_shared_library_that_stands_too_early() {
    for (library, kind) in [("libf.a", "archive"), ("libf.so", "shared")] {
        let early = format!("'-Wl,--as-needed', '{library}', 'main.c'");
        let again = format!("{early}, '{library}'");
        assert_cured(
            &[
                CALLER,
                CALLEE,
                ("case.toml", &targets(library, kind, &early)),
            ],
            "link-order",
            &format!("Name {library} again after the input that holds main.c"),
            &[("case.toml", &targets(library, kind, &again))],
        );
    }
}

#[test]
fn a_target_that_is_not_on_the_link() {
    assert_cured(
        &[
            CALLER,
            CALLEE,
            ("case.toml", &targets("libf.a", "archive", "'main.c'")),
        ],
        "missing-library",
        "Add libf.a to the link",
        &[(
            "case.toml",
            &targets("libf.a", "archive", "'main.c', 'libf.a'"),
        )],
    );
}

#[test]
fn the_maths_library() {
    let main =
        "#include <math.h>\nint main(int n, char **v) { return cos(n) > 1 || cbrt(n) < 1; }\n";
    let cure = ("case.toml", "link_flags = ['-lm']");
    assert_cured(&[("main.c", main)], "missing-library", "Add -lm", &[cure]);
}

#[test]
fn a_template_whose_body_is_out_of_reach() {
    let main =
        "template <class T> struct Box { T get(); };\nint main() { return Box<int>().get(); }\n";
    let body = "template <class T> struct Box { T get(); };\ntemplate <class T> T Box<T>::get() { return 0; }\n";
    assert_cured(
        &[("main.cpp", main), ("box.cpp", body)],
        "missing-instantiation",
        "Instantiate it explicitly",
        &[("box.cpp", &format!("{body}template struct Box<int>;\n"))],
    );
}

#[test]
fn a_key_function_is_named() {
    let class = "struct Job { virtual int id() { return 0; } virtual void run(); };\n";
    assert_cured(
        &[(
            "main.cpp",
            &format!("{class}int main() {{ return Job().id(); }}\n"),
        )],
        "missing-vtable",
        "Define `Job::run()`",
        &[("job.cpp", &format!("{class}void Job::run() {{}}\n"))],
    );
}

#[test]
fn code_that_does_not_fit_a_shared_library_on_each_linker() {
    for linker in ["bfd", "gold", "lld", "mold"] {
        if !need_program(&format!("ld.{linker}")) {
            return;
        }
        let case = format!(
            "link_flags = ['-fuse-ld={linker}']\n\
             [[target]]\nname = 'libf.a'\nkind = 'archive'\ninputs = ['f.c']\n\
             [[target]]\nname = 'libg.so'\nkind = 'shared'\ninputs = ['g.c', 'libf.a']\n"
        );
        assert_cured(
            &[
                ("f.c", "int level;\nint f(void) { return level; }\n"),
                ("g.c", "int f(void);\nint g(void) { return f(); }\n"),
                ("case.toml", &case),
            ],
            "non-pic",
            "Compile f.c with -fPIC",
            &[(
                "case.toml",
                &format!("{case}[unit.'f.c']\nflags = ['-fPIC']\n"),
            )],
        );
    }
}

#[test]
fn intermediate_code_that_the_linker_cannot_read() {
    if !need_program("ld.lld") {
        return;
    }
    let linker = "link_flags = ['-fuse-ld=lld']\n";
    assert_cured(
        &[
            CALLER,
            CALLEE,
            (
                "case.toml",
                &format!("{linker}[unit.'f.c']\nflags = ['-flto']\n"),
            ),
        ],
        "lto-mismatch",
        "Compile f.c without -flto",
        &[("case.toml", linker)],
    );
}

/// The kinds and names that a scan of a Ninja build finds.
fn scanned(files: &[(&str, &str)], targets: &str, options: &[&str]) -> Vec<String> {
    let project = Scratch::new();
    for (name, contents) in files {
        project.write(name, contents);
    }
    project.write(
        "CMakeLists.txt",
        format!("cmake_minimum_required(VERSION 3.16)\nproject(it C CXX)\n{targets}"),
    );
    let configured = std::process::Command::new("cmake")
        .args([
            "-G",
            "Ninja",
            "-B",
            "build",
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        ])
        .current_dir(project.path(""))
        .output();
    assert!(configured.unwrap().status.success());
    let scan: Value = project
        .run(&[&["scan", "--json", "build"], options].concat())
        .json();
    let findings = list(&scan["findings"]).iter();
    findings
        .map(|finding| {
            format!(
                "{} {}",
                text(&finding["kind"]),
                text(&finding["source_name"])
            )
        })
        .collect()
}

#[test]
fn a_scan_finds_what_a_library_or_a_c_driver_leaves_undefined() {
    if !need_program("cmake") || !need_program("ninja") {
        return;
    }
    let files = [
        CALLER,
        (
            "f.c",
            "int _private(void), gone(void), raw(void);\nint f(void) { return _private() + gone() + raw(); }\n",
        ),
        ("p.c", "int _private(void) { return 0; }\n"),
        ("raw.c", r#"__asm__(".text\n.globl raw\nraw: nop");"#),
        ("new.cpp", "int main() { delete new int; }\n"),
    ];
    let targets = "add_library(f SHARED f.c p.c raw.c)\nadd_executable(app main.c)\ntarget_link_libraries(app f)\n\
        add_executable(cxx new.cpp)\nset_target_properties(cxx PROPERTIES LINKER_LANGUAGE C)\n\
        set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES \"\")\n";
    assert_eq!(
        scanned(&files, targets, &[]),
        ["missing-library operator delete", "no-definition gone"]
    );
    assert_eq!(
        scanned(&files, targets, &["--target", "app"]),
        ["no-definition gone"]
    );
}

#[test]
fn a_built_program_lacks_nothing_that_an_unnamed_library_gave_it() {
    if !need_program("gcc") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write(CALLER.0, CALLER.1).write(CALLEE.0, CALLEE.1);
    let built = std::process::Command::new("sh")
        .args([
            "-ec",
            "gcc -shared -fPIC f.c -o libf.so; gcc main.c libf.so -o app",
        ])
        .current_dir(scratch.path(""))
        .status();
    assert!(built.unwrap().success());
    let inspected = scratch.run(&["inspect", "--json", "app"]).exits(0).json();
    assert_eq!(inspected["findings"], json!([]));
}

#[test]
fn a_baseline_hides_no_second_bug_of_the_same_name() {
    if !need_program("cmake") || !need_program("ninja") {
        return;
    }
    let twice = ["a.c", "b.c", "c.c", "d.c"].map(|name| (name, CALLEE.1));
    let files = [&twice[..], &[CALLER]].concat();
    let both = "add_executable(one main.c a.c b.c)\nadd_executable(two main.c c.c d.c)\n";
    assert_eq!(scanned(&files, both, &[]), ["duplicate-definition f"; 2]);

    let site =
        json!({"unit": "a.c", "symbol": "f", "linkage": "external", "definition": "guaranteed"});
    let known = json!({"format": 1, "findings": [{
        "kind": "duplicate-definition", "side": "host", "symbol": "f", "latent": false,
        "target": "one", "defined_by": [site],
    }]})
    .to_string();
    let files = [&files[..], &[("known.json", known.as_str())]].concat();
    let gated = scanned(&files, both, &["--baseline", "known.json"]);
    assert_eq!(gated, ["duplicate-definition f"]);
}
