//! Finds and lists a library where only a step can reach it. The answer is text, and far smaller than the file.

use crate::{
    model::{Exports, External, ExternalContent, Role, SymbolStrength},
    toolchain::Command,
};

/// What [`list`] writes for an object or a library.
pub const LISTING: &str = "listing";
/// What it writes for any other file.
pub const SCRIPT: &str = "script";

/// Prints the first of these absolute paths that is a file, with the links in its folder resolved.
pub fn find_first(paths: &[String]) -> Command {
    const FIND: &str = r#"for path; do
        [ -f "$path" ] && cd -P "${path%/*}/" && printf %s "${PWD%/}/${path##*/}" && break
    done; :"#;
    Command::new(Role::Evidence, ["sh", "-c", FIND, "sh"]).args(paths)
}

pub fn list(path: &str) -> Command {
    let argv = ["sh", "-c", include_str!("list.sh"), "list", path];
    Command::new(Role::Evidence, argv)
        .bringing(LISTING)
        .bringing(SCRIPT)
}

#[derive(Debug, thiserror::Error)]
pub enum ListingError {
    #[error("the list of its symbols is damaged")]
    Damaged,
    #[error("it holds only intermediate code")]
    IntermediateCode,
}

pub fn parse(path: &str, listing: &str) -> Result<External, ListingError> {
    let mut lines = listing.lines();
    let kind = lines.next();
    let (mut soname, mut libraries) = (None, Vec::new());
    let mut exports = Exports::default();
    let mut members: Vec<(String, Exports)> = Vec::new();
    for line in lines {
        match line.split_once(' ').ok_or(ListingError::Damaged)? {
            ("soname", name) => soname = Some(name.into()),
            ("library", name) => libraries.push(name.into()),
            ("member", name) => members.push((name.into(), Exports::default())),
            (_, "__gnu_lto_slim") => return Err(ListingError::IntermediateCode),
            (letter, name) => {
                let owner = members.last_mut().map_or(&mut exports, |(_, own)| own);
                add_symbol(owner, letter, name)?;
            }
        }
    }
    let content = match kind {
        Some("object") => ExternalContent::Object(exports),
        Some("archive") => ExternalContent::archive(members),
        Some("shared") => ExternalContent::Shared {
            soname,
            libraries,
            exports,
        },
        _ => return Err(ListingError::Damaged),
    };
    Ok(External {
        path: path.into(),
        content,
    })
}

fn add_symbol(exports: &mut Exports, letter: &str, name: &str) -> Result<(), ListingError> {
    let strength = match letter {
        "D" => SymbolStrength::Strong,
        "G" => SymbolStrength::Comdat,
        "C" => SymbolStrength::Common,
        "W" => SymbolStrength::Weak,
        "U" => {
            exports.needed.push(name.into());
            return Ok(());
        }
        "hidden" => {
            let plain = name.split_once('@').map_or(name, |(plain, _)| plain);
            exports.hidden.insert(plain.into());
            return Ok(());
        }
        _ => return Err(ListingError::Damaged),
    };
    match name.split_once("@@") {
        Some((plain, version)) => {
            exports
                .default_versions
                .insert(plain.into(), version.into());
            exports.defined.insert(plain.into(), strength);
            exports
                .defined
                .insert(format!("{plain}@{version}"), strength)
        }
        None => exports.defined.insert(name.into(), strength),
    };
    Ok(())
}
