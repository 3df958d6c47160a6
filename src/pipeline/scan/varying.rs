//! A project with some functions varied. Each variant starts from the scan of the project as it is written.

use std::collections::{BTreeSet, HashSet};

use super::{
    Judgement, Keys, ToolchainScan,
    search::{self, Found},
};
use crate::{
    facts::ObservedUnit,
    model::{Cell, CellId, Files, Finding, Gap, Pattern, Selector, UnitId, Varied, edited},
    pipeline::{CellResult, Halt},
    vary::{self, Function, Variation},
};

pub struct Varying {
    /// Of the project as it is written, with the units that use the functions compiled in earnest.
    pub base: ToolchainScan,
    /// Of that scan.
    pub findings: Vec<Finding>,
    found: Found,
    /// The raw names of the functions as they are written.
    symbols: BTreeSet<String>,
    /// The units that read a declaration, or use a function without one.
    near: BTreeSet<UnitId>,
    /// Those that use a function or hold a copy. Their calls and their code are counted.
    users: BTreeSet<UnitId>,
}

/// One variant, judged.
pub struct VariedScan {
    pub scan: ToolchainScan,
    pub findings: Vec<Finding>,
    gaps: Vec<Gap>,
    varied: Varied,
    watch: Vec<Pattern>,
}

/// Why no variant can be built.
pub enum Unvaried {
    Unmatched(String),
    Halted(Halt),
}

impl Unvaried {
    pub fn cell(&self, id: &CellId) -> CellResult {
        match self {
            Self::Unmatched(why) => without_log(Varied::unmatched(id, why.clone())),
            Self::Halted(halt) => CellResult::halted(id, halt.clone(), Vec::new()),
        }
    }
}

fn without_log(cell: Cell) -> CellResult {
    let log = Vec::new();
    CellResult { cell, log }
}

impl Varying {
    pub async fn new(mut base: ToolchainScan, selectors: &[Selector]) -> Result<Self, Unvaried> {
        base.read_all().await;
        let found = search::find(&base, selectors)
            .await
            .map_err(Unvaried::Halted)?;
        let found = found.map_err(|unmatched| Unvaried::Unmatched(unmatched.to_string()))?;
        let functions = &found.functions;

        let definers: BTreeSet<UnitId> = functions.iter().flat_map(|it| it.units.clone()).collect();
        let mut symbols = symbols_in(&base, functions, &definers);
        let mut users = users_of(&base, &symbols);
        // Only a real compile tells anything of a function that nothing uses.
        for function in functions {
            if function.units.is_disjoint(&users) {
                users.extend(function.units.first());
            }
        }
        let words = functions
            .iter()
            .flat_map(Function::last_parts)
            .map(String::from)
            .collect();
        for &unit in &users {
            base.ask_about(unit, &words);
        }
        let findings = base.judge().await.findings;
        symbols.extend(symbols_in(&base, functions, &users));

        let mut near =
            search::readers_of(&base, &functions.iter().flat_map(Function::files).collect());
        near.extend(&users);
        Ok(Self {
            base,
            findings,
            found,
            symbols,
            near,
            users,
        })
    }

    /// The files that declare the functions, as they are written.
    pub fn sources(&self) -> Files {
        let names: BTreeSet<_> = self
            .found
            .functions
            .iter()
            .flat_map(Function::files)
            .collect();
        let mut sources = self.found.sources.clone();
        sources.retain(|name, _| names.contains(name));
        sources
    }

    pub fn concerns(&self, finding: &Finding) -> bool {
        finding
            .sites()
            .any(|site| self.symbols.contains(&site.symbol))
    }

    /// The error is the cell of a variant that none of the functions can have.
    pub async fn variant(
        &self,
        id: &CellId,
        specifier: Option<&str>,
    ) -> Result<VariedScan, CellResult> {
        let functions = &self.found.functions;
        let variation = Variation::of(functions, specifier);
        let mut varied = variation.record();
        if let Some(why) = variation.why_impossible() {
            return Err(without_log(varied.refused(id, why)));
        }
        let mut scan = self
            .base
            .overlaid(&edited(&self.found.sources, &variation.edits));
        let Judgement { findings, mut gaps } = scan.judge().await;
        gaps.extend(variation.gaps());
        let pairs = self
            .near
            .iter()
            .map(|id| (whole(&self.base, *id), whole(&scan, *id)));
        gaps.extend(vary::check(&variation, pairs));

        let mut symbols = symbols_in(&scan, functions, &self.users);
        symbols.extend(self.symbols.iter().cloned());
        (varied.calls_left, varied.code_bytes) = (Some(0), Some(0));
        for unit in self.users.iter().map(|id| whole(&scan, *id)) {
            let (calls, bytes) = match unit.failure {
                None if !unit.facts.is_empty() => vary::totals(functions, &symbols, &unit.facts),
                _ => (None, None),
            };
            varied.calls_left = varied.calls_left.zip(calls).map(|(all, more)| all + more);
            varied.code_bytes = varied.code_bytes.zip(bytes).map(|(all, more)| all + more);
        }
        let watch = functions.iter().flat_map(Function::patterns).collect();
        Ok(VariedScan {
            scan,
            findings,
            gaps,
            varied,
            watch,
        })
    }
}

impl VariedScan {
    /// It has the records of the functions, and of what `watch` names.
    pub fn cell(&self, id: &CellId, watch: &[Pattern]) -> CellResult {
        let watch = [watch, &self.watch].concat();
        let judgement = Judgement {
            findings: self.findings.clone(),
            gaps: self.gaps.clone(),
        };
        let mut result = super::of_judged(&self.scan, id, &watch, judgement);
        if result.cell.outcome.is_observed() {
            result.cell.varied = Some(self.varied.clone());
        }
        result
    }
}

fn whole(scan: &ToolchainScan, id: UnitId) -> ObservedUnit {
    scan.all_symbols(id)
        .unwrap_or_else(|| ObservedUnit::unread(scan.name_of(id)))
}

/// Only one unit is decoded at a time.
fn symbols_in(
    scan: &ToolchainScan,
    functions: &[Function],
    units: &BTreeSet<UnitId>,
) -> BTreeSet<String> {
    let of_unit = |id: &UnitId| vary::symbols_of(functions, &[whole(scan, *id)]);
    units.iter().flat_map(of_unit).collect()
}

fn users_of(scan: &ToolchainScan, symbols: &BTreeSet<String>) -> BTreeSet<UnitId> {
    let names: HashSet<u64> = symbols.iter().map(|raw| Keys::of(raw).name).collect();
    let uses_one = |id: &UnitId| {
        let unit = scan.symbols(*id, |_, keys| names.contains(&keys.name));
        let mut sides = unit.iter().flat_map(|unit| &unit.facts);
        sides.any(|facts| {
            facts
                .names()
                .any(|raw| symbols.contains(raw) && facts.is_used(raw))
        })
    };
    scan.units.keys().copied().filter(uses_one).collect()
}
