//! Finds functions in a project. Only the units whose text may hold them go through the preprocessor.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::Path,
    sync::Mutex,
};

use futures_util::{StreamExt, stream};

use super::{Step, ToolchainScan};
use crate::{
    binary::names,
    input::{
        forcing::may_force_inlining,
        project::{SourceFile, any_forces},
    },
    model::{Blob, Files, Selector, SymbolKind, UnitId, text::closest},
    pipeline::{Halt, Session, Setback, declarations},
    sync::locked,
    vary::{self, Catalogue, Declaration, Function, Source, Unmatched},
};

pub struct Found {
    pub functions: Vec<Function>,
    /// The files that were searched, as they were then.
    pub sources: Files,
}

/// The outer error is trouble with the farm. `scan` must have read its units.
pub async fn find(
    scan: &ToolchainScan,
    selectors: &[Selector],
) -> Result<Result<Found, Unmatched>, Halt> {
    let mut search = Search {
        scan,
        catalogue: Catalogue::default(),
        read: BTreeSet::new(),
        sources: Mutex::default(),
    };
    for selector in selectors {
        let units = search.units_that_may_have(selector);
        search.read(units).await?;
    }
    // Any unit may have a declaration of its own.
    let words = search.catalogue.words_met_by(selectors);
    let units = search.units_with(|file| mentions(file, &words));
    search.read(units).await?;

    let names = || {
        defined_names(scan)
            .into_iter()
            .map(|(name, _)| name)
            .collect()
    };
    let mut selected = search.catalogue.select(selectors, &names);
    if let Err(Unmatched::Nothing { .. }) = selected {
        search
            .read(units_defining_the_like_of(scan, selectors))
            .await?;
        selected = search.catalogue.select(selectors, &names);
    }
    if let Err(unmatched) = &selected
        && let Some(failed) = search.failed_unit_that_may_have(selectors)
    {
        return Err(Halt::Indeterminate(format!(
            "{failed}. In the other units, {unmatched}"
        )));
    }
    let sources = locked(&search.sources).clone();
    Ok(selected.map(|functions| Found { functions, sources }))
}

/// A macro may have pasted a name together, or it may be a slip for another.
fn units_defining_the_like_of(scan: &ToolchainScan, selectors: &[Selector]) -> BTreeSet<UnitId> {
    let defined = defined_names(scan);
    let last_parts = || defined.iter().map(|(name, _)| names::last_part(name));
    let words = selectors.iter().filter_map(word_of);
    let words: BTreeSet<_> = words
        .filter_map(|word| closest(word, last_parts()))
        .collect();
    let alike = defined
        .iter()
        .filter(|(name, _)| words.contains(names::last_part(name)));
    alike.map(|(_, unit)| *unit).collect()
}

struct Search<'s> {
    scan: &'s ToolchainScan,
    catalogue: Catalogue,
    read: BTreeSet<UnitId>,
    sources: Mutex<Files>,
}

impl Search<'_> {
    /// The units that are still to be searched, and read such a file of the project's own.
    fn units_with(&self, is_wanted: impl Fn(&SourceFile) -> bool) -> BTreeSet<UnitId> {
        let unread = self.scan.units.keys().filter(|id| !self.read.contains(id));
        units_with(self.scan, unread, is_wanted)
    }

    fn units_that_may_have(&self, selector: &Selector) -> BTreeSet<UnitId> {
        let layout = &self.scan.context().request.build.layout;
        match (selector, word_of(selector)) {
            (Selector::Line(at), _) => {
                self.units_with(|file| Path::new(&layout.real_name(&file.path)).ends_with(&at.file))
            }
            (Selector::Forced(path), _) => {
                let mut units =
                    self.units_with(|file| vary::is_under(path, &layout.real_name(&file.path)));
                let request = &self.scan.context().request;
                units.retain(|id| {
                    let flags = request.build.units[*id].flags.iter().chain(&request.flags);
                    flags.flat_map(|flag| &flag.0).any(may_force_inlining)
                        || any_forces(self.scan.files(*id))
                });
                units
            }
            (Selector::Name(_), Some(word)) => {
                let words = BTreeSet::from([word.to_owned()]);
                self.units_with(|file| mentions(file, &words))
            }
            (Selector::Name(_), None) => self.units_with(|_| true),
        }
    }

    async fn read(&mut self, mut units: BTreeSet<UnitId>) -> Result<(), Halt> {
        // The scan itself reports a unit that does not compile.
        units.retain(|id| self.scan.units[id].failure.is_none() && self.read.insert(*id));
        if units.is_empty() {
            return Ok(());
        }
        let (scan, sources) = (self.scan, &self.sources);
        let context = scan.context();
        (context.progress)(Step::Began {
            what: "searching",
            units: units.len(),
        });
        let reads: Vec<_> = units
            .into_iter()
            .map(|id| read_unit(scan, id, sources))
            .collect();
        let mut reads = stream::iter(reads).buffer_unordered(context.units_at_a_time());
        while let Some(read) = reads.next().await {
            let (id, declarations) = read?;
            self.catalogue.add(id, declarations);
        }
        Ok(())
    }

    /// Its name, and why it failed.
    fn failed_unit_that_may_have(&self, selectors: &[Selector]) -> Option<String> {
        let candidates: BTreeSet<_> = selectors
            .iter()
            .flat_map(|it| self.units_that_may_have(it))
            .collect();
        let mut units = self.scan.units.iter();
        units.find_map(|(id, unit)| {
            let reason = &unit.failure.as_ref()?.reason;
            let name = self.scan.name_of(*id);
            (unit.files.is_empty() || candidates.contains(id))
                .then(|| format!("{name} did not compile: {reason}"))
        })
    }
}

fn units_with<'s>(
    scan: &ToolchainScan,
    among: impl Iterator<Item = &'s UnitId>,
    is_wanted: impl Fn(&SourceFile) -> bool,
) -> BTreeSet<UnitId> {
    let mut known = HashMap::new();
    let mut units = BTreeSet::new();
    for &id in among {
        let mut own = scan.files(id).iter().filter(|file| file.is_own);
        if own.any(|file| *known.entry(&file.path).or_insert_with(|| is_wanted(file))) {
            units.insert(id);
        }
    }
    units
}

/// The units that read one of these files, which are named as reports name them.
pub fn readers_of(scan: &ToolchainScan, names: &BTreeSet<&String>) -> BTreeSet<UnitId> {
    let layout = &scan.context().request.build.layout;
    units_with(scan, scan.units.keys(), |file| {
        names.contains(&layout.real_name(&file.path))
    })
}

async fn read_unit(
    scan: &ToolchainScan,
    id: UnitId,
    sources: &Mutex<Files>,
) -> Result<(UnitId, Vec<Declaration>), Halt> {
    let context = scan.context();
    let unit = &context.request.build.units[id];
    let (toolchain, compile) = scan.replay().compile(unit).await?;
    let layout = context.layout_for(unit, &toolchain);
    let open = |path: &str| {
        let path = compile.in_its_folder(path.into());
        let name = layout.real_name(&path);
        if name.starts_with('/') || !Path::new(&path).is_file() {
            return None;
        }
        let mut sources = locked(sources);
        if !sources.contains_key(&name) {
            sources.insert(name.clone(), Blob::new(fs::read(path).ok()?));
        }
        let text = sources[&name].clone();
        Some(Source { name, text })
    };
    let mut session = Session::new(&context.farm, &toolchain, &unit.name);
    let read = declarations::of_unit(&mut session, &compile, None, &open).await;
    (context.progress)(Step::Read { unit: &unit.name });
    match read {
        Ok(declarations) => Ok((id, declarations)),
        Err(Setback::Failed(why)) => Err(Halt::Indeterminate(format!(
            "the functions to vary could not be looked for in {}: {why}",
            unit.name
        ))),
        Err(Setback::Halted(halt)) => Err(halt),
    }
}

/// The word that a declaration of the named function must hold. `None` if it could be any.
fn word_of(selector: &Selector) -> Option<&str> {
    let Selector::Name(pattern) = selector else {
        return None;
    };
    let name = pattern.as_str().split('(').next().unwrap_or_default();
    let last = names::last_part(name).trim_start_matches('~');
    let word = names::identifiers(last).next()?;
    (word == last || word == "operator").then_some(word)
}

fn mentions(file: &SourceFile, words: &BTreeSet<String>) -> bool {
    let bytes = fs::read(&file.path).unwrap_or_default();
    names::identifiers(&String::from_utf8_lossy(&bytes)).any(|word| words.contains(word))
}

/// The source name of each function that the compilers have seen defined in the project's own files.
fn defined_names(scan: &ToolchainScan) -> Vec<(String, UnitId)> {
    let mut all = Vec::new();
    for &id in scan.units.keys() {
        let unit = scan.all_symbols(id);
        let sides = unit.iter().flat_map(|unit| &unit.facts);
        for (raw, declared) in sides.flat_map(|facts| &facts.evidence.outline.symbols) {
            let is_own = declared.location.as_ref().is_some_and(|at| at.is_own());
            if is_own && declared.kind == SymbolKind::Function && declared.definition.is_defined() {
                all.push((names::source_name(raw), id));
            }
        }
    }
    all
}
