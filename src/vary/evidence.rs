//! What the compiler says of varied functions: whether the edits did what they should, and what came of it.

use std::{
    borrow::Borrow,
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use itertools::Itertools;

use super::{edit::Variation, function::Function, specifiers::Wanted};
use crate::{
    binary::names,
    facts::{ObservedUnit, UnitFacts},
    model::{
        Definition, Gap, Inlining, Linkage, Location, SourceSymbol, SymbolKind,
        text::{and_list, shortlist},
    },
};

const LISTED: usize = 5;

/// Whose a symbol is, among some functions.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Function(usize),
    /// It has the name of one of them, which is overloaded, and the compiler did not place it.
    Unclear,
    Other,
}

struct Owners<'f> {
    functions: &'f [Function],
    /// Their places, by the last parts of their names. All conversions share one entry.
    by_word: HashMap<&'f str, Vec<usize>>,
}

fn word_of(last_part: &str) -> &str {
    if last_part.starts_with("operator ") {
        "operator "
    } else {
        last_part
    }
}

/// Whether a symbol is local to a function, or one that the compiler makes for it, such as a thunk.
fn is_part_of_another(raw: &str) -> bool {
    raw.starts_with("_ZZ") || names::is_special(raw)
}

impl<'f> Owners<'f> {
    fn new(functions: &'f [Function]) -> Self {
        let mut by_word: HashMap<_, Vec<_>> = HashMap::new();
        for (place, function) in functions.iter().enumerate() {
            for word in function.last_parts().map(word_of).unique() {
                by_word.entry(word).or_default().push(place);
            }
        }
        Self { functions, by_word }
    }

    fn of(&self, raw: &str, declared: &SourceSymbol) -> Owner {
        if declared.kind == SymbolKind::Variable
            || !declared.definition.is_defined()
            || is_part_of_another(raw)
        {
            return Owner::Other;
        }
        let name = names::source_name(raw);
        let namesakes = self.by_word.get(word_of(names::last_part(&name)));
        let mut namesakes = namesakes
            .into_iter()
            .flatten()
            .map(|&place| (place, &self.functions[place]));
        let has_name = |function: &Function| {
            let mut declarations = function.all();
            declarations.any(|it| it.name == name || (it.kind.has_c_linkage && raw == name))
        };
        let Some(location) = &declared.location else {
            return match namesakes.find(|(_, function)| has_name(function)) {
                Some((_, function)) if function.is_overloaded => Owner::Unclear,
                Some((place, _)) => Owner::Function(place),
                None => Owner::Other,
            };
        };
        let fitting = namesakes.filter_map(|(place, function)| {
            let is_the_only_one = has_name(function) && !function.is_overloaded;
            let fit = function.fit(location)?;
            (fit > Fit::Lines || is_the_only_one).then_some((fit, place))
        });
        fitting
            .max()
            .map_or(Owner::Other, |(_, place)| Owner::Function(place))
    }
}

/// How much of a compiler's location agrees with a declaration's. It may have come to the file by another way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Lines,
    FileName,
    Path,
}

impl Function {
    fn fit(&self, location: &Location) -> Option<Fit> {
        let around = self
            .all()
            .filter(|it| (it.lines.0..=it.lines.1).contains(&location.line));
        let fits = around.map(|it| {
            if it.at.file == location.file {
                Fit::Path
            } else if Path::new(&it.at.file).file_name() == Path::new(&location.file).file_name() {
                Fit::FileName
            } else {
                Fit::Lines
            }
        });
        fits.max()
    }
}

fn sides(units: &[ObservedUnit]) -> impl Iterator<Item = &UnitFacts> {
    units.iter().flat_map(|unit| &unit.facts)
}

/// The raw names under which these units define the functions.
pub fn symbols_of(functions: &[Function], units: &[ObservedUnit]) -> BTreeSet<String> {
    let owners = Owners::new(functions);
    let symbols = sides(units).flat_map(|facts| &facts.evidence.outline.symbols);
    let own =
        symbols.filter(|(raw, declared)| matches!(owners.of(raw, declared), Owner::Function(_)));
    own.map(|(raw, _)| raw.clone()).collect()
}

/// The calls to `symbols` that some outputs still make, and the bytes of their code. Each is `None` unless
/// every output tells.
pub fn totals<'a>(
    functions: &[Function],
    symbols: &BTreeSet<String>,
    outputs: impl IntoIterator<Item = &'a UnitFacts>,
) -> (Option<u32>, Option<u64>) {
    let owners = Owners::new(functions);
    let (mut calls, mut bytes) = (Some(0), Some(0));
    for facts in outputs {
        let module = &facts.evidence.module;
        if facts.evidence.deferred || module.calls.is_none() {
            return (None, None);
        }
        let is_static_namesake = |raw: &str| {
            let local = facts
                .declared(raw)
                .filter(|it| it.definition == Definition::Internal);
            local.is_some_and(|it| owners.of(raw, it) == Owner::Other)
        };
        let own = symbols.iter().filter(|raw| !is_static_namesake(raw));
        let left: Option<u32> = own.map(|raw| facts.calls_left(raw)).sum();
        calls = calls.zip(left).map(|(all, more)| all + more);
        bytes = bytes.zip(module.code_bytes).map(|(all, more)| all + more);
    }
    (calls, bytes)
}

/// A failed gap for each function that the compiler did not see with the specifier, and for each other one
/// that changed. `units` gives each unit as it is written, and with the edits.
pub fn check<U: Borrow<ObservedUnit>>(
    variation: &Variation,
    units: impl Iterator<Item = (U, U)>,
) -> Vec<Gap> {
    let Some(wanted) = &variation.wanted else {
        return Vec::new();
    };
    let owners = Owners::new(variation.functions);
    let mut unseen: BTreeSet<usize> = (0..variation.functions.len()).collect();
    unseen.retain(|place| variation.refusals[*place].is_none());
    let mut gaps = BTreeMap::new();
    let mut has_failure = false;
    for (old, new) in units {
        let (old, new) = (old.borrow(), new.borrow());
        // A compiler that gave up may not have come to the end of its account.
        if new.failure.is_some() || new.facts.is_empty() {
            has_failure = true;
            continue;
        }
        for facts in &new.facts {
            for (raw, declared) in &facts.evidence.outline.symbols {
                let gap = match owners.of(raw, declared) {
                    Owner::Function(place) if variation.refusals[place].is_none() => {
                        unseen.remove(&place);
                        gap_of_varied(&variation.functions[place], wanted, facts, raw)
                    }
                    Owner::Unclear => None,
                    _ => old
                        .on(facts.side)
                        .and_then(|old| gap_of_other(variation, old, facts, raw)),
                };
                if let Some(gap) = gap {
                    gaps.entry(gap.place.clone()).or_insert(gap);
                }
            }
        }
    }

    let mut gaps: Vec<Gap> = gaps.into_values().collect();
    if !unseen.is_empty() && !has_failure {
        let names = unseen
            .iter()
            .map(|place| variation.functions[*place].name())
            .unique();
        let why = "nothing uses it, so the compiler does not confirm the edit, and no cell shows an effect";
        gaps.push(Gap::not_tried(
            Gap::VARY,
            and_list(shortlist(names, LISTED)),
            why,
        ));
    }
    gaps
}

/// What a function is to its compiler.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Standing {
    Internal,
    Inline,
    #[strum(to_string = "an ordinary function")]
    Ordinary,
}

/// `None` unless the unit defines a function of this name.
fn standing(facts: &UnitFacts, raw: &str) -> Option<Standing> {
    let declared = facts
        .declared(raw)
        .filter(|it| it.kind == SymbolKind::Function)?;
    // A compiler may promise a copy of an inline function too, for a vtable or an attribute.
    let is_mergeable_or_gone = matches!(
        facts.linkage(raw),
        Some(Linkage::Comdat | Linkage::Discarded)
    );
    match declared.definition {
        Definition::Internal => Some(Standing::Internal),
        Definition::Guaranteed if !is_mergeable_or_gone => Some(Standing::Ordinary),
        Definition::Guaranteed | Definition::Discardable | Definition::InlineOnly => {
            Some(Standing::Inline)
        }
        Definition::None | Definition::Unknown => None,
    }
}

fn forcing(always_inline: bool) -> &'static str {
    if always_inline {
        "always_inline"
    } else {
        "not always_inline"
    }
}

fn gap_of_varied(
    function: &Function,
    wanted: &Wanted,
    facts: &UnitFacts,
    raw: &str,
) -> Option<Gap> {
    let specifiers = wanted.specifiers;
    if !wanted.is_understood {
        return None;
    }
    let seen = if facts.always_inline(raw) == Some(!specifiers.always_inline) {
        forcing(!specifiers.always_inline).into()
    } else if specifiers.noinline
        && matches!(facts.inlining(raw), Inlining::Inlined | Inlining::Partial)
    {
        "inlined".into()
    } else {
        standing(facts, raw)
            .filter(|it| !fits(*it, function, wanted, raw))?
            .to_string()
    };
    let meant = match &*wanted.text {
        "" => "have no specifier".into(),
        text => format!("be `{text}`"),
    };
    let why = format!(
        "it should now {meant}, but in {} it is {seen}",
        facts.place.name()
    );
    Some(Gap::failed(Gap::VARY, names::display(raw), why))
}

/// Whether the specifier can leave a function so.
fn fits(standing: Standing, function: &Function, wanted: &Wanted, raw: &str) -> bool {
    if wanted.specifiers.is_static {
        return standing == Standing::Internal;
    }
    // These owe their linkage to more than the specifier.
    let mut kinds = function.all().map(|it| &it.kind);
    if kinds.any(|it| it.is_template || it.is_in_unnamed_namespace) || raw.contains("_GLOBAL__N") {
        return true;
    }
    let is_inline = wanted.specifiers.is_inline || function.inline_anyway().is_some();
    match standing {
        Standing::Internal => false,
        Standing::Inline => is_inline,
        // In C, another declaration without `inline` makes the definition an ordinary one.
        Standing::Ordinary => !is_inline || function.all().any(|it| it.kind.is_c),
    }
}

fn gap_of_other(variation: &Variation, old: &UnitFacts, new: &UnitFacts, raw: &str) -> Option<Gap> {
    // Overloads that have no raw name yet cannot be told apart.
    old.declared(raw).filter(|it| it.named)?;
    let (was, is) = standing(old, raw).zip(standing(new, raw))?;
    let seen = match old.always_inline(raw).zip(new.always_inline(raw)) {
        Some((before, after)) if before != after => forcing(after).into(),
        _ if was != is => is.to_string(),
        _ => return None,
    };
    if follows_by_the_language(variation, raw) {
        return None;
    }
    let (shown, name, unit) = (
        names::display(raw),
        names::source_name(raw),
        new.place.name(),
    );
    let mut templates = variation
        .changed()
        .map(Function::definition)
        .filter(|it| it.kind.is_template);
    if templates.any(|it| it.name == name) {
        let why = format!(
            "in {unit} it is now {seen}, as a specialisation takes that over from its template"
        );
        return Some(Gap::not_tried(Gap::VARY, shown, why));
    }
    let why = format!("it was not to be varied, but in {unit} it is now {seen}");
    Some(Gap::failed(Gap::VARY, shown, why))
}

/// A lambda, a local class or a thunk takes its linkage from its function, and a template from its arguments.
fn follows_by_the_language(variation: &Variation, raw: &str) -> bool {
    if is_part_of_another(raw) {
        return true;
    }
    let shown = names::display(raw);
    let arguments = shown.split_once('<').map_or("", |(_, arguments)| arguments);
    let mut words = variation.changed().flat_map(Function::last_parts);
    arguments.contains("::") && words.any(|word| arguments.contains(word))
}
