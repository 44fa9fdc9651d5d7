//! `rackwise schedule`

use std::path::PathBuf;

use super::Outcome;
use super::round::Round;
use super::workload::Workload;
use crate::scheduler::{reschedule, schedule};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    workload: Workload,
    /// The placement that runs now. All of it that is still valid is kept
    #[arg(long, value_name = "PLACEMENT")]
    from: Option<PathBuf>,
    #[command(flatten)]
    round: Round,
}

pub(super) fn run(Arguments { workload, from, round }: &Arguments) -> anyhow::Result<Outcome> {
    round.check_paths(from.as_ref())?;
    let snapshot = workload.snapshot(from.as_deref())?;
    round.run(&snapshot, |options| match from {
        Some(_) => reschedule(&snapshot, options),
        None => schedule(&snapshot.cluster, &snapshot.topologies, options),
    })
}
