//! The definitions that a library leaves to the programs that use it.

use std::collections::BTreeSet;

use super::{LinkView, Member};
use crate::{
    link::Membership,
    model::{Definition, LinkKind, Side, UnitId},
};

impl<'a> LinkView<'a> {
    /// The programs that use a library may be unrelated to each other. So each of their units
    /// joins with nothing but the definitions that the library lacks, and none of them collides.
    pub(super) fn add_companions(&mut self, companions: &[UnitId]) {
        if companions.is_empty() {
            return;
        }
        let sees_hidden = self.kind() == Some(LinkKind::Collection);
        for raw in self.names_without_a_promise() {
            for &unit in self.cx.holders(raw) {
                if companions.binary_search(&unit).is_err() {
                    continue;
                }
                let Some(member) = Member::new(self.cx, unit, Side::Host, Membership::LeftOut)
                else {
                    continue;
                };
                let is_known = self.definers(raw).any(|known| known.id == unit);
                if is_known || (member.hides(raw) && !sees_hidden) {
                    continue;
                }
                self.add_definer(raw, self.members.len());
                self.members.push(member);
                self.left_to_companions.insert(raw);
            }
        }
    }

    /// The names that the members need or only inline, and that none of them is bound to emit.
    fn names_without_a_promise(&self) -> BTreeSet<&'a str> {
        let mut open: BTreeSet<&str> = self.needed().collect();
        for member in &self.members {
            open.extend(member.defined_as(Definition::InlineOnly));
        }
        open.retain(|raw| {
            !self
                .defined_as(raw, Definition::Guaranteed)
                .iter()
                .any(|member| self.can_serve(member, raw))
        });
        open
    }
}
