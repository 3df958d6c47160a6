//! `linkfarm schedule`.

use super::{Context, Error, Exit, Result};

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _cx: &Context) -> Result<Exit> {
    Err(Error::untold("this command is not built yet"))
}
