//! Hunts on disk.
//!
//! ```text
//! hunts/last.json             what `hunt --json` last printed
//!       shard-I-of-N.json     the same for a shard
//!       known.json            the disagreements that the nights know
//! ```

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Error, Result, Store, write::replace_with_json};
use crate::{
    hunt::{Hunt, Known},
    model::FORMAT,
};

const LAST: &str = "last.json";
const KNOWN: &str = "known.json";
const SHARD: &str = "shard-";

impl Store {
    fn hunts(&self) -> PathBuf {
        self.reports.join("hunts")
    }

    /// A shard takes the place of the shards of any other hunt.
    pub fn save_hunt(&self, hunt: &Hunt) -> Result<()> {
        let Some([index, count]) = hunt.shard else {
            return self.put(LAST, hunt);
        };
        let _lock = self.lock()?;
        for path in self.shard_files()? {
            let is_of_this_hunt = read::<Hunt>(&path).ok().flatten().is_some_and(|other| {
                other.seed == hunt.seed && other.shard.is_some_and(|[_, of]| of == count)
            });
            if !is_of_this_hunt {
                fs::remove_file(&path).map_err(Error::io("remove", &path))?;
            }
        }
        self.put(&format!("{SHARD}{index}-of-{count}.json"), hunt)
    }

    pub fn hunt_shards(&self) -> Result<Vec<Hunt>> {
        let mut shards = Vec::new();
        for path in self.shard_files()? {
            shards.extend(read(&path)?);
        }
        Ok(shards)
    }

    /// `None` until a night has hunted.
    pub fn known_disagreements(&self) -> Result<Option<Known>> {
        read(&self.hunts().join(KNOWN))
    }

    pub fn has_hunted_by_night(&self) -> bool {
        self.hunts().join(KNOWN).exists()
    }

    pub fn save_known_disagreements(&self, known: &Known) -> Result<()> {
        self.put(KNOWN, known)
    }

    fn put(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let (folder, path) = (self.hunts(), self.hunts().join(name));
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        replace_with_json(&path, value)
    }

    fn shard_files(&self) -> Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(self.hunts()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::io("read", &self.hunts()))?,
        };
        let mut paths = Vec::new();
        for entry in entries.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(SHARD) && name.ends_with(".json") {
                paths.push(entry.path());
            }
        }
        paths.sort();
        Ok(paths)
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Head {
        format: u64,
    }

    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(Error::io("read", path))?,
    };
    let unreadable = |cause: String| Error::UnreadableHunt {
        path: path.into(),
        cause,
    };
    if let Ok(Head { format }) = serde_json::from_slice(&bytes)
        && format > FORMAT.into()
    {
        return Err(unreadable(format!(
            "it has format {format}, so upgrade linkfarm"
        )));
    }
    serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))
}
