//! What holds for every compiler of a family, and can be told without running one.

use strum::VariantArray;

use super::{Compiler, clang, gcc, messages::Wording, nvcc, tuning::Tuner};
use crate::model::{Family, text::file_name};

pub struct About {
    /// For C and C++, or for the one language that it has.
    pub(super) compiler: &'static dyn Compiler,
    /// The probe's keys for the major, minor and patch numbers of the version.
    pub(super) version_keys: [&'static str; 3],
    /// The families whose version macros it defines too.
    pub(super) imitates: &'static [Family],
    /// The probe's key for the archiver that can index its objects for link-time optimisation.
    pub(super) lto_archiver: &'static str,
    pub(super) wording: Wording,
    pub emits_llvm_bitcode: bool,
    /// Whether its driver takes nvcc's options, and not gcc's.
    pub speaks_as_nvcc: bool,
    pub(super) tuner: &'static dyn Tuner,
    pub debian: DebianCompiler,
    /// Sets of globs over the names that toolchains of the family usually have, the widest first.
    pub(super) name_globs: &'static [&'static [&'static str]],
}

/// How to get a family's compiler on Debian.
pub struct DebianCompiler {
    pub packages: &'static [&'static str],
    pub cc: &'static str,
    pub cxx: &'static str,
    pub cuda: &'static str,
}

/// The family to assume for a compiler that nothing is known of.
pub const USUAL: Family = Family::Gcc;

pub fn about(family: Family) -> &'static About {
    match family {
        Family::Gcc => &gcc::ABOUT,
        Family::Clang => &clang::ABOUT,
        Family::Nvcc => &nvcc::ABOUT,
    }
}

pub fn all() -> impl Iterator<Item = Family> {
    Family::VARIANTS.iter().copied()
}

/// Every family's sets of globs over the names of its toolchains, the widest of each first.
pub fn name_globs() -> impl Iterator<Item = (Family, &'static [&'static str])> {
    all().flat_map(|family| {
        let sets = about(family).name_globs.iter();
        sets.map(move |globs| (family, *globs))
    })
}

/// The level at which a compiler of this name optimises unasked, for one that is not here to be asked.
pub fn level_by_name(program: &str) -> &'static str {
    let name = file_name(program);
    if name.starts_with("hipcc") {
        "-O3"
    } else if ["icx", "icpx", "dpcpp"].contains(&name) {
        "-O2"
    } else {
        "-O0"
    }
}
