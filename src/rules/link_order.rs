//! An input defines a name, and the linker had passed or dropped that input when the need arose.

use std::collections::BTreeMap;

use super::{
    context::Context,
    rule::{Check, Need, Rule},
    view::{LinkView, defining},
    wording::{and_others, name_of, units},
};
use crate::{
    link::{Binding, Definer, Resolution, Resolver, Why},
    model::{Finding, FindingKind, Link, LinkKind, Linker, Program, Side},
};

pub static RULE: Rule = Rule {
    kind: FindingKind::LinkOrder,
    summary: "the library that defines the name stands before the file that needs it",
    manual: r#"
```sh
cc libanswer.a main.o
```

GNU ld and gold read the inputs once, from left to right. From an archive they take only what the earlier inputs need,
and with `--as-needed` they drop a shared library that no earlier input needs. lld and mold also go back to earlier
archives, so with them the link works and the finding is latent. One finding covers all the names that are missing from
one library.

Name the library again after the files that use it. The case `static-archive-before-object` shows it.
"#,
    fault_of_program: |_| {
        Some("A library must follow the files that use it on the link's command line.")
    },
    needs: &[Need::UndefinedNames],
    checks: &[Check::Side(check_refused), Check::Program(check_forgiven)],
};

fn check_refused(view: &LinkView) -> Vec<Finding> {
    match &view.link {
        Some(link) => misplaced_libraries(view, &link.resolution, view.refused_names()),
        None => Vec::new(),
    }
}

/// Resolves the links of lld and mold once more, as GNU ld would.
fn check_forgiven<'a>(cx: &'a Context<'a>) -> Vec<Finding> {
    let program = &cx.observed.program;
    if !program.links.iter().any(may_be_forgiven) {
        return Vec::new();
    }
    let mut strict = Program::clone(program);
    for link in &mut strict.links {
        link.options.linker = Linker::Bfd;
    }
    let resolver = Resolver::new(&strict, cx.observed);
    let mut findings = Vec::new();
    for (id, link) in program.links.iter().enumerate() {
        if !may_be_forgiven(link) || cx.observed.links[id].failure().is_some() {
            continue;
        }
        let resolution = resolver.resolve(id, Side::Host);
        let refused = resolution.refused_undefined();
        if refused.is_empty() {
            continue;
        }
        let view = LinkView::of_link(cx, id, Side::Host);
        for mut finding in misplaced_libraries(&view, &resolution, refused) {
            finding.latent = true;
            finding.message += " lld and mold forgive that, and GNU ld and gold do not.";
            findings.push(finding);
        }
    }
    findings
}

/// Only a program has to resolve every name, so only there does a passed archive do harm.
fn may_be_forgiven(link: &Link) -> bool {
    link.kind == LinkKind::Executable && looks_back(link)
}

/// Whether its linker goes back to the archives that it has passed.
pub(super) fn looks_back(link: &Link) -> bool {
    matches!(link.options.linker, Linker::Lld | Linker::Mold)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Misplaced {
    Archive(String),
    /// By `--as-needed`.
    Dropped(String),
}

fn misplaced_libraries(
    view: &LinkView,
    resolution: &Resolution,
    refused: impl IntoIterator<Item = String>,
) -> Vec<Finding> {
    let mut misplaced: BTreeMap<Misplaced, Vec<String>> = BTreeMap::new();
    for raw in refused {
        let library = match resolution.binding_among_known(&raw) {
            Binding::Unresolved(Why::Passed(member)) => {
                Misplaced::Archive(archive_of(view, &member))
            }
            Binding::Unresolved(Why::Dropped(library)) => {
                Misplaced::Dropped(name_of(view.cx, &library))
            }
            _ => continue,
        };
        misplaced.entry(library).or_default().push(raw);
    }
    let misplaced = misplaced.iter();
    misplaced
        .map(|(library, names)| describe(view, library, names))
        .collect()
}

fn archive_of(view: &LinkView, member: &Definer) -> String {
    if let Definer::Unit(unit) = member
        && let Some(archive) = view.archive_of(*unit)
    {
        return archive.into();
    }
    name_of(view.cx, member)
}

fn describe(view: &LinkView, library: &Misplaced, names: &[String]) -> Finding {
    let raw = &names[0];
    let mut finding = view.finding(RULE.kind, raw);
    finding.defined_by = defining(&view.holders(raw), raw);
    let (library, fate) = match library {
        Misplaced::Archive(name) => (name, "so the linker had passed it"),
        Misplaced::Dropped(name) => (name, "so --as-needed had dropped it"),
    };
    finding.message = format!(
        "{} `{}` from {library}, which stands earlier on the link, {fate}.{}",
        view.who_needs(&finding),
        finding.display,
        and_others(names)
    );
    let users = if finding.needed_by.is_empty() {
        "the files that use it".into()
    } else {
        format!("the input that holds {}", units(&finding.needed_by))
    };
    finding.fix = format!(
        "Name {library} again after {users}. If archives need each other, put them between \
         -Wl,--start-group and -Wl,--end-group."
    );
    finding
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use insta::assert_snapshot;

    use crate::{
        model::{LinkItem, LinkKind, Linker},
        rules::example::Example,
    };

    fn linked(order: [usize; 2], linker: Linker) -> String {
        let archive = LinkItem::Archive {
            name: "libb.a".into(),
            members: vec![1],
            whole: false,
        };
        let items = [LinkItem::Object(0), archive];
        let mut example = Example::default()
            .unit("a.c", "main guaranteed external; f none undefined")
            .unit("b.c", "f guaranteed external")
            .link(
                "app",
                LinkKind::Executable,
                order.map(|at| items[at].clone()),
            );
        Arc::make_mut(&mut example.0.program).links[0]
            .options
            .linker = linker;
        example.findings()
    }

    #[test]
    fn archive_first() {
        assert_snapshot!(linked([1, 0], Linker::Bfd));
    }

    #[test]
    fn archive_first_on_lld() {
        assert_snapshot!(linked([1, 0], Linker::Lld));
    }

    #[test]
    fn the_right_order_gives_nothing() {
        assert_eq!(linked([0, 1], Linker::Bfd), "");
        assert_eq!(linked([0, 1], Linker::Lld), "");
    }
}
