//! A probe: one subject with a few features, and the program that they spell.

use std::collections::HashSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::table::{Dialect, Entry, position, table};
use crate::model::Language;

/// Each part is a place in the table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Probe {
    pub(super) dialect: usize,
    pub(super) subject: usize,
    /// In the table's order.
    pub(super) features: Vec<usize>,
}

/// A probe by the names of its parts, which outlast a change of the table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeRecord {
    pub language: Language,
    pub subject: String,
    pub features: Vec<String>,
}

/// A probe's program. Each identifier of its own starts with `$`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Text {
    pub header: String,
    pub owner: String,
    /// Empty in a program of one unit.
    pub user: String,
    pub main: String,
    /// One that fails where each unit has a copy of its own.
    pub comparing_main: String,
}

impl Probe {
    pub fn dialect(&self) -> &'static Dialect {
        &table().dialects[self.dialect]
    }

    pub(super) fn subject(&self) -> &'static Entry {
        &table().subjects[self.subject]
    }

    pub(super) fn features(&self) -> impl Iterator<Item = &'static Entry> + Clone {
        self.features.iter().map(|&at| &table().features[at])
    }

    pub fn flag(&self) -> Option<&'static str> {
        self.features().find_map(|feature| feature.flag.as_deref())
    }

    pub(super) fn counts_calls(&self) -> bool {
        self.features().any(|feature| feature.counts_calls)
    }

    pub(super) fn with(&self, feature: usize) -> Self {
        let mut probe = self.clone();
        if let Err(at) = probe.features.binary_search(&feature) {
            probe.features.insert(at, feature);
        }
        probe
    }

    pub(super) fn without(&self, feature: usize) -> Self {
        let mut probe = self.clone();
        probe.features.retain(|&own| own != feature);
        probe
    }

    pub(super) fn fits(&self) -> bool {
        self.text().is_some()
    }

    /// `None` if its parts do not fit together.
    pub(super) fn text(&self) -> Option<Text> {
        let language = self.dialect().language;
        let mut entries = self.features().chain([self.subject()]);
        let mut pairs = self.features().array_combinations();
        if !entries.all(|entry| entry.is_for(language)) || pairs.any(|[a, b]| a.excludes(b)) {
            return None;
        }
        let mut expansion = Expansion {
            probe: self,
            used: HashSet::new(),
        };
        let text = Text {
            header: expansion.part("header")?,
            owner: expansion.part("owner")?,
            user: expansion.part("user")?,
            main: expansion.part("main")?,
            comparing_main: expansion.part("comparing_main")?,
        };
        let mut filled = self
            .features()
            .flat_map(|feature| feature.set.keys().chain(feature.add.keys()));
        let has_effect = filled.all(|slot| expansion.used.contains(slot.as_str()));
        has_effect.then_some(text)
    }

    pub(super) fn record(&self) -> ProbeRecord {
        ProbeRecord {
            language: self.dialect().language,
            subject: self.subject().name.clone(),
            features: self.features().map(|it| it.name.clone()).collect(),
        }
    }
}

impl ProbeRecord {
    /// `None` if today's table cannot make it.
    pub fn probe(&self) -> Option<Probe> {
        let table = table();
        let mut dialects = table.dialects.iter();
        let mut probe = Probe {
            dialect: dialects.position(|dialect| dialect.language == self.language)?,
            subject: position(&table.subjects, &self.subject)?,
            features: Vec::new(),
        };
        for name in &self.features {
            probe = probe.with(position(&table.features, name)?);
        }
        probe.fits().then_some(probe)
    }

    /// Such as `c-function-inline-weak`. It can name a case.
    pub fn name(&self) -> String {
        let words = [&self.subject].into_iter().chain(&self.features);
        format!("{}-{}", self.language, words.format("-"))
    }
}

struct Expansion<'a> {
    probe: &'a Probe,
    used: HashSet<&'static str>,
}

impl Expansion<'_> {
    fn part(&mut self, slot: &'static str) -> Option<String> {
        let mut text = String::new();
        self.write_slot(slot, &mut text)?;
        Some(text)
    }

    fn write_slot(&mut self, slot: &'static str, text: &mut String) -> Option<()> {
        self.used.insert(slot);
        let probe = self.probe;
        let template = probe
            .features()
            .find_map(|it| it.set.get(slot))
            .or_else(|| probe.features().find_map(|it| it.also.get(slot)))
            .or_else(|| probe.subject().set.get(slot))
            .or_else(|| probe.dialect().set.get(slot))
            .or_else(|| table().slots.get(slot))?;
        self.write(template, text)?;
        for addition in probe.features().filter_map(|it| it.add.get(slot)) {
            self.write(addition, text)?;
        }
        Some(())
    }

    fn write(&mut self, template: &'static str, text: &mut String) -> Option<()> {
        let mut pieces = template.split('%');
        text.push_str(pieces.next()?);
        for piece in pieces {
            let is_of_name = |byte: &u8| byte.is_ascii_lowercase() || *byte == b'_';
            let (slot, rest) = piece.split_at(piece.bytes().take_while(is_of_name).count());
            self.write_slot(slot, text)?;
            text.push_str(rest);
        }
        Some(())
    }
}
