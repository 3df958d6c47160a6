//! Runs a program that holds device code, where a GPU is shown to be able to.
//!
//! Nothing that a GPU did is cached: the next run may meet another GPU, another driver or none.

use super::{
    Farm, Halt, Session, Setback, Toolchain,
    program::{self, Ending},
    session,
};
use crate::{
    engine::ExecTarget,
    input::case::{GpuTrial, TargetPlan},
    model::{Cell, Files, Gap, GpuVendor},
    sync::Once,
    toolchain::Command,
};

/// By the toolchain and the trial program's commands: the GPU's name, or why it is of no use.
pub(super) type Trials = Once<(String, Vec<Vec<String>>), Result<String, String>>;

/// `builder` is a session of the trial's toolchain. `files` hold the program.
pub async fn run(
    session: &mut Session<'_>,
    builder: &mut Session<'_>,
    plan: &TargetPlan<'_>,
    trial: &GpuTrial,
    files: &Files,
) -> Result<Ending, Halt> {
    let name = &plan.target.name;
    let mut command = plan.link.run();
    if let Some(gap) = program::forbidden(session, name) {
        return Ok(Ending::NotRun(gap));
    }
    let (farm, site) = (session.farm, &session.toolchain.site);
    let has_gpu = farm.engine.has_gpu(site, trial.vendor).await?;
    if !has_gpu && !plan.runs {
        let why = why_not_run(trial.vendor, site);
        return Ok(Ending::NotRun(Gap::not_tried(Gap::RUN, name, why)));
    }
    session.cacheable = false;
    command.gpu = has_gpu.then_some(trial.vendor);
    // The case says that this program does without a GPU.
    if plan.runs {
        return program::run(session, &command, name, files).await;
    }

    let lines = trial.build.commands.iter().map(|it| it.argv.clone());
    let key = (session.toolchain.name.clone(), lines.collect());
    let known = farm.gpu_trials.slot(key);
    let gpu = match known
        .get_or_try_init(|| try_gpu(session, builder, trial))
        .await?
    {
        Ok(gpu) => gpu,
        Err(why) => {
            let why = format!("it holds device code, and was not run: {why}");
            return Ok(Ending::NotRun(Gap::not_tried(Gap::RUN, name, why)));
        }
    };
    let mut ending = program::run(session, &command, name, files).await?;
    if let Ending::Failed(failure) = &mut ending {
        // Others may use the GPU too, and take all its memory.
        if let Err(why) = try_gpu(session, builder, trial).await? {
            return Err(Halt::Indeterminate(format!(
                "the GPU stopped working: {why}"
            )));
        }
        failure.reason += &format!(" (on {gpu})");
    }
    Ok(ending)
}

/// Builds a kernel that is known to be sound, and launches it. Gives the GPU's name, or what went wrong.
async fn try_gpu(
    session: &mut Session<'_>,
    builder: &mut Session<'_>,
    trial: &GpuTrial,
) -> Result<Result<String, String>, Halt> {
    let mut files = trial.build.files.clone();
    match builder.run_all(&trial.build.commands, &mut files).await {
        Ok(_) => {}
        Err(Setback::Failed(reason)) => {
            let why = format!("even a trial kernel does not build this way: {reason}");
            return Ok(Err(why));
        }
        Err(Setback::Halted(halt)) => return Err(halt),
    }
    let command = Command {
        gpu: Some(trial.vendor),
        ..trial.build.run()
    };
    let result = session.run_unlogged(&command, &files).await?;
    let said = result.stdout.text().trim().to_owned();
    Ok(match session::failure(&command, &result)? {
        None => Ok(said),
        Some(failure) => {
            let cause = if said.is_empty() {
                failure.reason
            } else {
                said
            };
            Err(format!(
                "even a trial kernel for {} fails ({cause})",
                trial.gpu
            ))
        }
    })
}

fn why_not_run(vendor: GpuVendor, site: &ExecTarget) -> String {
    let needed = match (vendor, site) {
        (GpuVendor::Nvidia, ExecTarget::Host) => "an NVIDIA GPU and its driver",
        (GpuVendor::Nvidia, _) => "an NVIDIA GPU, its driver and the NVIDIA Container Toolkit",
        (GpuVendor::Amd, _) => "an AMD GPU and the amdgpu driver",
    };
    format!("it holds device code, and running it needs {needed}")
}

impl Farm {
    /// Whether a program of this cell was left unrun for want of a GPU, and there is one now.
    pub(super) async fn has_gained_gpu(
        &self,
        cell: &Cell,
        toolchain: &Toolchain,
    ) -> Result<bool, Halt> {
        for vendor in [GpuVendor::Nvidia, GpuVendor::Amd] {
            let why = why_not_run(vendor, &toolchain.site);
            if cell.gaps.iter().any(|gap| gap.why == why)
                && self.engine.has_gpu(&toolchain.site, vendor).await?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
