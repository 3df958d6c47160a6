//! The findings of an earlier scan, which a later one does not report again.

use std::{collections::HashMap, path::Path};

use serde::Deserialize;

use crate::{
    binary::names,
    input::project::{Error, error::read_json},
    model::{Finding, FindingKind, Fingerprint, Side, short},
};

/// Names a finding for as long as its cause lasts, wherever its lines move.
pub fn fingerprint(kind: FindingKind, side: Side, symbol: &str) -> String {
    let parts: [&str; 3] = [kind.into(), side.into(), &names::constructor_family(symbol)];
    short(Fingerprint::default().add_all(parts).finish())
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
}

#[derive(Default)]
pub struct Baseline {
    /// By fingerprint.
    was_latent: HashMap<String, bool>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let scan: EarlierScan = read_json(path)?;
        if scan.format != 1 {
            let format = scan.format;
            return Err(Error::File {
                path: path.into(),
                cause: format!("it has format {format}, and this linkfarm reads format 1"),
            });
        }
        let mut was_latent = HashMap::new();
        for finding in scan.findings.into_iter().chain(scan.baselined) {
            let key = fingerprint(finding.kind, finding.side, &finding.symbol);
            was_latent.insert(key, finding.latent);
        }
        Ok(Self { was_latent })
    }

    /// A latent finding that has since done its harm is news.
    pub fn covers(&self, finding: &Finding) -> bool {
        let key = fingerprint(finding.kind, finding.side, &finding.symbol);
        match self.was_latent.get(&key) {
            Some(true) => finding.latent,
            Some(false) => true,
            None => false,
        }
    }
}
