//! Imports run one way, as `docs/architecture.md` lays them out.

use std::{fs, path::Path};

use regex::Regex;

use crate::support::repository;

/// The folders of the manual's table, from the top.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+)(?:/|\.rs)` \|").unwrap();
    row.captures_iter(&page).map(|row| row[1].into()).collect()
}

/// Each file of a layer, without its tests.
fn sources_of(layer: &str) -> Vec<(String, String)> {
    let folder = repository("src").join(layer);
    let root = if folder.is_dir() {
        folder
    } else {
        folder.with_extension("rs")
    };
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(root) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") || is_for_tests(&path) {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        sources.push((path.display().to_string(), code.into()));
    }
    assert!(!sources.is_empty(), "{layer} has no code");
    sources
}

fn is_for_tests(path: &Path) -> bool {
    let within = path.strip_prefix(repository("src")).unwrap();
    let names = ["tests", "tests.rs", "oracle", "sample.rs"];
    within
        .iter()
        .any(|part| names.iter().any(|name| part == *name))
}

/// The first word of each path that starts at the crate's root.
fn imported_layers(code: &str) -> Vec<&str> {
    let mut layers = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let Some(group) = rest.strip_prefix('{') else {
            layers.push(first_word(rest));
            continue;
        };
        layers.push(first_word(group));
        let mut depth = 0;
        for (at, character) in group.char_indices() {
            match character {
                '{' => depth += 1,
                '}' if depth == 0 => break,
                '}' => depth -= 1,
                ',' if depth == 0 => layers.push(first_word(&group[at + 1..])),
                _ => {}
            }
        }
    }
    layers.retain(|layer| !layer.is_empty());
    layers
}

fn first_word(text: &str) -> &str {
    let mut words = text.trim_start().split(|c: char| !c.is_alphanumeric());
    words.next().unwrap()
}

#[test]
fn a_folder_imports_only_from_those_above_it() {
    let layers = layers();
    assert!(layers.len() > 10, "{layers:?}");
    let mut imports = 0;
    for (place, layer) in layers.iter().enumerate() {
        let mut allowed: Vec<&str> = layers[..=place].iter().map(String::as_str).collect();
        if layer == "engine" {
            allowed = vec!["sync", "model", "engine"];
        }
        for (path, code) in sources_of(layer) {
            for imported in imported_layers(&code) {
                assert!(allowed.contains(&imported), "{path} imports {imported}");
                imports += 1;
            }
        }
    }
    assert!(imports > 100);
}

#[test]
fn only_the_toolchain_folder_names_a_compiler_family() {
    let family = Regex::new(r"\bFamily::[A-Z][a-z]").unwrap();
    for layer in layers() {
        let mut sources = sources_of(&layer);
        // Users write flags for one family in tables that are named after it.
        sources.retain(|(path, _)| !path.ends_with("config/syntax/flags.rs"));
        let naming = sources.iter().find(|(_, code)| family.is_match(code));
        assert_eq!(
            naming.is_some(),
            layer == "toolchain",
            "{layer}: {:?}",
            naming.map(|(path, _)| path)
        );
    }
}
