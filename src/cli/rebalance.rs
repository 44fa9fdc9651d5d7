//! `rackwise rebalance`

use std::path::PathBuf;

use super::Outcome;
use super::arguments::{cost, keyword};
use super::inputs::Inputs;
use super::round::Round;
use crate::scheduler::{Goal, Rebalance, rebalance};

pub(super) const USAGE: &str = "rackwise rebalance [OPTIONS]
       rackwise rebalance [OPTIONS] --cluster <FILE> --from <PLACEMENT> <PATH>...";

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// The placement that runs now
    #[arg(long, value_name = "PLACEMENT")]
    from: PathBuf,
    /// What to move workers for [default: traffic, or nothing with --drain and no --max-restarts]
    #[arg(long, value_name = "GOAL", value_parser = keyword::<Goal>())]
    goal: Option<Goal>,
    /// The most running workers to restart by choice. Forced restarts come on top
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_restarts: Option<u32>,
    /// The same for each topology
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_restarts_per_topology: Option<u32>,
    /// The network cost that restarting a whole topology must save; less for fewer workers.
    /// For balance: the share by which a worker's new node must stay below its old one
    #[arg(long, value_name = "COST", value_parser = cost, allow_negative_numbers = true)]
    #[arg(default_value_t = Rebalance::default().min_gain)]
    min_gain: f64,
    /// Restart none of this topology's workers by choice; may be repeated
    #[arg(long, value_name = "NAME")]
    pin: Vec<String>,
    /// Empty this node, host or rack; may be repeated
    #[arg(long, value_name = "NODE_OR_RACK")]
    drain: Vec<String>,
    #[command(flatten)]
    round: Round,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Outcome> {
    let Arguments { inputs, from, round, .. } = arguments;
    let snapshot = round.snapshot(inputs, Some(from))?;
    round.run(&snapshot, |options| rebalance(&snapshot, options, &arguments.request()))
}

impl Arguments {
    fn request(&self) -> Rebalance {
        let only_drains = !self.drain.is_empty() && self.max_restarts.is_none();
        let trimmed = |name: &String| name.trim().to_owned();
        Rebalance {
            goal: self.goal.or((!only_drains).then(Goal::default)),
            max_restarts: self.max_restarts,
            max_restarts_per_topology: self.max_restarts_per_topology,
            min_gain: self.min_gain,
            pinned: self.pin.iter().map(trimmed).collect(),
            drain: self.drain.iter().map(trimmed).collect(),
        }
    }
}
