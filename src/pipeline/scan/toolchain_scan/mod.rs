//! One toolchain's scan of a project: the units that it has read, and those that it must read next.

mod overlaid;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    convert::Infallible,
    sync::Arc,
};

use tokio::task::JoinSet;

use super::{
    ScanContext, Step,
    cached_facts::{CachedFacts, Detail},
    companions,
    copies::Compared,
    left_out, locate, program,
    relevance::{Class, Keys, Relevance},
    replay::Replay,
    unforeseen::Unforeseen,
    unit::{self, Depth, Read},
    unread_sides, verify,
};
use crate::{
    facts::{Disputes, Observation, ObservedLink, ObservedUnit, UnitFacts},
    input::project::SourceFile,
    model::{Digest, Finding, Gap, Outcome, Pattern, Program, ToolchainRecord, UnitId},
    pipeline::conductor::{self, FrontEnd},
    rules::{Origin, Sources},
};

/// Past this many bytes, the units' facts wait in the cache.
const BYTES_IN_MEMORY: usize = 128 << 20;

#[derive(Clone)]
pub struct ToolchainScan {
    replay: Arc<Replay>,
    program: Arc<Program>,
    pub units: BTreeMap<UnitId, ScannedUnit>,
    /// The units that the cache did not have.
    pub compiled: BTreeSet<UnitId>,
    ids: HashMap<String, UnitId>,
    /// What the next observation must read first.
    to_read: BTreeMap<UnitId, Depth>,
    relevance: Relevance,
    /// `None` until the selected units are read.
    compared: Option<Compared>,
    bytes_read: usize,
    /// The raw names whose definition some unit's compiler has placed in a system header.
    in_system_headers: HashSet<String>,
    /// What the findings that stand so far leave open.
    doubts: Vec<Gap>,
}

/// What one pass has found, and what it leaves open.
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone)]
pub struct ScannedUnit {
    facts: Kept,
    /// Under which the cache has its facts.
    pub(super) key: Option<Digest>,
    pub(super) depth: Depth,
    pub(super) is_real: bool,
    pub failure: Option<UnitFailure>,
    pub(super) files: Vec<Arc<SourceFile>>,
}

#[derive(Clone)]
pub struct UnitFailure {
    pub outcome: Outcome,
    pub reason: String,
    /// What the compiler said.
    pub output: String,
}

#[derive(Clone)]
enum Kept {
    InMemory(CachedFacts),
    InCache(Digest),
    Lost,
}

impl ScannedUnit {
    /// A unit whose facts cannot be had counts as one that did not compile.
    fn lost(reason: String) -> Self {
        Self {
            facts: Kept::Lost,
            key: None,
            depth: Depth::Quick,
            is_real: true,
            failure: Some(UnitFailure {
                outcome: Outcome::Indeterminate,
                reason,
                output: String::new(),
            }),
            files: Vec::new(),
        }
    }
}

impl Sources for ToolchainScan {
    fn origin(&self, facts: &UnitFacts, raw: &str) -> Origin {
        match Origin::of(facts, raw) {
            Origin::Unknown if self.in_system_headers.contains(raw) => Origin::System,
            origin => origin,
        }
    }

    fn must_inline(&self) -> &[Pattern] {
        &self.context().request.must_inline
    }

    fn may_be_namespace(&self, word: &str) -> bool {
        let files = self.units.values().flat_map(|unit| &unit.files);
        let by_path: BTreeMap<_, _> = files.map(|file| (&file.path, file)).collect();
        let files: Vec<_> = by_path.into_values().cloned().collect();
        self.context()
            .tree
            .index(&files, word)
            .may_be_namespace(word)
    }
}

impl FrontEnd for ToolchainScan {
    type Error = Infallible;

    async fn observe(&mut self) -> Result<Observation, Infallible> {
        self.read_all().await;
        if self.compared.is_none() {
            self.compare_copies().await;
        }
        let program = self.program.clone();
        let mut units: Vec<_> = (0..program.units.len())
            .map(|unit| self.for_rules(unit))
            .collect();
        for (id, scanned) in &self.units {
            if let Some(failure) = &scanned.failure {
                let gap = Gap::failed(Gap::COMPILE, &units[*id].name, &failure.reason);
                units[*id].gaps.push(gap);
            }
        }
        self.note_system_definitions(&units);
        Ok(Observation {
            program,
            units,
            links: self.untried_links(),
            has_worked: false,
        })
    }

    fn settle(
        &mut self,
        observed: &Observation,
        mut findings: Vec<Finding>,
    ) -> Option<Vec<Finding>> {
        self.to_read = verify::units_to_read(self, observed, &mut findings);
        if !self.to_read.is_empty() {
            return None;
        }
        self.doubts = verify::doubts(self, &mut findings);
        let context = self.replay.context.clone();
        let mut unforeseen = Unforeseen::new(&context, observed);
        let links = 0..observed.links.len();
        self.doubts
            .extend(links.flat_map(|link| unforeseen.gaps(link)));
        for finding in &mut findings {
            locate::place_sites(self, observed, finding);
        }
        Some(findings)
    }
}

impl ToolchainScan {
    /// `toolchain` is `None` for the project's own compilers.
    pub async fn new(context: &Arc<ScanContext>, toolchain: Option<String>) -> Self {
        let request = &context.request;
        let program = program::of_selection(context, toolchain.as_deref()).await;
        let depth = if request.thorough {
            Depth::REAL
        } else {
            Depth::Quick
        };
        Self {
            replay: Arc::new(Replay::new(context.clone(), toolchain)),
            units: BTreeMap::new(),
            compiled: BTreeSet::new(),
            ids: request
                .build
                .units
                .iter()
                .map(|unit| unit.name.clone())
                .zip(0..)
                .collect(),
            to_read: request
                .selection
                .units
                .iter()
                .map(|unit| (*unit, depth.clone()))
                .collect(),
            relevance: Relevance::new(&program),
            program: Arc::new(program),
            compared: None,
            bytes_read: 0,
            in_system_headers: HashSet::new(),
            doubts: Vec::new(),
        }
    }

    pub async fn judge(&mut self) -> Judgement {
        let Ok(judged) = conductor::judge(self).await;
        let mut gaps = judged.gaps;
        gaps.extend(self.replay.gaps());
        gaps.append(&mut self.doubts);
        gaps.extend(left_out::gaps(&self.context().request));
        Judgement {
            findings: judged.findings,
            gaps,
        }
    }

    pub fn context(&self) -> &ScanContext {
        &self.replay.context
    }

    pub(super) fn program(&self) -> &Program {
        &self.program
    }

    pub fn toolchain(&self) -> Option<&String> {
        self.replay.name.as_ref()
    }

    pub fn toolchain_records(&self) -> BTreeMap<String, ToolchainRecord> {
        self.replay.records()
    }

    /// The flags that this toolchain does not take.
    pub fn refused_flags(&self) -> BTreeSet<String> {
        self.replay.refused()
    }

    pub fn id_of(&self, name: &str) -> Option<UnitId> {
        self.ids.get(name).copied()
    }

    pub fn name_of(&self, unit: UnitId) -> &str {
        &self.program.units[unit].name
    }

    /// The files that a unit read.
    pub(super) fn files(&self, unit: UnitId) -> &[Arc<SourceFile>] {
        self.units.get(&unit).map_or(&[], |unit| &unit.files)
    }

    /// All that is known about some symbols of a unit, if it was read.
    pub fn symbols(
        &self,
        unit: UnitId,
        is_wanted: impl Fn(Class, Keys) -> bool,
    ) -> Option<ObservedUnit> {
        self.decode(unit, Detail::Full, is_wanted).ok()
    }

    /// As [`Self::symbols`], for every one of them.
    pub(super) fn all_symbols(&self, unit: UnitId) -> Option<ObservedUnit> {
        self.symbols(unit, |_, _| true)
    }

    /// A scan runs no link, so each has only its companions and what the build leaves open about it.
    fn untried_links(&self) -> Vec<ObservedLink> {
        let request = &self.context().request;
        let mut companions = companions::of_targets(&request.build);
        // A build with no targets has one link, the pool of all its units.
        companions.resize(self.program.links.len(), Vec::new());
        let mut links: Vec<_> = companions.into_iter().map(ObservedLink::untried).collect();
        if request.build.targets.is_empty() {
            let why = "the build does not tell what it links, so no name is held to be missing, \
                       hidden or defined twice";
            let gap = Gap::not_tried(Gap::LINK, self.program.links[0].place(), why);
            links[0].gaps.push(gap);
        }
        if let Some((plugin, gap)) = program::unopened_plugins(request) {
            links[plugin].gaps.push(gap);
        }
        links
    }

    fn note_system_definitions(&mut self, units: &[ObservedUnit]) {
        for facts in units.iter().flat_map(|unit| &unit.facts) {
            for (raw, declared) in &facts.evidence.outline.symbols {
                if declared.definition.is_external() && Origin::of(facts, raw) == Origin::System {
                    self.in_system_headers.insert(raw.clone());
                }
            }
        }
    }

    fn for_rules(&mut self, id: UnitId) -> ObservedUnit {
        match self.decode(id, Detail::ForRules, |class, keys| {
            self.relevance.matters(class, keys)
        }) {
            Ok(mut unit) => {
                let given = &self.context().request.build.units[id];
                unit.gaps.extend(unread_sides::gaps(given));
                unit.gaps.dedup();
                if let Some(compared) = &self.compared {
                    compared.attach(id, &mut unit);
                }
                return unit;
            }
            Err(Unavailable::NotRead) => {}
            Err(lost) => {
                self.units.insert(id, ScannedUnit::lost(lost.to_string()));
            }
        }
        ObservedUnit::unread(self.name_of(id))
    }

    fn decode(
        &self,
        id: UnitId,
        detail: Detail,
        is_wanted: impl Fn(Class, Keys) -> bool,
    ) -> Result<ObservedUnit, Unavailable> {
        let name = self.name_of(id);
        match self.units.get(&id).map(|unit| &unit.facts) {
            None | Some(Kept::Lost) => Err(Unavailable::NotRead),
            Some(Kept::InMemory(facts)) => Ok(facts.unit(name, detail, is_wanted)?),
            Some(Kept::InCache(key)) => {
                let bytes = self
                    .context()
                    .farm
                    .engine
                    .cache_get(*key)
                    .ok_or(Unavailable::Evicted)?;
                Ok(CachedFacts(bytes).unit(name, detail, is_wanted)?)
            }
        }
    }

    async fn compare_copies(&mut self) {
        let compared = Compared::of(self, &self.replay, &self.program).await;
        let all = compared.all();
        for raw in Disputes::among(&all).symbols(&all) {
            self.relevance.keep(Keys::of(raw));
        }
        self.compared = Some(compared);
    }

    async fn read_units(&mut self) {
        let context = self.replay.context.clone();
        let mut what = String::from(if self.units.is_empty() {
            "scanning"
        } else {
            "checking"
        });
        if let Some(name) = self.toolchain() {
            what += &format!(" on {name}");
        }
        (context.progress)(Step::Began {
            what: &what,
            units: self.to_read.len(),
        });

        let mut running = JoinSet::new();
        loop {
            while running.len() < context.units_at_a_time()
                && let Some((id, depth)) = self.to_read.pop_first()
            {
                let replay = self.replay.clone();
                running.spawn(async move { (id, unit::read(&replay, id, &depth).await, depth) });
            }
            let Some(done) = running.join_next().await else {
                return;
            };
            let (id, read, depth) =
                done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
            (context.progress)(Step::Read {
                unit: self.name_of(id),
            });
            let unit = self
                .take_in(id, depth, read)
                .unwrap_or_else(|lost| ScannedUnit::lost(lost.to_string()));
            self.units.insert(id, unit);
        }
    }

    fn take_in(
        &mut self,
        id: UnitId,
        depth: Depth,
        read: Read,
    ) -> Result<ScannedUnit, Unavailable> {
        if read.was_compiled {
            self.compiled.insert(id);
        }
        for entry in read.facts.index()? {
            self.relevance.add(id, entry.class, entry.keys);
        }
        let head = read.facts.head()?;
        self.bytes_read += read.facts.0.len();
        let facts = match read.key {
            Some(key) if self.can_wait_in_cache(key) => Kept::InCache(key),
            _ => Kept::InMemory(read.facts),
        };
        let failure = head.failure.map(|failure| UnitFailure {
            outcome: failure.outcome,
            reason: failure.reason,
            output: head.output,
        });
        Ok(ScannedUnit {
            facts,
            key: read.key,
            depth,
            is_real: head.is_real,
            failure,
            files: read.files,
        })
    }

    fn can_wait_in_cache(&self, key: Digest) -> bool {
        self.bytes_read > BYTES_IN_MEMORY && self.context().farm.engine.cache_get(key).is_some()
    }
}

/// Why a unit's facts cannot be had.
#[derive(Debug, thiserror::Error)]
enum Unavailable {
    #[error("it was not read")]
    NotRead,
    #[error("its evidence no longer fits in the cache (limits.cache_mib)")]
    Evicted,
    #[error(transparent)]
    Damaged(#[from] super::cached_facts::Damaged),
}
