//! What a case's rules speak of beyond the cells that are being accepted.

use std::collections::BTreeSet;

use crate::{
    input::config::Selected,
    model::{Cell, CellId, Matrix, Outcome, Pattern, Rule, Run},
    store::{synthesis::version, verdict::applies},
};

pub struct Coverage<'a> {
    pub run: &'a Run,
    /// Those that are being accepted. They are all of one case.
    pub cells: &'a [&'a Cell],
}

/// Something that a rule speaks of and no accepted cell has.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Unseen {
    Variant(String),
    Profile(String),
    /// Which toolchains have a version cannot be told without building them.
    Toolchain,
}

impl Unseen {
    /// The cells that are like `id`, but have the unseen thing.
    fn cells_like(&self, id: &CellId, matrix: &Matrix) -> Vec<CellId> {
        let mut like = id.clone();
        match self {
            Self::Variant(name) => like.variant = name.clone(),
            Self::Profile(name) => like.profile = name.clone(),
            Self::Toolchain => {
                let toolchains = matrix.toolchains.keys().cloned();
                let cells = toolchains.map(|toolchain| CellId {
                    toolchain,
                    ..id.clone()
                });
                return cells.collect();
            }
        }
        vec![like]
    }
}

impl Coverage<'_> {
    /// The cells that are not being accepted and must keep their verdicts: the rest of the run, the rest of a
    /// bare run, and those that the case's rules speak of.
    pub fn other_cells(&self, matrix: &Matrix, selected: &Selected) -> Vec<CellId> {
        let mut others: BTreeSet<CellId> = selected.cells.iter().cloned().collect();
        let rules = selected.cases.iter().flat_map(|case| &case.rules);
        let unseen: BTreeSet<Unseen> = rules.flat_map(|rule| self.unseen_in(rule)).collect();
        for unseen in &unseen {
            for cell in self.cells {
                others.extend(unseen.cells_like(&cell.id, matrix));
            }
        }
        for cell in &self.run.cells {
            if !selected.folders.contains_key(&cell.id.case) {
                continue;
            }
            if cell.outcome == Outcome::Unsupported {
                others.remove(&cell.id);
            } else {
                others.insert(cell.id.clone());
            }
        }
        for cell in self.cells {
            others.remove(&cell.id);
        }
        others.into_iter().collect()
    }

    /// Whether the accepted cells are all that `rule` speaks of. The versions of `others` are not known.
    pub fn covers(&self, rule: &Rule, others: &[CellId]) -> bool {
        if !self.unseen_in(rule).is_empty() {
            return false;
        }
        let for_any_version = Rule {
            version: None,
            ..rule.clone()
        };
        !others.iter().any(|id| applies(&for_any_version, id, ""))
    }

    fn unseen_in(&self, rule: &Rule) -> Vec<Unseen> {
        let mut unseen = Vec::new();
        for pattern in &rule.variant {
            if !self.has_match(pattern, |id| &id.variant) {
                unseen.push(Unseen::Variant(pattern.to_string()));
            }
        }
        for pattern in &rule.profile {
            if !self.has_match(pattern, |id| &id.profile) {
                unseen.push(Unseen::Profile(pattern.to_string()));
            }
        }
        if !self.has_toolchains_of(rule) {
            unseen.push(Unseen::Toolchain);
        }
        unseen
    }

    /// Whether there is a cell of each toolchain that the rule names, and one of a version that it means.
    fn has_toolchains_of(&self, rule: &Rule) -> bool {
        let mut named = rule.toolchain.iter().filter(|name| name.is_literal());
        if !named.all(|name| self.has_match(name, |id| &id.toolchain)) {
            return false;
        }
        let columns = Rule {
            toolchain: rule.toolchain.clone(),
            version: rule.version.clone(),
            ..Rule::default()
        };
        let mut ids = self.cells.iter().map(|cell| &cell.id);
        ids.any(|id| applies(&columns, id, version(id, &self.run.toolchains)))
    }

    fn has_match(&self, pattern: &Pattern, axis: fn(&CellId) -> &String) -> bool {
        let mut cells = self.cells.iter();
        cells.any(|cell| pattern.matches(axis(&cell.id)))
    }
}
