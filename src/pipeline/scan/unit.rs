//! Gets one unit's note: from the cache while nothing that it reads has changed, else from its compiler.

use std::{collections::BTreeSet, path::Path, sync::Arc, time::SystemTime};

use super::{Ground, notes::Note, replay::Replay, survey};
use crate::{
    facts::{Evidence, Failure, ObservedUnit},
    input::{
        case::{IncludeClosure, UnitPlan},
        project,
        project::{Seen, depfile},
    },
    model::{
        Blob, Definition, Digest, Family, Files, Fingerprint, Language, Outcome, Side,
        SourceSymbol, Status, StepResult,
    },
    pipeline::{Halt, Session, cell::THIS_PROGRAM, follow_up, session::failure, unit},
    toolchain::{Compile, files},
};

#[derive(Clone, PartialEq, Eq)]
pub enum Depth {
    Survey,
    /// With the last parts of the names whose definitions are wanted even if the unit does not use them.
    Real(BTreeSet<String>),
}

pub struct Read {
    pub note: Note,
    /// Under which the cache has the note.
    pub key: Option<Digest>,
    pub files: Vec<Arc<Seen>>,
    pub was_compiled: bool,
}

/// Trouble of any kind is the unit's failure.
pub async fn read(replay: &Replay, index: usize, depth: &Depth) -> Read {
    let ground = &*replay.ground;
    let unit = &ground.request.build.units[index];
    let read = async {
        if let Some(fault) = &unit.fault {
            return Err(Halt::Indeterminate(fault.clone()));
        }
        if !Path::new(&unit.source).is_file() {
            return Err(Halt::Indeterminate(
                "the file does not exist. If the build generates it, build first".into(),
            ));
        }
        let (toolchain, compile) = replay.compile(unit).await?;
        let mut key = Fingerprint::default();
        key.add_all(THIS_PROGRAM.iter()).add(format!(
            "{:?} {:?}",
            toolchain.site, ground.request.build.layout
        ));
        let key = key.add_all(&compile.plain().argv).finish();
        let session = Session::new(&ground.farm, &toolchain, &unit.name);
        Reader {
            ground,
            unit,
            compile,
            session,
            key,
            start: SystemTime::now(),
        }
        .read(depth)
        .await
    };
    read.await.unwrap_or_else(
        |(Halt::Indeterminate(reason) | Halt::Unsupported(reason))| {
            failed(
                ground,
                Failure::new(Outcome::Indeterminate, reason),
                String::new(),
                false,
            )
        },
    )
}

pub fn failed(ground: &Ground, failure: Failure, output: String, was_compiled: bool) -> Read {
    let unit = ObservedUnit {
        name: String::new(),
        facts: Vec::new(),
        failure: Some(failure),
        links_device_alone: false,
    };
    Read {
        note: Note::of(&unit, true, output, &ground.request.build.layout),
        key: None,
        files: Vec::new(),
        was_compiled,
    }
}

struct Reader<'a> {
    ground: &'a Ground,
    unit: &'a project::Unit,
    compile: Compile,
    session: Session<'a>,
    /// Names the command. Under it the cache has the list of the files that the command last read.
    key: Digest,
    start: SystemTime,
}

fn prototypes(files: &[Arc<Seen>]) -> BTreeSet<&str> {
    files
        .iter()
        .flat_map(|file| &file.prototypes)
        .map(String::as_str)
        .collect()
}

impl Reader<'_> {
    async fn read(mut self, depth: &Depth) -> Result<Read, Halt> {
        let earlier = self
            .cache_get(self.key)
            .map(|list| self.see(String::from_utf8_lossy(&list).split('\0')));
        let cache_get = |depth| {
            let key = self.note_key(earlier.as_ref()?, depth);
            Some((self.cache_get(key)?, key))
        };
        if let Some((note, key)) = cache_get(depth) {
            return Ok(Read {
                note: Note(note),
                key: Some(key),
                files: earlier.unwrap_or_default(),
                was_compiled: false,
            });
        }
        // A note under the same files proves that the unit still reads just these.
        let is_current = *depth != Depth::Survey && cache_get(&Depth::Survey).is_some();
        let mut files = earlier.filter(|_| is_current);
        let mut note = None;
        if *depth == Depth::Survey {
            (files, note) = self.survey().await?;
        }
        let files = match files {
            Some(files) => files,
            None => match self.list_reads().await? {
                Ok(files) => files,
                Err((failure, output)) => return Ok(failed(self.ground, failure, output, true)),
            },
        };
        let note = match (note, depth) {
            (Some(note), _) => note,
            (None, Depth::Survey) => self.real(&files, &BTreeSet::new()).await?,
            (None, Depth::Real(asked)) => self.real(&files, asked).await?,
        };
        let timed_out = self
            .session
            .log
            .iter()
            .any(|step| step.status == Status::TimedOut);
        let is_steady = !timed_out && files.iter().all(|file| file.was_steady(self.start));
        let key = (is_steady && THIS_PROGRAM.is_some()).then(|| self.note_key(&files, depth));
        if let Some(key) = key {
            let list: Vec<&str> = files.iter().map(|file| &*file.path).collect();
            self.ground
                .farm
                .engine
                .cache_put(self.key, list.join("\0").as_bytes());
            self.ground.farm.engine.cache_put(key, &note.0);
        }
        Ok(Read {
            note,
            key,
            files,
            was_compiled: true,
        })
    }

    fn cache_get(&self, key: Digest) -> Option<Vec<u8>> {
        (!self.ground.farm.options.fresh)
            .then(|| self.ground.farm.engine.cache_get(key))
            .flatten()
    }

    fn see<'p>(&self, paths: impl Iterator<Item = &'p str>) -> Vec<Arc<Seen>> {
        paths.map(|path| self.ground.tree.see(path)).collect()
    }

    /// Names the command and the contents of all that it reads.
    fn stamp(&self, files: &[Arc<Seen>]) -> Fingerprint {
        let mut stamp = Fingerprint::default();
        stamp.add(self.key.as_bytes());
        for file in files {
            stamp.add(&file.path).add(
                file.digest
                    .as_ref()
                    .map_or(&[][..], |digest| digest.as_bytes()),
            );
        }
        stamp
    }

    fn note_key(&self, files: &[Arc<Seen>], depth: &Depth) -> Digest {
        match depth {
            Depth::Survey => self.stamp(files).finish(),
            Depth::Real(asked) => self.stamp(files).add_all(asked).finish(),
        }
    }

    /// What the steps for the unit's sides read, the source first. `None` if one did not tell.
    fn reads(&self, results: &[Arc<StepResult>]) -> Option<Vec<Arc<Seen>>> {
        let rules = results.iter().map(|result| {
            result
                .files
                .get(files::READS)
                .filter(|_| result.succeeded())
        });
        let rules: Vec<&Blob> = rules.collect::<Option<_>>()?;
        let paths: BTreeSet<String> = rules
            .iter()
            .flat_map(|rule| depfile::files(&rule.text()))
            .collect();
        let others = paths
            .iter()
            .map(String::as_str)
            .filter(|path| *path != self.unit.source && *path != "/dev/null");
        Some(self.see([&*self.unit.source].into_iter().chain(others)))
    }

    async fn list_reads(&mut self) -> Result<Result<Vec<Arc<Seen>>, (Failure, String)>, Halt> {
        let mut results = Vec::new();
        for &side in self.compile.sides() {
            let command = self.compile.reads(side);
            let result = survey::run(&self.session, &command).await?;
            if let Some(failure) = failure(&command, &result)? {
                return Ok(Err((
                    Failure::new(Outcome::CompileError, failure.reason),
                    result.stderr.text().into(),
                )));
            }
            results.push(result);
        }
        self.reads(&results).map(Ok).ok_or(Halt::Indeterminate(
            "the compiler did not list the files that it read".into(),
        ))
    }

    /// There is no note where the survey failed, or where it cannot stand in for a real compile.
    async fn survey(&mut self) -> Result<(Option<Vec<Arc<Seen>>>, Option<Note>), Halt> {
        let is_gcc = self.compile.family() == Family::Gcc;
        // The unit's headers are known only afterwards. Once one that forces is known, it is likely among them.
        let mut may_force =
            self.ground.tree.see(&self.unit.source).forces || self.ground.tree.has_forcing_header();
        let (results, files) = loop {
            let mut results = Vec::new();
            for &side in self.compile.sides() {
                results
                    .push(survey::run(&self.session, &self.compile.survey(side, may_force)).await?);
            }
            let Some(files) = self.reads(&results) else {
                return Ok((None, None));
            };
            if may_force || !is_gcc || !files.iter().any(|file| file.forces) {
                break (results, files);
            }
            may_force = true;
        };

        let layout = &self.ground.request.build.layout;
        let mut facts = Vec::new();
        for (&side, result) in self.compile.sides().iter().zip(&results) {
            let found = survey::read(&mut self.session, &self.compile, side, result, &|path| {
                layout.is_own(path)
            })
            .await?;
            match found.filter(|found| is_gcc || !survey::calls_any(found, &prototypes(&files))) {
                Some(found) => facts.push(found),
                None => return Ok((Some(files), None)),
            }
        }
        let links_device_alone =
            self.compile.language == Language::Hip && !self.compile.defers(Side::Device);
        let unit = ObservedUnit {
            name: String::new(),
            facts,
            failure: None,
            links_device_alone,
        };
        Ok((
            Some(files),
            Some(Note::of(&unit, false, String::new(), layout)),
        ))
    }

    async fn real(&mut self, files: &[Arc<Seen>], asked: &BTreeSet<String>) -> Result<Note, Halt> {
        let plan = UnitPlan {
            name: self.unit.name.clone(),
            toolchain: self.session.toolchain.name.clone(),
            compile: self.compile.clone(),
            sight: IncludeClosure::default(),
            may_force: files.iter().any(|file| file.forces),
            may_have_inline_bodies: true,
            precompiled: None,
            smoke_test: None,
        };
        let mut stamp = self.stamp(files);
        if !files.iter().all(|file| file.was_steady(self.start)) {
            // The digests may not be of what the compiler reads, so no later scan may find these steps.
            stamp.add(format!("{:?}", self.start));
        }
        let inputs = Files::from([(files::STAMP.into(), Blob::new(*stamp.finish().as_bytes()))]);
        let mut examined = Box::pin(unit::examine(&mut self.session, &plan, &inputs)).await?;
        let output = self
            .session
            .log
            .first()
            .filter(|_| examined.failure.is_some())
            .map(|step| step.output.clone());
        let is_blank = |evidence: &Evidence| {
            evidence.module.is_unreadable()
                || (!evidence.outline_is_whole && evidence.outline.symbols.is_empty())
        };
        // Passing over such a unit would clear the findings that it is part of.
        if examined.failure.is_none()
            && let Some((side, _)) = examined
                .sides
                .iter()
                .find(|(_, evidence)| is_blank(evidence))
        {
            return Err(Halt::Indeterminate(format!(
                "the evidence of its {side} side could not be read"
            )));
        }
        let (asked, prototypes) = (
            asked.iter().map(String::as_str).collect(),
            prototypes(files),
        );
        let wanted = |raw: &str, declared: &SourceSymbol| match declared.definition {
            Definition::None => survey::is_one_of(raw, &prototypes),
            _ => survey::is_one_of(raw, &asked),
        };
        Box::pin(follow_up::ask(
            &mut self.session,
            &plan,
            &inputs,
            &mut examined,
            &wanted,
            &[],
        ))
        .await?;
        Ok(Note::of(
            &examined.into_observed(&plan),
            true,
            output.unwrap_or_default(),
            &self.ground.request.build.layout,
        ))
    }
}
