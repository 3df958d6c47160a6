//! A case with every default filled in and every name checked.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Blob, Files, Flags, Language, NamedPlugins, Pattern, Rule, Variant};

/// The macro that expands to a variant's specifier.
pub const SPECIFIER_MACRO: &str = "LF_INLINE";

#[derive(Clone, Debug, Default)]
pub struct Case {
    pub name: String,
    pub title: Option<String>,
    pub about: Option<String>,
    pub references: Vec<String>,
    /// Empty means the functions that the case's own files name.
    pub watch: Vec<Pattern>,
    /// A call that is left to one of these is a finding. They are watched too.
    pub must_inline: Vec<Pattern>,
    /// The functions that get each variant's specifier.
    pub vary: Vec<super::Selector>,
    /// The variants that a bare run uses, in order.
    pub variants: Vec<String>,
    /// The profiles that a bare run uses, in order.
    pub profiles: Vec<String>,
    /// Variants of this case alone. They hide the matrix's of the same name.
    pub own_variants: BTreeMap<String, Variant>,
    /// What the macro expands to in each variant that defines it, the matrix's included.
    pub specifiers: BTreeMap<String, String>,
    pub grid: Option<GridPlace>,
    pub needs: Needs,
    pub flags: Flags,
    /// In name order. Each is an input or a library of at least one target.
    pub units: Vec<CaseUnit>,
    /// In build order. Never empty.
    pub targets: Vec<Target>,
    /// For each variant that changes a unit or a target, what it builds in place of these two.
    pub variant_layouts: BTreeMap<String, Layout>,
    pub rules: Vec<Rule>,
    /// What steps see: the folder without `case.toml`, `expect.toml`, READMEs and editors' leavings.
    pub files: Files,
    pub case_toml: Option<Blob>,
    pub expect_toml: Option<Blob>,
    /// A project of the matrix stands in a run as a case with no files, units or targets.
    pub project: Option<super::ProjectSpec>,
}

/// What a toolchain must offer. On any other, the case's cells are unsupported.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// It builds for one of these, as [`cpu_of_triple`] names them. Empty means any.
    pub cpus: Vec<String>,
    /// It builds an empty program with these. They then reach every step, as a profile's do.
    pub flags: Flags,
    /// It compiles SYCL. `flags` then holds what turns that on.
    pub sycl: bool,
}

/// The CPUs that a case can name.
pub const CPUS: [&str; 8] = [
    "x86_64",
    "aarch64",
    "riscv64",
    "arm",
    "i686",
    "loongarch64",
    "powerpc64le",
    "s390x",
];

/// The first part of a triple, in one spelling.
pub fn cpu_of_triple(triple: &str) -> &str {
    match triple.split('-').next().unwrap_or(triple) {
        "amd64" => "x86_64",
        "arm64" => "aarch64",
        "i386" | "i486" | "i586" => "i686",
        "ppc64le" => "powerpc64le",
        cpu if cpu.starts_with("armv") => "arm",
        cpu => cpu,
    }
}

/// Where a case stands in the grid that sums up a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GridPlace {
    /// Cases with the same heading share a block.
    pub heading: String,
    pub functions: Vec<GridFunction>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct GridFunction {
    /// The qualified source name.
    pub name: String,
    /// What the grid calls this kind of function.
    pub kind: String,
}

/// What one variant builds.
#[derive(Clone, Debug)]
pub struct Layout {
    pub units: Vec<CaseUnit>,
    /// They have the names and the order of the case's own.
    pub targets: Vec<Target>,
}

impl Case {
    pub fn units_in(&self, variant: &str) -> &[CaseUnit] {
        let layout = self.variant_layouts.get(variant);
        layout.map_or(&self.units, |layout| &layout.units)
    }

    pub fn targets_in(&self, variant: &str) -> &[Target] {
        let layout = self.variant_layouts.get(variant);
        layout.map_or(&self.targets, |layout| &layout.targets)
    }

    /// The units of every variant. One path may come several times.
    pub fn all_units(&self) -> impl Iterator<Item = &CaseUnit> + Clone {
        let layouts = self.variant_layouts.values();
        self.units
            .iter()
            .chain(layouts.flat_map(|layout| &layout.units))
    }

    /// The targets of every variant. One name may come several times.
    pub fn all_targets(&self) -> impl Iterator<Item = &Target> {
        let layouts = self.variant_layouts.values();
        self.targets
            .iter()
            .chain(layouts.flat_map(|layout| &layout.targets))
    }

    /// The toolchains that compile single units in some variant, once for each such unit.
    pub fn unit_toolchains(&self) -> impl Iterator<Item = &String> {
        self.all_units().filter_map(|unit| unit.toolchain.as_ref())
    }

    pub fn target(&self, name: &str) -> Option<&Target> {
        self.targets.iter().find(|target| target.name == name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CaseUnit {
    /// A key of the case's files.
    pub path: String,
    pub language: Language,
    pub flags: Flags,
    /// What the cell's variant adds after those.
    pub variant_flags: Flags,
    /// The toolchain that always compiles this unit, whatever the cell's is.
    pub toolchain: Option<String>,
}

super::words! {
    pub enum TargetKind { Executable, Shared, Archive, Bitcode }
}

super::words! {
    /// The compiler driver that links a target.
    pub enum Driver { C, Cxx, Hip, Cuda }
}

impl Driver {
    /// The driver that compiles a language.
    pub fn of(language: Language) -> Self {
        match language {
            Language::C | Language::Cl | Language::Asm => Self::C,
            Language::Cxx => Self::Cxx,
            Language::Cuda => Self::Cuda,
            Language::Hip => Self::Hip,
        }
    }

    pub fn language(self) -> Language {
        match self {
            Self::C => Language::C,
            Self::Cxx => Language::Cxx,
            Self::Hip => Language::Hip,
            Self::Cuda => Language::Cuda,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Target {
    /// The output's file name. It is no file of the case.
    pub name: String,
    pub kind: TargetKind,
    /// Units, earlier targets and the case's built files, in link order. One may stand twice.
    pub inputs: Vec<String>,
    /// The flags that stand among the inputs, in order.
    pub placed_flags: Vec<PlacedFlags>,
    /// For a bitcode target: units and earlier targets to pull definitions from.
    pub libraries: Vec<String>,
    pub flags: Flags,
    /// What the cell's variant adds after those.
    pub variant_flags: Flags,
    /// Whether an executable is run. The default is already applied.
    pub run: bool,
    /// Whether it is run only on a GPU, because it holds device code and the case does not say `run`.
    pub needs_gpu: bool,
    /// `None` leaves the choice to the languages of the inputs.
    pub driver: Option<Driver>,
    pub allow_undefined: Vec<Pattern>,
    /// The shared targets that an executable opens as it runs, if the case says.
    pub plugins: Option<NamedPlugins<String>>,
}

/// Flags that stand together at one place among a target's inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlacedFlags {
    /// How many inputs come before them.
    pub after: usize,
    pub words: Vec<String>,
}
