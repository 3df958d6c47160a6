//! The parts of a finding that follow from its link.

use super::LinkView;
use crate::{
    model::{Finding, FindingKind},
    rules::wording::{blank_finding, who},
};

impl LinkView<'_> {
    /// A finding with those who need the symbol filled in.
    pub fn finding(&self, kind: FindingKind, raw: &str) -> Finding {
        let link = self.link.as_ref().map(|link| link.given);
        Finding {
            needed_by: self
                .needers(raw)
                .map(|member| member.needing(raw))
                .collect(),
            ..blank_finding(kind, raw, self.side, link)
        }
    }

    /// How a message begins: `a.c needs`. A start-up file or a library from outside is no unit.
    pub fn who_needs(&self, finding: &Finding) -> String {
        if finding.needed_by.is_empty() {
            return format!("{} needs", finding.target.as_deref().unwrap_or("The link"));
        }
        who(&finding.needed_by, "needs", "need")
    }

    /// Advice to provide a definition, with what more that takes on a SYCL device.
    pub fn advice_to_define(&self, fix: String) -> String {
        if !self.is_sycl() {
            return fix;
        }
        fix + " A definition that serves another unit's device code must be marked SYCL_EXTERNAL too."
    }
}
