//! The arguments that say why running workers move, how many and how fast.

use super::arguments::keyword;
use crate::model::limits::MAX_NETWORK_COST;
use crate::scheduler::{Goal, Options, Rebalance};

// What was not typed stays unset, so that a service applies its own defaults.
#[derive(Clone, Copy, Default, PartialEq, clap::Args)]
pub(super) struct Moves {
    /// What to move workers for [default: traffic]
    #[arg(long, value_name = "GOAL", value_parser = keyword::<Goal>())]
    pub goal: Option<Goal>,
    /// The most running workers to restart by choice. Forced restarts come on top
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_restarts: Option<u32>,
    /// The same for each topology
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_restarts_per_topology: Option<u32>,
    #[arg(long, value_name = "COST", value_parser = cost, allow_negative_numbers = true)]
    #[arg(help = format!(
        "The network cost that restarting a whole topology must save; less for fewer workers. \
         For balance: the share by which a worker's new node must stay below its old one \
         [default: {}]",
        Rebalance::default().min_gain
    ))]
    pub min_gain: Option<f64>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::Args)]
pub(super) struct Pace {
    #[arg(long, value_name = "SHARE", value_parser = share, allow_negative_numbers = true)]
    #[arg(help = format!(
        "The most of a topology's executors to have down at once, such as 0.1 or 10% [default: {}]",
        Options::default().max_down
    ))]
    pub max_down: Option<f64>,
}

/// Parses a share from 0 to 1, or a percentage.
fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |text| (text, 100.0));
    let share = number.trim().parse().map(|number: f64| number / whole).ok();
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("give 0 to 1, as in 0.25, or 25%")
}

/// Parses a network cost.
fn cost(text: &str) -> Result<f64, &'static str> {
    let cost = text.trim().parse().ok().filter(|cost| (0.0..=MAX_NETWORK_COST).contains(cost));
    cost.ok_or("give a network cost from 0 to 4, as in 0.05")
}
