//! `matrix.toml` into a matrix, on top of the built-in one.

use std::{collections::BTreeMap, num::NonZeroU32, path::Path, time::Duration};

use super::{
    Error, builtin,
    document::Document,
    error::Problem,
    folder::{is_leaving, read_without},
    names::{self, is_word},
    syntax::{
        At, HuntTable, LimitsTable, MatrixFile, ProfileTable, RetentionTable, ToolchainTable,
    },
};
use crate::{
    hunt,
    model::{
        Files, Limits, Matrix, Profile, Recipe, Retention, Runner, Source, ToolchainSpec, budget,
        text::and_list,
    },
};

pub fn built_in() -> Result<Matrix, Error> {
    let document = Document::new(builtin::MATRIX, Path::new("the built-in matrix.toml"))?;
    let mut matrix = Matrix::default();
    add(&mut matrix, &document, None)?;
    Ok(matrix)
}

/// Adds a file's definitions. Its paths start at `root`; the built-in file has none.
pub fn add(matrix: &mut Matrix, document: &Document, root: Option<&Path>) -> Result<(), Error> {
    let file: MatrixFile = document.read()?;
    add_definitions(matrix, document, &file, root)?;
    choose_defaults(matrix, document, &file)?;
    if let Some(root) = root {
        add_projects(matrix, document, &file, root)?;
    }
    set_limits(&mut matrix.limits, &file.limits);
    set_retention(&mut matrix.retention, &file.retention);
    if let Some(url) = &file.report_url {
        if !url.contains("://") || url.contains(char::is_whitespace) {
            let cause = "expected an address with no spaces, such as \"https://example.org/farm\"";
            return Err(document.error(url, cause));
        }
        matrix.report_url = Some(url.value.clone());
    }
    matrix.name = file.name.or(matrix.name.take());
    set_hunt(matrix, document, &file.hunt)?;
    if let Some(base) = file.images.base {
        matrix.images.base = base;
    }
    if let Some(repository) = file.images.repository {
        matrix.images.repository = repository;
    }
    Ok(())
}

fn add_definitions(
    matrix: &mut Matrix,
    document: &Document,
    file: &MatrixFile,
    root: Option<&Path>,
) -> Result<(), Error> {
    let Matrix {
        toolchains,
        variants,
        profiles,
        ..
    } = matrix;
    let mut reader = Toolchains {
        document,
        root,
        recipes: BTreeMap::new(),
    };
    names::define(
        document,
        "toolchain",
        &file.toolchain,
        toolchains,
        |name, table| reader.toolchain(name, table),
    )?;
    names::define(document, "variant", &file.variant, variants, |_, table| {
        Ok(table.variant())
    })?;
    names::define(document, "profile", &file.profile, profiles, |_, table| {
        profile(document, table)
    })
}

fn add_projects(
    matrix: &mut Matrix,
    document: &Document,
    file: &MatrixFile,
    root: &Path,
) -> Result<(), Error> {
    let reader = super::project_table::Reader {
        document,
        root,
        matrix,
    };
    let mut projects = BTreeMap::new();
    names::define(
        document,
        "project",
        &file.project,
        &mut projects,
        |name, table| reader.project(name, table),
    )?;
    matrix.projects = projects;
    Ok(())
}

fn choose_defaults(
    matrix: &mut Matrix,
    document: &Document,
    file: &MatrixFile,
) -> Result<(), Error> {
    if let Some(list) = &file.toolchains {
        matrix.default_toolchains =
            names::list(document, list, |name| names::toolchain(matrix, name))?;
    }
    if let Some(list) = &file.variants {
        let own = BTreeMap::new();
        matrix.default_variants =
            names::list(document, list, |name| names::variant(matrix, &own, name))?;
    }
    if let Some(list) = &file.profiles {
        matrix.default_profiles = names::list(document, list, |name| names::profile(matrix, name))?;
    }
    Ok(())
}

fn set_limits(limits: &mut Limits, table: &LimitsTable) {
    set(&mut limits.build_time, table.build_seconds, seconds);
    set(&mut limits.run_time, table.run_seconds, seconds);
    set(&mut limits.memory_bytes, table.memory_mib, mebibytes);
    set(&mut limits.processes, table.processes, |n| n);
    set(&mut limits.output_bytes, table.output_kib, kibibytes);
    set(&mut limits.file_bytes, table.file_mib, mebibytes);
    set(&mut limits.cache_bytes, table.cache_mib, mebibytes);
}

fn set_retention(retention: &mut Retention, table: &RetentionTable) {
    set(&mut retention.runs, table.runs, |n| n as usize);
    set(&mut retention.days, table.days, |n| n);
    set(&mut retention.unpacked, table.unpacked, |n| n as usize);
}

fn set_hunt(matrix: &mut Matrix, document: &Document, table: &HuntTable) -> Result<(), Error> {
    if let Some(time) = &table.budget {
        let time = budget(&time.to_string()).map_err(|bad| document.error(time, bad.to_string()));
        matrix.hunt.budget = Some(time?);
    }
    set(&mut matrix.hunt.probes, table.probes, |n| Some(n.into()));
    if let Some(list) = &table.toolchains {
        let toolchains = names::list(document, list, |name| names::toolchain(matrix, name))?;
        if toolchains.len() < 2 {
            return Err(document.error(list, "a hunt compares at least two toolchains"));
        }
        matrix.hunt.toolchains = toolchains;
    }
    for name in &table.languages {
        let Some(language) = hunt::languages().find(|it| it.to_string() == name.value) else {
            let cause = format!("a hunt knows only {}", and_list(hunt::languages()));
            return Err(document.error(name, cause));
        };
        matrix.hunt.languages.push(language);
    }
    Ok(())
}

/// Leaves the setting as it is if no number is given.
fn set<T>(setting: &mut T, given: Option<NonZeroU32>, convert: fn(u32) -> T) {
    if let Some(number) = given {
        *setting = convert(number.get());
    }
}

fn seconds(number: u32) -> Duration {
    Duration::from_secs(number.into())
}

fn kibibytes(number: u32) -> u64 {
    u64::from(number) << 10
}

fn mebibytes(number: u32) -> u64 {
    u64::from(number) << 20
}

fn profile(document: &Document, table: &ProfileTable) -> Result<Profile, Error> {
    if let Some(gpu) = &table.gpu
        && !is_word(gpu, ":+-_")
    {
        return Err(document.error(gpu, "expected one GPU, such as \"gfx90a\""));
    }
    Ok(Profile {
        flags: table.flags(),
        gpu: table.gpu.as_ref().map(|gpu| gpu.value.clone()),
    })
}

struct Toolchains<'a> {
    document: &'a Document<'a>,
    root: Option<&'a Path>,
    /// Many toolchains share one folder.
    recipes: BTreeMap<String, Files>,
}

impl Toolchains<'_> {
    fn toolchain(
        &mut self,
        name: &At<String>,
        table: &ToolchainTable,
    ) -> Result<ToolchainSpec, Error> {
        let source = self.source(name, table)?;
        if table.container.is_none()
            && let Some(argument) = table.args.keys().next()
        {
            let cause = "`args` go to a Dockerfile, so they need `container`";
            return Err(self.document.error(argument, cause));
        }
        let cxx = table.cxx.as_ref().and_then(|cxx| cxx.driver());
        let hip = table.hip.as_ref().and_then(|hip| hip.driver());
        let cuda = table.cuda.as_ref().and_then(|cuda| cuda.driver());
        Ok(ToolchainSpec {
            source,
            cc: self.driver(table.cc.as_deref(), table),
            cxx: self.driver(cxx, table),
            hip: self.driver(hip, table),
            cuda: self.driver(cuda, table),
            packages: self.packages(table)?,
            floating: table.floating,
            flags: table.flags(),
            launch: None,
            runner: self.runner(table)?,
        })
    }

    fn runner(&self, table: &ToolchainTable) -> Result<Runner, Error> {
        let emulator = match (&table.emulator, table.run) {
            (None, Some(false)) => return Ok(Runner::Never),
            (None, _) => return Ok(Runner::Direct),
            (Some(emulator), Some(false)) => {
                let cause = "with `run = false`, an emulator has nothing to run";
                return Err(self.document.error(emulator, cause));
            }
            (Some(emulator), _) => emulator,
        };
        let program = emulator.first().map(String::as_str);
        let program = program.filter(|word| !word.is_empty() && !word.contains(" -"));
        let Some(program) = self.driver(program, table) else {
            let cause =
                r#"expected a program and its arguments, as in ["qemu-aarch64", "-L", "DIR"]"#;
            return Err(self.document.error(emulator, cause));
        };
        let mut words = emulator.value.clone();
        words[0] = program;
        Ok(Runner::Emulator(words))
    }

    fn source(&mut self, name: &At<String>, table: &ToolchainTable) -> Result<Source, Error> {
        const EXACTLY_ONE: &str =
            "a toolchain needs exactly one of `container`, `image` and `host = true`";
        match (&table.container, &table.image, table.host) {
            (Some(folder), None, false) => Ok(Source::Container(self.recipe(folder, table)?)),
            (None, Some(image), false) => {
                if !is_word(image, "._-/:@[]") {
                    return Err(self.document.error(image, "this is no image's name or id"));
                }
                Ok(Source::Image(image.value.clone()))
            }
            (None, None, true) => Ok(Source::Host),
            (None, None, false) => {
                let hint = "a table replaces the whole built-in toolchain of its name";
                Err(self.document.error(name, Problem::new(EXACTLY_ONE, hint)))
            }
            _ => Err(self.document.error(name, EXACTLY_ONE)),
        }
    }

    /// On the host, a path starts at the matrix's folder.
    fn driver(&self, command: Option<&str>, table: &ToolchainTable) -> Option<String> {
        let command = command?;
        match self.root {
            Some(root) if table.host && command.contains('/') => {
                Some(root.join(command).display().to_string())
            }
            _ => Some(command.into()),
        }
    }

    fn packages(&self, table: &ToolchainTable) -> Result<Vec<String>, Error> {
        if table.host
            && let Some(first) = table.packages.first()
        {
            let cause = "`packages` go into an image, never onto the host";
            return Err(self.document.error(first, cause));
        }
        names::packages(self.document, &table.packages)
    }

    fn recipe(&mut self, named: &At<String>, table: &ToolchainTable) -> Result<Recipe, Error> {
        let folder = named.trim_start_matches("./").trim_end_matches('/');
        let files = self.files_of(folder)?;
        if !files.contains_key("Dockerfile") {
            let built_in = and_list(builtin::recipe_names());
            let problem = Problem::new(
                format!("`{}` is not a folder with a Dockerfile", named.value),
                format!("the path starts at this file; {built_in} are built in"),
            );
            return Err(self.document.error(named, problem));
        }
        let mut args = BTreeMap::new();
        for (name, value) in &table.args {
            args.insert(name.value.clone(), value.to_string());
        }
        Ok(Recipe {
            folder: folder.into(),
            files,
            args,
        })
    }

    /// A folder beside the matrix hides the built-in one of its name. Empty if there is neither.
    fn files_of(&mut self, folder: &str) -> Result<Files, Error> {
        if let Some(files) = self.recipes.get(folder) {
            return Ok(files.clone());
        }
        let files = match self.root.map(|root| root.join(folder)) {
            Some(path) if path.exists() => read_without(&path, is_leaving)?,
            _ => builtin::recipe(folder).unwrap_or_default(),
        };
        self.recipes.insert(folder.into(), files.clone());
        Ok(files)
    }
}
