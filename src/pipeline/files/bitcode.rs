//! Finds an LLVM that can read a module of bitcode, whose writer is not known.

use std::cmp::Reverse;

use crate::{
    binary::llvm::ir::Ir,
    engine::ExecTarget,
    model::{Blob, Files, Source, StepResult, ToolchainSpec},
    pipeline::Farm,
    toolchain::{Command, files, llvm_tools, written_ir},
};

/// The toolchain that is built if none at hand can read a module.
const NEWEST_LLVM: &str = "clang-upstream";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{reader} cannot read its bitcode: {cause}")]
    Refused { reader: String, cause: String },
    #[error("it holds LLVM bitcode, and nothing here can read that: {0}")]
    NoReader(String),
}

fn no_reader(cause: impl ToString) -> Error {
    Error::NoReader(cause.to_string())
}

/// Tries the LLVM on this machine, then the images that are there, and only then builds one.
/// `reader` is the toolchain to use, if the user named one.
pub async fn read(farm: &Farm, bitcode: Blob, reader: Option<&str>) -> Result<Ir, Error> {
    let inputs = Files::from([(files::BITCODE.into(), bitcode)]);
    if let Some(name) = reader {
        return read_in(farm, name, &inputs).await;
    }
    let mut refusal = None;
    match read_on_host(farm, &inputs).await {
        Ok(ir) => return Ok(ir),
        Err(error @ Error::Refused { .. }) => refusal = Some(error),
        Err(Error::NoReader(_)) => {}
    }
    for (name, spec) in images_by_promise(farm) {
        match farm.engine.find_image(spec).await {
            Ok(Some(_)) => {}
            Ok(None) => continue,
            Err(error) => {
                return Err(refusal.unwrap_or(no_reader(format!(
                    "no llvm-dis is on the PATH, and {error}"
                ))));
            }
        }
        match read_in(farm, name, &inputs).await {
            Ok(ir) => return Ok(ir),
            Err(error @ Error::Refused { .. }) if name == NEWEST_LLVM => return Err(error),
            Err(error @ Error::Refused { .. }) => refusal = Some(error),
            Err(Error::NoReader(_)) => {}
        }
    }
    read_in(farm, NEWEST_LLVM, &inputs).await
}

/// The names only guess at the order in which to try. Each is probed before it is used.
fn images_by_promise(farm: &Farm) -> Vec<(&String, &ToolchainSpec)> {
    let toolchains = farm.matrix.toolchains.iter();
    let mut images: Vec<_> = toolchains
        .filter(|(_, spec)| spec.source != Source::Host)
        .collect();
    images.sort_by_key(|(name, _)| {
        (
            *name != NEWEST_LLVM,
            name.starts_with("gcc"),
            Reverse(*name),
        )
    });
    images
}

async fn read_on_host(farm: &Farm, inputs: &Files) -> Result<Ir, Error> {
    let search =
        llvm_tools::newest_disassembler().step(Files::new(), farm.matrix.limits.build_time);
    let found = farm
        .engine
        .run_unwatched(&ExecTarget::Host, &search)
        .await
        .map_err(no_reader)?;
    let printed = found.stdout.text().into_owned();
    let tool = printed
        .lines()
        .next()
        .ok_or(no_reader("no llvm-dis was found"))?
        .to_owned();
    let command = llvm_tools::disassemble_with([&tool]);
    read_with(farm, &tool, &ExecTarget::Host, command, inputs).await
}

async fn read_in(farm: &Farm, name: &str, inputs: &Files) -> Result<Ir, Error> {
    let toolchain = farm.toolchain(name).await.map_err(no_reader)?;
    let command = toolchain
        .installation
        .disassemble()
        .ok_or(no_reader(format!("{name} has no llvm-dis")))?;
    read_with(farm, name, &toolchain.site, command, inputs).await
}

async fn read_with(
    farm: &Farm,
    reader: &str,
    place: &ExecTarget,
    command: Command,
    inputs: &Files,
) -> Result<Ir, Error> {
    let step = command.step(inputs.clone(), farm.matrix.limits.build_time);
    let result = farm
        .engine
        .run_unwatched(place, &step)
        .await
        .map_err(no_reader)?;
    written_ir(&result).ok_or_else(|| Error::Refused {
        reader: reader.into(),
        cause: complaint(&result),
    })
}

fn complaint(result: &StepResult) -> String {
    match result.stderr.text().lines().next() {
        Some(line) => line.rsplit("error: ").next().unwrap_or(line).into(),
        None => result.status.to_string(),
    }
}
