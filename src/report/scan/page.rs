//! A scan as one HTML page.

use super::{Found, Scan};
use crate::{
    model::{Linkage, Location},
    report::{Result, glossary, html},
};

impl Scan {
    pub fn html(&self) -> Result<String> {
        let (tone, headline) = self.headline();
        let cards = |all: &[Found]| -> Vec<_> {
            all.iter().map(|found| serde_json::json!({ "finding": found, "harms": found.harms(), "reason": found.reason })).collect()
        };
        let rows = self.differences.iter().map(|row| {
            let at = row.defined_at.as_ref().map(Location::to_string);
            serde_json::json!({ "name": row.name(), "at": at, "finding": row.finding, "cells": row.cells(&self.compared) })
        });
        let values = serde_json::json!({
            "root": self.root, "headline": headline, "tone": tone, "sign": glossary::sign(tone),
            "summary": self.summary(), "remarks": self.remarks(), "findings": cards(&self.findings),
            "aside": [["In the baseline", cards(&self.baselined)], ["Suppressed", cards(&self.suppressed)]],
            "troubles": self.failure_groups(), "compared": self.compared, "rows": rows.collect::<Vec<_>>(),
            "discarded": glossary::linkage(Linkage::Discarded), "dropped": self.dropped(),
        });
        html::standalone(include_str!("page.html"), &values)
    }
}
