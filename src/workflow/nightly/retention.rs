//! Packs and removes old runs, and the images that only they needed.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::{
    engine::{self, Engine},
    model::text::count,
    pipeline::Options,
    workflow::Workspace,
};

/// Trouble here costs disk space and no result, so it is only a warning.
pub async fn apply(workspace: &Workspace) {
    let retention = &workspace.project.matrix.retention;
    let retained = match workspace.store.retain(retention, Timestamp::now()) {
        Ok(retained) => retained,
        Err(error) => return workspace.warn(format!("retention: {error}")),
    };
    for problem in &retained.problems {
        workspace.warn(format!("retention: {problem}"));
    }
    let mut images = 0;
    if !retained.freed.is_empty() {
        let removal = workspace.with_farm(Options::default(), async |farm, _| {
            remove_images(&farm.engine, &retained.freed).await
        });
        match removal.await {
            Ok(removed) => images = removed,
            Err(error) => workspace.warn(format!("retention: {error}")),
        }
    }
    if retained.removed + retained.packed > 0 {
        workspace.say(format!(
            "Retention packed {}, and removed {} and {}.",
            count(retained.packed, "run"),
            count(retained.removed, "run"),
            count(images, "image")
        ));
    }
}

/// Another farm may share the engine, so only images that this farm's runs let go are touched.
async fn remove_images(engine: &Engine, freed: &BTreeSet<String>) -> Result<usize, engine::Error> {
    let own = engine.own_images().await?;
    let own: BTreeSet<String> = own.into_iter().map(|image| image.id).collect();
    engine.remove_superseded(&(&own - freed)).await
}
