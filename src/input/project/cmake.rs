//! Targets and their link relations, from the reply to a query of CMake's file API.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    Error, Kind, LinkCommand, Target, Unit, database, libraries,
    paths::{absolute, text},
    read_json,
};
use crate::model::{Language, text::shell_word};

const API: &str = ".cmake/api/v1";

#[derive(Deserialize)]
struct Index {
    objects: Vec<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reference {
    #[serde(default)]
    kind: String,
    json_file: String,
}

#[derive(Deserialize)]
struct Model {
    paths: Paths,
    configurations: Vec<Configuration>,
}

#[derive(Deserialize, Default)]
struct Paths {
    source: String,
    build: String,
}

#[derive(Deserialize)]
struct Configuration {
    name: String,
    targets: Vec<Reference>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Described {
    name: String,
    id: String,
    r#type: String,
    paths: Paths,
    artifacts: Vec<Item>,
    sources: Vec<Item>,
    dependencies: Vec<Item>,
    link: LinkLine,
}

/// An artifact, a source, a dependency or a part of a command.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Item {
    id: String,
    path: String,
    fragment: String,
    role: String,
    compile_group_index: Option<usize>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct LinkLine {
    language: String,
    command_fragments: Vec<Item>,
}

/// Why there is no link information, and how to get it.
pub fn advice(build: &Path) -> String {
    if !build.join("CMakeCache.txt").exists() {
        return "This build does not tell what it links.".into();
    }
    let folder = shell_word(&text(build)).into_owned();
    format!(
        "CMake tells what it links only when asked: `cd {folder} && mkdir -p {API}/query && touch \
         {API}/query/codemodel-v2 && cmake .`"
    )
}

/// `None` if CMake was not asked.
pub fn targets(build: &Path, units: &[Unit]) -> Result<Option<Vec<Target>>, Error> {
    let reply = build.join(API).join("reply");
    let names = fs::read_dir(&reply)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    let Some(newest) = names
        .filter(|name| name.as_encoded_bytes().starts_with(b"index-"))
        .max()
    else {
        return Ok(None);
    };
    let index: Index = read_json(&reply.join(newest))?;
    let Some(model) = index
        .objects
        .iter()
        .find(|object| object.kind == "codemodel")
    else {
        return Ok(None);
    };
    let model: Model = read_json(&reply.join(&model.json_file))?;

    let mut targets = Vec::new();
    for configuration in &model.configurations {
        let described = configuration
            .targets
            .iter()
            .map(|target| read_json(&reply.join(&target.json_file)));
        let mut described: Vec<Described> = described.collect::<Result<_, _>>()?;
        described.retain(|target| kind(target).is_some());
        let one_of_several = (model.configurations.len() > 1).then_some(&*configuration.name);
        let reader = Reader::new(
            &model.paths,
            &described,
            units,
            one_of_several,
            targets.len(),
        );
        targets.extend(described.iter().filter_map(|target| reader.target(target)));
    }
    let mut is_placed = vec![false; units.len()];
    targets
        .iter()
        .flat_map(|target| &target.units)
        .for_each(|unit| is_placed[*unit] = true);
    match is_placed.iter().position(|placed| !placed) {
        Some(unit) => Err(Error::File {
            path: reply,
            cause: format!("no target builds {}", units[unit].source),
        }),
        None => Ok(Some(targets)),
    }
}

fn kind(target: &Described) -> Option<Kind> {
    match &*target.r#type {
        "EXECUTABLE" => Some(Kind::Executable),
        "SHARED_LIBRARY" => Some(Kind::Shared),
        "MODULE_LIBRARY" => Some(Kind::Module),
        "STATIC_LIBRARY" | "OBJECT_LIBRARY" => Some(Kind::Loose),
        _ => None,
    }
}

/// Reads the targets of one configuration.
struct Reader<'a> {
    source: &'a Path,
    build: &'a Path,
    units: &'a [Unit],
    configuration: Option<&'a str>,
    by_owner: HashMap<&'a str, Vec<usize>>,
    by_object: HashMap<&'a str, usize>,
    by_id: HashMap<&'a str, usize>,
    by_artifact: HashMap<String, usize>,
}

impl<'a> Reader<'a> {
    fn new(
        paths: &'a Paths,
        described: &'a [Described],
        units: &'a [Unit],
        configuration: Option<&'a str>,
        first: usize,
    ) -> Self {
        let build = Path::new(&paths.build);
        let mut by_owner = HashMap::<_, Vec<_>>::new();
        for (index, unit) in units.iter().enumerate() {
            if configuration.is_none_or(|name| unit.object.contains(&format!(".dir/{name}/"))) {
                by_owner
                    .entry(unit.owner.as_deref().unwrap_or_default())
                    .or_default()
                    .push(index);
            }
        }
        let artifacts = described.iter().zip(first..).flat_map(|(target, index)| {
            target
                .artifacts
                .iter()
                .map(move |artifact| (text(&absolute(build, &artifact.path)), index))
        });
        Self {
            source: Path::new(&paths.source),
            by_object: units.iter().map(|unit| &*unit.object).zip(0..).collect(),
            by_id: described
                .iter()
                .map(|target| &*target.id)
                .zip(first..)
                .collect(),
            by_artifact: artifacts.collect(),
            build,
            units,
            configuration,
            by_owner,
        }
    }

    fn target(&self, described: &Described) -> Option<Target> {
        let mut target = Target {
            name: self.configuration.map_or(described.name.clone(), |name| {
                format!("{} ({name})", described.name)
            }),
            kind: kind(described)?,
            units: self
                .by_owner
                .get(&*described.name)
                .cloned()
                .unwrap_or_default(),
            libraries: Vec::new(),
            dependencies: described
                .dependencies
                .iter()
                .filter_map(|on| self.by_id.get(&*on.id).copied())
                .collect(),
            file: self.file(described),
            command: LinkCommand::default(),
            foreign_sources: Vec::new(),
            external: Vec::new(),
            is_known: true,
            allows_duplicates: false,
        };
        let compiled: std::collections::HashSet<_> = target
            .units
            .iter()
            .map(|unit| &*self.units[*unit].source)
            .collect();
        for source in &described.sources {
            let path = text(&absolute(self.source, &source.path));
            if source.compile_group_index.is_some() {
                let is_header = database::file_name(&path).starts_with("cmake_pch.");
                if !is_header && !compiled.contains(&*path) {
                    target.foreign_sources.push(path);
                }
            } else if path.ends_with(".o") {
                self.add_object(&mut target, &path);
            }
        }
        target.is_known = target.foreign_sources.is_empty();
        if target.kind != Kind::Loose {
            target.command = self.command(described, &target);
        }
        let fragments = described.link.command_fragments.iter();
        let words =
            fragments.flat_map(|part| database::split(&part.fragment, true).unwrap_or_default());
        let words = words.flat_map(|word| match word.strip_prefix("-Wl,") {
            Some(inner) => inner.split(',').map(String::from).collect(),
            None => vec![word],
        });
        self.read_link(
            &mut target,
            &words.collect::<Vec<_>>(),
            &absolute(self.build, &described.paths.build),
        );
        Some(target)
    }

    fn file(&self, described: &Described) -> Option<String> {
        if described.r#type == "OBJECT_LIBRARY" {
            return None;
        }
        let artifact = described.artifacts.first()?;
        Some(text(&absolute(self.build, &artifact.path)))
    }

    /// CMake tells the flags and the libraries. The objects stand between them.
    fn command(&self, described: &Described, target: &Target) -> LinkCommand {
        // Makefiles link in the target's folder, and Ninja at the top.
        let mut folders = vec![
            absolute(self.build, &described.paths.build),
            self.build.into(),
        ];
        folders.dedup();
        let (mut words, mut libraries) = (Vec::new(), Vec::new());
        if target.kind != Kind::Executable {
            words.push("-shared".into());
        }
        for part in &described.link.command_fragments {
            let list = if part.role == "flags" {
                &mut words
            } else {
                &mut libraries
            };
            // A fragment with an open quote names no file, and so makes the link opaque.
            let split = database::split(&part.fragment, true);
            for word in split.unwrap_or_else(|| vec![part.fragment.clone()]) {
                list.push(self.without_version(word, &folders));
            }
        }
        words.extend(target.units.iter().map(|id| self.units[*id].object.clone()));
        words.append(&mut libraries);
        let language = match &*described.link.language {
            "C" => Some(Language::C),
            "CXX" => Some(Language::Cxx),
            "HIP" => Some(Language::Hip),
            _ => None,
        };
        LinkCommand {
            language,
            words,
            folders,
        }
    }

    /// A link names the project's `libx.so` as `libx.so.1.2`.
    fn without_version(&self, word: String, folders: &[PathBuf]) -> String {
        let Some((stem, _)) = word.rsplit_once(".so.") else {
            return word;
        };
        let plain = format!("{stem}.so");
        let mut paths = folders.iter().map(|folder| text(&absolute(folder, &plain)));
        paths
            .find(|path| self.by_artifact.contains_key(path))
            .unwrap_or(word)
    }

    fn add_object(&self, target: &mut Target, path: &str) {
        match self.by_object.get(path) {
            Some(unit) if !target.units.contains(unit) => target.units.push(*unit),
            Some(_) => {}
            None => target.foreign_sources.push(path.into()),
        }
    }

    /// The project's library at a path, which may carry a version that the artifact's lacks.
    fn built(&self, path: &Path) -> Option<usize> {
        let path = text(path);
        let plain = path
            .rsplit_once(".so.")
            .map(|(stem, _)| format!("{stem}.so"));
        self.by_artifact
            .get(&path)
            .or_else(|| self.by_artifact.get(&plain?))
            .copied()
    }

    fn read_link(&self, target: &mut Target, words: &[String], folder: &Path) {
        let named = words.iter().filter_map(|word| word.strip_prefix("-L"));
        let folders: Vec<PathBuf> = named.map(|path| absolute(folder, path)).collect();
        let (mut whole, mut before) = (false, "");
        for word in words {
            let name = word
                .strip_prefix("-l")
                .or((before == "-l").then_some(word))
                .filter(|name| !name.is_empty());
            let is_file = !word.starts_with('-')
                && !["-soname", "-h", "-rpath", "-rpath-link"].contains(&before);
            before = word;
            // Makefiles link in the target's folder, and Ninja at the top.
            let places = match name {
                Some(name) => libraries::candidates(name, &folders),
                None if is_file
                    && ([".a", ".so", ".o"].iter().any(|end| word.ends_with(end))
                        || word.contains(".so.")) =>
                {
                    vec![absolute(folder, word), absolute(self.build, word)]
                }
                None => {
                    whole = word == "--whole-archive" || (whole && word != "--no-whole-archive");
                    target.allows_duplicates |=
                        word.ends_with("muldefs") || word == "--allow-multiple-definition";
                    // These bring in or rename symbols in ways that no unit shows.
                    target.is_known &= !["--defsym", "--wrap", "-T", "--script", "@"]
                        .iter()
                        .any(|o| word.starts_with(o));
                    continue;
                }
            };
            if let Some(library) = places
                .iter()
                .find_map(|path| self.built(path))
                .filter(|_| !word.ends_with(".o"))
            {
                target.libraries.push((library, whole));
            } else if let Some(object) = places
                .iter()
                .map(|path| text(path))
                .find(|path| self.by_object.contains_key(&**path))
            {
                self.add_object(target, &object);
            } else {
                let found = places.into_iter().find(|path| path.is_file());
                target.is_known &= found.is_some();
                target.external.extend(found);
            }
        }
    }
}
