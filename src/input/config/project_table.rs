//! A `[project.NAME]` table into the model and back, and the case that stands for it in a run.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use toml::{Table, Value};

use super::{
    EXPECT_FILE, Error,
    case::sort_files,
    document::Document,
    error::Problem,
    names, parse_rules,
    syntax::{At, ProjectTable, flags_table},
    text,
};
use crate::model::{
    AS_BUILT, AS_WRITTEN, Case, Files, Fingerprint, Matrix, NamedPlugins, Pattern, ProjectBuild,
    ProjectSpec, Selector,
};

const CONFIGURE_SECONDS: u32 = 1800;

pub struct Reader<'a> {
    pub document: &'a Document<'a>,
    /// Where paths start.
    pub root: &'a Path,
    pub matrix: &'a Matrix,
}

type Names = Option<At<Vec<At<String>>>>;

impl Reader<'_> {
    /// It looks at no folder, since a machine that only joins shards need not have the sources.
    pub fn project(&self, name: &At<String>, table: &ProjectTable) -> Result<ProjectSpec, Error> {
        let matrix = self.matrix;
        let packages = names::packages(self.document, &table.packages)?;
        let mounts = table.mounts.iter().map(|path| self.path(path));
        let selectors: Vec<Selector> = self.document.parse_all(&table.vary)?;
        let vary: Vec<String> = selectors.iter().map(Selector::to_string).collect();
        let mut variants = self.names(&table.variants, &[AS_WRITTEN], |name| {
            self.variant(name, !vary.is_empty())
        })?;
        if table.variants.is_none() && !vary.is_empty() {
            variants = matrix.variants_to_vary();
        }
        Ok(ProjectSpec {
            build: self.build(name, table)?,
            title: table.title.clone(),
            about: table.about.clone(),
            references: table.references.clone(),
            watch: self.globs(&table.watch)?,
            must_inline: self.globs(&table.must_inline)?,
            vary,
            variants,
            toolchains: self.names(&table.toolchains, &[], |name| {
                names::toolchain(matrix, name)
            })?,
            profiles: self.names(&table.profiles, &[AS_BUILT], |name| {
                names::profile(matrix, name)
            })?,
            flags: table.flags(),
            packages,
            mounts: mounts.collect::<Result<_, _>>()?,
            targets: self.globs(&table.targets)?,
            paths: self.globs(&table.paths)?,
            exclude: self.globs(&table.exclude)?,
            plugins: NamedPlugins {
                global: self.globs(&table.global_plugins)?,
                local: self.globs(&table.plugins)?,
            },
            suppressions: self.optional_path(table.suppressions.as_ref())?,
        })
    }

    fn build(&self, name: &At<String>, table: &ProjectTable) -> Result<ProjectBuild, Error> {
        let source = self.optional_path(table.source.as_ref())?;
        match (&table.configure, &table.build) {
            (Some(command), None) => {
                if command.trim().is_empty() || command.contains('\0') {
                    return Err(self.document.error(command, "expected a shell command"));
                }
                let Some(source) = source else {
                    let cause = "`configure` needs `source`, the folder that $SOURCE stands for";
                    return Err(self.document.error(command, cause));
                };
                let seconds = table.configure_seconds.as_ref();
                let seconds = seconds.map_or(CONFIGURE_SECONDS, |seconds| seconds.get());
                Ok(ProjectBuild::Configure {
                    source,
                    command: command.value.clone(),
                    time_limit: Duration::from_secs(seconds.into()),
                })
            }
            (None, Some(folder)) => {
                if let Some(seconds) = &table.configure_seconds {
                    let cause = "`configure_seconds` needs `configure`";
                    return Err(self.document.error(seconds, cause));
                }
                let folder = self.path(folder)?;
                Ok(ProjectBuild::Folder { source, folder })
            }
            _ => {
                let problem = Problem::new(
                    "a project needs exactly one of `configure` and `build`",
                    "for CMake, write: configure = \"cmake -G Ninja -S $SOURCE -B $BUILD\"",
                );
                Err(self.document.error(name, problem))
            }
        }
    }

    /// A cell must not claim a spelling that was never compiled.
    fn variant(&self, name: &str, has_vary: bool) -> Result<(), Problem> {
        names::variant(self.matrix, &Default::default(), name)?;
        if self.matrix.variants[name].specifier.is_some() && !has_vary {
            let cause = format!("`{name}` sets a specifier, and nothing here takes one");
            return Err(Problem::new(
                cause,
                "name the functions that get it in `vary`",
            ));
        }
        Ok(())
    }

    fn names(
        &self,
        given: &Names,
        default: &[&str],
        check: impl Fn(&str) -> Result<(), Problem>,
    ) -> Result<Vec<String>, Error> {
        match given {
            Some(list) => names::list(self.document, list, check),
            None => Ok(default.iter().map(|name| name.to_string()).collect()),
        }
    }

    fn globs(&self, given: &[At<String>]) -> Result<Vec<String>, Error> {
        self.document.parse_all::<Pattern>(given)?;
        Ok(given.iter().map(|glob| glob.value.clone()).collect())
    }

    fn path(&self, given: &At<String>) -> Result<PathBuf, Error> {
        if given.trim().is_empty() || given.contains('\0') {
            return Err(self.document.error(given, "expected a path"));
        }
        if given.starts_with('~') {
            let problem = Problem::new(
                "`~` stands for no folder here",
                "write the whole path, or one that starts at this file",
            );
            return Err(self.document.error(given, problem));
        }
        Ok(self.root.join(&given.value))
    }

    fn optional_path(&self, given: Option<&At<String>>) -> Result<Option<PathBuf>, Error> {
        given.map(|path| self.path(path)).transpose()
    }
}

/// `files` is what `cases/NAME` holds, which may be nothing. Messages place it at `origin`.
pub fn load(name: &str, files: Files, origin: &Path, matrix: &Matrix) -> Result<Case, Error> {
    let spec = &matrix.projects[name];
    let found = sort_files(files, origin)?;
    if found.case_toml.is_some() || !found.files.is_empty() {
        let problem = Problem::new(
            format!("`{name}` names a case, and a project of the matrix too"),
            format!("rename one. A project's folder here holds only {EXPECT_FILE}"),
        );
        return Err(Error::file(origin, problem));
    }
    let mut case = Case {
        name: name.into(),
        title: spec.title.clone(),
        about: spec.about.clone(),
        references: spec.references.clone(),
        watch: spec.watch.iter().flat_map(|glob| glob.parse()).collect(),
        must_inline: spec
            .must_inline
            .iter()
            .flat_map(|glob| glob.parse())
            .collect(),
        vary: spec.vary.iter().flat_map(|text| text.parse()).collect(),
        variants: spec.variants.clone(),
        profiles: spec.profiles.clone(),
        flags: spec.flags.clone(),
        project: Some(spec.clone()),
        ..found
    };
    case.specifiers = super::specifiers(&case, matrix);
    if let Some(expect) = &case.expect_toml {
        case.rules = parse_rules(&text(expect), &origin.join(EXPECT_FILE), &case, matrix)?;
    }
    Ok(case)
}

/// The table that reads back as `spec`, wherever it is put.
pub fn table(spec: &ProjectSpec) -> Table {
    let path = |path: &PathBuf| path.to_string_lossy().into_owned();
    let mut table = flags_table(&spec.flags);
    let mut texts = vec![
        ("title", spec.title.clone()),
        ("about", spec.about.clone()),
        ("suppressions", spec.suppressions.as_ref().map(path)),
    ];
    match &spec.build {
        ProjectBuild::Configure {
            source,
            command,
            time_limit,
        } => {
            texts.push(("source", Some(path(source))));
            texts.push(("configure", Some(command.clone())));
            let seconds = Value::from(time_limit.as_secs() as i64);
            table.insert("configure_seconds".into(), seconds);
        }
        ProjectBuild::Folder { source, folder } => {
            texts.push(("source", source.as_ref().map(path)));
            texts.push(("build", Some(path(folder))));
        }
    }
    for (key, text) in texts {
        table.extend(text.map(|text| (key.to_owned(), Value::from(text))));
    }
    let mounts: Vec<String> = spec.mounts.iter().map(path).collect();
    let of_runs = [
        ("references", &spec.references),
        ("watch", &spec.watch),
        ("must_inline", &spec.must_inline),
        ("vary", &spec.vary),
        ("variants", &spec.variants),
        ("toolchains", &spec.toolchains),
        ("profiles", &spec.profiles),
        ("mounts", &mounts),
    ];
    for (key, list) in of_runs.into_iter().chain(lists_of_scan(spec)) {
        if !list.is_empty() {
            table.insert(key.into(), list.clone().into());
        }
    }
    table
}

/// Adds what can change a cell, apart from the sources themselves and from where they lie.
pub fn add_to_digest(print: &mut Fingerprint, spec: &ProjectSpec) {
    if let ProjectBuild::Configure { command, .. } = &spec.build {
        print.add(command);
    }
    for (key, list) in lists_of_scan(spec) {
        print.add(key).add_all(list);
    }
}

fn lists_of_scan(spec: &ProjectSpec) -> [(&'static str, &Vec<String>); 6] {
    [
        ("packages", &spec.packages),
        ("targets", &spec.targets),
        ("paths", &spec.paths),
        ("exclude", &spec.exclude),
        ("plugins", &spec.plugins.local),
        ("global_plugins", &spec.plugins.global),
    ]
}
