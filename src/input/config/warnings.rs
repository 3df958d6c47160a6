//! What is allowed in a case and yet is seldom meant.

use super::folder::unit_paths;
use crate::model::{Case, Scope, text::and_list};

pub fn about(case: &Case) -> Vec<String> {
    let name = &case.name;
    let mut warnings = Vec::new();
    let idle: Vec<&String> = unit_paths(&case.files)
        .filter(|path| case.unit(path).is_none() && !may_be_included(case, path))
        .collect();
    if !idle.is_empty() {
        warnings.push(format!("{name}: no target builds {}", and_list(idle)));
    }
    if let Some(level) = own_optimisation_level(case) {
        warnings.push(format!(
            "{name}: its flag {level} overrides the level of every profile"
        ));
    }
    warnings
}

fn may_be_included(case: &Case, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    case.files
        .values()
        .any(|blob| memchr::memmem::find(blob.bytes(), name.as_bytes()).is_some())
}

fn own_optimisation_level(case: &Case) -> Option<&String> {
    let lists = case.flags.0.get(&Scope::All)?;
    let mut flags = lists.flags.iter().chain(&lists.compile_flags);
    flags.rfind(|flag| flag.starts_with("-O"))
}
