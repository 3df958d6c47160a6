//! What the name `f` gets.

use super::{LINKERS, Sketch};
use crate::{
    binary::Call,
    model::{Defsym, LinkOptions, Linker},
};

/// Each row is `link => answer`, with one answer for all linkers or four: `bfd | gold | lld | mold`.
fn check_with(set_options: impl Fn(&mut LinkOptions), rows: &[&str]) {
    for row in rows {
        let (text, answers) = row.split_once(" => ").unwrap();
        for (linker, answer) in LINKERS.into_iter().zip(answers.split(" | ").cycle()) {
            let mut sketch = Sketch::new(text);
            let options = &mut sketch.link("app").options;
            options.linker = linker;
            set_options(options);
            assert_eq!(sketch.binding("f"), answer, "{linker:?}: {text}");
        }
    }
}

fn check(rows: &[&str]) {
    check_with(|_| {}, rows);
}

#[test]
fn objects_compete_by_strength_and_then_by_order() {
    check(&[
        "m.o: U f => none",
        "m.o: U f; a.o: t f => none",
        "a.o: W f; b.o: T f => b.o > a.o",
        "a.o: W f; b.o: W f => a.o > b.o",
        "a.o: G f; b.o: G f => a.o > b.o",
        "a.o: G f; b.o: T f => b.o > a.o",
        "a.o: u f; b.o: u f => a.o > b.o",
        "a.o: u f; b.o: T f => a.o + b.o",
        "a.o: T f; b.o: T f; c.o: W f => a.o + b.o",
        "a.o: T f; a.o: => a.o + a.o",
        "a.o: C f; b.o: C f; c.o: T f => c.o > a.o > b.o",
        "a.o: W f; b.o: C f => b.o > a.o | b.o > a.o | b.o > a.o | a.o > b.o",
    ]);
    check_with(
        |options| options.allows_duplicates = true,
        &["a.o: T f; b.o: T f => a.o > b.o"],
    );
}

#[test]
fn archives_give_what_is_needed_where_the_linker_looks() {
    check(&[
        "m.o: U f; l.a(a.o): T f; l.a(b.o): T f => a.o > b.o",
        "l.a(a.o): T f; m.o: U f => passed a.o | passed a.o | a.o | a.o",
        "m.o: U g; l.a(a.o): T f; l.a(b.o): T g, U f => a.o",
        "m.o: U g; k.a(a.o): T f; l.a(b.o): T g, U f => passed a.o | passed a.o | a.o | a.o",
        "m.o: U g; (; k.a(a.o): T f; l.a(b.o): T g, U f; ) => a.o",
        "m.o: w f; l.a(a.o): T f => passed a.o",
        "m.o: W f; l.a(a.o): T f => m.o > a.o",
        "m.o: W f, U g; l.a(a.o): T f, T g => a.o > m.o",
        "m.o: T f; whole l.a(a.o): T f => m.o + a.o",
        "m.o: U f; k.a(a.o): W f; l.a(b.o): T f => a.o > b.o | a.o > b.o | a.o > b.o | b.o > a.o",
        "m.o: C f; l.a(a.o): T f => a.o > m.o | m.o > a.o | unknown | a.o > m.o",
        "l.a(a.o): T main, T f => a.o",
        "x.so: U f; l.a(a.o): T f => a.o",
    ]);
    check_with(
        |options| options.requested.push("f".into()),
        &["l.a(a.o): T f => a.o"],
    );
}

#[test]
fn shared_libraries_give_what_they_export() {
    check(&[
        "m.o: U f; x.so: W f; y.so: T f => x.so > y.so",
        "x.so: T f; m.o: W f => m.o > x.so",
        "m.o: U f; x.so: T f; l.a(a.o): T f => x.so > a.o",
        "as-needed x.so: T f; m.o: U f => dropped x.so | x.so | x.so | x.so",
        "m.o: U f; aside y.so: T f; x.so: + y.so => indirect y.so",
        "m.o: U f; aside /c.so: T f; x.so: + /c.so => indirect /c.so",
        "aside y.so: T f; x.so: U f, + y.so => y.so",
        "x.so: U f; as-needed y.so: T f => y.so | dropped y.so | dropped y.so | dropped y.so",
        "m.o: U f; x.so: Th f => hidden in x.so",
        "m.o: Uh f; x.so: T f => hidden reference to x.so",
        "m.o: Th f; x.so: U f => hidden from library in m.o",
        "m.o: C f; x.so: T f => unknown | m.o > x.so | m.o > x.so | x.so > m.o",
    ]);
}

#[test]
fn a_name_that_nothing_needs_gets_what_a_reference_would() {
    check(&[
        "m.o:; as-needed /c.so: T f => /c.so",
        "m.o:; l.a(a.o): T f; /c.so: T f => passed a.o",
        "m.o:; /c.so: T g => none",
    ]);
}

#[test]
fn versions_must_match() {
    check(&[
        "m.o: U f; x.so: T f@V1, T f@@V2 => x.so",
        "m.o: U f; /c.so: T f@V1 => other version in /c.so",
        "m.o: U f@V1; x.so: T f@V1 => x.so | x.so | x.so | unknown",
        "m.o: U f@V1; x.so: T f@@V2 => other version in x.so | other version in x.so | other version in x.so | unknown",
        "a.o: T f@V1; b.o: T f@@V2 => b.o",
        "a.o: T f, T f@@V2 => a.o",
        "a.o: T f; b.o: T f@@V2 => a.o + b.o",
        // The library's need has the version that it was linked against, so it takes no member.
        "aside /c.so: T f@@V; x.so: U f, + /c.so; l.a(a.o): T f => /c.so",
    ]);
}

#[test]
fn a_known_release_of_lld_leaves_no_doubt() {
    for (release, answer) in [(14, "a.o > m.o"), (15, "m.o > a.o")] {
        let mut sketch = Sketch::new("m.o: C f; l.a(a.o): T f");
        let options = &mut sketch.link("app").options;
        options.linker = Linker::Lld;
        options.lld_release = Some(release);
        assert_eq!(sketch.binding("f"), answer);
    }
}

#[test]
fn options_rename_and_define() {
    check_with(
        |options| options.wrapped.push("f".into()),
        &[
            "m.o: U f; l.a(w.o): T __wrap_f => w.o",
            "m.o: U f; a.o: T f => none",
            "m.o: U f; w.o: T __wrap_f, U __real_f => none",
            "m.o: U f; w.o: T __wrap_f, U __real_f; a.o: T f => w.o",
        ],
    );
    let alias = Defsym {
        name: "f".into(),
        needs: vec!["g".into()],
    };
    check_with(
        |options| options.defsyms.push(alias.clone()),
        &["m.o: U f; l.a(a.o): T g => linker"],
    );
}

#[test]
fn the_linker_defines_some_names_itself() {
    let sketch = Sketch::new("m.o: U _end, U __tls_get_addr, U __start_hooks; /c.so: T _end");
    assert_eq!(sketch.binding("_end"), "linker > /c.so");
    assert_eq!(sketch.binding("__tls_get_addr"), "linker");
    assert_eq!(sketch.binding("__start_hooks"), "unknown");
    assert_eq!(sketch.binding("__start_.text"), "none");
    assert!(sketch.ask(|link| link.unresolved().is_empty()));
}

#[test]
fn what_was_not_read_makes_unknown_only_what_it_could_change() {
    check(&[
        "m.o: U f; opaque => unknown",
        "m.o: U f; a.o: ? => unknown",
        "m.o: U f; x.so: ? => unknown",
        "opaque; a.o: T f => a.o",
        "a.o: W f; opaque => unknown",
        "a.o: W f; x.so: ? => a.o",
        "a.o: T f; opaque; b.o: T f => a.o + b.o",
        "m.o: U f; opaque; l.a(a.o): T f => unknown",
        "m.o: U f; l.a(a.o): T f; opaque => a.o | a.o | a.o | unknown",
        "/x.so: U f, + /unread.so => unknown",
        "m.o: U f; /x.so: + /unread.so => none",
    ]);
}

#[test]
fn an_optimiser_may_remove_a_need_but_changes_no_winner() {
    let rows = [
        "m.o: U f => unknown",
        "m.o: U f; a.o: W f => a.o",
        "/x.so: U f => none",
    ];
    check_with(|options| options.optimises = true, &rows);
    check_with(|options| options.drops_unused_sections = true, &rows);
}

#[test]
fn a_need_may_go_with_a_discarded_copy() {
    for (caller, answer) in [("inline", "unknown"), ("plain", "none")] {
        let mut sketch = Sketch::new("a.o: G inline; b.o: G inline, T plain, U f");
        sketch.modules[1].calls = Some(vec![Call {
            caller: caller.into(),
            callees: vec!["f".into()],
            location: None,
        }]);
        assert_eq!(sketch.binding("f"), answer);
    }
}
