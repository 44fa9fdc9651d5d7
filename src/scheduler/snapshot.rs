use std::sync::Arc;

use crate::model::{Cluster, Placement, State, Topology};

/// Everything that a change starts from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Snapshot {
    /// The cluster as it is now.
    pub cluster: Arc<Cluster>,
    /// What should run.
    pub topologies: Vec<Arc<Topology>>,
    /// What runs now. It may name nodes, topologies and executors that no longer exist.
    pub running: Placement,
    /// What is known of time and of the past.
    pub state: State,
}

impl Snapshot {
    /// A snapshot of these three, with no past.
    pub fn new(cluster: Arc<Cluster>, topologies: Vec<Arc<Topology>>, running: Placement) -> Self {
        Self { cluster, topologies, running, state: State::default() }
    }
}
