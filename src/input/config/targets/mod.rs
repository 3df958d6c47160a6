//! Reads and checks the targets of a case.

mod default;
mod inputs;
mod written;

use self::written::items;
pub use self::{
    default::{default_names, default_target, default_units},
    inputs::{SOURCE_HINT, cannot_build},
    written::{Written, changed},
};
use super::{Error, document::Document, error::Problem, folder::is_inside, syntax::At};
use crate::model::{Files, Language, NamedPlugins, Target, TargetKind, text::and_list};

fn any_unit_has_two_sides(units: &[String]) -> bool {
    let mut languages = units.iter().filter_map(|unit| Language::of(unit));
    languages.any(Language::has_two_sides)
}

/// Whether a file or folder at the top of the case has this name.
pub fn is_taken(name: &str, files: &Files) -> bool {
    files
        .keys()
        .any(|path| path.split('/').next() == Some(name))
}

pub fn read(document: &Document, tables: &[Written], files: &Files) -> Result<Vec<Target>, Error> {
    let mut reader = Reader {
        document,
        tables,
        files,
        built: Vec::new(),
        with_device_code: Vec::new(),
    };
    for table in tables {
        reader.add(table)?;
    }
    Ok(reader.built)
}

struct Reader<'a> {
    document: &'a Document<'a>,
    tables: &'a [Written],
    files: &'a Files,
    built: Vec<Target>,
    /// The targets that hold a HIP or CUDA unit, directly or through another target.
    with_device_code: Vec<String>,
}

impl Reader<'_> {
    fn add(&mut self, table: &Written) -> Result<(), Error> {
        self.check_name(&table.name)?;
        self.check_keys_fit_the_kind(table)?;
        let (inputs, placed_flags) = self.inputs(&table.inputs, table.kind)?;
        if inputs.is_empty() {
            return Err(self
                .document
                .error(&table.inputs, "a target needs an input"));
        }
        let (libraries, _) = self.inputs(items(table.libraries.as_ref()), table.kind)?;
        let allow_undefined = self
            .document
            .parse_all(items(table.allow_undefined.as_ref()))?;
        let has_device_code = any_unit_has_two_sides(&inputs)
            || inputs
                .iter()
                .any(|input| self.with_device_code.contains(input));
        if has_device_code {
            self.with_device_code.push(table.name.value.clone());
        }
        let wants_to_run = table.run.as_ref().map_or(!has_device_code, |run| run.value);
        self.built.push(Target {
            name: table.name.value.clone(),
            kind: table.kind,
            inputs,
            placed_flags,
            libraries,
            flags: table.flags.clone(),
            variant_flags: table.variant_flags.clone(),
            run: table.kind == TargetKind::Executable && wants_to_run,
            needs_gpu: table.kind == TargetKind::Executable
                && has_device_code
                && table.run.is_none(),
            driver: table.driver.as_ref().map(|driver| driver.value),
            allow_undefined,
            plugins: self.plugins(table)?,
        });
        Ok(())
    }

    fn plugins(&self, table: &Written) -> Result<Option<NamedPlugins<String>>, Error> {
        if table.plugins.is_none() && table.global_plugins.is_none() {
            return Ok(None);
        }
        Ok(Some(NamedPlugins {
            global: self.shared_targets(items(table.global_plugins.as_ref()))?,
            local: self.shared_targets(items(table.plugins.as_ref()))?,
        }))
    }

    fn shared_targets(&self, list: &[At<String>]) -> Result<Vec<String>, Error> {
        let shared = self
            .tables
            .iter()
            .filter(|it| it.kind == TargetKind::Shared);
        let known = shared.map(|table| &table.name.value);
        let mut names = Vec::new();
        for name in list {
            if !known.clone().any(|known| *known == name.value) {
                let problem = Problem::unknown("shared target", name, known);
                return Err(self.document.error(name, problem));
            }
            names.push(name.value.clone());
        }
        Ok(names)
    }

    fn check_keys_fit_the_kind(&self, table: &Written) -> Result<(), Error> {
        use TargetKind::{Bitcode, Executable, Shared};
        let kind = table.kind;
        // `run = false` is true of every kind.
        let run = table.run.as_ref().filter(|run| run.value);
        let allowed = table.allow_undefined.as_ref();
        self.only_for(&[Bitcode], kind, "libraries", table.libraries.as_ref())?;
        self.only_for(&[Executable], kind, "run", run)?;
        self.only_for(&[Executable], kind, "plugins", table.plugins.as_ref())?;
        self.only_for(
            &[Executable],
            kind,
            "global_plugins",
            table.global_plugins.as_ref(),
        )?;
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
}
