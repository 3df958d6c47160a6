//! A unit's code cannot be loaded at any address, and a shared library or a PIE takes it.

use super::{
    rule::{Check, Rule},
    view::{LinkView, Member},
    wording::units,
};
use crate::{
    facts::UnfitRelocation,
    model::{Finding, FindingKind, LinkKind, Side},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::NonPic,
    summary: "a unit's code does not fit the shared library or PIE that takes it",
    manual: r#"
```sh
cc -c log.c && ar rcs liblog.a log.o
cc -shared -fPIC module.c liblog.a
```

Code that is compiled for a program reaches its globals at a fixed distance or address. A shared library cannot hold such
code, and a position-independent program cannot hold fixed addresses. The finding comes from a link that really ran. A
scan gives a gap for a shared library that may take a unit without `-fPIC`.

Compile the unit that is named, and not only the library's own files, with `-fPIC`. The case
`non-pic-archive-in-shared-library` shows it.
"#,
    fault_of_program: |_| Some("Every unit of a shared library must be compiled with -fPIC."),
    needs: &[],
    checks: &[Check::Side(check)],
};

fn check(view: &LinkView) -> Vec<Finding> {
    let Some(failure) = view.failure().filter(|_| view.side == Side::Host) else {
        return Vec::new();
    };
    let unfit = failure.unfit_relocations.iter();
    unfit.map(|relocation| describe(view, relocation)).collect()
}

fn describe(view: &LinkView, relocation: &UnfitRelocation) -> Finding {
    let culprit = view
        .members
        .iter()
        .find(|member| is_in_file(member, relocation));
    let mut known = culprit.into_iter().flat_map(|member| member.facts.names());
    let raw = known
        .find(|raw| view.may_mean(&relocation.symbol, raw))
        .unwrap_or(&relocation.symbol);
    let mut finding = view.finding(RULE.kind, raw);
    finding.needed_by = Vec::from_iter(culprit.map(|member| member.needing(raw)));
    finding.defined_by = view
        .holders(raw)
        .iter()
        .map(|member| member.defining(raw))
        .collect();

    let unit = match culprit {
        Some(_) => units(&finding.needed_by),
        None => relocation.file.clone(),
    };
    let is_library = view
        .link
        .as_ref()
        .is_some_and(|link| link.given.kind == LinkKind::Shared);
    let (output, fix) = if is_library {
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
    let (unit, object) = (file_name(member.name()), file_name(&relocation.file));
    let is_its_object = unit == object || object.strip_suffix(".o") == Some(unit);
    member.is_linked_in() && is_its_object
}

fn file_name(path: &str) -> &str {
    let path = path.trim_end_matches(')');
    path.rsplit(['/', '(']).next().unwrap_or(path)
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
