//! The names on which any two units' copies disagree, whether or not those units ever meet.

use std::collections::{BTreeSet, HashMap};

use crate::model::{Copies, Declaration, Described};

#[derive(Default)]
pub struct Disputes<'a> {
    /// Raw names.
    pub bodies: BTreeSet<&'a str>,
    pub declarations: BTreeSet<&'a str>,
    pub instructions: BTreeSet<&'a str>,
    /// Qualified names.
    pub layouts: BTreeSet<&'a str>,
}

impl<'a> Disputes<'a> {
    pub fn among(all: &[&'a Copies]) -> Self {
        let instructions = all.iter().flat_map(|copies| &copies.instructions);
        Self {
            bodies: disputed(all.iter().flat_map(|it| &it.bodies), |a, b| {
                a.digest == b.digest
            }),
            declarations: disputed(all.iter().flat_map(|it| &it.declarations), |a, b| {
                keys(a).eq(keys(b))
            }),
            instructions: disputed(instructions.flat_map(|it| &it.of_copies), PartialEq::eq),
            layouts: disputed(all.iter().flat_map(|it| &it.layouts), |a, b| {
                a.agrees_with(b)
            }),
        }
    }

    pub fn is_empty(&self) -> bool {
        let kinds = [
            &self.bodies,
            &self.declarations,
            &self.instructions,
            &self.layouts,
        ];
        kinds.iter().all(|names| names.is_empty())
    }

    /// The raw names of all that a finding about them could speak of.
    pub fn symbols(&self, all: &[&'a Copies]) -> BTreeSet<&'a str> {
        let mut symbols = &(&self.bodies | &self.declarations) | &self.instructions;
        for copies in all {
            let own = self
                .layouts
                .iter()
                .filter(|it| copies.layouts.contains_key(**it));
            symbols.extend(copies.symbols_that_pass(own.copied()));
        }
        symbols
    }
}

fn keys(declaration: &Declaration) -> impl Iterator<Item = &str> {
    let parameters = declaration.parameters.iter().flatten();
    let all = declaration.own_type.iter().chain(parameters);
    all.map(|Described { key, .. }| key.as_str())
}

fn disputed<'a, T: 'a>(
    all: impl Iterator<Item = (&'a String, &'a T)>,
    agree: impl Fn(&T, &T) -> bool,
) -> BTreeSet<&'a str> {
    let mut first: HashMap<&str, &T> = HashMap::new();
    let mut disputed = BTreeSet::new();
    for (name, copy) in all {
        if !agree(first.entry(name).or_insert(copy), copy) {
            disputed.insert(name.as_str());
        }
    }
    disputed
}
