//! One cell on its way to a bug report: its story, and the files that repeat it without linkfarm.

pub mod bug;
pub mod dockerfile;
pub mod nearest;
pub mod script;
pub mod steps;
pub mod why;

use crate::model::{Cell, Finding, Role, Run, StepLog, SymbolRecord, ToolchainRecord};

/// A cell, with the run that holds it and the steps that built it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub run: &'a Run,
    pub cell: &'a Cell,
    pub log: &'a [StepLog],
}

impl<'a> Subject<'a> {
    pub fn toolchain(&self) -> Option<&'a ToolchainRecord> {
        self.run.toolchains.get(&self.cell.id.toolchain)
    }

    /// Such as `gcc 12.2.0`.
    pub fn compiler(&self) -> String {
        self.toolchain()
            .map_or_else(|| self.cell.id.toolchain.clone(), ToolchainRecord::label)
    }

    /// The steps that a person would type.
    pub fn steps(&self) -> impl Iterator<Item = &'a StepLog> + use<'a> {
        self.log.iter().filter(|step| step.role != Role::Evidence)
    }

    /// The toolchains that ran a step: those that single units name, then the cell's own.
    pub fn toolchains(&self) -> Vec<&'a str> {
        let own = self.cell.id.toolchain.as_str();
        let others = self
            .steps()
            .map(|step| step.toolchain.as_str())
            .filter(|name| *name != own);
        super::grid::distinct(others.chain([own]))
    }

    /// The findings that have done harm, else the latent ones.
    pub fn findings(&self) -> Vec<&'a Finding> {
        let any_harm = self.cell.findings.iter().any(|finding| !finding.latent);
        self.cell
            .findings
            .iter()
            .filter(|finding| finding.latent != any_harm)
            .collect()
    }

    /// The records of the symbols behind the findings, else all of them.
    pub fn records(&self) -> Vec<&'a SymbolRecord> {
        let findings = self.findings();
        let is_behind = |record: &&SymbolRecord| {
            findings.iter().any(|finding| {
                finding.symbol == record.name
                    || finding
                        .defined_by
                        .iter()
                        .any(|party| party.symbol == record.name)
            })
        };
        let behind: Vec<_> = self.cell.symbols.iter().filter(is_behind).collect();
        if behind.is_empty() {
            self.cell.symbols.iter().collect()
        } else {
            behind
        }
    }
}
