//! A project as a front end.
//!
//! Every unit gets a quick compile, which is cheaper than its real one and tells what it defines and
//! needs. The rules run on that. The units behind each finding are then compiled with their real
//! flags, and the rules run again, until no finding rests on a quick compile.

mod cached_facts;
mod cell;
mod companions;
mod copies;
mod defaults;
mod in_full;
mod inventory;
mod left_out;
mod locate;
mod mending;
mod mirror;
mod mounted;
mod overlay;
mod program;
mod relevance;
mod replay;
mod search;
mod toolchain_scan;
mod unforeseen;
mod unit;
mod unread_sides;
mod varying;
mod verify;

use std::{path::PathBuf, sync::Arc};

pub use self::{
    cell::{of_judged, records_of_findings},
    in_full::read_in_full,
    relevance::{Class, Keys},
    replay::add_compilers,
    toolchain_scan::{Judgement, ToolchainScan},
    varying::Varying,
};
use super::{Farm, Toolchain};
use crate::{
    input::project::{Build, Flag, Layout, Selection, Tree, Unit},
    model::{Limits, Pattern},
};

#[derive(Clone)]
pub struct Request {
    pub build: Build,
    pub selection: Selection,
    /// Empty for the project's own compilers.
    pub toolchains: Vec<String>,
    /// Added to every compile.
    pub flags: Vec<Flag>,
    pub mounts: Vec<PathBuf>,
    /// Whether every unit is compiled with its real flags.
    pub thorough: bool,
    /// The functions to which no call may be left.
    pub must_inline: Vec<Pattern>,
}

impl Request {
    /// The toolchain of each pass over the project. `None` stands for its own compilers.
    pub fn passes(&self) -> Vec<Option<String>> {
        if self.toolchains.is_empty() {
            return vec![None];
        }
        self.toolchains.iter().cloned().map(Some).collect()
    }
}

pub enum Step<'a> {
    /// So many units are about to be read.
    Began {
        what: &'a str,
        units: usize,
    },
    Read {
        unit: &'a str,
    },
}

pub type Progress = Arc<dyn Fn(Step) + Send + Sync>;

/// What the toolchains of one scan share.
pub struct ScanContext {
    farm: Arc<Farm>,
    pub request: Request,
    tree: Tree,
    progress: Progress,
}

impl ScanContext {
    pub fn new(farm: Arc<Farm>, request: Request, progress: Progress) -> Arc<Self> {
        let tree = Tree::new(request.build.layout.clone());
        Arc::new(Self {
            farm,
            request,
            tree,
            progress,
        })
    }

    /// One more than may compile, so that a core never waits for the reading of a result.
    fn units_at_a_time(&self) -> usize {
        self.farm.options.jobs.saturating_add(1)
    }

    /// Which files are the project's own, for one unit on one toolchain.
    fn layout_for(&self, unit: &Unit, toolchain: &Toolchain) -> Layout {
        let layout = self.request.build.layout.for_unit(unit);
        layout.with_installed(&toolchain.installation.include_folders)
    }
}

/// clang lists a unit's functions on standard output, and a real unit has far more than a case.
pub fn widen_limits(limits: &mut Limits) {
    const LEAST_OUTPUT_BYTES: u64 = 64 << 20;
    limits.output_bytes = limits.output_bytes.max(LEAST_OUTPUT_BYTES);
}
