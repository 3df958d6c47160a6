//! However the files were saved, the cells are those of the clean files.

use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::support::{Ended, Scratch, cell, need_program};

const FARM: [(&str, &str); 7] = [
    (
        "matrix.toml",
        "# Réglages\ntoolchains = [\"host-gcc\"]\nprofiles = [\"O2\"]\n",
    ),
    (
        "cases/demo/case.toml",
        "# Café\nabout = \"\"\"\nTwo\nlines\"\"\"\nvariants = [\"plain\", \"inline\"]\n\
         [[target]]\nname = \"libdemo.so\"\nkind = \"shared\"\ninputs = [\"owner.cpp\", \"user.cpp\"]\n\
         link_flags = [\"-Wl,--fatal-warnings\", \"-Wl,--version-script=api.map\"]\n",
    ),
    (
        "cases/demo/expect.toml",
        "# Déjà vu\n[[expect]]\n[[expect]]\nvariant = \"inline\"\noutcome = \"undefined-symbol\"\n",
    ),
    ("cases/demo/api.map", "{ global: *; };\n"),
    (
        "cases/demo/twice.h",
        "// À la main\n#define TWICE(x) \\\n  (2 * (x))\nint twice(int);\n",
    ),
    (
        "cases/demo/owner.cpp",
        "#include \"twice.h\"\n// Propriété\nLF_INLINE int twice(int x) { return TWICE(x); }\n\
         int own(int x) { return twice(x); }\n",
    ),
    (
        "cases/demo/user.cpp",
        "#include \"twice.h\"\n// Usagé\nint use(int x) { return twice(x) + 1; }\n",
    ),
];

/// The cells of the farm in `folder`, with each file saved by `save`.
fn cells(scratch: &Scratch, folder: &str, save: impl Fn(&str, &str) -> Vec<u8>) -> Value {
    for (path, text) in FARM {
        scratch.write(&format!("{folder}/{path}"), save(path, text));
    }
    let mut command = scratch.command(&["run", "--json"]);
    let run = Ended::of(command.current_dir(scratch.path(folder)))
        .exits(0)
        .json();
    assert_eq!(run["cases"]["demo"]["about"], "Two\nlines", "{folder}");
    assert_eq!(
        cell(&run, "demo/inline/host-gcc/O2")["verdict"],
        "expected",
        "{folder}"
    );
    run["cells"].clone()
}

#[test]
fn line_ends_marks_and_encodings_change_nothing() {
    if !need_program("g++") {
        return;
    }
    let scratch = Scratch::new();
    let clean = cells(&scratch, "clean", |_, text| text.into());
    let marked = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    type Save<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let ways: [(&str, Save); 7] = [
        ("cr", &|text| text.replace('\n', "\r").into()),
        ("crlf", &|text| text.replace('\n', "\r\n").into()),
        ("bom", &|text| marked(text).into()),
        ("latin-1", &|text| {
            text.chars().map(|c| u8::try_from(c).unwrap()).collect()
        }),
        ("utf-16le", &|text| {
            marked(text)
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        }),
        ("utf-16be", &|text| {
            marked(text)
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        }),
        ("no last line end", &|text| text.trim_end().into()),
    ];
    for (way, save) in ways {
        assert_eq!(cells(&scratch, way, |_, text| save(text)), clean, "{way}");
    }
}

#[test]
fn leavings_and_the_farm_s_own_path_change_nothing() {
    if !need_program("g++") {
        return;
    }
    let scratch = Scratch::new();
    let clean = cells(&scratch, "clean", |_, text| text.into());
    let folder = "Mes documents/l'été (copie)";
    for leaving in [
        "demo/owner.cpp~",
        "demo/#owner.cpp#",
        "demo/owner.cpp.bak",
        "demo/.owner.cpp.swp",
        "demo/._owner.cpp",
        "demo/case.toml.orig",
        "demo/README.md",
        "demo/.cache/index.cpp",
        "demo.bak/owner.cpp",
        "README.md",
        ".DS_Store",
    ] {
        scratch.write(&format!("{folder}/cases/{leaving}"), "#error not a source");
    }
    symlink(
        "someone@host.123",
        scratch.path(&format!("{folder}/cases/demo/.#owner.cpp")),
    )
    .unwrap();
    assert_eq!(cells(&scratch, folder, |_, text| text.into()), clean);
}

#[test]
fn file_names_with_spaces_accents_and_capitals_change_only_the_names() {
    if !need_program("g++") {
        return;
    }
    let scratch = Scratch::new();
    let clean = cells(&scratch, "clean", |_, text| text.into()).to_string();
    let names = [
        ("owner.cpp", "o wnér.CPP"),
        ("user.cpp", "us'er.Cc"),
        ("twice.h", "deux fois é.H"),
    ];
    let rename = |text: &str| {
        names
            .iter()
            .fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
    };
    for (path, text) in FARM {
        scratch.write(
            &rename(path).replace("case.toml", "Case.TOML"),
            rename(text),
        );
    }
    let run = scratch.run(&["run", "--json"]).exits(0).json();
    assert_eq!(
        run["cells"],
        serde_json::from_str::<Value>(&rename(&clean)).unwrap()
    );
}

#[test]
fn a_slip_is_named_with_its_file_and_line_before_anything_runs() {
    for (path, slip, says) in [
        (
            "matrix.toml",
            ("host-gcc", "hostgcc"),
            "matrix.toml:2: unknown toolchain `hostgcc`",
        ),
        (
            "cases/demo/case.toml",
            ("link_flags", "linkflags"),
            "did you mean `link_flags`?",
        ),
        (
            "cases/demo/expect.toml",
            ("\"inline\"", "\"inlien\""),
            "cases/demo/expect.toml:4: unknown variant",
        ),
    ] {
        let scratch = Scratch::new();
        for (file, text) in FARM {
            scratch.write(
                file,
                if file == path {
                    text.replace(slip.0, slip.1)
                } else {
                    text.into()
                },
            );
        }
        scratch
            .run(&["run"])
            .exits(2)
            .says(says)
            .says("did you mean");
        assert!(!scratch.path("reports").exists());
    }
}
