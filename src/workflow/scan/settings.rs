//! What the user asks of a scan, checked and made into a request for the pipeline.

use std::{
    env, io,
    path::{self, Path, PathBuf},
};

use itertools::Itertools;

use crate::{
    input::{
        config,
        project::{
            Build, Filter, Flag,
            gate::{Baseline, Earlier, Suppression},
        },
    },
    model::{Matrix, Pattern, Source},
    pipeline::{
        Options,
        scan::{self, Request},
    },
    workflow::{Error, Result},
};

#[derive(Default)]
pub struct Settings {
    /// A build folder, or its database.
    pub build: PathBuf,
    pub root: Option<PathBuf>,
    pub filter: Filter,
    pub thorough: bool,
    pub must_inline: Vec<Pattern>,
    pub options: Options,
    /// Added to every compile.
    pub flags: Vec<String>,
    pub toolchains: Vec<String>,
    pub mounts: Vec<PathBuf>,
    /// Added to the toolchains' images.
    pub packages: Vec<String>,
    pub baseline: Option<PathBuf>,
    pub suppressions: Option<PathBuf>,
    /// The JSON of an earlier scan, to compare with.
    pub against: Option<PathBuf>,
    /// Whether the result may be what a later scan is compared with.
    pub keeps_inventory: bool,
    /// Whether to try fixes for the findings.
    pub fix: bool,
}

impl Settings {
    pub(super) fn read_gate(&self) -> Result<(Baseline, Vec<Suppression>)> {
        let baseline = match &self.baseline {
            Some(path) => Baseline::read(path).map_err(Error::bad_input)?,
            None => Baseline::default(),
        };
        let suppressions = match &self.suppressions {
            Some(path) => Suppression::read_all(path).map_err(Error::bad_input)?,
            None => Vec::new(),
        };
        Ok((baseline, suppressions))
    }

    pub(super) fn read_earlier(&self) -> Result<Option<Earlier>> {
        let earlier = self.against.as_deref().map(Earlier::read).transpose();
        earlier.map_err(Error::bad_input)
    }

    /// Also adds to the matrix what the scan needs of it.
    pub(super) fn request(&self, matrix: &mut Matrix) -> Result<Request> {
        let toolchains: Vec<String> = self.toolchains.iter().unique().cloned().collect();
        for name in &toolchains {
            config::check_toolchain(matrix, name)?;
            if let Some(spec) = matrix.toolchains.get_mut(name)
                && spec.source != Source::Host
            {
                spec.packages.extend_from_slice(&self.packages);
            }
        }
        let mut mounts = Vec::new();
        for path in &self.mounts {
            let refuse =
                |error| Error::bad_input(format!("cannot mount {}: {error}", path.display()));
            mounts.push(mount_point(path).map_err(refuse)?);
        }

        let build = Build::load(&self.build, self.root.as_deref()).map_err(Error::bad_input)?;
        let selection = build.select(&self.filter).map_err(Error::bad_input)?;
        scan::add_compilers(matrix, &build);
        scan::widen_limits(&mut matrix.limits);
        let flags = Flag::parse(&self.flags, &env::current_dir().map_err(Error::bad_input)?);
        Ok(Request {
            build,
            selection,
            toolchains,
            flags,
            mounts,
            // Only the real compile tells which calls are left.
            thorough: self.thorough || self.against.is_some() || !self.must_inline.is_empty(),
            must_inline: self.must_inline.clone(),
        })
    }
}

/// A folder is mounted under the name that the user gave it, unless that holds a `..`.
fn mount_point(path: &Path) -> io::Result<PathBuf> {
    path.metadata()?;
    let whole = path::absolute(path)?;
    if whole.iter().any(|part| part == "..") {
        return whole.canonicalize();
    }
    Ok(whole)
}
