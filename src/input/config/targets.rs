//! The targets of a case: those that it lists, or the one that its sources suggest.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Error,
    document::Document,
    error::Problem,
    folder::{any_unit_is_in, is_inside, unit_paths},
    syntax::{At, TargetTable},
};
use crate::model::{
    Files, Flags, Language, Target, TargetKind,
    text::{and_list, code_only},
};

/// What the default target is called as an executable, a shared library and bitcode.
pub fn default_names(case: &str) -> [String; 3] {
    ["app".into(), format!("lib{case}.so"), format!("{case}.bc")]
}

pub fn default_target(case: &str, files: &Files, units: Vec<String>) -> Target {
    let [program, library, bitcode] = default_names(case);
    let (mut name, kind) = if any_unit_is_in(Language::Cl, &units) {
        (bitcode, TargetKind::Bitcode)
    } else if any_unit_has_main(&units, files) {
        (program, TargetKind::Executable)
    } else {
        (library, TargetKind::Shared)
    };
    // Sources often live in a folder called `app`.
    while is_taken(&name, files) {
        name.push_str(".out");
    }
    Target {
        name,
        kind,
        run: kind == TargetKind::Executable && !any_unit_is_in(Language::Hip, &units),
        inputs: units,
        libraries: Vec::new(),
        flags: Flags::default(),
        driver: None,
        allow_undefined: Vec::new(),
    }
}

fn any_unit_has_main(units: &[String], files: &Files) -> bool {
    static MAIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bmain\s*\(").expect("a valid pattern"));
    let mut sources = units.iter().filter_map(|unit| files.get(unit));
    sources.any(|blob| MAIN.is_match(&code_only(&blob.text())))
}

fn is_taken(name: &str, files: &Files) -> bool {
    files
        .keys()
        .any(|path| path.split('/').next() == Some(name))
}

pub fn read(
    document: &Document,
    tables: &[TargetTable],
    files: &Files,
) -> Result<Vec<Target>, Error> {
    let mut reader = Reader {
        document,
        tables,
        files,
        built: Vec::new(),
        with_hip: Vec::new(),
    };
    for table in tables {
        reader.add(table)?;
    }
    Ok(reader.built)
}

struct Reader<'a> {
    document: &'a Document<'a>,
    tables: &'a [TargetTable],
    files: &'a Files,
    built: Vec<Target>,
    /// The targets that hold a HIP unit, directly or through another target.
    with_hip: Vec<String>,
}

impl Reader<'_> {
    fn add(&mut self, table: &TargetTable) -> Result<(), Error> {
        self.check_name(&table.name)?;
        self.check_keys_fit_the_kind(table)?;
        if table.inputs.is_empty() {
            return Err(self
                .document
                .error(&table.inputs, "a target needs an input"));
        }
        let inputs = self.inputs(&table.inputs, table.kind)?;
        let libraries = self.inputs(items(table.libraries.as_ref()), table.kind)?;
        let mut allow_undefined = Vec::new();
        for glob in items(table.allow_undefined.as_ref()) {
            allow_undefined.push(self.document.parse(glob)?);
        }
        let has_hip = any_unit_is_in(Language::Hip, &inputs)
            || inputs.iter().any(|input| self.with_hip.contains(input));
        if has_hip {
            self.with_hip.push(table.name.value.clone());
        }
        let wants_to_run = table.run.as_ref().map_or(!has_hip, |run| run.value);
        self.built.push(Target {
            name: table.name.value.clone(),
            kind: table.kind,
            inputs,
            libraries,
            flags: table.flags(),
            run: table.kind == TargetKind::Executable && wants_to_run,
            driver: table.driver.as_ref().map(|driver| driver.value),
            allow_undefined,
        });
        Ok(())
    }

    fn check_keys_fit_the_kind(&self, table: &TargetTable) -> Result<(), Error> {
        use TargetKind::{Bitcode, Executable, Shared};
        let kind = table.kind;
        // `run = false` is true of every kind.
        let run = table.run.as_ref().filter(|run| run.value);
        let allowed = table.allow_undefined.as_ref();
        self.only_for(&[Bitcode], kind, "libraries", table.libraries.as_ref())?;
        self.only_for(&[Executable], kind, "run", run)?;
        self.only_for(&[Executable, Shared], kind, "driver", table.driver.as_ref())?;
        self.only_for(&[Shared, Bitcode], kind, "allow_undefined", allowed)
    }

    fn check_name(&self, name: &At<String>) -> Result<(), Error> {
        let cause = if !is_inside(name) || name.contains('/') || name.starts_with('.') {
            "a target's name is a plain file name, with no folder and no leading dot"
        } else if Language::of(name).is_some() {
            "a target cannot be named like a source file"
        } else if is_taken(name, self.files) {
            "a file or folder of the case has this name"
        } else if self.built.iter().any(|target| target.name == name.value) {
            "an earlier target has this name"
        } else {
            return Ok(());
        };
        Err(self.document.error(name, cause))
    }

    fn only_for<T>(
        &self,
        kinds: &[TargetKind],
        kind: TargetKind,
        key: &str,
        given: Option<&At<T>>,
    ) -> Result<(), Error> {
        let Some(given) = given else {
            return Ok(());
        };
        if kinds.contains(&kind) {
            return Ok(());
        }
        let cause = format!(
            "`{key}` is for {} targets, and this one is {kind}",
            and_list(kinds)
        );
        Err(self.document.error(given, cause))
    }

    fn inputs(&self, list: &[At<String>], into: TargetKind) -> Result<Vec<String>, Error> {
        let mut names = Vec::new();
        for input in list {
            let name = input.trim_start_matches("./");
            self.check_input(name, into)
                .map_err(|problem| self.document.error(input, problem))?;
            names.push(name.into());
        }
        Ok(names)
    }

    fn check_input(&self, name: &str, into: TargetKind) -> Result<(), Problem> {
        if let Some(Target { kind, .. }) = self.built.iter().find(|target| target.name == name) {
            if !can_go_into(*kind, into) {
                return Err(format!(
                    "the {kind} target `{name}` cannot go into this {into} target"
                )
                .into());
            }
            return Ok(());
        }
        if self.files.contains_key(name)
            && let Some(language) = Language::of(name)
        {
            if language == Language::Cl && into != TargetKind::Bitcode {
                return Err("an OpenCL unit needs a bitcode target".into());
            }
            return Ok(());
        }
        if self.tables.iter().any(|table| table.name.value == name) {
            let cause = format!("`{name}` is not built yet");
            return Err(Problem::new(cause, "targets are built in order"));
        }
        let known = unit_paths(self.files).chain(self.built.iter().map(|target| &target.name));
        Err(Problem::unknown("unit or target", name, known))
    }
}

fn can_go_into(input: TargetKind, target: TargetKind) -> bool {
    use TargetKind::{Archive, Bitcode, Executable, Shared};
    matches!(
        (input, target),
        (Shared | Archive, Executable | Shared) | (Bitcode, Bitcode)
    )
}

/// A list that is left out is empty.
fn items(list: Option<&At<Vec<At<String>>>>) -> &[At<String>] {
    list.map_or(&[], |list| &list.value)
}
