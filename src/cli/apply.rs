//! `rackwise apply`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use super::delivery::{Delivered, Delivery};
use super::exit::Usage;
use super::inputs::Inputs;
use super::{Exit, output};
use crate::api::milliseconds_since;
use crate::files::read_plan;
use crate::scheduler::{ApplyError, Plan};

pub(super) const USAGE: &str = "rackwise apply [OPTIONS] <ID>
       rackwise apply [OPTIONS] --cluster <FILE> --from <PLACEMENT> --plan <FILE> <PATH>...";
pub(super) const PATHS_HELP: &str =
    "The number of a plan on the service; with --cluster, topology files and folders of them";

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// The placement that the plan was made from
    #[arg(long, value_name = "PLACEMENT")]
    from: PathBuf,
    /// The plan, as `schedule` or `rebalance` saved it
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
    /// Give the placement after this wave, counted from 1 [default: the last]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    wave: Option<usize>,
    #[command(flatten)]
    delivery: Delivery,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let Arguments { inputs, from, plan: path, wave, delivery } = arguments;
    delivery.keep_apart(path, None)?;
    inputs.keep_apart("--out", delivery.out(), None)?;
    let snapshot = inputs.snapshot(Some(from))?;
    let plan = output::warned(read_plan(path)?);
    let started = Instant::now();
    let waves = wave.unwrap_or(plan.waves.len());
    let placement = plan.apply_waves(&snapshot, waves).map_err(|error| {
        Usage(format!("cannot apply `{}`: {error}\n{}", path.display(), fix(&error, &plan)))
    })?;
    let delivered = Delivered {
        placement: &placement,
        // A result's plan leads to its placement, so part of the way there is none.
        plan: (waves == plan.waves.len()).then_some(&plan),
        round: None,
        state: None,
        offers: &BTreeMap::new(),
        undrained: &BTreeMap::new(),
        schedule_ms: milliseconds_since(started),
    };
    delivery.deliver(&snapshot, &delivered, None)
}

fn fix(error: &ApplyError, plan: &Plan) -> String {
    match error {
        ApplyError::NoSuchWave { .. } => format!("help: give --wave 0 to {}", plan.waves.len()),
        ApplyError::Stale(_) => {
            "help: give the files that it was made from, or make a new plan".into()
        }
        _ => "help: undo any edits to the plan, or make a new one".into(),
    }
}
