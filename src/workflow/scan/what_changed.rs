//! What changed between the toolchains of a scan, and since an earlier scan.

use itertools::Itertools;

use super::{are_one, column};
use crate::{
    input::project::gate::Earlier,
    model::{Finding, Inventory},
    pipeline::scan::ToolchainScan,
    report::scan::{Comparison, FindingChange, FindingShift, Scan},
    store::change::SymbolChanges,
};

/// Takes each pass's inventory, and adds the comparisons to the scan.
pub fn add(scan: &mut Scan, passes: &[ToolchainScan], earlier: Option<&Earlier>) {
    let inventories = passes
        .iter()
        .map(|pass| (column(pass).to_owned(), pass.inventory()));
    let inventories: Vec<(String, Inventory)> = inventories.collect();
    if let Some(earlier) = earlier {
        let mut comparisons = since(earlier, &inventories);
        if let Some(first) = comparisons.first_mut() {
            add_findings(first, earlier, scan, passes);
        }
        scan.changed.extend(comparisons);
    }
    for ((old_name, old), (new_name, new)) in inventories.iter().tuple_windows() {
        scan.changed.push(Comparison {
            old: old_name.clone(),
            new: new_name.clone(),
            findings: Vec::new(),
            symbols: SymbolChanges::between(old, new),
        });
    }
    scan.inventories = inventories.into_iter().collect();
}

/// Each toolchain meets its namesake. Where each scan had only one, those two meet.
fn since(earlier: &Earlier, inventories: &[(String, Inventory)]) -> Vec<Comparison> {
    let mut comparisons = Vec::new();
    for (name, new) in inventories {
        let only = earlier.inventories.values().exactly_one().ok();
        let only = only.filter(|_| inventories.len() == 1);
        let symbols = match earlier.inventories.get(name).or(only) {
            Some(old) => SymbolChanges::between(old, new),
            None => SymbolChanges {
                changes: Vec::new(),
                not_compared: vec![format!(
                    "Calls, linkage and exports were not compared: {} lists none for this compiler.",
                    earlier.name
                )],
            },
        };
        comparisons.push(Comparison {
            old: earlier.name.clone(),
            new: match inventories {
                [_] => "this scan".into(),
                _ => format!("this scan on {name}"),
            },
            findings: Vec::new(),
            symbols,
        });
    }
    comparisons
}

fn add_findings(to: &mut Comparison, earlier: &Earlier, scan: &Scan, passes: &[ToolchainScan]) {
    let now = scan.findings.iter().map(|found| &found.finding);
    for new in now.clone() {
        let old = earlier.findings().find(|old| are_one(old, new));
        let shift = match old.map(|old| (old.latent, new.latent)) {
            None => FindingShift::Appeared,
            Some((true, false)) => FindingShift::NoLongerLatent,
            Some((false, true)) => FindingShift::NowLatent,
            Some(_) => continue,
        };
        to.findings.push(FindingChange::of(shift, new));
    }
    let mut is_any_unseen = false;
    for old in earlier.findings() {
        if now.clone().any(|new| are_one(old, new)) {
            continue;
        }
        if passes.iter().all(|pass| would_show(pass, old)) {
            to.findings
                .push(FindingChange::of(FindingShift::WentAway, old));
        } else {
            is_any_unseen = true;
        }
    }
    to.findings.sort_by_key(|it| (it.change, it.latent));
    let notes = &mut to.symbols.not_compared;
    if is_any_unseen {
        notes.push("Some earlier findings are in units that this scan did not read.".into());
    }
    let shifts = to.findings.iter().map(|it| it.change).collect_vec();
    let doubts = doubts(&shifts, earlier.complete, scan.complete);
    notes.extend(doubts.into_iter().map(String::from));
}

/// A finding also comes and goes with the evidence for it.
fn doubts(shifts: &[FindingShift], was_complete: bool, is_complete: bool) -> Vec<&'static str> {
    let mut doubts = Vec::new();
    if shifts.contains(&FindingShift::Appeared) && !was_complete {
        doubts.push("The earlier scan was incomplete, so a finding may be older than it seems.");
    }
    if shifts.contains(&FindingShift::WentAway) && !is_complete {
        doubts.push("This scan is incomplete, so a finding that seems gone may only be hidden.");
    }
    doubts
}

/// Whether each of a finding's units was read, or is no longer in the build.
fn would_show(pass: &ToolchainScan, finding: &Finding) -> bool {
    let selected = &pass.context().request.selection.units;
    let mut units = finding.sites().filter_map(|site| pass.id_of(&site.unit));
    units.all(|id| selected.contains(&id) && pass.units[&id].failure.is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_in_doubt_if_the_scan_that_lacks_the_finding_is_incomplete() {
        let (gone, new) = ([FindingShift::WentAway], [FindingShift::Appeared]);
        assert!(doubts(&gone, false, true).is_empty());
        assert!(doubts(&gone, true, false)[0].starts_with("This scan"));
        assert!(doubts(&new, true, false).is_empty());
        assert!(doubts(&new, false, true)[0].starts_with("The earlier scan"));
    }
}
