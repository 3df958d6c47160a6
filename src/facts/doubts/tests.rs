//! A compile too many costs time, and one too few costs a finding. The scan's tests check the second.

use std::collections::BTreeMap;

use super::{Doubts, Setting};
use crate::{
    binary::ObjectSymbol,
    facts::{Evidence, UnitFacts},
    model::{Link, LinkItem, LinkKind, LinkOptions, Linkage, Place, Program, Side, SymbolKind},
};

/// Each unit includes `h.h` and holds a copy of `Box::get`. Gives those that are chosen.
fn chosen(header: &str, macros: &[&str]) -> Vec<usize> {
    let texts = BTreeMap::from([("h.h", header)]);
    let text = |path: &str| texts.get(path).unwrap_or(&"#include \"h.h\"").to_string();
    let mut doubts = Doubts::new(macros.len(), |_| false);
    for (id, name) in macros.iter().enumerate() {
        let mut evidence = Evidence::default();
        let copy = ObjectSymbol::new(Linkage::Comdat, SymbolKind::Function);
        evidence.module.insert("_ZN3Box3getEv", copy);
        let source = format!("{id}.cpp");
        let facts = UnitFacts::new(Place::Unit(source.clone()), Side::Host, evidence);
        let setting = Setting {
            macros: vec![(name.to_string(), format!("-D{name}"))],
            ..Setting::default()
        };
        doubts.add(id, &facts, setting, [&*source, "h.h"], &text);
    }
    let link = Link {
        name: None,
        kind: LinkKind::Collection,
        items: (0..macros.len()).map(LinkItem::Object).collect(),
        options: LinkOptions::default(),
    };
    let program = Program {
        units: Vec::new(),
        links: vec![link],
    };
    doubts.choose(&program).units.into_iter().collect()
}

const HEADER: &str = r#"
#ifndef H_H
#define H_H
#ifdef BUILDING
#define API __attribute__((visibility("default")))
#else
#define API
#endif
struct API Box { int get() { return IN_GET; } int unused() { return IN_UNUSED; } };
#endif
"#;

#[test]
fn a_macro_that_changes_no_shared_copy_costs_nothing() {
    for name in ["UNHEARD_OF", "BUILDING", "IN_UNUSED"] {
        assert_eq!(chosen(HEADER, &["A", name, "A"]), [0; 0], "{name}");
    }
}

#[test]
fn one_unit_speaks_for_all_that_see_the_same() {
    let mut macros = ["A"; 500];
    macros[321] = "IN_GET";
    assert_eq!(chosen(HEADER, &macros), [0, 321]);
}
