//! One target of a case into its link.

use std::collections::BTreeSet;

use super::{GpuTrial, Planner, UnitPlan, Unsupported, contents, is_made_by_linker};
use crate::{
    model::{Driver, Flags, Language, Side, Target, TargetKind},
    toolchain::{
        Installation, LinkCommand, SmokeTest, cuda, hip_runtime, linker, linker::Argument,
    },
};

#[derive(Clone)]
pub struct TargetPlan<'a> {
    pub target: &'a Target,
    pub link: LinkCommand,
    /// The earlier targets that the link takes through a flag, such as `-lNAME`.
    pub named_by_flags: Vec<String>,
    /// Whether it is a program that is to be run, with or without a GPU.
    pub runs: bool,
    /// Of a program with device code that is to be run, or would be on a GPU.
    pub gpu_trial: Option<GpuTrial>,
    /// Whether its sources may call the HIP runtime, which its driver does not link unasked.
    may_need_hip_runtime: bool,
    /// The same for the CUDA runtime.
    may_need_cuda_runtime: bool,
    /// Says which member holds the intermediate code of another compiler, if one does.
    pub foreign_code: Option<String>,
    pub smoke_test: Option<SmokeTest>,
}

impl TargetPlan<'_> {
    /// The plan once the objects show whether they call a GPU's runtime. An include alone does not, since
    /// it may stand in an `#if`.
    pub fn with_runtime(&self, calls_runtime: bool) -> Self {
        let mut plan = self.clone();
        if self.may_need_hip_runtime && calls_runtime {
            plan.link.flags.push(hip_runtime::LIBRARY_FLAG.into());
        }
        if let Some(cuda) = &self.link.installation.cuda
            && self.may_need_cuda_runtime
            && calls_runtime
        {
            plan.link.flags.extend(cuda.runtime_flags());
        }
        plan
    }
}

impl<'a> Planner<'a, '_> {
    pub(super) fn target(
        &self,
        target: &'a Target,
        units: &[UnitPlan],
    ) -> Result<TargetPlan<'a>, Unsupported> {
        let installation = self.installation(self.toolchain)?;
        let named_by_flags = self.targets_named_by_flags(installation, target);
        let members = self.members(target, &named_by_flags, units);
        let driver = choose_driver(installation, target, &members)?;
        require_cxx_driver(installation, target, driver)?;
        let link = LinkCommand {
            installation: installation.clone(),
            kind: target.kind,
            driver,
            output: target.name.clone(),
            inputs: files_of(&target.inputs, units),
            placed_flags: target.placed_flags.clone(),
            libraries: files_of(&target.libraries, units),
            flags: self.flags_of_target(installation, driver, target),
            gpu: self.gpu(driver)?,
            lto: any_defers(&members, Side::Host),
            rdc: members
                .iter()
                .any(|unit| unit.compile.has_relocatable_code()),
        };
        if is_made_by_linker(target.kind)
            && let Some(reason) = link.compiler().refuses_link(&link)
        {
            return Err(Unsupported(reason));
        }
        if let Some(tool) = link.missing_tool() {
            return Err(Unsupported(format!("this toolchain has no {tool}")));
        }
        Ok(TargetPlan {
            target,
            gpu_trial: self.gpu_trial_of(target, &link, &members, units),
            named_by_flags: named_by_flags.iter().map(|it| it.name.clone()).collect(),
            runs: target.run
                && !members
                    .iter()
                    .any(|unit| has_device_code_only_by_flag(unit)),
            may_need_hip_runtime: driver != Driver::Hip
                && members.iter().any(|unit| self.uses_hip(unit)),
            may_need_cuda_runtime: driver != Driver::Cuda
                && members.iter().any(|unit| self.uses_cuda(unit)),
            foreign_code: foreign_code(&link, &members),
            smoke_test: self.smoke_test(target, &link),
            link,
        })
    }

    /// The units whose code can end up in a target, also through an archive that a flag names.
    fn members<'u>(
        &self,
        target: &'a Target,
        named_by_flags: &[&'a Target],
        units: &'u [UnitPlan],
    ) -> Vec<&'u UnitPlan> {
        let mut held = contents(self.settings.targets, target);
        for archive in named_by_flags
            .iter()
            .filter(|it| !is_made_by_linker(it.kind))
        {
            held.extend(contents(self.settings.targets, archive));
        }
        units
            .iter()
            .filter(|unit| held.contains(&*unit.name))
            .collect()
    }

    fn gpu_trial_of(
        &self,
        target: &Target,
        link: &LinkCommand,
        members: &[&UnitPlan],
        units: &[UnitPlan],
    ) -> Option<GpuTrial> {
        if target.needs_gpu {
            // A program's device code may all be in its shared libraries.
            let own = self.gpu_trial(link, members);
            return own.or_else(|| self.gpu_trial(link, &Vec::from_iter(units)));
        }
        if !target.run {
            return None;
        }
        self.gpu_trial(link, members)
    }

    fn layers_of_link(&self, target: &'a Target) -> Vec<&'a Flags> {
        let mut layers = self.settings.shared(self.toolchain);
        layers.extend([&target.flags, &target.variant_flags]);
        layers
    }

    fn targets_named_by_flags(
        &self,
        installation: &Installation,
        target: &'a Target,
    ) -> Vec<&'a Target> {
        if !is_made_by_linker(target.kind) {
            return Vec::new();
        }
        let mut flags = self.link_flags(&self.layers_of_link(target), installation, Driver::C);
        flags.extend(
            target
                .placed_flags
                .iter()
                .flat_map(|placed| placed.words.clone()),
        );
        let mut names = Vec::new();
        for argument in linker::arguments_of(&flags) {
            match argument {
                Argument::File(path) => names.push(path.trim_start_matches("./").to_owned()),
                Argument::Library(name) => names.extend(linker::library_file_names(&name, false)),
                _ => {}
            }
        }
        let targets = self.settings.targets.iter();
        let earlier = targets.take_while(|other| other.name != target.name);
        earlier
            .filter(|other| names.contains(&other.name))
            .collect()
    }

    fn flags_of_target(
        &self,
        installation: &Installation,
        driver: Driver,
        target: &'a Target,
    ) -> Vec<String> {
        let mut flags = self.link_flags(&self.layers_of_link(target), installation, driver);
        for folder in self.folders_of_built_libraries(target) {
            flags.insert(0, format!("-Wl,-rpath,{folder}"));
        }
        if is_made_by_linker(target.kind) && self.has_shared_library_besides(target) {
            flags.insert(0, "-Wl,-rpath,.".into());
        }
        flags
    }

    /// Of the shared libraries among the inputs that the case holds ready built.
    fn folders_of_built_libraries(&self, target: &'a Target) -> BTreeSet<&'a str> {
        let mut folders = BTreeSet::new();
        for input in &target.inputs {
            let (folder, name) = input.rsplit_once('/').unwrap_or((".", input));
            let is_library = name.ends_with(".so") || name.contains(".so.");
            if is_library && self.case.files.contains_key(input) {
                folders.insert(folder);
            }
        }
        folders
    }

    fn has_shared_library_besides(&self, target: &Target) -> bool {
        let mut targets = self.settings.targets.iter();
        targets.any(|other| other.kind == TargetKind::Shared && other.name != target.name)
    }

    fn uses_hip(&self, unit: &UnitPlan) -> bool {
        unit.compile.language == Language::Hip
            || self.texts.includes_from(&unit.sight, hip_runtime::FOLDER)
    }

    pub(super) fn uses_cuda(&self, unit: &UnitPlan) -> bool {
        unit.compile.language == Language::Cuda
            || self.texts.includes_from(&unit.sight, cuda::HEADERS)
    }

    fn smoke_test(&self, target: &Target, link: &LinkCommand) -> Option<SmokeTest> {
        if !is_made_by_linker(target.kind) {
            return None;
        }
        let given = self.settings.given(self.toolchain);
        Some(SmokeTest::linking(
            link,
            self.compile_flags(&given, &link.installation, link.driver.language()),
            self.link_flags(&given, &link.installation, link.driver),
        ))
    }
}

/// The file that each unit or earlier target is.
fn files_of(names: &[String], units: &[UnitPlan]) -> Vec<String> {
    let mut files = Vec::new();
    for name in names {
        match units.iter().find(|unit| unit.name == *name) {
            Some(unit) => files.push(unit.compile.object.clone()),
            None => files.push(name.clone()),
        }
    }
    files
}

fn defers(unit: &UnitPlan, side: Side) -> bool {
    unit.compile.sides().contains(&side) && unit.compile.defers(side)
}

fn any_defers(members: &[&UnitPlan], side: Side) -> bool {
    members.iter().any(|unit| defers(unit, side))
}

fn choose_driver(
    installation: &Installation,
    target: &Target,
    members: &[&UnitPlan],
) -> Result<Driver, Unsupported> {
    let driver = target.driver.unwrap_or_else(|| driver_by_language(members));
    let has_cuda = members
        .iter()
        .any(|unit| unit.compile.language == Language::Cuda);
    if (driver == Driver::Cuda || has_cuda) && installation.cuda.is_none() {
        let reason = "this toolchain has no CUDA runtime to link";
        return Err(Unsupported(reason.into()));
    }
    if driver != Driver::Hip || installation.hip.is_some() {
        return Ok(driver);
    }
    let needs_hip_driver = target.driver.is_some() || any_defers(members, Side::Device);
    if needs_hip_driver && is_made_by_linker(target.kind) {
        let family = installation.family;
        return Err(Unsupported(format!("{family} cannot link HIP device code")));
    }
    // Finished device code needs only the HIP runtime, which any driver can link.
    Ok(Driver::Cxx)
}

fn driver_by_language(members: &[&UnitPlan]) -> Driver {
    for language in [Language::Hip, Language::Cuda, Language::Cxx] {
        if members.iter().any(|unit| unit.compile.language == language) {
            return Driver::of(language);
        }
    }
    Driver::C
}

fn foreign_code(link: &LinkCommand, members: &[&UnitPlan]) -> Option<String> {
    let linker = (
        link.installation.family_of(link.driver),
        &link.installation.version,
    );
    let unit = members.iter().find(|unit| {
        let writer = (unit.compile.family(), &unit.compile.installation.version);
        writer != linker && (defers(unit, Side::Host) || defers(unit, Side::Device))
    })?;
    Some(format!(
        "{} holds the intermediate code of {}",
        unit.name, unit.toolchain
    ))
}

/// A C driver would leave out the C++ library, and the case would take the blame.
fn require_cxx_driver(
    installation: &Installation,
    target: &Target,
    driver: Driver,
) -> Result<(), Unsupported> {
    if driver != Driver::Cxx || installation.links_cxx || !is_made_by_linker(target.kind) {
        return Ok(());
    }
    Err(Unsupported(format!(
        "no C++ driver was found beside {}: name one as the toolchain's `cxx`",
        installation.cc
    )))
}

/// It needs a GPU as a `.hip` or `.cu` unit does, though the case could not tell from its name.
fn has_device_code_only_by_flag(unit: &UnitPlan) -> bool {
    unit.compile.language.has_two_sides()
        && !Language::of(&unit.name).is_some_and(Language::has_two_sides)
}
