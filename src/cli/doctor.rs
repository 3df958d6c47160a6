//! `linkfarm doctor`.

use super::{Context, Exit, Result};
use crate::workflow::doctor;

/// Say what this machine can run, and why not
#[derive(clap::Args)]
#[command(
    after_help = "Exits 3 if a bare `linkfarm run` could not use the toolchains of the matrix.\n\nExample:\n  linkfarm doctor"
)]
pub struct Args {}

pub async fn run(_args: Args, cx: &Context) -> Result<Exit> {
    let checkup = doctor::examine(&cx.workspace()?).await;
    cx.result(&checkup.json(), || checkup.render())?;
    Ok(Exit::done_if(checkup.is_ready()))
}
