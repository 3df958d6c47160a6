//! One unit of a case into its compile.

use std::sync::LazyLock;

use regex::Regex;

use super::{IncludeClosure, Planner, Unsupported, contents, is_made_by_linker};
use crate::{
    input::forcing::may_force_inlining,
    model::{CaseUnit, Driver, Flags, Language, SPECIFIER_MACRO, Target, TargetKind},
    toolchain::{
        Compile, Installation, Precompiler, Prelude, SmokeTest, cuda, family, flags, hip_runtime,
    },
};

pub struct UnitPlan {
    /// As records and findings name it.
    pub name: String,
    pub toolchain: String,
    pub compile: Compile,
    pub sight: IncludeClosure,
    /// Whether a flag names a file outside the case, which could hold or include anything.
    pub sees_outside: bool,
    /// Whether the unit's own text hints at `always_inline`. It only chooses the cheaper way to ask.
    pub may_force: bool,
    /// False where it cannot spell a C++ body that serves only inlining.
    pub may_have_inline_bodies: bool,
    /// What the unit can take from a precompiled header, and how that is made.
    pub precompiled: Option<(&'static dyn Precompiler, Prelude)>,
    pub smoke_test: Option<SmokeTest>,
}

static INLINE_ONLY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"gnu_inline|extern\s+template").expect("a valid pattern"));

impl<'a> Planner<'a, '_> {
    pub(super) fn unit(&self, unit: &'a CaseUnit) -> Result<UnitPlan, Unsupported> {
        let toolchain = unit.toolchain.as_deref().unwrap_or(self.toolchain);
        let installation = self.installation(toolchain)?;
        let homes = self.targets_that_hold(unit);
        let own_targets = targets_that_name(unit, &homes);
        let layers = self.layers_of_flags(toolchain, unit, &own_targets);
        let language = self.language(unit, &layers, installation)?;
        if let Some(lack) = installation.lacks(language) {
            return Err(Unsupported(naming_unit(lack, unit, language)));
        }
        let bitcode = language == Language::Cl || has_kind(&homes, TargetKind::Bitcode);
        if bitcode {
            require_bitcode(installation, language, &homes)?;
        }

        let written = self.compile_flags(&layers, installation, language);
        let sight = self.texts.sight(&unit.path, &written);
        let sees_outside = written.iter().any(|flag| flags::reaches_outside(flag));
        let uses_hip = self.texts.includes_from(&sight, hip_runtime::FOLDER);
        let mut visible = self.texts.seen_texts(&sight);
        visible.extend(written.iter().map(String::as_str));

        let mut flags = flags_for_hip_headers(uses_hip, language);
        if let Some(driver) = &installation.cuda
            && language != Language::Cuda
            && self.texts.includes_from(&sight, cuda::HEADERS)
        {
            flags.extend(driver.header_flags());
        }
        if has_kind(&own_targets, TargetKind::Shared) {
            flags.push("-fPIC".into());
        }
        // A unit that cannot see the macro is the same in every variant.
        if let Some(specifier) = &self.settings.variant.specifier
            && (sees_outside || visible.iter().any(|text| may_name_specifier_macro(text)))
        {
            flags.push(format!("-D{SPECIFIER_MACRO}={specifier}"));
            visible.push(specifier);
        }
        flags.extend_from_slice(&written);

        let compile = Compile {
            installation: installation.clone(),
            language,
            source: unit.path.clone(),
            object: format!("{}.{}", unit.path, if bitcode { "bc" } else { "o" }),
            flags,
            gpu: self.gpu(Driver::of(language))?,
            bitcode,
        };
        if let Some(reason) = compile.compiler().refuses(&compile) {
            return Err(Unsupported(reason));
        }

        Ok(UnitPlan {
            name: unit.path.clone(),
            toolchain: toolchain.into(),
            may_force: visible.iter().any(may_force_inlining) || sees_outside,
            may_have_inline_bodies: visible.iter().any(|text| INLINE_ONLY.is_match(text))
                || sees_outside,
            precompiled: self.precompiled(&compile),
            smoke_test: Some(self.smoke_test_of_compile(toolchain, &compile, uses_hip)),
            compile,
            sight,
            sees_outside,
        })
    }

    fn smoke_test_of_compile(
        &self,
        toolchain: &str,
        compile: &Compile,
        uses_hip: bool,
    ) -> SmokeTest {
        let given = self.settings.given(toolchain);
        let mut flags = self.compile_flags(&given, &compile.installation, compile.language);
        flags.extend(flags_for_hip_headers(uses_hip, compile.language));
        SmokeTest::compiling(
            Compile {
                flags,
                ..compile.clone()
            },
            uses_hip,
        )
    }

    fn targets_that_hold(&self, unit: &CaseUnit) -> Vec<&'a Target> {
        let targets = self.settings.targets;
        targets
            .iter()
            .filter(|target| contents(targets, target).contains(&*unit.path))
            .collect()
    }

    /// In order.
    fn layers_of_flags(
        &self,
        toolchain: &str,
        unit: &'a CaseUnit,
        own_targets: &[&'a Target],
    ) -> Vec<&'a Flags> {
        let mut layers = self.settings.shared(toolchain);
        for target in own_targets {
            layers.extend([&target.flags, &target.variant_flags]);
        }
        layers.extend([&unit.flags, &unit.variant_flags]);
        layers
    }

    /// That of the extension, unless `-x` names another.
    fn language(
        &self,
        unit: &CaseUnit,
        layers: &[&Flags],
        installation: &Installation,
    ) -> Result<Language, Unsupported> {
        let written = self.compile_flags(layers, installation, unit.language);
        let Some(dialect) = flags::language(&written) else {
            return Ok(unit.language);
        };
        Language::of_dialect(dialect).ok_or_else(|| {
            Unsupported(format!(
                "linkfarm cannot build {} as `-x {dialect}`",
                unit.path
            ))
        })
    }

    fn precompiled(&self, compile: &Compile) -> Option<(&'static dyn Precompiler, Prelude)> {
        let precompiler = compile.compiler().precompiler(compile)?;
        if self
            .texts
            .starts_with(&compile.source, precompiler.runtime_header())
        {
            return Some((precompiler, Prelude::Runtime));
        }
        Some((precompiler, Prelude::Implicit))
    }
}

/// A target's flags, and a shared one's `-fPIC`, reach only the units that it names itself.
fn targets_that_name<'a>(unit: &CaseUnit, homes: &[&'a Target]) -> Vec<&'a Target> {
    let mut targets = homes.to_vec();
    targets.retain(|target| {
        target.inputs.contains(&unit.path) || target.libraries.contains(&unit.path)
    });
    targets
}

/// No default toolchain builds CUDA, so the reason says which file is in the way.
fn naming_unit(lack: String, unit: &CaseUnit, language: Language) -> String {
    if language == Language::Cuda {
        return format!("{lack}, and {} is CUDA", unit.path);
    }
    lack
}

fn flags_for_hip_headers(uses_hip: bool, language: Language) -> Vec<String> {
    if uses_hip && language != Language::Hip {
        return vec![hip_runtime::PLATFORM_FLAG.into()];
    }
    Vec::new()
}

fn has_kind(targets: &[&Target], kind: TargetKind) -> bool {
    targets.iter().any(|target| target.kind == kind)
}

/// Checks that a unit can be compiled to bitcode, and that all its targets can take that.
fn require_bitcode(
    installation: &Installation,
    language: Language,
    homes: &[&Target],
) -> Result<(), Unsupported> {
    let family = installation.family_of(Driver::of(language));
    if !family::about(family).emits_llvm_bitcode {
        return Err(Unsupported(format!("{family} cannot emit LLVM bitcode")));
    }
    if installation.is_dpcpp() {
        return Err(Unsupported("DPC++ refuses -emit-llvm".into()));
    }
    if language == Language::Asm {
        return Err(Unsupported("assembly cannot become LLVM bitcode".into()));
    }
    if homes.iter().any(|target| is_made_by_linker(target.kind)) {
        let reason = "a unit that is compiled to bitcode cannot be linked into a program or a shared library";
        return Err(Unsupported(reason.into()));
    }
    Ok(())
}

/// Token pasting could complete the name.
fn may_name_specifier_macro(text: &str) -> bool {
    text.contains("LF_")
}
