//! What is kept of a unit's evidence between scans, in a form that can be read in part.
//!
//! The first line is a [`Head`]. Each other line is one symbol on one side: a letter for its class, a
//! letter for its side, two hashes of its name, and JSON. Most symbols are inline functions that no other
//! unit needs, and the hashes tell so without any parsing.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    hash::{DefaultHasher, Hasher},
    io::Write,
};

use serde::{Deserialize, Serialize};

use crate::{
    binary::{Call, MissingInfo, ObjectSymbol, names},
    facts::{Evidence, Failure, InliningError, ObservedUnit, Remark, Remarks, UnitFacts},
    input::project::Layout,
    model::{Definition, Linkage, Location, Place, Side, SourceSymbol},
    toolchain::is_instrument,
};

/// Of one symbol's uses and remarks. A record lists no more.
const MOST_SITES: usize = 200;

#[derive(Serialize, Deserialize, Default)]
pub struct Head {
    /// Whether the unit was compiled with its real flags.
    pub is_real: bool,
    pub failure: Option<Failure>,
    /// What the compiler said, if it failed.
    pub output: String,
    links_device_alone: bool,
    sides: Vec<SideHead>,
}

#[derive(Serialize, Deserialize)]
struct SideHead {
    side: Side,
    blind: MissingInfo,
    is_whole: bool,
    has_calls: bool,
    deferred: bool,
    optimised: bool,
    refusals: Vec<InliningError>,
    /// The unresolved names and the twins of the remarks.
    remarks: Option<(Vec<String>, Twins)>,
}

type Twins = Vec<(String, String)>;

/// The raw name, and all that the evidence says of it. A call has its place in the module.
#[derive(Serialize, Deserialize)]
struct Symbol(
    String,
    Option<ObjectSymbol>,
    Option<SourceSymbol>,
    Vec<(usize, Call)>,
    Vec<Remark>,
);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// The rules look at it whether or not another unit needs it.
    Notable = b'!' as isize,
    Strong = b'S' as isize,
    Needed = b'N' as isize,
    /// Any other definition.
    Soft = b's' as isize,
}

/// Hashes of a symbol's source name, and of the last part of that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Keys {
    pub name: u64,
    pub word: u64,
}

impl Keys {
    pub fn of(raw: &str) -> Self {
        // Only the executable that wrote a note reads it, so the hash need not last longer.
        let hash = |text: &str| {
            let mut hasher = DefaultHasher::new();
            hasher.write(text.as_bytes());
            hasher.finish()
        };
        let name = names::source_name(raw);
        Self {
            name: hash(&name),
            word: hash(names::last_part(&name)),
        }
    }
}

pub struct Line<'a> {
    pub class: Class,
    pub keys: Keys,
    side: Side,
    json: &'a [u8],
}

pub struct Note(pub Vec<u8>);

fn class(facts: &UnitFacts, raw: &str) -> Option<Class> {
    let (entry, declared, definition) =
        (facts.entry(raw), facts.declared(raw), facts.definition(raw));
    let is_used = entry.is_some() || declared.is_some_and(|declared| declared.analysed);
    let is_library =
        names::is_standard(raw) || raw.starts_with("std::") || raw.starts_with("__gnu_cxx::");
    let is_reserved = raw.starts_with('_') && !names::is_mangled(raw);
    let failed = || {
        facts.refusals(raw).next().is_some() || facts.calls_left(raw).is_some_and(|left| left > 0)
    };
    match entry.map(|entry| entry.linkage) {
        _ if facts.always_inline(raw) == Some(true) && failed() => Some(Class::Notable),
        _ if is_library || is_instrument(raw) || (is_reserved && !is_used) => None,
        _ if entry.is_some_and(|entry| entry.kernel) || raw.contains("__device_stub__") => {
            Some(Class::Notable)
        }
        _ if definition == Definition::InlineOnly && is_used => Some(Class::Notable),
        Some(Linkage::External | Linkage::Weak) => Some(Class::Strong),
        Some(Linkage::Undefined) => Some(Class::Needed),
        None if definition >= Definition::None => None,
        _ => Some(Class::Soft),
    }
}

impl Note {
    /// Files get the names that `layout` gives them.
    pub fn of(unit: &ObservedUnit, is_real: bool, output: String, layout: &Layout) -> Self {
        let mut names = HashMap::new();
        let mut rename = |at: &mut Location| {
            at.file = names
                .entry(at.file.clone())
                .or_insert_with(|| layout.name(&at.file))
                .clone();
        };
        let mut head = Head {
            is_real,
            failure: unit.failure.clone(),
            output,
            links_device_alone: unit.links_device_alone,
            sides: unit.facts.iter().map(SideHead::of).collect(),
        };
        let refusals = head.sides.iter_mut().flat_map(|side| &mut side.refusals);
        refusals
            .filter_map(|refusal| refusal.location.as_mut())
            .for_each(|(at, _)| rename(at));
        let mut bytes = serde_json::to_vec(&head).unwrap_or_default();
        for facts in &unit.facts {
            let side = if facts.side == Side::Host { 'h' } else { 'd' };
            for (class, mut symbol) in symbols(facts, if is_real { MOST_SITES } else { 2 }) {
                symbol.locations().for_each(&mut rename);
                let Keys { name, word } = Keys::of(&symbol.0);
                // Neither can fail on a vector.
                let _ = write!(
                    bytes,
                    "\n{}{side}{name:016x}{word:016x}",
                    char::from(class as u8)
                );
                let _ = serde_json::to_writer(&mut bytes, &symbol);
            }
        }
        Self(bytes)
    }

    pub fn head(&self) -> Head {
        let end = memchr::memchr(b'\n', &self.0).unwrap_or(self.0.len());
        serde_json::from_slice(&self.0[..end]).unwrap_or_default()
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let ends = memchr::memchr_iter(b'\n', &self.0)
            .skip(1)
            .chain([self.0.len()]);
        memchr::memchr_iter(b'\n', &self.0)
            .zip(ends)
            .filter_map(|(start, end)| {
                let (marks, json) = self.0[start + 1..end].split_first_chunk::<34>()?;
                let hash = |digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
                let mut classes =
                    [Class::Notable, Class::Strong, Class::Needed, Class::Soft].into_iter();
                Some(Line {
                    class: classes.find(|class| *class as u8 == marks[0])?,
                    keys: Keys {
                        name: hash(&marks[2..18])?,
                        word: hash(&marks[18..])?,
                    },
                    side: if marks[1] == b'h' {
                        Side::Host
                    } else {
                        Side::Device
                    },
                    json,
                })
            })
    }

    /// The unit with only the `wanted` symbols. Unless `in_full`, plain ones lose their calls.
    pub fn unit(&self, name: &str, in_full: bool, wanted: impl Fn(&Line) -> bool) -> ObservedUnit {
        let Head {
            failure,
            links_device_alone,
            sides,
            ..
        } = self.head();
        let facts = |head: SideHead| {
            let (side, has_calls) = (head.side, head.has_calls);
            let (mut evidence, mut calls) = (head.into_evidence(), BTreeMap::new());
            for line in self
                .lines()
                .filter(|line| line.side == side && wanted(line))
            {
                let Ok(Symbol(raw, entry, mut declared, own_calls, remarks)) =
                    serde_json::from_slice(line.json)
                else {
                    continue;
                };
                if in_full || matches!(line.class, Class::Notable | Class::Soft) {
                    calls.extend(own_calls);
                    evidence
                        .remarks
                        .iter_mut()
                        .for_each(|all| all.list.extend_from_slice(&remarks));
                } else if let Some(declared) = &mut declared {
                    declared.uses = declared.uses.drain(..).take(1).collect();
                }
                evidence
                    .module
                    .symbols
                    .extend(entry.map(|entry| (raw.clone(), entry)));
                evidence
                    .outline
                    .symbols
                    .extend(declared.map(|declared| (raw, declared)));
            }
            evidence.module.calls = has_calls.then(|| calls.into_values().collect());
            UnitFacts::new(Place::Unit(name.into()), side, evidence)
        };
        ObservedUnit {
            name: name.into(),
            facts: sides.into_iter().map(facts).collect(),
            failure,
            links_device_alone,
        }
    }
}

fn symbols(facts: &UnitFacts, most_sites: usize) -> Vec<(Class, Symbol)> {
    let Evidence {
        module,
        outline,
        remarks,
        ..
    } = &facts.evidence;
    let raws: BTreeSet<&str> = module
        .symbols
        .keys()
        .chain(outline.symbols.keys())
        .map(String::as_str)
        .collect();
    let symbol = |raw: &str| {
        let mut declared = facts.declared(raw).cloned();
        if let Some(SourceSymbol { uses, .. }) = &mut declared {
            // The first must be the one to show, and a call from elsewhere must be among the few.
            uses.sort_by_cached_key(|used| {
                (
                    used.user == raw,
                    !used.call,
                    used.location.is_none(),
                    used.location.clone(),
                )
            });
            uses.truncate(most_sites);
        }
        Symbol(
            raw.into(),
            facts.entry(raw).cloned(),
            declared,
            Vec::new(),
            Vec::new(),
        )
    };
    let mut all: BTreeMap<&str, _> = raws
        .into_iter()
        .filter_map(|raw| Some((raw, (class(facts, raw)?, symbol(raw)))))
        .collect();
    let mut twins = HashMap::<&str, Vec<&String>>::new();
    for (a, b) in remarks.iter().flat_map(|remarks| &remarks.twins) {
        twins.entry(a).or_default().push(b);
        twins.entry(b).or_default().push(a);
    }
    for (place, call) in module.calls.iter().flatten().enumerate() {
        let of_twins = call
            .callees
            .iter()
            .filter_map(|callee| twins.get(&**callee))
            .flatten()
            .copied();
        for callee in call.callees.iter().chain(of_twins) {
            all.entry(callee)
                .and_modify(|(_, symbol)| symbol.3.push((place, call.clone())));
        }
    }
    for remark in remarks.iter().flat_map(|remarks| &remarks.list) {
        if let Some((_, Symbol(.., kept))) = all.get_mut(&*remark.callee)
            && (kept.len() < most_sites
                || (remark.inlined && kept.iter().all(|known| !known.inlined)))
        {
            kept.push(remark.clone());
        }
    }
    all.into_values().collect()
}

impl Symbol {
    fn locations(&mut self) -> impl Iterator<Item = &mut Location> {
        let (defined, uses) = self
            .2
            .as_mut()
            .map(|declared| (&mut declared.location, &mut declared.uses))
            .unzip();
        let sites = (uses.into_iter().flatten().map(|used| &mut used.location))
            .chain(self.3.iter_mut().map(|(_, call)| &mut call.location))
            .chain(self.4.iter_mut().map(|remark| &mut remark.location));
        sites
            .flatten()
            .map(|(at, _)| at)
            .chain(defined.into_iter().flatten())
    }
}

impl SideHead {
    fn of(facts: &UnitFacts) -> Self {
        let evidence = &facts.evidence;
        Self {
            side: facts.side,
            blind: evidence.module.missing,
            is_whole: evidence.outline_is_whole,
            has_calls: evidence.module.calls.is_some(),
            deferred: evidence.deferred,
            optimised: evidence.optimised,
            refusals: evidence.refusals.clone(),
            remarks: evidence
                .remarks
                .as_ref()
                .map(|remarks| (remarks.unresolved.clone(), remarks.twins.clone())),
        }
    }

    fn into_evidence(self) -> Evidence {
        let mut evidence = Evidence {
            outline_is_whole: self.is_whole,
            remarks: self.remarks.map(|(unresolved, twins)| Remarks {
                unresolved,
                twins,
                ..Remarks::default()
            }),
            refusals: self.refusals,
            deferred: self.deferred,
            optimised: self.optimised,
            ..Evidence::default()
        };
        evidence.module.missing = self.blind;
        evidence
    }
}
