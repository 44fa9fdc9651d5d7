use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::ScheduleError;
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

    pub(super) fn check_names(&self) -> Result<(), ScheduleError> {
        let wanted = repeated(self.topologies.iter().map(|topology| topology.name()));
        let running = || repeated(self.running.topologies.iter().map(|entry| &*entry.name));
        let error = wanted.map(ScheduleError::DuplicateName);
        error.or_else(|| running().map(ScheduleError::RepeatedEntry)).map_or(Ok(()), Err)
    }
}

fn repeated<'n>(mut names: impl ExactSizeIterator<Item = &'n str>) -> Option<String> {
    let mut seen = FxHashSet::with_capacity_and_hasher(names.len(), FxBuildHasher);
    names.find(|&name| !seen.insert(name)).map(str::to_owned)
}
