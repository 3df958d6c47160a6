//! Other overloads of a name are defined, and the wanted one is not.

use itertools::Itertools;

use super::{
    missing_library, needs_rdc,
    rule::{Check, Need, Rule},
    view::{LinkView, defining},
    wording::{quoted, who},
};
use crate::{
    binary::names,
    model::{
        Finding, FindingKind,
        text::{and_list, shortlist},
    },
};

pub static RULE: Rule = Rule {
    kind: FindingKind::MissingOverload,
    summary: "other overloads of the name are defined, not this one",
    manual: r#"
```cpp
int f(int v) { return v; }                    // a.cpp
int f(long);   int main() { return f(1); }    // b.cpp
```

Other overloads or instantiations of the name are defined, and the one that is called is not.

Define that one too, or make its declaration match one that exists. The case `hand-mangled-name` shows it in the variant
`half-overload`.
"#,
    fault_of_program: |_| Some("The program uses an overload that it never defines."),
    needs: &[Need::Namesakes, Need::EveryUnit, Need::EveryInput],
    checks: &[Check::Missing(check)],
};

fn check(view: &LinkView, raw: &str) -> Option<Finding> {
    // A library that has this very overload is the nearer miss.
    if missing_library::supplier(view, raw).is_some() {
        return None;
    }
    if !names::is_mangled(raw) {
        return None;
    }
    let name = names::source_name(raw);
    // The C++ runtime has the overloads of these that a program does not replace.
    if name.starts_with("operator new") || name.starts_with("operator delete") {
        return None;
    }
    let mut defined_by = Vec::new();
    for other in view.namesakes(raw) {
        let is_same_constructor =
            names::constructor_family(other) == names::constructor_family(raw);
        if names::source_name(other) == name && !is_same_constructor {
            defined_by.extend(defining(&view.offerers(other), other));
        }
    }
    let unit = defined_by.first()?.unit.clone();

    let mut finding = Finding {
        defined_by,
        ..view.finding(RULE.kind, raw)
    };
    let others = finding.defined_by.iter().map(|site| quoted(&site.symbol));
    finding.message = format!(
        "{} `{}`, and {} only {}.",
        who(&finding.needed_by, "needs", "need"),
        finding.display,
        who(&finding.defined_by, "defines", "define"),
        and_list(shortlist(others.dedup(), 3)),
    );
    finding.fix = format!(
        "Define or instantiate this one in {unit} too, or make the declaration match one that exists."
    );
    needs_rdc::add_advice(view, &mut finding);
    Some(finding)
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::{
        model::{LinkItem, LinkKind},
        rules::example::Example,
    };

    fn pair() -> Example {
        Example::default()
            .unit(
                "a.cpp",
                "_Z1fi guaranteed external; _Z1fd guaranteed external",
            )
            .unit("b.cpp", "_Z1fl none undefined")
    }

    #[test]
    fn other_overloads() {
        assert_snapshot!(pair().program().findings());
    }

    #[test]
    fn an_overload_in_an_archive_that_the_linker_had_passed_is_not_missing() {
        let archive = LinkItem::Archive {
            name: "libc.a".into(),
            members: vec![2],
            whole: false,
        };
        let items = [archive, LinkItem::Object(0), LinkItem::Object(1)];
        let example = pair().unit("c.cpp", "_Z1fl guaranteed external");
        let findings = example.link("app", LinkKind::Executable, items).findings();
        assert!(findings.starts_with("link-order") && !findings.contains("missing-overload"));
    }
}
