//! Which nodes get no work for now, from what the state shows.

mod release;
mod report;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

pub(super) use release::Blacklist;
pub use report::{ExcludedNode, FlaggedTopology, HealthReport, ReleasedHost};

use super::RoundReport;
use crate::model::{
    Cluster, Exclusion, NodeId, NodeState, State, Time, TopologyPlacement, Vitals, Worker,
};
use crate::placement::{Bundle, Shape};

/// The health of a cluster's nodes at one time.
#[derive(Clone, Debug)]
pub(crate) struct Health {
    /// The nodes' vitals for the next state.
    pub vitals: BTreeMap<String, Vitals>,
    /// In the cluster's order. Dead nodes are not listed.
    pub excluded: Vec<ExcludedNode>,
    by_node: Vec<Option<Exclusion>>,
    /// By cell: what the nodes that are neither dead nor stale offer.
    capacities: Vec<Bundle>,
    down: usize,
}

impl Health {
    pub fn assess(cluster: &Cluster, state: &State) -> Self {
        let vitals = observed(cluster, state);
        let policy = &cluster.scheduling().health;
        let own = |vitals: &Vitals| policy.exclusion(vitals, state.now);
        let of_cells: Vec<Option<Exclusion>> =
            cluster.cells().iter().map(|cell| own(state.cells.get(&cell.name)?)).collect();
        let mut by_node = vec![None; cluster.node_ids().len()];
        let mut hosts: FxHashMap<&str, Time> = FxHashMap::default();
        for (id, vitals) in vitals.iter().filter_map(|(n, it)| Some((cluster.node_id(n)?, it))) {
            by_node[id.index()] = own(vitals);
            if let Some(until) = vitals.blacklisted_until {
                let latest = hosts.entry(&cluster.node(id).host).or_insert(until);
                *latest = until.max(*latest);
            }
        }
        let mut excluded = Vec::new();
        for (id, exclusion) in cluster.node_ids().zip(&mut by_node) {
            let (node, cell) = (cluster.node(id), cluster.rack(cluster.rack_of(id)).cell());
            let blacklisted_until = hosts.get(&*node.host).copied();
            let all =
                [*exclusion, of_cells[cell], blacklisted_until.and(Some(Exclusion::Blacklisted))];
            *exclusion = all.into_iter().flatten().min().filter(|_| node.state != NodeState::Dead);
            excluded.extend(exclusion.map(|reason| ExcludedNode {
                node: node.name.clone(),
                host: node.host.clone(),
                reason,
                cell: (of_cells[cell] == Some(reason)).then(|| cluster.cells()[cell].name.clone()),
                blacklisted_until,
            }));
        }
        let (mut capacities, mut down) = (vec![Bundle::default(); of_cells.len()], 0);
        for (id, &exclusion) in cluster.node_ids().zip(&by_node) {
            let (node, cell) = (cluster.node(id), cluster.rack(cluster.rack_of(id)).cell());
            match node.state == NodeState::Dead || exclusion == Some(Exclusion::Stale) {
                true => down += 1,
                false => capacities[cell] += &Bundle::offered_by(&node.machine, cluster),
            }
        }
        Self { vitals, excluded, by_node, capacities, down }
    }

    /// What a cell's nodes offer, if they are neither dead nor stale.
    pub fn capacity(&self, cell: usize) -> &Bundle {
        &self.capacities[cell]
    }

    /// The number of nodes that are dead or stale.
    pub fn nodes_down(&self) -> usize {
        self.down
    }

    /// For a node of the assessed cluster.
    pub fn exclusion(&self, node: NodeId) -> Option<Exclusion> {
        self.by_node[node.index()]
    }

    /// Whether a node counts for nothing in anyone's share.
    pub fn is_stale(&self, node: NodeId) -> bool {
        self.exclusion(node) == Some(Exclusion::Stale)
    }

    /// What a topology counts for in shares: its demand, without the executors on stale nodes.
    pub fn counted(
        &self,
        shape: &Shape,
        running: Option<&TopologyPlacement>,
        cluster: &Cluster,
    ) -> Bundle {
        let workers =
            running.iter().filter(|_| !self.excluded.is_empty()).flat_map(|it| &it.workers);
        let is_stale = |it: &&Worker| cluster.node_id(&it.node).is_some_and(|id| self.is_stale(id));
        let mut stale = workers.filter(is_stale).peekable();
        if stale.peek().is_none() {
            return shape.demand();
        }
        let mut counts: Vec<u32> = shape.parts.iter().map(|part| part.count).collect();
        for (component, numbers) in stale.flat_map(|worker| &worker.executors) {
            if let Some(count) =
                shape.topology.component_id(component).map(|id| &mut counts[id.index()])
            {
                *count = count.saturating_sub(numbers.len() as u32);
            }
        }
        shape.least_charge(counts.iter().copied().enumerate())
    }

    /// Those of the excluded nodes that are in `cluster`, which may be one cell.
    pub fn exclusions(&self, cluster: &Cluster) -> impl Iterator<Item = (NodeId, Exclusion)> {
        self.excluded.iter().filter_map(|it| Some((cluster.node_id(&it.node)?, it.reason)))
    }

    /// Completes the state that follows a round.
    pub(super) fn record(&self, cluster: &Cluster, report: &RoundReport, state: &mut State) {
        state.nodes.clone_from(&self.vitals);
        for topology in &report.topologies {
            let Some(history) = state.topologies.get_mut(&topology.name) else { continue };
            if topology.started {
                history.stable_since = None;
            }
            cluster.scheduling().health.forgive(history, topology.cell.is_some(), state.now);
        }
    }

    /// Without releases, which only a round knows.
    pub fn report(&self, cluster: &Cluster, state: &State) -> HealthReport {
        let policy = &cluster.scheduling().health;
        let flagged = state.topologies.iter().filter_map(|(name, history)| {
            let crashes = history.crashes.iter().filter(|&&at| policy.still_counts(at, state.now));
            let (crashes, failures) = (crashes.count(), history.failures);
            (crashes >= policy.strikes as usize).then(|| FlaggedTopology {
                topology: name.clone(),
                crashes,
                failures,
            })
        });
        let (excluded, flagged) = (self.excluded.clone(), flagged.collect());
        HealthReport { excluded, released: Vec::new(), flagged }
    }
}

/// The nodes' vitals, with a strike for each that has dropped out since they were last observed.
pub(super) fn observed(cluster: &Cluster, state: &State) -> BTreeMap<String, Vitals> {
    let mut all = state.nodes.clone();
    let nodes = cluster.node_ids().map(|id| cluster.node(id));
    for node in nodes.filter(|node| node.state == NodeState::Dead) {
        all.entry(node.name.clone()).or_default();
    }
    all.retain(|name, vitals| {
        let node = cluster.node_id(name).map(|id| cluster.node(id));
        let is_dead = node.is_none_or(|node| node.state == NodeState::Dead);
        cluster.scheduling().health.observe(vitals, is_dead, state.now);
        // A node that has left the cluster is remembered only while its past counts.
        node.is_some() || !vitals.strikes.is_empty() || vitals.blacklisted_until.is_some()
    });
    all
}
