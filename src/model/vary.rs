//! Giving functions a variant's specifier, in sources that do not ask for it.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Blob, Cell, CellId, Files, IdError, Location, Matrix, Outcome, Pattern, Run};

/// The variant that has no specifier, and so changes no function.
pub const AS_WRITTEN: &str = "as-written";

const FORCED: &str = "always_inline:";

/// One entry of `vary`.
#[derive(Clone, Debug)]
pub enum Selector {
    /// A qualified name, which may have its parameters, or a glob.
    Name(Pattern),
    /// A line of a declaration or a definition.
    Line(Location),
    /// Every `always_inline` function that is defined in this folder, file or glob.
    Forced(Pattern),
}

#[derive(Debug, thiserror::Error)]
pub enum SelectorError {
    #[error("`{0}` names no function: write a name, a glob, FILE:LINE or always_inline:PATH")]
    Malformed(String),
    #[error(transparent)]
    Glob(#[from] IdError),
}

impl FromStr for Selector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let malformed = || SelectorError::Malformed(text.into());
        let text = text.trim();
        if let Some(path) = text.strip_prefix(FORCED)
            && !path.starts_with(':')
        {
            let path = path.trim_start_matches("./").trim_end_matches('/');
            return Ok(Self::Forced(
                if path.is_empty() { "." } else { path }.parse()?,
            ));
        }
        match text.rsplit_once(':') {
            Some((file, line)) if !file.ends_with(':') => {
                let line = line.parse().map_err(|_| malformed())?;
                super::location(file, line)
                    .map(Self::Line)
                    .ok_or_else(malformed)
            }
            _ if text.is_empty() => Err(malformed()),
            _ => Ok(Self::Name(text.trim_start_matches("::").parse()?)),
        }
    }
}

impl Selector {
    /// With its file or folder under the name that `rename` gives, if it gives one.
    pub fn with_path(&self, rename: impl Fn(&str) -> Option<String>) -> Self {
        let text = match self {
            Self::Name(_) => None,
            Self::Line(at) => rename(&at.file).map(|file| format!("{file}:{}", at.line)),
            Self::Forced(path) => rename(path.as_str()).map(|path| format!("{FORCED}{path}")),
        };
        let renamed = text.and_then(|text| text.parse().ok());
        renamed.unwrap_or_else(|| self.clone())
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(pattern) => write!(f, "{pattern}"),
            Self::Line(location) => write!(f, "{location}"),
            Self::Forced(path) => write!(f, "{FORCED}{path}"),
        }
    }
}

/// What `vary` did in one cell, and what that came to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Varied {
    pub functions: Vec<VariedFunction>,
    /// How the files that were compiled differ from the user's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// The calls to these functions that the output still makes. Null where they could not be counted.
    pub calls_left: Option<u32>,
    /// The size of the machine code. Null where a unit did not compile, or no code was generated yet.
    pub code_bytes: Option<u64>,
}

impl Varied {
    /// The cell of a `vary` that gives no function.
    pub fn unmatched(id: &CellId, why: String) -> Cell {
        Cell {
            varied: Some(Self::default()),
            ..Cell::bare(id.clone(), Outcome::Indeterminate, Some(why))
        }
    }

    /// The cell of a variant that none of the functions can have.
    pub fn refused(self, id: &CellId, why: String) -> Cell {
        Cell {
            varied: Some(self),
            ..Cell::bare(id.clone(), Outcome::Unsupported, Some(why))
        }
    }
}

impl Matrix {
    /// What `vary` is tried with unless a list is given.
    pub fn variants_to_vary(&self) -> Vec<String> {
        let others = self
            .default_variants
            .iter()
            .filter(|name| *name != AS_WRITTEN);
        [AS_WRITTEN.into()]
            .into_iter()
            .chain(others.cloned())
            .collect()
    }
}

impl Run {
    /// The reason, if a case's `vary` came to nothing in every cell that tried it. The request is then at fault.
    pub fn why_nothing_was_varied(&self) -> Option<&str> {
        // The other shards may have had more luck.
        if self.selection.shard.is_some() {
            return None;
        }
        let mut cases = self.cells.chunk_by(|a, b| a.id.case == b.id.case);
        cases.find_map(why_nothing_was_varied_in)
    }
}

/// `cells` are those of one case.
fn why_nothing_was_varied_in(cells: &[Cell]) -> Option<&str> {
    let tried = cells.iter().filter(|cell| cell.varied.is_some());
    let (built, unbuilt): (Vec<&Cell>, Vec<&Cell>) =
        tried.partition(|cell| cell.outcome.is_observed());
    if built.iter().any(|cell| cell.id.variant != AS_WRITTEN) {
        return None;
    }
    // A selector that one cell could not match is sound if another cell matched it.
    let has_unmatched = unbuilt
        .iter()
        .any(|cell| cell.outcome == Outcome::Indeterminate);
    if has_unmatched && !built.is_empty() {
        return None;
    }
    unbuilt.first()?.reason.as_deref()
}

impl Cell {
    /// The files that it was built from, given those of its case.
    pub fn sources(&self, of_case: &Files) -> Files {
        let mut files = of_case.clone();
        if let Some(varied) = &self.varied {
            files.extend(edited(of_case, &varied.edits));
        }
        files
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct VariedFunction {
    /// The qualified name, without inline namespaces.
    pub name: String,
    pub defined_at: Location,
    /// Its other declarations.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declared_at: Vec<Location>,
    /// What the source gives it of `static`, `inline`, `always_inline` and `noinline`.
    pub written: Vec<String>,
    /// Why it is inline whatever its specifier.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inline_anyway: Option<String>,
    /// Why this cell has it as it is written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
}

/// One change to a source file. It moves no line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Edit {
    pub file: String,
    /// Where it starts, in bytes.
    pub offset: usize,
    /// How many bytes go.
    pub length: usize,
    /// What takes their place.
    pub text: String,
}

/// The files that the edits change, as they are afterwards. An edit that does not fit is left out.
pub fn edited(files: &Files, edits: &[Edit]) -> Files {
    let mut sorted: Vec<&Edit> = edits.iter().collect();
    sorted.sort();
    let mut changed = Files::new();
    for edits in sorted.chunk_by(|a, b| a.file == b.file) {
        let Some((path, original)) = files.get_key_value(&edits[0].file) else {
            continue;
        };
        let (old, mut new, mut copied) = (original.bytes(), Vec::new(), 0);
        for edit in edits {
            let end = edit.offset.saturating_add(edit.length);
            if copied <= edit.offset && end <= old.len() {
                new.extend_from_slice(&old[copied..edit.offset]);
                new.extend_from_slice(edit.text.as_bytes());
                copied = end;
            }
        }
        new.extend_from_slice(&old[copied..]);
        if new != old {
            changed.insert(path.clone(), Blob::new(new));
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_told_from_the_others() {
        let form = |text: &str| match text.parse() {
            Ok(Selector::Name(name)) => format!("name {name}"),
            Ok(Selector::Line(line)) => format!("line {line}"),
            Ok(Selector::Forced(path)) => format!("forced {path}"),
            Err(_) => "error".into(),
        };
        assert_eq!(form("::geo::*"), "name geo::*");
        assert_eq!(form("always_inline::f"), "name always_inline::f");
        assert_eq!(form("f(std::string)"), "name f(std::string)");
        assert_eq!(form("./src/a.c:12"), "line src/a.c:12");
        assert_eq!(form("always_inline:./include/"), "forced include");
        assert_eq!(form("always_inline:"), "forced .");
        for bad in ["", "a.c:0", "a.c:", "a.c:x", ":1", "geo:f", "[a"] {
            assert_eq!(form(bad), "error", "{bad}");
        }
    }
}
