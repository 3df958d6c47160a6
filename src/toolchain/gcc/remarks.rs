//! gcc's `-fopt-info` lines about inlining and about folding identical functions.

use std::{collections::HashSet, sync::LazyLock};

use regex::Regex;

use super::symbol_table::SymbolTable;
use crate::{
    binary::names,
    facts::{Remark, Remarks, remark::reason_by_phrase},
    model::{Reason, parse_position},
};

/// Phrases of gcc's reasons, which its errors about `always_inline` use too.
pub const PHRASES: &[(&str, Reason)] = &[
    ("body not available", Reason::NoBody),
    ("recursive", Reason::Recursive),
    ("overwritten at link time", Reason::Interposable),
    ("mismatch", Reason::Incompatible),
    ("unlikely", Reason::Cold),
    ("cold", Reason::Cold),
    ("optimizing for size", Reason::Cold),
    ("limit reached", Reason::TooCostly),
    ("would grow", Reason::TooCostly),
    ("exceeds", Reason::TooCostly),
    ("not optimized", Reason::NotOptimising),
    (
        "function not considered for inlining",
        Reason::NotOptimising,
    ),
    ("not inline candidate", Reason::NotOptimising),
    ("can never be", Reason::NotInlinable),
    // gcc has this one phrase for a noinline attribute and for a body that it cannot inline.
    ("function not inlinable", Reason::NotInlinable),
];

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let lead = "Inlining|Inlined|not inlinable:|will not early inline:|Semantic equality hit:";
    let pattern = format!(
        r"^(?:(.*?): )?(?:optimized|missed): +(({lead}) ?(.+?)/([0-9]+)(?: into | ?-> ?)(.+?)/([0-9]+)(.*))$"
    );
    Regex::new(&pattern).expect("a valid pattern")
});

pub fn parse(text: &str, table: &SymbolTable) -> Remarks {
    let mut remarks = Remarks::default();
    for parts in text.lines().filter_map(|line| LINE.captures(line)) {
        let node = |name: usize| {
            let raw = parts[name + 1]
                .parse()
                .ok()
                .and_then(|order| table.raw_name(order));
            raw.map(String::from)
                .ok_or_else(|| names::name_in_signature(names::split_suffix(&parts[name]).0))
        };
        let (first, second, detail) = (node(4), node(6), &parts[8]);
        let inlined = parts[3].starts_with("Inlin");
        if parts[3].starts_with("Semantic") {
            remarks.twins.extend(first.ok().zip(second.ok()));
            continue;
        }
        let (callee, caller) = if inlined {
            (first, second)
        } else {
            (second, first)
        };
        let callee = match callee {
            Ok(callee) => callee,
            Err(name) => {
                remarks.unresolved.extend(inlined.then_some(name));
                continue;
            }
        };
        let reason = match inlined {
            true if detail.contains("(always_inline)") => Reason::Forced,
            true => Reason::Profitable,
            false => reason_by_phrase(detail, PHRASES),
        };
        let caller = caller.unwrap_or_else(|name| name);
        // A function that was split calls its own second half. That is no call of the source.
        if caller == callee && parts[if inlined { 4 } else { 6 }].contains(".part") {
            continue;
        }
        remarks.list.push(Remark {
            callee,
            caller,
            location: parts
                .get(1)
                .and_then(|position| parse_position(position.as_str())),
            inlined,
            reason,
            text: parts[2].into(),
            cost: None,
            threshold: None,
        });
    }
    let unsaid = unsaid(&remarks.list, table);
    remarks.list.extend(unsaid);
    // A folded function becomes a call to its twin, which is no call of the source.
    let twins: HashSet<_> = remarks
        .twins
        .iter()
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .collect();
    remarks
        .list
        .retain(|remark| !twins.contains(&(&remark.callee, &remark.caller)));
    remarks
}

/// gcc makes no remark when it inlines a function into all its callers so as to drop it. Its table shows the copies.
fn unsaid(said: &[Remark], table: &SymbolTable) -> Vec<Remark> {
    let pairs = |inlined| -> HashSet<_> {
        said.iter()
            .filter(|r| r.inlined == inlined)
            .map(|r| (&*r.callee, &*r.caller))
            .collect()
    };
    let (taken, refused) = (pairs(true), pairs(false));
    let known: HashSet<_> = taken.iter().map(|(callee, _)| *callee).collect();
    let copies = table
        .inlined_into
        .iter()
        .filter_map(|(copy, home)| table.raw_name(*copy).zip(table.raw_name(*home)));
    // A copy may have come along inside another function, under a remark that names that one as the caller.
    let is_unsaid = |pair: &(&str, &str)| {
        pair.0 != pair.1
            && !taken.contains(pair)
            && (refused.contains(pair) || !known.contains(pair.0))
    };
    let remark = |(callee, caller): (&str, &str)| Remark {
        callee: callee.into(),
        caller: caller.into(),
        location: None,
        inlined: true,
        reason: Reason::Profitable,
        text: format!("{callee} is inline copy in {caller}"),
        cost: None,
        threshold: None,
    };
    copies.filter(is_unsaid).map(remark).collect()
}
