use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Amount, CpuMemory, Resources, keywords};

/// The port of a node's first slot, unless its ports are listed.
pub const FIRST_PORT: u16 = 6700;

/// What a group of identical nodes has in common.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Machine {
    /// What each node offers.
    pub capacity: Resources,
    /// What each node really has, where `capacity` overcommits it. Zero is the same as `capacity`.
    pub raw: CpuMemory,
    /// One port for each worker slot.
    pub ports: BTreeSet<u16>,
    /// Facts that selectors and spread rules refer to, the rack's labels included.
    pub labels: BTreeMap<String, String>,
    /// Only work that tolerates all of these may run here.
    pub taints: BTreeSet<String>,
}

impl Machine {
    /// A machine with `slots` ports from [`FIRST_PORT`] upward.
    pub fn new(capacity: Resources, slots: u16) -> Self {
        let ports = (FIRST_PORT..=u16::MAX).take(usize::from(slots)).collect();
        Self { capacity, ports, ..Self::default() }
    }

    /// What it really has, which measured use is a share of.
    pub(crate) fn real(&self) -> CpuMemory {
        let offered = CpuMemory::new(self.capacity.cpu, self.capacity.memory_mb);
        self.raw.zip(offered, |raw, all| if raw > Amount::ZERO { raw } else { all })
    }
}

keywords! {
    /// Whether a node takes work, and keeps it.
    #[derive(Default)]
    pub enum NodeState {
        /// Takes new workers.
        #[default]
        Active = "active",
        /// Keeps its workers and takes no more.
        Cordoned = "cordoned",
        /// Gives up its workers as soon as they have somewhere to go.
        Draining = "draining",
        /// Runs nothing.
        Dead = "dead",
    }
}

/// One supervisor: a pool of resources and slots. A host may run several.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// Unique in the cluster.
    pub name: String,
    /// The machine's host name; the same as `name` unless the host runs several nodes.
    pub host: String,
    /// Whether it takes work.
    pub state: NodeState,
    /// Its capacity, ports, labels and taints.
    pub machine: Arc<Machine>,
}

impl Node {
    /// An active node that has its host to itself.
    pub fn new(name: impl Into<String>, machine: impl Into<Arc<Machine>>) -> Self {
        let name = name.into();
        Self { host: name.clone(), name, state: NodeState::Active, machine: machine.into() }
    }
}
