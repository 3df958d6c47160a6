//! What the files that CMake generates for Make and Ninja tell of the targets.

use std::{collections::HashMap, fs, mem, path::Path};

use crate::{
    input::project::{
        Error,
        line::Line,
        links::Label,
        paths::{absolute, text},
        reading::read_text,
    },
    model::text::file_name,
};

const CACHE: &str = "CMakeCache.txt";

pub fn configured(build: &Path) -> bool {
    build.join(CACHE).is_file()
}

pub fn cached_value(build: &Path, name: &str) -> Option<String> {
    let cache = read_text(&build.join(CACHE)).ok()?;
    let mut lines = cache.lines();
    let typed = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    Some(typed.split_once('=')?.1.into())
}

/// The commands with which a makefile makes one target.
pub struct LinkScript {
    pub name: String,
    pub lines: Vec<Line>,
    /// The names of other targets.
    pub dependencies: Vec<String>,
}

/// Empty unless CMake has written makefiles here.
pub fn link_scripts(build: &Path) -> Result<Vec<LinkScript>, Error> {
    let makefile = build.join("CMakeFiles/Makefile2");
    if !makefile.is_file() {
        return Ok(Vec::new());
    }
    let mut dependencies = dependencies_in_makefile(&read_text(&makefile)?);
    let mut scripts = Vec::new();
    // A target that the project no longer has leaves its script behind, but is not on this list.
    for folder in read_text(&build.join("CMakeFiles/TargetDirectories.txt"))?.lines() {
        let path = Path::new(folder).join("link.txt");
        let (Some(name), Some(runs_in)) = (target_of(folder), path.ancestors().nth(3)) else {
            continue;
        };
        if !path.is_file() {
            continue;
        }
        let mut script = read_text(&path)?;
        let device_link = path.with_file_name("dlink.txt");
        if device_link.is_file() {
            script = format!("{}\n{script}", read_text(&device_link)?);
        }
        let lines = script.lines();
        scripts.push(LinkScript {
            name: name.into(),
            lines: lines
                .map(|line| Line::of_text(runs_in.into(), line))
                .collect(),
            dependencies: dependencies.remove(name).unwrap_or_default(),
        });
    }
    Ok(scripts)
}

/// The target whose folder this is.
fn target_of(folder: &str) -> Option<&str> {
    file_name(folder).strip_suffix(".dir")
}

/// Reads rules such as `CMakeFiles/a.dir/all: sub/CMakeFiles/b.dir/all`.
pub(super) fn dependencies_in_makefile(makefile: &str) -> HashMap<String, Vec<String>> {
    let mut dependencies: HashMap<_, Vec<_>> = HashMap::new();
    for line in makefile.lines() {
        if let Some((user, used)) = line.split_once("/all: ")
            && let Some(user) = target_of(user)
            && let Some(used) = used.strip_suffix("/all").and_then(target_of)
        {
            dependencies
                .entry(user.into())
                .or_default()
                .push(used.into());
        }
    }
    dependencies
}

/// Empty unless the generator is Ninja Multi-Config.
pub fn ninja_configurations(build: &Path) -> Vec<String> {
    if fs::metadata(build.join("CMakeFiles/common.ninja")).is_err() {
        return Vec::new();
    }
    let list = cached_value(build, "CMAKE_CONFIGURATION_TYPES").unwrap_or_default();
    let mut names: Vec<String> = list.split(';').map(String::from).collect();
    // A project may set the list without the cache, so the files have the last word.
    let entries = fs::read_dir(build).into_iter().flatten().flatten();
    let files = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let written = files.filter_map(|file| {
        let name = file.strip_prefix("build-")?.strip_suffix(".ninja")?;
        Some(name.to_owned())
    });
    let mut written: Vec<String> = written.collect();
    written.sort();
    names.retain(|name| written.contains(name));
    if names.is_empty() { written } else { names }
}

/// Empty unless CMake wrote the build's Ninja files.
pub fn labels_for_ninja(build: &Path) -> Result<Vec<Label>, Error> {
    if !configured(build) {
        return Ok(Vec::new());
    }
    let configurations = ninja_configurations(build);
    if configurations.is_empty() {
        let manifest = read_text(&build.join("build.ninja"))?;
        return Ok(labels_in(&manifest, build, None));
    }
    let mut labels = Vec::new();
    for name in &configurations {
        let manifest = read_text(&build.join(format!("CMakeFiles/impl-{name}.ninja")))?;
        let one_of_several = (configurations.len() > 1).then_some(name.as_str());
        labels.extend(labels_in(&manifest, build, one_of_several));
    }
    Ok(labels)
}

/// CMake writes each edge on one line, and among a link's variables the folder of its target.
pub(super) fn labels_in(manifest: &str, build: &Path, configuration: Option<&str>) -> Vec<Label> {
    let mut labels = Vec::new();
    let mut link = None;
    for line in manifest.lines() {
        if let Some(edge) = line.strip_prefix("build ") {
            link = edge.contains("_LINKER__").then_some(edge);
        } else if let Some(folder) = line.strip_prefix("  OBJECT_DIR = ")
            && let Some(name) = folder.trim_matches('"').rsplit('/').find_map(target_of)
            && let Some(edge) = link.take()
        {
            let words = words_of_edge(edge);
            let placed = |word: &String| text(&absolute(build, word));
            let ordered_before = words.iter().skip_while(|word| *word != "||").skip(1);
            labels.extend(words.first().map(|output| Label {
                file: placed(output),
                name: name.into(),
                configuration: configuration.map(String::from),
                dependencies: ordered_before.map(placed).collect(),
            }));
        }
    }
    labels
}

/// In Ninja, `$` keeps a space or a colon from ending a path.
fn words_of_edge(edge: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let mut letters = edge.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '$' => word.extend(letters.next()),
            ' ' | ':' => words.push(mem::take(&mut word)),
            _ => word.push(letter),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_link_in_ninja_tells_its_target_and_what_comes_before_it() {
        let manifest = "build s/a.o: C_COMPILER__x_ a.c\n  OBJECT_DIR = s/CMakeFiles/x.dir\n\
            build my$ s/libx.a: C_STATIC_LIBRARY_LINKER__x_ s/a.o | y || libz.a\n  \
            OBJECT_DIR = \"my s/CMakeFiles/x.dir/Debug\"\n";
        let [label] = &labels_in(manifest, Path::new("/b"), None)[..] else {
            panic!("one link has one label");
        };
        assert_eq!((&*label.file, &*label.name), ("/b/my s/libx.a", "x"));
        assert_eq!(label.dependencies, ["/b/libz.a"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_file_panics(file in "(build |_LINKER__|  OBJECT_DIR = |a\\.dir|/all|: |\\|\\| |\\$|\n|\u{e9}){0,16}") {
            labels_in(&file, Path::new("/b"), None);
            dependencies_in_makefile(&file);
        }
    }
}
