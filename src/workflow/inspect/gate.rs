//! The two questions of `--deny`. A call that was not inlined is not an unresolved one.

use crate::{
    binary::{MissingInfo, Module, ObjectSymbol, names},
    facts::{Observation, UnitFacts},
    input::files::{self, BuiltFile},
    link::{Binding, Definer, Resolution, Resolver},
    model::{Linkage, Pattern, Side},
    report::inspect::{Denied, Deny},
};

/// Everything that either question finds.
pub fn open_items(built: &[BuiltFile], observed: &Observation) -> Vec<Denied> {
    let program = files::as_one_link(built);
    let resolver = Resolver::new(&program, observed);
    let mut open = Vec::new();
    for facts in observed.units.iter().flat_map(|unit| &unit.facts) {
        let resolution = resolver.resolve(program.links.len() - 1, facts.side);
        for (raw, symbol) in &facts.evidence.module.symbols {
            if let Some(what) = question_that_finds(&resolution, facts, raw, symbol) {
                open.push(Denied {
                    what,
                    symbol: raw.clone(),
                    display: names::display(raw),
                    file: facts.place.name().into(),
                    side: facts.side,
                    calls_left: facts.calls_left(raw),
                });
            }
        }
    }
    // A program's host side holds a whole runtime, which would push its device code off a short list.
    open.sort_by_key(|item| item.side == Side::Host);
    open
}

fn question_that_finds(
    resolution: &Resolution,
    facts: &UnitFacts,
    raw: &str,
    symbol: &ObjectSymbol,
) -> Option<Deny> {
    if symbol.linkage == Linkage::Undefined {
        match resolution.binding_among_known(raw) {
            // A name with a version was found in a system library.
            Binding::Unresolved(_) if symbol.is_needed() && !symbol.versioned => {
                return Some(Deny::Undefined);
            }
            Binding::Unresolved(_)
            | Binding::Unknown(_)
            | Binding::To {
                winner: Definer::Linker,
                ..
            } => return None,
            Binding::To { .. } | Binding::Duplicate(_) => {}
        }
    }
    (facts.calls_left(raw)? > 0).then_some(Deny::Calls)
}

/// Those that may hold a call which the gate would deny. A call to an `allowed` name is none.
pub fn files_with_uncounted_calls(observed: &Observation, allowed: &[Pattern]) -> Vec<String> {
    let mut files = Vec::new();
    for facts in observed.units.iter().flat_map(|unit| &unit.facts) {
        if may_hide_a_call(&facts.evidence.module, allowed) {
            files.push(format!("{} ({})", facts.place.name(), facts.side));
        }
    }
    files
}

fn may_hide_a_call(module: &Module, allowed: &[Pattern]) -> bool {
    let mut symbols = module.symbols.iter();
    module.calls.is_none()
        || module.missing != MissingInfo::Nothing
        || symbols.any(|(raw, symbol)| symbol.has_uncounted_calls && !names::is_among(allowed, raw))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::SymbolKind;

    #[test]
    fn only_an_allowed_name_may_have_uncounted_calls() {
        let mut module = Module {
            calls: Some(Vec::new()),
            missing: MissingInfo::Nothing,
            ..Module::default()
        };
        assert!(!may_hide_a_call(&module, &[]));
        let symbol = ObjectSymbol {
            has_uncounted_calls: true,
            ..ObjectSymbol::new(Linkage::External, SymbolKind::Function)
        };
        module.symbols.insert("spilled".into(), symbol);
        assert!(may_hide_a_call(&module, &[]));
        assert!(may_hide_a_call(&module, &["other".parse().unwrap()]));
        assert!(!may_hide_a_call(&module, &["spilled".parse().unwrap()]));
    }
}
