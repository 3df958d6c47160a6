//! A run as two compressed files.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};

use super::{
    Error, MANIFEST, PACKED_FILES, PACKED_RUN, RUN, Result, Store, log_path,
    write::{replace, replace_with},
};
use crate::model::{Blob, Files};

impl Store {
    /// Readers find everything at every moment: the packed files come first, and `run.json` goes last.
    /// If the run `before` has the same files, the two share them.
    pub(super) fn pack(&self, id: &str, before: Option<&str>) -> Result<()> {
        let dir = self.dir(id);
        if !dir.join(PACKED_FILES).exists() {
            self.pack_files(id, before)?;
        }
        let mut text = self.open_run(id)?;
        replace_with(&dir.join(PACKED_RUN), |out| {
            let mut encoder = GzEncoder::new(out, Compression::default());
            io::copy(&mut text, &mut encoder)?;
            encoder.try_finish()
        })?;
        remove_unpacked(&dir)
    }

    fn pack_files(&self, id: &str, before: Option<&str>) -> Result<()> {
        let to = self.dir(id).join(PACKED_FILES);
        let bytes = archive(&self.sources_and_logs(id)?).map_err(Error::io("write", &to))?;
        if let Some(before) = before {
            let twin = self.dir(before).join(PACKED_FILES);
            let is_equal = fs::read(&twin).is_ok_and(|old| old == bytes);
            if is_equal && fs::hard_link(twin, &to).is_ok() {
                return Ok(());
            }
        }
        replace(&to, &bytes)
    }

    fn sources_and_logs(&self, id: &str) -> Result<Files> {
        let contents = self.contents(id)?;
        let mut files = contents.sources()?;
        for case in self.visit_cells(id, drop)?.cases.keys() {
            let path = log_path(case);
            if contents.has(&path) {
                let log = contents.read(&path)?;
                files.insert(path, log);
            }
        }
        files.insert(MANIFEST.into(), contents.read(MANIFEST)?);
        Ok(files)
    }
}

fn remove_unpacked(dir: &Path) -> Result<()> {
    for entry in fs::read_dir(dir).map_err(Error::io("read", dir))?.flatten() {
        let name = entry.file_name();
        if name != RUN && name != PACKED_RUN && name != PACKED_FILES {
            remove_path(&entry.path())?;
        }
    }
    remove_path(&dir.join(RUN))
}

fn remove_path(path: &Path) -> Result<()> {
    let removed = if path.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
    removed.map_err(Error::io("remove", path))
}

/// Holds no times or owners, so equal files give equal bytes.
fn archive(files: &Files) -> io::Result<Vec<u8>> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, blob) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(blob.bytes().len() as u64);
        header.set_mode(0o644);
        tar.append_data(&mut header, path, blob.bytes())?;
    }
    tar.into_inner()?.finish()
}

pub fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

pub fn decompress(file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    GzDecoder::new(file).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn unpack(archive: File) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in tar::Archive::new(GzDecoder::new(archive)).entries()? {
        let (mut entry, mut bytes) = (entry?, Vec::new());
        entry.read_to_end(&mut bytes)?;
        files.insert(
            entry.path()?.to_string_lossy().into_owned(),
            Blob::new(bytes),
        );
    }
    Ok(files)
}
