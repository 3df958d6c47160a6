//! A case with every default filled in and every name checked.

use std::collections::BTreeMap;

use super::{Blob, Files, Flags, Language, Pattern, Rule, Variant};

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
    /// The variants that a bare run uses, in order.
    pub variants: Vec<String>,
    /// The profiles that a bare run uses, in order.
    pub profiles: Vec<String>,
    /// Variants of this case alone. They hide the matrix's of the same name.
    pub own_variants: BTreeMap<String, Variant>,
    pub flags: Flags,
    /// In name order. Each is an input or a library of at least one target.
    pub units: Vec<CaseUnit>,
    /// In build order. Never empty.
    pub targets: Vec<Target>,
    pub rules: Vec<Rule>,
    /// What steps see: the folder without `case.toml`, `expect.toml`, READMEs and editors' leavings.
    pub files: Files,
    pub case_toml: Option<Blob>,
    pub expect_toml: Option<Blob>,
}

impl Case {
    pub fn unit(&self, path: &str) -> Option<&CaseUnit> {
        self.units.iter().find(|unit| unit.path == path)
    }

    /// The toolchains that compile single units in every cell, once for each such unit.
    pub fn unit_toolchains(&self) -> impl Iterator<Item = &String> {
        self.units.iter().filter_map(|unit| unit.toolchain.as_ref())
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
    /// The toolchain that always compiles this unit, whatever the cell's is.
    pub toolchain: Option<String>,
}

super::words! {
    pub enum TargetKind { Executable, Shared, Archive, Bitcode }
}

super::words! {
    /// The compiler driver that links a target.
    pub enum Driver { C, Cxx, Hip }
}

impl Driver {
    /// The driver that compiles a language.
    pub fn of(language: Language) -> Self {
        match language {
            Language::C | Language::Cl => Self::C,
            Language::Cxx => Self::Cxx,
            Language::Hip => Self::Hip,
        }
    }

    pub fn language(self) -> Language {
        match self {
            Self::C => Language::C,
            Self::Cxx => Language::Cxx,
            Self::Hip => Language::Hip,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Target {
    /// The output's file name. It is no file of the case.
    pub name: String,
    pub kind: TargetKind,
    /// Units and earlier targets, in link order. One may stand twice.
    pub inputs: Vec<String>,
    /// For a bitcode target: units and earlier targets to pull definitions from.
    pub libraries: Vec<String>,
    pub flags: Flags,
    /// Whether an executable is run. The default is already applied.
    pub run: bool,
    /// `None` leaves the choice to the languages of the inputs.
    pub driver: Option<Driver>,
    pub allow_undefined: Vec<Pattern>,
}
