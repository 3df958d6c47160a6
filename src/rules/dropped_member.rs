//! The linker leaves out an input that matters, because no name asks for it.

mod start_up;

use super::{
    rule::{Check, Need, Rule},
    view::{LinkView, Member},
};
use crate::{
    link::{Binding, Definer, Membership},
    model::{Definition, Finding, FindingKind, LinkKind, Linkage, Side},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::DroppedMember,
    summary: "an archive member is left out although it has initialisers, or overrides a weak default",
    manual: r#"
```cpp
static Entry rle(0x52);   // rle.cpp, in libcodecs.a. The constructor adds it to a list, and nothing names the file
```

A linker takes from an archive only the members that define a name which is still undefined. So it leaves out a member
that only registers itself before `main`, and one whose strong definition should replace a weak default. `--as-needed`
drops a shared library in the same way. The link succeeds. The finding is latent where the program was run and passed.

linkfarm reports a dropped member only if its start-up code would have affected the program. That is so if the code
reaches a mutable variable of the linked program, or passes the member's own code to an outside library. It is not so if
the code only sets up the member's own variables or the C++ library, or if it comes from a header that the unit which
defines the variable also includes.

gcc's LTO objects do not show what their start-up code does, and a linked library shows only part of it, so `link` and
`inspect` may give a gap for those. They give one for a dropped library that is stripped and has start-up code.

Name the object itself on the link, or put its archive between `-Wl,--whole-archive` and `-Wl,--no-whole-archive`. The
case `self-registering-member-dropped` shows it, and `as-needed-drops-plugin` shows a dropped library.
"#,
    fault_of_program: |_| {
        Some("A linker takes an archive's member, or keeps a library, only if a name asks for it.")
    },
    needs: &[
        Need::Symbols(start_up::is_mentioned),
        Need::RepeatedDefinitions,
    ],
    checks: &[
        Check::Host(start_up::check),
        Check::Host(check_overrides),
        Check::Gaps(start_up::gaps),
    ],
};

/// Whether it is known what the link takes. Files that are only pooled count if they make a program.
fn is_settled(view: &LinkView) -> bool {
    let Some(link) = &view.link else {
        return false;
    };
    let has_main = || view.definers("main").any(Member::is_linked_in);
    view.failure().is_none()
        && link.resolution.gaps().is_empty()
        && (link.given.kind != LinkKind::Collection || (link.given.name.is_none() && has_main()))
}

/// Whether the program has this member's code in another way, or something that stands in its place.
/// To link the member as well would then do harm.
fn is_replaced(view: &LinkView, member: &Member) -> bool {
    let mut symbols = member.facts.evidence.module.symbols.iter();
    let would_collide = symbols.any(|(raw, symbol)| {
        let is_rival = |other: &Member| {
            other.membership != Membership::LeftOut
                && other.facts.linkage(raw) == Some(Linkage::External)
        };
        symbol.linkage == Linkage::External && view.definers(raw).any(is_rival)
    });
    would_collide || is_linked_nearby(view, member)
}

/// A process needs its code once, in any module. A library does not know its programs, so any link counts.
fn is_linked_nearby(view: &LinkView, member: &Member) -> bool {
    let Some(link) = &view.link else {
        return false;
    };
    let program = &view.cx.observed.program;
    let mut links = program.shared_libraries_of(link.id);
    links.insert(link.id);
    if link.given.kind == LinkKind::Shared {
        let all = 0..program.links.len();
        links.extend(all.filter(|id| program.links[*id].kind != LinkKind::Collection));
    }
    let source = program.units[member.id].source();
    links.into_iter().any(|id| {
        let mut units = view.cx.resolver.resolve(id, Side::Host).linked_in();
        units.any(|unit| program.units[unit].source() == source)
    })
}

fn cure_for_member(view: &LinkView, member: &Member) -> String {
    let archive = view.archive_of(member.id).unwrap_or("its archive");
    format!(
        "Name the object of {} itself on the link, as an OBJECT library does in CMake. Or put {archive} between \
         -Wl,--whole-archive and -Wl,--no-whole-archive.",
        member.name()
    )
}

fn check_overrides(view: &LinkView) -> Vec<Finding> {
    if !is_settled(view) {
        return Vec::new();
    }
    let repeated = view.defined(|raw| view.definers(raw).nth(1).is_some());
    let names = repeated.into_iter();
    names.filter_map(|raw| lost_override(view, raw)).collect()
}

fn lost_override(view: &LinkView, raw: &str) -> Option<Finding> {
    let replacement = view.definers(raw).find(|member| {
        member.membership == Membership::LeftOut
            && member.facts.linkage(raw) == Some(Linkage::External)
    })?;
    let default = view
        .definers(raw)
        .find(|member| member.membership != Membership::LeftOut && is_weak_default(member, raw))?;
    let Binding::To { winner, .. } = view.binding(raw)? else {
        return None;
    };
    let has_won = match default.membership {
        Membership::InLibrary(library) => winner == Definer::Library(library),
        _ => winner == Definer::Unit(default.id),
    };
    if !has_won || is_replaced(view, replacement) {
        return None;
    }
    if view.needers(raw).next().is_none() && !default.uses_its_own(raw) {
        return None;
    }

    let mut finding = view.finding(RULE.kind, raw);
    finding.latent = view.cx.observed.has_worked;
    finding.defined_by = vec![default.defining(raw), replacement.defining(raw)];
    finding.message = format!(
        "{} defines `{}` to replace the weak default in {}. The default satisfies the linker, so it leaves that member out.",
        replacement.name(),
        finding.display,
        default.name(),
    );
    finding.fix = cure_for_member(view, replacement);
    Some(finding)
}

/// An inline function is weak too, and so is a tentative definition.
fn is_weak_default(member: &Member, raw: &str) -> bool {
    let entry = member.facts.entry(raw);
    entry.is_some_and(|symbol| symbol.linkage == Linkage::Weak && !symbol.common)
        && member.facts.definition(raw) == Definition::Guaranteed
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::{
        model::{LinkItem, LinkKind},
        rules::example::Example,
    };

    fn with_member(main: &str, member: &str) -> String {
        let archive = LinkItem::Archive {
            name: "libboard.a".into(),
            members: vec![1],
            whole: false,
        };
        Example::default()
            .unit("main.c", &format!("main guaranteed external; {main}"))
            .unit("timer.c", member)
            .link("app", LinkKind::Executable, [LinkItem::Object(0), archive])
            .findings()
    }

    #[test]
    fn weak_default() {
        assert_snapshot!(with_member(
            "f guaranteed weak called",
            "f guaranteed external"
        ));
    }

    #[test]
    fn an_unused_or_strong_definition_and_a_replaced_member_give_nothing() {
        let strong = "f guaranteed external";
        assert_eq!(with_member("f guaranteed weak", strong), "");
        assert_eq!(with_member("f guaranteed external called", strong), "");
        let second_program = "f guaranteed external; main guaranteed external";
        assert_eq!(with_member("f guaranteed weak called", second_program), "");
    }
}
