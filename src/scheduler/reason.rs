//! Why workers start, stop and change.

use std::collections::BTreeMap;

use crate::model::{Worker, keywords};

keywords! {
    /// Why a worker starts, stops or changes.
    pub enum Reason {
        /// Its topology did not run before.
        Admitted = "admitted",
        /// Its topology should no longer run.
        Removed = "removed",
        /// Its node is dead, or no longer in the cluster.
        NodeLost = "node_lost",
        /// Its node no longer has its port, or room for it.
        NodeShrunk = "node_shrunk",
        /// It breaks a constraint or the heap cap as they now stand.
        RuleBroken = "rule_broken",
        /// Its topology's executors or ackers have changed in number.
        Scaled = "scaled",
        /// It takes executors that had no worker.
        Repaired = "repaired",
        /// Its node is being drained, or it takes over from a worker on such a node.
        Drained = "drained",
        /// A rebalance chose to move it.
        Rebalanced = "rebalanced",
        /// It moves so that a waiting topology fits.
        MadeRoom = "made_room",
        /// Its topology is evicted for another.
        Preempted = "preempted",
    }
}

impl Reason {
    /// Whether the worker cannot go on running while a plan's other workers move.
    pub(super) fn is_urgent(self) -> bool {
        matches!(self, Self::Removed | Self::NodeLost | Self::NodeShrunk | Self::RuleBroken)
    }

    /// Whether the restart is by choice, and so counts toward a cap on restarts.
    pub fn is_chosen(self) -> bool {
        matches!(self, Self::Rebalanced | Self::MadeRoom)
    }
}

/// The reasons that a round notes as it goes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reasons {
    by_topology: BTreeMap<String, TopologyReasons>,
}

#[derive(Clone, Debug, Default)]
struct TopologyReasons {
    by_slot: BTreeMap<(String, u16), Reason>,
    /// For the running workers that `by_slot` does not name.
    restarts: Option<Reason>,
    starts: Option<Reason>,
}

impl Reasons {
    /// Notes why a running worker cannot stay as it is. The first reason stands, unless a later
    /// one is the first to be urgent.
    pub fn note_worker(&mut self, topology: &str, node: &str, port: u16, reason: Reason) {
        let noted = self.of(topology).by_slot.entry((node.to_owned(), port)).or_insert(reason);
        if reason.is_urgent() && !noted.is_urgent() {
            *noted = reason;
        }
    }

    /// Notes why the topology's other running workers change. The last reason stands.
    pub fn note_restarts(&mut self, topology: &str, reason: Reason) {
        self.of(topology).restarts = Some(reason);
    }

    /// Notes why the topology gets new workers. The first reason stands.
    pub fn note_starts(&mut self, topology: &str, reason: Reason) {
        self.of(topology).starts.get_or_insert(reason);
    }

    /// Adds another cell's notes.
    pub fn absorb(&mut self, other: Self) {
        for (topology, theirs) in other.by_topology {
            let ours = self.of(&topology);
            ours.by_slot.extend(theirs.by_slot);
            ours.restarts = theirs.restarts.or(ours.restarts);
            ours.starts = ours.starts.or(theirs.starts);
        }
    }

    /// Why a worker that ran is stopped or changed.
    pub fn for_restart(&self, topology: &str, worker: &Worker) -> Reason {
        let noted = self.by_topology.get(topology).and_then(|reasons| {
            reasons.by_slot.get(&(worker.node.clone(), worker.port)).copied().or(reasons.restarts)
        });
        noted.unwrap_or(Reason::Repaired)
    }

    /// Why a worker is started.
    pub fn for_start(&self, topology: &str) -> Reason {
        let noted = self.by_topology.get(topology).and_then(|r| r.starts.or(r.restarts));
        noted.unwrap_or(Reason::Repaired)
    }

    fn of(&mut self, topology: &str) -> &mut TopologyReasons {
        self.by_topology.entry(topology.to_owned()).or_default()
    }
}
