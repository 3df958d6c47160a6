//! Copies of one entity that differ, on the programs of `copies.toml`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::found;
use crate::support::{Scratch, list, need_program, text};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sample {
    a: Option<String>,
    b: Option<String>,
    h: Option<String>,
    more: String,
    /// Those of `a`.
    flags: Option<String>,
    language: Option<String>,
    says: Option<String>,
    /// The program passes all the same.
    passes: bool,
    /// The finding is latent.
    latent: bool,
    cure: Option<Box<Sample>>,
}

fn samples() -> BTreeMap<String, Sample> {
    toml::from_str(include_str!("copies.toml")).unwrap()
}

impl Sample {
    fn cured(&self) -> Option<Self> {
        let (cure, old) = (self.cure.clone()?, self.clone());
        Some(Self {
            a: cure.a.or(old.a),
            b: cure.b.or(old.b),
            h: cure.h.or(old.h),
            flags: cure.flags.or(old.flags),
            ..old
        })
    }

    /// Writes the sources and their database, and builds `a.o`, `b.o` and `app` with plain commands.
    fn built(&self, [cc, cxx]: [&str; 2], more_flags: &str) -> Scratch {
        let scratch = Scratch::new();
        let extension = self.language.as_deref().unwrap_or("cpp");
        let driver = if extension == "c" { cc } else { cxx };
        for (name, source) in [("a", &self.a), ("b", &self.b)] {
            scratch.write(&format!("{name}.{extension}"), source.as_ref().unwrap());
        }
        scratch.write("h.h", self.h.clone().unwrap_or_default());
        scratch.write("more.h", &self.more);
        let flags = self.flags.as_deref().unwrap_or_default();
        let a = format!("{driver} {more_flags} {flags} -c a.{extension}");
        let b = format!("{driver} {more_flags} -c b.{extension}");
        scratch.database(&[&a, &b]);
        scratch.sh(&format!("{a}; {b}; {driver} a.o b.o -o app"));
        scratch
    }
}

const GCC: [&str; 2] = ["gcc", "g++"];

fn passes(scratch: &Scratch) -> bool {
    scratch.sh("./app && echo passes || :").stdout == "passes\n"
}

fn assert_only_finding(name: &str, report: &Value, says: &str) {
    let [finding] = list(&report["findings"]) else {
        panic!("{name}: {:#}", report["findings"]);
    };
    assert_eq!(finding["kind"], "odr-violation", "{name}");
    let words = format!("{} {}", text(&finding["message"]), text(&finding["fix"]));
    assert!(words.contains(says), "{name}: {words}");
}

#[test]
fn each_difference_is_found_and_its_advice_cures_it() {
    for (name, sample) in samples() {
        let Some(says) = &sample.says else {
            continue;
        };
        let scratch = sample.built(GCC, "");
        assert_eq!(passes(&scratch), sample.passes, "{name}");
        let scan = scratch.run(&["scan", "--json", "."]).json();
        assert_only_finding(&name, &scan, says);
        assert_eq!(scan["findings"][0]["latent"], sample.latent, "{name}");

        if let Some(cured) = sample.cured() {
            let scratch = cured.built(GCC, "");
            assert!(passes(&scratch), "{name}");
            assert_eq!(found(&scratch.scan(&["."], 0)), [""; 0], "{name}");
        }
    }
}

#[test]
fn copies_that_differ_through_no_fault_of_the_program_give_nothing() {
    let mut compilers = vec![GCC];
    if need_program("clang++") {
        compilers.push(["clang", "clang++"]);
    }
    for (name, sample) in samples().iter().filter(|(_, it)| it.says.is_none()) {
        for compiler in &compilers {
            let scratch = sample.built(*compiler, "-w");
            assert!(passes(&scratch), "{name}");
            let scan = scratch.scan(&[".", "--thorough"], 0);
            assert_eq!(found(&scan), [""; 0], "{name} on {compiler:?}");
        }
    }
}

#[test]
fn built_files_show_what_their_debug_information_holds() {
    let samples = samples();
    for (name, says) in [
        ("two-classes", "has different bodies"),
        ("member-under-a-macro", "`Conn` is 4 bytes"),
        ("variable-type", "defines it as `double`"),
        ("newer-instructions", "needs AVX"),
    ] {
        let scratch = samples[name].built(GCC, "-g");
        scratch.sh("ar rc both.a a.o b.o");
        for files in [&["a.o", "b.o"][..], &["both.a"]] {
            let report = scratch
                .run(&[&["inspect", "--json"], files].concat())
                .json();
            assert_only_finding(name, &report, says);
        }
    }
    // One source gives other code at another level, and that is no fault.
    let scratch = samples["other-flags"].built(GCC, "-g -fno-inline");
    let report = scratch.run(&["inspect", "--json", "a.o", "b.o"]).json();
    assert_eq!(found(&report), [""; 0]);
}

#[test]
fn damaged_debug_information_is_a_gap() {
    let scratch = samples()["two-classes"].built(GCC, "-g");
    scratch.sh("printf 'no DWARF' >junk; objcopy --update-section .debug_abbrev=junk a.o");
    let inspected = scratch.run(&["inspect", "--json", "a.o", "b.o"]).exits(3);
    let gap = &inspected.json()["gaps"][0];
    assert_eq!([&gap["check"], &gap["where"]], ["copies", "a.o"]);
}

#[test]
fn units_of_two_programs_may_differ() {
    let scratch = Scratch::new();
    for (name, value) in [("one", 1), ("two", 2)] {
        let class = format!("struct R {{ int f() {{ return {value}; }} }};");
        let part = format!("{class} int {name}() {{ return R().f(); }}");
        let main = format!("int {name}(); int main() {{ return {name}(); }}");
        scratch.write(&format!("{name}.cpp"), part);
        scratch.write(&format!("{name}_main.cpp"), main);
    }
    let commands = ["one", "two", "one_main", "two_main"].map(|it| format!("g++ -c {it}.cpp"));
    scratch.database(&commands.each_ref().map(String::as_str));
    assert_eq!(found(&scratch.scan(&["."], 0)), [""; 0]);
}

#[test]
fn a_library_may_keep_its_own_copy_hidden() {
    let sample = &samples()["two-classes"];
    let scratch = Scratch::new();
    let exported = "\n__attribute__((visibility(\"default\"))) bool less(";
    let library = sample.a.as_ref().unwrap().replace("\nbool less(", exported);
    scratch
        .write("cases/c/a.cpp", library)
        .write("cases/c/b.cpp", sample.b.as_ref().unwrap())
        .write("cases/c/case.toml", LIBRARY_CASE);
    let run = scratch
        .run(&["run", "--json", "--toolchain", "host-gcc", "cases/c"])
        .json();
    for cell in list(&run["cells"]) {
        let is_hidden = text(&cell["id"]).contains("/hidden/");
        let findings = cell["findings"].as_array().cloned().unwrap_or_default();
        let is_found = findings.iter().any(|it| it["kind"] == "odr-violation");
        assert_eq!(is_found, !is_hidden, "{cell:#}");
    }
    assert_eq!(list(&run["cells"]).len(), 4);
}

const LIBRARY_CASE: &str = r#"
variants = ["as-written", "hidden"]
profiles = ["O0", "O2"]
variant.hidden.flags = ["-fvisibility=hidden"]
target = [
    { name = "liba.so", kind = "shared", inputs = ["a.cpp"] },
    { name = "app", kind = "executable", inputs = ["b.cpp", "liba.so"] },
]
"#;
