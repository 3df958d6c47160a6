//! A unit's code cannot be loaded at any address, and a shared library or a PIE takes it.

use super::{
    rule::{Check, Need, Rule},
    view::{LinkView, Member, defining},
    wording::units,
};
use crate::{
    facts::{UnfitRelocation, UnitFacts},
    link::{Binding, Definer},
    model::{Finding, FindingKind, LinkKind, Linkage, SymbolKind, text::member_name},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::NonPic,
    summary: "a unit's code does not fit the shared library or PIE that takes it",
    manual: r#"
```sh
cc -c log.c && ar rcs liblog.a log.o
cc -shared -fPIC module.c liblog.a
```

Code that is compiled for a program reaches its globals at a fixed distance or address. A shared library cannot hold
such code, and a position-independent program cannot hold fixed addresses.

A scan compiles the suspect units with their real flags, and reads their relocations. It gives a gap where the
relocations are not enough to tell, which is with `--gc-sections`, with LTO, and for any CPU but x86-64.

Compile the unit that the finding names with `-fPIC`, even if it is not one of the library's own files. The case
`non-pic-archive-in-shared-library` shows it.
"#,
    fault_of_program: |_| Some("Every unit of a shared library must be compiled with -fPIC."),
    needs: &[Need::Symbols(is_reached_by_distance)],
    checks: &[Check::Host(check), Check::Host(foresee)],
};

fn check(view: &LinkView) -> Vec<Finding> {
    let Some(failure) = view.failure() else {
        return Vec::new();
    };
    let unfit = failure.unfit_relocations.iter();
    unfit.map(|relocation| explain(view, relocation)).collect()
}

fn is_reached_by_distance(facts: &UnitFacts, raw: &str) -> bool {
    let fixed = facts.evidence.module.summary.fixed.as_ref();
    fixed.is_some_and(|fixed| {
        let found = fixed
            .by_distance
            .binary_search_by(|it| it.as_str().cmp(raw));
        found.is_ok()
    })
}

/// What the linker would say, from the relocations.
fn foresee(view: &LinkView) -> Vec<Finding> {
    let Some(link) = &view.link else {
        return Vec::new();
    };
    let options = &link.given.options;
    let is_library = link.given.kind == LinkKind::Shared;
    if !view.is_untried() || options.drops_unused_sections || !(is_library || options.is_pie) {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for member in view.members.iter().filter(|member| member.is_linked_in()) {
        let Some(fixed) = &member.facts.evidence.module.summary.fixed else {
            continue;
        };
        let mut unfit = fixed.by_address.first();
        if is_library {
            let mut near = fixed.by_distance.iter();
            unfit = (unfit.or(fixed.by_thread_offset.first()))
                .or_else(|| near.find(|raw| may_lie_in_another_module(view, member, raw)));
        }
        findings.extend(unfit.map(|raw| describe(view, Some(member), member.name(), raw)));
    }
    findings
}

/// Whether the loader decides where a library finds this name.
fn may_lie_in_another_module(view: &LinkView, user: &Member, raw: &str) -> bool {
    let Some(link) = &view.link else {
        return false;
    };
    let loading = &link.given.options.loading;
    let is_function = user.facts.kind(raw) == SymbolKind::Function;
    let is_weak = user.facts.linkage(raw) != Some(Linkage::External);
    let is_open_to_others = view.cx.resolver.is_exported(link.id, raw)
        && !loading.symbolic.covers(is_function, is_weak)
        && !loading.has_export_list;
    match view.binding(raw) {
        Some(Binding::To { winner, .. }) => match winner {
            Definer::Library(_) => true,
            Definer::External(path) if path.contains(".so") => true,
            Definer::External(_) | Definer::Unit(_) => is_open_to_others,
            Definer::Linker => false,
        },
        Some(Binding::Unresolved(_)) => !view.is_open(),
        _ => false,
    }
}

fn explain(view: &LinkView, relocation: &UnfitRelocation) -> Finding {
    let culprit = view
        .members
        .iter()
        .find(|member| is_in_file(member, relocation));
    let mut known = culprit.into_iter().flat_map(|member| member.facts.names());
    let raw = known
        .find(|raw| view.may_mean(&relocation.symbol, raw))
        .unwrap_or(&relocation.symbol);
    describe(view, culprit, &relocation.file, raw)
}

/// `file` stands for a culprit that is no unit.
fn describe(view: &LinkView, culprit: Option<&Member>, file: &str, raw: &str) -> Finding {
    let mut finding = view.finding(RULE.kind, raw);
    finding.needed_by = Vec::from_iter(culprit.map(|member| member.needing(raw)));
    finding.defined_by = defining(&view.holders(raw), raw);

    let unit = match culprit {
        Some(_) => units(&finding.needed_by),
        None => file.into(),
    };
    let (output, fix) = if view.kind() == Some(LinkKind::Shared) {
        ("a shared library", format!("Compile {unit} with -fPIC."))
    } else {
        (
            "a position-independent program",
            format!("Compile {unit} with -fPIE, or link with -no-pie."),
        )
    };
    finding.message = format!(
        "{unit} was not compiled for {output}: it reaches `{}` in a way that {} cannot hold.",
        finding.display,
        finding.target.as_deref().unwrap_or("the output")
    );
    finding.fix = fix;
    finding
}

/// A unit is named after its source or after its object, and an archive keeps only a member's file name.
fn is_in_file(member: &Member, relocation: &UnfitRelocation) -> bool {
    let (unit, object) = (member_name(member.name()), member_name(&relocation.file));
    let is_its_object = unit == object || object.strip_suffix(".o") == Some(unit);
    member.is_linked_in() && is_its_object
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::{
        facts::{Failure, LinkResult},
        model::{LinkItem, Outcome},
        rules::example::Example,
    };

    #[test]
    fn member_of_an_archive() {
        let failure = Failure {
            unfit_relocations: vec![UnfitRelocation {
                file: "liblog.a(log.c.o)".into(),
                symbol: "level".into(),
            }],
            ..Failure::new(Outcome::LinkError, "")
        };
        let example = Example::default()
            .unit("src/log.c", "level guaranteed external variable")
            .link("libm.so", LinkKind::Shared, [LinkItem::Object(0)]);
        assert_snapshot!(example.ended(LinkResult::Failed(failure)).findings());
    }
}
