//! What the rules cannot say of a link that nobody ran. Each doubt becomes a gap, and none is dropped.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{rule, view::LinkView, wording::quoted};
use crate::{
    link::Binding,
    model::{
        Finding, Gap, LinkItem, LinkKind, Side,
        text::{and_list, shortlist},
    },
};

/// How many names one gap gives.
const NAMES: usize = 3;

/// By the gap that they share, the raw names that it is about. Its `why` lacks them so far.
#[derive(Default)]
pub(super) struct Doubts(BTreeMap<Gap, BTreeSet<(Side, String)>>);

impl Doubts {
    /// The finding, unless an input that was not read could refute it.
    pub fn admit(&mut self, view: &LinkView, finding: Option<Finding>) -> Option<Finding> {
        let finding = finding?;
        if !view.is_open() || !rule(finding.kind).needs_every_input() {
            return Some(finding);
        }
        let link = view.link.as_ref()?;
        let cause = link.resolution.gaps().first()?;
        let gap = Gap {
            check: finding.kind.to_string(),
            place: view.side.of(link.given.place()),
            why: format!(
                "would be a finding, unless what was not read has a definition ({}: {})",
                cause.place, cause.why
            ),
            failed: has_unread_input(view),
        };
        self.add(gap, view.side, &finding.symbol);
        None
    }

    /// Notes a need on which the resolver cannot tell, although every input was read.
    pub fn note_unknown_binding(&mut self, view: &LinkView, raw: &str) {
        let Some(link) = &view.link else {
            return;
        };
        if !view.is_untried() || view.is_open() || link.given.kind != LinkKind::Executable {
            return;
        }
        if let Binding::Unknown(mut gap) = link.resolution.binding(raw) {
            gap.why = format!("could not be resolved: {}", gap.why);
            self.add(gap, view.side, raw);
        }
    }

    fn add(&mut self, gap: Gap, side: Side, raw: &str) {
        self.0.entry(gap).or_default().insert((side, raw.into()));
    }

    /// A name that has a finding, from this link or another, is in doubt no more.
    pub fn into_gaps(self, findings: &[Finding]) -> Vec<Gap> {
        let explained: HashSet<(Side, &str)> = findings
            .iter()
            .map(|finding| (finding.side, finding.symbol.as_str()))
            .collect();
        let mut gaps = Vec::new();
        for (mut gap, mut symbols) in self.0 {
            symbols.retain(|(side, raw)| !explained.contains(&(*side, raw)));
            if symbols.is_empty() {
                continue;
            }
            let shown = symbols.iter().map(|(_, raw)| quoted(raw));
            gap.why = format!("{} {}", and_list(shortlist(shown, NAMES)), gap.why);
            gaps.push(gap);
        }
        gaps
    }
}

/// False where the link is open by its nature, as a plug-in's is, or only because the user left units out.
fn has_unread_input(view: &LinkView) -> bool {
    let Some(link) = &view.link else {
        return false;
    };
    let program = &view.cx.observed.program;
    let mut items = LinkItem::flatten(&link.given.items);
    if items.iter().any(|item| matches!(item, LinkItem::Open(_))) {
        return false;
    }
    for library in program.shared_libraries_of(link.id) {
        items.extend(LinkItem::flatten(&program.links[library].items));
    }
    let mut items = items.into_iter();
    items.any(|item| matches!(item, LinkItem::Opaque(_) | LinkItem::Skipped(_)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::example::Example;

    fn with_input(further: LinkItem) -> Example {
        let items = [LinkItem::Object(0), LinkItem::Object(1), further];
        Example::default()
            .unit("a.c", "f internal internal")
            .unit("b.c", "f none undefined; main guaranteed external")
            .link("app", LinkKind::Executable, items)
    }

    #[test]
    fn a_finding_that_an_unread_input_could_refute_becomes_a_gap() {
        for (input, failed) in [
            (LinkItem::Opaque("-lz is lost".into()), true),
            (LinkItem::Skipped("-lz is lost".into()), true),
            (LinkItem::Open("-lz is lost".into()), false),
        ] {
            let example = with_input(input);
            let why = "`f` would be a finding, unless what was not read has a definition \
                (app: -lz is lost)";
            let gap = Gap::failed("internal-definition", "app", why);
            assert_eq!(example.gaps(), [Gap { failed, ..gap }]);
            assert_eq!(example.findings(), "");
        }
    }

    #[test]
    fn what_another_link_proves_is_no_gap() {
        let example = with_input(LinkItem::Open("any loader".into())).program();
        assert!(example.findings().starts_with("internal-definition"));
        assert_eq!(example.gaps(), []);
    }
}
