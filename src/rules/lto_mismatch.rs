//! Link-time optimisation loses a definition, or cannot read the object that holds it.

mod foreseen;

use std::cmp::Reverse;

use super::{
    rule::{Check, Need, Rule},
    view::{LinkView, Member, defining},
    wording::units,
};
use crate::{
    link::{Binding, Definer},
    model::{Finding, FindingKind, Outcome, text::file_name},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::LtoMismatch,
    summary: "link-time optimisation loses a definition, or cannot read its object",
    manual: r#"
```sh
gcc -flto -c checksum.c
clang main.c checksum.o
```

An object that is compiled with `-flto` holds its compiler's own intermediate code. Another compiler or version, or a
linker without the plug-in, refuses it or sees no definitions in it. The optimiser also deletes a definition whose only
use is in assembly text, which it cannot see. With gcc, a `.symver` directive counts as such text. If the definition
survives anyway, the finding is latent.

A scan predicts the trouble with another compiler's code and with `.symver` from the objects and the link's options.
`inspect` reports LTO objects of two different compilers that need each other. Only a real link shows which names any
other assembly text uses, so a scan gives a gap if a source file with such text goes through LTO.

Build the object without `-flto`, or with the compiler that links it. Mark a function that only assembly uses with
`__attribute__((used))`. The case `lto-drops-asm-only-symbol` shows it.
"#,
    fault_of_program: |_| {
        Some(
            "Intermediate code suits only the compiler that wrote it, and what only assembly uses must be marked `used`.",
        )
    },
    needs: &[Need::Symbols(foreseen::is_given_a_version)],
    checks: &[Check::Host(check), Check::Host(foreseen::unread_versions)],
};

/// How gcc and LLVM refuse intermediate code that is not of their own version.
const REFUSALS: [&str; 5] = [
    "bytecode stream",
    "Producer: '",
    "file format not recognized",
    "plugin needed to handle lto object",
    "LLVM gold plugin has failed to create LTO module",
];

fn check(view: &LinkView) -> Vec<Finding> {
    let findings = from_messages(view);
    let was_refused = view
        .failure()
        .is_some_and(|it| it.outcome.is_link_failure());
    if findings.is_empty() && (was_refused || view.is_untried()) {
        return foreseen::foreign_objects(view);
    }
    findings
}

fn from_messages(view: &LinkView) -> Vec<Finding> {
    let (Some(link), Some(failure)) = (&view.link, view.failure()) else {
        return Vec::new();
    };
    if failure.outcome == Outcome::LinkError {
        return Vec::from_iter(refused_object(view, &failure.reason));
    }
    let mut findings = Vec::new();
    for raw in view.defined(|raw| view.was_refused(raw)) {
        let Some(Binding::To {
            winner: Definer::Unit(unit),
            ..
        }) = view.binding(raw)
        else {
            continue;
        };
        let Some(owner) = view.definers(raw).find(|member| member.id == unit) else {
            continue;
        };
        if !owner.facts.evidence.deferred {
            continue;
        }
        if link.resolution.may_be_optimised_away(raw) {
            findings.push(deleted(view, owner, raw));
        } else {
            findings.push(unread(view, owner, raw, "sees no definition in"));
        }
    }
    findings
}

fn deleted(view: &LinkView, owner: &Member, raw: &str) -> Finding {
    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = defining(&[owner], raw);
    finding.message = format!(
        "{} defines `{}`, and the link-time optimiser deleted it. It saw no use, as it sees none that stands only in assembly text.",
        units(&finding.defined_by),
        finding.display
    );
    finding.fix = "Mark the definition `__attribute__((used))`.".into();
    finding
}

/// The finding is about the first name that the link needs of the object which the message names.
fn refused_object(view: &LinkView, reason: &str) -> Option<Finding> {
    if !REFUSALS.iter().any(|words| reason.contains(words)) {
        return None;
    }
    let deferred = view
        .members
        .iter()
        .filter(|member| member.facts.evidence.deferred);
    // A message about `strutil.o` holds the name `util.o` too.
    let named = deferred.filter(|member| reason.contains(file_name(member.name())));
    let owner = named.min_by_key(|member| Reverse(file_name(member.name()).len()))?;
    Some(unread(view, owner, first_needed(view, owner)?, "refuses"))
}

/// The first of its names that the link needs, or else any.
fn first_needed<'a>(view: &LinkView, owner: &Member<'a>) -> Option<&'a str> {
    let symbols = owner.facts.evidence.module.symbols.keys();
    let mut held = symbols.filter(|raw| owner.holds_global(raw));
    let needed = held.clone().find(|raw| view.needers(raw).next().is_some());
    needed.or_else(|| held.next()).map(String::as_str)
}

fn unread(view: &LinkView, owner: &Member, raw: &str, verb: &str) -> Finding {
    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = defining(&[owner], raw);
    let unit = owner.name();
    finding.message = format!(
        "{unit} defines `{}` in intermediate code for link-time optimisation, and this link {verb} that code.",
        finding.display
    );
    finding.fix = format!(
        "Compile {unit} without -flto. Or link with the compiler that built it, with -flto and a linker that takes its plug-in."
    );
    finding
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use insta::assert_snapshot;

    use crate::{
        facts::{Failure, LinkResult},
        model::Outcome,
        rules::example::{Example, undefined},
    };

    fn refused(main: &str) -> String {
        let mut example = Example::default()
            .unit("a.c", main)
            .unit("b.c", "f guaranteed external")
            .program()
            .ended(LinkResult::Failed(undefined("f")));
        example.0.units[1].facts[0].evidence.deferred = true;
        Arc::make_mut(&mut example.0.program).links[0]
            .options
            .optimises = true;
        example.findings()
    }

    #[test]
    fn foreign_object() {
        assert_snapshot!(refused("main guaranteed external; f none undefined"));
    }

    #[test]
    fn used_only_in_assembly() {
        assert_snapshot!(refused("main guaranteed external"));
    }

    #[test]
    fn the_refused_object_is_not_one_whose_name_lies_within_its_own() {
        let failure = Failure::new(
            Outcome::LinkError,
            "strutil.c.o: file format not recognized",
        );
        let mut example = Example::default()
            .unit("util.c", "main guaranteed external; f none undefined")
            .unit("strutil.c", "f guaranteed external")
            .program()
            .ended(LinkResult::Failed(failure));
        for unit in &mut example.0.units {
            unit.facts[0].evidence.deferred = true;
        }
        let findings = example.findings();
        assert!(
            findings.starts_with("lto-mismatch: strutil.c defines `f`"),
            "{findings}"
        );
    }
}
