//! All that is known about one unit or target on one side, and the record that it gives for a symbol.

use std::collections::{BTreeSet, HashMap};

use super::{InliningError, Remark, Remarks, call_counts, call_sites, match_error};
use crate::{
    binary::{Call, MissingInfo, Module, ObjectSymbol, names},
    model::{
        Definition, Inlining, Linkage, Location, Place, Side, SourceFacts, SourceSymbol,
        SymbolKind, SymbolRecord,
    },
};

/// What the readers found.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub module: Module,
    /// What the source defined. For a file that is only inspected, what its IR still shows of that.
    pub outline: SourceFacts,
    /// Whether the outline is the compiler's account of the whole source, with every call in it.
    pub outline_is_whole: bool,
    /// `None` where no inliner was asked.
    pub remarks: Option<Remarks>,
    pub refusals: Vec<InliningError>,
    /// Whether inlining goes on at the link.
    pub deferred: bool,
    pub optimised: bool,
}

impl Evidence {
    /// That of several units as one, as in an archive. A link starts from this.
    pub fn merged<'a>(parts: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let mut all = Self {
            module: Module::merged(parts.clone().map(|part| &part.module)),
            outline: SourceFacts::merged(parts.clone().map(|part| &part.outline)),
            outline_is_whole: true,
            remarks: Some(Remarks::default()),
            ..Self::default()
        };
        for part in parts {
            all.outline_is_whole &= part.outline_is_whole;
            all.deferred |= part.deferred;
            all.optimised |= part.optimised;
            all.add_remarks(part.remarks.as_ref());
            // A strong definition replaces a weak one, wherever that stands.
            for (raw, _) in part
                .module
                .symbols
                .iter()
                .filter(|(_, entry)| entry.linkage == Linkage::External)
            {
                if let Some((merged, own)) = all
                    .outline
                    .symbols
                    .get_mut(raw)
                    .zip(part.outline.symbols.get(raw))
                {
                    merged.location.clone_from(&own.location);
                }
            }
        }
        for (raw, declared) in &mut all.outline.symbols {
            declared.mergeable = all
                .module
                .symbols
                .get(raw)
                .is_some_and(|entry| entry.linkage == Linkage::Comdat);
        }
        all
    }

    /// What a further inliner said. If it was not heard, the account has a gap.
    pub fn add_remarks(&mut self, more: Option<&Remarks>) {
        self.remarks = self.remarks.take().zip(more).map(|(mut all, more)| {
            all.list.extend_from_slice(&more.list);
            all.unresolved.extend_from_slice(&more.unresolved);
            all.twins.extend_from_slice(&more.twins);
            all
        });
    }
}

#[derive(Clone, Debug)]
pub struct UnitFacts {
    pub place: Place,
    pub side: Side,
    pub evidence: Evidence,
    /// `None` for a callee whose calls cannot be told from its twin's.
    calls: HashMap<String, Option<u32>>,
    /// By raw name, the symbols that share its body.
    aliases: HashMap<String, Vec<String>>,
    /// By callee, places in the list of remarks and in the list of calls.
    remarks: HashMap<String, Vec<usize>>,
    calls_to: HashMap<String, Vec<usize>>,
}

fn grouped<'a, T>(pairs: impl Iterator<Item = (&'a String, T)>) -> HashMap<String, Vec<T>> {
    let mut groups: HashMap<String, Vec<T>> = HashMap::new();
    pairs.for_each(|(key, value)| groups.entry(key.clone()).or_default().push(value));
    groups
}

impl UnitFacts {
    pub fn new(place: Place, side: Side, mut evidence: Evidence) -> Self {
        for refusal in evidence
            .refusals
            .iter_mut()
            .filter(|refusal| refusal.symbols.is_empty())
        {
            refusal.symbols = match_error::settle(refusal, &mut evidence.outline);
        }
        let aliases = evidence
            .outline
            .symbols
            .iter()
            .filter_map(|(raw, d)| Some((d.alias_of.as_ref()?, raw.clone())));
        let remarks = evidence
            .remarks
            .iter()
            .flat_map(|remarks| &remarks.list)
            .map(|remark| &remark.callee)
            .zip(0..);
        let calls = evidence
            .module
            .calls
            .iter()
            .flatten()
            .zip(0..)
            .filter(|(call, _)| call.callees.len() == 1);
        Self {
            place,
            side,
            calls: call_counts::calls_by_callee(&evidence),
            aliases: grouped(aliases),
            remarks: grouped(remarks),
            calls_to: grouped(calls.map(|(call, index)| (&call.callees[0], index))),
            evidence,
        }
    }

    /// What the inliners said about calls to any of `callees`, in the order in which they said it.
    pub(super) fn remarks_on(&self, callees: &[&str]) -> impl Iterator<Item = &Remark> + use<'_> {
        let places: BTreeSet<usize> = callees
            .iter()
            .filter_map(|raw| self.remarks.get(*raw))
            .flatten()
            .copied()
            .collect();
        places
            .into_iter()
            .filter_map(|index| self.evidence.remarks.as_ref()?.list.get(index))
    }

    /// The calls in the output that can go to no other function.
    pub(super) fn calls_to(&self, raw: &str) -> impl Iterator<Item = &Call> {
        self.calls_to
            .get(raw)
            .into_iter()
            .flatten()
            .filter_map(|index| self.evidence.module.calls.as_ref()?.get(*index))
    }

    /// Every symbol that has a record here.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let all: BTreeSet<_> = self
            .evidence
            .module
            .symbols
            .keys()
            .chain(self.evidence.outline.symbols.keys())
            .collect();
        all.into_iter().filter(|raw| self.linkage(raw).is_some())
    }

    pub fn entry(&self, raw: &str) -> Option<&ObjectSymbol> {
        self.evidence.module.symbols.get(raw)
    }

    pub fn declared(&self, raw: &str) -> Option<&SourceSymbol> {
        self.evidence.outline.symbols.get(raw)
    }

    /// `None` if it is neither defined nor used.
    pub fn linkage(&self, raw: &str) -> Option<Linkage> {
        let declared = self.declared(raw);
        if let Some(entry) = self.entry(raw) {
            // A link dissolves the groups, and leaves of a mergeable copy only that it is weak.
            let was_comdat =
                matches!(self.place, Place::Target(_)) && declared.is_some_and(|d| d.mergeable);
            return Some(if entry.linkage == Linkage::Weak && was_comdat {
                Linkage::Comdat
            } else {
                entry.linkage
            });
        }
        let declared = declared?;
        let unseen = match self.evidence.module.missing {
            MissingInfo::Nothing => false,
            MissingInfo::LocalVariables => {
                declared.kind == SymbolKind::Variable && declared.definition == Definition::Internal
            }
            MissingInfo::Locals => declared.definition != Definition::None,
            MissingInfo::Everything => true,
        };
        match declared.definition {
            _ if unseen => Some(Linkage::Unknown),
            Definition::None | Definition::Unknown => None,
            _ => Some(Linkage::Discarded),
        }
    }

    pub fn definition(&self, raw: &str) -> Definition {
        match (
            self.declared(raw),
            self.entry(raw).map(|entry| entry.linkage),
        ) {
            (Some(declared), _) => declared.definition,
            (None, Some(Linkage::External | Linkage::Weak)) if !self.is_linked_blindly(raw) => {
                Definition::Guaranteed
            }
            (None, Some(Linkage::Internal)) if matches!(self.place, Place::Unit(_)) => {
                Definition::Internal
            }
            (None, Some(Linkage::Undefined)) if self.evidence.outline_is_whole => Definition::None,
            (None, _) => Definition::Unknown,
        }
    }

    /// A weak symbol in a linked file may have been a weak function or an inline one.
    fn is_linked_blindly(&self, raw: &str) -> bool {
        matches!(self.place, Place::Target(_))
            && self
                .entry(raw)
                .is_some_and(|entry| entry.linkage == Linkage::Weak)
    }

    pub fn kind(&self, raw: &str) -> SymbolKind {
        let kinds = [
            self.declared(raw).map(|declared| declared.kind),
            self.entry(raw).map(|entry| entry.kind),
        ];
        let called = self.calls.contains_key(raw).then_some(SymbolKind::Function);
        kinds
            .into_iter()
            .flatten()
            .find(|kind| *kind != SymbolKind::Unknown)
            .or(called)
            .unwrap_or_default()
    }

    pub fn always_inline(&self, raw: &str) -> Option<bool> {
        match self.kind(raw) {
            SymbolKind::Variable => Some(false),
            _ => self.declared(raw)?.always_inline,
        }
    }

    pub fn calls_left(&self, raw: &str) -> Option<u32> {
        let module = &self.evidence.module;
        match self.calls.get(raw) {
            _ if self.kind(raw) == SymbolKind::Variable
                && module.missing != MissingInfo::Everything =>
            {
                Some(0)
            }
            _ if module.calls.is_none() || self.linkage(raw) == Some(Linkage::Unknown) => None,
            Some(count) => *count,
            None => Some(0),
        }
    }

    pub fn refusals<'a>(&'a self, raw: &'a str) -> impl Iterator<Item = &'a InliningError> {
        self.evidence
            .refusals
            .iter()
            .filter(move |refusal| refusal.symbols.iter().any(|symbol| symbol == raw))
    }

    /// The symbols whose remarks and source calls count for `raw`.
    ///
    /// A constructor's names share one body, and source, remarks and code may each use another of
    /// them. What is said of any goes to the name that calls are left to.
    pub fn alias_group<'a>(&'a self, raw: &'a str) -> Vec<&'a str> {
        let body = self
            .declared(raw)
            .and_then(|declared| declared.alias_of.as_deref())
            .unwrap_or(raw);
        if names::constructor_family(raw) == raw {
            // Any other alias is a function of its own, but an inliner speaks of the body behind it.
            let is_called = self
                .declared(raw)
                .is_some_and(|declared| declared.calls().next().is_some());
            let has_vanished = body != raw && is_called && self.calls_left(raw) == Some(0);
            return [raw]
                .into_iter()
                .chain(has_vanished.then_some(body))
                .collect();
        }
        let aliases = self.aliases.get(body).into_iter().flatten();
        let family: Vec<&str> = aliases.map(String::as_str).chain([body]).collect();
        let is_called = |name: &str| self.calls_left(name) != Some(0);
        let speaks = match family.iter().any(|name| is_called(name)) {
            true => is_called(raw),
            false => {
                raw == body
                    || self
                        .declared(raw)
                        .is_some_and(|declared| declared.calls().next().is_some())
            }
        };
        if speaks { family } else { Vec::new() }
    }

    pub fn inlining(&self, raw: &str) -> Inlining {
        if self.refusals(raw).next().is_some() {
            return Inlining::NotInlined;
        }
        let Some(left) = self.calls_left(raw) else {
            return Inlining::Unknown;
        };
        if self.kind(raw) == SymbolKind::Variable {
            return Inlining::NoCalls;
        }
        let family = self.alias_group(raw);
        let remarks = self.evidence.remarks.as_ref();
        let inlined = self.remarks_on(&family).any(|remark| remark.inlined);
        let in_doubt = remarks.is_none_or(|remarks| {
            let name = names::source_name(raw);
            remarks
                .unresolved
                .iter()
                .any(|unresolved| names::last_part(unresolved) == names::last_part(&name))
        });
        let called = family
            .iter()
            .filter_map(|name| self.declared(name))
            .any(|d| d.calls().next().is_some());
        match (inlined, left) {
            (true, 0) => Inlining::Inlined,
            (true, _) => Inlining::Partial,
            (false, 1..) => Inlining::NotInlined,
            _ if in_doubt || !self.evidence.outline_is_whole => Inlining::Unknown,
            _ if called => Inlining::Eliminated,
            _ => Inlining::NoCalls,
        }
    }

    /// The first place in the source that uses `raw`.
    pub fn first_use(&self, raw: &str) -> Option<Location> {
        let uses = self
            .declared(raw)
            .into_iter()
            .flat_map(|declared| &declared.uses)
            .map(|used| &used.location);
        let remarks = self.remarks_on(&[raw]).map(|remark| &remark.location);
        let refusals = self.refusals(raw).map(|refusal| &refusal.location);
        let known = uses
            .chain(remarks)
            .chain(refusals)
            .flatten()
            .map(|(location, _)| location);
        known
            .min_by_key(|location| (!location.is_own(), *location))
            .cloned()
    }

    /// `with_sites` is false where they would only repeat those of the units.
    pub fn record(&self, raw: &str, with_sites: bool) -> Option<SymbolRecord> {
        let entry = self.entry(raw);
        Some(SymbolRecord {
            name: raw.into(),
            source_name: names::source_name(raw),
            display: names::display(raw),
            kind: self.kind(raw),
            place: self.place.clone(),
            side: self.side,
            linkage: self.linkage(raw)?,
            definition: self.definition(raw),
            inlining: self.inlining(raw),
            calls_left: self.calls_left(raw),
            always_inline: self.always_inline(raw),
            deferred: self.evidence.deferred,
            hidden: entry.is_some_and(|entry| entry.hidden),
            clones: entry.map(|entry| entry.clones.clone()).unwrap_or_default(),
            defined_at: self
                .declared(raw)
                .and_then(|declared| declared.location.clone()),
            call_sites: if with_sites {
                call_sites::of(self, raw)
            } else {
                Vec::new()
            },
        })
    }
}
