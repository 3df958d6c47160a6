//! The disagreements that the nights know, and what a night changes in them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Answer, Disagreement, Harm, Hunt, Memory, Root};
use crate::model::{Fingerprint, ToolchainRecord, short, text::and_list, words};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Known {
    pub format: u32,
    /// The run of the last night that hunted.
    pub run: String,
    /// That night's hunt. What it found is among the entries.
    pub hunt: Hunt,
    pub news: Vec<News>,
    /// The most harmful first.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// As it was last seen.
    #[serde(flatten)]
    pub disagreement: Disagreement,
    /// The run of the night that found it.
    pub since: String,
    /// Whether the toolchains have come to agree. It is still put to them, since it may come back.
    pub is_gone: bool,
    /// By toolchain, a digest of its answers.
    answers: BTreeMap<String, String>,
    /// Of the probes' text. Answers to another text say nothing of a toolchain.
    question: String,
}

words! {
    pub enum NewsKind { Appeared, New, Left }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct News {
    pub kind: NewsKind,
    pub id: String,
    pub harm: Harm,
    /// The toolchains that have changed since the last hunt, and that it is about.
    pub toolchains: Vec<String>,
    pub sentence: String,
}

/// What tonight's toolchains make of one root.
pub struct Sighting {
    answers: BTreeMap<String, String>,
    question: String,
    rejected_by: Vec<String>,
    /// `None` where they agree.
    pub disagreement: Option<Disagreement>,
}

impl Sighting {
    /// `None` if the toolchains were not asked. Its disagreement is only a draft.
    pub fn of(root: &Root, memory: &Memory) -> Option<Self> {
        let mut answers: BTreeMap<String, Fingerprint> = BTreeMap::new();
        let mut question = Fingerprint::default();
        for example in root.examples() {
            question.add(format!(
                "{:?} {:?}",
                example.text(),
                example.dialect().flags
            ));
            for (toolchain, answer) in memory.get(&example)? {
                let digest = answers.entry(toolchain.clone()).or_default();
                digest.add(answer.digest());
            }
        }
        let of_root = memory.get(&root.probe)?.iter();
        let rejecting = of_root.filter(|(_, answer)| **answer == Answer::Rejected);
        let digests = answers.into_iter();
        let digests = digests.map(|(name, digest)| (name, short(digest.finish())));
        Some(Self {
            answers: digests.collect(),
            question: short(question.finish()),
            rejected_by: rejecting.map(|(name, _)| name.clone()).collect(),
            disagreement: Disagreement::draft(root, memory),
        })
    }
}

impl Entry {
    pub fn is_unchanged_in(&self, sighting: &Sighting) -> bool {
        self.answers == sighting.answers && self.question == sighting.question
    }

    fn covers(&self, found: &Disagreement) -> bool {
        let own = &self.disagreement;
        own.id == found.id || (!self.is_gone && own.has_cause_of(found))
    }

    fn update(&mut self, sighting: Sighting) -> Option<News> {
        if self.is_unchanged_in(&sighting) {
            return None;
        }
        let mut moved = Vec::new();
        for (toolchain, now) in &sighting.answers {
            let has_moved = self.answers.get(toolchain).is_some_and(|old| old != now);
            if has_moved && self.question == sighting.question {
                moved.push(toolchain.clone());
            }
        }
        let news = self.news(moved, &sighting);
        self.is_gone = sighting.disagreement.is_none();
        if let Some(mut now) = sighting.disagreement {
            now.also = std::mem::take(&mut self.disagreement.also);
            self.disagreement = now;
        }
        (self.answers, self.question) = (sighting.answers, sighting.question);
        news
    }

    fn news(&self, moved: Vec<String>, sighting: &Sighting) -> Option<News> {
        let (toolchain, before) = (moved.first()?, &self.disagreement);
        let company = |it: &Disagreement| it.group_of(toolchain).map(|it| it.toolchains.len());
        let (kind, about, sentence) = match &sighting.disagreement {
            None if self.is_gone => return None,
            None => {
                let now = match &sighting.rejected_by[..] {
                    [] => "The toolchains now agree.".into(),
                    names => format!("It is now rejected by {}.", and_list(names)),
                };
                let sentence = format!("{now} It was: {}", before.sentence);
                (NewsKind::Left, before, sentence)
            }
            Some(now) if self.is_gone => (NewsKind::Appeared, now, now.sentence.clone()),
            Some(now) if now.sentence == before.sentence => return None,
            Some(now) if company(now) > company(before) && now.harm != Harm::Crash => {
                (NewsKind::Left, now, now.sentence.clone())
            }
            Some(now) => (NewsKind::Appeared, now, now.sentence.clone()),
        };
        Some(News {
            kind,
            id: about.id.clone(),
            harm: about.harm,
            toolchains: moved,
            sentence,
        })
    }
}

impl News {
    /// Whether a toolchain's change has brought a disagreement, or may have.
    pub fn is_regression(&self) -> bool {
        self.kind != NewsKind::Left && !self.toolchains.is_empty()
    }
}

impl Known {
    /// What is known after a night. `sightings` are by id, of the earlier entries and of what the hunt found.
    pub fn after(
        earlier: Option<Self>,
        run: &str,
        mut hunt: Hunt,
        mut sightings: BTreeMap<String, Sighting>,
    ) -> Self {
        let changed = earlier.as_ref().map(|it| it.changed_toolchains(&hunt));
        let mut entries = earlier.map_or(Vec::new(), |known| known.entries);
        let mut news = Vec::new();
        for entry in &mut entries {
            let sighting = sightings.remove(&entry.disagreement.id);
            news.extend(sighting.and_then(|sighting| entry.update(sighting)));
        }
        let found = [&mut hunt.disagreements, &mut hunt.common_crashes].map(std::mem::take);
        for found in found.into_iter().flatten() {
            if entries.iter().any(|entry| entry.covers(&found)) {
                continue;
            }
            news.push(News {
                kind: NewsKind::New,
                id: found.id.clone(),
                harm: found.harm,
                toolchains: singled_out(&found, changed.as_ref()),
                sentence: found.sentence.clone(),
            });
            let sighting = sightings.remove(&found.id);
            let (answers, question) = sighting
                .map(|it| (it.answers, it.question))
                .unwrap_or_default();
            entries.push(Entry {
                disagreement: found,
                since: run.into(),
                is_gone: false,
                answers,
                question,
            });
        }
        entries.sort_by_cached_key(|entry| entry.disagreement.rank());
        news.sort_by_key(|news| (!news.is_regression(), news.kind, news.harm));
        Self {
            format: hunt.format,
            run: run.into(),
            hunt,
            news,
            entries,
        }
    }

    pub fn present(&self) -> impl Iterator<Item = &Disagreement> {
        let present = self.entries.iter().filter(|entry| !entry.is_gone);
        present.map(|entry| &entry.disagreement)
    }

    fn changed_toolchains(&self, hunt: &Hunt) -> BTreeSet<String> {
        let mut changed = BTreeSet::new();
        for (name, now) in &hunt.toolchains {
            let Some(old) = self.hunt.toolchains.get(name) else {
                continue;
            };
            if old.error.is_none() && !is_same_compiler(old, now) {
                changed.insert(name.clone());
            }
        }
        changed
    }
}

/// An image goes by its recipe and its packages, because a CI job builds the same one anew every night.
fn is_same_compiler(old: &ToolchainRecord, now: &ToolchainRecord) -> bool {
    let is_same_build = if now.recipe.is_some() {
        now.packages == old.packages && now.recipe == old.recipe
    } else {
        now.identity == old.identity
    };
    is_same_build && now.banner == old.banner
}

/// The changed toolchains that agree with no unchanged one.
fn singled_out(found: &Disagreement, changed: Option<&BTreeSet<String>>) -> Vec<String> {
    let has_changed = |name: &String| changed.is_some_and(|changed| changed.contains(name));
    let groups = found.groups.iter().map(|group| &group.toolchains);
    let alone = groups.filter(|toolchains| toolchains.iter().all(has_changed));
    alone.flatten().cloned().collect()
}
