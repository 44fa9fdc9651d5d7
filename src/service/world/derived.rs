//! The parts of a world that follow from the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Crew, Entry, IN_FORCE, Launched, NodeRecord, World};
use crate::model::Cluster;

#[derive(Clone, Debug, Default)]
pub(in crate::service) struct NodeWork {
    /// When the node's assignments last changed, as far as this process has seen.
    pub revision: u64,
    /// Those that have workers here.
    pub topologies: BTreeSet<Arc<str>>,
}

impl World {
    /// Brings `cluster` up to date, and says whether it changed.
    pub(in crate::service) fn derive_cluster(&mut self, earlier: &Self) -> bool {
        let plain = NodeRecord::default();
        let is_changed =
            self.cluster_files.since(&earlier.cluster_files).iter().any(|it| **it.key == *IN_FORCE)
                || self.nodes.since(&earlier.nodes).iter().any(|it| {
                    it.before.unwrap_or(&plain).effect() != it.after.unwrap_or(&plain).effect()
                });
        if let Some(file) = self.cluster_files.get(IN_FORCE).filter(|_| is_changed) {
            (self.cluster, self.submit_check) =
                (Arc::new(self.as_it_stands(&file.cluster)), Arc::default());
        }
        is_changed
    }

    /// A cluster file's cluster, with the marks, the silences and the reported ports.
    fn as_it_stands(&self, written: &Cluster) -> Cluster {
        written.with_nodes(|node| {
            if let Some(record) = self.nodes.get(&node.name) {
                record.change(node);
            }
        })
    }

    /// Brings `work` up to date.
    pub(in crate::service) fn derive_work(&mut self, earlier: &Self) {
        let (crews, topologies) = (self.crews.clone(), self.topologies.clone());
        let mut changed: BTreeMap<&str, Vec<(&Arc<str>, bool)>> = BTreeMap::new();
        for difference in crews.since(&earlier.crews) {
            let (before, after) = (difference.before, difference.after);
            for node in nodes_of(before).chain(nodes_of(after)).collect::<BTreeSet<_>>() {
                if !launches(before, node).eq(launches(after, node)) {
                    let is_here = launches(after, node).next().is_some();
                    changed.entry(node).or_default().push((difference.key, is_here));
                }
            }
        }
        // An assignment also says what its topology asks for.
        for difference in topologies.since(&earlier.topologies) {
            nodes_of(crews.get(difference.key))
                .for_each(|node| _ = changed.entry(node).or_default());
        }
        for (node, topologies) in changed {
            let mut work = self.work.get(node).cloned().unwrap_or_default();
            work.revision = self.revision;
            for (name, is_here) in topologies {
                if is_here {
                    work.topologies.insert(Arc::clone(name));
                } else {
                    work.topologies.remove(name);
                }
            }
            self.work.put(node, work);
        }
    }

    /// Never lower than any that an agent has had from an earlier server.
    pub fn revision_of(&self, node: &str) -> u64 {
        self.work.get(node).map_or(0, |work| work.revision).max(self.read_at)
    }

    /// The workers that are assigned to a node, topology by topology.
    pub(in crate::service) fn workers_on<'a>(
        &'a self,
        node: &'a str,
    ) -> impl Iterator<Item = (&'a Entry, &'a [Launched])> {
        let names = self.work.get(node).into_iter().flat_map(|work| &work.topologies);
        names.filter_map(|name| {
            Some((self.topologies.get(name)?, self.crews.get(name)?.on_node(node)))
        })
    }
}

fn nodes_of(crew: Option<&Crew>) -> impl Iterator<Item = &str> {
    crew.into_iter().flat_map(|crew| &crew.assigned).map(|launched| launched.worker.node.as_str())
}

fn launches<'a>(crew: Option<&'a Crew>, node: &'a str) -> impl Iterator<Item = (u16, u64)> {
    crew.into_iter().flat_map(|crew| crew.on_node(node)).map(|it| (it.worker.port, it.launch))
}
