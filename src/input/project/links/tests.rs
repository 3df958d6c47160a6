use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::{
    input::project::{Build, Kind, LinkInformation, Target},
    toolchain::linker::OwnInput,
};

/// The build that `bear intercept` would record of these commands.
fn recorded(commands: &[&str]) -> (TempDir, Build) {
    let folder = tempfile::tempdir().unwrap();
    let mut events = String::new();
    for command in commands {
        let words: Vec<&str> = command.split(' ').collect();
        let is_source = |word: &&&str| word.ends_with(".c") || word.ends_with(".S");
        for source in words.iter().filter(is_source) {
            if *source != "conftest.c" {
                fs::write(folder.path().join(source), "").unwrap();
            }
        }
        let execution =
            json!({ "executable": words[0], "arguments": words, "working_dir": folder.path() });
        events += &format!("{}\n", json!({ "started": { "execution": execution } }));
        events += "{\"terminated\": {\"status\": \"0\"}}\n";
    }
    fs::write(folder.path().join("events.json"), events).unwrap();
    let build = Build::load(folder.path(), None).unwrap();
    (folder, build)
}

fn target<'a>(build: &'a Build, name: &str) -> &'a Target {
    build.targets.iter().find(|one| one.name == name).unwrap()
}

fn units(build: &Build, name: &str) -> String {
    let ids = target(build, name).units.iter();
    Vec::from_iter(ids.map(|id| &*build.units[*id].name)).join(" ")
}

#[test]
fn archives_hold_what_each_command_put_into_them() {
    let (_folder, build) = recorded(&[
        "cc -c a.c b.c c.c fast.S",
        "ccache cc -c d.c",
        "ld -r b.o c.o -o both.o",
        "ar qc libpart.a a.o",
        "ar q libpart.a both.o",
        "ar cr liball.a .libs/liball.lax/libpart.a/a.o fast.o",
    ]);
    assert_eq!(build.link_information, LinkInformation::Recorded);
    assert_eq!(units(&build, "libpart.a"), "a.c b.c c.c");
    assert_eq!(units(&build, "liball.a"), "a.c");
    assert!(target(&build, "liball.a").foreign_sources[0].ends_with("fast.S"));
    let left_over = build.targets.last().unwrap();
    assert!(left_over.is_left_over);
    assert_eq!(units(&build, &left_over.name), "d.c");
}

#[test]
fn a_library_is_reached_by_the_names_of_its_links() {
    let (folder, build) = recorded(&[
        "cc conftest.c -o conftest",
        "cc -shared -Wl,-soname,libw.so.1 w.c -o libw.so.1.2",
        "cc -shared plug.c -o plug.so",
        "cc -DONE main.c -L. -lw -o one",
        "cc -DTWO main.c libw.so.1 -o two",
    ]);
    let kinds = Vec::from_iter(build.targets.iter().map(|target| target.kind));
    let program = Kind::Executable;
    assert_eq!(kinds, [Kind::Shared, Kind::Module, program, program]);
    assert_eq!(units(&build, "one"), "main.c (one)");
    assert_eq!(units(&build, "two"), "main.c (two)");
    let own = build.own_inputs();
    for name in ["libw.so", "libw.so.1", "libw.so.1.2"] {
        let path = folder.path().join(name);
        assert!(matches!(own[path.to_str().unwrap()], OwnInput::Shared(0)));
    }
}
