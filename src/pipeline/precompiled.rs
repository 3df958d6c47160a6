//! Gets the precompiled headers for a HIP unit. The step cache shares them between units and cells.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use super::{Halt, Session};
use crate::{
    input::case::UnitPlan,
    model::{Blob, Digest, Files, Fingerprint, SPECIFIER_MACRO, Side, WeakBlob},
    sync::{Once, locked},
    toolchain::{Command, flags, precompiled},
};

/// For each toolchain and standard, the words that the header holds.
pub(super) type Words = Once<Digest, Option<Arc<HashSet<String>>>>;

/// The headers that some unit holds. Each is ten megabytes, too much for every unit to read its own copy.
pub(super) type InUse = Mutex<HashMap<Digest, WeakBlob>>;

/// One for each of the unit's sides, or none at all.
pub async fn headers(
    session: &mut Session<'_>,
    plan: &UnitPlan,
) -> Result<Vec<(Side, Blob)>, Halt> {
    let Some(prelude) = plan.precompiled.filter(|_| session.farm.options.precompile) else {
        return Ok(Vec::new());
    };
    let compile = &plan.compile;
    let has_macros = compile
        .flags
        .iter()
        .filter_map(|flag| flags::macro_name(flag))
        .any(|name| name != SPECIFIER_MACRO);
    let words = if has_macros {
        words(session, plan).await?
    } else {
        None
    };
    let mentions = |name: &str| {
        name != SPECIFIER_MACRO && words.as_ref().is_none_or(|words| words.contains(name))
    };
    let mut headers = Vec::new();
    for &side in compile.sides() {
        match header(
            session,
            &precompiled::make(compile, prelude, side, mentions),
            side,
        )
        .await?
        {
            Some(header) => headers.push((side, header)),
            None => return Ok(Vec::new()),
        }
    }
    Ok(headers)
}

fn key(session: &Session<'_>, command: &Command) -> Digest {
    Fingerprint::default()
        .add(&session.toolchain.record.identity)
        .add_all(&command.argv)
        .finish()
}

async fn header(
    session: &mut Session<'_>,
    make: &Command,
    side: Side,
) -> Result<Option<Blob>, Halt> {
    let (key, in_use) = (key(session, make), &session.farm.headers_in_use);
    if let Some(header) = locked(in_use).get(&key).and_then(WeakBlob::upgrade) {
        return Ok(Some(header));
    }
    let result = session.run_unlogged(make, &Files::new()).await?;
    let header = result
        .files
        .get(&precompiled::file(side))
        .filter(|_| result.succeeded());
    locked(in_use).extend(header.map(|header| (key, header.downgrade())));
    Ok(header.cloned())
}

async fn words(
    session: &mut Session<'_>,
    plan: &UnitPlan,
) -> Result<Option<Arc<HashSet<String>>>, Halt> {
    let command = precompiled::words(&plan.compile);
    let slot = session.farm.header_words.slot(key(session, &command));
    let list = async {
        let result = session.run_unlogged(&command, &Files::new()).await?;
        let list = result
            .files
            .get(precompiled::WORDS)
            .filter(|_| result.succeeded());
        Ok(list.map(|list| Arc::new(list.text().lines().map(String::from).collect())))
    };
    slot.get_or_try_init(|| list).await.cloned()
}
