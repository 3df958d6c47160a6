//! The language makes one variable or type of several copies, and the loader does not merge them.

use itertools::Itertools;

use super::{RULE, VISIBLE, is_tested_by_code, is_type_information, modules_of, symbolic};
use crate::{
    binary::names,
    link::loader::{Change, Process, Reach, Relation, Strength},
    model::Finding,
    rules::{
        context::Context,
        in_process::{ModuleDefinition, definition_site, finding_in},
    },
};

/// Whether the language makes one variable of these, wherever their definitions were written.
pub fn is_one_entity(copies: &[ModuleDefinition]) -> bool {
    let [first, second, ..] = copies else {
        return false;
    };
    let any_is = |strength| copies.iter().any(|one| one.held.strength == strength);
    if copies.iter().any(|one| one.held.reach == Reach::Static)
        || !copies.iter().map(|one| one.held.size).all_equal()
    {
        return false;
    }
    any_is(Strength::Vague)
        || (any_is(Strength::Lost) && first.relation_to(*second) != Relation::SameSource)
}

pub fn check(cx: &Context, process: &Process, copies: &[ModuleDefinition]) -> Option<Finding> {
    let name = copies[0].held.name;
    let is_type = is_type_information(name);
    if !is_type && copies.iter().any(|one| one.held.change == Change::Never) {
        return None;
    }
    let is_tested = |one: &ModuleDefinition| is_tested_by_code(one.facts(cx), name);
    if is_type && !copies[0].image.is_only_a_file() && !copies.iter().any(is_tested) {
        return None;
    }
    // A program that does not export it may only follow a library that hides it.
    let culprit = copies.iter().min_by_key(|one| {
        let only_follows = one.image.is_program && one.held.reach == Reach::Unexported;
        (one.held.reach == Reach::Open, only_follows, one.held.reach)
    })?;
    let (why, fix) = why_and_fix(process, *culprit, copies);
    let harm = if is_type {
        "libc++ takes them for two types, so a `dynamic_cast` or a `catch` fails across the modules."
    } else if copies.iter().any(|one| one.held.change == Change::Mutable) {
        "Neither sees what the other writes."
    } else {
        "Unless it is constant, neither sees what the other writes."
    };

    let mut finding = finding_in(process, RULE.kind, name);
    finding.latent = is_type && copies[0].image.is_only_a_file();
    finding.defined_by = copies.iter().map(|one| definition_site(cx, *one)).collect();
    finding.message = format!(
        "{} each use their own copy of `{}`, because {why}. {harm}",
        modules_of(copies),
        finding.display,
    );
    finding.fix = fix;
    Some(finding)
}

fn why_and_fix(
    process: &Process,
    culprit: ModuleDefinition,
    copies: &[ModuleDefinition],
) -> (String, String) {
    let (module, raw) = (culprit.image.name, culprit.held.name);
    let owner = owner_of(raw);
    let out_of_line = format!("{owner} in one shared library that the others link, and not inline");
    let with_plugin = copies.iter().any(|one| process.is_opened_later(one.module));
    let is_inline = copies
        .iter()
        .any(|one| one.held.strength == Strength::Vague);
    match culprit.held.reach {
        Reach::Unexported
            if culprit.image.is_program && !is_hidden_in_file(culprit, with_plugin) =>
        {
            (
                format!("{module} does not export it"),
                format!("Link {module} with `-rdynamic`, or define {out_of_line}."),
            )
        }
        Reach::Withheld => (
            format!("the version script or `--exclude-libs` of {module} keeps it inside"),
            format!(
                "Export `{raw}` and any guard variable of it from {module}, or define {out_of_line}."
            ),
        ),
        Reach::Protected => (
            format!("it has protected visibility in {module}"),
            format!("Mark {owner} {VISIBLE}, or define {out_of_line}."),
        ),
        Reach::Symbolic => symbolic(module),
        Reach::Open => why_open_copies_stay_apart(copies, with_plugin, &out_of_line),
        // Two exported copies that are not inline would be constructed twice.
        _ if with_plugin || !is_inline => (
            format!("{module} does not export it"),
            format!("Define {out_of_line}. Mark it {VISIBLE} there."),
        ),
        Reach::Hidden => (
            format!("it has hidden visibility in {module}"),
            format!(
                "Mark {owner} {VISIBLE} in its header, and so any type among its template arguments."
            ),
        ),
        Reach::Static | Reach::Unexported => (
            format!("{module} does not export it"),
            format!(
                "Mark {owner} {VISIBLE} in its header, and let no version script make it local."
            ),
        ),
    }
}

/// A program exports what a library on its link exports, unless it is hidden. A file does not say which.
fn is_hidden_in_file(program: ModuleDefinition, with_plugin: bool) -> bool {
    program.image.is_only_a_file() && !with_plugin
}

fn why_open_copies_stay_apart(
    copies: &[ModuleDefinition],
    with_plugin: bool,
    out_of_line: &str,
) -> (String, String) {
    if let Some(one) = copies.iter().find(|one| one.image.is_symbolic) {
        return symbolic(one.image.name);
    }
    let why = if with_plugin {
        "a plug-in that is opened with `RTLD_LOCAL` does not see another's definitions"
    } else {
        "they give it different symbol versions"
    };
    (why.into(), format!("Define {out_of_line}."))
}

/// What carries the visibility: a static's function, a type's class, or else the variable itself.
fn owner_of(raw: &str) -> String {
    let name = names::source_name(raw);
    if let Some(class) = name.strip_prefix("typeinfo for ") {
        return format!("the class `{class}`");
    }
    match name.rsplit_once("::") {
        Some((function, _)) if raw.starts_with("_ZZ") => format!("the function `{function}`"),
        _ => format!("`{name}`"),
    }
}
