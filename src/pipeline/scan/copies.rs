//! Which of a project's units get their copies compared, and those copies. Both wait in the cache, so
//! that an unchanged project costs neither a search of its text nor a compile.

use std::{collections::BTreeMap, fs, sync::Arc};

use futures_util::{StreamExt, stream};
use serde::{Serialize, de::DeserializeOwned};

use super::{Step, ToolchainScan, replay::Replay, unit::FactsCache};
use crate::{
    binary,
    facts::{
        ObservedUnit,
        doubts::{Choice, Doubts},
    },
    input::project::SourceFile,
    model::{
        Blob, Copies, Digest, Files, Fingerprint, Footprint, Instructions, LinkItem, Program, Side,
        UnitId,
    },
    pipeline::{Farm, Halt, Session, copies, paths::normalised},
    toolchain::{Compile, comparable, files, flags},
};

#[derive(Clone, Default)]
pub struct Compared {
    choice: Choice,
    /// With the reason for a unit whose copies could not be read.
    copies: BTreeMap<UnitId, Result<Arc<Copies>, String>>,
}

impl Compared {
    pub async fn of(scan: &ToolchainScan, replay: &Replay, program: &Program) -> Self {
        let choice = recall_or_choose(scan, replay, program).await;
        let context = &*replay.context;
        if !choice.units.is_empty() {
            (context.progress)(Step::Began {
                what: "comparing",
                units: choice.units.len(),
            });
        }
        let reads = choice.units.iter().map(async |&id| {
            let with_instructions = choice.with_instructions.contains(&id);
            let read = recall_or_compile(replay, id, scan.files(id), with_instructions).await;
            (context.progress)(Step::Read {
                unit: &program.units[id].name,
            });
            let read = read.unwrap_or_else(|halt| Err(halt.to_string()));
            (id, read.map(Arc::new))
        });
        let reads = stream::iter(reads).buffer_unordered(context.units_at_a_time());
        let copies = reads.collect().await;
        Self { choice, copies }
    }

    pub fn all(&self) -> Vec<&Copies> {
        self.copies.values().flatten().map(|it| &**it).collect()
    }

    pub fn attach(&self, id: UnitId, unit: &mut ObservedUnit) {
        if let Some(read) = self.copies.get(&id) {
            copies::attach(unit, id, &self.choice, read.clone());
        }
    }
}

fn recall<T: DeserializeOwned>(farm: &Farm, key: Digest) -> Option<T> {
    postcard::from_bytes(&farm.recall(key)?).ok()
}

fn keep(farm: &Farm, key: Digest, value: &impl Serialize, footprint: Footprint) {
    if let Ok(bytes) = postcard::to_stdvec(value) {
        farm.engine.cache_put(key, &bytes, footprint);
    }
}

async fn recall_or_choose(scan: &ToolchainScan, replay: &Replay, program: &Program) -> Choice {
    let farm = &replay.context.farm;
    let key = key_of_choice(scan, program);
    if let Some(choice) = key.and_then(|key| recall(farm, key)) {
        return choice;
    }
    let choice = choose(scan, replay, program).await;
    if let Some(key) = key {
        keep(farm, key, &choice, Footprint::default());
    }
    choice
}

/// The key of a unit's facts names its command and all that it reads.
fn key_of_choice(scan: &ToolchainScan, program: &Program) -> Option<Digest> {
    let mut key = Fingerprint::default();
    key.add(format!(
        "the units to compare {}",
        scan.context().request.thorough
    ));
    for (id, unit) in scan.units.iter().filter(|(_, unit)| unit.failure.is_none()) {
        key.add(id.to_le_bytes()).add(unit.key?.as_bytes());
    }
    for link in &program.links {
        key.add("link");
        for item in LinkItem::flatten(&link.items) {
            match item {
                LinkItem::Object(unit) => key.add(unit.to_le_bytes()),
                LinkItem::Archive { members, .. } => {
                    key.add_all(members.iter().map(|it| it.to_le_bytes()))
                }
                LinkItem::Shared { link, .. } => key.add("shared").add(link.to_le_bytes()),
                _ => continue,
            };
        }
    }
    Some(key.finish())
}

/// Only one unit's symbols are decoded at a time.
async fn choose(scan: &ToolchainScan, replay: &Replay, program: &Program) -> Choice {
    let request = &replay.context.request;
    let mut doubts = Doubts::new(program.units.len(), comparable::is_abi_macro);
    let text = |path: &str| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into();
    let mut all = Vec::new();
    for (&id, scanned) in scan.units.iter().filter(|(_, unit)| unit.failure.is_none()) {
        let Ok((toolchain, compile)) = replay.compile(&request.build.units[id]).await else {
            continue;
        };
        let unit = scan.all_symbols(id);
        let facts = unit.as_ref().and_then(|unit| unit.on(Side::Host));
        let (Some(facts), Some(setting)) = (facts, copies::setting(&compile, &toolchain.name))
        else {
            continue;
        };
        let own = scanned.files.iter().filter(|file| file.is_own);
        // One header is one file, however it was reached.
        let paths: Vec<String> = own.map(|file| normalised(&file.path)).collect();
        doubts.add(id, facts, setting, paths.iter().map(String::as_str), &text);
        all.push(id);
    }
    let mut choice = doubts.choose(program);
    if request.thorough && all.len() > 1 {
        choice.units.extend(all);
        choice.is_cut_short = false;
    }
    choice
}

async fn recall_or_compile(
    replay: &Replay,
    id: UnitId,
    reads: &[Arc<SourceFile>],
    with_instructions: bool,
) -> Result<Result<Copies, String>, Halt> {
    let context = &*replay.context;
    let (farm, build) = (&*context.farm, &context.request.build);
    let (toolchain, compile) = replay.compile(&build.units[id]).await?;
    let mounted = replay.mounted(&toolchain).await;
    let stamp = FactsCache::new(context, &toolchain, &compile, mounted).stamp_for_steps(reads);
    let key = Fingerprint::default()
        .add(format!(
            "copies {} {with_instructions}",
            build.units[id].name
        ))
        .add(stamp.as_bytes())
        .finish();
    if let Some(copies) = recall(farm, key) {
        return Ok(Ok(copies));
    }

    let inputs = Files::from([(files::STAMP.into(), Blob::new(*stamp.as_bytes()))]);
    let layout = context.layout_for(&build.units[id], &toolchain);
    let name_file = |_: &str, path: &str| {
        let name = layout.name(&compile.in_its_folder(path.into()));
        (!name.starts_with('/')).then_some(name)
    };
    let mut session = Session::new(farm, &toolchain, &build.units[id].name);
    let mut read = copies::read(&mut session, &compile, &inputs, &name_file).await?;
    // What made the step fail may have passed by the next scan.
    if read.is_err() {
        farm.engine.forget(&session.keys);
    }
    if let Ok(copies) = &mut read {
        if with_instructions {
            copies.instructions = real_instructions(&mut session, compile, &inputs).await?;
        }
        if session.cacheable && !session.footprint.is_untracked {
            keep(farm, key, copies, session.footprint);
        }
    }
    Ok(read)
}

async fn real_instructions(
    session: &mut Session<'_>,
    mut compile: Compile,
    inputs: &Files,
) -> Result<Option<Instructions>, Halt> {
    compile.flags.retain(|flag| !flags::is_lto(flag));
    let result = session.run_unlogged(&compile.plain(), inputs).await?;
    let object = files::finished(&result, &compile.object);
    Ok(object.and_then(|object| binary::copies::instructions(object.bytes())))
}
