//! The findings of an earlier scan, which a later one does not report again.

use std::{collections::HashMap, path::Path};

use serde::Deserialize;

use crate::{
    binary::names,
    input::project::{Error, reading::read_json},
    model::{Finding, FindingKind, Fingerprint, Parties, Side, SymbolSite, short},
};

/// Names a finding for as long as its cause lasts, wherever its lines move.
pub fn fingerprint(kind: FindingKind, side: Side, symbol: &str) -> String {
    let parts: [&str; 3] = [kind.into(), side.into(), &names::constructor_family(symbol)];
    short(Fingerprint::default().add_all(parts).finish())
}

/// The same for a further finding of that kind and name, by its target and its first unit.
pub fn fingerprint_of_namesake(finding: &Finding) -> String {
    let units = finding.sites().map(|site| &site.unit);
    let mut whole = Fingerprint::default();
    whole.add(fingerprint(finding.kind, finding.side, &finding.symbol));
    whole.add(finding.target.as_deref().unwrap_or_default());
    short(whole.add_all(units.take(1)).finish())
}

#[derive(Deserialize)]
#[serde(expecting = "what `linkfarm scan --json` prints")]
struct EarlierScan {
    format: u32,
    findings: Vec<EarlierFinding>,
    #[serde(default)]
    baselined: Vec<EarlierFinding>,
}

#[derive(Deserialize)]
struct EarlierFinding {
    kind: FindingKind,
    side: Side,
    symbol: String,
    latent: bool,
    target: Option<String>,
    #[serde(default)]
    needed_by: Vec<SymbolSite>,
    #[serde(default)]
    defined_by: Vec<SymbolSite>,
}

impl EarlierFinding {
    fn parties(&self) -> Parties<'_> {
        Parties {
            target: self.target.as_deref(),
            needed_by: &self.needed_by,
            defined_by: &self.defined_by,
        }
    }
}

#[derive(Default)]
pub struct Baseline {
    /// By fingerprint.
    known: HashMap<String, Vec<EarlierFinding>>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let scan: EarlierScan = read_json(path)?;
        check_format(path, scan.format)?;
        let mut known: HashMap<_, Vec<_>> = HashMap::new();
        for finding in scan.findings.into_iter().chain(scan.baselined) {
            let key = fingerprint(finding.kind, finding.side, &finding.symbol);
            known.entry(key).or_default().push(finding);
        }
        Ok(Self { known })
    }

    /// A latent finding that has since done its harm is news.
    pub fn covers(&self, finding: &Finding) -> bool {
        let key = fingerprint(finding.kind, finding.side, &finding.symbol);
        self.known.get(&key).into_iter().flatten().any(|earlier| {
            (finding.latent || !earlier.latent) && !finding.is_apart_from(earlier.parties())
        })
    }
}

pub(super) fn check_format(path: &Path, format: u32) -> Result<(), Error> {
    if format != 1 {
        return Err(Error::File {
            path: path.into(),
            cause: format!("it has format {format}, and this linkfarm reads format 1"),
        });
    }
    Ok(())
}
