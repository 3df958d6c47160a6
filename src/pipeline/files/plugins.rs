//! The built files that the user names as plug-ins.

use std::path::{Path, PathBuf};

use super::Error;
use crate::{
    model::{Link, LinkKind, NamedPlugins, Plugin, Program},
    pipeline::paths::real_path,
};

/// Gives every program the plug-ins, which are among the links.
pub fn add_to(program: &mut Program, named: &NamedPlugins<PathBuf>) -> Result<(), Error> {
    let mut plugins = Vec::new();
    for (path, is_global) in named.iter() {
        let link = program
            .links
            .iter()
            .position(|link| is_library_at(link, path));
        let link = link.ok_or_else(|| Error::NoPlugin(path.display().to_string()))?;
        plugins.push(Plugin { link, is_global });
    }
    if !program.open_plugins(&plugins) && !named.is_empty() {
        return Err(Error::NoProgram);
    }
    Ok(())
}

fn is_library_at(link: &Link, path: &Path) -> bool {
    let is_there = |name: &String| real_path(Path::new(name)) == real_path(path);
    link.kind == LinkKind::Shared && link.name.as_ref().is_some_and(is_there)
}
