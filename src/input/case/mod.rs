//! A cell into the compiles and links that build it.
//!
//! A step holds nothing that cannot change its result, so cells that need the same work ask for equal
//! steps, and the engine runs those once.

mod settings;
mod smoke_test;
mod sources;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, LazyLock},
};

use regex::Regex;

pub use self::{
    settings::Settings,
    smoke_test::SmokeTest,
    sources::{CaseSources, IncludeClosure},
};
use crate::{
    model::{
        Case, CaseUnit, Driver, Family, Flags, Language, SPECIFIER_MACRO, Side, Target, TargetKind,
    },
    toolchain::{Compile, Compiler, Link, flags, precompiled, precompiled::Prelude},
};

pub struct Plan<'a> {
    pub units: Vec<UnitPlan>,
    pub targets: Vec<TargetPlan<'a>>,
}

pub struct UnitPlan {
    /// As records and findings name it.
    pub name: String,
    pub toolchain: String,
    pub compile: Compile,
    pub sight: IncludeClosure,
    /// False where nothing that the unit sees could spell `always_inline` or `gnu_inline`.
    pub may_force: bool,
    /// False where it cannot spell a C++ body that serves only inlining.
    pub may_have_inline_bodies: bool,
    /// What the unit can take from a precompiled header.
    pub precompiled: Option<Prelude>,
    pub smoke_test: Option<SmokeTest>,
}

pub struct TargetPlan<'a> {
    pub target: &'a Target,
    pub link: Link,
    pub smoke_test: Option<SmokeTest>,
}

/// Why a toolchain cannot do a cell.
pub struct Unsupported(pub String);

static FORCING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)(always|force|strong|gnu|extern)_?inline").expect("a valid pattern")
});

static INLINE_ONLY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"gnu_inline|extern\s+template").expect("a valid pattern"));

struct Planner<'a, 'b> {
    settings: &'b Settings<'a>,
    case: &'a Case,
    texts: &'b CaseSources,
    toolchain: &'b str,
    compilers: &'b BTreeMap<String, Arc<Compiler>>,
}

/// `compilers` holds the cell's toolchain and those that the case's units name.
pub fn plan<'a>(
    settings: &Settings<'a>,
    texts: &CaseSources,
    toolchain: &str,
    compilers: &BTreeMap<String, Arc<Compiler>>,
) -> Result<Plan<'a>, Unsupported> {
    let planner = Planner {
        settings,
        case: settings.case,
        texts,
        toolchain,
        compilers,
    };
    let units = planner
        .case
        .units
        .iter()
        .map(|unit| planner.unit(unit))
        .collect::<Result<Vec<_>, _>>()?;
    let targets = planner
        .case
        .targets
        .iter()
        .map(|target| planner.target(target, &units));
    Ok(Plan {
        targets: targets.collect::<Result<_, _>>()?,
        units,
    })
}

/// The units whose code can end up in a target: its own, and those of its archives and bitcode.
fn contents<'a>(case: &'a Case, target: &'a Target) -> BTreeSet<&'a str> {
    let mut names: BTreeSet<&str> = BTreeSet::from([&*target.name]);
    // A target's inputs come before it.
    for inner in case.targets.iter().rev() {
        let is_absorbed = matches!(inner.kind, TargetKind::Archive | TargetKind::Bitcode);
        if names.contains(&*inner.name) && (is_absorbed || inner.name == target.name) {
            names.extend(
                inner
                    .inputs
                    .iter()
                    .chain(&inner.libraries)
                    .map(String::as_str),
            );
        }
    }
    names
}

fn compile_flags(layers: &[&Flags], compiler: &Compiler, language: Language) -> Vec<String> {
    let family = compiler.family_of(Driver::of(language));
    let flags = layers
        .iter()
        .flat_map(|layer| layer.for_compile(family, language));
    with_level(
        flags
            .filter(|flag| language == Language::Hip || !flags::is_for_hip(flag))
            .cloned()
            .collect(),
    )
}

/// hipcc and OpenCL would otherwise optimise.
fn with_level(mut flags: Vec<String>) -> Vec<String> {
    if !flags.iter().any(|flag| flag.starts_with("-O")) {
        flags.insert(0, "-O0".into());
    }
    flags
}

impl<'a> Planner<'a, '_> {
    fn compiler(&self, toolchain: &str) -> Result<&Arc<Compiler>, Unsupported> {
        self.compilers
            .get(toolchain)
            .ok_or_else(|| Unsupported(format!("there is no toolchain `{toolchain}`")))
    }

    fn unit(&self, unit: &CaseUnit) -> Result<UnitPlan, Unsupported> {
        let toolchain = unit.toolchain.as_deref().unwrap_or(self.toolchain);
        let compiler = self.compiler(toolchain)?;
        let homes: Vec<_> = self
            .case
            .targets
            .iter()
            .filter(|t| contents(self.case, t).contains(&*unit.path))
            .collect();
        let is_in = |kind| homes.iter().any(|target| target.kind == kind);
        let bitcode = is_in(TargetKind::Bitcode) || unit.language == Language::Cl;
        let lack = match compiler.lacks(unit.language) {
            None if bitcode && compiler.family_of(Driver::of(unit.language)) == Family::Gcc => {
                Some("gcc cannot emit LLVM bitcode")
            }
            None if bitcode && (is_in(TargetKind::Shared) || is_in(TargetKind::Executable)) => {
                Some(
                    "a unit that is compiled to bitcode cannot be linked into a program or a shared library",
                )
            }
            lack => lack,
        };
        if let Some(lack) = lack {
            return Err(Unsupported(lack.into()));
        }

        let direct = homes
            .iter()
            .filter(|t| t.inputs.contains(&unit.path) || t.libraries.contains(&unit.path));
        let mut layers = self.settings.shared(toolchain);
        layers.extend(direct.map(|target| &target.flags).chain([&unit.flags]));
        let written = compile_flags(&layers, compiler, unit.language);
        let sight = self.texts.sight(&unit.path, &written);
        let sees = |holds: &dyn Fn(&str) -> bool| {
            written.iter().any(|f| holds(f)) || self.texts.any(&sight, holds)
        };
        let uses_hip = self.texts.includes_from(&sight, "hip/");

        let platform = (uses_hip && unit.language != Language::Hip)
            .then(|| "-D__HIP_PLATFORM_AMD__".to_owned());
        let mut flags: Vec<String> = platform.iter().cloned().collect();
        flags.extend(is_in(TargetKind::Shared).then(|| "-fPIC".into()));
        // A unit that cannot see the macro is the same in every variant. Token pasting could complete its name.
        let sees_macro =
            sees(&|text| text.contains("LF_")) || written.iter().any(|f| flags::reaches_outside(f));
        let specifier = self
            .settings
            .variant
            .specifier
            .as_ref()
            .filter(|_| sees_macro);
        flags.extend(specifier.map(|specifier| format!("-D{SPECIFIER_MACRO}={specifier}")));
        let may_force =
            specifier.is_some_and(|s| FORCING.is_match(s)) || sees(&|text| FORCING.is_match(text));
        flags.extend_from_slice(&written);

        let compile = Compile {
            compiler: compiler.clone(),
            language: unit.language,
            source: unit.path.clone(),
            object: format!("{}.{}", unit.path, if bitcode { "bc" } else { "o" }),
            flags,
            gpu: self.settings.gpu.into(),
            bitcode,
        };
        let mut given = compile_flags(&self.settings.given(toolchain), compiler, unit.language);
        given.extend(platform);
        Ok(UnitPlan {
            name: unit.path.clone(),
            toolchain: toolchain.into(),
            may_force,
            may_have_inline_bodies: specifier.is_some_and(|s| INLINE_ONLY.is_match(s))
                || sees(&|text| INLINE_ONLY.is_match(text)),
            precompiled: precompiled::suits(&compile).then(|| {
                match self.texts.starts_with(&unit.path, precompiled::HEADER) {
                    true => Prelude::Runtime,
                    false => Prelude::Implicit,
                }
            }),
            smoke_test: Some(SmokeTest::compiling(
                Compile {
                    flags: given,
                    ..compile.clone()
                },
                uses_hip,
            )),
            compile,
            sight,
        })
    }

    fn target(
        &self,
        target: &'a Target,
        units: &[UnitPlan],
    ) -> Result<TargetPlan<'a>, Unsupported> {
        let compiler = self.compiler(self.toolchain)?;
        let contents = contents(self.case, target);
        let members: Vec<_> = units
            .iter()
            .filter(|unit| contents.contains(&*unit.name))
            .collect();
        let has = |language| members.iter().any(|unit| unit.compile.language == language);
        let deferring = |side| {
            members
                .iter()
                .filter(move |u| u.compile.sides().contains(&side) && u.compile.defers(side))
        };
        let is_native = matches!(target.kind, TargetKind::Executable | TargetKind::Shared);
        let rdc = deferring(Side::Device).next().is_some();

        let by_language = if has(Language::Hip) {
            Driver::Hip
        } else if has(Language::Cxx) {
            Driver::Cxx
        } else {
            Driver::C
        };
        let driver = match target.driver.unwrap_or(by_language) {
            // Finished device code needs only the HIP runtime, which any driver can link.
            Driver::Hip
                if compiler.hip.is_none() && is_native && (rdc || target.driver.is_some()) =>
            {
                return Err(Unsupported("gcc cannot link HIP device code".into()));
            }
            Driver::Hip if compiler.hip.is_none() => Driver::Cxx,
            driver => driver,
        };
        // Only the compiler that wrote an LTO object or a bitcode module is sure to read it.
        let family = compiler.family_of(driver);
        let is_foreign = |unit: &&&UnitPlan| {
            unit.compile.family() != family || unit.compile.compiler.version != compiler.version
        };
        if let Some(unit) = deferring(Side::Host)
            .chain(deferring(Side::Device))
            .find(is_foreign)
        {
            let reason = format!(
                "{} holds the intermediate code of {}, which another compiler cannot link",
                unit.name, unit.toolchain
            );
            return Err(Unsupported(reason));
        }

        let link_flags = |layers: &[&Flags]| {
            let flags = layers.iter().flat_map(|layer| layer.for_link(family));
            with_level(
                flags
                    .filter(|flag| driver == Driver::Hip || !flags::is_for_hip(flag))
                    .cloned()
                    .collect(),
            )
        };
        let mut flags =
            link_flags(&[self.settings.shared(self.toolchain), vec![&target.flags]].concat());
        if is_native
            && self
                .case
                .targets
                .iter()
                .any(|other| other.kind == TargetKind::Shared && other.name != target.name)
        {
            flags.insert(0, "-Wl,-rpath,.".into());
        }
        let uses_hip = has(Language::Hip)
            || members
                .iter()
                .any(|unit| self.texts.includes_from(&unit.sight, "hip/"));
        flags.extend((uses_hip && driver != Driver::Hip).then(|| "-lamdhip64".into()));

        let file = |name: &String| {
            units
                .iter()
                .find(|unit| unit.name == *name)
                .map_or(name, |u| &u.compile.object)
                .clone()
        };
        let link = Link {
            compiler: compiler.clone(),
            kind: target.kind,
            driver,
            output: target.name.clone(),
            inputs: target.inputs.iter().map(file).collect(),
            libraries: target.libraries.iter().map(file).collect(),
            flags,
            gpu: self.settings.gpu.into(),
            lto: deferring(Side::Host).next().is_some(),
            rdc,
        };
        if let Some(tool) = link.missing_tool() {
            return Err(Unsupported(format!("this toolchain has no {tool}")));
        }
        let given = self.settings.given(self.toolchain);
        let smoke_test = is_native.then(|| {
            SmokeTest::linking(
                &link,
                compile_flags(&given, compiler, driver.language()),
                link_flags(&given),
            )
        });
        Ok(TargetPlan {
            target,
            link,
            smoke_test,
        })
    }
}
