//! What is allowed in a case and yet is seldom meant.

use crate::model::{Case, Language, Scope, text::and_list};

pub fn about(case: &Case) -> Vec<String> {
    let mut warnings = Vec::new();
    let is_included = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path);
        case.files
            .values()
            .any(|blob| memchr::memmem::find(blob.bytes(), name.as_bytes()).is_some())
    };
    let sources = case
        .files
        .keys()
        .filter(|path| Language::of(path).is_some());
    let idle: Vec<&String> = sources
        .filter(|path| case.unit(path).is_none() && !is_included(path))
        .collect();
    if !idle.is_empty() {
        warnings.push(format!(
            "{}: no target builds {}",
            case.name,
            and_list(idle)
        ));
    }
    let flags = case
        .flags
        .0
        .get(&Scope::All)
        .into_iter()
        .flat_map(|lists| lists.flags.iter().chain(&lists.compile_flags));
    if let Some(level) = flags.rev().find(|flag| flag.starts_with("-O")) {
        warnings.push(format!(
            "{}: its flag {level} overrides the level of every profile",
            case.name
        ));
    }
    warnings
}
