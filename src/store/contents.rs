//! The sources and logs of a stored run, packed or not.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::PathBuf,
};

use serde::de::DeserializeOwned;

use super::{Error, MANIFEST, PACKED_FILES, Result, Store, log_path, pack};
use crate::{
    input::config::CASES_FOLDER,
    model::{Blob, CaseLog, Files, is_inside, is_name, short},
};

impl Store {
    /// For reading many of a run's files. A packed run is unpacked whole each time that it is opened.
    pub fn contents<'a>(&self, id: &'a str) -> Result<Contents<'a>> {
        let dir = self.existing(id)?;
        let packed = match File::open(dir.join(PACKED_FILES)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            archive => {
                let files = archive.and_then(pack::unpack);
                Some(files.map_err(|error| Error::damaged(id, PACKED_FILES, error))?)
            }
        };
        Ok(Contents { id, dir, packed })
    }

    pub fn log(&self, id: &str, case: &str) -> Result<CaseLog> {
        self.contents(id)?.log(case)
    }

    pub fn sources(&self, id: &str) -> Result<Files> {
        self.contents(id)?.sources()
    }
}

pub struct Contents<'a> {
    id: &'a str,
    dir: PathBuf,
    packed: Option<Files>,
}

impl Contents<'_> {
    /// The commands and their output for the cells of one case.
    pub fn log(&self, case: &str) -> Result<CaseLog> {
        let path = log_path(case);
        if !is_name(case) || !self.has(&path) {
            return Err(Error::NoSuchCase {
                id: self.id.into(),
                case: case.into(),
            });
        }
        self.parse(&path)
    }

    /// The matrix, the recipes and the cases, exactly as they were saved.
    pub fn sources(&self) -> Result<Files> {
        let manifest: BTreeMap<String, String> = self.parse(MANIFEST)?;
        let mut files = Files::new();
        for (path, digest) in manifest {
            let blob = self.read(&path)?;
            if short(blob.digest()) != digest {
                let cause = "it is not the file that was stored";
                return Err(Error::damaged(self.id, &path, cause));
            }
            files.insert(path, blob);
        }
        Ok(files)
    }

    /// A file that cannot be looked for counts as there, so that reading it gives the error.
    pub(super) fn has(&self, path: &str) -> bool {
        match &self.packed {
            Some(files) => files.contains_key(path),
            None => self.dir.join(path).try_exists().unwrap_or(true),
        }
    }

    pub(super) fn read(&self, path: &str) -> Result<Blob> {
        if !is_inside(path) {
            return Err(Error::damaged(self.id, path, "it lies outside the run"));
        }
        let read = match &self.packed {
            Some(files) => files
                .get(path)
                .cloned()
                .ok_or(io::ErrorKind::NotFound.into()),
            None => fs::read(self.dir.join(path)).map(Blob::new),
        };
        read.map_err(|error| Error::damaged(self.id, path, error))
    }

    fn parse<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let parsed = serde_json::from_slice(self.read(path)?.bytes());
        parsed.map_err(|error| Error::damaged(self.id, path, error))
    }
}

/// The files of one case among the sources of a run, by their paths within the case.
pub fn files_of_case(sources: &Files, case: &str) -> Files {
    let folder = format!("{CASES_FOLDER}/{case}/");
    sources
        .range(folder.clone()..)
        .map_while(|(path, blob)| Some((path.strip_prefix(&folder)?.to_owned(), blob.clone())))
        .collect()
}
