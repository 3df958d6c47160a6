//! Nothing that is known defines a name.

mod sycl;

use super::{
    lost::{self, Lost},
    rule::{Check, Need, Rule},
    view::{LinkView, Member, defining},
    wording::{holders_on_the_host, site, units},
};
use crate::{
    link::{Binding, Why},
    model::{Definition, Finding, FindingKind, Outcome, Side, SymbolKind},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::NoDefinition,
    summary: "nothing that is known defines the name",
    manual: r#"
```cpp
struct Limits { static constexpr int cap = 9; };   // C++14: only a declaration
int read(const int &v);   int main() { return read(Limits::cap); }
```

No unit and no library on the link defines the name, and no other kind of finding says why. The finding is latent where
the link works only because the use is folded away, or dropped by `--gc-sections`. linkfarm does not report a call to a
plain function that the compiler folds away, because a lot of C code does that on purpose.

nvcc gives a `__device__` function a twin on the host, which only exits with status 1. A host call that gets this twin
links, and is a finding too.

Define the name in one unit, or link the file that defines it. The case `static-constexpr-member-odr-use` shows it.
"#,
    fault_of_program: |suspect| {
        // What the device needs is often the compiler's own choice.
        match suspect.finding.side {
            Side::Host => Some("The program uses a name that it never defines."),
            Side::Device => None,
        }
    },
    needs: &[
        Need::Symbols(lost::may_be_folded),
        Need::UndefinedNames,
        Need::EveryUnit,
    ],
    checks: &[
        Check::Lost(check),
        Check::Needed(check_host_twin),
        Check::Host(check_version_scripts),
    ],
};

fn check(view: &LinkView, lost: &Lost) -> Option<Finding> {
    if view.is_sycl()
        && let Some(finding) = sycl::only_on_the_host(view, lost)
    {
        return Some(finding);
    }
    if view.side == Side::Device
        && let Some(finding) = renamed(view, lost).or_else(|| only_on_the_host(view, lost))
    {
        return Some(finding);
    }
    if let Some(finding) = in_another_program(view, lost) {
        return Some(finding);
    }
    let mut finding = lost.finding(view, RULE.kind, "and nothing on the link defines it.");
    let name = &finding.display;
    let fix = if lost.is_variable(view) && name.contains("::") {
        format!(
            "Define `{name}` in one unit, or link the file that does. Before C++17, a `static constexpr` \
             member that is bound to a reference needs such a definition too."
        )
    } else {
        "Define it in one unit, or add the file or library that defines it to the link.".into()
    };
    finding.fix = view.advice_to_define(fix);
    Some(finding)
}

/// Whatever else holds the name is no library, or the finding would be of another kind.
fn in_another_program(view: &LinkView, lost: &Lost) -> Option<Finding> {
    if view.side != Side::Host || lost.raw == "main" {
        return None;
    }
    let holders = holders_on_the_host(view.cx, &lost.raw);
    if holders.is_empty() {
        return None;
    }
    let what = format!(
        "which is defined only in {}, outside this link.",
        units(&holders)
    );
    let mut finding = lost.finding(view, RULE.kind, &what);
    finding.fix = format!(
        "If that is the one that is meant, add {} to the link.",
        holders[0].unit
    );
    finding.defined_by = holders;
    Some(finding)
}

fn only_on_the_host(view: &LinkView, lost: &Lost) -> Option<Finding> {
    let holders = holders_on_the_host(view.cx, &lost.raw);
    if holders.is_empty() {
        return None;
    }
    let what = format!(
        "which is defined only for the host, in {}.",
        units(&holders)
    );
    let mut finding = lost.finding(view, RULE.kind, &what);
    finding.defined_by = holders;
    let raw = &lost.raw;
    let is_called = view
        .needers(raw)
        .any(|member| member.facts.calls_left(raw) != Some(0));
    finding.fix = if is_called || lost.is_variable(view) {
        "Give the definition `__device__` too, as its declaration promises.".into()
    } else {
        "Only its address is taken there. If that stands in a constant table which only the host uses, drop the \
         table's `const`, for which clang emits it on the device too. Otherwise give the definition `__device__`."
            .into()
    };
    Some(finding)
}

/// clang gives a `static` device variable a public name once the host uses it, and may miss an earlier use.
fn renamed(view: &LinkView, lost: &Lost) -> Option<Finding> {
    let raw = &lost.raw;
    let mut defined_by = Vec::new();
    for member in view.needers(raw) {
        let host = member.unit.on(Side::Host)?;
        if host.definition(raw) != Definition::Internal || host.kind(raw) != SymbolKind::Variable {
            return None;
        }
        defined_by.push(site(member.name(), host, raw));
    }
    if defined_by.is_empty() {
        return None;
    }
    let what = "a `static` variable that clang renames when the host first uses it, after the device has used the old name.";
    let mut finding = lost.finding(view, RULE.kind, what);
    finding.defined_by = defined_by;
    finding.fix = "In each unit, move the host's first use of it above the device's.".into();
    Some(finding)
}

/// The linker takes nvcc's host twin of a device function for a definition.
fn check_host_twin(view: &LinkView, raw: &str) -> Option<Finding> {
    let holders = view.holders(raw);
    let is_twin = |member: &&Member| member.facts.entry(raw).is_some_and(|it| it.host_twin);
    if holders.is_empty() || !holders.iter().all(is_twin) {
        return None;
    }
    // A class's vtable on the host may name its device functions, and that does no harm.
    let calls_it = |member: &Member| {
        let in_source = member.facts.declared(raw);
        member.facts.calls_left(raw) != Some(0)
            || in_source.is_some_and(|declared| declared.calls().next().is_some())
    };
    let mut needers = view.needers(raw).filter(|member| member.is_linked_in());
    if !needers.any(calls_it) {
        return None;
    }
    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = defining(&holders, raw);
    finding.message = format!(
        "{} `{}` on the host, and {} defines it only for the device. The link takes nvcc's host twin of it, \
         which exits with status 1.",
        view.who_needs(&finding),
        finding.display,
        units(&finding.defined_by),
    );
    finding.fix =
        "Make the definition `__host__ __device__`, or call it only from device code.".into();
    Some(finding)
}

/// Recent lld refuses a version script that lists a name which nothing defines.
fn check_version_scripts(view: &LinkView) -> Vec<Finding> {
    let (Some(link), Some(failure)) = (&view.link, view.failure()) else {
        return Vec::new();
    };
    if failure.outcome != Outcome::LinkError {
        return Vec::new();
    }
    let scripts = link.given.options.version_scripts.iter();
    let mut findings = Vec::new();
    for pattern in scripts.flat_map(|script| &script.patterns) {
        let is_blamed = failure
            .reason
            .contains(&format!("symbol '{}'", pattern.text));
        if !is_blamed || view.binding(&pattern.text) != Some(Binding::Unresolved(Why::NoDefinition))
        {
            continue;
        }
        let mut finding = view.finding(RULE.kind, &pattern.text);
        finding.message = format!(
            "The version script lists `{}`, and nothing on the link defines it.",
            finding.display
        );
        finding.fix = "Define it, or take it out of the script.".into();
        findings.push(finding);
    }
    findings
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::{
        model::{LinkItem, LinkKind},
        rules::{context::Context, example::Example},
    };

    fn caller(symbols: &str) -> Example {
        Example::default().unit("a.cpp", &format!("main guaranteed external;{symbols}"))
    }

    #[test]
    fn defined_nowhere() {
        assert_snapshot!(caller("f none undefined called").program().findings());
    }

    #[test]
    fn folded_constant() {
        let example = caller("_ZN1S1kE none discarded called variable");
        assert_snapshot!(example.program().findings());
    }

    #[test]
    fn a_host_twin_is_no_definition_for_a_call() {
        let findings = |need: &str| {
            let mut example = caller(need).unit("b.cu", "f guaranteed external");
            let module = &mut example.0.units[1].facts[0].evidence.module;
            module.symbols.get_mut("f").unwrap().host_twin = true;
            example.program().findings()
        };
        assert!(findings("f none undefined called left").contains("only for the device"));
        assert_eq!(findings("f none undefined; g guaranteed external left"), "");
    }

    #[test]
    fn only_in_another_program() {
        let example = caller("f none undefined").unit("b.c", "f guaranteed external");
        let example = example.link("app", LinkKind::Executable, [LinkItem::Object(0)]);
        assert_snapshot!(example.findings());
    }

    #[test]
    fn an_unread_input_a_library_and_a_folded_call_give_nothing() {
        assert_eq!(caller("f none undefined").open_program().findings(), "");
        let library =
            caller("f none undefined").link("a.so", LinkKind::Shared, [LinkItem::Object(0)]);
        assert_eq!(library.findings(), "");
        assert_eq!(
            caller("_Z1fv none discarded called").program().findings(),
            ""
        );
    }

    #[test]
    fn a_name_that_no_unit_needs_is_no_renamed_variable() {
        let example = caller("").program();
        let cx = Context::new(&example.0, &example);
        let lost = Lost {
            raw: "f".into(),
            is_hidden: false,
        };
        assert_eq!(
            renamed(&LinkView::of_link(&cx, 0, Side::Device), &lost),
            None
        );
    }
}
