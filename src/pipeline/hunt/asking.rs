//! Puts a batch of probes to one toolchain, and finds those that it rejects or crashes on.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures_util::future::try_join_all;

use crate::{
    binary::Module,
    hunt::{Answer, Batch, Dialect, PROFILE, Probe, Unit},
    input::case::Settings,
    model::{CellId, Outcome, Side},
    pipeline::{Farm, Halt, LoadedCase, Session, Toolchain, session::failure},
    toolchain::{Compile, messages},
};

/// One toolchain, for one language and flag.
pub struct Asker<'a> {
    farm: &'a Farm,
    toolchain: &'a Toolchain,
    dialect: &'static Dialect,
    compile: Compile,
}

/// A compile that gave no symbols.
struct Refusal {
    is_crash: bool,
    reason: String,
    output: String,
}

impl<'a> Asker<'a> {
    /// The compile is planned as a case's is, so the toolchain's own flags apply.
    pub fn new(
        farm: &'a Farm,
        toolchain: &'a Arc<Toolchain>,
        dialect: &'static Dialect,
        flag: Option<&str>,
    ) -> Result<Self, Halt> {
        let files = Batch::case(dialect, flag);
        let loaded =
            LoadedCase::from_files("probes", files, &farm.matrix).map_err(Halt::indeterminate)?;
        let case = &loaded.case;
        let id = CellId {
            case: case.name.clone(),
            variant: case.variants[0].clone(),
            toolchain: toolchain.name.clone(),
            profile: PROFILE.into(),
        };
        let settings = Settings::new(&farm.matrix, case, &id).map_err(Halt::indeterminate)?;
        let toolchains = [(id.toolchain.clone(), toolchain.clone())].into();
        let plan = loaded.plan(&settings, &id, &toolchains)?;
        Ok(Self {
            farm,
            toolchain,
            dialect,
            compile: plan.units[0].compile.clone(),
        })
    }

    /// Why it cannot compile even a unit with no probe in it.
    pub async fn handicap(&self) -> Result<Option<String>, Halt> {
        let empty = Batch::new(self.dialect, Unit::Owner, &[]);
        for &side in self.compile.sides() {
            if let Err(refusal) = self.compile(&empty, side).await? {
                return Ok(Some(refusal.reason));
            }
        }
        Ok(None)
    }

    /// One answer for each probe. What fails in one unit or on one side is left out of the next.
    pub async fn answers(&self, probes: &[&Probe]) -> Result<Vec<Answer>, Halt> {
        let mut answers = vec![Answer::Built(Vec::new()); probes.len()];
        for unit in [Unit::Owner, Unit::User] {
            let whole = Batch::new(self.dialect, unit, probes);
            for &side in self.compile.sides() {
                let batch = whole.only(|probe| matches!(answers[probe], Answer::Built(_)));
                for (probe, answer) in self.sift(batch, side).await? {
                    answers[probe].join(answer);
                }
            }
        }
        Ok(answers)
    }

    /// Compiles the batch again and again, until each probe has compiled or is known not to.
    async fn sift(&self, batch: Batch, side: Side) -> Result<BTreeMap<usize, Answer>, Halt> {
        let mut answers = BTreeMap::new();
        let mut waiting = vec![batch];
        while !waiting.is_empty() {
            waiting.retain(|batch| !batch.probes().is_empty());
            let compiled = try_join_all(waiting.iter().map(|it| self.compile(it, side))).await?;
            for (batch, result) in std::mem::take(&mut waiting).into_iter().zip(compiled) {
                match result {
                    Ok(module) => answers.extend(batch.answers(side, &module)),
                    Err(refusal) => {
                        waiting.extend(self.narrow(&batch, &refusal, &mut answers).await?)
                    }
                }
            }
        }
        Ok(answers)
    }

    /// Answers for the probes that are surely to blame, and gives smaller batches of the others.
    async fn narrow(
        &self,
        batch: &Batch,
        refusal: &Refusal,
        answers: &mut BTreeMap<usize, Answer>,
    ) -> Result<Vec<Batch>, Halt> {
        let probes = batch.probes();
        let errors = messages::plain_errors(&refusal.output);
        let mut rejected: BTreeSet<usize> =
            errors.iter().filter_map(|it| batch.blamed_by(it)).collect();
        if let [only] = probes[..]
            && refusal.is_crash
        {
            answers.insert(only, Batch::crash(&refusal.reason));
            return Ok(Vec::new());
        }
        if rejected.is_empty() && (probes.len() == 1 || self.handicap().await?.is_some()) {
            rejected.extend(&probes);
        }
        // A crash may come of an earlier probe's error, or of the last probe that it names. Only a compile
        // of that one alone tells.
        let mut lines = refusal.output.lines().rev();
        let suspect = lines.find_map(|line| batch.blamed_by(line));
        let suspect = suspect.filter(|_| refusal.is_crash);
        if rejected.is_empty() && suspect.is_none() {
            let middle = probes[probes.len() / 2];
            return Ok(vec![
                batch.only(|it| it < middle),
                batch.only(|it| it >= middle),
            ]);
        }
        rejected.retain(|&probe| Some(probe) != suspect);
        answers.extend(rejected.iter().map(|&probe| (probe, Answer::Rejected)));
        Ok(vec![
            batch.only(|probe| Some(probe) == suspect),
            batch.only(|probe| Some(probe) != suspect && !rejected.contains(&probe)),
        ])
    }

    async fn compile(&self, batch: &Batch, side: Side) -> Result<Result<Module, Refusal>, Halt> {
        let command = self.compile.for_symbols(side);
        let mut session = Session::new(self.farm, self.toolchain, &self.compile.source);
        let result = session.run_unlogged(&command, &batch.files()).await?;
        if let Some(failure) = failure(&command, &result)? {
            return Ok(Err(Refusal {
                is_crash: failure.outcome == Outcome::CompilerCrash,
                reason: failure.reason,
                output: messages::of_step(&command, &result),
            }));
        }
        Ok(self
            .compile
            .read_symbols(side, &result)
            .ok_or_else(|| Refusal {
                is_crash: false,
                reason: "its output cannot be read".into(),
                output: String::new(),
            }))
    }
}
