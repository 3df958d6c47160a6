//! Holds what the rules found against what the scan has not yet read, or could not read.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use super::{judge::Pass, unit::Depth};
use crate::{
    binary::names,
    facts::UnitFacts,
    input::project::Seen,
    model::{Definition, Finding, FindingKind, Linkage, Side, SymbolKind, SymbolSite},
    rules::scene::{Scene, on},
};

/// How many units are asked for the raw name of one definition that none of them uses.
const MOST_ASKED: usize = 4;
pub struct Vet<'a> {
    pub pass: &'a Pass,
    pub scene: &'a Scene<'a>,
}

/// The identifier to look for in a text.
fn word(source_name: &str) -> &str {
    names::identifiers(names::last_part(source_name))
        .next()
        .unwrap_or(source_name)
}

fn parties(finding: &Finding) -> impl Iterator<Item = &SymbolSite> {
    finding.defined_by.iter().chain(&finding.needed_by)
}

/// Whether the finding says that no unit has a sound definition, which any unread unit could refute.
fn claims_absence(finding: &Finding) -> bool {
    !matches!(
        finding.kind,
        FindingKind::FailedInlining | FindingKind::DuplicateDefinition | FindingKind::NeedsRdc
    )
}

impl Vet<'_> {
    /// The findings that stand, or the units to read before that can be told.
    pub fn settle(
        &self,
        mut findings: Vec<Finding>,
    ) -> Result<Vec<Finding>, BTreeMap<usize, Depth>> {
        findings.retain(|finding| self.is_selected(finding) && self.is_the_users(finding));
        let unread = self.unread_with_a_say(&findings);
        if !unread.is_empty() {
            return Err(unread);
        }
        findings.retain(|finding| !self.may_be_refuted(finding));
        let mut open = self.unnamed_definitions();
        for unit in findings.iter().flat_map(|finding| {
            parties(finding).filter_map(|party| self.surveyed(party, finding.side))
        }) {
            open.entry(unit).or_insert(Depth::Real(BTreeSet::new()));
        }
        if !open.is_empty() {
            return Err(open);
        }
        for finding in &mut findings {
            self.locate(finding);
            self.allow_for_the_link(finding);
        }
        Ok(findings)
    }

    fn facts(&self, party: &SymbolSite, side: Side) -> Option<&UnitFacts> {
        on(
            &self.scene.units[*self.pass.places.get(&party.unit)?].facts,
            side,
        )
    }

    fn files(&self, unit: &str) -> &[Arc<Seen>] {
        self.pass
            .places
            .get(unit)
            .and_then(|unit| self.pass.held.get(unit))
            .map_or(&[], |held| &held.files)
    }

    /// The party's unit, if an optimiser could change its part. What nothing uses is gone at every level.
    fn surveyed(&self, party: &SymbolSite, side: Side) -> Option<usize> {
        let unit = *self.pass.places.get(&party.unit)?;
        let is_unused = self.facts(party, side).is_some_and(|facts| {
            facts.entry(&party.symbol).is_none()
                && facts.declared(&party.symbol).is_some_and(|d| !d.analysed)
        });
        (!self.pass.held.get(&unit)?.is_real && !is_unused).then_some(unit)
    }

    fn is_selected(&self, finding: &Finding) -> bool {
        let selected = &self.pass.ground().request.selection.units;
        parties(finding).any(|party| {
            self.pass
                .places
                .get(&party.unit)
                .is_some_and(|unit| selected.contains(unit))
        })
    }

    fn is_defined_in(&self, files: &[Arc<Seen>], name: &str) -> bool {
        let index = self.pass.ground().tree.index(files, word(name));
        [SymbolKind::Function, SymbolKind::Variable]
            .into_iter()
            .any(|kind| !index.definitions(name, kind, |_| true).is_empty())
    }

    /// Nobody can act on an inline function in a system header.
    fn is_the_users(&self, finding: &Finding) -> bool {
        use FindingKind::{DiscardableDefinition, FailedInlining, InlineWithoutDefinition};
        let Some(first) = finding.defined_by.first() else {
            return true;
        };
        let files = self.files(&first.unit);
        match finding
            .defined_by
            .iter()
            .find_map(|party| party.location.as_ref())
        {
            _ if !matches!(
                finding.kind,
                DiscardableDefinition | InlineWithoutDefinition | FailedInlining
            ) =>
            {
                true
            }
            _ if finding.kind == FailedInlining
                && self
                    .pass
                    .places
                    .get(&first.unit)
                    .is_some_and(|unit| self.scene.units[*unit].failure.is_some()) =>
            {
                true
            }
            Some(at) => at.is_own(),
            // A macro may have pasted the name together.
            None => {
                self.is_defined_in(files, &finding.source_name)
                    || !files
                        .iter()
                        .any(|file| !file.is_own && file.mentions(word(&finding.source_name)))
            }
        }
    }

    /// The units outside the selection whose source mentions a finding's name, or includes other sources.
    fn unread_with_a_say(&self, findings: &[Finding]) -> BTreeMap<usize, Depth> {
        let ground = self.pass.ground();
        let words: BTreeSet<&str> = findings
            .iter()
            .filter(|f| claims_absence(f))
            .map(|f| word(&f.source_name))
            .collect();
        let unread = ground
            .request
            .build
            .units
            .iter()
            .enumerate()
            .filter(|(unit, _)| !words.is_empty() && !self.pass.held.contains_key(unit));
        unread
            .filter(|(_, unit)| ground.tree.may_define(&unit.source, &words))
            .map(|(unit, _)| (unit, Depth::Quick))
            .collect()
    }

    /// Whether a unit that did not compile seems to define the name too.
    fn may_be_refuted(&self, finding: &Finding) -> bool {
        let ground = self.pass.ground();
        let mut failed = self
            .pass
            .held
            .iter()
            .filter(|(_, held)| held.has_failed)
            .map(|(unit, _)| &ground.request.build.units[*unit]);
        claims_absence(finding)
            && failed.any(|unit| {
                self.is_defined_in(&[ground.tree.see(&unit.source)], &finding.source_name)
            })
    }

    /// gcc gives no raw name to a definition that its unit does not use. Asks for those that could be what
    /// another unit lacks.
    fn unnamed_definitions(&self) -> BTreeMap<usize, Depth> {
        let hosts = || {
            self.pass
                .held
                .keys()
                .filter_map(|unit| Some((*unit, on(&self.scene.units[*unit].facts, Side::Host)?)))
        };
        let (mut unnamed, mut held) = (HashMap::<&str, Vec<usize>>::new(), HashSet::new());
        for (unit, facts) in hosts() {
            let outline = facts.evidence.outline.symbols.iter();
            for (name, _) in outline.filter(|(_, declared)| {
                !declared.named && declared.definition == Definition::Discardable
            }) {
                unnamed.entry(name).or_default().push(unit);
            }
            held.extend(
                facts
                    .evidence
                    .module
                    .symbols
                    .iter()
                    .filter(|(_, entry)| entry.linkage.is_global())
                    .map(|(raw, _)| raw),
            );
        }
        let mut lacking = BTreeSet::new();
        for (_, facts) in hosts().filter(|_| !unnamed.is_empty()) {
            let needed = facts
                .evidence
                .module
                .needed()
                .filter(|(raw, _)| !held.contains(raw) && !(self.scene.is_supplied)(raw));
            // A definition that the needing unit sees as well is another overload.
            lacking.extend(
                needed
                    .map(|(raw, _)| names::source_name(raw))
                    .filter(|name| facts.declared(name).is_none_or(|d| d.named)),
            );
        }
        let mut open = BTreeMap::new();
        for name in &lacking {
            let is_own = |unit: &&usize| self.is_defined_in(&self.pass.held[*unit].files, name);
            for &unit in unnamed
                .get(&**name)
                .into_iter()
                .flatten()
                .take(MOST_ASKED)
                .filter(is_own)
            {
                let mut asked = match open.get(&unit).unwrap_or(&self.pass.held[&unit].depth) {
                    Depth::Quick => BTreeSet::new(),
                    Depth::Real(asked) => asked.clone(),
                };
                if asked.insert(names::last_part(name).into()) {
                    open.insert(unit, Depth::Real(asked));
                }
            }
        }
        open
    }

    /// Fills in from the text the lines that the compiler did not give, or gave only roughly.
    fn locate(&self, finding: &mut Finding) {
        let tree = &self.pass.ground().tree;
        let mut found = HashMap::new();
        for party in &mut finding.defined_by {
            let name = names::source_name(&party.symbol);
            let kind = self
                .facts(party, finding.side)
                .map(|facts| facts.kind(&party.symbol))
                .unwrap_or_default();
            let index = tree.index(self.files(&party.unit), word(&name));
            // Another unit's compiler may have told which of the overloads it is.
            let told = || {
                let is_here = |at: &_| index.own_definitions(&name, kind, |_| true).contains(at);
                found.get(&party.symbol).cloned().filter(is_here)
            };
            party.location = index
                .head(&name, kind, party.location.take(), None, |_| true)
                .or_else(told);
            found.extend(party.location.clone().map(|at| (party.symbol.clone(), at)));
        }
        for party in finding
            .needed_by
            .iter_mut()
            .filter(|party| party.location.is_none())
        {
            let name = &finding.source_name;
            let uses = tree
                .index(self.files(&party.unit), word(name))
                .uses(name, |_| true);
            party.location = uses
                .iter()
                .find(|at| party.unit.starts_with(&at.file))
                .or(uses.first())
                .cloned();
        }
    }

    /// A call that an object for link-time optimisation still holds may yet be inlined.
    fn allow_for_the_link(&self, finding: &mut Finding) {
        let waits = |party: &SymbolSite| {
            party.definition == Definition::InlineOnly
                && party.linkage == Linkage::Undefined
                && self
                    .facts(party, finding.side)
                    .is_some_and(|facts| facts.evidence.deferred && facts.evidence.optimised)
        };
        if finding.kind == FindingKind::InlineWithoutDefinition
            && !finding.latent
            && finding.needed_by.iter().all(waits)
        {
            finding.latent = true;
            finding.message += " This links only if the link-time optimiser inlines every call.";
        }
    }
}
