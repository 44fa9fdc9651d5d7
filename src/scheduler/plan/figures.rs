//! The figures that a plan records, which later releases must still read.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::Plan;
use crate::model::{Amount, Cluster, NodeId, NodeState, Placement, Topology};
use crate::placement::{Score, TopologyScore, score};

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
    /// Workers are counted in the placement, since a score leaves out those of unknown topologies.
    fn of(cluster: &Cluster, placement: &Placement, score: &Score) -> Self {
        let (summary, used) = (&score.summary, &score.summary.utilisation);
        let whole_topologies = score.topologies.iter().filter_map(cost_of).count();
        let if_any = |cost| (whole_topologies > 0).then(|| rounded(cost));
        let workers = placement.topologies.iter().flat_map(|entry| &entry.workers);
        let homes = workers.filter_map(|worker| cluster.node_id(&worker.node));
        let homes: Vec<NodeId> =
            homes.filter(|&id| cluster.node(id).state != NodeState::Dead).collect();
        let nodes: FxHashSet<NodeId> = homes.iter().copied().collect();
        let racks: FxHashSet<_> = nodes.iter().map(|&id| cluster.rack_of(id)).collect();
        Self {
            whole_topologies,
            cost: if_any(summary.network.cost),
            traffic_cost: if_any(summary.traffic_cost),
            workers: homes.len(),
            nodes: nodes.len(),
            racks: racks.len(),
            cpu: rounded(used.cpu.share()),
            memory: rounded(used.memory_mb.share()),
            slots: rounded(Amount::whole(homes.len() as u32).share_of(used.slots.total)),
        }
    }
}

/// One end of a plan.
pub(super) struct End {
    pub figures: PlanFigures,
    /// By topology, for those that are whole.
    costs: FxHashMap<String, f64>,
}

impl End {
    pub fn of(cluster: &Cluster, topologies: &[Arc<Topology>], placement: &Placement) -> Self {
        let score = score(cluster, topologies, placement);
        let figures = PlanFigures::of(cluster, placement, &score);
        let costs =
            score.topologies.into_iter().filter_map(|it| cost_of(&it).map(|c| (it.name, c)));
        Self { figures, costs: costs.collect() }
    }

    pub fn cost(&self, topology: &str) -> Option<f64> {
        self.costs.get(topology).copied()
    }
}

impl Plan {
    /// Works out the figures before it again, from the cluster and the topologies as they were
    /// before the change. A round knows only what they have become.
    pub(crate) fn recount_before(
        &mut self,
        cluster: &Cluster,
        topologies: &[Arc<Topology>],
        running: &Placement,
    ) {
        let before = End::of(cluster, topologies, running);
        self.before = before.figures;
        self.by_topology.iter_mut().for_each(|it| it.cost_before = before.cost(&it.name));
        self.removed.iter_mut().for_each(|it| it.cost_before = before.cost(&it.name));
    }
}

fn cost_of(score: &TopologyScore) -> Option<f64> {
    score.figures.network.map(|network| rounded(network.cost))
}

/// Six decimals come back from JSON as the very same number.
fn rounded(figure: f64) -> f64 {
    (figure * 1e6).round() / 1e6
}
