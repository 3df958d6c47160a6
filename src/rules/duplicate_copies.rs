//! What the source means as one variable, or as one type, exists twice in a process.

mod copied_by_program;
mod linked_twice;
mod private_constants;
mod unmerged;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{
    context::Context,
    in_process::{self, ModuleDefinition},
    rule::{Check, Need, Rule},
};
use crate::{
    binary::names,
    facts::UnitFacts,
    link::loader::{Change, Held, ModuleId, Process, Reach},
    model::{
        Finding, FindingKind, Gap, SymbolKind,
        text::{and_list, shortlist},
    },
};

pub static RULE: Rule = Rule {
    kind: FindingKind::DuplicateCopies,
    summary: "one variable or type exists twice in a process",
    manual: r#"
```cpp
inline int &counter() { static int n; return n; }   // in a header of both the program and its library
// Both are built with -fvisibility=hidden.
```

Every program or library that uses an inline variable holds its own copy, and the loader merges the copies that are
exported. A copy is not merged if it is hidden, if a version script or `-Bsymbolic` keeps it inside, or if it is in a
plug-in that was opened with `RTLD_LOCAL`. One module then never sees what another wrote. Give the variable default
visibility, or define it in one shared library. The cases `inline-variable-hidden-copy` and
`gnu-unique-static-local-plugins` show it.

The same happens to the variables of an archive that is linked into two modules of one process. Even if the loader does
merge such a variable, both modules construct and destroy it. Make a shared library of the archive. The case
`archive-global-in-two-libraries` shows it. The finding is latent where all calls go to one module, so that the second
set of variables lies unused.

[The loader](loader.md) lists what is judged, and what is left alone.
"#,
    fault_of_program: |_| None,
    needs: &[Need::Symbols(is_wanted)],
    checks: &[
        Check::Program(check),
        Check::Host(private_constants::check),
        Check::Gaps(gaps),
    ],
};

fn is_wanted(facts: &UnitFacts, raw: &str) -> bool {
    // It tells which programs open plug-ins.
    if raw == "dlopen" {
        return true;
    }
    if facts.kind(raw) != SymbolKind::Variable || !facts.definition(raw).is_defined() {
        return false;
    }
    if is_type_information(raw) {
        return is_tested_by_code(facts, raw);
    }
    if !facts.is_used(raw) || names::is_of_the_implementation(raw) {
        return false;
    }
    Change::of(facts, raw) != Change::Never
        || facts.declared(raw).is_some_and(|it| it.storage.constructed)
        || private_constants::is_pointed_to(facts, raw)
}

fn is_type_information(raw: &str) -> bool {
    let of_type = raw.strip_prefix("_ZTI");
    of_type.is_some_and(|name| !names::is_standard(&format!("_Z{name}")))
}

/// Whether a cast, a `catch` or a `typeid` names a type, and not only its own tables.
fn is_tested_by_code(facts: &UnitFacts, raw: &str) -> bool {
    let mut uses = facts.declared(raw).into_iter().flat_map(|it| &it.uses);
    uses.any(|used| !used.user.is_empty() && !names::is_special(&used.user))
}

fn check(cx: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for process in cx.processes() {
        if process.images().nth(1).is_some() {
            check_process(cx, process, &mut findings);
        }
    }
    findings
}

fn check_process(cx: &Context, process: &Process, findings: &mut Vec<Finding>) {
    // By the two modules and the source file, as a whole file's variables have one cause.
    let mut of_sources: BTreeMap<_, Vec<[ModuleDefinition; 2]>> = BTreeMap::new();
    for namesakes in variables_by_name(process).values() {
        findings.extend(linked_twice::constructed_twice(cx, process, namesakes));
        let live = live_copies(process, namesakes);
        if unmerged::is_one_entity(&live) {
            findings.extend(unmerged::check(cx, process, &live));
            continue;
        }
        for [first, second] in live.iter().copied().array_combinations() {
            if linked_twice::is_state_of_one_source(first, second) {
                let source = first.held.source.or(second.held.source);
                let cause = (first.module, second.module, source);
                of_sources.entry(cause).or_default().push([first, second]);
            }
        }
    }
    for pairs in of_sources.into_values() {
        findings.extend(linked_twice::separate_variables(cx, process, pairs));
    }
    findings.extend(copied_by_program::check(cx, process));
}

/// The variables of each name that several modules define, in the order of loading.
fn variables_by_name<'p>(process: &'p Process) -> BTreeMap<&'p str, Vec<ModuleDefinition<'p>>> {
    // libstdc++ compares types by their names, so that two copies of a type's information do no harm.
    let compares_types_by_address = process.has_library("libc++");
    let is_of_interest = |held: &Held| {
        if is_type_information(held.name) {
            return compares_types_by_address;
        }
        held.kind == SymbolKind::Variable
            && (held.change != Change::Never || held.is_constructed)
            && !names::is_of_the_implementation(held.name)
    };
    let mut by_name: BTreeMap<&str, Vec<ModuleDefinition>> = BTreeMap::new();
    for (module, image) in process.images() {
        for held in image.globals.values().chain(&image.statics) {
            if is_of_interest(held) {
                let definition = ModuleDefinition {
                    module,
                    image,
                    held,
                };
                by_name.entry(held.name).or_default().push(definition);
            }
        }
    }
    by_name.retain(|_, all| !all.iter().map(|one| one.module).all_equal());
    by_name
}

/// The definitions that some module's code ends up using.
fn live_copies<'p>(
    process: &Process,
    namesakes: &[ModuleDefinition<'p>],
) -> Vec<ModuleDefinition<'p>> {
    let name = namesakes[0].held.name;
    let mut bound: Vec<ModuleId> = Vec::new();
    for (module, image) in process.images() {
        if image.has_unknown_exports {
            continue;
        }
        let is_user = image.globals.get(name).is_some_and(|held| held.is_used);
        if is_user || image.imports.contains_key(name) {
            bound.extend(process.binding(module, name));
        }
    }
    let is_live = |one: &&ModuleDefinition| match one.held.reach {
        Reach::Static => one.held.is_used,
        _ => bound.contains(&one.module),
    };
    namesakes.iter().filter(is_live).copied().collect()
}

fn modules_of(copies: &[ModuleDefinition]) -> String {
    and_list(shortlist(copies.iter().map(|one| one.image.name), 3))
}

const VISIBLE: &str = "`__attribute__((visibility(\"default\")))`";

fn symbolic(module: &str) -> (String, String) {
    (
        format!("{module} is linked with `-Bsymbolic`"),
        format!(
            "Link {module} without `-Bsymbolic`. `-Bsymbolic-functions` leaves variables alone."
        ),
    )
}

fn gaps(cx: &Context) -> Vec<Gap> {
    let mut gaps = in_process::gaps(cx);
    for process in cx.processes() {
        let stripped = process.images().filter(|(_, image)| image.is_stripped);
        let stripped = shortlist(stripped.map(|(_, image)| image.name), 3);
        if !stripped.is_empty() && process.images().nth(1).is_some() {
            let why = format!(
                "stripping has removed the names of the private variables of {}",
                and_list(stripped)
            );
            gaps.push(Gap::not_tried(RULE.kind.to_string(), process.name(0), why));
        }
    }
    gaps
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::rules::example::Example;

    fn hidden_type_with(runtime: &str, marks: &str) -> String {
        Example::default()
            .unit("shape.cpp", "_ZTI5Shape discardable comdat hidden variable")
            .unit(
                "main.cpp",
                &format!("_ZTI5Shape discardable comdat hidden variable {marks}"),
            )
            .library_and_program(runtime, &[])
            .findings()
    }

    #[test]
    fn a_type_twice_under_libcxx() {
        assert_snapshot!(hidden_type_with("libc++.so.1", "called"));
    }

    #[test]
    fn a_type_that_is_compared_by_name_or_never_gives_nothing() {
        assert_eq!(hidden_type_with("libstdc++.so.6", "called"), "");
        assert_eq!(hidden_type_with("libc++.so.1", ""), "");
    }
}
