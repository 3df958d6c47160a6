use std::fs;

use serde_json::{Value, json};

use crate::{
    input::project::Build,
    model::{Language, LinkItem},
    toolchain::linker::OwnInput,
};

fn target(name: &str, kind: &str, file: &str, sources: &[&str]) -> Value {
    let compiled = |path: &&str| json!({ "path": path, "compileGroupIndex": 0 });
    let sources: Vec<_> = sources.iter().map(compiled).collect();
    json!({ "name": name, "id": name, "type": kind, "artifacts": [{ "path": file }], "sources": sources })
}

/// A program in `/b/sub` that takes an archive with some assembly, a versioned library and a set of objects.
fn build() -> Build {
    let mut app = target("app", "EXECUTABLE", "sub/app", &[]);
    app["paths"] = json!({ "source": "sub", "build": "sub" });
    app["sources"] = json!([
        { "path": "app.c", "compileGroupIndex": 0 },
        { "path": "/b/CMakeFiles/parts.dir/parts.c.o" },
    ]);
    app["link"] = json!({ "language": "C", "commandFragments": [
        { "role": "flags", "fragment": "-O2 -Wl,--wrap=f" },
        { "role": "libraryPath", "fragment": "-L/b" },
        { "role": "libraries", "fragment": "-lfast" },
        { "role": "libraries", "fragment": "../libwide.so.1.2" },
    ]});
    let targets = [
        app,
        target("fast", "STATIC_LIBRARY", "libfast.a", &["fast.c", "loop.S"]),
        target("wide", "SHARED_LIBRARY", "libwide.so", &["wide.c"]),
        target(
            "parts",
            "OBJECT_LIBRARY",
            "CMakeFiles/parts.dir/parts.c.o",
            &["parts.c"],
        ),
    ];

    let folder = tempfile::tempdir().unwrap();
    let reply = folder.path().join(super::API).join("reply");
    fs::create_dir_all(&reply).unwrap();
    let write = |name: &str, value: Value| fs::write(reply.join(name), value.to_string()).unwrap();
    let (mut entries, mut references) = (Vec::new(), Vec::new());
    for target in targets {
        let name = target["name"].as_str().unwrap().to_owned();
        let command = format!("cc -c /s/{name}.c -o CMakeFiles/{name}.dir/{name}.c.o");
        entries
            .push(json!({ "directory": "/b", "file": format!("/s/{name}.c"), "command": command }));
        references.push(json!({ "jsonFile": name }));
        write(&name, target);
    }
    let paths = json!({ "source": "/s", "build": "/b" });
    write(
        "model",
        json!({ "paths": paths, "configurations": [{ "name": "", "targets": references }] }),
    );
    write(
        "index-1",
        json!({ "objects": [{ "kind": "codemodel", "jsonFile": "model" }] }),
    );
    fs::write(
        folder.path().join("compile_commands.json"),
        json!(entries).to_string(),
    )
    .unwrap();
    Build::load(folder.path(), None).unwrap()
}

#[test]
fn the_objects_stand_between_the_flags_and_the_libraries() {
    let build = build();
    let command = &build.targets[0].command;
    assert_eq!(
        command.words.join(" "),
        "-O2 -Wl,--wrap=f /b/CMakeFiles/app.dir/app.c.o /b/CMakeFiles/parts.dir/parts.c.o \
         -L/b -lfast /b/libwide.so"
    );
    assert_eq!(command.language, Some(Language::C));
    assert_eq!(build.targets[2].command.words[0], "-shared");
}

#[test]
fn the_projects_own_files_are_known_without_a_build() {
    let build = build();
    assert_eq!(Vec::from_iter(build.reach([0])), [0, 1, 2]);
    let own = build.own_inputs();
    assert!(matches!(&own["/b/libfast.a"], OwnInput::Archive(units) if *units == [1]));
    assert!(matches!(own["/b/libwide.so"], OwnInput::Shared(2)));
    assert!(matches!(
        own["/b/CMakeFiles/parts.dir/parts.c.o"],
        OwnInput::Object(3)
    ));
}

#[test]
fn assembly_in_an_archive_makes_its_users_opaque() {
    let build = build();
    let unseen = build.unseen_inputs(&build.targets[0]);
    assert!(matches!(&unseen[..], [LinkItem::Skipped(reason)] if reason.contains("loop.S")));
    assert!(build.unseen_inputs(&build.targets[2]).is_empty());
}
