//! A link has more than one strong definition of a symbol.

mod in_archives;

use itertools::Itertools;

use super::{
    rule::{Check, Need, Rule},
    view::{LinkView, Member, defining},
    wording::who,
};
use crate::{
    binary::names,
    link::{Binding, Definer},
    model::{Finding, FindingKind, SymbolKind},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::DuplicateDefinition,
    summary: "more than one unit defines the symbol",
    manual: r#"
```c
int counter;   // in a header that a.c and b.c include
```

A link has two strong definitions of one name, or one definition that reaches it twice.

Declare it `extern` in the header and define it in one unit, or make the definition `inline`. The case
`tentative-definition-in-header` shows it.

Where two archives define one name, the linker may take one member, never look at the other, and say nothing. linkfarm
reports that if the members of both archives use the name, as in `private-name-in-two-archives`. It also reports it if
GNU ld and lld would take different members, as in `link-winner`. It does not report an object or an archive that simply
replaces the definition in another archive.
"#,
    fault_of_program: |_| Some("A symbol that is not inline may have only one definition."),
    needs: &[Need::RepeatedDefinitions],
    checks: &[Check::Link(check), Check::Host(in_archives::check)],
};

fn check(host: &LinkView, device: &LinkView) -> Vec<Finding> {
    let (mut findings, once_on_device) = duplicates(device);
    let (on_host, once_on_host) = duplicates(host);
    findings.extend(on_host);
    if !findings.is_empty() {
        return findings;
    }
    // The device link comes first, so it is the one that spoke.
    if once_on_device.is_empty() {
        once_on_host
    } else {
        once_on_device
    }
}

/// The findings with several defining units, and those where one unit reaches the link twice.
fn duplicates(view: &LinkView) -> (Vec<Finding>, Vec<Finding>) {
    if is_only_a_pool(view) {
        return (Vec::new(), Vec::new());
    }
    let refused = view.defined(|raw| view.is_untried() || was_refused_as_duplicate(view, raw));
    let findings = refused.into_iter().filter_map(|raw| duplicate(view, raw));
    findings.partition(|finding| finding.defined_by.len() > 1)
}

/// Files that are only pooled may be several programs.
fn is_only_a_pool(view: &LinkView) -> bool {
    !view.is_named()
        && (view.is_open() || matches!(view.binding("main"), Some(Binding::Duplicate(_))))
}

fn was_refused_as_duplicate(view: &LinkView, raw: &str) -> bool {
    let mut printed = view
        .failure()
        .into_iter()
        .flat_map(|failure| &failure.duplicates);
    printed.any(|printed| view.may_mean(printed, raw))
}

fn duplicate(view: &LinkView, raw: &str) -> Option<Finding> {
    let Binding::Duplicate(colliding) = view.binding(raw)? else {
        return None;
    };
    let definers: Vec<&Member> = view
        .definers(raw)
        .filter(|member| colliding.contains(&Definer::Unit(member.id)))
        .collect();
    // The other definition lies outside the program, so none of the advice here would help.
    if definers.len() < 2 && !colliding.iter().all_equal() {
        return None;
    }

    let mut finding = view.finding(RULE.kind, raw);
    finding.needed_by.clear();
    finding.defined_by = defining(&definers, raw);
    let (how, fix) = how_and_fix(&definers, raw);
    let subject = who(&finding.defined_by, "defines", "each define");
    finding.message = format!("{subject} `{}` {how}.", finding.display);
    finding.fix = fix.into();
    Some(finding)
}

fn how_and_fix(definers: &[&Member], raw: &str) -> (&'static str, &'static str) {
    if definers.len() == 1 {
        return (
            "once, but it reaches the link more than once",
            "Name that unit, or its archive, only once.",
        );
    }
    let is_variable = definers
        .iter()
        .any(|member| member.facts.kind(raw) == SymbolKind::Variable);
    let fix = if is_variable && !names::is_mangled(raw) {
        "Declare it `extern` and define it in one unit. In C++17, `inline` works too."
    } else {
        "If they are different things, rename one, or make it `static` if only its own unit uses it. If they are \
         the same, keep one: a definition in a header needs `inline` in C++ (explicit specialisations too), and \
         `static inline` in C."
    };
    ("as a strong symbol, and a link may hold only one", fix)
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::{
        facts::LinkResult,
        model::{LinkItem, LinkKind},
        rules::example::Example,
    };

    fn pair(linkage: &str) -> Example {
        Example::default()
            .unit("a.c", "f guaranteed external")
            .unit("b.c", &format!("f guaranteed {linkage}"))
    }

    #[test]
    fn two_units() {
        assert_snapshot!(pair("external").program().findings());
    }

    #[test]
    fn two_programs_with_definitions_of_their_own_have_two_bugs() {
        let program = |example: Example, name, units: [usize; 2]| {
            example.link(name, LinkKind::Executable, units.map(LinkItem::Object))
        };
        let four = pair("external")
            .unit("c.c", "f guaranteed external")
            .unit("d.c", "f guaranteed external");
        let same = program(program(four, "one", [0, 1]), "two", [1, 0]);
        assert_eq!(same.findings().matches("duplicate-definition").count(), 1);
        let apart = program(same, "three", [2, 3]);
        assert_eq!(apart.findings().matches("duplicate-definition").count(), 2);
    }

    #[test]
    fn one_unit_twice() {
        let twice = [0, 0].map(LinkItem::Object);
        assert_snapshot!(
            pair("weak")
                .link("app", LinkKind::Executable, twice)
                .findings()
        );
    }

    #[test]
    fn a_weak_copy_or_a_linker_that_took_both_gives_nothing() {
        assert_eq!(pair("weak").program().findings(), "");
        assert_eq!(
            pair("external")
                .program()
                .ended(LinkResult::Linked)
                .findings(),
            ""
        );
    }
}
