//! What the ledger can be asked.

use std::sync::Arc;

use serde::Serialize;

use super::book::Held;
use super::{Executor, Ledger, LedgerError, Slot, TopologyId};
use crate::model::{Cluster, Node, NodeId, NodeState, Resources, Topology, Worker};
use crate::placement::bundle::Bundle;
use crate::placement::counts::Counts;

/// How many slots there are, and how many are in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SlotCounts {
    /// Slots that can be assigned.
    pub free: usize,
    /// Slots that hold a worker.
    pub used: usize,
    /// Free and used together.
    pub total: usize,
}

impl SlotCounts {
    fn new(free: usize, used: usize) -> Self {
        Self { free, used, total: free + used }
    }
}

impl Ledger {
    /// The cluster that it accounts for. Ask [`Ledger::state`] for a node's present state.
    pub fn cluster(&self) -> &Arc<Cluster> {
        self.room.cluster()
    }

    /// A registered topology.
    pub fn topology(&self, topology: TopologyId) -> Result<&Arc<Topology>, LedgerError> {
        Ok(&self.book(topology)?.shape.topology)
    }

    /// A node's present state.
    pub fn state(&self, node: NodeId) -> Result<NodeState, LedgerError> {
        self.node(node).map(|_| self.room.state(node))
    }

    /// What a node offers in all.
    pub fn capacity(&self, node: NodeId) -> Result<Resources, LedgerError> {
        let cluster = self.cluster();
        Ok(Bundle::offered_by(&self.node(node)?.machine, cluster).to_resources(cluster))
    }

    /// What a node has left. A dead node has nothing.
    pub fn available(&self, node: NodeId) -> Result<Resources, LedgerError> {
        Ok(match self.state(node)? {
            NodeState::Dead => Bundle::default().to_resources(self.cluster()),
            _ => self.room.free(node).to_resources(self.cluster()),
        })
    }

    /// Counts a node's slots. A dead node has none free, but those in use still count.
    pub fn slots(&self, node: NodeId) -> Result<SlotCounts, LedgerError> {
        self.node(node).map(|_| self.count_slots(node))
    }

    /// Counts the slots of all the nodes that are not dead.
    pub fn live_slots(&self) -> SlotCounts {
        let live = self.cluster().node_ids().filter(|&id| self.room.state(id) != NodeState::Dead);
        live.map(|node| self.count_slots(node)).fold(SlotCounts::default(), |sum, slots| {
            SlotCounts::new(sum.free + slots.free, sum.used + slots.used)
        })
    }

    /// The topology that holds a slot, or `None` if it is free.
    pub fn holder(&self, slot: Slot) -> Result<Option<TopologyId>, LedgerError> {
        if !self.node(slot.node)?.machine.ports.contains(&slot.port) {
            return Err(LedgerError::UnknownSlot { slot: self.slot_name(slot) });
        }
        Ok(self.holder_of_port(slot.node, slot.port))
    }

    /// The topologies with a worker on a node, in the order registered.
    pub fn topologies_on(&self, node: NodeId) -> Result<Vec<TopologyId>, LedgerError> {
        self.node(node)?;
        let mut topologies: Vec<_> = self.holders[node.index()].iter().map(|&(_, id)| id).collect();
        topologies.sort_unstable();
        topologies.dedup();
        Ok(topologies)
    }

    /// A topology's workers, by node in cluster order and then by port.
    ///
    /// A topology that is not registered has none.
    pub fn workers_of(&self, topology: TopologyId) -> Vec<Worker> {
        let Ok(book) = self.book(topology) else { return Vec::new() };
        let named = |executors: &[Executor]| {
            let name = book.shape.topology.component_name(executors[0].component);
            (name.to_owned(), executors.iter().map(|executor| executor.number).collect())
        };
        let worker = |node: NodeId, held: &Held| {
            let name = &self.cluster().node(node).name;
            Worker::new(name, held.port, held.components().map(named).collect())
        };
        let worker = &worker;
        book.nodes()
            .flat_map(|(node, all)| all.iter().map(move |held| worker(node, held)))
            .collect()
    }

    /// The ports in use on a node, and who holds each.
    pub(crate) fn holders_on(&self, node: NodeId) -> &[(u16, TopologyId)] {
        &self.holders[node.index()]
    }

    /// What a topology runs in a slot, ackers included.
    pub(crate) fn counts_in(&self, topology: TopologyId, slot: Slot) -> Option<&Counts> {
        let mut workers = self.books[topology.index()].workers_on(slot.node).iter();
        workers.find(|worker| worker.port == slot.port).map(|worker| &worker.counts)
    }

    pub(super) fn node(&self, node: NodeId) -> Result<&Node, LedgerError> {
        let known = node.index() < self.holders.len();
        known.then(|| self.cluster().node(node)).ok_or(LedgerError::UnknownNode)
    }

    pub(super) fn holder_of_port(&self, node: NodeId, port: u16) -> Option<TopologyId> {
        let holders = &self.holders[node.index()];
        holders.binary_search_by_key(&port, |&(port, _)| port).ok().map(|at| holders[at].1)
    }

    fn count_slots(&self, node: NodeId) -> SlotCounts {
        let used = self.holders[node.index()].len();
        match self.room.state(node) {
            NodeState::Dead => SlotCounts::new(0, used),
            _ => SlotCounts::new(self.cluster().node(node).machine.ports.len() - used, used),
        }
    }
}
