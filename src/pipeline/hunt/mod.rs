//! A hunt's work: puts probes to the toolchains, shrinks those that differ, and builds each cause as a case.

mod asking;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::Arc,
};

use futures_util::{
    StreamExt,
    future::{join_all, try_join_all},
    stream,
};
use itertools::Itertools;

use self::asking::Asker;
use super::{Farm, Halt, LoadedCase, Toolchain};
use crate::{
    hunt::{
        Answer, Answers, Batch, Disagreement, Hunt, Memory, Probe, Root, Shrinking, Sighting,
        Tally, Verdict, table, verdict,
    },
    model::{Language, Outcome},
};

pub struct Hunter<'a> {
    farm: &'a Farm,
    /// Only the languages that two toolchains share.
    languages: BTreeMap<Language, Vec<Arc<Toolchain>>>,
    memory: Memory,
    roots: HashSet<Root>,
    /// What has the cause of one of these is passed over.
    pub known: Vec<Disagreement>,
}

impl<'a> Hunter<'a> {
    /// Also gives a notice for each language that a toolchain should know and cannot compile.
    pub async fn new(
        farm: &'a Farm,
        toolchains: &[Arc<Toolchain>],
        wanted: &[Language],
    ) -> Result<(Self, Vec<String>), Halt> {
        let (mut languages, mut notices) = (BTreeMap::new(), Vec::new());
        for dialect in &table().dialects {
            let language = dialect.language;
            if !wanted.is_empty() && !wanted.contains(&language) {
                continue;
            }
            let mut able = Vec::new();
            for toolchain in toolchains {
                let handicap = match Asker::new(farm, toolchain, dialect, None) {
                    Ok(asker) => asker.handicap().await?,
                    Err(Halt::Unsupported(_)) => continue,
                    Err(trouble) => return Err(trouble),
                };
                match handicap {
                    None => able.push(toolchain.clone()),
                    Some(why) => notices.push(format!(
                        "{} is left out of the {language} probes, because even an empty unit fails: {why}",
                        toolchain.name
                    )),
                }
            }
            if able.len() > 1 {
                languages.insert(language, able);
            }
        }
        let hunter = Self {
            farm,
            languages,
            memory: Memory::default(),
            roots: HashSet::new(),
            known: Vec::new(),
        };
        Ok((hunter, notices))
    }

    pub fn languages(&self) -> BTreeMap<Language, Vec<String>> {
        let names =
            |able: &[Arc<Toolchain>]| able.iter().map(|it| it.name.clone()).sorted().collect();
        let languages = self.languages.iter();
        languages
            .map(|(language, able)| (*language, names(able)))
            .collect()
    }

    /// Adds to `hunt` as it goes, so that nothing which is confirmed is lost if it is dropped half-way.
    pub async fn round(
        &mut self,
        probes: &[Probe],
        hunt: &mut Hunt,
        show: &mut dyn FnMut(&Hunt),
    ) -> Result<(), Halt> {
        self.memory.forget_large_probes();
        self.ask(probes).await?;
        let (tally, differing) = self.judge(probes);
        hunt.probes.add(&tally);
        show(hunt);

        let mut roots = self.shrink(differing).await?;
        roots.retain(|root| self.roots.insert(root.clone()));
        self.ask_about_examples(&roots).await?;
        let drafts = roots
            .iter()
            .filter_map(|root| Disagreement::draft(root, &self.memory));
        let mut drafts = drafts.collect_vec();
        drafts.retain(|draft| !self.known.iter().any(|known| known.has_cause_of(draft)));
        drafts.sort_by_cached_key(Disagreement::rank);
        while !drafts.is_empty() {
            drafts = self.confirm_one_of_each_cause(drafts, hunt, show).await?;
        }
        hunt.probes.unexamined = 0;
        Ok(())
    }

    fn judge(&self, probes: &[Probe]) -> (Tally, Vec<Shrinking>) {
        let (mut tally, mut differing) = (Tally::default(), Vec::new());
        for probe in probes {
            let Some(answers) = self.memory.get(probe) else {
                continue;
            };
            tally.tried += 1;
            match verdict(answers) {
                Verdict::Rejected => {
                    tally.rejected += 1;
                    for (name, _) in answers.iter().filter(|(_, it)| **it == Answer::Rejected) {
                        *tally.rejected_by.entry(name.clone()).or_default() += 1;
                    }
                }
                Verdict::Unlinkable => tally.unlinkable += 1,
                Verdict::Agreed => tally.agreed += 1,
                Verdict::Differs(differences) => {
                    tally.differing += 1;
                    tally.unexamined += 1;
                    let differences = differences.into_iter();
                    differing.extend(differences.map(|it| Shrinking::new(probe.clone(), it)));
                }
            }
        }
        (tally, differing)
    }

    /// All of them take each step together, so that they share its batches.
    async fn shrink(&mut self, mut shrinking: Vec<Shrinking>) -> Result<Vec<Root>, Halt> {
        let mut roots = Vec::new();
        while !shrinking.is_empty() {
            let mut open = Vec::new();
            shrinking.retain_mut(|one| match one.advance(&self.memory) {
                Ok(root) => {
                    roots.push(root);
                    false
                }
                Err(probes) => {
                    open.extend(probes);
                    true
                }
            });
            self.ask(&open).await?;
        }
        Ok(roots)
    }

    async fn ask_about_examples(&mut self, roots: &[Root]) -> Result<(), Halt> {
        self.ask(&roots.iter().flat_map(Root::examples).collect_vec())
            .await
    }

    /// Has the toolchains answer those of the probes that they have not answered yet.
    async fn ask(&mut self, probes: &[Probe]) -> Result<(), Halt> {
        let mut alike: BTreeMap<_, Vec<&Probe>> = BTreeMap::new();
        for probe in probes.iter().collect::<BTreeSet<_>>() {
            let language = probe.dialect().language;
            if self.memory.get(probe).is_none() && self.languages.contains_key(&language) {
                alike
                    .entry((language, probe.flag()))
                    .or_default()
                    .push(probe);
            }
        }
        let batches = alike
            .values()
            .flat_map(|it| it.chunks(Batch::MOST_PROBES))
            .collect_vec();
        let answered = try_join_all(batches.iter().map(|batch| self.answers(batch))).await?;
        for (probe, answers) in batches
            .into_iter()
            .flatten()
            .zip(answered.into_iter().flatten())
        {
            self.memory.add((*probe).clone(), answers);
        }
        Ok(())
    }

    /// `probes` share a language and a flag, and there is at least one.
    async fn answers(&self, probes: &[&Probe]) -> Result<Vec<Answers>, Halt> {
        let (dialect, flag) = (probes[0].dialect(), probes[0].flag());
        let toolchains = &self.languages[&dialect.language];
        let asked = toolchains.iter().map(async |toolchain| {
            Asker::new(self.farm, toolchain, dialect, flag)?
                .answers(probes)
                .await
        });
        let mut all = vec![Answers::new(); probes.len()];
        for (toolchain, own) in toolchains.iter().zip(try_join_all(asked).await?) {
            for (answers, answer) in all.iter_mut().zip(own) {
                answers.insert(toolchain.name.clone(), answer);
            }
        }
        Ok(all)
    }

    /// Gives back the drafts that had to wait for another of their cause.
    async fn confirm_one_of_each_cause(
        &self,
        drafts: Vec<Disagreement>,
        hunt: &mut Hunt,
        show: &mut dyn FnMut(&Hunt),
    ) -> Result<Vec<Disagreement>, Halt> {
        let (mut first, mut waiting) = (Vec::<Disagreement>::new(), Vec::new());
        for draft in drafts {
            if draft.fold_into(&mut hunt.disagreements) || draft.fold_into(&mut hunt.common_crashes)
            {
                continue;
            }
            if first.iter().any(|other| other.has_cause_of(&draft)) {
                waiting.push(draft);
            } else {
                first.push(draft);
            }
        }
        let building = first
            .into_iter()
            .map(async |draft| (draft.id.clone(), self.confirm(draft).await));
        let mut built = stream::iter(building).buffered(self.farm.options.jobs);
        while let Some((id, confirmed)) = built.next().await {
            match confirmed? {
                Some(disagreement) => hunt.take_in(vec![disagreement]),
                None => hunt.unconfirmed.extend([id]),
            }
            show(hunt);
        }
        Ok(waiting)
    }

    /// Builds the draft's case as `run` would.
    async fn confirm(&self, draft: Disagreement) -> Result<Option<Disagreement>, Halt> {
        let case = LoadedCase::from_files(&draft.id, draft.case_files(), &self.farm.matrix);
        let (case, ids) = (case.map_err(Halt::indeterminate)?, draft.cells());
        let built = join_all(ids.iter().map(|id| self.farm.cell(&case, id))).await;
        let cells = built.into_iter().map(|result| result.cell).collect_vec();
        if let Some(untold) = cells.iter().find(|it| it.outcome == Outcome::Indeterminate) {
            return Err(Halt::Indeterminate(
                untold.reason.clone().unwrap_or_default(),
            ));
        }
        Ok(draft.confirm(&cells))
    }

    /// What the toolchains make of these today, by id. Where `has_changed`, a real build must confirm it.
    pub async fn sight(
        &mut self,
        disagreements: &[&Disagreement],
        has_changed: impl Fn(&str, &Sighting) -> bool,
    ) -> Result<BTreeMap<String, Sighting>, Halt> {
        let with_roots = disagreements
            .iter()
            .filter_map(|it| Some((&it.id, it.cause.root()?)));
        let (ids, roots): (Vec<&String>, Vec<Root>) = with_roots.unzip();
        self.ask_about_examples(&roots).await?;
        let mut sightings = BTreeMap::new();
        for (id, root) in ids.into_iter().zip(&roots) {
            let Some(mut sighting) = Sighting::of(root, &self.memory) else {
                continue;
            };
            if has_changed(id, &sighting)
                && let Some(draft) = sighting.disagreement.take()
            {
                let Some(confirmed) = self.confirm(draft).await? else {
                    continue;
                };
                sighting.disagreement = Some(confirmed);
            }
            sightings.insert(id.clone(), sighting);
        }
        Ok(sightings)
    }
}
