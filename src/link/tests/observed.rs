//! The resolver's answers beside what a linker said.

use std::sync::Arc;

use super::Sketch;
use crate::{
    facts::{Evidence, Failure, LinkResult, Observation, ObservedLink, ObservedUnit, UnitFacts},
    link::{Resolver, disagreements},
    model::{Outcome, Place, Side},
};

/// Why each gap is one, after a link of objects has failed.
fn gaps(text: &str, outcome: Outcome, undefined: &[&str]) -> Vec<String> {
    let sketch = Sketch::new(text);
    let mut units = Vec::new();
    for (unit, module) in sketch.program.units.iter().zip(sketch.modules) {
        let evidence = Evidence {
            module,
            ..Evidence::default()
        };
        let facts = UnitFacts::new(Place::Unit(unit.name.clone()), Side::Host, evidence);
        units.push(ObservedUnit {
            facts: vec![facts],
            ..ObservedUnit::unread(&unit.name)
        });
    }
    let failure = Failure {
        undefined: undefined.iter().map(ToString::to_string).collect(),
        ..Failure::new(outcome, "")
    };
    let observed = Observation {
        has_worked: false,
        program: Arc::new(sketch.program),
        units,
        links: vec![ObservedLink {
            result: LinkResult::Failed(failure),
            ..ObservedLink::untried(Vec::new())
        }],
    };
    let gaps = disagreements(&observed, &Resolver::new(&observed.program, &observed)).into_iter();
    gaps.map(|gap| gap.why).collect()
}

fn after_undefined(text: &str, printed: &[&str]) -> Vec<String> {
    gaps(text, Outcome::UndefinedSymbol, printed)
}

#[test]
fn one_overload_does_not_speak_for_another() {
    let text = "m.o: U _Z1fi, U _Z1fl";
    assert!(after_undefined(text, &["f(int)", "f(long)"]).is_empty());
    assert_eq!(
        after_undefined(text, &["f(int)"]),
        ["linkfarm takes `f(long)` to be undefined, and the linker does not"]
    );
    assert_eq!(
        after_undefined("m.o: U _Z1fi, T _Z1fl", &["f(long)"]),
        ["the linker calls `f(long)` undefined, and linkfarm cannot tell why"]
    );
}

#[test]
fn a_foreign_spelling_is_a_gap_only_if_it_leaves_a_choice() {
    assert!(after_undefined("m.o: U _Z1fi, T _Z1fl", &["f(signed)"]).is_empty());
    let text = "m.o: U _Z1fi, U _Z1fl";
    assert!(after_undefined(text, &["f(signed)", "f(long)"]).is_empty());
    assert_eq!(
        after_undefined(text, &["f(signed)"]),
        ["the linker calls `f(signed)` undefined, and linkfarm cannot tell which overload that is"]
    );
}

#[test]
fn a_refusal_in_unknown_words_is_a_gap() {
    assert_eq!(
        gaps("m.o: U f", Outcome::LinkError, &[]),
        ["linkfarm takes `f` to be undefined, and does not find that in the linker's messages"]
    );
    assert!(gaps("m.o: U f; a.o: T f", Outcome::LinkError, &[]).is_empty());
}
