//! One target of a case into its link.

use super::{
    Planner, UnitPlan, Unsupported, compile_flags, contents, is_linked_natively, link_flags,
};
use crate::{
    model::{Driver, Language, Side, Target, TargetKind},
    toolchain::{Installation, LinkCommand, SmokeTest, hip_runtime},
};

pub struct TargetPlan<'a> {
    pub target: &'a Target,
    pub link: LinkCommand,
    pub smoke_test: Option<SmokeTest>,
}

impl<'a> Planner<'a, '_> {
    pub(super) fn target(
        &self,
        target: &'a Target,
        units: &[UnitPlan],
    ) -> Result<TargetPlan<'a>, Unsupported> {
        let installation = self.installation(self.toolchain)?;
        let contents = contents(self.case, target);
        let members: Vec<&UnitPlan> = units
            .iter()
            .filter(|unit| contents.contains(&*unit.name))
            .collect();
        let driver = choose_driver(installation, target, &members)?;
        require_own_intermediate_code(installation, driver, &members)?;
        let link = LinkCommand {
            installation: installation.clone(),
            kind: target.kind,
            driver,
            output: target.name.clone(),
            inputs: files_of(&target.inputs, units),
            libraries: files_of(&target.libraries, units),
            flags: self.flags_of_target(installation, driver, target, &members),
            gpu: self.settings.gpu.into(),
            lto: any_defers(&members, Side::Host),
            rdc: any_defers(&members, Side::Device),
        };
        if let Some(tool) = link.missing_tool() {
            return Err(Unsupported(format!("this toolchain has no {tool}")));
        }
        Ok(TargetPlan {
            target,
            smoke_test: self.smoke_test(target, &link),
            link,
        })
    }

    fn flags_of_target(
        &self,
        installation: &Installation,
        driver: Driver,
        target: &'a Target,
        members: &[&UnitPlan],
    ) -> Vec<String> {
        let mut layers = self.settings.shared(self.toolchain);
        layers.push(&target.flags);
        let mut flags = link_flags(&layers, installation, driver);
        if is_linked_natively(target) && self.has_shared_library_besides(target) {
            flags.insert(0, "-Wl,-rpath,.".into());
        }
        if driver != Driver::Hip && members.iter().any(|unit| self.uses_hip(unit)) {
            flags.push(hip_runtime::LIBRARY_FLAG.into());
        }
        flags
    }

    fn has_shared_library_besides(&self, target: &Target) -> bool {
        let mut targets = self.case.targets.iter();
        targets.any(|other| other.kind == TargetKind::Shared && other.name != target.name)
    }

    fn uses_hip(&self, unit: &UnitPlan) -> bool {
        unit.compile.language == Language::Hip
            || self.texts.includes_from(&unit.sight, hip_runtime::FOLDER)
    }

    fn smoke_test(&self, target: &Target, link: &LinkCommand) -> Option<SmokeTest> {
        if !is_linked_natively(target) {
            return None;
        }
        let given = self.settings.given(self.toolchain);
        Some(SmokeTest::linking(
            link,
            compile_flags(&given, &link.installation, link.driver.language()),
            link_flags(&given, &link.installation, link.driver),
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
    if driver != Driver::Hip || installation.hip.is_some() {
        return Ok(driver);
    }
    let needs_hip_driver = target.driver.is_some() || any_defers(members, Side::Device);
    if needs_hip_driver && is_linked_natively(target) {
        let family = installation.family;
        return Err(Unsupported(format!("{family} cannot link HIP device code")));
    }
    // Finished device code needs only the HIP runtime, which any driver can link.
    Ok(Driver::Cxx)
}

fn driver_by_language(members: &[&UnitPlan]) -> Driver {
    for language in [Language::Hip, Language::Cxx] {
        if members.iter().any(|unit| unit.compile.language == language) {
            return Driver::of(language);
        }
    }
    Driver::C
}

/// Only the compiler that wrote an LTO object or a bitcode module is sure to read it.
fn require_own_intermediate_code(
    installation: &Installation,
    driver: Driver,
    members: &[&UnitPlan],
) -> Result<(), Unsupported> {
    let linker = (installation.family_of(driver), &installation.version);
    for side in [Side::Host, Side::Device] {
        for unit in members {
            let writer = (unit.compile.family(), &unit.compile.installation.version);
            if defers(unit, side) && writer != linker {
                return Err(Unsupported(format!(
                    "{} holds the intermediate code of {}, which another compiler cannot link",
                    unit.name, unit.toolchain
                )));
            }
        }
    }
    Ok(())
}
