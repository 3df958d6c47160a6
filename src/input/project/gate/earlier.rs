//! An earlier scan, to tell what has changed since.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;

use super::baseline::check_format;
use crate::{
    input::project::{Error, reading::read_json},
    model::{Finding, Inventory},
};

#[derive(Deserialize)]
#[serde(expecting = "what `linkfarm scan --json` prints")]
pub struct Earlier {
    /// How the user named its file.
    #[serde(skip)]
    pub name: String,
    format: u32,
    pub complete: bool,
    findings: Vec<Finding>,
    #[serde(default)]
    baselined: Vec<Finding>,
    #[serde(default)]
    suppressed: Vec<Finding>,
    /// By toolchain. The first release wrote none.
    #[serde(default)]
    pub inventories: BTreeMap<String, Inventory>,
}

impl Earlier {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let scan: Self = read_json(path)?;
        check_format(path, scan.format)?;
        let name = path.display().to_string();
        Ok(Self { name, ..scan })
    }

    /// Those that were set aside too.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> + Clone {
        let aside = self.baselined.iter().chain(&self.suppressed);
        self.findings.iter().chain(aside)
    }
}
