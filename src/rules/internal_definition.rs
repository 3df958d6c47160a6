//! One unit needs a symbol that another defines with internal linkage.

use super::{
    needs_rdc,
    rule::{Check, Need, Rule},
    view::{LinkView, defining},
    wording::needed_and_defined,
};
use crate::{
    binary::names,
    model::{Definition, Finding, FindingKind},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::InternalDefinition,
    summary: "one unit needs a symbol that is private to another",
    manual: r#"
```cpp
static int f() { return 1; }              // a.cpp
int f();   int main() { return f(); }     // b.cpp
```

`static` gives `f` internal linkage, so no other unit can link against it. An unnamed namespace, a parameter type from
one, and a C++ `const` variable do the same.

Give the definition external linkage, or move it into a header that every user includes. The case
`unnamed-namespace-parameter` shows it.
"#,
    fault_of_program: |_| Some("A definition with internal linkage cannot serve another unit."),
    needs: &[Need::EveryUnit, Need::EveryInput],
    checks: &[Check::Missing(check)],
};

const UNNAMED_NAMESPACE: &str = "(anonymous namespace)";

fn check(view: &LinkView, raw: &str) -> Option<Finding> {
    // The compiler made it private, and the source did not.
    if needs_rdc::owner_of_device_variable(view, raw).is_some() {
        return None;
    }
    let mut candidates = view.namesakes(raw);
    candidates.retain(|other| is_same_but_for_linkage(raw, other));
    candidates.push(raw);
    let mut defined_by = Vec::new();
    for other in candidates {
        defined_by.extend(defining(
            &view.defined_as(other, Definition::Internal),
            other,
        ));
    }

    let unit = defined_by.first()?.unit.clone();

    let mut finding = Finding {
        defined_by,
        ..view.finding(RULE.kind, raw)
    };
    finding.message = format!(
        "{} with internal linkage, so no other unit can link against it.",
        needed_and_defined(&finding)
    );
    let fix = if finding.display.contains(UNNAMED_NAMESPACE) {
        "Move it, and every type in its signature, out of the unnamed namespace.".into()
    } else {
        format!(
            "In {unit}, drop `static` or the unnamed namespace (a C++ `const` variable needs `extern`), \
             or move the definition into a header that every user includes."
        )
    };
    finding.fix = view.advice_to_define(fix);
    Some(finding)
}

fn is_same_but_for_linkage(raw: &str, other: &str) -> bool {
    // C has no overloads, and gcc gives an unused static no raw name.
    if !names::is_mangled(raw) || !names::is_mangled(other) {
        return names::source_name(raw) == names::source_name(other);
    }
    without_unnamed_namespaces(raw) == without_unnamed_namespaces(other)
}

fn without_unnamed_namespaces(raw: &str) -> String {
    names::display(raw).replace(&format!("{UNNAMED_NAMESPACE}::"), "")
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::rules::example::Example;

    fn pair(defined: &str) -> Example {
        Example::default()
            .unit("a.cpp", &format!("{defined} internal internal"))
            .unit("b.cpp", "_Z1fv none undefined")
    }

    #[test]
    fn static_function() {
        assert_snapshot!(pair("_ZL1fv").program().findings());
    }

    #[test]
    fn another_overload_or_an_unread_input_gives_no_such_finding() {
        assert!(
            pair("_ZL1fi")
                .program()
                .findings()
                .starts_with("no-definition")
        );
        assert_eq!(pair("_ZL1fv").open_program().findings(), "");
    }
}
