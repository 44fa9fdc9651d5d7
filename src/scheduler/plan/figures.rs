//! The figures that a plan records, which later releases must still read.

use serde::{Deserialize, Serialize};

use crate::placement::{Score, TopologyScore};

/// A cluster at one end of a plan. Dead and missing nodes are left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlanFigures {
    /// The topologies of which every executor runs.
    pub whole_topologies: usize,
    /// Their mean network cost, if any is whole.
    pub cost: Option<f64>,
    /// The same, with each weighted by its rate.
    pub traffic_cost: Option<f64>,
    /// The workers that run.
    pub workers: usize,
    /// The nodes that they are on.
    pub nodes: usize,
    /// The racks that they are in.
    pub racks: usize,
    /// The share of CPU in use.
    pub cpu: f64,
    /// The share of memory in use.
    pub memory: f64,
    /// The share of slots in use.
    pub slots: f64,
}

impl PlanFigures {
    pub(super) fn of(score: &Score) -> Self {
        let (summary, used) = (&score.summary, &score.summary.utilisation);
        let whole_topologies = score.topologies.iter().filter_map(cost_of).count();
        let if_any = |cost| (whole_topologies > 0).then(|| rounded(cost));
        let [workers, nodes, racks] =
            [used.slots, used.nodes, used.racks].map(|usage| usage.used.to_f64() as usize);
        let [cpu, memory, slots] =
            [used.cpu, used.memory_mb, used.slots].map(|usage| rounded(usage.share()));
        let (cost, traffic_cost) = (if_any(summary.network.cost), if_any(summary.traffic_cost));
        Self { whole_topologies, cost, traffic_cost, workers, nodes, racks, cpu, memory, slots }
    }
}

pub(super) fn cost_of(score: &TopologyScore) -> Option<f64> {
    score.figures.network.map(|network| rounded(network.cost))
}

/// Six decimals come back from JSON as the very same number.
fn rounded(figure: f64) -> f64 {
    (figure * 1e6).round() / 1e6
}
