//! `rackwise rebalance`

use std::path::PathBuf;

use super::Exit;
use super::inputs::Inputs;
use super::moves::Moves;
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
    #[command(flatten)]
    moves: Moves,
    /// Restart none of this topology's workers by choice; may be repeated
    #[arg(long, value_name = "TOPOLOGY")]
    pin: Vec<String>,
    /// Empty this node, host or rack; may be repeated. Nothing else then moves, unless --goal or
    /// --max-restarts is given
    #[arg(long, value_name = "NODE_OR_RACK")]
    drain: Vec<String>,
    #[command(flatten)]
    round: Round,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let Arguments { inputs, from, round, .. } = arguments;
    let snapshot = round.snapshot(inputs, Some(from))?;
    let request = arguments.request();
    let drained = Vec::from_iter(request.drain.iter().cloned());
    round.run(&snapshot, Some(&drained), |options| rebalance(&snapshot, options, &request))
}

impl Arguments {
    fn request(&self) -> Rebalance {
        let Moves { goal, max_restarts, max_restarts_per_topology, min_gain } = self.moves;
        let only_drains = !self.drain.is_empty() && max_restarts.is_none();
        let trimmed = |name: &String| name.trim().to_owned();
        Rebalance {
            goal: goal.or((!only_drains).then(Goal::default)),
            max_restarts,
            max_restarts_per_topology,
            min_gain: min_gain.unwrap_or(Rebalance::default().min_gain),
            pinned: self.pin.iter().map(trimmed).collect(),
            drain: self.drain.iter().map(trimmed).collect(),
        }
    }
}
