//! Gets one unit's note: from the cache while nothing that it reads has changed, else from its compiler.

use std::{path::Path, sync::Arc, time::SystemTime};

use super::{Ground, notes::Note, replay::Replay};
pub use crate::pipeline::unit::Depth;
use crate::{
    facts::{Failure, ObservedUnit},
    input::project::{self, Seen},
    model::{Digest, Fingerprint, Outcome, Status},
    pipeline::{
        Halt, Session, Toolchain,
        cell::THIS_PROGRAM,
        unit::in_place::{InPlace, Reading, Reads},
    },
    toolchain::Compile,
};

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
    match recall_or_compile(replay, &ground.request.build.units[index], depth).await {
        Ok(read) => read,
        Err(Halt::Indeterminate(reason) | Halt::Unsupported(reason)) => {
            let failure = Failure::new(Outcome::Indeterminate, reason);
            failed(ground, failure, String::new(), false)
        }
    }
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
    let ground = &*replay.ground;
    let (toolchain, compile) = replay.compile(unit).await?;
    let cache = NoteCache::new(ground, &toolchain, &compile);
    let mut known_reads = None;
    if let Some(earlier) = cache.earlier_reads() {
        if let Some((note, key)) = cache.note(&earlier, depth) {
            return Ok(Read {
                note,
                key: Some(key),
                files: earlier,
                was_compiled: false,
            });
        }
        // A note under the same files proves that the unit still reads just these.
        if *depth != Depth::Quick && cache.note(&earlier, &Depth::Quick).is_some() {
            known_reads = Some(earlier);
        }
    }

    let layout = &ground.request.build.layout;
    let in_place = InPlace {
        name: &unit.name,
        compile: &compile,
        tree: &ground.tree,
        is_own: &|path| layout.is_own(path),
        stamp: &|reads| cache.stamp_for_steps(reads),
    };
    let mut session = Session::new(&ground.farm, &toolchain, &unit.name);
    let (note, files) = match in_place.read(&mut session, depth, known_reads).await? {
        Reading::Unlisted { failure, output } => return Ok(failed(ground, failure, output, true)),
        Reading::Read {
            unit,
            reads,
            is_real,
            output,
        } => (Note::of(&unit, is_real, output, layout), reads),
    };
    let timed_out = session
        .log
        .iter()
        .any(|step| step.status == Status::TimedOut);
    let key = if timed_out {
        None
    } else {
        cache.keep(&note, &files, depth)
    };
    Ok(Read {
        note,
        key,
        files,
        was_compiled: true,
    })
}

/// The notes of one command, by the contents of the files that it read.
struct NoteCache<'a> {
    ground: &'a Ground,
    /// Names the command. Under it the cache has the list of the files that the command last read.
    command: Digest,
    /// A file that changed after this may not be what the compiler read.
    start: SystemTime,
}

impl<'a> NoteCache<'a> {
    fn new(ground: &'a Ground, toolchain: &Toolchain, compile: &Compile) -> Self {
        let layout = &ground.request.build.layout;
        let command = Fingerprint::default()
            .add_all(THIS_PROGRAM.iter())
            .add(format!("{:?} {layout:?}", toolchain.site))
            .add_all(&compile.plain().argv)
            .finish();
        Self {
            ground,
            command,
            start: SystemTime::now(),
        }
    }

    fn get(&self, key: Digest) -> Option<Vec<u8>> {
        let farm = &self.ground.farm;
        if farm.options.fresh {
            return None;
        }
        farm.engine.cache_get(key)
    }

    /// The files that the command last read, as they are now.
    fn earlier_reads(&self) -> Option<Reads> {
        let list = self.get(self.command)?;
        let list = String::from_utf8_lossy(&list);
        let paths = list.split('\0');
        Some(paths.map(|path| self.ground.tree.see(path)).collect())
    }

    /// With the key that it is under.
    fn note(&self, reads: &[Arc<Seen>], depth: &Depth) -> Option<(Note, Digest)> {
        let key = self.key_of_note(reads, depth);
        Some((Note(self.get(key)?), key))
    }

    /// Gives the key that the note is now under. `None` if no later scan could trust it.
    fn keep(&self, note: &Note, reads: &[Arc<Seen>], depth: &Depth) -> Option<Digest> {
        if THIS_PROGRAM.is_none() || !self.were_steady(reads) {
            return None;
        }
        let key = self.key_of_note(reads, depth);
        let paths: Vec<&str> = reads.iter().map(|file| &*file.path).collect();
        let engine = &self.ground.farm.engine;
        engine.cache_put(self.command, paths.join("\0").as_bytes());
        engine.cache_put(key, &note.0);
        Some(key)
    }

    fn were_steady(&self, reads: &[Arc<Seen>]) -> bool {
        reads.iter().all(|file| file.was_steady(self.start))
    }

    /// Names the command and the contents of all that it reads.
    fn stamp(&self, reads: &[Arc<Seen>]) -> Fingerprint {
        let mut stamp = Fingerprint::default();
        stamp.add(self.command.as_bytes());
        for file in reads {
            stamp.add(&file.path);
            match &file.digest {
                Some(digest) => stamp.add(digest.as_bytes()),
                None => stamp.add(""),
            };
        }
        stamp
    }

    fn key_of_note(&self, reads: &[Arc<Seen>], depth: &Depth) -> Digest {
        match depth {
            Depth::Quick => self.stamp(reads).finish(),
            Depth::Real(asked) => self.stamp(reads).add_all(asked).finish(),
        }
    }

    fn stamp_for_steps(&self, reads: &[Arc<Seen>]) -> Digest {
        let mut stamp = self.stamp(reads);
        if !self.were_steady(reads) {
            // The digests may not be of what the compiler reads, so no later scan may find these steps.
            stamp.add(format!("{:?}", self.start));
        }
        stamp.finish()
    }
}
