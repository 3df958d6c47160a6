//! The targets of a case: those that it lists, or the one that its sources suggest.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use regex::Regex;

use super::{
    Error,
    document::Document,
    error::Problem,
    folder::{any_unit_is_in, is_inside, is_linker_input, unit_paths},
    syntax::{At, Flag, TargetChange, TargetTable},
};
use crate::{
    input::{directives::directives, response_files, saved::decoded},
    model::{
        Driver, FileKind, Files, Flags, Language, NamedPlugins, PlacedFlags, Target, TargetKind,
        text::{and_list, code_only, file_name},
    },
    toolchain::flags::takes_next_word,
};

/// The sources that the default target takes, in name order.
pub fn default_units(files: &Files) -> Vec<String> {
    let mut units: Vec<String> = unit_paths(files).cloned().collect();
    if units.iter().any(|unit| is_often_included(unit)) {
        let all = files
            .values()
            .flat_map(|blob| directives(&decoded(blob.bytes())));
        let included: Vec<String> = all.filter_map(|directive| directive.name).collect();
        let included: BTreeSet<&str> = included.iter().map(|name| file_name(name)).collect();
        units.retain(|unit| !is_often_included(unit) || !included.contains(file_name(unit)));
    }
    units
}

/// Macros for assembly, CUDA that a HIP unit wraps and tables in `.i` files are parts of another unit.
fn is_often_included(path: &str) -> bool {
    matches!(
        FileKind::in_case(path),
        Some(FileKind::Preprocessed(_) | FileKind::Source(Language::Asm | Language::Cuda))
    )
}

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
    let has_device_code = any_unit_has_two_sides(&units);
    Target {
        name,
        kind,
        run: kind == TargetKind::Executable && !has_device_code,
        lacks_gpu: kind == TargetKind::Executable && has_device_code,
        inputs: units,
        placed_flags: Vec::new(),
        libraries: Vec::new(),
        flags: Flags::default(),
        variant_flags: Flags::default(),
        driver: None,
        allow_undefined: Vec::new(),
        plugins: None,
    }
}

fn any_unit_has_two_sides(units: &[String]) -> bool {
    let mut languages = units.iter().filter_map(|unit| Language::of(unit));
    languages.any(Language::has_two_sides)
}

fn any_unit_has_main(units: &[String], files: &Files) -> bool {
    static FUNCTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bmain\s*\(").expect("a valid pattern"));
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\.globa?l\s+main\b").expect("a valid pattern"));
    units.iter().any(|unit| {
        let is_assembly = Language::of(unit) == Some(Language::Asm);
        let main = if is_assembly { &LABEL } else { &FUNCTION };
        files
            .get(unit)
            .is_some_and(|blob| main.is_match(&code_only(&decoded(blob.bytes()))))
    })
}

fn is_taken(name: &str, files: &Files) -> bool {
    files
        .keys()
        .any(|path| path.split('/').next() == Some(name))
}

type List = At<Vec<At<String>>>;

/// A target's keys, before they are checked.
#[derive(Clone)]
pub struct Written {
    name: At<String>,
    kind: TargetKind,
    inputs: List,
    libraries: Option<List>,
    run: Option<At<bool>>,
    driver: Option<At<Driver>>,
    allow_undefined: Option<List>,
    plugins: Option<List>,
    global_plugins: Option<List>,
    flags: Flags,
    variant_flags: Flags,
}

impl Written {
    pub fn of_table(table: &TargetTable) -> Self {
        Self {
            name: table.name.clone(),
            kind: table.kind,
            inputs: table.inputs.clone(),
            libraries: table.libraries.clone(),
            run: table.run.clone(),
            driver: table.driver.clone(),
            allow_undefined: table.allow_undefined.clone(),
            plugins: table.plugins.clone(),
            global_plugins: table.global_plugins.clone(),
            flags: table.flags(),
            variant_flags: Flags::default(),
        }
    }

    /// The default target, which stands on no line.
    pub fn of_default(target: &Target) -> Self {
        Self {
            name: nowhere(target.name.clone()),
            kind: target.kind,
            inputs: nowhere(target.inputs.iter().cloned().map(nowhere).collect()),
            libraries: None,
            run: None,
            driver: None,
            allow_undefined: None,
            plugins: None,
            global_plugins: None,
            flags: Flags::default(),
            variant_flags: Flags::default(),
        }
    }

    fn apply(&mut self, change: &TargetChange) {
        self.kind = change.kind.unwrap_or(self.kind);
        if let Some(inputs) = &change.inputs {
            self.inputs = inputs.clone();
        }
        self.libraries = change.libraries.clone().or(self.libraries.take());
        self.run = change.run.clone().or(self.run.take());
        self.driver = change.driver.clone().or(self.driver.take());
        self.allow_undefined = change
            .allow_undefined
            .clone()
            .or(self.allow_undefined.take());
        self.plugins = change.plugins.clone().or(self.plugins.take());
        self.global_plugins = change.global_plugins.clone().or(self.global_plugins.take());
        self.variant_flags = change.flags();
    }
}

fn nowhere<T>(value: T) -> At<T> {
    At { value, span: 0..0 }
}

/// The targets as one variant has them.
pub fn changed(
    document: &Document,
    targets: &[Written],
    changes: &BTreeMap<At<String>, TargetChange>,
) -> Result<Vec<Written>, Error> {
    let mut changed = targets.to_vec();
    for (name, change) in changes {
        let Some(target) = changed
            .iter_mut()
            .find(|target| target.name.value == name.value)
        else {
            let known = targets.iter().map(|target| &target.name.value);
            return Err(document.error(name, Problem::unknown("target", name, known)));
        };
        target.apply(change);
    }
    Ok(changed)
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
    /// The targets that hold a HIP unit, directly or through another target.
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
        let mut allow_undefined = Vec::new();
        for glob in items(table.allow_undefined.as_ref()) {
            allow_undefined.push(self.document.parse(glob)?);
        }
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
            lacks_gpu: table.kind == TargetKind::Executable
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

    /// The files of a list, and the flags that stand among them.
    fn inputs(
        &self,
        list: &[At<String>],
        into: TargetKind,
    ) -> Result<(Vec<String>, Vec<PlacedFlags>), Error> {
        let (mut names, mut placed) = (Vec::new(), Vec::new());
        let mut awaiting_value = None;
        let words = self.with_response_files(list)?;
        for word in &words {
            let is_value = awaiting_value.take().is_some();
            if !is_value && !self.is_flag(word) {
                let name = word.trim_start_matches("./");
                self.check_input(name, into)
                    .map_err(|problem| self.document.error(word, problem))?;
                names.push(name.into());
                continue;
            }
            check_flag(word, into).map_err(|problem| self.document.error(word, problem))?;
            if !is_value && takes_next_word(word) {
                awaiting_value = Some(word);
            }
            place(&mut placed, names.len(), word);
        }
        if let Some(flag) = awaiting_value {
            return Err(self
                .document
                .error(flag, "this flag needs a value after it"));
        }
        Ok((names, placed))
    }

    fn with_response_files(&self, list: &[At<String>]) -> Result<Vec<At<String>>, Error> {
        let mut words = Vec::new();
        for item in list {
            let Some(path) = item.strip_prefix('@').filter(|_| !self.is_own(item)) else {
                words.push(item.clone());
                continue;
            };
            let inner = response_files::words_of(path, self.files)
                .map_err(|error| self.document.error(item, error.to_string()))?;
            for value in inner {
                let span = item.span.clone();
                words.push(At { value, span });
            }
        }
        Ok(words)
    }

    /// A full path is a file of the toolchain, which goes to the driver as it is.
    fn is_flag(&self, word: &str) -> bool {
        word.starts_with(['-', '/']) && !self.is_own(word)
    }

    fn is_own(&self, name: &str) -> bool {
        self.files.contains_key(name) || self.tables.iter().any(|table| table.name.value == name)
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
        if let Some(blob) = self.files.get(name) {
            if !is_linker_input(name, blob) {
                return Err(cannot_build(name));
            }
            if !is_made_by_linker(into) {
                return Err(format!("this {into} target takes units, and no built file").into());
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

/// Why a file that is neither a unit nor fit for a linker is no input.
pub fn cannot_build(path: &str) -> Problem {
    match FileKind::in_case(path) {
        Some(FileKind::Foreign(language)) => {
            format!("`{path}` is {language}, which linkfarm cannot build").into()
        }
        _ => Problem::new(
            format!("`{path}` is no source, object, library or linker script"),
            SOURCE_HINT,
        ),
    }
}

pub const SOURCE_HINT: &str =
    "a source ends in .c, .cpp, .cc, .cxx, .c++, .cp, .C, .hip, .cu, .cl, .S, .sx, .s, .i or .ii";

fn is_made_by_linker(kind: TargetKind) -> bool {
    matches!(kind, TargetKind::Executable | TargetKind::Shared)
}

fn check_flag(word: &str, into: TargetKind) -> Result<(), Problem> {
    if !is_made_by_linker(into) {
        return Err(
            format!("no linker makes this {into} target, so no flag can stand here").into(),
        );
    }
    Flag::try_from(word.to_owned()).map_err(|error| error.to_string())?;
    Ok(())
}

fn place(placed: &mut Vec<PlacedFlags>, after: usize, word: &str) {
    match placed.last_mut() {
        Some(last) if last.after == after => last.words.push(word.into()),
        _ => placed.push(PlacedFlags {
            after,
            words: vec![word.into()],
        }),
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
fn items(list: Option<&List>) -> &[At<String>] {
    list.map_or(&[], |list| &list.value)
}
