//! The whole check: each topology alone, then what topologies can only break together.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::census::{Census, by_name};
use super::usage::{Charges, add};
use super::{Violation, ViolationKind as Kind, Violations, rules};
use crate::model::{Cluster, NodeId, Placement, Resources, Status, Topology, TopologyPlacement};

/// Recounts a placement against every rule, and returns all that it breaks.
///
/// The placement may come from anywhere: names that do not resolve are violations too.
pub fn verify(
    cluster: &Cluster,
    topologies: &[Arc<Topology>],
    placement: &Placement,
) -> Result<(), Violations> {
    let mut found = Vec::new();
    let entries = match_entries(topologies, placement, &mut found);
    let mut recounts: Vec<Recount> =
        entries.par_iter().map(|(topology, entry)| recount(cluster, topology, entry)).collect();
    for recount in &mut recounts {
        found.append(&mut recount.violations);
    }
    check_sharing(cluster, &recounts, &mut found);
    check_capacity(cluster, &recounts, &mut found);
    if found.is_empty() { Ok(()) } else { Err(Violations(found)) }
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
struct Recount<'a> {
    topology: &'a Topology,
    violations: Vec<Violation>,
    slots: Vec<(NodeId, u16)>,
    charges: Vec<(NodeId, Resources)>,
}

fn recount<'a>(
    cluster: &Cluster,
    topology: &'a Topology,
    entry: &TopologyPlacement,
) -> Recount<'a> {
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
    let slots = census.workers.iter().map(|counted| (counted.node, counted.worker.port)).collect();
    Recount { topology, violations, slots, charges: charges.nodes }
}

/// Slots with two workers, and exclusive nodes with two topologies.
fn check_sharing(cluster: &Cluster, recounts: &[Recount], found: &mut Vec<Violation>) {
    let mut slots: Vec<(NodeId, u16, usize)> = Vec::new();
    for (holder, recount) in recounts.iter().enumerate() {
        slots.extend(recount.slots.iter().map(|(node, port)| (*node, *port, holder)));
    }
    slots.sort_unstable();
    let name = |holder: usize| recounts[holder].topology.name().to_owned();
    let is_exclusive = |holder: usize| recounts[holder].topology.spec().rules.exclusive_nodes;
    for on_node in slots.chunk_by(|a, b| a.0 == b.0) {
        let node = &cluster.node(on_node[0].0).name;
        for shared in on_node.chunk_by(|a, b| a.1 == b.1).filter(|slot| slot.len() > 1) {
            let topologies = shared.iter().map(|slot| name(slot.2)).collect();
            let kind = Kind::SharedSlot { topologies };
            found.push(Violation::on_node(node, Some(shared[0].1), kind));
        }
        let holders = on_node.iter().map(|slot| slot.2);
        let Some(owner) = holders.clone().find(|holder| is_exclusive(*holder)) else { continue };
        let mut others: Vec<String> = holders.filter(|holder| *holder != owner).map(name).collect();
        others.sort_unstable();
        others.dedup();
        if !others.is_empty() {
            let violation = Violation::on_node(node, None, Kind::ExclusiveNodes { others });
            found.push(Violation { topology: Some(name(owner)), ..violation });
        }
    }
}

fn check_capacity(cluster: &Cluster, recounts: &[Recount], found: &mut Vec<Violation>) {
    let mut totals = vec![Resources::default(); cluster.node_ids().len()];
    for (node, charge) in recounts.iter().flat_map(|recount| &recount.charges) {
        add(&mut totals[node.index()], charge);
    }
    for (node, total) in cluster.node_ids().map(|id| cluster.node(id)).zip(&totals) {
        let offer = &node.machine.capacity;
        let custom = total.custom.iter().map(|(name, used)| (&**name, *used, offer.custom(name)));
        let plain =
            [("cpu", total.cpu, offer.cpu), ("memory_mb", total.memory_mb, offer.memory_mb)];
        for (resource, used, capacity) in plain.into_iter().chain(custom) {
            if used > capacity {
                let kind = Kind::OverCapacity { resource: resource.to_owned(), used, capacity };
                found.push(Violation::on_node(&node.name, None, kind));
            }
        }
    }
}
