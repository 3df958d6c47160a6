//! The published JSON Schemas.

use std::{env, fs, process::Command};

use crate::support::{Ended, Scratch, need, repository, succeeds};

/// Debian's interpreter, which is the one that sees python3-jsonschema.
const PYTHON: &str = "/usr/bin/python3";

#[test]
fn the_published_schemas_are_what_linkfarm_prints() {
    for name in ["run", "matrix", "case", "expect", "link"] {
        let printed = Scratch::new().run(&["schema", name]).exits(0).stdout;
        let path = repository(&format!("schemas/{name}.schema.json"));
        if env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&path, &printed).unwrap();
        }
        let same = fs::read_to_string(&path).is_ok_and(|published| published == printed);
        assert!(
            same,
            "{} is out of date: run this test with UPDATE_SCHEMAS=1",
            path.display()
        );
    }
}

fn validate(schema: &str, files: impl IntoIterator<Item = String>) -> Ended {
    let scratch = Scratch::new();
    let mut command = Command::new(PYTHON);
    command.args(["-m", "jsonschema"]);
    for (n, text) in files.into_iter().enumerate() {
        let table: toml::Table = text.parse().unwrap();
        scratch.write(&n.to_string(), serde_json::to_string(&table).unwrap());
        command.arg("--instance").arg(scratch.path(&n.to_string()));
    }
    Ended::of(command.arg(repository(&format!("schemas/{schema}.schema.json"))))
}

#[test]
fn a_validator_accepts_the_shipped_files_and_refuses_slips() {
    if !need(
        "python3-jsonschema",
        succeeds(PYTHON, &["-c", "import jsonschema"]),
    ) {
        return;
    }
    let shipped = |name: &'static str| {
        let cases = fs::read_dir(repository("cases")).unwrap();
        cases.filter_map(move |case| fs::read_to_string(case.unwrap().path().join(name)).ok())
    };
    validate("matrix", fs::read_to_string(repository("matrix.toml"))).exits(0);
    validate("case", shipped("case.toml")).exits(0);
    let rule = "[[expect]]\nvariant = ['a']\nprofile = 'O2'\nsymbol = [{ name = 'f', linkage = 'absent' }]";
    validate("expect", shipped("expect.toml").chain([rule.into()])).exits(0);
    validate("matrix", ["toolchain.a.hots = true".into()])
        .exits(1)
        .says("hots");
    validate(
        "case",
        ["target = [{ name = 'a', kind = 'dll', inputs = [] }]".into()],
    )
    .exits(1)
    .says("dll");
    validate("expect", [rule.replace("absent", "gone")])
        .exits(1)
        .says("gone");
}
