//! The room of the topologies that are set aside, which rounds must not give away.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Entry, World};
use crate::model::{Amount, Cluster, Node, NodeState, Resources, Worker};
use crate::placement::footprint;

/// What some topologies' workers take of one node.
#[derive(Default)]
struct Taken {
    /// For each topology: as its workers were placed, and as it is now. The larger counts.
    footprints: Vec<[Resources; 2]>,
    ports: Vec<u16>,
    is_exclusive: bool,
}

impl World {
    pub fn set_aside(&self) -> impl Iterator<Item = &Entry> {
        self.topologies.values().filter(|entry| entry.set_aside.is_some())
    }

    /// The cluster without what the workers of those topologies take.
    pub fn cluster_for_rounds(&self) -> Arc<Cluster> {
        let aside = self.taken_by(self.set_aside());
        if aside.is_empty() {
            return Arc::clone(&self.cluster);
        }
        let others = self.taken_by(self.wanted().filter(|entry| self.is_scheduled(entry)));
        Arc::new(self.cluster.with_nodes(|node| {
            if let Some(taken) = aside.get(&node.name) {
                taken.withhold_from(node, others.get(&node.name).unwrap_or(&Taken::default()));
            }
        }))
    }

    /// By node.
    fn taken_by<'w>(&self, entries: impl Iterator<Item = &'w Entry>) -> HashMap<String, Taken> {
        let mut by_node = HashMap::<String, Taken>::new();
        for entry in entries {
            let planned = self.crews.get(entry.name()).into_iter().flat_map(|crew| crew.planned());
            let workers: Vec<Worker> = planned.cloned().collect();
            let versions =
                [entry.placed_as.as_ref().unwrap_or(&entry.definition), &entry.definition];
            let versions = versions.map(|definition| &definition.topology);
            for here in workers.chunk_by(|one, next| one.node == next.node) {
                let taken = by_node.entry(here[0].node.clone()).or_default();
                taken.footprints.push(versions.map(|it| footprint(&self.cluster, it, here).0));
                taken.ports.extend(here.iter().map(|worker| worker.port));
                taken.is_exclusive |= versions.iter().any(|it| it.spec().rules.exclusive_nodes);
            }
        }
        by_node
    }
}

impl Taken {
    /// An update that no round has carried out may ask for more than the node has. The neighbours
    /// keep what they have, even so.
    fn withhold_from(&self, node: &mut Node, neighbours: &Self) {
        let lower = |capacity: &mut Amount, part: &dyn Fn(&Resources) -> Amount| {
            let larger = |[placed, asked]: &[Resources; 2]| part(placed).max(part(asked));
            let [taken, kept]: [Amount; 2] =
                [self, neighbours].map(|it| it.footprints.iter().map(larger).sum());
            *capacity = (*capacity - taken).max(kept.min(*capacity));
        };
        let machine = Arc::make_mut(&mut node.machine);
        lower(&mut machine.capacity.cpu, &|it| it.cpu);
        lower(&mut machine.capacity.memory_mb, &|it| it.memory_mb);
        for (name, amount) in &mut machine.capacity.custom {
            lower(amount, &|it| it.custom(name));
        }
        machine.ports.retain(|port| !self.ports.contains(port));
        if self.is_exclusive {
            node.state = node.state.max(NodeState::Cordoned);
        }
    }
}
