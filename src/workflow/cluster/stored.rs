//! Finds the shards in reports folders, and checks that they are of one run.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    Error,
    join::{Part, join},
    unfold,
};
use crate::{
    input::config::Shard,
    model::{Files, Selection},
    pipeline::Finished,
    store,
    store::Store,
};

pub struct Merged {
    pub finished: Finished,
    pub sources: Files,
}

struct Stored {
    shard: Shard,
    part: Part,
    sources: Files,
}

pub fn merge(folders: &[PathBuf]) -> Result<Merged, Error> {
    let (mut found, mut passed_over) = (Vec::<Stored>::new(), Vec::new());
    for folder in folders {
        // A job that died leaves no folder, an empty one or a damaged one. Its cells say so.
        match shards_in(folder) {
            Ok(shards) if shards.is_empty() => {
                passed_over.push(format!("{} holds no run", folder.display()))
            }
            Ok(shards) => found.extend(shards),
            Err(Error::Store(error @ store::Error::Damaged { .. })) => {
                passed_over.push(format!("in {}, {error}", folder.display()));
            }
            Err(error) => return Err(error),
        }
    }
    let Some(first) = found.first() else {
        return Err(Error::NoShards(passed_over.join("; ")));
    };
    if let Some((other, difference)) = found
        .iter()
        .find_map(|other| Some((other, difference(first, other)?)))
    {
        return Err(Error::Mismatch {
            first: first.part.name.clone(),
            second: other.part.name.clone(),
            difference,
        });
    }
    let run = &first.part.finished.run;
    let this = |difference| Error::Mismatch {
        first: first.part.name.clone(),
        second: "this linkfarm".into(),
        difference,
    };
    if run.linkfarm != env!("CARGO_PKG_VERSION") {
        return Err(this(format!(
            "linkfarm {} made it, and only that version selects its cells alike",
            run.linkfarm
        )));
    }

    // A missing shard's cells are known only by making the selection again.
    let scratch = tempfile::tempdir().map_err(Error::io(&std::env::temp_dir()))?;
    let selected =
        unfold(&first.sources, &scratch.path().join("farm"))?.select(&(&run.selection).into())?;
    let wanted: BTreeSet<_> = selected.cells.iter().collect();
    let mut cells = found
        .iter()
        .flat_map(|stored| &stored.part.finished.run.cells);
    if let Some(stray) = cells.find(|cell| !wanted.contains(&cell.id)) {
        return Err(this(format!(
            "the stored selection does not hold {}",
            stray.id
        )));
    }

    let (count, kind, sources) = (first.shard.count, run.kind, first.sources.clone());
    let present: BTreeSet<usize> = found.iter().map(|stored| stored.shard.index).collect();
    let lost = |index| {
        if present.contains(&index) {
            "did not finish"
        } else {
            "is missing"
        }
        .to_owned()
    };
    let mut finished = join(
        &selected,
        count,
        kind,
        found.into_iter().map(|stored| stored.part).collect(),
        lost,
    )?;
    finished.run.notices.extend(
        passed_over
            .into_iter()
            .map(|cause| format!("Passed over: {cause}.")),
    );
    Ok(Merged { finished, sources })
}

/// The newest run, and the shards of the same count before it, back to one that repeats or to any other
/// run. So the shards of one night may share a folder.
fn shards_in(folder: &Path) -> Result<Vec<Stored>, Error> {
    let store = Store::new(folder);
    let mut found: Vec<Stored> = Vec::new();
    for id in store.ids()?.iter().rev() {
        let is_next = |shard: &Shard| {
            found
                .iter()
                .all(|s| s.shard.count == shard.count && s.shard != *shard)
        };
        let run = match store.load(id) {
            Err(_) if !found.is_empty() => break,
            run => run?,
        };
        let shard = match run
            .selection
            .shard
            .as_ref()
            .and_then(|text| text.parse().ok())
            .filter(is_next)
        {
            Some(shard) => shard,
            None if found.is_empty() => return Err(Error::NotAShard(folder.into())),
            None => break,
        };
        let cases: BTreeSet<&String> = run.cells.iter().map(|cell| &cell.id.case).collect();
        let logs = cases
            .into_iter()
            .map(|case| store.log(id, case).map(|log| (case.clone(), log)));
        let logs = logs.collect::<Result<_, _>>()?;
        let name = format!("shard {shard} in {}", folder.display());
        found.push(Stored {
            shard,
            part: Part {
                name,
                finished: Finished { run, logs },
            },
            sources: store.sources(id)?,
        });
    }
    Ok(found)
}

fn difference(a: &Stored, b: &Stored) -> Option<String> {
    let (one, other) = (&a.part.finished.run, &b.part.finished.run);
    let whole = |selection: &Selection| Selection {
        shard: None,
        ..selection.clone()
    };
    let mut paths = a.sources.keys().chain(b.sources.keys());
    if a.shard.count != b.shard.count {
        Some("they are parts of different numbers of shards".into())
    } else if one.linkfarm != other.linkfarm {
        Some(format!(
            "linkfarm {} made the first and {} the second",
            one.linkfarm, other.linkfarm
        ))
    } else if whole(&one.selection) != whole(&other.selection) {
        Some("they select different cases, toolchains, variants or profiles".into())
    } else {
        let path = paths.find(|path| a.sources.get(*path) != b.sources.get(*path))?;
        Some(format!(
            "they were made from different sources: {path} differs"
        ))
    }
}
