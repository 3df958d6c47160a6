//! The project's own symbols whose fate differs between toolchains.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{
    judge::Pass,
    notes::{Class, Keys},
};
use crate::{
    binary::names,
    facts::UnitFacts,
    model::{Definition, Linkage, Location, Side},
    report::scan::{Difference, Found},
};

#[derive(Default)]
struct Row {
    raw: String,
    defined_at: Option<Location>,
    /// By pass: the linkage that offers another unit the most.
    fates: BTreeMap<usize, Linkage>,
}

/// Calls `look` with each definition that other units could link against.
fn definitions(
    passes: &[Pass],
    wanted: impl Fn(Keys) -> bool,
    mut look: impl FnMut(usize, &UnitFacts, &str),
) {
    // A unit that one toolchain could not compile would make a difference of each of its symbols.
    let is_sound = |unit: &&usize| {
        passes
            .iter()
            .all(|pass| pass.held.get(unit).is_some_and(|held| !held.has_failed))
    };
    for (index, pass) in passes.iter().enumerate() {
        for unit in pass
            .ground()
            .request
            .selection
            .units
            .iter()
            .filter(is_sound)
        {
            let unit = pass.with_note(*unit, |note| {
                note.unit("", false, |line| {
                    line.class != Class::Needed && wanted(line.keys)
                })
            });
            for facts in unit.iter().flat_map(|unit| &unit.facts) {
                let symbols = facts.evidence.outline.symbols.iter();
                symbols
                    .filter(|(_, d)| d.named && d.definition < Definition::Internal)
                    .for_each(|(raw, _)| look(index, facts, raw));
            }
        }
    }
}

/// Those behind a finding come first.
pub fn differences(passes: &[Pass], findings: &[Found]) -> Vec<Difference> {
    let mut rows = BTreeMap::<(String, Side), Row>::new();
    let key =
        |facts: &UnitFacts, raw: &str| (names::constructor_family(raw).into_owned(), facts.side);
    // A compiler places only what it compiles, so one toolchain's word must count for the others.
    let mut placed = HashSet::new();
    definitions(
        passes,
        |_| true,
        |_, facts, raw| {
            let own = facts
                .declared(raw)
                .and_then(|declared| declared.location.as_ref())
                .filter(|at| at.is_own());
            if let Some(at) =
                own.filter(|_| !names::is_special(raw) && placed.insert(raw.to_owned()))
            {
                rows.entry(key(facts, raw)).or_insert(Row {
                    raw: raw.into(),
                    defined_at: Some(at.clone()),
                    ..Row::default()
                });
            }
        },
    );
    let own: HashSet<u64> = placed.iter().map(|raw| Keys::of(raw).name).collect();
    definitions(
        passes,
        |keys| own.contains(&keys.name),
        |pass, facts, raw| {
            if let Some((row, linkage)) = rows.get_mut(&key(facts, raw)).zip(facts.linkage(raw)) {
                row.fates
                    .entry(pass)
                    .and_modify(|best| *best = linkage.min(*best))
                    .or_insert(linkage);
            }
        },
    );

    let difference = |((family, side), row): ((String, Side), Row)| {
        let finding = findings.iter().find(|found| {
            found.finding.side == side && names::constructor_family(&found.finding.symbol) == family
        });
        let linkages: BTreeSet<_> = row
            .fates
            .values()
            .filter(|linkage| **linkage != Linkage::Unknown)
            .collect();
        // Compilers differ in which inline functions they list at all, and that is no fate.
        let is_lacking = row.fates.len() < passes.len()
            && (linkages.contains(&Linkage::External) || finding.is_some());
        let fate = |(index, pass): (usize, &Pass)| {
            (
                pass.replay.name.clone().unwrap_or_default(),
                row.fates.get(&index).copied(),
            )
        };
        (linkages.len() > 1 || is_lacking).then(|| Difference {
            display: names::display(&row.raw),
            source_name: names::source_name(&row.raw),
            fates: passes.iter().enumerate().map(fate).collect(),
            defined_at: finding
                .and_then(|found| found.finding.defined_by.first()?.location.clone())
                .or(row.defined_at.clone()),
            finding: finding.map(|found| found.finding.kind),
            symbol: row.raw.clone(),
            side,
        })
    };
    let mut differences: Vec<_> = rows.into_iter().filter_map(difference).collect();
    differences.sort_by_cached_key(|row| (row.finding.is_none(), row.defined_at.clone()));
    differences
}
