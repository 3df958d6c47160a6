//! A symbol is defined, and its visibility keeps it from the one who needs it.

use super::{
    device_driver::DeviceDriver,
    rule::{Check, Need, Rule},
    view::{LinkView, Member, defining},
    wording::needed_and_defined,
};
use crate::{
    link::{Definer, Why},
    model::{Finding, FindingKind, LinkId, Linkage, Side, SymbolKind},
};

mod declared;
mod for_plugins;

pub static RULE: Rule = Rule {
    kind: FindingKind::HiddenSymbol,
    summary: "the definition is hidden inside another library",
    manual: r#"
```c
__attribute__((visibility("hidden"))) int f(void) { return 1; }   // a.c, in a shared library
int f(void);   int main(void) { return f(); }                     // b.c, in the program
```

The symbol is defined, but its visibility or a version script hides it from the program or library that needs it.

Give it default visibility, or add it to the version script. The case `inlines-hidden-member` shows it.

A program exports only what the libraries on its link ask for, so if a plug-in calls back into the program, link the
program with `-rdynamic`. The case `plugin-needs-program-symbol` shows it.

A visibility pragma around an `#include` hides what the header declares, and no shared library can then serve those names.
The case `hidden-pragma-around-string` shows it with libc++.
"#,
    fault_of_program: |_| Some("A hidden symbol cannot be used from outside its library."),
    needs: &[Need::EveryInput, Need::EveryUnit, Need::UndefinedNames],
    checks: &[
        Check::Needed(check),
        Check::Missing(check_built_libraries),
        Check::Host(declared::check),
        Check::Program(for_plugins::check),
    ],
};

const EXPORT: &str = "Mark it `__attribute__((visibility(\"default\")))`";

fn check(view: &LinkView, raw: &str) -> Option<Finding> {
    // Every device symbol is hidden.
    if view.side == Side::Device {
        return None;
    }
    let holders = view.holders(raw);
    if holders.is_empty() {
        return None;
    }
    let (how, fix) = how_and_fix(view, view.why_unresolved(raw)?)?;

    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = defining(&holders, raw);
    finding.message = format!("{} {how}.", needed_and_defined(&finding));
    finding.fix = fix;
    if holders.iter().any(|holder| is_hidden_by_nvcc(holder, raw)) {
        finding.fix = format!(
            "{EXPORT} wherever it is declared, or pass -device-entity-has-hidden-visibility=false to every \
             compile. nvcc 13 hides kernels and device variables unasked."
        );
    }
    Some(finding)
}

/// It hides the references too, so a mark on the definition alone does not help.
fn is_hidden_by_nvcc(holder: &Member, raw: &str) -> bool {
    let Some(device) = holder.unit.on(Side::Device) else {
        return false;
    };
    let is_device_entity = device.kind(raw) == SymbolKind::Variable
        || device.entry(raw).is_some_and(|entry| entry.kernel);
    let is_hidden_unasked = holder.hides(raw) && is_device_entity;
    DeviceDriver::of(holder.unit) == DeviceDriver::Nvcc && is_hidden_unasked
}

/// A library that is already built shows only that its definition is local, and not what made it so.
fn check_built_libraries(view: &LinkView, raw: &str) -> Option<Finding> {
    if view.side == Side::Device || !view.was_refused(raw) {
        return None;
    }
    // A local namesake is beside the point if a file that is not on the link offers the name.
    let mut outside = view.cx.externals().iter();
    if !view.cx.holders(raw).is_empty() || outside.any(|file| file.defines(raw)) {
        return None;
    }
    let mut libraries: Vec<_> = view.definers(raw).collect();
    libraries.retain(|it| {
        it.facts.place.is_target() && it.facts.linkage(raw) == Some(Linkage::Internal)
    });
    let library = libraries.first()?.name();

    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = defining(&libraries, raw);
    finding.message = format!("{} without exporting it.", needed_and_defined(&finding));
    finding.fix = format!(
        "{EXPORT} in {library}, and add it to that library's version script if there is one. It must not be `static`."
    );
    Some(finding)
}

fn how_and_fix(view: &LinkView, why: Why) -> Option<(String, String)> {
    match why {
        Why::Hidden(library) => Some((
            format!(
                "with hidden visibility, so {} does not export it",
                name(view, library)
            ),
            format!("{EXPORT}."),
        )),
        Why::NotExported(library) => Some((
            format!(
                "globally, but the link of {} keeps it inside",
                name(view, library)
            ),
            format!(
                "Add it to the version script or export list of {}.",
                name(view, library)
            ),
        )),
        Why::HiddenReference(Definer::Library(library)) => Some((
            format!(
                "in {}, but the reference is declared hidden and may not leave its own file",
                name(view, library)
            ),
            format!("{EXPORT} where it is declared."),
        )),
        Why::HiddenFromLibrary(_) => Some((
            "with hidden visibility, so a shared library cannot see it".into(),
            format!("{EXPORT}."),
        )),
        _ => None,
    }
}

fn name<'a>(view: &LinkView<'a>, library: LinkId) -> &'a str {
    let link = &view.cx.observed.program.links[library];
    link.name.as_deref().unwrap_or("the library")
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::{
        model::{LinkItem, LinkKind},
        rules::example::Example,
    };

    fn findings(library: &str, program: &str) -> String {
        let items = [
            LinkItem::Object(1),
            LinkItem::Shared {
                link: 0,
                as_needed: false,
            },
        ];
        Example::default()
            .unit("a.c", library)
            .unit("b.c", program)
            .link("lib.so", LinkKind::Shared, [LinkItem::Object(0)])
            .link("app", LinkKind::Executable, items)
            .findings()
    }

    #[test]
    fn hidden_in_the_library() {
        assert_snapshot!(findings("f guaranteed external hidden", "f none undefined"));
    }

    #[test]
    fn hidden_reference() {
        assert_snapshot!(findings("f guaranteed external", "f none undefined hidden"));
    }

    #[test]
    fn hidden_references_to_one_outside_library_are_one_finding() {
        let findings = |needs| {
            Example::default()
                .unit("a.c", "")
                .unit("b.c", needs)
                .library_and_program("libc.so.6", &["f", "g"])
                .findings()
        };
        let found = findings("f none undefined hidden; g none undefined hidden");
        assert!(found.starts_with("hidden-symbol: b.c needs `f` from libc.so.6"));
        assert!(found.contains("The same goes for `g`.") && found.lines().count() == 2);
        assert_eq!(findings("f none undefined"), "");
    }

    #[test]
    fn hidden_in_the_program() {
        assert_snapshot!(findings("f none undefined", "f guaranteed external hidden"));
    }

    #[test]
    fn an_exported_symbol_gives_nothing() {
        assert_eq!(findings("f guaranteed external", "f none undefined"), "");
    }
}
