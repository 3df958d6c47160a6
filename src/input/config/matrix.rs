//! `matrix.toml` into a matrix, on top of the built-in one.

use std::{collections::BTreeMap, num::NonZeroU32, path::Path, time::Duration};

use super::{
    Error, builtin,
    document::Document,
    error::Problem,
    folder::{is_leaving, read_without},
    names,
    names::is_word,
    syntax::{At, MatrixFile, ProfileTable, ToolchainTable},
};
use crate::model::{Files, Matrix, Profile, Recipe, Source, ToolchainSpec};

pub fn built_in() -> Result<Matrix, Error> {
    let mut matrix = Matrix::default();
    add(
        &mut matrix,
        &Document::new(builtin::MATRIX, Path::new("the built-in matrix.toml"))?,
        None,
    )?;
    Ok(matrix)
}

/// Adds a file's definitions. Its paths start at `root`; the built-in file has none.
pub fn add(matrix: &mut Matrix, document: &Document, root: Option<&Path>) -> Result<(), Error> {
    let file: MatrixFile = document.read()?;
    let mut reader = Toolchains {
        document,
        root,
        recipes: BTreeMap::new(),
    };
    names::define(
        document,
        "toolchain",
        &file.toolchain,
        &mut matrix.toolchains,
        |name, table| reader.toolchain(name, table),
    )?;
    names::define(
        document,
        "variant",
        &file.variant,
        &mut matrix.variants,
        |_, table| Ok(table.variant()),
    )?;
    names::define(
        document,
        "profile",
        &file.profile,
        &mut matrix.profiles,
        |_, table| profile(document, table),
    )?;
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
    add_settings(matrix, file);
    Ok(())
}

fn add_settings(
    matrix: &mut Matrix,
    MatrixFile {
        images,
        limits,
        retention,
        ..
    }: MatrixFile,
) {
    fn set<T>(setting: &mut T, given: Option<NonZeroU32>, convert: fn(u32) -> T) {
        if let Some(number) = given {
            *setting = convert(number.get());
        }
    }
    let seconds = |n| Duration::from_secs(u64::from(n));
    let mib = |n| u64::from(n) << 20;
    set(&mut matrix.limits.build_time, limits.build_seconds, seconds);
    set(&mut matrix.limits.run_time, limits.run_seconds, seconds);
    set(&mut matrix.limits.memory_bytes, limits.memory_mib, mib);
    set(&mut matrix.limits.processes, limits.processes, |n| n);
    set(&mut matrix.limits.output_bytes, limits.output_kib, |n| {
        u64::from(n) << 10
    });
    set(&mut matrix.limits.file_bytes, limits.file_mib, mib);
    set(&mut matrix.limits.cache_bytes, limits.cache_mib, mib);
    set(&mut matrix.retention.runs, retention.runs, |n| n as usize);
    set(&mut matrix.retention.days, retention.days, |n| n);
    set(&mut matrix.retention.unpacked, retention.unpacked, |n| {
        n as usize
    });
    matrix.images.base = images.base.unwrap_or(matrix.images.base);
    if let Some(repository) = images.repository {
        matrix.images.repository = repository;
    }
}

fn profile(document: &Document, table: &ProfileTable) -> Result<Profile, Error> {
    if let Some(gpu) = table.gpu.as_ref().filter(|gpu| !is_word(gpu, ":+-_")) {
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
        let document = self.document;
        let source = match (&table.container, &table.image, table.host) {
            (Some(folder), None, false) => Source::Container(self.recipe(folder, table)?),
            (None, Some(image), false) if is_word(image, "._-/:@[]") => {
                Source::Image(image.value.clone())
            }
            (None, Some(image), false) => {
                return Err(document.error(image, "this is no image's name or id"));
            }
            (None, None, true) => Source::Host,
            (container, image, _) => {
                let cause =
                    "a toolchain needs exactly one of `container`, `image` and `host = true`";
                let problem = match container.is_none() && image.is_none() {
                    true => Problem::new(
                        cause,
                        "a table replaces the whole built-in toolchain of its name",
                    ),
                    false => cause.into(),
                };
                return Err(document.error(name, problem));
            }
        };
        if let Some(argument) = table
            .args
            .keys()
            .next()
            .filter(|_| table.container.is_none())
        {
            return Err(document.error(
                argument,
                "`args` go to a Dockerfile, so they need `container`",
            ));
        }
        for package in &table.packages {
            if table.host {
                return Err(
                    document.error(package, "`packages` go into an image, never onto the host")
                );
            }
            names::package(package).map_err(|cause| document.error(package, cause))?;
        }
        let command = |command: &str| match self.root {
            Some(root) if table.host && command.contains('/') => {
                root.join(command).display().to_string()
            }
            _ => command.to_owned(),
        };
        Ok(ToolchainSpec {
            source,
            cc: table.cc.as_deref().map(command),
            cxx: table.cxx.as_ref().and_then(|cxx| cxx.driver()).map(command),
            hip: table.hip.as_ref().and_then(|hip| hip.driver()).map(command),
            packages: table
                .packages
                .iter()
                .map(|package| package.value.clone())
                .collect(),
            floating: table.floating,
            flags: table.flags(),
        })
    }

    fn recipe(&mut self, named: &At<String>, table: &ToolchainTable) -> Result<Recipe, Error> {
        let folder = named
            .trim_start_matches("./")
            .trim_end_matches('/')
            .to_owned();
        if !self.recipes.contains_key(&folder) {
            let files = match self
                .root
                .map(|root| root.join(&folder))
                .filter(|path| path.exists())
            {
                Some(path) => Some(read_without(&path, is_leaving)?),
                None => builtin::recipe(&folder),
            };
            let Some(files) = files.filter(|files| files.contains_key("Dockerfile")) else {
                let problem = Problem::new(
                    format!("`{}` is not a folder with a Dockerfile", named.value),
                    "the path starts at this file; containers/gcc, containers/clang and containers/rocm \
                     are built in",
                );
                return Err(self.document.error(named, problem));
            };
            self.recipes.insert(folder.clone(), files);
        }
        let args = table
            .args
            .iter()
            .map(|(name, value)| (name.value.clone(), value.to_string()))
            .collect();
        Ok(Recipe {
            files: self.recipes[&folder].clone(),
            folder,
            args,
        })
    }
}
