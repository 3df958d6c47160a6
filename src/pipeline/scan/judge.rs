//! One toolchain's pass over a project: read units, run the rules, and read again what a finding rests on.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use tokio::task::JoinSet;

use super::{
    Ground, Step, links,
    notes::{Class, Keys, Line, Note},
    replay::Replay,
    unit,
    unit::{Depth, Read},
    vet::Vet,
};
use crate::{
    facts::{Failure, ObservedUnit, UnitFacts},
    input::project::Seen,
    model::{Digest, Finding, Outcome},
    report::scan::{Failed, Record},
    rules,
    rules::scene::{Scene, on},
};

/// Past this many bytes, notes wait in the cache.
const HELD_BYTES: usize = 128 << 20;
const OUTPUT_LINES: usize = 30;

pub struct Held {
    note: Result<Note, Digest>,
    pub depth: Depth,
    pub is_real: bool,
    pub has_failed: bool,
    pub files: Vec<Arc<Seen>>,
}

/// Hashes of the names that all units need and define.
#[derive(Default)]
struct Names {
    needed: HashSet<u64>,
    needed_words: HashSet<u64>,
    defined_words: HashSet<u64>,
    /// A unit that defines each, or `None` if several do.
    strong: HashMap<u64, Option<usize>>,
}

impl Names {
    fn add(&mut self, unit: usize, Line { class, keys, .. }: Line) {
        if matches!(class, Class::Needed | Class::Notable) {
            self.needed.insert(keys.name);
            self.needed_words.insert(keys.word);
        }
        if class != Class::Needed {
            self.defined_words.insert(keys.word);
        }
        if class == Class::Strong {
            let definer = self.strong.entry(keys.name).or_insert(Some(unit));
            *definer = definer.filter(|known| *known == unit);
        }
    }

    /// Whether any rule could have something to say of a symbol.
    fn matter(&self, Line { class, keys, .. }: &Line) -> bool {
        match class {
            Class::Notable => true,
            Class::Needed => self.defined_words.contains(&keys.word),
            Class::Strong => {
                self.needed_words.contains(&keys.word)
                    || self.strong.get(&keys.name) == Some(&None)
                    || *keys == *MAIN
            }
            Class::Soft => self.needed.contains(&keys.name),
        }
    }
}

/// It draws a member out of an archive, though no unit needs it.
static MAIN: std::sync::LazyLock<Keys> = std::sync::LazyLock::new(|| Keys::of("main"));

pub struct Pass {
    pub replay: Arc<Replay>,
    /// By the unit's place in the build.
    pub held: BTreeMap<usize, Held>,
    pub compiled: BTreeSet<usize>,
    pub places: HashMap<String, usize>,
    names: Names,
    held_bytes: usize,
}

impl Pass {
    pub fn new(replay: Arc<Replay>) -> Self {
        let places = replay
            .ground
            .request
            .build
            .units
            .iter()
            .map(|unit| unit.name.clone())
            .zip(0..)
            .collect();
        Self {
            replay,
            held: BTreeMap::new(),
            compiled: BTreeSet::new(),
            places,
            names: Names::default(),
            held_bytes: 0,
        }
    }

    pub fn ground(&self) -> &Ground {
        &self.replay.ground
    }

    pub async fn findings(&mut self) -> Vec<Finding> {
        let ground = self.replay.ground.clone();
        let depth = if ground.request.thorough {
            Depth::Real(BTreeSet::new())
        } else {
            Depth::Quick
        };
        self.read(
            "scanning",
            ground
                .request
                .selection
                .units
                .iter()
                .map(|unit| (*unit, depth.clone()))
                .collect(),
        )
        .await;
        loop {
            match self.judge() {
                Ok(findings) => return findings,
                Err(open) => self.read("checking", open).await,
            }
        }
    }

    /// The findings, or the units to read before they can be told.
    fn judge(&mut self) -> Result<Vec<Finding>, BTreeMap<usize, Depth>> {
        let ground = self.replay.ground.clone();
        let mut units = Vec::new();
        for (index, unit) in ground.request.build.units.iter().enumerate() {
            let read = self.with_note(index, |note| {
                note.unit(&unit.name, false, |line| self.names.matter(line))
            });
            if read.is_none() && self.held.contains_key(&index) {
                let reason = "its evidence no longer fits in the cache (limits.cache_mib)";
                let lost = unit::failed(
                    &ground,
                    Failure::new(Outcome::Indeterminate, reason),
                    String::new(),
                    false,
                );
                self.hold(index, Depth::Quick, lost);
            }
            let unread = || ObservedUnit {
                name: unit.name.clone(),
                facts: Vec::new(),
                failure: None,
                links_device_alone: false,
            };
            units.push(read.unwrap_or_else(unread));
        }
        let links = links::of(&ground, &mut units);
        // Where the survey gave no place, the vetting looks at the text.
        let is_own = |facts: &UnitFacts, raw: &str| {
            facts
                .declared(raw)
                .and_then(|declared| declared.location.as_ref())
                .is_none_or(|at| at.is_own())
        };
        let scene = Scene {
            units: &units,
            links: &links,
            is_own: &is_own,
            is_supplied: &|raw| ground.libraries.supply(raw),
            is_namespace: &|word| self.is_namespace(word),
        };
        Vet {
            pass: self,
            scene: &scene,
        }
        .settle(rules::findings(&scene))
    }

    fn is_namespace(&self, word: &str) -> bool {
        let files: BTreeMap<_, _> = self
            .held
            .values()
            .flat_map(|held| &held.files)
            .map(|file| (&file.path, file))
            .collect();
        self.ground()
            .tree
            .index(&files.into_values().cloned().collect::<Vec<_>>(), word)
            .is_namespace(word)
    }

    async fn read(&mut self, what: &str, jobs: BTreeMap<usize, Depth>) {
        let ground = self.replay.ground.clone();
        let on_what = self
            .replay
            .name
            .as_ref()
            .map(|name| format!("{what} on {name}"));
        (ground.progress)(Step::Began {
            what: on_what.as_deref().unwrap_or(what),
            units: jobs.len(),
        });
        let (mut waiting, mut running) = (jobs.into_iter(), JoinSet::new());
        loop {
            // One more than may compile, so that a core never waits for the reading of a result.
            for (index, depth) in waiting
                .by_ref()
                .take(ground.farm.options.jobs.saturating_add(1) - running.len())
            {
                let replay = self.replay.clone();
                running
                    .spawn(async move { (index, unit::read(&replay, index, &depth).await, depth) });
            }
            let Some(done) = running.join_next().await else {
                return;
            };
            let (index, read, depth) =
                done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            (ground.progress)(Step::Read {
                unit: &ground.request.build.units[index].name,
            });
            self.hold(index, depth, read);
        }
    }

    fn hold(
        &mut self,
        index: usize,
        depth: Depth,
        Read {
            note,
            key,
            files,
            was_compiled,
        }: Read,
    ) {
        note.lines().for_each(|line| self.names.add(index, line));
        self.compiled.extend(was_compiled.then_some(index));
        self.held_bytes += note.0.len();
        let head = note.head();
        let has_failed = head.failure.is_some();
        let key = key.filter(|key| {
            self.held_bytes > HELD_BYTES
                && !has_failed
                && self.ground().farm.engine.cache_get(*key).is_some()
        });
        self.held.insert(
            index,
            Held {
                note: key.map_or(Ok(note), Err),
                depth,
                is_real: head.is_real,
                has_failed,
                files,
            },
        );
    }

    pub fn with_note<T>(&self, unit: usize, look: impl FnOnce(&Note) -> T) -> Option<T> {
        match &self.held.get(&unit)?.note {
            Ok(note) => Some(look(note)),
            Err(key) => self
                .ground()
                .farm
                .engine
                .cache_get(*key)
                .map(|bytes| look(&Note(bytes))),
        }
    }

    /// How many units outside the selection were read.
    pub fn consulted(&self) -> usize {
        self.held.len() - self.ground().request.selection.units.len()
    }

    pub fn failures(&self) -> Vec<Failed> {
        let failed = |(index, _): (&usize, _)| {
            let head = self.with_note(*index, Note::head)?;
            Some(Failed {
                unit: self.ground().request.build.units[*index].name.clone(),
                toolchain: self.replay.name.clone(),
                reason: head.failure?.reason,
                output: head
                    .output
                    .split_inclusive('\n')
                    .take(OUTPUT_LINES)
                    .collect(),
            })
        };
        self.held
            .iter()
            .filter(|(_, held)| held.has_failed)
            .filter_map(failed)
            .collect()
    }

    /// Of the symbols behind the findings.
    pub fn records(&self, findings: &[Finding]) -> Vec<Record> {
        let parties = findings.iter().flat_map(|finding| {
            finding
                .defined_by
                .iter()
                .chain(&finding.needed_by)
                .map(|party| (&party.symbol, finding.side, &party.unit))
        });
        let record = |(raw, side, name): (&String, _, &String)| {
            let keys = Keys::of(raw);
            let unit = self.with_note(*self.places.get(name)?, |note| {
                note.unit(name, true, |line| line.keys == keys)
            })?;
            let mut record = on(&unit.facts, side)?.record(raw, true)?;
            let mut definers = findings.iter().flat_map(|finding| &finding.defined_by);
            if let Some(party) = definers.find(|party| party.symbol == *raw && party.unit == *name)
            {
                record.defined_at.clone_from(&party.location);
            }
            Some(Record {
                record,
                toolchain: self.replay.name.clone(),
            })
        };
        parties
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(record)
            .collect()
    }
}
