//! A cluster and what runs on it, counted once for all the views that show it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::{
    Amount, Cluster, CpuMemory, NodeId, NodeState, Placement, Status, Topology, TopologyPlacement,
    Worker,
};
use crate::placement::{Figures, Usage, holdings};

pub(crate) struct Scene {
    pub(super) cluster: Arc<Cluster>,
    /// By name.
    pub(super) residents: Vec<Resident>,
    nodes: Vec<NodeWork>,
}

/// A topology that runs or waits.
pub(super) struct Resident {
    pub topology: Arc<Topology>,
    pub entry: TopologyPlacement,
    pub figures: Figures,
    pub reserved: CpuMemory,
    pub nodes: BTreeSet<NodeId>,
}

#[derive(Clone, Default)]
struct NodeWork {
    reserved: CpuMemory,
    /// The positions of a resident and of one of its workers.
    workers: Vec<(usize, usize)>,
}

/// What is reserved of some nodes.
#[derive(Clone, Copy, Default)]
pub(super) struct Fill {
    pub cpu: Usage,
    pub memory: Usage,
    pub slots: Usage,
}

impl Scene {
    /// A topology without an entry waits, and an entry without a topology is left out.
    pub fn new(cluster: Arc<Cluster>, topologies: &[Arc<Topology>], placement: Placement) -> Self {
        let mut topologies = topologies.to_vec();
        topologies.sort_by(|a, b| a.name().cmp(b.name()));
        let entries = placement.topologies.into_iter().map(|entry| (entry.name.clone(), entry));
        let mut entries: std::collections::BTreeMap<_, _> = entries.collect();
        let nodes = vec![NodeWork::default(); cluster.node_ids().len()];
        let mut scene = Self { cluster, residents: Vec::new(), nodes };
        for topology in topologies {
            let waiting = || TopologyPlacement::new(topology.name(), Status::Unplaced, Vec::new());
            let entry = entries.remove(topology.name()).unwrap_or_else(waiting);
            scene.add(topology, entry);
        }
        scene
    }

    fn add(&mut self, topology: Arc<Topology>, entry: TopologyPlacement) {
        let (taken, figures) = holdings(&self.cluster, &topology, &entry);
        let mut reserved = CpuMemory::default();
        for (node, taken) in &taken {
            let (work, taken) =
                (&mut self.nodes[node.index()], CpuMemory::new(taken.cpu, taken.memory_mb));
            (work.reserved, reserved) = (work.reserved.plus(taken), reserved.plus(taken));
        }
        for (position, worker) in entry.workers.iter().enumerate() {
            if let Some(node) = self.cluster.node_id(&worker.node) {
                self.nodes[node.index()].workers.push((self.residents.len(), position));
            }
        }
        let nodes = taken.into_iter().map(|(node, _)| node).collect();
        self.residents.push(Resident { topology, entry, figures, reserved, nodes });
    }

    pub(super) fn resident(&self, name: &str) -> Option<&Resident> {
        let found = self.residents.binary_search_by(|resident| resident.name().cmp(name));
        found.ok().map(|position| &self.residents[position])
    }

    /// Those that are not wholly placed.
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Resident> {
        self.residents.iter().filter(|resident| resident.entry.status != Status::Placed)
    }

    pub(super) fn workers_on(
        &self,
        node: NodeId,
    ) -> impl ExactSizeIterator<Item = (&Resident, &Worker)> {
        self.nodes[node.index()].workers.iter().map(|&(resident, worker)| {
            (&self.residents[resident], &self.residents[resident].entry.workers[worker])
        })
    }

    /// The draining nodes that still have workers.
    pub(super) fn undrained(&self) -> impl Iterator<Item = NodeId> {
        let is_draining = |&id: &NodeId| self.cluster.node(id).state == NodeState::Draining;
        self.cluster.node_ids().filter(is_draining).filter(|&id| self.workers_on(id).len() > 0)
    }

    pub(super) fn worker_count(&self) -> usize {
        self.residents.iter().map(|resident| resident.entry.workers.len()).sum()
    }

    /// Dead nodes offer nothing.
    pub(super) fn fill(&self, nodes: impl IntoIterator<Item = NodeId>) -> Fill {
        let mut fill = Fill::default();
        for id in nodes.into_iter().filter(|&id| self.cluster.node(id).state != NodeState::Dead) {
            let (machine, work) = (&self.cluster.node(id).machine, &self.nodes[id.index()]);
            let [workers, slots] =
                [work.workers.len(), machine.ports.len()].map(|it| Amount::whole(it as u32));
            fill.cpu.add(work.reserved.cpu, machine.capacity.cpu);
            fill.memory.add(work.reserved.memory, machine.capacity.memory_mb);
            fill.slots.add(workers, slots);
        }
        fill
    }

    /// The plain mean over the whole topologies that have traffic, as `score` has it.
    pub(super) fn mean_cost(&self) -> Option<f64> {
        let costs: Vec<f64> = self.residents.iter().filter_map(|it| it.figures.cost()).collect();
        (!costs.is_empty()).then(|| costs.iter().sum::<f64>() / costs.len() as f64)
    }
}

impl Resident {
    pub fn name(&self) -> &str {
        self.topology.name()
    }

    pub fn owner(&self) -> &str {
        &self.topology.spec().owner
    }
}
