//! The remarks of `--optimization-info=inline`.
//!
//! Each round of the inliner speaks of a call again, and places it at the start of its statement.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::LazyLock,
};

use regex::Regex;

use super::device_source::DeviceSource;
use crate::{
    binary::{names, nvidia::original_name},
    facts::Remark,
    model::{Reason, SourceFacts, parse_position},
};

pub const FLAG: &str = "--optimization-info=inline";

const LABEL: &str = "remark: ";

static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "inlined|not inlined|will not be inlined";
    Regex::new(&format!(
        r"^{LABEL}(.*?:\d+:\d+): ((\S+) ({verbs}) into ([^\s:]+)(.*))$"
    ))
    .expect("a valid pattern")
});

/// `is_optimised` is false under `-G`.
pub fn parse(messages: &str, is_optimised: bool) -> Vec<Remark> {
    let lines = messages.lines();
    let mut list: Vec<_> = lines.filter_map(|it| remark(it, is_optimised)).collect();
    // The first rounds put off most calls without a reason.
    let is_put_off = |remark: &Remark| remark.reason == Reason::Unknown;
    let call = |remark: &Remark| (remark.callee.clone(), remark.location.clone());
    let decided: HashSet<_> = list.iter().filter(|it| !is_put_off(it)).map(call).collect();
    list.retain(|remark| !is_put_off(remark) || !decided.contains(&call(remark)));
    list
}

fn remark(line: &str, is_optimised: bool) -> Option<Remark> {
    let (_, [position, _, callee, verb, caller, detail]) = SENTENCE.captures(line)?.extract();
    let inlined = verb == "inlined";
    let (callee, caller) = (original(callee), original(caller));
    Some(Remark {
        // With the names as they were printed, the text would hold a hash of the unit's path.
        text: format!("{callee} {verb} into {caller}{detail}"),
        callee,
        caller,
        location: parse_position(position),
        inlined,
        reason: reason(inlined, detail, is_optimised),
        // nvcc prints both, and inlines far past the threshold while its budget lasts.
        cost: None,
        threshold: None,
    })
}

fn original(raw: &str) -> String {
    names::split_suffix(&original_name(raw)).0.into()
}

fn reason(inlined: bool, detail: &str, is_optimised: bool) -> Reason {
    let says = |phrase| detail.contains(phrase);
    if inlined && says("cost=always") {
        Reason::Forced
    } else if inlined {
        Reason::Profitable
    } else if detail.is_empty() {
        Reason::Unknown
    } else if says("definition is unavailable") {
        Reason::NoBody
    } else if says("too costly") || says("too big") || says("Budget") {
        Reason::TooCostly
    } else if !is_optimised {
        Reason::NotOptimising
    } else if says("cost=never") {
        Reason::NotInlinable
    } else {
        Reason::Other
    }
}

/// nvcc says only that a function "should never be inlined". The source shows why.
pub fn explain(list: &mut [Remark], source: &DeviceSource) {
    let mut recursive = HashMap::new();
    for remark in list {
        if !matches!(remark.reason, Reason::NotInlinable | Reason::NotOptimising) {
            continue;
        }
        let callee = &remark.callee;
        let is_recursive = recursive.entry(callee.clone());
        if source.never_inlined.contains(callee) {
            remark.reason = Reason::Forbidden;
        } else if *is_recursive.or_insert_with(|| calls_itself(&source.outline, callee)) {
            remark.reason = Reason::Recursive;
        }
    }
}

fn calls_itself(outline: &SourceFacts, function: &str) -> bool {
    let mut seen = HashSet::new();
    let mut callees = vec![function];
    while let Some(callee) = callees.pop() {
        let symbol = outline.symbols.get(callee);
        for call in symbol.into_iter().flat_map(|symbol| symbol.calls()) {
            if call.user == function {
                return true;
            }
            if seen.insert(&call.user) {
                callees.push(&call.user);
            }
        }
    }
    false
}

/// Gives each call in the source the position of the nearest remark on it, so that the two count as one.
pub fn place_calls(outline: &mut SourceFacts, list: &[Remark]) {
    let mut of_callee: HashMap<_, Lines> = HashMap::new();
    let mut of_call: HashMap<_, Lines> = HashMap::new();
    for remark in list {
        let Some((at, column)) = &remark.location else {
            continue;
        };
        let callee = (&*remark.callee, &*at.file);
        let call = (callee, &*remark.caller);
        for lines in [
            of_callee.entry(callee).or_default(),
            of_call.entry(call).or_default(),
        ] {
            let first = lines.entry(at.line).or_insert(*column);
            *first = (*first).min(*column);
        }
    }
    for (raw, symbol) in &mut outline.symbols {
        for call in symbol.uses.iter_mut().filter(|used| used.call) {
            let Some((own, column)) = &mut call.location else {
                continue;
            };
            let callee = (raw.as_str(), &*own.file);
            let on_its_line = of_callee
                .get(&callee)
                .and_then(|it| it.get_key_value(&own.line));
            let in_its_caller = || nearest(of_call.get(&(callee, &*call.user))?, own.line);
            if let Some((&line, &first)) = on_its_line.or_else(in_its_caller) {
                (own.line, *column) = (line, first);
            }
        }
    }
}

/// The lines of one file that have remarks, each with the column of its first.
type Lines = BTreeMap<u32, u32>;

fn nearest(lines: &Lines, line: u32) -> Option<(&u32, &u32)> {
    let around = [lines.range(..line).next_back(), lines.range(line..).next()];
    around
        .into_iter()
        .flatten()
        .min_by_key(|(other, _)| other.abs_diff(line))
}

/// nvcc sets remarks apart with blank lines, which go too.
pub fn without_remarks(messages: &str) -> String {
    let lines = messages.split_inclusive('\n');
    lines
        .filter(|line| !line.starts_with(LABEL) && !line.trim().is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_many_calls_gets_the_nearest_remark() {
        let mut text = String::from("___device__ f() {}\n___device__ g() {\n");
        let mut remarks = String::new();
        for line in (10..10_000).step_by(10) {
            text += &format!("# {} \"a.cu\"\nf();\n", line + 5);
            remarks += &format!("remark: a.cu:{line}:3: f inlined into g\n");
        }
        let mut outline = DeviceSource::parse(&(text + "}")).outline;
        let list = parse(&remarks, true);
        place_calls(&mut outline, &list);
        let placed = outline.symbols["f"].calls().map(|call| &call.location);
        assert!(placed.eq(list.iter().map(|remark| &remark.location)));
    }
}
