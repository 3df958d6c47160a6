//! A target's keys before they are checked, and what a variant changes in them.

use std::collections::BTreeMap;

use crate::{
    input::config::{
        Error,
        document::Document,
        error::Problem,
        syntax::{At, TargetChange, TargetTable},
    },
    model::{Driver, Flags, Target, TargetKind},
};

pub(super) type List = At<Vec<At<String>>>;

#[derive(Clone)]
pub struct Written {
    pub(super) name: At<String>,
    pub(super) kind: TargetKind,
    pub(super) inputs: List,
    pub(super) libraries: Option<List>,
    pub(super) run: Option<At<bool>>,
    pub(super) driver: Option<At<Driver>>,
    pub(super) allow_undefined: Option<List>,
    pub(super) plugins: Option<List>,
    pub(super) global_plugins: Option<List>,
    pub(super) flags: Flags,
    pub(super) variant_flags: Flags,
}

impl Written {
    pub fn of_table(table: &TargetTable) -> Self {
        Self {
            name: table.name.clone(),
            kind: table.kind,
            inputs: table.inputs.clone(),
            libraries: table.libraries.clone(),
            run: table.run.clone(),
            driver: table.driver.clone(),
            allow_undefined: table.allow_undefined.clone(),
            plugins: table.plugins.clone(),
            global_plugins: table.global_plugins.clone(),
            flags: table.flags(),
            variant_flags: Flags::default(),
        }
    }

    /// The default target, which stands on no line.
    pub fn of_default(target: &Target) -> Self {
        Self {
            name: nowhere(target.name.clone()),
            kind: target.kind,
            inputs: nowhere(target.inputs.iter().cloned().map(nowhere).collect()),
            libraries: None,
            run: None,
            driver: None,
            allow_undefined: None,
            plugins: None,
            global_plugins: None,
            flags: Flags::default(),
            variant_flags: Flags::default(),
        }
    }

    fn apply(&mut self, change: &TargetChange) {
        self.kind = change.kind.unwrap_or(self.kind);
        if let Some(inputs) = &change.inputs {
            self.inputs = inputs.clone();
        }
        self.libraries = change.libraries.clone().or(self.libraries.take());
        self.run = change.run.clone().or(self.run.take());
        self.driver = change.driver.clone().or(self.driver.take());
        self.allow_undefined = change
            .allow_undefined
            .clone()
            .or(self.allow_undefined.take());
        self.plugins = change.plugins.clone().or(self.plugins.take());
        self.global_plugins = change.global_plugins.clone().or(self.global_plugins.take());
        self.variant_flags = change.flags();
    }
}

fn nowhere<T>(value: T) -> At<T> {
    At { value, span: 0..0 }
}

/// The targets as one variant has them.
pub fn changed(
    document: &Document,
    targets: &[Written],
    changes: &BTreeMap<At<String>, TargetChange>,
) -> Result<Vec<Written>, Error> {
    let mut changed = targets.to_vec();
    for (name, change) in changes {
        let Some(target) = changed
            .iter_mut()
            .find(|target| target.name.value == name.value)
        else {
            let known = targets.iter().map(|target| &target.name.value);
            return Err(document.error(name, Problem::unknown("target", name, known)));
        };
        target.apply(change);
    }
    Ok(changed)
}

/// A list that is left out is empty.
pub(super) fn items(list: Option<&List>) -> &[At<String>] {
    list.map_or(&[], |list| &list.value)
}
