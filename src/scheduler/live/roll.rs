//! A snapshot whose topologies can be found, added and removed by name in constant time.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::EventError;
use crate::model::{History, Placement, Status, Topology, TopologyPlacement, Worker};
use crate::scheduler::{ScheduleError, Snapshot};

/// Each topology's entry in the placement has the topology's own index. Until the first round,
/// entries of unknown topologies may follow those.
#[derive(Clone, Debug)]
pub(super) struct Roll {
    pub snapshot: Snapshot,
    indices: FxHashMap<String, usize>,
}

impl Roll {
    pub fn new(mut snapshot: Snapshot) -> Result<Self, ScheduleError> {
        snapshot.check_names()?;
        let topologies = std::mem::take(&mut snapshot.topologies);
        let entries = std::mem::take(&mut snapshot.running.topologies);
        let mut roll = Self { snapshot, indices: FxHashMap::default() };
        for topology in topologies {
            roll.put(topology);
        }
        for entry in entries {
            match roll.indices.get(&entry.name) {
                Some(&index) => roll.snapshot.running.topologies[index] = entry,
                None => roll.snapshot.running.topologies.push(entry),
            }
        }
        Ok(roll)
    }

    pub fn find(&self, name: &str) -> Result<usize, EventError> {
        self.indices.get(name).copied().ok_or_else(|| EventError::UnknownTopology(name.to_owned()))
    }

    /// Ascending.
    pub fn indices_of(&self, names: &BTreeSet<String>) -> Vec<usize> {
        let mut indices =
            Vec::from_iter(names.iter().filter_map(|it| self.indices.get(it).copied()));
        indices.sort_unstable();
        indices
    }

    /// Lends a snapshot of only these topologies, with the whole state.
    pub fn with_only<T>(&mut self, indices: &[usize], look: impl FnOnce(&Snapshot) -> T) -> T {
        let Snapshot { cluster, topologies, running, state } = &mut self.snapshot;
        let take = |&index: &usize| std::mem::replace(&mut running.topologies[index], waiting(""));
        let part = Snapshot {
            cluster: Arc::clone(cluster),
            topologies: indices.iter().map(|&index| Arc::clone(&topologies[index])).collect(),
            running: Placement::new(indices.iter().map(take).collect()),
            state: std::mem::take(state),
        };
        let result = look(&part);
        *state = part.state;
        for (&index, entry) in indices.iter().zip(part.running.topologies) {
            running.topologies[index] = entry;
        }
        result
    }

    /// Forgets the entries and histories of unknown topologies, which a round has stopped.
    pub fn drop_strays(&mut self) {
        self.snapshot.state.topologies.retain(|name, _| self.indices.contains_key(name));
        self.snapshot.running.topologies.truncate(self.indices.len());
    }

    /// One for each topology.
    pub fn entries(&self) -> &[TopologyPlacement] {
        &self.snapshot.running.topologies[..self.indices.len()]
    }

    pub fn history(&mut self, name: &str) -> &mut History {
        self.snapshot.state.topologies.entry(name.to_owned()).or_default()
    }

    /// Adds a topology, or replaces the one of its name. Says whether it is new.
    pub fn put(&mut self, topology: Arc<Topology>) -> bool {
        if let Some(&index) = self.indices.get(topology.name()) {
            self.snapshot.topologies[index] = topology;
            return false;
        }
        let (index, now) = (self.indices.len(), self.snapshot.state.now);
        self.history(topology.name()).submitted_at.get_or_insert(now);
        self.indices.insert(topology.name().to_owned(), index);
        self.snapshot.running.topologies.insert(index, waiting(topology.name()));
        self.snapshot.topologies.push(topology);
        true
    }

    /// Puts a topology back in the queue, and gives the workers that it had.
    pub fn requeue(&mut self, index: usize) -> Vec<Worker> {
        let entry = &mut self.snapshot.running.topologies[index];
        std::mem::replace(entry, waiting(&entry.name)).workers
    }

    /// Forgets a topology, and gives the workers that it had. The last one takes its index.
    pub fn remove(&mut self, index: usize) -> Vec<Worker> {
        let Snapshot { topologies, running, state, .. } = &mut self.snapshot;
        let gone = topologies.swap_remove(index);
        self.indices.remove(gone.name());
        state.topologies.remove(gone.name());
        if let Some(moved) = topologies.get(index) {
            self.indices.insert(moved.name().to_owned(), index);
        }
        running.topologies.swap(index, topologies.len());
        running.topologies.remove(topologies.len()).workers
    }
}

fn waiting(name: &str) -> TopologyPlacement {
    TopologyPlacement::new(name, Status::Unplaced, Vec::new())
}
