//! `rackwise schedule`

use std::path::PathBuf;

use super::Exit;
use super::inputs::Inputs;
use super::round::Round;
use crate::scheduler::{reschedule, schedule_without_plan};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// The placement that runs now. All of it that is still valid is kept
    #[arg(long, value_name = "PLACEMENT")]
    from: Option<PathBuf>,
    #[command(flatten)]
    round: Round,
}

pub(super) fn run(Arguments { inputs, from, round }: &Arguments) -> anyhow::Result<Exit> {
    let snapshot = round.snapshot(inputs, from.as_ref())?;
    round.run(&snapshot, None, |options| match from {
        Some(_) => reschedule(&snapshot, options),
        None => schedule_without_plan(&snapshot, options),
    })
}
