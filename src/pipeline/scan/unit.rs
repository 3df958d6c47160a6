//! Gets one unit's facts: from the cache while nothing that it reads has changed, else from its compiler.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use super::{ScanContext, cached_facts::CachedFacts, mounted::Mounted, replay::Replay};
pub use crate::pipeline::unit::Depth;
use crate::{
    facts::{Failure, ObservedUnit},
    input::project::{self, SourceFile},
    model::{Digest, Files, Fingerprint, Footprint, Outcome, any_failed},
    pipeline::{
        Halt, Session, Toolchain,
        cell::THIS_PROGRAM,
        unit::in_place::{InPlace, Reading, Reads},
    },
    toolchain::Compile,
};

pub struct Read {
    pub facts: CachedFacts,
    /// Under which the cache has the facts.
    pub key: Option<Digest>,
    pub files: Vec<Arc<SourceFile>>,
    pub was_compiled: bool,
}

/// Trouble of any kind is the unit's failure.
pub async fn read(replay: &Replay, index: usize, depth: &Depth) -> Read {
    let context = &*replay.context;
    match recall_or_compile(replay, &context.request.build.units[index], depth).await {
        Ok(read) => read,
        Err(halt) => {
            let failure = Failure::new(Outcome::Indeterminate, halt.to_string());
            failed(context, failure, String::new(), false)
        }
    }
}

fn failed(context: &ScanContext, failure: Failure, output: String, was_compiled: bool) -> Read {
    let unit = ObservedUnit {
        failure: Some(failure),
        ..ObservedUnit::unread("")
    };
    Read {
        facts: CachedFacts::of(&unit, true, output, &context.request.build.layout, &[]),
        key: None,
        files: Vec::new(),
        was_compiled,
    }
}

async fn recall_or_compile(
    replay: &Replay,
    unit: &project::Unit,
    depth: &Depth,
) -> Result<Read, Halt> {
    if let Some(fault) = &unit.fault {
        return Err(Halt::Indeterminate(fault.clone()));
    }
    if !Path::new(&unit.source).is_file() {
        let reason = "the file does not exist. If the build generates it, build first";
        return Err(Halt::Indeterminate(reason.into()));
    }
    let context = &*replay.context;
    let (toolchain, compile) = replay.compile(unit).await?;
    let mounted = replay.mounted(&toolchain).await;
    let cache = FactsCache::new(context, &toolchain, &compile, mounted);
    let mut known_reads = None;
    if let Some(earlier) = cache.earlier_reads() {
        if let Some((facts, key)) = cache.facts(&earlier, depth) {
            return Ok(Read {
                facts,
                key: Some(key),
                files: earlier,
                was_compiled: false,
            });
        }
        // Facts under the same files prove that the unit still reads just these.
        if *depth != Depth::Quick && cache.facts(&earlier, &Depth::Quick).is_some() {
            known_reads = Some(earlier);
        }
    }

    let layout = &context.layout_for(unit, &toolchain);
    let in_place = InPlace {
        name: &unit.name,
        compile: &compile,
        tree: &context.tree,
        is_own: &|path| layout.is_own(path),
        stamp: &|reads| cache.stamp_for_steps(reads),
    };
    let mut session = Session::new(&context.farm, &toolchain, &unit.name);
    let reading = in_place.read(&mut session, depth, known_reads).await;
    let has_failed_gap = match &reading {
        Ok(Reading::Read { unit, .. }) => any_failed(&unit.gaps),
        Ok(Reading::Unlisted { .. }) => false,
        Err(_) => true,
    };
    // What made a step fail may have passed by the next scan.
    if has_failed_gap {
        context.farm.engine.forget(&session.keys);
    }
    let (facts, files) = match reading? {
        Reading::Unlisted { failure, output } => return Ok(failed(context, failure, output, true)),
        Reading::Read {
            unit,
            reads,
            is_real,
            output,
        } => {
            let must_inline = &context.request.must_inline;
            let facts = CachedFacts::of(&unit, is_real, output, layout, must_inline);
            (facts, reads)
        }
    };
    let key = if session.cacheable && !has_failed_gap {
        cache.keep(&facts, &files, depth, session.footprint)
    } else {
        None
    };
    Ok(Read {
        facts,
        key,
        files,
        was_compiled: true,
    })
}

/// The facts from one command, by the contents of the files that it read.
pub(super) struct FactsCache<'a> {
    context: &'a ScanContext,
    compile: &'a Compile,
    mounted: Option<&'a Mounted>,
    /// Names the command. Under it the cache has the list of the files that the command last read.
    command: Digest,
    /// A file that changed after this may not be what the compiler read.
    start: SystemTime,
}

impl<'a> FactsCache<'a> {
    pub fn new(
        context: &'a ScanContext,
        toolchain: &Toolchain,
        compile: &'a Compile,
        mounted: Option<&'a Mounted>,
    ) -> Self {
        let layout = &context.request.build.layout;
        let step = compile.plain().step(Files::new(), Duration::ZERO);
        let command = context
            .farm
            .engine
            .surroundings(&toolchain.site)
            .add_all(THIS_PROGRAM.iter())
            .add(format!("{:?} {layout:?}", toolchain.installation))
            .add(step.digest().as_bytes())
            .finish();
        Self {
            context,
            compile,
            mounted,
            command,
            start: SystemTime::now(),
        }
    }

    /// The files that the command last read, as they are now.
    fn earlier_reads(&self) -> Option<Reads> {
        let list = self.context.farm.recall(self.command)?;
        let paths: Vec<&str> = postcard::from_bytes(&list).ok()?;
        Some(
            paths
                .iter()
                .map(|path| self.context.tree.see(path))
                .collect(),
        )
    }

    /// With the key that they are under.
    fn facts(&self, reads: &[Arc<SourceFile>], depth: &Depth) -> Option<(CachedFacts, Digest)> {
        let key = self.key_of_facts(reads, depth)?;
        let facts = CachedFacts(self.context.farm.recall(key)?);
        facts.index().is_ok().then_some((facts, key))
    }

    /// Gives the key that the facts are now under. `None` if no later scan could trust it.
    fn keep(
        &self,
        facts: &CachedFacts,
        reads: &[Arc<SourceFile>],
        depth: &Depth,
        footprint: Footprint,
    ) -> Option<Digest> {
        if THIS_PROGRAM.is_none() || footprint.is_untracked || !self.were_steady(reads) {
            return None;
        }
        let key = self.key_of_facts(reads, depth)?;
        let paths: Vec<&str> = reads.iter().map(|file| &*file.path).collect();
        let engine = &self.context.farm.engine;
        let list = postcard::to_stdvec(&paths).ok()?;
        engine.cache_put(self.command, &list, Footprint::default());
        engine.cache_put(key, &facts.0, footprint);
        Some(key)
    }

    fn were_steady(&self, reads: &[Arc<SourceFile>]) -> bool {
        reads.iter().all(|file| file.was_steady(self.start))
    }

    /// Names the command and the contents of all that it reads. `None` if those cannot be named.
    fn stamp(&self, reads: &[Arc<SourceFile>]) -> Option<Fingerprint> {
        let mut stamp = Fingerprint::default();
        stamp.add(self.command.as_bytes());
        if let Some(mounted) = self.mounted {
            stamp.add(
                mounted
                    .stamp(self.compile, reads, &self.context.tree)?
                    .as_bytes(),
            );
        }
        for file in reads {
            stamp.add(&file.path);
            match &file.digest {
                Some(digest) => stamp.add(digest.as_bytes()),
                None => stamp.add(""),
            };
        }
        Some(stamp)
    }

    fn key_of_facts(&self, reads: &[Arc<SourceFile>], depth: &Depth) -> Option<Digest> {
        let mut stamp = self.stamp(reads)?;
        if let Depth::Real(asked) = depth {
            stamp.add_all(asked);
        }
        for pattern in &self.context.request.must_inline {
            stamp.add("must_inline").add(pattern.as_str());
        }
        Some(stamp.finish())
    }

    pub fn stamp_for_steps(&self, reads: &[Arc<SourceFile>]) -> Digest {
        if let Some(stamp) = self.stamp(reads)
            && self.were_steady(reads)
        {
            return stamp.finish();
        }
        // No digest is sure to be of what the compiler reads, so no later scan may find these steps.
        Fingerprint::default()
            .add(format!("{:?}", self.start))
            .finish()
    }
}
