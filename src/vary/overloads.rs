//! Which definitions a declaration may stand for, among all of one name.

use std::collections::{BTreeMap, BTreeSet};

use super::declaration::{Declaration, Spelling};

type Units = BTreeSet<usize>;

/// A definition, and the units that have it.
type Defined<'d> = (&'d Declaration, &'d Units);

#[derive(Default)]
pub struct Overloads<'d> {
    definitions: BTreeMap<Spelling<'d>, Vec<Defined<'d>>>,
    /// The units that have a declaration without a body.
    declared_in: BTreeMap<Spelling<'d>, Units>,
}

impl<'d> Overloads<'d> {
    pub fn new(namesakes: &'d BTreeMap<Declaration, Units>) -> Self {
        let mut overloads = Self::default();
        for (declaration, units) in namesakes {
            let spelling = declaration.signature.spelling();
            if declaration.is_definition {
                let alike = overloads.definitions.entry(spelling).or_default();
                alike.push((declaration, units));
            } else {
                overloads
                    .declared_in
                    .entry(spelling)
                    .or_default()
                    .extend(units);
            }
        }
        overloads
    }

    /// `units` are those that have the declaration.
    pub fn definitions_of(
        &self,
        declaration: &'d Declaration,
        units: &Units,
    ) -> Vec<&'d Declaration> {
        let own = &declaration.signature;
        let all = self.definitions.values().flatten().copied();
        if declaration.kind.is_c {
            let mut fitting = in_reach(all, declaration, units);
            fitting.retain(|it| it.kind.has_c_linkage || it.signature.may_be(own));
            return fitting;
        }

        let alike = self.definitions.get(&own.spelling()).into_iter().flatten();
        let mut fitting = in_reach(alike.copied(), declaration, units);
        if fitting.is_empty() {
            fitting = in_reach(all, declaration, units);
            // A type may have two names, but a definition that has its own declaration is not this one's.
            fitting.retain(|&it| {
                let is_same_in_c = it.kind.has_c_linkage && declaration.kind.has_c_linkage;
                is_same_in_c || (it.signature.may_be(own) && !self.is_declared(it, units))
            });
        }
        // Templates may differ in their results alone.
        if declaration.kind.is_template
            && fitting.iter().any(|it| it.signature.result == own.result)
        {
            fitting.retain(|it| it.signature.result == own.result);
        }
        fitting
    }

    fn is_declared(&self, definition: &'d Declaration, units: &Units) -> bool {
        let declaring = self.declared_in.get(&definition.signature.spelling());
        declaring.is_some_and(|declaring| !declaring.is_disjoint(units))
    }
}

/// Those of the definitions that a declaration in these units could mean, whatever their types.
fn in_reach<'d>(
    definitions: impl Iterator<Item = Defined<'d>>,
    declaration: &Declaration,
    units: &Units,
) -> Vec<&'d Declaration> {
    let mut found = Vec::new();
    for (definition, defined_in) in definitions {
        let (kind, own) = (&definition.kind, &declaration.kind);
        let is_only_declaration =
            kind.inline_anyway.is_some() && kind.is_member && !kind.is_qualified;
        let is_private = definition.is_internal() || declaration.is_internal();
        let is_alike = kind.is_c || own.is_c || kind.is_specialisation == own.is_specialisation;
        let is_seen = !is_private || !defined_in.is_disjoint(units);
        if is_alike && is_seen && !is_only_declaration {
            found.push(definition);
        }
    }
    found
}
