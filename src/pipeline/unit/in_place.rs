//! Reads a unit where it lies, as a project's does. Which files it reads shows only once a compiler has run.

use std::{collections::BTreeSet, sync::Arc};

use super::{CompiledUnit, Depth, examine, follow_up, observed, quick_compile};
use crate::{
    binary::names,
    facts::{Evidence, Failure, ObservedUnit},
    input::{
        case::{IncludeClosure, UnitPlan},
        forcing::{may_force_inlining, names_in_forced_prototypes},
        project::{SourceFile, Tree, any_forces, depfile},
    },
    model::{Blob, Definition, Digest, Files, Language, Outcome, Side, SourceSymbol, StepResult},
    pipeline::{Halt, Session, session::failure},
    toolchain::{Compile, files},
};

/// What a unit reads, the source first.
pub type Reads = Vec<Arc<SourceFile>>;

pub struct InPlace<'a> {
    pub name: &'a str,
    pub compile: &'a Compile,
    pub tree: &'a Tree,
    /// Whether a file is the user's own.
    pub is_own: &'a (dyn Fn(&str) -> bool + Sync),
    /// Names the contents of files. The step cache cannot see them, so this stands in for them.
    pub stamp: &'a (dyn Fn(&[Arc<SourceFile>]) -> Digest + Sync),
}

pub enum Reading {
    Read {
        unit: ObservedUnit,
        reads: Reads,
        /// A unit may be read more closely than was asked.
        is_real: bool,
        /// What the compiler said, if it failed.
        output: String,
    },
    /// Not even the preprocessor got through it, so what it reads is not known.
    Unlisted { failure: Failure, output: String },
}

impl InPlace<'_> {
    /// Where the unit's `known_reads` are given, a real compile need not list them first.
    pub async fn read(
        &self,
        session: &mut Session<'_>,
        depth: &Depth,
        known_reads: Option<Reads>,
    ) -> Result<Reading, Halt> {
        match depth {
            Depth::Quick => self.read_quickly(session).await,
            Depth::Real(asked) => self.read_really(session, asked, known_reads).await,
        }
    }

    /// Falls back on a real compile where the quick one fails or cannot stand in for it.
    async fn read_quickly(&self, session: &mut Session<'_>) -> Result<Reading, Halt> {
        let Some((results, reads)) = self.compile_quickly(session).await? else {
            return self.read_really(session, &BTreeSet::new(), None).await;
        };
        let mut prototypes = BTreeSet::new();
        if self.may_force(&reads) {
            prototypes = self.forced_prototypes(session).await?;
        }
        let prototypes = prototypes.iter().map(String::as_str).collect();
        let Some(sides) = quick_compile::read(self.compile, &results, self.is_own, &prototypes)
        else {
            // A real compile is slow, and has no use for these.
            drop(results);
            return self
                .read_really(session, &BTreeSet::new(), Some(reads))
                .await;
        };
        let object = results[0].files.get(&self.compile.object);
        Ok(Reading::Read {
            unit: observed(self.name, self.compile, sides, None, object),
            reads,
            is_real: false,
            output: String::new(),
        })
    }

    /// The result for each side, and what they read. `None` if one failed.
    async fn compile_quickly(
        &self,
        session: &mut Session<'_>,
    ) -> Result<Option<(Vec<Arc<StepResult>>, Reads)>, Halt> {
        let mut commands = quick_compile::commands(self.compile, false);
        let for_forcing = quick_compile::commands(self.compile, true);
        if commands != for_forcing && self.is_likely_to_force(session).await? {
            commands.clone_from(&for_forcing);
        }
        loop {
            let results = quick_compile::run(session, &commands).await?;
            let Some(reads) = self.listed_reads(&results) else {
                return Ok(None);
            };
            if commands == for_forcing || !self.may_force(&reads) {
                return Ok(Some((results, reads)));
            }
            commands.clone_from(&for_forcing);
        }
    }

    /// A wrong "no" costs a second compile. The unit's headers are known only after the first, but once
    /// one that forces is known, it is likely among them.
    async fn is_likely_to_force(&self, session: &mut Session<'_>) -> Result<bool, Halt> {
        let source = self.tree.see(&self.compile.source);
        if self.may_force(&[source]) || self.tree.has_forcing_header() {
            return Ok(true);
        }
        // The first units have no others to go by. In C++, preprocessing is a small part of a compile.
        if self.tree.has_seen_a_header() || self.compile.language == Language::C {
            return Ok(false);
        }
        let command = self
            .compile
            .front_end()
            .list_reads(self.compile, Side::Host);
        let listed = session.run_uncached(&command).await?;
        let reads = self.listed_reads(&[listed]);
        Ok(reads.is_some_and(|reads| self.may_force(&reads)))
    }

    /// A flag may define a macro that forces.
    fn may_force(&self, reads: &[Arc<SourceFile>]) -> bool {
        self.compile.flags.iter().any(may_force_inlining) || any_forces(reads)
    }

    /// The words among which are the names of the `always_inline` functions with no body, where the
    /// compiler would pass over a call to one.
    async fn forced_prototypes(&self, session: &mut Session<'_>) -> Result<BTreeSet<String>, Halt> {
        let mut words = BTreeSet::new();
        for &side in self.compile.sides() {
            let Some(command) = self.compile.front_end().expand(self.compile, side) else {
                continue;
            };
            let result = session.run_uncached(&command).await?;
            let Some(expanded) = files::finished(&result, files::EXPANDED) else {
                let reason = "the preprocessor did not give its output";
                return Err(Halt::Indeterminate(reason.into()));
            };
            words.extend(names_in_forced_prototypes(&expanded.text(), self.is_own));
        }
        Ok(words)
    }

    /// What the steps for the unit's sides say that they read. `None` if one did not tell.
    fn listed_reads(&self, results: &[Arc<StepResult>]) -> Option<Reads> {
        let mut paths = BTreeSet::new();
        for result in results {
            let rule = files::finished(result, files::READS)?;
            let listed = depfile::files(&rule.text()).into_iter();
            paths.extend(listed.map(|path| self.compile.in_its_folder(path)));
        }
        paths.remove(&self.compile.source);
        paths.remove("/dev/null");
        let mut reads = vec![self.tree.see(&self.compile.source)];
        reads.extend(paths.iter().map(|path| self.tree.see(path)));
        Some(reads)
    }

    async fn read_really(
        &self,
        session: &mut Session<'_>,
        asked: &BTreeSet<String>,
        known_reads: Option<Reads>,
    ) -> Result<Reading, Halt> {
        if let Some(reads) = known_reads {
            return Box::pin(self.compile_really(session, asked, reads)).await;
        }
        let mut results = Vec::new();
        for &side in self.compile.sides() {
            let command = self.compile.front_end().list_reads(self.compile, side);
            let result = session.run_uncached(&command).await?;
            if let Some(failure) = failure(&command, &result)? {
                return Ok(Reading::Unlisted {
                    failure: Failure::new(Outcome::CompileError, failure.reason),
                    output: result.stderr.text().into(),
                });
            }
            results.push(result);
        }
        let Some(reads) = self.listed_reads(&results) else {
            let reason = "the compiler did not list the files that it read";
            return Err(Halt::Indeterminate(reason.into()));
        };
        Box::pin(self.compile_really(session, asked, reads)).await
    }

    async fn compile_really(
        &self,
        session: &mut Session<'_>,
        asked: &BTreeSet<String>,
        reads: Reads,
    ) -> Result<Reading, Halt> {
        let plan = UnitPlan {
            name: self.name.into(),
            toolchain: session.toolchain.name.clone(),
            compile: self.compile.clone(),
            sight: IncludeClosure::default(),
            sees_outside: true,
            may_force: true,
            may_have_inline_bodies: true,
            precompiled: None,
            smoke_test: None,
        };
        let stamp = Blob::new(*(self.stamp)(&reads).as_bytes());
        let inputs = Files::from([(files::STAMP.into(), stamp)]);
        let mut unit = examine(session, &plan, &inputs).await?;
        let mut output = String::new();
        if unit.attempt.failure.is_none() {
            require_evidence(&unit)?;
        } else if let Some(compile) = session.log.first() {
            output.clone_from(&compile.output);
        }

        let asked = asked.iter().map(String::as_str).collect();
        let prototypes = self.forced_prototypes(session).await?;
        let prototypes = prototypes.iter().map(String::as_str).collect();
        let wanted = |raw: &str, declared: &SourceSymbol| match declared.definition {
            Definition::None => names::has_last_part_among(raw, &prototypes),
            _ => names::has_last_part_among(raw, &asked),
        };
        follow_up::ask(session, &plan, &inputs, &mut unit, &wanted, &[]).await?;
        follow_up::place(session, &plan, &inputs, &mut unit, &asked).await?;
        Ok(Reading::Read {
            unit: unit.into_observed(&plan),
            reads,
            is_real: true,
            output,
        })
    }
}

/// Passing over a unit that shows nothing would clear the findings that it is part of.
fn require_evidence(unit: &CompiledUnit) -> Result<(), Halt> {
    for (side, evidence) in &unit.sides {
        if is_blank(evidence) {
            let mut reason = format!("the evidence of its {side} side could not be read");
            if let Some(gap) = evidence.gaps("", *side).first() {
                reason += &format!(": {}", gap.why);
            }
            return Err(Halt::Indeterminate(reason));
        }
    }
    Ok(())
}

fn is_blank(evidence: &Evidence) -> bool {
    let has_no_outline = !evidence.outline_is_whole && evidence.outline.symbols.is_empty();
    evidence.module.is_unreadable() || has_no_outline
}
