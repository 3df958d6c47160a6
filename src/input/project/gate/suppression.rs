//! The findings that a project has chosen to live with, each with its reason.

use std::{
    fs::File,
    io::Read,
    ops::Range,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use toml::Spanned;

use crate::{
    input::{
        config,
        project::{Error, paths::is_below},
    },
    model::{Blob, Finding, FindingKind, Pattern},
};

#[derive(Clone, Serialize)]
pub struct Suppression {
    /// Where it is written.
    pub file: PathBuf,
    pub line: usize,
    pub reason: String,
    #[serde(skip)]
    kind: Option<FindingKind>,
    #[serde(skip)]
    symbol: Option<Pattern>,
    #[serde(skip)]
    path: Option<Pattern>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    suppress: Vec<Spanned<Table>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    kind: Option<FindingKind>,
    symbol: Option<String>,
    path: Option<String>,
    #[serde(default)]
    reason: String,
}

impl Suppression {
    pub fn read_all(path: &Path) -> Result<Vec<Self>, Error> {
        let file = SuppressionFile {
            path,
            text: read_toml(path)?,
        };
        let document: Document = toml::from_str(&file.text)
            .map_err(|error| file.fault(error.span().unwrap_or(0..0), error.message().trim()))?;
        let tables = document.suppress.into_iter();
        tables.map(|table| file.suppression(table)).collect()
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        if self.kind.is_some_and(|kind| kind != finding.kind) {
            return false;
        }
        if let Some(symbol) = &self.symbol
            && !names_the_symbol(symbol, finding)
        {
            return false;
        }
        let path = self.path.as_ref();
        path.is_none_or(|path| holds_one_of_the_files(path, finding))
    }
}

/// It may be a pipe, so the limit is kept while it is read.
fn read_toml(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(Error::reading(path))?;
    let mut start = file.take(config::TOML_BYTES + 1);
    start
        .read_to_end(&mut bytes)
        .map_err(Error::reading(path))?;
    config::check_toml_size(bytes.len(), path).map_err(Error::Toml)?;
    Ok(config::text(&Blob::new(bytes)))
}

fn names_the_symbol(pattern: &Pattern, finding: &Finding) -> bool {
    let names = [&finding.symbol, &finding.source_name, &finding.display];
    names.iter().any(|name| pattern.matches(name))
}

fn holds_one_of_the_files(pattern: &Pattern, finding: &Finding) -> bool {
    let mut sites = finding.defined_by.iter().chain(&finding.needed_by);
    sites.any(|site| {
        let location = site.location.as_ref();
        is_below(pattern, &site.unit) || location.is_some_and(|at| is_below(pattern, &at.file))
    })
}

struct SuppressionFile<'a> {
    path: &'a Path,
    text: String,
}

impl SuppressionFile<'_> {
    fn suppression(&self, table: Spanned<Table>) -> Result<Suppression, Error> {
        let span = table.span();
        let table = table.into_inner();
        if table.reason.trim().is_empty() {
            return Err(self.fault(span, "a suppression needs a `reason`"));
        }
        if table.kind.is_none() && table.symbol.is_none() && table.path.is_none() {
            let cause = "a suppression needs a `kind`, a `symbol` or a `path`";
            return Err(self.fault(span, cause));
        }
        let before = self.text.bytes().take(span.start);
        Ok(Suppression {
            file: self.path.into(),
            line: 1 + before.filter(|byte| *byte == b'\n').count(),
            reason: table.reason,
            kind: table.kind,
            symbol: self.pattern(table.symbol, &span)?,
            path: self.pattern(table.path, &span)?,
        })
    }

    fn pattern(&self, text: Option<String>, span: &Range<usize>) -> Result<Option<Pattern>, Error> {
        let pattern = text.map(|text| text.parse::<Pattern>()).transpose();
        pattern.map_err(|error| self.fault(span.clone(), &error.to_string()))
    }

    fn fault(&self, span: Range<usize>, cause: &str) -> Error {
        Error::Toml(config::Error::at(self.path, &self.text, span, cause))
    }
}
