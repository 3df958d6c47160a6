//! The failures that only a real link shows. A scan names the links that could have one.

use std::collections::HashMap;

use super::ScanContext;
use crate::model::{
    FindingKind, Gap, Link, LinkItem, LinkKind, UnitId,
    text::{and_list, shortlist},
};

/// Remembers which sources hold assembly text, as many links may take one.
pub struct Unforeseen<'a> {
    context: &'a ScanContext,
    has_assembly: HashMap<UnitId, bool>,
}

impl<'a> Unforeseen<'a> {
    pub fn new(context: &'a ScanContext) -> Self {
        Self {
            context,
            has_assembly: HashMap::new(),
        }
    }

    pub fn gaps(&mut self, link: &Link) -> Vec<Gap> {
        let all = &self.context.request.build.units;
        let mut gaps = Vec::new();
        if link.kind == LinkKind::Shared {
            let mut units = units_of(link);
            units.retain(|unit| !all[*unit].asks_for_pic());
            let why = "without -fPIC, and only the linker can tell whether that code fits a shared library";
            gaps.extend(self.gap(FindingKind::NonPic, link, &units, why));
        }
        if link.options.optimises && link.kind != LinkKind::Collection {
            let mut units = units_of(link);
            units.retain(|unit| all[*unit].asks_for_lto() && self.holds_assembly(*unit));
            let why = "with assembly text, and only the linker can tell whether its optimiser deletes what that uses";
            gaps.extend(self.gap(FindingKind::LtoMismatch, link, &units, why));
        }
        gaps
    }

    fn holds_assembly(&mut self, unit: UnitId) -> bool {
        let context = self.context;
        let source = &context.request.build.units[unit].source;
        let known = self.has_assembly.entry(unit);
        *known.or_insert_with(|| context.tree.see(source).may_hold_assembly())
    }

    fn gap(&self, kind: FindingKind, link: &Link, units: &[UnitId], why: &str) -> Option<Gap> {
        if units.is_empty() {
            return None;
        }
        let all = &self.context.request.build.units;
        let names = and_list(shortlist(units.iter().map(|unit| &all[*unit].name), 3));
        let why = format!("it may take {names}, compiled {why}");
        Some(Gap::not_tried(kind.to_string(), link.place(), why))
    }
}

fn units_of(link: &Link) -> Vec<UnitId> {
    let mut units = Vec::new();
    for item in LinkItem::flatten(&link.items) {
        match item {
            LinkItem::Object(unit) => units.push(*unit),
            LinkItem::Archive { members, .. } => units.extend(members),
            _ => {}
        }
    }
    units
}
