//! Gets the precompiled headers for a unit. The step cache shares them between units and cells.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use crate::{
    input::case::UnitPlan,
    model::{Blob, Digest, Files, Fingerprint, Footprint, SPECIFIER_MACRO, Side, WeakBlob},
    pipeline::{Halt, Session},
    sync::{Once, locked},
    toolchain::{Command, Compile, files, flags},
};

/// For each toolchain and standard, the words that the header holds.
pub type Words = Once<Digest, (Option<Arc<HashSet<String>>>, Footprint)>;

/// The headers that some unit holds. Each is ten megabytes, too much for every unit to read its own copy.
pub type InUse = Mutex<HashMap<Digest, (WeakBlob, Footprint)>>;

/// One for each of the unit's sides, or none at all.
pub async fn headers(
    session: &mut Session<'_>,
    plan: &UnitPlan,
) -> Result<Vec<(Side, Blob)>, Halt> {
    if !session.farm.options.precompile {
        return Ok(Vec::new());
    }
    let Some((precompiler, prelude)) = plan.precompiled else {
        return Ok(Vec::new());
    };
    let compile = &plan.compile;
    let mut words = None;
    if sets_own_macros(compile) {
        words = words_in_header(session, &precompiler.list_words(compile)).await?;
    }
    let mentions = |name: &str| {
        name != SPECIFIER_MACRO && words.as_ref().is_none_or(|words| words.contains(name))
    };
    let mut headers = Vec::new();
    for &side in compile.sides() {
        let command = precompiler.precompile(compile, prelude, side, &mentions);
        let Some(header) = header(session, &command, side).await? else {
            return Ok(Vec::new());
        };
        headers.push((side, header));
    }
    Ok(headers)
}

fn sets_own_macros(compile: &Compile) -> bool {
    compile
        .flags
        .iter()
        .filter_map(|flag| flags::macro_name(flag))
        .any(|name| name != SPECIFIER_MACRO)
}

fn key(session: &Session<'_>, command: &Command) -> Digest {
    Fingerprint::default()
        .add(&session.toolchain.record.identity)
        .add_all(&command.argv)
        .finish()
}

async fn header(
    session: &mut Session<'_>,
    precompile: &Command,
    side: Side,
) -> Result<Option<Blob>, Halt> {
    let key = key(session, precompile);
    let in_use = &session.farm.headers_in_use;
    if let Some((header, footprint)) = locked(in_use).get(&key)
        && let Some(header) = header.upgrade()
    {
        session.footprint.add(footprint);
        return Ok(Some(header));
    }
    let result = session.run_unlogged(precompile, &Files::new()).await?;
    let Some(header) = files::finished(&result, &files::precompiled_header(side)) else {
        return Ok(None);
    };
    locked(in_use).insert(key, (header.downgrade(), result.footprint.clone()));
    Ok(Some(header.clone()))
}

async fn words_in_header(
    session: &mut Session<'_>,
    list_words: &Command,
) -> Result<Option<Arc<HashSet<String>>>, Halt> {
    let slot = session.farm.header_words.slot(key(session, list_words));
    let words = async {
        let result = session.run_unlogged(list_words, &Files::new()).await?;
        let list = files::finished(&result, files::WORDS);
        let words = list.map(|list| Arc::new(list.text().lines().map(String::from).collect()));
        Ok::<_, Halt>((words, result.footprint.clone()))
    };
    let (words, footprint) = slot.get_or_try_init(|| words).await?;
    session.footprint.add(footprint);
    Ok(words.clone())
}
