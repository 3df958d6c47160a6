//! Finds the file that a linker would open for a path or a `-l`.

use std::{collections::HashMap, path::Path, sync::Mutex};

use itertools::Itertools;

use super::{LinkLine, OwnInput, reading::Source};
use crate::{
    engine::ExecTarget,
    pipeline::{
        Farm, Halt,
        paths::{in_real_folder, normalised},
    },
    sync::{Once, locked},
    toolchain::linker::{Argument, LinkerFacts, library_file_names, listing},
};

pub enum Place<'a> {
    Own(&'a OwnInput),
    Outside(Source<'a>),
}

/// A file's path, and where that path leads.
type Found<'a> = Option<(String, Place<'a>)>;

/// A file goes by its real folder and its own name, so that one which is reached in two ways is read once.
#[derive(Default)]
pub struct Memory {
    on_disk: Mutex<HashMap<String, Option<String>>>,
    in_images: Once<(ExecTarget, Vec<String>), Option<String>>,
}

pub struct Search<'a> {
    pub farm: &'a Farm,
    pub site: &'a ExecTarget,
    pub line: &'a LinkLine<'a>,
    sysroot: String,
    named_folders: Vec<String>,
    default_folders: &'a [String],
}

impl<'a> Search<'a> {
    pub fn new(
        farm: &'a Farm,
        site: &'a ExecTarget,
        line: &'a LinkLine<'a>,
        arguments: &[Argument],
        linker: &'a LinkerFacts,
    ) -> Self {
        let mut search = Self {
            farm,
            site,
            line,
            sysroot: String::new(),
            named_folders: Vec::new(),
            default_folders: &linker.default_folders,
        };
        for argument in arguments {
            match argument {
                Argument::Folder(folder) => search.named_folders.push(folder.clone()),
                Argument::Sysroot(root) => search.sysroot = root.trim_end_matches('/').into(),
                Argument::NoDefaultFolders => search.default_folders = &[],
                _ => {}
            }
        }
        search
    }

    pub async fn library(&self, name: &str, is_static: bool) -> Result<Found<'a>, Halt> {
        self.along_folders(&library_file_names(name, is_static))
            .await
    }

    /// `script` is the script that names the file, if the line itself does not.
    pub async fn file(&self, path: &str, script: Option<&str>) -> Result<Found<'a>, Halt> {
        let path = self.rooted(path);
        let Some(script) = script else {
            return self.first(vec![path]).await;
        };
        if path.starts_with('/') {
            // The scripts of a sysroot name its files as if it were the root.
            let mut paths = vec![format!("{}{path}", self.sysroot), path];
            paths.dedup();
            return self.first(paths).await;
        }
        let beside = Path::new(script).with_file_name(&path);
        let nearby = vec![beside.to_string_lossy().into(), path.clone()];
        match self.first(nearby).await? {
            None => self.along_folders(&[path]).await,
            found => Ok(found),
        }
    }

    /// Those of the folders that are on this machine, each once.
    pub fn real_folders<'f>(&self, folders: impl Iterator<Item = &'f String>) -> Vec<String> {
        let meanings = folders.flat_map(|folder| self.line.meanings(self.rooted(folder)));
        let real = meanings.filter_map(|folder| Path::new(&folder).canonicalize().ok());
        real.map(|path| path.to_string_lossy().into())
            .unique()
            .collect()
    }

    fn rooted(&self, path: &str) -> String {
        match path.strip_prefix('=').or(path.strip_prefix("$SYSROOT")) {
            Some(inside) => format!("{}{inside}", self.sysroot),
            None => path.into(),
        }
    }

    async fn along_folders(&self, names: &[String]) -> Result<Found<'a>, Halt> {
        for folders in [&self.named_folders[..], self.default_folders] {
            let mut paths = Vec::new();
            for folder in folders {
                let folder = self.rooted(folder);
                paths.extend(names.iter().map(|name| format!("{folder}/{name}")));
            }
            if let Some(found) = self.first(paths).await? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The first of the paths that leads to a file. One step looks at all those in an image.
    async fn first(&self, paths: Vec<String>) -> Result<Found<'a>, Halt> {
        let mut found_here = None;
        let mut earlier_in_image = Vec::new();
        for path in paths.into_iter().flat_map(|path| self.line.meanings(path)) {
            found_here = self.find_without_a_step(&path);
            if found_here.is_some() {
                break;
            }
            if self.is_in_image(&path) {
                earlier_in_image.push(path);
            }
        }
        if let Some(path) = self.find_in_image(&earlier_in_image).await? {
            return Ok(Some((path, Place::Outside(Source::Image))));
        }
        if found_here.is_some() || self.line.is_for_case() {
            return Ok(found_here);
        }
        // An image that stands in for a project's compiler lacks the libraries that the project found here.
        Ok(earlier_in_image.iter().find_map(|path| self.on_disk(path)))
    }

    fn is_in_image(&self, path: &str) -> bool {
        let ExecTarget::Image { mounts, .. } = self.site else {
            return false;
        };
        let is_mounted = mounts
            .iter()
            .any(|mount| Path::new(path).starts_with(mount));
        path.starts_with('/') && !is_mounted
    }

    fn find_without_a_step(&self, path: &str) -> Found<'a> {
        let is_absolute = path.starts_with('/');
        let may_be_own = !is_absolute || !self.line.is_for_case();
        if may_be_own {
            let plain = normalised(path);
            if let Some(input) = self.line.own.get(&plain) {
                return Some((plain, Place::Own(input)));
            }
            if let Some(blob) = self.line.files.get(&plain) {
                return Some((plain, Place::Outside(Source::Case(blob))));
            }
        }
        if !is_absolute || self.is_in_image(path) {
            return None;
        }
        self.on_disk(path)
    }

    fn on_disk(&self, path: &str) -> Found<'a> {
        let mut known = locked(&self.farm.link_memory.search.on_disk);
        let real = known
            .entry(path.into())
            .or_insert_with(|| in_real_folder(Path::new(path)));
        let real = real.clone()?;
        let own = self
            .line
            .own
            .get(&real)
            .filter(|_| !self.line.is_for_case());
        Some((real, own.map_or(Place::Outside(Source::Disk), Place::Own)))
    }

    async fn find_in_image(&self, paths: &[String]) -> Result<Option<String>, Halt> {
        if paths.is_empty() {
            return Ok(None);
        }
        let memory = &self.farm.link_memory.search;
        let slot = memory.in_images.slot((self.site.clone(), paths.into()));
        let found = slot.get_or_try_init(|| async {
            let question = listing::find_first(paths);
            let result = self.farm.run_question(self.site, &question, false).await?;
            if !result.succeeded() {
                let reason = format!("the search for a library failed ({})", result.status);
                return Err(Halt::Indeterminate(reason));
            }
            let path = result.stdout.text().into_owned();
            Ok((!path.is_empty()).then_some(path))
        });
        found.await.cloned()
    }
}
