//! Counts the calls that are left to each function.
//!
//! Identical functions get folded into one, and a constructor's names share one address. A call
//! to such a function goes to whichever of them its caller calls in the source.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Evidence;

/// A count of `None` means that the calls cannot be told from those to a twin.
pub fn calls_by_callee(evidence: &Evidence) -> HashMap<String, Option<u32>> {
    let mut counts: HashMap<String, Option<u32>> = HashMap::new();
    let mut add = |callee: &str, calls: Option<u32>| match counts.get_mut(callee) {
        Some(count) => *count = count.zip(calls).map(|(count, calls)| count + calls),
        None => drop(counts.insert(callee.into(), calls)),
    };
    let mut shared: BTreeMap<(&str, BTreeSet<&str>), u32> = BTreeMap::new();
    for call in evidence.module.calls.iter().flatten() {
        let callees = with_twins(evidence, call.callees.iter().map(String::as_str));
        match &call.callees[..] {
            // A twin that must keep an address of its own becomes a jump to the other.
            _ if callees.len() > 1
                && callees.contains(&*call.caller)
                && !calls_itself(evidence, &call.caller) => {}
            [callee] if callees.len() == 1 => add(callee, Some(1)),
            _ => *shared.entry((&call.caller, callees)).or_default() += 1,
        }
    }
    for ((caller, callees), left) in shared {
        let callers = merged_into(evidence, caller);
        let in_source = |callee: &str| {
            let calls = evidence
                .outline
                .symbols
                .get(callee)
                .into_iter()
                .flat_map(|declared| declared.calls());
            calls.filter(|call| callers.contains(&*call.user)).count() as u32
        };
        let called: Vec<(&str, u32)> = callees
            .iter()
            .map(|callee| (*callee, in_source(callee)))
            .filter(|(_, n)| *n > 0)
            .collect();
        match called[..] {
            [] => callees.iter().for_each(|callee| add(callee, None)),
            [(callee, _)] => add(callee, Some(left)),
            _ => {
                let all_left = called.iter().map(|(_, n)| n).sum::<u32>() == left;
                called
                    .iter()
                    .for_each(|(callee, n)| add(callee, all_left.then_some(*n)));
            }
        }
    }
    counts
}

fn calls_itself(evidence: &Evidence, function: &str) -> bool {
    evidence
        .outline
        .symbols
        .get(function)
        .is_some_and(|declared| declared.calls().any(|call| call.user == function))
}

fn with_twins<'a>(
    evidence: &'a Evidence,
    functions: impl IntoIterator<Item = &'a str>,
) -> BTreeSet<&'a str> {
    let twins = evidence.remarks.iter().flat_map(|remarks| &remarks.twins);
    closure(
        functions,
        twins.flat_map(|(a, b)| [(&**a, &**b), (&**b, &**a)]),
    )
}

/// The functions whose source ended up in `caller`'s code.
fn merged_into<'a>(evidence: &'a Evidence, caller: &'a str) -> BTreeSet<&'a str> {
    let inlined = evidence
        .remarks
        .iter()
        .flat_map(|remarks| &remarks.list)
        .filter(|remark| remark.inlined);
    let aliases = evidence
        .outline
        .symbols
        .iter()
        .filter_map(|(name, d)| Some((&**name, d.alias_of.as_deref()?)));
    closure(
        with_twins(evidence, [caller]),
        inlined
            .map(|remark| (&*remark.caller, &*remark.callee))
            .chain(aliases),
    )
}

/// All that can be reached from `start` along `edges`.
fn closure<'a>(
    start: impl IntoIterator<Item = &'a str>,
    edges: impl Iterator<Item = (&'a str, &'a str)> + Clone,
) -> BTreeSet<&'a str> {
    let mut reached: BTreeSet<&str> = start.into_iter().collect();
    loop {
        let before = reached.len();
        for (from, to) in edges.clone() {
            if reached.contains(from) {
                reached.insert(to);
            }
        }
        if reached.len() == before {
            return reached;
        }
    }
}
