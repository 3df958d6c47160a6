//! The host side is tuned as gcc is. The device's inliner has a budget in the place of a threshold.

use super::Nvcc;
use crate::{
    model::{CallSite, Form, Language, Reason, Side, StepResult},
    toolchain::{
        Command, Compile,
        cuda::listing,
        files, flags,
        gcc::tuning::GccTuner,
        listing::Shown,
        tuning::{FlagChange, Maker, OptimiserOptions, Pass, Threshold, Tuner},
    },
};

const BUDGET: &str = "inline-budget";
const USUAL_BUDGET: i64 = 20_000;

pub struct NvccTuner;

impl Tuner for NvccTuner {
    fn list_options(&self, compile: &Compile) -> Option<Command> {
        let mut flags = flags::nvcc::for_host_compiler(&compile.flags);
        flags.retain(|flag| !flags::is_for_device_driver(flag));
        GccTuner.list_options(&Compile {
            language: Language::Cxx,
            flags,
            ..compile.clone()
        })
    }

    fn read_options(&self, listing: &StepResult) -> OptimiserOptions {
        GccTuner.read_options(listing)
    }

    fn list_passes(&self, compile: &Compile) -> Option<Command> {
        Some(GccTuner.list_passes(compile)?.spelt_by(&Nvcc))
    }

    fn read_passes(&self, listing: &StepResult) -> Vec<Pass> {
        GccTuner.read_passes(listing)
    }

    fn thresholds(
        &self,
        maker: Maker<'_>,
        side: Side,
        options: &OptimiserOptions,
        site: &CallSite,
    ) -> Vec<Threshold> {
        if side == Side::Host {
            return GccTuner.thresholds(maker, side, options, site);
        }
        if !matches!(site.reason, Reason::TooCostly | Reason::Profitable) {
            return Vec::new();
        }

        vec![Threshold {
            name: BUDGET.into(),
            value: maker.value_given(BUDGET).unwrap_or(USUAL_BUDGET),
            foreseen: None,
            setting: FlagChange::adding(["-Xcicc", &format!("--Xopt,-{BUDGET}=")]),
        }]
    }

    fn show(&self, maker: Maker<'_>, side: Side, form: Form) -> Option<Shown> {
        match (maker, side) {
            (Maker::Compile(compile), Side::Device) => show_device_code(compile, form),
            (Maker::Link(_), Side::Device) => None,
            (Maker::Compile(_), Side::Host) => {
                let mut shown = GccTuner.show(maker, side, form)?;
                let commands = shown.commands.into_iter();
                shown.commands = commands.map(|it| it.spelt_by(&Nvcc)).collect();
                Some(shown)
            }
            (Maker::Link(_), Side::Host) if form == Form::Asm => GccTuner.show(maker, side, form),
            (Maker::Link(_), Side::Host) => None,
        }
    }
}

fn show_device_code(compile: &Compile, form: Form) -> Option<Shown> {
    let writing = |phase: &str, file: &str| {
        let command = compile.of_source(compile.question(Side::Device).arg(phase));
        command.writing(file).spelt_by(&Nvcc)
    };
    match form {
        Form::Asm => {
            listing::machine_code(&compile.installation, writing("-cubin", listing::CUBIN))
        }
        Form::Ir => {
            let commands = vec![writing("-ptx", files::LISTING)];
            Some(Shown::printed(commands, listing::ptx))
        }
    }
}
