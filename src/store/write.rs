//! Adds a run in one step, so that no reader ever sees half of one.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufWriter, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{BUFFER_BYTES, Error, MANIFEST, RUN, Result, Store, is_id, log_path};
use crate::{
    model::{CaseLog, Files, Run, is_inside, short},
    sync::{Readers, Replacement},
};

/// Starts the name of a folder in `runs/` that is being written or removed.
const DRAFT: &str = ".partial-";

impl Store {
    /// Stores a run with its logs by case, and the farm that it was built from. Returns its folder.
    pub fn save(
        &self,
        run: &Run,
        logs: &BTreeMap<String, CaseLog>,
        sources: &Files,
    ) -> Result<PathBuf> {
        let folder = self.dir(&run.id);
        if !is_id(&run.id) {
            return Err(Error::BadName(run.id.clone()));
        }
        let _lock = self.lock()?;
        if folder.exists() {
            let exists = io::ErrorKind::AlreadyExists.into();
            return Err(Error::io("create", &folder)(exists));
        }
        self.save_inventories(run)?;
        let mut draft = self.draft(&run.id)?;
        // The run before may have been of a few cells, so the ones before that are looked at too.
        for id in self.ids()?.iter().rev().take(4) {
            draft.earlier.push(self.dir(id));
        }
        for (path, blob) in sources {
            draft.share(path, blob.bytes())?;
        }
        for (case, log) in logs {
            draft.share(&log_path(case), &json_line(log, &folder)?)?;
        }
        let manifest: BTreeMap<_, _> = sources
            .iter()
            .map(|(path, blob)| (path, short(blob.digest())))
            .collect();
        draft.share(MANIFEST, &json_line(&manifest, &folder)?)?;
        replace_with_json(&draft.dir.join(RUN), run)?;
        fs::rename(&draft.dir, &folder).map_err(Error::io("create", &folder))?;
        File::open(self.runs())
            .and_then(|dir| dir.sync_all())
            .map_err(Error::io("write", &folder))?;
        Ok(folder)
    }

    /// An empty folder that no reader sees. The caller holds the lock, so any other is a dead process's.
    pub(super) fn draft(&self, id: &str) -> Result<Draft> {
        for entry in fs::read_dir(self.runs()).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(DRAFT) {
                // One that cannot be removed is in nobody's way.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let dir = self.runs().join(format!("{DRAFT}{id}"));
        fs::create_dir_all(&dir).map_err(Error::io("create", &dir))?;
        Ok(Draft {
            dir,
            earlier: Vec::new(),
        })
    }
}

/// A folder that is removed unless it has been renamed.
pub(super) struct Draft {
    pub dir: PathBuf,
    /// Folders of earlier runs, whose equal files are linked rather than written again.
    earlier: Vec<PathBuf>,
}

impl Draft {
    fn share(&self, path: &str, bytes: &[u8]) -> Result<()> {
        if !is_inside(path) {
            return Err(Error::BadName(path.into()));
        }
        let to = self.dir.join(path);
        if let Some(folder) = to.parent() {
            fs::create_dir_all(folder).map_err(Error::io("create", &to))?;
        }
        let mut namesakes = self.earlier.iter().map(|dir| dir.join(path));
        if let Some(twin) = namesakes.find(|file| is_file_with(file, bytes))
            && fs::hard_link(twin, &to).is_ok()
        {
            return Ok(());
        }
        // Read-only, because an edit would reach every run that shares the file.
        let file = File::options()
            .write(true)
            .create_new(true)
            .mode(0o444)
            .open(&to);
        file.and_then(|mut file| file.write_all(bytes))
            .map_err(Error::io("write", &to))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // What stays is swept up by the next writer.
        let _ = fs::remove_dir_all(&self.dir);
    }
}

fn is_file_with(path: &Path, bytes: &[u8]) -> bool {
    let Ok(about) = fs::symlink_metadata(path) else {
        return false;
    };
    about.is_file()
        && about.len() == bytes.len() as u64
        && fs::read(path).is_ok_and(|old| old == bytes)
}

fn json_line(value: &impl Serialize, destination: &Path) -> Result<Vec<u8>> {
    let mut bytes =
        serde_json::to_vec(value).map_err(|error| Error::io("write", destination)(error.into()))?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Writes a whole file or leaves the old one, also if the machine then loses power.
pub(super) fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    let written = Replacement::new(path, Readers::Anyone).and_then(|replacement| {
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, replacement.file());
        write(&mut out)?;
        out.into_inner()?.sync_all()?;
        replacement.commit()
    });
    written.map_err(Error::io("write", path))
}

pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |out| out.write_all(bytes))
}

/// The text is never in memory as a whole, as that of a run is nearly as large as the run.
pub(super) fn replace_with_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace_with(path, |out| {
        serde_json::to_writer(&mut *out, value)?;
        out.write_all(b"\n")
    })
}
