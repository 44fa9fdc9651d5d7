//! One topology's workers: those that agents are told to run, and the moves still to come.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Order, Ordered};
use crate::model::{Status, TopologyPlacement, Worker};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::service) struct Crew {
    /// Once the pending moves are made.
    pub status: Status,
    pub reason: Option<String>,
    /// The topology's generation that the last round saw.
    pub generation: u64,
    /// Sorted by node and port.
    pub assigned: Vec<Launched>,
    pub pending: Option<Pending>,
    /// The stops since its last start. Their workers may not have exited, whatever has become of
    /// the rollout, so the next start waits for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub leaving: Vec<Order>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::service) struct Launched {
    pub worker: Worker,
    /// The revision at which it was assigned.
    pub launch: u64,
    /// The crashes that have been counted against the topology.
    #[serde(default)]
    pub crashes: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::service) struct Pending {
    pub rollout: u64,
    /// In order of phase; never none.
    pub moves: Vec<Move>,
}

/// A stop or a start. Wave `n` stops in phase `2n`, and starts in phase `2n + 1`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::service) struct Move {
    pub phase: usize,
    /// For a stop, it has no executors.
    pub worker: Worker,
}

impl Launched {
    pub fn ordered(&self, topology: &str) -> Ordered {
        let Worker { node, port, .. } = &self.worker;
        Ordered {
            topology: topology.to_owned(),
            node: node.clone(),
            port: *port,
            launch: self.launch,
        }
    }
}

impl Move {
    pub fn starts(&self) -> bool {
        self.phase % 2 == 1
    }
}

impl Default for Crew {
    fn default() -> Self {
        let (reason, generation, assigned, pending, leaving) = Default::default();
        Self { status: Status::Unplaced, reason, generation, assigned, pending, leaving }
    }
}

impl Crew {
    pub fn moves(&self) -> &[Move] {
        self.pending.as_ref().map_or(&[], |pending| &pending.moves)
    }

    /// The workers that there will be once the pending moves are made.
    pub fn planned(&self) -> Vec<&Worker> {
        let assigned = self.assigned.iter().map(|launched| &launched.worker);
        if self.pending.is_none() {
            return assigned.collect();
        }
        let mut by_slot: BTreeMap<_, _> = assigned.map(|worker| (slot(worker), worker)).collect();
        for next in self.moves() {
            if next.starts() {
                by_slot.insert(slot(&next.worker), &next.worker);
            } else {
                by_slot.remove(&slot(&next.worker));
            }
        }
        by_slot.into_values().collect()
    }

    pub fn placement(&self, name: &str) -> TopologyPlacement {
        let workers = self.planned().into_iter().cloned().collect();
        let entry = TopologyPlacement::new(name, self.status, workers);
        TopologyPlacement { reason: self.reason.clone(), ..entry }
    }

    pub fn on_node(&self, node: &str) -> &[Launched] {
        let from = self.assigned.partition_point(|it| it.worker.node.as_str() < node);
        let to = self.assigned.partition_point(|it| it.worker.node.as_str() <= node);
        &self.assigned[from..to]
    }

    /// Where the worker in a slot is among those assigned, or would be.
    pub fn position(&self, node: &str, port: u16) -> Result<usize, usize> {
        self.assigned.binary_search_by_key(&(node, port), |launched| slot(&launched.worker))
    }

    pub fn stop(&mut self, node: &str, port: u16) -> Option<Launched> {
        self.position(node, port).ok().map(|at| self.assigned.remove(at))
    }

    pub fn start(&mut self, worker: Worker, launch: u64) -> &Launched {
        let position = self.position(&worker.node, worker.port);
        let launched = Launched { worker, launch, crashes: 0 };
        match position {
            Ok(at) => self.assigned[at] = launched,
            Err(at) => self.assigned.insert(at, launched),
        }
        &self.assigned[position.unwrap_or_else(|at| at)]
    }

    /// Says that some workers are missing, until the next round replaces them.
    pub fn fall_short(&mut self, why: &str) {
        self.status = if self.planned().is_empty() { Status::Unplaced } else { Status::Degraded };
        self.reason = Some(why.to_owned());
    }
}

fn slot(worker: &Worker) -> (&str, u16) {
    (&worker.node, worker.port)
}
