//! The targets of a case: those that it lists, or the one that its sources suggest.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Error,
    document::Document,
    error::Problem,
    folder::is_inside,
    syntax::{At, TargetTable},
};
use crate::model::{Files, Flags, Language, Target, TargetKind, text::code_only};

/// What the default target is called as an executable, a shared library and bitcode.
pub fn default_names(case: &str) -> [String; 3] {
    ["app".into(), format!("lib{case}.so"), format!("{case}.bc")]
}

pub fn default_target(case: &str, files: &Files, units: Vec<String>) -> Target {
    static MAIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bmain\s*\(").expect("a valid pattern"));
    let has = |language| {
        units
            .iter()
            .any(|unit| Language::of(unit) == Some(language))
    };
    let mut texts = units.iter().filter_map(|unit| files.get(unit));
    let [program, library, bitcode] = default_names(case);
    let (mut name, kind) = if has(Language::Cl) {
        (bitcode, TargetKind::Bitcode)
    } else if texts.any(|blob| MAIN.is_match(&code_only(&blob.text()))) {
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
        run: kind == TargetKind::Executable && !has(Language::Hip),
        inputs: units,
        libraries: Vec::new(),
        flags: Flags::default(),
        driver: None,
        allow_undefined: Vec::new(),
    }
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
    tables.iter().try_for_each(|table| reader.add(table))?;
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
        use TargetKind::{Bitcode, Executable, Shared};
        let (document, kind) = (self.document, table.kind);
        self.check_name(&table.name)?;
        self.only_for(&[Bitcode], kind, "libraries", table.libraries.as_ref())?;
        self.only_for(
            &[Executable],
            kind,
            "run",
            table.run.as_ref().filter(|run| run.value),
        )?;
        self.only_for(&[Executable, Shared], kind, "driver", table.driver.as_ref())?;
        self.only_for(
            &[Shared, Bitcode],
            kind,
            "allow_undefined",
            table.allow_undefined.as_ref(),
        )?;
        if table.inputs.is_empty() {
            return Err(document.error(&table.inputs, "a target needs an input"));
        }
        let inputs = table.inputs.iter().map(|input| self.input(input, kind));
        let inputs: Vec<String> = inputs.collect::<Result<_, _>>()?;
        let libraries = table.libraries.iter().flat_map(|list| list.iter());
        let libraries = libraries
            .map(|input| self.input(input, kind))
            .collect::<Result<_, _>>()?;
        let allowed = table.allow_undefined.iter().flat_map(|list| list.iter());
        let allow_undefined = allowed
            .map(|glob| document.parse(glob))
            .collect::<Result<_, _>>()?;
        let hip = inputs.iter().any(|input| {
            Language::of(input) == Some(Language::Hip) || self.with_hip.contains(input)
        });
        if hip {
            self.with_hip.push(table.name.value.clone());
        }
        self.built.push(Target {
            name: table.name.value.clone(),
            kind,
            inputs,
            libraries,
            flags: table.flags(),
            run: kind == Executable && table.run.as_ref().map_or(!hip, |run| run.value),
            driver: table.driver.as_ref().map(|driver| driver.value),
            allow_undefined,
        });
        Ok(())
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
        match given {
            Some(at) if !kinds.contains(&kind) => {
                let kinds = crate::model::text::and_list(kinds);
                Err(self.document.error(
                    at,
                    format!("`{key}` is for {kinds} targets, and this one is {kind}"),
                ))
            }
            _ => Ok(()),
        }
    }

    fn input(&self, input: &At<String>, into: TargetKind) -> Result<String, Error> {
        use TargetKind::{Archive, Bitcode, Executable, Shared};
        let name = input.trim_start_matches("./");
        let refuse = |problem: Problem| Err(self.document.error(input, problem));
        if let Some(Target { kind, .. }) = self.built.iter().find(|target| target.name == name) {
            return match (kind, into) {
                (Shared | Archive, Executable | Shared) | (Bitcode, Bitcode) => Ok(name.into()),
                _ => refuse(
                    format!("the {kind} target `{name}` cannot go into this {into} target").into(),
                ),
            };
        }
        match Language::of(name).filter(|_| self.files.contains_key(name)) {
            Some(Language::Cl) if into != Bitcode => {
                refuse("an OpenCL unit needs a bitcode target".into())
            }
            Some(_) => Ok(name.into()),
            None if self.tables.iter().any(|table| table.name.value == name) => {
                refuse(Problem::new(
                    format!("`{name}` is not built yet"),
                    "targets are built in order",
                ))
            }
            None => {
                let sources = self
                    .files
                    .keys()
                    .filter(|path| Language::of(path).is_some());
                let known = sources.chain(self.built.iter().map(|target| &target.name));
                refuse(Problem::unknown("unit or target", name, known))
            }
        }
    }
}
