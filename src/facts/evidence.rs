//! What the readers found in one unit or target, before anything is concluded from it.

use super::{InliningError, Remarks};
use crate::{
    binary::Module,
    model::{Linkage, SourceFacts},
};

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
            all.take_places_of_strong_definitions(part);
        }
        for (raw, declared) in &mut all.outline.symbols {
            let entry = all.module.symbols.get(raw);
            declared.mergeable = entry.is_some_and(|entry| entry.linkage == Linkage::Comdat);
        }
        all
    }

    /// A strong definition replaces a weak one, wherever that stands.
    fn take_places_of_strong_definitions(&mut self, part: &Self) {
        for (raw, entry) in &part.module.symbols {
            if entry.linkage == Linkage::External
                && let Some(strong) = part.outline.symbols.get(raw)
                && let Some(merged) = self.outline.symbols.get_mut(raw)
            {
                merged.location.clone_from(&strong.location);
            }
        }
    }

    /// What a further inliner said. If it was not heard, the account has a gap.
    pub fn add_remarks(&mut self, more: Option<&Remarks>) {
        let (Some(all), Some(more)) = (&mut self.remarks, more) else {
            self.remarks = None;
            return;
        };
        all.list.extend_from_slice(&more.list);
        all.unresolved.extend_from_slice(&more.unresolved);
        all.twins.extend_from_slice(&more.twins);
    }
}
