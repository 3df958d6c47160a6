//! The loader gives a name another definition than the one that was meant.

use std::collections::BTreeMap;

use super::{
    context::Context,
    in_process::{ModuleDefinition, definition_site, finding_in, import_sites},
    rule::{Check, Need, Rule},
    wording::quoted,
};
use crate::{
    binary::names,
    link::loader::{ModuleId, Process, Reach, Relation, Strength},
    model::{
        Finding, FindingKind, Gap, SymbolKind,
        text::{and_list, shortlist},
    },
};

pub static RULE: Rule = Rule {
    kind: FindingKind::Interposition,
    summary: "the loader binds a name to another module's unrelated definition, or ignores an override",
    manual: r#"
```c
int last_error(void) { return 10; }   // audio.c, in libaudio.so
int last_error(void) { return 20; }   // solver.c, in libsolver.so, which calls it
```

The loader gives every module the first exported definition of a name that it finds, even a module that has its own. So
`libsolver.so` calls the function of `libaudio.so`, and no tool complains. The finding is latent where the compiler has
inlined the library's own definition.

Rename one, or make the one that is only a helper `static`. The case `two-libraries-export-one-name` shows it.

The finding also covers the reverse, which is an override that has no effect. That happens if the program does not
export the override, if the library binds its own calls with `-Bsymbolic`, or if the loader reaches the weak default
first. An intended override that works is not reported. [The loader](loader.md) says how linkfarm tells an intended
override from an accident.
"#,
    fault_of_program: |_| {
        Some(
            "Which module's definition a name gets is the loader's choice, and not the compiler's.",
        )
    },
    needs: &[Need::RepeatedDefinitions],
    checks: &[Check::Program(check), Check::Gaps(gaps)],
};

/// Past so many names between two modules, one is a second version of the other, and that is one cause.
const MOST_TOLD_APART: usize = 5;

/// A library's definition that loses to another module's.
struct Capture<'p> {
    winner: ModuleId,
    lost: ModuleDefinition<'p>,
    /// The modules, beside the library, that were linked against the lost definition.
    misled: Vec<ModuleId>,
    /// False where stripping has removed what tells an accident from a copy or an override.
    is_sure: bool,
}

impl Capture<'_> {
    fn is_latent(&self) -> bool {
        !self.lost.held.is_looked_up && self.misled.is_empty()
    }
}

fn check(cx: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for process in cx.processes() {
        for captures in captures_by_modules(process, true).into_values() {
            findings.extend(tell_captures(cx, process, &captures));
        }
        for library in contested_in_libraries(process) {
            findings.extend(default_that_stays(cx, process, library));
            findings.extend(override_that_comes_late(cx, process, library));
        }
    }
    findings
}

fn contested_in_libraries<'p>(process: &'p Process) -> Vec<ModuleDefinition<'p>> {
    let mut contested = Vec::new();
    for (module, image) in process.images() {
        if image.is_program || image.has_unknown_exports {
            continue;
        }
        for held in image.contested() {
            if held.is_exported() && !names::is_of_the_implementation(held.name) {
                contested.push(ModuleDefinition {
                    module,
                    image,
                    held,
                });
            }
        }
    }
    contested
}

fn captures_by_modules<'p>(
    process: &'p Process,
    is_sure: bool,
) -> BTreeMap<(ModuleId, ModuleId), Vec<Capture<'p>>> {
    let mut by_modules: BTreeMap<_, Vec<Capture>> = BTreeMap::new();
    for lost in contested_in_libraries(process) {
        if let Some(capture) = capture(process, lost).filter(|it| it.is_sure == is_sure) {
            let modules = (capture.winner, lost.module);
            by_modules.entry(modules).or_default().push(capture);
        }
    }
    for captures in by_modules.values_mut() {
        captures.sort_by_key(Capture::is_latent);
    }
    by_modules
}

fn capture<'p>(process: &'p Process, lost: ModuleDefinition<'p>) -> Option<Capture<'p>> {
    let name = lost.held.name;
    if lost.held.strength != Strength::Strong || name == "main" {
        return None;
    }
    let winner = process.first_to_serve(lost.module, lost.held)?;
    if winner == lost.module {
        return None;
    }
    let misled = misled_modules(process, lost, winner);
    if !uses_what_it_gets(process, lost, winner) && misled.is_empty() {
        return None;
    }
    let mut is_sure = true;
    if let Some(won) = ModuleDefinition::of(process, winner, name) {
        if won.held.strength != Strength::Strong
            || won.image.has_unknown_exports
            || names::is_allocator(name)
        {
            return None;
        }
        let may_be_meant = could_override(process, won, lost);
        if may_be_meant && !won.held.is_used && !won.image.is_only_a_file() {
            return None;
        }
        is_sure = match won.relation_to(lost) {
            Relation::SameSource => return None,
            Relation::Unrelated => !may_be_meant || is_seen_in_use(won),
            Relation::Unknown => false,
        };
    } else if lost.image.is_stripped {
        is_sure = false;
    }
    Some(Capture {
        winner,
        lost,
        misled,
        is_sure,
    })
}

/// In a linked file, a call that does not ask the loader was bound on purpose. Only a unit's source
/// shows one that was merely inlined.
fn uses_what_it_gets(process: &Process, lost: ModuleDefinition, winner: ModuleId) -> bool {
    let is_used = lost.held.is_looked_up || (lost.held.is_used && !lost.image.is_only_a_file());
    is_used && process.binding(lost.module, lost.held.name) == Some(winner)
}

/// Those that need the name and the library, and that know nothing of the winner.
fn misled_modules(process: &Process, lost: ModuleDefinition, winner: ModuleId) -> Vec<ModuleId> {
    let name = lost.held.name;
    let importers = process
        .images()
        .filter(|(_, image)| image.imports.contains_key(name));
    let is_misled = |module: &ModuleId| {
        process.needs_directly(*module, lost.module)
            && !process.needs_directly(*module, winner)
            && process.binding(*module, name) == Some(winner)
    };
    importers
        .map(|(module, _)| module)
        .filter(is_misled)
        .collect()
}

/// Whether the winner knows of the library. If it then defines a name that it does not use itself, it
/// does so for the library's sake.
fn could_override(process: &Process, won: ModuleDefinition, lost: ModuleDefinition) -> bool {
    let may_wrap_anything = won.image.imports.contains_key("dlsym");
    won.image.is_program || may_wrap_anything || process.leads_to(won.module, lost.module)
}

/// A linked file shows neither an inlined call nor, in a program, the use of a variable.
fn is_seen_in_use(won: ModuleDefinition) -> bool {
    let is_only_assumed = won.image.is_only_a_file() && won.held.kind == SymbolKind::Variable;
    won.held.is_looked_up || (won.held.is_used && !is_only_assumed)
}

fn tell_captures(cx: &Context, process: &Process, captures: &[Capture]) -> Vec<Finding> {
    if captures.len() <= MOST_TOLD_APART {
        return captures
            .iter()
            .map(|one| tell_capture(cx, process, one))
            .collect();
    }
    let (first, others) = (&captures[0], &captures[1..]);
    let mut finding = tell_capture(cx, process, first);
    finding.message += &format!(" The same goes for {}.", list_names(others));
    finding.fix = format!(
        "If {} and {} hold two versions of one library, load only one. Otherwise give each its own symbol version, with a version script.",
        process.name(first.winner),
        first.lost.image.name,
    );
    vec![finding]
}

fn list_names(captures: &[Capture]) -> String {
    let name = |one: &Capture| quoted(one.lost.held.name);
    and_list(shortlist(captures.iter().map(name), 4))
}

fn tell_capture(cx: &Context, process: &Process, capture: &Capture) -> Finding {
    let (lost, name) = (capture.lost, capture.lost.held.name);
    let (winner, library) = (process.name(capture.winner), lost.image.name);
    let won = ModuleDefinition::of(process, capture.winner, name);

    let mut finding = finding_in(process, RULE.kind, name);
    finding.latent = capture.is_latent();
    let definitions = won.into_iter().chain([lost]);
    finding.defined_by = definitions.map(|one| definition_site(cx, one)).collect();
    let mut victims = Vec::new();
    if lost.held.is_looked_up {
        victims.push(library);
    }
    for &module in &capture.misled {
        victims.push(process.name(module));
        finding
            .needed_by
            .extend(import_sites(cx, process, module, name));
    }
    let harm = if finding.latent {
        format!(
            "and {library} keeps to its own only because the compiler has bound or inlined its uses"
        )
    } else {
        format!("even for the uses in {}", and_list(shortlist(victims, 3)))
    };
    finding.message = format!(
        "{} and {} both export `{}`. The loader takes the one in {winner}, {harm}.",
        won.map_or(winner.into(), described),
        described(lost),
        finding.display,
    );
    finding.fix = format!(
        "Rename one of them. If only {library} uses its own, make that `static`, or give it hidden visibility."
    );
    finding
}

fn described(definition: ModuleDefinition) -> String {
    match definition.held.source {
        Some(source) => format!("{} (from {source})", definition.image.name),
        None => definition.image.name.into(),
    }
}

/// A library goes on calling its own default, although an earlier module has a replacement.
fn default_that_stays(
    cx: &Context,
    process: &Process,
    default: ModuleDefinition,
) -> Option<Finding> {
    let (name, library) = (default.held.name, default.image.name);
    if default.held.kind != SymbolKind::Function
        || process.target_of_own_use(default.module, name) != Some(default.module)
    {
        return None;
    }
    // An optimiser may have dropped the call that the source has.
    if default.held.reach == Reach::Open
        && !default.held.is_looked_up
        && !default.image.is_only_a_file()
    {
        return None;
    }
    let scope = process.scope(default.module).iter();
    let earlier = scope.take_while(|module| **module != default.module);
    let replacement = earlier
        .filter_map(|module| ModuleDefinition::of(process, *module, name))
        .find(|one| is_meant_to_replace(*one, default))?;

    let module = replacement.image.name;
    let (why, fix) = match replacement.held.reach {
        Reach::Unexported if process.is_opened_later(default.module) => (
            format!("{module} does not export it"),
            format!("Link {module} with `-rdynamic`, and give the replacement default visibility."),
        ),
        _ if !replacement.held.is_exported() => (
            format!("{module} does not export it"),
            "Mark the replacement `__attribute__((visibility(\"default\")))`, and let no version script make it local.".into(),
        ),
        _ if default.held.is_looked_up => (
            "the two have different symbol versions".into(),
            "Give the replacement no symbol version.".into(),
        ),
        _ => (
            format!("{library} does not ask the loader for it"),
            format!("Build {library} without `-Bsymbolic` or its kin, and give the default the visibility \"default\"."),
        ),
    };
    let mut finding = finding_in(process, RULE.kind, name);
    finding.defined_by = vec![
        definition_site(cx, default),
        definition_site(cx, replacement),
    ];
    finding.message = format!(
        "{} defines `{}` to replace the one in {}. That library still uses its own, because {why}.",
        described(replacement),
        finding.display,
        described(default),
    );
    finding.fix = fix;
    Some(finding)
}

fn is_meant_to_replace(replacement: ModuleDefinition, default: ModuleDefinition) -> bool {
    let (held, image) = (replacement.held, replacement.image);
    if held.strength != Strength::Strong
        || held.kind != SymbolKind::Function
        || image.has_unknown_exports
    {
        return false;
    }
    match default.held.strength {
        // What a library hides is its own business.
        Strength::Weak => image.is_program || held.is_exported(),
        Strength::Strong => {
            matches!(default.held.reach, Reach::Protected | Reach::Symbolic)
                && image.is_program
                && !image.is_only_a_file()
                && !held.is_used
                && held.name != "main"
                && replacement.relation_to(default) == Relation::Unrelated
        }
        Strength::Vague | Strength::Lost => false,
    }
}

/// Unlike a linker, the loader takes a weak definition that it finds before a strong one.
fn override_that_comes_late(
    cx: &Context,
    process: &Process,
    late: ModuleDefinition,
) -> Option<Finding> {
    let name = late.held.name;
    if late.held.strength != Strength::Strong || late.held.kind != SymbolKind::Function {
        return None;
    }
    let default = ModuleDefinition::of(
        process,
        process.first_to_serve(late.module, late.held)?,
        name,
    )?;
    if default.held.strength != Strength::Weak
        || default.image.is_stripped
        || names::is_allocator(name)
    {
        return None;
    }
    // Nothing that is opened later could have replaced it for those who are loaded already.
    let is_missed = default.held.is_used && !process.is_opened_later(late.module);
    if !is_missed && !uses_what_it_gets(process, late, default.module) {
        return None;
    }
    let (first, second) = (default.image.name, late.image.name);
    let mut finding = finding_in(process, RULE.kind, name);
    finding.defined_by = vec![definition_site(cx, default), definition_site(cx, late)];
    finding.message = format!(
        "{} has a weak default of `{}`, and {} a strong definition. The loader takes the first that it finds, which is the default.",
        described(default),
        finding.display,
        described(late),
    );
    finding.fix = if default.image.is_program {
        format!("Remove the default from {first}, or link the strong definition into it.")
    } else {
        format!("Link the program to {second} before {first}, with `-Wl,--no-as-needed`.")
    };
    Some(finding)
}

fn gaps(cx: &Context) -> Vec<Gap> {
    let mut gaps = Vec::new();
    for process in cx.processes() {
        for ((winner, library), captures) in captures_by_modules(process, false) {
            let why = format!(
                "{} replaces {} of {}, and the files do not show whether that is meant",
                process.name(winner),
                list_names(&captures),
                process.name(library),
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

    fn after_outside_library(symbol: &str) -> String {
        Example::default()
            .unit("walk.c", symbol)
            .unit("main.c", "")
            .library_and_program("libother.so.1", &["step"])
            .findings()
    }

    #[test]
    fn a_library_from_outside_comes_first() {
        assert_snapshot!(after_outside_library("step guaranteed external called"));
    }

    #[test]
    fn an_unused_weak_or_hidden_definition_gives_nothing() {
        assert_eq!(after_outside_library("step guaranteed external"), "");
        assert_eq!(after_outside_library("step guaranteed weak called"), "");
        assert_eq!(
            after_outside_library("step guaranteed external called hidden"),
            ""
        );
    }
}
