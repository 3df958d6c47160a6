//! `link`, `inspect` and `run` tell a left-out member that registers itself from one that is merely not needed.

use std::{collections::BTreeSet, process::Command};

use serde_json::Value;

use crate::{
    engine::rig::{HOST, cell_of, farm},
    support::{list, need_program, text},
};

const HEADER: &str = "
struct Codec { virtual int id() const { return 0; } };
struct Entry { Entry(const Codec *); };
struct Colour { Colour(int); int value; };
struct Counter { Counter(); int hits; };
struct Library { Library(); ~Library(); };
static Library library;
inline int &plugins() { static int count; return count; }
";

/// What the program takes from the archive.
const CORE: &str = "
static int entries, counters, users;
Entry::Entry(const Codec *) { entries++; }
Colour::Colour(int value) : value(value) {}
Counter::Counter() : hits(0) { counters++; }
Library::Library() { users++; }
Library::~Library() { users--; }
int total() { return entries + counters + users + plugins(); }
";

/// Nothing needs any of these. The first three should have been linked.
const MEMBERS: [(&str, &str); 7] = [
    (
        "entry",
        "struct Rle : Codec { int id() const { return 1; } };\nstatic Rle rle;\nstatic Entry entry(&rle);",
    ),
    (
        "marked",
        "__attribute__((constructor)) static void marked() { Entry(nullptr); }",
    ),
    ("inlined", "int inlined = ++plugins();"),
    (
        "stream",
        "#include <iostream>\nstatic std::string name = \"x\";\nvoid show() { std::cout << name; }",
    ),
    ("constant", "extern const Colour red;\nconst Colour red(1);"),
    (
        "private",
        "static Counter calls;\nint count() { return calls.hits++; }",
    ),
    ("header", "int spare() { return 1; }"),
];

fn culprits(told: &Value) -> BTreeSet<String> {
    let mut culprits = BTreeSet::new();
    for finding in list(&told["findings"]) {
        assert_eq!(finding["kind"], "dropped-member", "{finding:#}");
        for site in list(&finding["defined_by"]) {
            let file = text(&site["unit"]).rsplit('(').next().unwrap();
            culprits.insert(file.split('.').next().unwrap().to_owned());
        }
    }
    culprits
}

#[test]
fn only_members_that_register_themselves_are_findings() {
    if !need_program("g++") || !need_program("clang++") {
        return;
    }
    let farm = farm(HOST);
    farm.write("cases/it/core.h", HEADER);
    farm.write(
        "cases/it/main.cpp",
        "int total();\nint main() { return !total(); }\n",
    );
    let mut sources = Vec::new();
    for (name, body) in MEMBERS.into_iter().chain([("core", CORE)]) {
        farm.write(
            &format!("cases/it/{name}.cpp"),
            format!("#include \"core.h\"\n{body}\n"),
        );
        sources.push(format!("{name}.cpp"));
    }
    farm.write(
        "cases/it/case.toml",
        format!(
            "[[target]]\nname = 'lib.a'\nkind = 'archive'\ninputs = {sources:?}\n\
             [[target]]\nname = 'app'\nkind = 'executable'\ninputs = ['main.cpp', 'lib.a']\n"
        ),
    );
    let expected = BTreeSet::from(["entry", "inlined", "marked"].map(String::from));
    let run = farm.run(&["run", "--json"]).json();
    assert_eq!(culprits(cell_of(&run, "it")), expected);

    for compiler in ["g++ -O0", "g++ -O2", "clang++ -O2"] {
        let script = format!(
            "rm -f *.o *.a; {compiler} -c cases/it/*.cpp; mv main.o main; ar rc lib.a *.o; mv main main.o"
        );
        let mut shell = Command::new("sh");
        assert!(
            shell
                .args(["-ec", &script])
                .current_dir(farm.path(""))
                .status()
                .unwrap()
                .success()
        );
        for command in [
            &["link", "--json", "--", "g++ main.o lib.a"][..],
            &["inspect", "--json", "main.o", "lib.a"],
        ] {
            assert_eq!(
                culprits(&farm.run(command).json()),
                expected,
                "{compiler}: {command:?}"
            );
        }
    }
}

#[test]
fn a_dropped_library_gives_a_gap_if_its_start_up_code_may_change_the_program() {
    if !need_program("gcc") {
        return;
    }
    let farm = farm(HOST);
    farm.write("main.c", "int count;\nint main(void) { return count; }\n");
    farm.write("idle.c", "int idle(void) { return 1; }\n");
    farm.write(
        "plugin.c",
        "extern int count;\n__attribute__((constructor)) static void add(void) { count++; }\n",
    );
    let script = "gcc -c main.c; for it in idle plugin; do gcc -s -shared -fPIC $it.c -o lib$it.so; done; \
                  gcc -shared -fPIC plugin.c -o libnamed.so";
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(farm.path(""));
    assert!(shell.status().unwrap().success());

    let link = "gcc main.o -Wl,--as-needed libidle.so libnamed.so libplugin.so";
    let told = farm.run(&["link", "--json", "--", link]).json();
    let gaps = list(&told["gaps"]).iter();
    let gaps = gaps.filter(|gap| gap["check"] == "dropped-member");
    let places: Vec<&str> = gaps.map(|gap| text(&gap["where"])).collect();
    assert_eq!(places, ["libnamed.so", "libplugin.so"]);
}
