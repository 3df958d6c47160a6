//! Two units of one program hold different copies of one entity.

mod body;
mod declared_type;
mod instructions;
mod kernel;
mod layout;
mod meeting;

use std::collections::BTreeSet;

use self::meeting::Meeting;
use super::{
    context::Context,
    rule::{Check, Rule},
    view::LinkView,
};
use crate::{
    facts::Disputes,
    model::{Finding, FindingKind, Side},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::OdrViolation,
    summary: "two units hold different copies of one function, variable or type",
    manual: r#"
```cpp
struct Ranking { bool before(int a, int b) { return a < b; } };   // a.cpp
struct Ranking { bool before(int a, int b) { return a > b; } };   // b.cpp
```

The linker keeps one `Ranking::before` for both units and says nothing. Which code runs then depends on the order of the
link and on what was inlined. linkfarm reports four ways in which copies differ:

| they differ in | usual cause | cure |
| --- | --- | --- |
| their body | two definitions of one name, a macro, or a specialisation that one unit does not see | an unnamed namespace, the same macros, or a declaration in the header |
| their layout | two classes of one name, a macro, `#pragma pack` or `_GLIBCXX_USE_CXX11_ABI` | an unnamed namespace, or the same macros and flags |
| their declared type | an `extern` declaration that was written by hand | one declaration, in a header |
| the instructions that they need | one unit is built with `-mavx2` or the like | `static`, or the `target` attribute in place of the flag |

The finding is latent where the program works today. If the linker keeps the copy that needs newer instructions, the
finding is not latent, even if this machine can run that copy. [Comparing copies](copies.md) says what is compared and
what is not. The case `odr-same-class-name-in-two-files` shows it.
"#,
    fault_of_program: |_| Some("All definitions of one entity in a program must be the same."),
    needs: &[],
    checks: &[Check::Program(check), Check::Needed(kernel::check)],
};

fn check<'a>(cx: &'a Context<'a>) -> Vec<Finding> {
    let units = cx.observed.units.iter();
    let all: Vec<_> = units.filter_map(|unit| unit.copies.as_deref()).collect();
    let disputes = Disputes::among(&all);
    let mut findings = Vec::new();
    if disputes.is_empty() {
        return findings;
    }
    for link in 0..cx.observed.links.len() {
        let view = LinkView::of_link(cx, link, Side::Host);
        findings.extend(check_link(&Meeting::new(&view), &disputes));
    }
    findings
}

fn check_link(meeting: &Meeting<'_, '_>, disputes: &Disputes) -> Vec<Finding> {
    // Where a type differs, so does the code of all that takes it.
    let mut explained = BTreeSet::new();
    let mut findings = layout::check(meeting, &disputes.layouts, &mut explained);
    for &raw in disputes.declarations.union(&disputes.bodies) {
        if !explained.contains(raw) {
            findings
                .extend(declared_type::check(meeting, raw).or_else(|| body::check(meeting, raw)));
        }
    }
    if meeting.view.cx.observed.has_worked {
        for finding in &mut findings {
            finding.latent = true;
        }
    }
    findings.extend(instructions::check(meeting, &disputes.instructions));
    findings
}
