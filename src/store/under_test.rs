//! Gives a run of an earlier release what reports now need: the symbols under test, and their spellings.

use std::collections::BTreeMap;

use itertools::Itertools;
use toml::{Table, Value};

use super::{Result, Store, files_of_case};
use crate::{
    facts::UnderTest,
    input::config::{self, CASE_FILE, MATRIX_FILE},
    model::{Files, Run},
};

impl Store {
    /// [`Store::load`], for a run that is to be shown. The stored run stays as it is.
    pub fn load_for_reports(&self, id: &str) -> Result<Run> {
        let mut run = self.load(id)?;
        if run.cases.values().all(|case| case.under_test.is_some()) {
            return Ok(run);
        }
        // Without its sources a run is shown by the names of its variants. Its pages say what is damaged.
        let sources = self.sources(id).unwrap_or_default();
        let matrix = table(&sources, MATRIX_FILE);
        for (name, cells) in run.cells.iter().into_group_map_by(|cell| &cell.id.case) {
            let Some(record) = run.cases.get_mut(name) else {
                continue;
            };
            let mut files = files_of_case(&sources, name);
            let case = table(&files, CASE_FILE);
            files.retain(|path, _| !path.ends_with(".toml"));
            let under_test = UnderTest::find(&files, case.contains_key("watch"), &cells);
            record.spellings = under_test.spellings(&specifiers(&matrix, &case), &cells);
            record.under_test = Some(under_test.symbols);
        }
        Ok(run)
    }
}

fn table(files: &Files, path: &str) -> Table {
    let table = files
        .get(path)
        .and_then(|blob| config::text(blob).parse().ok());
    table.unwrap_or_default()
}

/// A stored matrix spells out every variant, and a case's own hide those.
fn specifiers(matrix: &Table, case: &Table) -> BTreeMap<String, String> {
    let tables = [matrix, case].map(|file| file.get("variant").and_then(Value::as_table));
    let variants: BTreeMap<&String, &Value> = tables.into_iter().flatten().flatten().collect();
    variants
        .into_iter()
        .filter_map(|(name, variant)| {
            Some((name.clone(), variant.get("specifier")?.as_str()?.to_owned()))
        })
        .collect()
}
