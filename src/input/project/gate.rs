//! Which findings fail a scan: those that neither a baseline nor a suppression covers.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::{Error, read, read_json};
use crate::{
    binary::names,
    model::{Finding, FindingKind, Fingerprint, Pattern, Side, short},
};

/// Names a finding for as long as its cause lasts, wherever its lines move.
pub fn fingerprint(kind: FindingKind, side: Side, symbol: &str) -> String {
    let parts: [&str; 3] = [kind.into(), side.into(), &names::constructor_family(symbol)];
    short(Fingerprint::default().add_all(parts).finish())
}

/// The findings of an earlier scan, each with whether it was latent.
#[derive(Default)]
pub struct Baseline(HashMap<String, bool>);

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(expecting = "what `linkfarm scan --json` prints")]
        struct Earlier {
            format: u32,
            findings: Vec<Known>,
            #[serde(default)]
            baselined: Vec<Known>,
        }
        #[derive(Deserialize)]
        struct Known {
            kind: FindingKind,
            side: Side,
            symbol: String,
            latent: bool,
        }
        let Earlier {
            format,
            findings,
            baselined,
        } = read_json(path)?;
        if format != 1 {
            let cause = format!("it has format {format}, and this linkfarm reads format 1");
            return Err(Error::File {
                path: path.into(),
                cause,
            });
        }
        let known = findings.into_iter().chain(baselined);
        Ok(Self(
            known
                .map(|known| {
                    (
                        fingerprint(known.kind, known.side, &known.symbol),
                        known.latent,
                    )
                })
                .collect(),
        ))
    }

    /// A latent finding that has since done its harm is news.
    pub fn covers(&self, finding: &Finding) -> bool {
        let was_latent = self
            .0
            .get(&fingerprint(finding.kind, finding.side, &finding.symbol));
        was_latent.is_some_and(|was_latent| finding.latent || !was_latent)
    }
}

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

impl Suppression {
    pub fn read_all(file: &Path) -> Result<Vec<Self>, Error> {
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
        let bytes = read(file)?;
        let text = String::from_utf8_lossy(&bytes);
        let line = |offset: usize| {
            1 + text
                .bytes()
                .take(offset)
                .filter(|byte| *byte == b'\n')
                .count()
        };
        let fault = |offset, cause: &str| Error::Line {
            path: file.into(),
            line: line(offset),
            cause: cause.into(),
        };
        let document: Document = toml::from_str(&text).map_err(|error| {
            fault(
                error.span().map_or(0, |span| span.start),
                error.message().trim(),
            )
        })?;
        let suppression = |table: Spanned<Table>| {
            let (
                start,
                Table {
                    kind,
                    symbol,
                    path,
                    reason,
                },
            ) = (table.span().start, table.into_inner());
            if reason.trim().is_empty() {
                return Err(fault(start, "a suppression needs a `reason`"));
            }
            if kind.is_none() && symbol.is_none() && path.is_none() {
                return Err(fault(
                    start,
                    "a suppression needs a `kind`, a `symbol` or a `path`",
                ));
            }
            let pattern = |text: Option<String>| {
                text.map(|text| {
                    text.parse::<Pattern>()
                        .map_err(|error| fault(start, &error.to_string()))
                })
                .transpose()
            };
            Ok(Self {
                file: file.into(),
                line: line(start),
                reason,
                kind,
                symbol: pattern(symbol)?,
                path: pattern(path)?,
            })
        };
        document.suppress.into_iter().map(suppression).collect()
    }

    pub fn covers(&self, finding: &Finding) -> bool {
        let names = [&finding.symbol, &finding.source_name, &finding.display];
        let parties = finding.defined_by.iter().chain(&finding.needed_by);
        let mut files = parties.flat_map(|party| {
            party
                .location
                .iter()
                .map(|at| &at.file)
                .chain([&party.unit])
        });
        self.kind.is_none_or(|kind| kind == finding.kind)
            && self
                .symbol
                .as_ref()
                .is_none_or(|symbol| names.iter().any(|name| symbol.matches(name)))
            && self.path.as_ref().is_none_or(|path| {
                files.any(|file| {
                    Path::new(file).ancestors().any(|up| {
                        up == Path::new(path.as_str()) || path.matches(&up.to_string_lossy())
                    })
                })
            })
    }
}
