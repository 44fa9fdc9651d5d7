//! How much of the cluster is in use, and how much of the rest no worker could use.

use std::collections::BTreeMap;
use std::iter;
use std::sync::Arc;

use serde::Serialize;

use super::usage::Regions;
use crate::model::{Ackers, Amount, Cluster, NodeId, NodeState, Resources, Topology};

/// How much of something is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// What is taken.
    pub used: Amount,
    /// What there is.
    pub total: Amount,
}

impl Usage {
    /// `used` as a fraction of `total`; 0 when there is none.
    pub fn share(self) -> f64 {
        self.used.share_of(self.total)
    }

    pub(crate) fn add(&mut self, used: Amount, total: Amount) {
        self.used += used;
        self.total += total;
    }

    fn count(&mut self, used: usize, total: usize) {
        self.add(Amount::whole(used as u32), Amount::whole(total as u32));
    }
}

/// What is taken of the nodes that are not dead.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Utilisation {
    /// CPU points, as charged: no worker counts for less than the cluster's minimum.
    pub cpu: Usage,
    /// Heap, off-heap and shared memory.
    pub memory_mb: Usage,
    /// Worker slots.
    pub slots: Usage,
    /// Nodes; one with a worker is used.
    pub nodes: Usage,
    /// Racks; one with a worker is used.
    pub racks: Usage,
    /// Each custom resource.
    #[serde(rename = "resources", skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<String, Usage>,
}

/// What is free on live nodes where no further worker of the given topologies could start.
///
/// That is a node with no free slot, or with too little CPU or memory for a worker of one executor
/// of any component. Constraints, custom resources and memory shared across a node are left out,
/// so this never overstates what new workers cannot reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stranded {
    /// Free CPU points on such nodes.
    pub cpu: Amount,
    /// Free memory on such nodes.
    pub memory_mb: Amount,
    /// The number of such nodes.
    pub nodes: usize,
}

/// What all topologies take of one node.
#[derive(Clone, Default)]
pub(super) struct Taken {
    pub resources: Resources,
    pub workers: usize,
}

fn is_live(cluster: &Cluster, node: NodeId) -> bool {
    cluster.node(node).state != NodeState::Dead
}

impl Utilisation {
    pub(super) fn new(cluster: &Cluster, loads: &[Taken]) -> Self {
        let mut all = Self::default();
        for rack in cluster.rack_ids() {
            let live = cluster.rack(rack).nodes().filter(|node| is_live(cluster, *node));
            let (mut has_node, mut has_worker) = (false, false);
            for id in live {
                let (machine, load) = (&cluster.node(id).machine, &loads[id.index()]);
                all.add_resources(&load.resources, &machine.capacity);
                all.slots.count(load.workers, machine.ports.len());
                all.nodes.count(load.workers.min(1), 1);
                has_node = true;
                has_worker |= load.workers > 0;
            }
            all.racks.count(has_worker.into(), has_node.into());
        }
        all
    }

    fn add_resources(&mut self, used: &Resources, capacity: &Resources) {
        self.cpu.add(used.cpu, capacity.cpu);
        self.memory_mb.add(used.memory_mb, capacity.memory_mb);
        for (name, total) in &capacity.custom {
            self.custom.entry(name.clone()).or_default().add(used.custom(name), *total);
        }
    }
}

impl Stranded {
    pub(super) fn new(cluster: &Cluster, topologies: &[Arc<Topology>], loads: &[Taken]) -> Self {
        let smallest = SmallestWorkers::new(cluster, topologies);
        let mut stranded = Self::default();
        for id in cluster.node_ids().filter(|node| is_live(cluster, *node)) {
            let (machine, load) = (&cluster.node(id).machine, &loads[id.index()]);
            let cpu = (machine.capacity.cpu - load.resources.cpu).max(Amount::ZERO);
            let memory = (machine.capacity.memory_mb - load.resources.memory_mb).max(Amount::ZERO);
            if load.workers >= machine.ports.len() || smallest.all_exceed(cpu, memory) {
                stranded.cpu += cpu;
                stranded.memory_mb += memory;
                stranded.nodes += 1;
            }
        }
        stranded
    }
}

/// The CPU and memory of the one-executor workers that no other undercuts in both: CPU rises along
/// the list, and memory falls.
struct SmallestWorkers(Vec<(Amount, Amount)>);

impl SmallestWorkers {
    fn new(cluster: &Cluster, topologies: &[Arc<Topology>]) -> Self {
        let least_cpu = cluster.scheduling().min_worker_cpu;
        let sizes = topologies.iter().flat_map(|topology| one_executor_workers(topology));
        let mut sizes: Vec<_> = sizes.map(|(cpu, memory)| (cpu.max(least_cpu), memory)).collect();
        sizes.sort_unstable();
        sizes.dedup_by(|later, kept| later.1 >= kept.1);
        Self(sizes)
    }

    fn all_exceed(&self, cpu: Amount, memory: Amount) -> bool {
        let within_cpu = &self.0[..self.0.partition_point(|size| size.0 <= cpu)];
        !self.0.is_empty() && within_cpu.last().is_none_or(|size| size.1 > memory)
    }
}

fn one_executor_workers(topology: &Topology) -> impl Iterator<Item = (Amount, Amount)> {
    let (spec, regions) = (topology.spec(), Regions::new(topology));
    spec.components.iter().enumerate().map(move |(index, component)| {
        let request = &component.request;
        let (mut cpu, mut heap, mut off_heap) = (request.cpu, request.heap_mb, request.off_heap_mb);
        for region in regions.used_by(iter::once(index)) {
            heap += region.heap_mb;
            off_heap += region.off_heap_worker_mb;
        }
        let has_room = heap + spec.acker.heap_mb <= spec.max_worker_heap_mb;
        if spec.ackers == Ackers::OnePerWorker && has_room {
            cpu += spec.acker.cpu;
            heap += spec.acker.heap_mb;
            off_heap += spec.acker.off_heap_mb;
        }
        (cpu, heap + off_heap)
    })
}
