use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::keywords;

/// Where every topology's executors run. It holds names, so it outlives edits to the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Placement {
    /// One entry for each topology.
    pub topologies: Vec<TopologyPlacement>,
}

impl Placement {
    /// A placement of these topologies.
    pub fn new(topologies: Vec<TopologyPlacement>) -> Self {
        Self { topologies }
    }

    /// Finds a topology's entry.
    pub fn topology(&self, name: &str) -> Option<&TopologyPlacement> {
        self.topologies.iter().find(|entry| entry.name == name)
    }
}

keywords! {
    /// How much of a topology runs.
    pub enum Status {
        /// All of it.
        Placed = "placed",
        /// What survived a loss, or what ran before a scale-up that does not fit.
        Degraded = "degraded",
        /// None of it.
        Unplaced = "unplaced",
    }
}

/// One topology's workers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TopologyPlacement {
    /// The topology's name.
    pub name: String,
    /// How much of it runs.
    pub status: Status,
    /// Why not all of it runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Its workers.
    #[serde(default)]
    pub workers: Vec<Worker>,
}

impl TopologyPlacement {
    /// An entry with no reason given.
    pub fn new(name: impl Into<String>, status: Status, workers: Vec<Worker>) -> Self {
        Self { name: name.into(), status, reason: None, workers }
    }
}

/// One process in one slot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Worker {
    /// The node's name.
    pub node: String,
    /// The slot's port.
    pub port: u16,
    /// Executor numbers by component id.
    pub executors: BTreeMap<String, Vec<u32>>,
}

impl Worker {
    /// A worker with these executors.
    pub fn new(node: impl Into<String>, port: u16, executors: BTreeMap<String, Vec<u32>>) -> Self {
        Self { node: node.into(), port, executors }
    }
}
