//! What is said about a link as a whole.

use super::{LINKERS, Sketch, notation::module};
use crate::{
    link::{Binding, Membership, Resolver, Why},
    model::{LinkItem, LinkKind, Side, Unit},
};

#[test]
fn each_linker_refuses_its_own_set_of_names() {
    use LinkKind::{Collection, Executable, Shared};
    let rows = [
        (Executable, "m.o: U f, w g", ["f"; 4]),
        (Shared, "m.o: U f", [""; 4]),
        (Shared, "m.o: Uh f", ["f"; 4]),
        (Collection, "m.o: Uh f", [""; 4]),
        (Executable, "x.so: U f", ["f", "f", "f", ""]),
        (
            Executable,
            "aside y.so: U f; x.so: + y.so",
            ["f", "", "", ""],
        ),
        (
            Executable,
            "aside y.so:; x.so: U f, + y.so",
            ["f", "", "", ""],
        ),
        (Executable, "m.o: Th f; x.so: U f", ["f", "", "", ""]),
    ];
    for (kind, text, answers) in rows {
        for (linker, answer) in LINKERS.into_iter().zip(answers) {
            let mut sketch = Sketch::new(text);
            sketch.link("app").kind = kind;
            sketch.link("app").options.linker = linker;
            let refused = sketch.ask(|link| link.refused_undefined());
            assert_eq!(refused.join(" "), answer, "{linker:?}: {text}");
            assert_eq!(sketch.ask(|link| link.unresolved()), ["f"], "{text}");
        }
    }
}

#[test]
fn a_collection_refuses_no_duplicate() {
    let mut sketch = Sketch::new("a.o: T f, T g; b.o: T g, T f");
    assert_eq!(sketch.ask(|link| link.refused_duplicates()), ["f", "g"]);
    sketch.link("app").kind = LinkKind::Collection;
    assert!(sketch.ask(|link| link.refused_duplicates().is_empty()));
    assert_eq!(sketch.binding("f"), "a.o + b.o");
}

#[test]
fn members_are_listed_once_and_by_standing() {
    let text = "aside y.so:; x.so: + y.so; l.a(out.o):; m.o: U f; l.a(in.o): T f; m.o:";
    let members = Sketch::new(text).ask(|link| link.members().to_vec());
    let expected = [
        (3, Membership::LinkedIn),
        (4, Membership::LinkedIn),
        (2, Membership::LeftOut),
        (1, Membership::InLibrary(1)),
        (0, Membership::InLibrary(0)),
    ];
    assert_eq!(members, expected);
}

#[test]
fn gaps_come_through_libraries_and_leave_the_known_answer() {
    let sketch = Sketch::new("m.o: U f; aside y.so: ?; x.so: + y.so; opaque");
    sketch.ask(|link| {
        let places: Vec<_> = link.gaps().iter().map(|gap| &gap.place).collect();
        assert_eq!(places, ["app", "y.so"]);
        assert!(link.unresolved().is_empty());
        let known = link.binding_among_known("f");
        assert_eq!(known, Binding::Unresolved(Why::NoDefinition));
    });
}

#[test]
fn a_real_output_overrules_the_prediction() {
    let mut sketch = Sketch::new("m.o: U f, U g; x.so: T f, U gone");
    sketch.outputs.insert(0, module("t f, T g"));
    assert_eq!(sketch.binding("f"), "not exported by x.so");
    assert_eq!(sketch.binding("g"), "x.so");
    assert_eq!(sketch.ask(|link| link.unresolved()), ["f"]);
}

#[test]
fn excluded_archives_export_nothing() {
    let mut sketch = Sketch::new("m.o: U f; x.so: T f");
    let library = sketch.link("x.so");
    library.options.excluded_libraries.push("l.a".into());
    library.items = vec![LinkItem::Archive {
        name: "lib/l.a".into(),
        members: vec![1],
        whole: true,
    }];
    assert_eq!(sketch.binding("f"), "not exported by x.so");
}

#[test]
fn a_device_link_takes_every_member_and_no_library() {
    let sketch = Sketch::new("l.a(a.o): T f; l.a(b.o): T f; m.o: U g; x.so: T g; /c.so: T g");
    let resolver = Resolver::new(&sketch.program, &sketch);
    let device = resolver.resolve(sketch.last(), Side::Device);
    assert_eq!(device.refused_duplicates(), ["f"]);
    assert_eq!(device.refused_undefined(), ["g"]);
    assert_eq!(device.members().len(), 3);
}

#[test]
fn libraries_that_name_each_other_give_the_same_answers_in_any_order() {
    let mut sketch = Sketch::new("m.o: U f; aside y.so: T g, U f; x.so: T f, U g, + y.so");
    sketch.link("y.so").items.push(LinkItem::Shared {
        link: 1,
        as_needed: false,
    });
    for order in [[0, 1, 2], [2, 1, 0]] {
        let resolver = Resolver::new(&sketch.program, &sketch);
        for link in order {
            let resolution = resolver.resolve(link, Side::Host);
            assert_eq!(sketch.tell(&resolution.binding("f")), "x.so");
            assert!(resolution.unresolved().is_empty());
        }
    }
}

/// Each member needs the one before it, which costs a linker one pass over the index apiece.
#[test]
fn a_long_chain_of_members_takes_neither_long_nor_much_stack() {
    const LENGTH: usize = 10_000;
    let mut sketch = Sketch::new(&format!("m.o: U f{LENGTH}, T f0"));
    for unit in 1..=LENGTH {
        let name = format!("{unit}.o");
        sketch.program.units.push(Unit { name });
        let symbols = format!("T f{unit}, U f{}, G inline, U outside", unit - 1);
        sketch.modules.push(module(&symbols));
    }
    sketch.link("app").items.push(LinkItem::Archive {
        name: "l.a".into(),
        members: (1..=LENGTH).collect(),
        whole: false,
    });
    for linker in LINKERS {
        sketch.link("app").options.linker = linker;
        assert_eq!(sketch.ask(|link| link.unresolved()), ["outside"]);
        assert_eq!(sketch.binding("f1"), "1.o");
    }
}
