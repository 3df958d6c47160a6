//! The new text of one case's `expect.toml`.

use std::{collections::BTreeSet, path::PathBuf};

use super::document;
use crate::{
    cli::{Error, Result},
    input::config::{EXPECT_FILE, Project, Selected, case_digest, parse_rules, text},
    model::{Cell, CellId, Outcome, Pattern, Rule, Run},
    store::{
        synthesis::{AcceptInput, is_met, version},
        verdict::{applies, judge},
    },
};

pub struct Proposal {
    pub path: PathBuf,
    pub old: String,
    pub new: String,
    pub warning: Option<String>,
}

/// `selected` is the one case of `cells`, as a bare run would build it today.
pub fn propose(
    project: &Project,
    selected: &Selected,
    run: &Run,
    cells: &[&Cell],
    by_version: bool,
) -> Result<Proposal> {
    let (Some(case), Some(folder)) = (selected.cases.first(), selected.folders.values().next())
    else {
        return Err(Error::bad_input(
            "the built-in cases cannot be edited: `linkfarm init` writes them out",
        ));
    };
    let path = folder.join(EXPECT_FILE);
    let old = case.expect_toml.as_ref().map(text).unwrap_or_default();
    let stale = run
        .cases
        .get(&case.name)
        .is_some_and(|record| record.digest != case_digest(case));
    let warning = stale.then(|| format!("{} has been edited since run {}", case.name, run.id));
    if cells
        .iter()
        .all(|cell| is_met(cell, &case.rules, &run.toolchains))
    {
        return Ok(Proposal {
            path,
            new: old.clone(),
            old,
            warning,
        });
    }

    let undecoded = case
        .expect_toml
        .as_ref()
        .is_some_and(|blob| str::from_utf8(blob.bytes()).is_err());
    if undecoded && old.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error::bad_input(format!(
            "{} would lose text: save it as UTF-8 first",
            path.display()
        )));
    }
    let others = Vec::from_iter(others(project, selected, run, cells));
    let parse =
        |text: &str| parse_rules(text, &path, case, &project.matrix).map_err(Error::bad_input);
    let unreadable = |cause| Error::bad_input(format!("{}: {cause}", path.display()));
    let (without_own, own) = document::without_own_rules(&old).map_err(unreadable)?;
    // linkfarm's own rules are written anew only if this run knows all that they do.
    let outlives = |rule: &Rule| {
        let unversioned = Rule {
            version: None,
            ..rule.clone()
        };
        beyond(rule, cells, run).next().is_some()
            || others.iter().any(|id| applies(&unversioned, id, ""))
    };
    let stay = case
        .rules
        .iter()
        .zip(own)
        .any(|(rule, own)| own && outlives(rule));
    let base = if stay { old.clone() } else { without_own };
    let kept = parse(&base)?;
    let survey = AcceptInput {
        cells,
        others: &others,
        kept: &kept,
        toolchains: &run.toolchains,
        by_version,
    };
    let new = document::append(&base, &survey.new_rules());

    let rules = parse(&new)?;
    if let Some(&cell) = cells
        .iter()
        .find(|cell| !is_met(cell, &rules, &run.toolchains))
    {
        let mut judged = cell.clone();
        judge(&mut judged, &rules, version(&cell.id, &run.toolchains));
        return Err(Error::indeterminate(format!(
            "nothing was accepted: no rule can make {} expected ({})",
            cell.id,
            judged.mismatches.join("; ")
        )));
    }
    Ok(Proposal {
        path,
        old,
        new,
        warning,
    })
}

/// The cells that are not being accepted and must keep their verdicts: the rest of the run, the rest of a
/// bare run, and those that the case's rules speak of.
fn others(project: &Project, selected: &Selected, run: &Run, cells: &[&Cell]) -> BTreeSet<CellId> {
    let of_case = run
        .cells
        .iter()
        .filter(|cell| selected.folders.contains_key(&cell.id.case));
    let mut others: BTreeSet<CellId> = selected
        .cells
        .iter()
        .chain(of_case.clone().map(|c| &c.id))
        .cloned()
        .collect();
    let rules = selected.cases.iter().flat_map(|case| &case.rules);
    for unseen in rules
        .flat_map(|rule| beyond(rule, cells, run))
        .collect::<BTreeSet<_>>()
    {
        for id in cells.iter().map(|cell| &cell.id) {
            match &unseen {
                Unseen::Variant(name) => others.extend([CellId {
                    variant: name.clone(),
                    ..id.clone()
                }]),
                Unseen::Profile(name) => others.extend([CellId {
                    profile: name.clone(),
                    ..id.clone()
                }]),
                Unseen::Toolchain => {
                    others.extend(project.matrix.toolchains.keys().map(|name| CellId {
                        toolchain: name.clone(),
                        ..id.clone()
                    }))
                }
            }
        }
    }
    for cell in of_case
        .filter(|cell| cell.outcome == Outcome::Unsupported)
        .chain(cells.iter().copied())
    {
        others.remove(&cell.id);
    }
    others
}

/// Something that a rule speaks of and no accepted cell has.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Unseen {
    Variant(String),
    Profile(String),
    /// Which toolchains have a version cannot be told without building them.
    Toolchain,
}

fn beyond(rule: &Rule, cells: &[&Cell], run: &Run) -> impl Iterator<Item = Unseen> {
    let unmatched = |patterns: &[Pattern], part: usize| -> Vec<String> {
        let unmatched = |pattern: &&Pattern| {
            !cells
                .iter()
                .any(|cell| pattern.matches(cell.id.parts()[part]))
        };
        patterns
            .iter()
            .filter(unmatched)
            .map(Pattern::to_string)
            .collect()
    };
    let columns = Rule {
        toolchain: rule.toolchain.clone(),
        version: rule.version.clone(),
        ..Rule::default()
    };
    let named: Vec<Pattern> = rule
        .toolchain
        .iter()
        .filter(|pattern| pattern.is_literal())
        .cloned()
        .collect();
    let toolchain = !unmatched(&named, 2).is_empty()
        || !cells
            .iter()
            .any(|cell| applies(&columns, &cell.id, version(&cell.id, &run.toolchains)));
    (unmatched(&rule.variant, 1).into_iter().map(Unseen::Variant))
        .chain(unmatched(&rule.profile, 3).into_iter().map(Unseen::Profile))
        .chain(toolchain.then_some(Unseen::Toolchain))
}
