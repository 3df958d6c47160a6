//! A cell into the compiles and links that build it.
//!
//! A step holds nothing that cannot change its result, so cells that need the same work ask for equal
//! steps, and the engine runs those once.

mod gpu_trial;
mod needs;
mod settings;
mod sources;
mod target;
mod unit;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

pub use self::{
    gpu_trial::GpuTrial,
    settings::Settings,
    sources::{CaseSources, IncludeClosure},
    target::TargetPlan,
    unit::UnitPlan,
};
use crate::{
    input::response_files,
    model::{Case, Driver, Flags, Language, Target, TargetKind},
    toolchain::{Installation, cuda, flags},
};

pub struct Plan<'a> {
    pub units: Vec<UnitPlan>,
    pub targets: Vec<TargetPlan<'a>>,
}

/// Why a toolchain cannot do a cell.
pub struct Unsupported(pub String);

struct Planner<'a, 'b> {
    settings: &'b Settings<'a>,
    case: &'a Case,
    texts: &'b CaseSources,
    toolchain: &'b str,
    installations: &'b BTreeMap<String, Arc<Installation>>,
}

/// `installations` holds the cell's toolchain and those that the case's units name.
pub fn plan<'a>(
    settings: &Settings<'a>,
    texts: &CaseSources,
    toolchain: &str,
    installations: &BTreeMap<String, Arc<Installation>>,
) -> Result<Plan<'a>, Unsupported> {
    let case = settings.case;
    let planner = Planner {
        settings,
        case,
        texts,
        toolchain,
        installations,
    };
    planner.check_cpus()?;
    planner.check_sycl()?;
    let mut units = Vec::new();
    for unit in settings.units {
        units.push(planner.unit(unit)?);
    }
    planner.check_use_of_nvcc(&units)?;
    let mut targets = Vec::new();
    for target in settings.targets {
        targets.push(planner.target(target, &units)?);
    }
    Ok(Plan { units, targets })
}

impl Planner<'_, '_> {
    fn installation(&self, toolchain: &str) -> Result<&Arc<Installation>, Unsupported> {
        self.installations
            .get(toolchain)
            .ok_or_else(|| Unsupported(format!("there is no toolchain `{toolchain}`")))
    }

    fn compile_flags(
        &self,
        layers: &[&Flags],
        installation: &Installation,
        language: Language,
    ) -> Vec<String> {
        let driver = Driver::of(language);
        let family = installation.family_of(driver);
        let written = layers
            .iter()
            .flat_map(|layer| layer.for_compile(family, language));
        let written = response_files::expanded(written, &self.case.files);
        fit_for_driver(written, installation, driver)
    }

    fn link_flags(
        &self,
        layers: &[&Flags],
        installation: &Installation,
        driver: Driver,
    ) -> Vec<String> {
        let family = installation.family_of(driver);
        let written = layers.iter().flat_map(|layer| layer.for_link(family));
        let written = response_files::expanded(written, &self.case.files);
        // It speaks of the sources, and would have the driver compile the objects.
        let mut written = flags::without_language(&written);
        // A C driver links no C++ library, and warns of the flag that chooses one.
        if driver == Driver::C {
            written.retain(|flag| !flags::chooses_cxx_library(flag));
        }
        fit_for_driver(written, installation, driver)
    }

    /// The GPU that the profiles name, or else the usual one for the driver.
    fn gpu(&self, driver: Driver) -> Result<String, Unsupported> {
        match (driver, self.settings.named_gpu) {
            (Driver::Cuda, None) => Ok(cuda::DEFAULT_GPU.into()),
            (Driver::Cuda, Some(gpu)) if !cuda::is_gpu(gpu) => {
                Err(Unsupported(format!("CUDA cannot be built for {gpu}")))
            }
            (Driver::Hip, Some(gpu)) if cuda::is_gpu(gpu) => {
                Err(Unsupported(format!("HIP cannot be built for {gpu}")))
            }
            _ => Ok(self.settings.gpu.into()),
        }
    }
}

/// The units whose code can end up in a target: its own, and those of its archives and bitcode.
fn contents<'a>(targets: &'a [Target], target: &'a Target) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::from([&*target.name]);
    // A target's inputs come before it.
    for inner in targets.iter().rev() {
        if !names.contains(&*inner.name) {
            continue;
        }
        if inner.name == target.name || !is_made_by_linker(inner.kind) {
            let inputs = inner.inputs.iter().chain(&inner.libraries);
            names.extend(inputs.map(String::as_str));
        }
    }
    names
}

/// The other kinds pass their code on to whatever takes them.
pub fn is_made_by_linker(kind: TargetKind) -> bool {
    matches!(kind, TargetKind::Executable | TargetKind::Shared)
}

fn fit_for_driver(
    mut written: Vec<String>,
    installation: &Installation,
    driver: Driver,
) -> Vec<String> {
    if !driver.language().has_two_sides() {
        if installation.cuda.is_some() {
            written = flags::nvcc::for_host_compiler(&written);
        }
        written.retain(|flag| !flags::is_for_device_driver(flag));
    }
    // hipcc and OpenCL would otherwise optimise.
    if !flags::parse(&written).any(|option| option.name.starts_with("-O")) {
        written.insert(0, "-O0".into());
    }
    written
}
