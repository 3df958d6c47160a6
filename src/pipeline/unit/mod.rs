//! Reads one unit, of a case or of a project, through its compiler.
//!
//! Nothing here knows a family. It runs the commands that a `Compiler` gives, and hands back the results.

pub mod follow_up;
pub(super) mod in_place;
pub(super) mod precompiled;
mod quick_compile;
mod real_compile;
pub(super) mod unread_sides;

use std::collections::BTreeSet;

pub use self::real_compile::{CompiledUnit, examine};
use crate::{
    binary::start_up,
    facts::{Evidence, Failure, ObservedUnit, UnitFacts},
    model::{Blob, Place, Side},
    toolchain::Compile,
};

/// How closely a unit is read. A case's units are always read in full.
#[derive(Clone, PartialEq, Eq)]
pub enum Depth {
    /// What it defines and uses, and not what an optimiser leaves.
    Quick,
    /// With the last parts of the names whose definitions are wanted even if the unit does not use them.
    Real(BTreeSet<String>),
}

impl Depth {
    /// With no question about any name.
    pub const REAL: Self = Self::Real(BTreeSet::new());
}

fn observed(
    name: &str,
    compile: &Compile,
    sides: Vec<(Side, Evidence)>,
    failure: Option<Failure>,
    object: Option<&Blob>,
) -> ObservedUnit {
    let mut facts = Vec::new();
    let mut gaps = unread_sides::gaps(name, compile, object);
    for (side, mut evidence) in sides {
        if side == Side::Host && evidence.outline_is_whole {
            start_up::note_from_source(&evidence.outline, &mut evidence.module);
        }
        gaps.extend(evidence.gaps(name, side));
        facts.push(UnitFacts::new(Place::Unit(name.into()), side, evidence));
    }
    ObservedUnit {
        name: name.into(),
        facts,
        failure,
        links_device_alone: compile.links_device_alone(),
        copies: None,
        gaps,
    }
}
