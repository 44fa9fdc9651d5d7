//! The whole check: each topology alone, then what topologies can only break together.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::census::{Census, by_name};
use super::usage::{Charges, add};
use super::{Violation, ViolationKind as Kind, Violations, rules};
use crate::model::{
    Cluster, Node, NodeId, Placement, Resources, Status, Topology, TopologyPlacement,
};

/// Recounts a placement against every rule, and returns all that it breaks.
///
/// The placement may come from anywhere: names that do not resolve are violations too.
pub fn verify(
    cluster: &Cluster,
    topologies: &[Arc<Topology>],
    placement: &Placement,
) -> Result<(), Violations> {
    Audit::default().admit(cluster, topologies, placement)
}

/// The verifier's own count of each node, so that a later check recounts only what it adds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Audit {
    /// By node.
    shares: Vec<Vec<Share>>,
}

/// What one topology takes of one node.
#[derive(Clone, Debug)]
struct Share {
    topology: Arc<str>,
    is_exclusive: bool,
    ports: SmallVec<[u16; 8]>,
    charge: Resources,
}

impl Audit {
    /// Verifies more topologies, beside those that it has counted, and counts them too.
    pub fn admit(
        &mut self,
        cluster: &Cluster,
        topologies: &[Arc<Topology>],
        placement: &Placement,
    ) -> Result<(), Violations> {
        let (mut found, mut touched) = (Vec::new(), Vec::new());
        let entries = match_entries(topologies, placement, &mut found);
        let recounts: Vec<Recount> =
            entries.par_iter().map(|(topology, entry)| recount(cluster, topology, entry)).collect();
        self.shares.resize_with(cluster.node_ids().len(), Vec::new);
        for Recount { violations, shares } in recounts {
            found.extend(violations);
            for (node, share) in shares {
                self.shares[node.index()].push(share);
                touched.push(node);
            }
        }
        touched.sort_unstable();
        touched.dedup();
        for check in [check_sharing, check_capacity] {
            for &node in &touched {
                check(cluster.node(node), &self.shares[node.index()], &mut found);
            }
        }
        if found.is_empty() { Ok(()) } else { Err(Violations(found)) }
    }

    /// Takes out an entry that it has admitted.
    pub fn forget(&mut self, cluster: &Cluster, entry: &TopologyPlacement) {
        let runs = entry.workers.chunk_by(|a, b| a.node == b.node);
        for node in runs.filter_map(|run| cluster.node_id(&run[0].node)) {
            self.shares[node.index()].retain(|share| *share.topology != entry.name);
        }
    }

    /// The topologies on a node, each with what it is charged there and its number of workers.
    pub fn tenants(&self, node: NodeId) -> impl Iterator<Item = (&str, &Resources, usize)> {
        let shares = self.shares.get(node.index()).into_iter().flatten();
        shares.map(|share| (&*share.topology, &share.charge, share.ports.len()))
    }
}

/// Pairs each topology with its first entry.
fn match_entries<'a>(
    topologies: &'a [Arc<Topology>],
    placement: &'a Placement,
    found: &mut Vec<Violation>,
) -> Vec<(&'a Topology, &'a TopologyPlacement)> {
    let (known, mut listed) = (by_name(topologies), FxHashSet::default());
    let mut entries = Vec::with_capacity(topologies.len());
    for entry in &placement.topologies {
        let name = entry.name.as_str();
        match (listed.insert(name), known.get(name)) {
            (true, Some(topology)) => entries.push((*topology, entry)),
            (true, None) => found.push(Violation::of_topology(name, Kind::UnknownTopology)),
            (false, _) => found.push(Violation::of_topology(name, Kind::RepeatedTopology)),
        }
    }
    let missing = topologies.iter().filter(|topology| !listed.contains(topology.name()));
    found.extend(missing.map(|t| Violation::of_topology(t.name(), Kind::MissingTopology)));
    entries
}

/// One topology's own violations, and what it takes of the cluster.
struct Recount {
    violations: Vec<Violation>,
    shares: Vec<(NodeId, Share)>,
}

fn recount(cluster: &Cluster, topology: &Topology, entry: &TopologyPlacement) -> Recount {
    let (status, workers) = (entry.status, entry.workers.len());
    let census = Census::new(cluster, topology, &entry.workers);
    let charges = Charges::new(&census);
    let mut violations = Vec::new();
    if (status == Status::Unplaced) != (workers == 0) {
        violations.push(Violation::of_topology(&entry.name, Kind::WrongStatus { status, workers }));
    }
    if workers > 0 {
        violations.extend(rules::check(&census, status, &charges.heaps));
    }
    let name: Arc<str> = topology.name().into();
    let is_exclusive = topology.spec().rules.exclusive_nodes;
    let shares = charges.nodes.into_iter().zip(census.nodes()).map(|((node, charge), there)| {
        let ports = there.iter().map(|counted| counted.worker.port).collect();
        (node, Share { topology: Arc::clone(&name), is_exclusive, ports, charge })
    });
    Recount { violations, shares: shares.collect() }
}

/// Slots with two workers, and an exclusive node with two topologies.
fn check_sharing(node: &Node, shares: &[Share], found: &mut Vec<Violation>) {
    let mut slots: Vec<(u16, usize)> = Vec::new();
    for (holder, share) in shares.iter().enumerate() {
        slots.extend(share.ports.iter().map(|&port| (port, holder)));
    }
    slots.sort_unstable();
    let name = |holder: usize| shares[holder].topology.to_string();
    for shared in slots.chunk_by(|a, b| a.0 == b.0).filter(|slot| slot.len() > 1) {
        let topologies = shared.iter().map(|slot| name(slot.1)).collect();
        let kind = Kind::SharedSlot { topologies };
        found.push(Violation::on_node(&node.name, Some(shared[0].0), kind));
    }
    let holders = slots.iter().map(|slot| slot.1);
    let Some(owner) = holders.clone().find(|&holder| shares[holder].is_exclusive) else { return };
    let mut others: Vec<String> = holders.filter(|holder| *holder != owner).map(name).collect();
    others.sort_unstable();
    others.dedup();
    if !others.is_empty() {
        let violation = Violation::on_node(&node.name, None, Kind::ExclusiveNodes { others });
        found.push(Violation { topology: Some(name(owner)), ..violation });
    }
}

fn check_capacity(node: &Node, shares: &[Share], found: &mut Vec<Violation>) {
    let (mut total, offer) = (Resources::default(), &node.machine.capacity);
    shares.iter().for_each(|share| add(&mut total, &share.charge));
    let custom = total.custom.iter().map(|(name, used)| (&**name, *used, offer.custom(name)));
    let plain = [("cpu", total.cpu, offer.cpu), ("memory_mb", total.memory_mb, offer.memory_mb)];
    for (resource, used, capacity) in plain.into_iter().chain(custom) {
        if used > capacity {
            let kind = Kind::OverCapacity { resource: resource.to_owned(), used, capacity };
            found.push(Violation::on_node(&node.name, None, kind));
        }
    }
}
