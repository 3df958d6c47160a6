//! Which function an error about `always_inline` means. gcc prints a signature, and clang only the last name.

use std::collections::BTreeSet;

use super::InliningError;
use crate::{
    binary::names,
    model::{Definition, Reason, SourceFacts, SourceSymbol, SymbolKind},
};

/// Gives the function's keys in `outline`, and marks them `always_inline`. If the function is not there, or
/// cannot be told from an overload, it gets an entry under the name that the error uses.
pub fn settle(refusal: &InliningError, outline: &mut SourceFacts) -> Vec<String> {
    let mut symbols = candidates(refusal, outline);
    if symbols
        .iter()
        .map(|raw| names::constructor_family(raw))
        .collect::<BTreeSet<_>>()
        .len()
        != 1
    {
        let unnamed = SourceSymbol {
            named: false,
            ..SourceSymbol::new(Definition::Unknown, SymbolKind::Function)
        };
        outline.symbols.insert(refusal.callee.clone(), unnamed);
        symbols = vec![refusal.callee.clone()];
    }
    for raw in &symbols {
        outline
            .symbols
            .entry(raw.clone())
            .and_modify(|declared| declared.always_inline = Some(true));
    }
    symbols
}

fn candidates(refusal: &InliningError, outline: &SourceFacts) -> Vec<String> {
    let last = names::last_part(&refusal.callee);
    let is_namesake = |(raw, declared): &(&String, &SourceSymbol)| {
        let plainly_another =
            names::identifiers(last).all(|word| word != "operator" && !raw.contains(word));
        declared.always_inline != Some(false)
            && !plainly_another
            && names::last_part(&names::source_name(raw)) == last
    };
    let mut left: Vec<_> = outline.symbols.iter().filter(is_namesake).collect();
    type Clue<'a> = &'a dyn Fn(&(&String, &SourceSymbol)) -> bool;
    let clues: [Clue; 4] = [
        &|(_, declared)| declared.signature == refusal.signature,
        &|(raw, _)| refusal.signature.contains('(') && names::source_name(raw) == refusal.callee,
        &|(_, declared)| {
            declared
                .calls()
                .any(|call| call.location.is_some() && call.location == refusal.location)
        },
        &|(_, declared)| {
            (declared.definition == Definition::None) == (refusal.reason == Reason::NoBody)
        },
    ];
    for clue in clues {
        if left.iter().any(clue) {
            left.retain(clue);
        }
    }
    left.into_iter().map(|(raw, _)| raw.clone()).collect()
}
