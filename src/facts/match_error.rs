//! Which function an error about `always_inline` means. gcc prints a signature, and clang only the last name.

use itertools::Itertools;

use super::InliningError;
use crate::{
    binary::names,
    model::{Definition, Reason, SourceFacts, SourceSymbol, SymbolKind},
};

/// Whether something speaks for an error being about the symbol with this raw name.
type Clue = fn(&InliningError, &str, &SourceSymbol) -> bool;

/// The surest comes first.
const CLUES: [Clue; 4] = [
    has_the_signature,
    has_the_qualified_name,
    is_called_at_the_place,
    agrees_on_the_body,
];

/// Gives the function's keys in `outline`, and marks them `always_inline`. If the function is not there, or
/// cannot be told from an overload, it gets an entry under the name that the error uses.
pub fn settle(refusal: &InliningError, outline: &mut SourceFacts) -> Vec<String> {
    let mut symbols = candidates(refusal, outline);
    if !are_one_function(&symbols) {
        let unnamed = SourceSymbol {
            named: false,
            ..SourceSymbol::new(Definition::Unknown, SymbolKind::Function)
        };
        outline.symbols.insert(refusal.callee.clone(), unnamed);
        symbols = vec![refusal.callee.clone()];
    }
    for raw in &symbols {
        if let Some(declared) = outline.symbols.get_mut(raw) {
            declared.always_inline = Some(true);
        }
    }
    symbols
}

fn are_one_function(symbols: &[String]) -> bool {
    !symbols.is_empty()
        && symbols
            .iter()
            .map(|raw| names::constructor_family(raw))
            .all_equal()
}

fn candidates(refusal: &InliningError, outline: &SourceFacts) -> Vec<String> {
    let last_part = names::last_part(&refusal.callee);
    let mut left = Vec::new();
    for (raw, declared) in &outline.symbols {
        if declared.always_inline != Some(false) && ends_in(raw, last_part) {
            left.push((raw, declared));
        }
    }
    for clue in CLUES {
        // A clue that fits nobody says nothing.
        if left
            .iter()
            .any(|(raw, declared)| clue(refusal, raw, declared))
        {
            left.retain(|(raw, declared)| clue(refusal, raw, declared));
        }
    }
    left.into_iter().map(|(raw, _)| raw.clone()).collect()
}

fn ends_in(raw: &str, last_part: &str) -> bool {
    // Demangling is slow, and a mangled name spells out every name but an operator's.
    let may_match =
        names::identifiers(last_part).any(|word| word == "operator" || raw.contains(word));
    may_match && names::last_part(&names::source_name(raw)) == last_part
}

fn has_the_signature(refusal: &InliningError, _: &str, declared: &SourceSymbol) -> bool {
    declared.signature == refusal.signature
}

/// Only an error that prints parameters prints scopes too.
fn has_the_qualified_name(refusal: &InliningError, raw: &str, _: &SourceSymbol) -> bool {
    refusal.signature.contains('(') && names::source_name(raw) == refusal.callee
}

fn is_called_at_the_place(refusal: &InliningError, _: &str, declared: &SourceSymbol) -> bool {
    refusal.location.is_some()
        && declared
            .calls()
            .any(|call| call.location == refusal.location)
}

fn agrees_on_the_body(refusal: &InliningError, _: &str, declared: &SourceSymbol) -> bool {
    (declared.definition == Definition::None) == (refusal.reason == Reason::NoBody)
}
