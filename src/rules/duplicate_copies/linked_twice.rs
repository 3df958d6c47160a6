//! One source file is linked into two modules of a process.

use super::{RULE, modules_of};
use crate::{
    binary::names,
    link::loader::{Change, ModuleId, Process, Reach, Relation, Strength},
    model::{
        Finding, SymbolKind,
        text::{and_list, shortlist},
    },
    rules::{
        context::Context,
        in_process::{ModuleDefinition, definition_site, finding_in},
        wording::quoted,
    },
};

pub fn is_state_of_one_source(first: ModuleDefinition, second: ModuleDefinition) -> bool {
    first.module != second.module
        && first.held.change != Change::Never
        && second.held.change != Change::Never
        && first.relation_to(second) == Relation::SameSource
}

/// `pairs` are the two copies of each variable.
pub fn separate_variables(
    cx: &Context,
    process: &Process,
    mut pairs: Vec<[ModuleDefinition; 2]>,
) -> Option<Finding> {
    // Many a `const` object at file scope looks writable, because it has a constructor.
    let may_be_constant = |[one, _]: &[ModuleDefinition; 2]| {
        one.held.change == Change::Perhaps && one.held.name.starts_with("_ZL")
    };
    pairs.sort_by_key(|pair| (may_be_constant(pair), pair[0].held.reach == Reach::Static));
    let [first, second] = pairs[0];
    let is_dormant = all_calls_go_to_one(process, first, second);
    // A unit that includes a library's source file means to take its place.
    let is_included =
        matches!((first.held.source, second.held.source), (Some(a), Some(b)) if a != b);
    if is_dormant && is_included {
        return None;
    }
    let source = second.held.source.or(first.held.source);
    let source = source.unwrap_or("the same code");
    let variables = pairs.iter().map(|[one, _]| quoted(one.held.name));

    let mut finding = finding_in(process, RULE.kind, first.held.name);
    finding.latent = is_dormant || may_be_constant(&pairs[0]);
    finding.defined_by = vec![definition_site(cx, first), definition_site(cx, second)];
    finding.defined_by.dedup();
    finding.message = format!(
        "{} both hold {source}, so each has its own copy of {}. {}",
        modules_of(&[first, second]),
        and_list(shortlist(variables, 4)),
        if is_dormant {
            "For now the loader sends all calls of its functions to one of them."
        } else {
            "Neither sees what the other writes."
        },
    );
    finding.fix = link_it_once(source, first, second);
    Some(finding)
}

/// Whether the loader has merged the functions that two modules hold from one source file.
fn all_calls_go_to_one(
    process: &Process,
    first: ModuleDefinition,
    second: ModuleDefinition,
) -> bool {
    let mut any = false;
    for function in second.image.contested() {
        // A helper that is not exported is taken to be reached through the functions that are.
        let is_of_the_source = function.unit == second.held.unit
            && function.is_exported()
            && function.kind == SymbolKind::Function
            && function.strength != Strength::Vague
            && !names::is_of_the_implementation(function.name);
        if !is_of_the_source || !first.image.globals.contains_key(function.name) {
            continue;
        }
        let targets =
            [first, second].map(|one| target_of_calls(process, one.module, function.name));
        if matches!(targets, [Some(one), Some(other)] if one != other) {
            return false;
        }
        any = true;
    }
    any
}

/// Where the calls go that are meant for one module's copy of a function.
fn target_of_calls(process: &Process, module: ModuleId, name: &str) -> Option<ModuleId> {
    let exported = process.held(module, name).filter(|held| held.is_exported());
    let of_others = || process.first_to_serve(module, exported?);
    process.target_of_own_use(module, name).or_else(of_others)
}

/// The loader gives two modules one variable, and each has start-up code for it.
pub fn constructed_twice(
    cx: &Context,
    process: &Process,
    namesakes: &[ModuleDefinition],
) -> Option<Finding> {
    let is_unguarded = |one: &&ModuleDefinition| one.held.strength == Strength::Strong;
    let mut builders = namesakes.iter().filter(is_unguarded).filter(|one| {
        one.held.is_constructed && one.held.is_looked_up && !one.image.has_unknown_exports
    });
    let (winner, loser) = builders.find_map(|loser| {
        let bound = process.binding(loser.module, loser.held.name)?;
        let mut others = namesakes.iter().filter(|one| one.module != loser.module);
        let winner = others.find(|one| one.module == bound && one.held.is_exported())?;
        Some((*winner, *loser))
    })?;
    // Unrelated variables are the matter of `interposition`.
    if winner.relation_to(loser) == Relation::Unrelated {
        return None;
    }

    let mut finding = finding_in(process, RULE.kind, winner.held.name);
    finding.defined_by = vec![definition_site(cx, winner), definition_site(cx, loser)];
    finding.defined_by.dedup();
    finding.message = format!(
        "{} both define `{}`. The loader gives both the copy in {}, so it is constructed twice, and its destructor runs twice.",
        modules_of(&[winner, loser]),
        finding.display,
        winner.image.name,
    );
    finding.fix = link_it_once(
        winner.held.source.unwrap_or("its definition"),
        winner,
        loser,
    );
    Some(finding)
}

fn link_it_once(source: &str, first: ModuleDefinition, second: ModuleDefinition) -> String {
    format!(
        "Link {source} into only one module: make a shared library of it or of its archive, and link {} to that.",
        modules_of(&[first, second]),
    )
}
