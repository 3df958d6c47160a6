//! Counts the calls that are left to each function.
//!
//! Identical functions get folded into one, and a constructor's names share one address. A call
//! to such a function goes to whichever of them its caller calls in the source.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Evidence;

/// A count of `None` means that the calls cannot be told from those to a twin.
pub fn calls_by_callee(evidence: &Evidence) -> HashMap<String, Option<u32>> {
    let mut counts = Counts::default();
    let mut ambiguous: BTreeMap<(&str, BTreeSet<&str>), u32> = BTreeMap::new();
    for call in evidence.module.calls.iter().flatten() {
        let callees = with_twins(evidence, call.callees.iter().map(String::as_str));
        if is_jump_to_twin(evidence, &call.caller, &callees) {
            continue;
        }
        match &call.callees[..] {
            [callee] if callees.len() == 1 => counts.add(callee, Some(1)),
            _ => *ambiguous.entry((&call.caller, callees)).or_default() += 1,
        }
    }
    for ((caller, callees), left) in ambiguous {
        share_out(evidence, caller, &callees, left, &mut counts);
    }
    counts.0
}

#[derive(Default)]
struct Counts(HashMap<String, Option<u32>>);

impl Counts {
    /// A count that is once unknown stays so.
    fn add(&mut self, callee: &str, calls: Option<u32>) {
        let Some(count) = self.0.get_mut(callee) else {
            self.0.insert(callee.into(), calls);
            return;
        };
        *count = count.zip(calls).map(|(count, calls)| count + calls);
    }
}

/// A twin that must keep an address of its own becomes a jump to the other.
fn is_jump_to_twin(evidence: &Evidence, caller: &str, callees: &BTreeSet<&str>) -> bool {
    callees.len() > 1 && callees.contains(caller) && !calls_itself(evidence, caller)
}

/// Gives the `left` calls from `caller` to those of `callees` that its source calls.
fn share_out(
    evidence: &Evidence,
    caller: &str,
    callees: &BTreeSet<&str>,
    left: u32,
    counts: &mut Counts,
) {
    let callers = merged_into(evidence, caller);
    let mut called = Vec::new();
    for callee in callees {
        let calls = calls_in_source(evidence, &callers, callee);
        if calls > 0 {
            called.push((*callee, calls));
        }
    }
    match called[..] {
        [] => {
            for callee in callees {
                counts.add(callee, None);
            }
        }
        [(callee, _)] => counts.add(callee, Some(left)),
        _ => {
            // Once some of the calls are gone, there is no telling whose they were.
            let are_all_left = called.iter().map(|(_, calls)| calls).sum::<u32>() == left;
            for (callee, calls) in called {
                counts.add(callee, are_all_left.then_some(calls));
            }
        }
    }
}

fn calls_in_source(evidence: &Evidence, callers: &BTreeSet<&str>, callee: &str) -> u32 {
    let Some(declared) = evidence.outline.symbols.get(callee) else {
        return 0;
    };
    let calls = declared
        .calls()
        .filter(|call| callers.contains(&*call.user));
    calls.count() as u32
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
    let both_ways = twins.flat_map(|(a, b)| [(a.as_str(), b.as_str()), (b.as_str(), a.as_str())]);
    reachable(functions, both_ways)
}

/// The functions whose source ended up in `caller`'s code.
fn merged_into<'a>(evidence: &'a Evidence, caller: &'a str) -> BTreeSet<&'a str> {
    let mut edges = Vec::new();
    for remark in evidence.remarks.iter().flat_map(|remarks| &remarks.list) {
        if remark.inlined {
            edges.push((remark.caller.as_str(), remark.callee.as_str()));
        }
    }
    for (name, declared) in &evidence.outline.symbols {
        if let Some(body) = &declared.alias_of {
            edges.push((name, body));
        }
    }
    reachable(with_twins(evidence, [caller]), edges.iter().copied())
}

/// All that can be reached from `start` along `edges`.
fn reachable<'a>(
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
