//! A library that is not on the link defines a name.

use std::collections::BTreeMap;

use super::{
    rule::{Check, Need, Rule},
    view::LinkView,
    wording::{and_others, holders_on_the_host, name_of},
};
use crate::{
    link::{Binding, Why},
    model::{Definition, Finding, FindingKind, LinkId, LinkItem, LinkKind, Side, UnitId},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::MissingLibrary,
    summary: "a library that is not on the link defines the name",
    manual: r#"
```sh
cc main.c          # main.c calls exp(), and there is no -lm
```

A library defines the name, but the link does not name that library. linkfarm looks for it among the libraries that the
link's own libraries need, the project's other targets, and the libraries of the project's other links. It also looks in
the maths library, the C++ runtime and libatomic. One finding covers all the names that are missing from one library.

Name the library on the link, after the files that use it. The case `indirect-library-not-named` shows it.
"#,
    fault_of_program: |_| Some("A link must name every library whose definitions it uses."),
    needs: &[Need::UndefinedNames],
    checks: &[Check::Host(check)],
};

/// A library that the link lacks.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Supplier {
    /// The link reaches it only through another library.
    Indirect(String),
    /// A target of the program, or a file that another of its links takes.
    Nearby(String),
    /// One of the toolchain's, by the name that follows `-l`.
    AtHand(String),
}

fn check(view: &LinkView) -> Vec<Finding> {
    let mut lacking: BTreeMap<Supplier, Vec<String>> = BTreeMap::new();
    for raw in view.refused_names() {
        if let Some(supplier) = supplier(view, &raw) {
            lacking.entry(supplier).or_default().push(raw);
        }
    }
    let lacking = lacking.iter();
    lacking
        .map(|(supplier, names)| describe(view, supplier, names))
        .collect()
}

pub(super) fn supplier(view: &LinkView, raw: &str) -> Option<Supplier> {
    if view.side != Side::Host {
        return None;
    }
    let link = view.link.as_ref()?;
    match view.binding(raw)? {
        Binding::Unresolved(Why::Indirect(library)) => {
            return Some(Supplier::Indirect(name_of(view.cx, &library)));
        }
        Binding::Unresolved(Why::NoDefinition) => {}
        _ => return None,
    }
    // A definition in the link's own sources that went astray is the nearer miss.
    let mut definers = view.definers(raw);
    if definers.any(|member| member.facts.definition(raw) != Definition::InlineOnly) {
        return None;
    }
    let mut at_hand = link.given.options.libraries_at_hand.iter();
    if let Some((name, _)) = at_hand.find(|(_, file)| file.defines(raw)) {
        return Some(Supplier::AtHand(name.clone()));
    }
    if let Some(target) = target_that_offers(view, raw) {
        return Some(Supplier::Nearby(target));
    }
    let file = view.cx.externals().iter().find(|file| file.defines(raw))?;
    // Its whole path, so that the advice can be typed as it stands.
    Some(Supplier::Nearby(file.path.clone()))
}

fn target_that_offers(view: &LinkView, raw: &str) -> Option<String> {
    let holders = view.cx.holders(raw);
    // Each program has a `main` of its own, which a library of tests may offer as well.
    if holders.is_empty() || raw == "main" {
        return None;
    }
    let mut links = view.cx.observed.program.links.iter().enumerate();
    let (_, library) = links.find(|(id, link)| match link.kind {
        LinkKind::Executable => false,
        LinkKind::Shared => view.cx.resolver.is_exported(*id, raw),
        LinkKind::Collection => link.name.is_some() && holds_any(view, *id, holders),
    })?;
    library.name.clone()
}

fn holds_any(view: &LinkView, link: LinkId, units: &[UnitId]) -> bool {
    let items = LinkItem::flatten(&view.cx.observed.program.links[link].items);
    items.iter().any(|item| match item {
        LinkItem::Object(unit) => units.contains(unit),
        LinkItem::Archive { members, whole, .. } => {
            *whole && members.iter().any(|unit| units.contains(unit))
        }
        _ => false,
    })
}

fn describe(view: &LinkView, supplier: &Supplier, names: &[String]) -> Finding {
    let raw = &names[0];
    let mut finding = view.finding(RULE.kind, raw);
    // A library on the link may need it too, and have it from its own link.
    let linked_in: Vec<_> = view
        .needers(raw)
        .filter(|member| member.is_linked_in())
        .collect();
    if !linked_in.is_empty() {
        finding.needed_by = linked_in.iter().map(|member| member.needing(raw)).collect();
    }
    let (cause, fix) = match supplier {
        Supplier::Indirect(library) => (
            format!("{library}, which the link reaches only through another library"),
            format!("Name {library} on the link too."),
        ),
        Supplier::Nearby(library) => (
            format!("{library}, which is not on this link"),
            format!("Add {library} to the link, after the files that use it."),
        ),
        Supplier::AtHand(name) if name == "stdc++" => (
            "the C++ runtime, which is not on this link".into(),
            "Link with the C++ driver, such as g++ or clang++.".into(),
        ),
        Supplier::AtHand(name) => (
            format!("lib{name}, which is not on this link"),
            format!("Add -l{name} at the end of the link."),
        ),
    };
    finding.message = format!(
        "{} `{}` from {cause}.{}",
        view.who_needs(&finding),
        finding.display,
        and_others(names)
    );
    finding.fix = fix;
    finding.defined_by = holders_on_the_host(view.cx, raw);
    finding
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::{
        model::{LinkItem, LinkKind},
        rules::example::Example,
    };

    fn with_library() -> Example {
        Example::default()
            .unit(
                "a.c",
                "main guaranteed external; f none undefined; g none undefined",
            )
            .unit("b.c", "f guaranteed external; g guaranteed external")
            .link("libb.so", LinkKind::Shared, [LinkItem::Object(1)])
    }

    fn shared(link: usize) -> LinkItem {
        LinkItem::Shared {
            link,
            as_needed: false,
        }
    }

    #[test]
    fn another_target() {
        let example = with_library().link("app", LinkKind::Executable, [LinkItem::Object(0)]);
        assert_snapshot!(example.findings());
    }

    #[test]
    fn a_library_of_a_library() {
        let example = with_library()
            .link("libc.so", LinkKind::Shared, [shared(0)])
            .link(
                "app",
                LinkKind::Executable,
                [LinkItem::Object(0), shared(1)],
            );
        assert_snapshot!(example.findings());
    }
}
