//! Whether a cell's toolchains suit its case: by their CPU, and by what they are for.

use super::{Planner, UnitPlan, Unsupported};
use crate::{
    model::{Language, cpu_of_triple, text::and_list},
    toolchain::flags,
};

impl Planner<'_, '_> {
    pub(super) fn check_cpus(&self) -> Result<(), Unsupported> {
        let own = self.cpu_of(self.toolchain)?;
        let needed = &self.case.needs.cpus;
        if !needed.is_empty() && !needed.contains(&own) {
            return Err(Unsupported(format!(
                "the case is for {}, and this toolchain builds for {own}",
                and_list(needed)
            )));
        }
        let units = self.settings.units.iter();
        for name in units.filter_map(|unit| unit.toolchain.as_ref()) {
            let other = self.cpu_of(name)?;
            if other != own {
                return Err(Unsupported(format!(
                    "a unit comes from {name}, which builds for {other} and not for {own}"
                )));
            }
        }
        Ok(())
    }

    /// Such a cell would be the host compiler's, under nvcc's name and version.
    pub(super) fn check_use_of_nvcc(&self, units: &[UnitPlan]) -> Result<(), Unsupported> {
        let installation = self.installation(self.toolchain)?;
        let is_host_compiler_alone = installation.shown_as().0 != installation.family
            && !units.iter().any(|unit| self.uses_cuda(unit));
        if is_host_compiler_alone {
            let reason = "the case has no CUDA, and nvcc would only hand it to its host compiler";
            return Err(Unsupported(reason.into()));
        }
        Ok(())
    }

    /// A recent clang takes `-fsycl` too, and has neither the headers nor the runtime.
    pub(super) fn check_sycl(&self) -> Result<(), Unsupported> {
        if !self.case.needs.sycl || self.installation(self.toolchain)?.is_dpcpp() {
            return Ok(());
        }
        Err(Unsupported(
            "the case is SYCL, which takes Intel's DPC++, such as `--toolchain dpcpp-2025`".into(),
        ))
    }

    /// A target among the flags overrides what the probe found.
    fn cpu_of(&self, toolchain: &str) -> Result<String, Unsupported> {
        let installation = self.installation(toolchain)?;
        let layers = self.settings.shared(toolchain);
        let words = self.compile_flags(&layers, installation, Language::Cxx);
        let triple = flags::target(&words).unwrap_or(&installation.triple);
        Ok(cpu_of_triple(triple).into())
    }
}
