//! Gets the precompiled headers for a HIP unit. The step cache shares them between units and cells.

use std::{collections::HashSet, sync::Arc};

use super::{Halt, Session};
use crate::{
    compiler::{flags, precompiled},
    model::{Blob, Digest, Files, Fingerprint, SPECIFIER_MACRO, Side},
    plan::UnitPlan,
    sync::Once,
};

/// For each toolchain and standard, the words that the header holds.
pub(super) type Words = Once<Digest, Option<Arc<HashSet<String>>>>;

/// One for each of the unit's sides, or none at all.
pub async fn headers(session: &mut Session<'_>, plan: &UnitPlan) -> Result<Vec<(Side, Blob)>, Halt> {
    let Some(prelude) = plan.precompiled.filter(|_| session.farm.options.precompile) else {
        return Ok(Vec::new());
    };
    let compile = &plan.compile;
    let has_macros =
        compile.flags.iter().filter_map(|flag| flags::macro_name(flag)).any(|name| name != SPECIFIER_MACRO);
    let words = if has_macros { words(session, plan).await? } else { None };
    let mentions =
        |name: &str| name != SPECIFIER_MACRO && words.as_ref().is_none_or(|words| words.contains(name));
    let mut headers = Vec::new();
    for &side in compile.sides() {
        let result =
            session.run_unlogged(&precompiled::make(compile, prelude, side, mentions), &Files::new()).await?;
        match result.files.get(&precompiled::file(side)).filter(|_| result.succeeded()) {
            Some(header) => headers.push((side, header.clone())),
            None => return Ok(Vec::new()),
        }
    }
    Ok(headers)
}

async fn words(session: &mut Session<'_>, plan: &UnitPlan) -> Result<Option<Arc<HashSet<String>>>, Halt> {
    let command = precompiled::words(&plan.compile);
    let key = Fingerprint::default().add(&session.toolchain.record.identity).add_all(&command.argv).finish();
    let slot = session.farm.header_words.slot(key);
    let list = async {
        let result = session.run_unlogged(&command, &Files::new()).await?;
        let list = result.files.get(precompiled::WORDS).filter(|_| result.succeeded());
        Ok(list.map(|list| Arc::new(list.text().lines().map(String::from).collect())))
    };
    slot.get_or_try_init(|| list).await.cloned()
}
