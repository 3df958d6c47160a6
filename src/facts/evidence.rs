//! What the readers found in one unit or target, before anything is concluded from it.

use super::{InliningError, Remarks};
use crate::{
    binary::Module,
    model::{Gap, Linkage, Side, SourceFacts},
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
    /// What was sought in vain, or not sought although it was wanted.
    pub misses: Vec<Miss>,
}

/// A gap, as a reader sees it that does not know which unit or target it reads.
#[derive(Clone, Debug)]
pub struct Miss {
    check: &'static str,
    why: String,
    failed: bool,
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

    /// Only the first cause is kept for each check, as the later ones follow from it.
    pub fn fail(&mut self, check: &'static str, why: impl Into<String>) {
        let is_known = |miss: &Miss| miss.failed && miss.check == check;
        if !self.misses.iter().any(is_known) {
            self.misses.push(Miss {
                check,
                why: why.into(),
                failed: true,
            });
        }
    }

    pub fn skip(&mut self, check: &'static str, why: impl Into<String>) {
        self.misses.push(Miss {
            check,
            why: why.into(),
            failed: false,
        });
    }

    pub fn gaps(&self, name: &str, side: Side) -> Vec<Gap> {
        let gaps = self.misses.iter().map(|miss| Gap {
            check: miss.check.into(),
            place: side.of(name),
            why: miss.why.clone(),
            failed: miss.failed,
        });
        gaps.collect()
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
