//! The fewest workers and nodes that a topology could run in, and what sets them.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Rule;
use crate::model::{Amount, Cluster, Domain, NodeId, NodeState, Spread};
use crate::placement::{Bundle, Shape};

/// A count that no placement gets below.
#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub(crate) struct Bound {
    pub at_least: u32,
    pub set_by: Limit,
}

#[derive(Clone, Debug, Serialize, serde::Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Limit {
    HeapCap {
        max_worker_heap_mb: Amount,
    },
    /// The largest nodes that it may use must add up to this much of `cpu`, `memory_mb`, `slots`
    /// or a custom resource.
    Resource {
        resource: String,
        needed: Amount,
    },
    Rule(Rule),
}

/// The bounds on its workers and on its nodes.
pub(super) fn bounds(shape: &Shape, cluster: &Cluster) -> (Bound, Option<Bound>) {
    let (workers, nodes) = (by_worker_size(shape, cluster), fewest_nodes(shape, cluster));
    // Each node needs a worker.
    (nodes.clone().filter(|nodes| nodes.at_least > workers.at_least).unwrap_or(workers), nodes)
}

fn by_worker_size(shape: &Shape, cluster: &Cluster) -> Bound {
    let (rules, slots) = (shape.rules(), shape.demand().slots);
    let alone = rules.incompatible.iter().filter(|(first, second)| first == second);
    let mut suspects = [Rule::OneExecutorPerWorker, Rule::OneComponentPerWorker]
        .into_iter()
        .chain(alone.take(8).map(|pair| Rule::Incompatible { components: pair.clone() }));
    let binds = |rule: &Rule| {
        let relaxed = rule.dropped_from(&shape.topology);
        relaxed.is_some_and(|relaxed| Shape::new(relaxed, cluster).demand().slots < slots)
    };
    let heap_cap = Limit::HeapCap { max_worker_heap_mb: shape.heap_cap };
    Bound { at_least: slots as u32, set_by: suspects.find(binds).map_or(heap_cap, Limit::Rule) }
}

fn fewest_nodes(shape: &Shape, cluster: &Cluster) -> Option<Bound> {
    let is_usable = |&node: &NodeId| {
        let node = cluster.node(node);
        node.state != NodeState::Dead && shape.filters.iter().any(|it| it.allows(&node.machine))
    };
    let usable = cluster.node_ids().filter(is_usable);
    let offers: Vec<Bundle> =
        usable.map(|node| Bundle::offered_by(&cluster.node(node).machine, cluster)).collect();
    let by_resource = |resource: &str, of: &dyn Fn(&Bundle) -> Amount| {
        let needed = of(&shape.demand());
        let at_least = fewest_covering(needed, offers.iter().map(of).collect())?;
        Some(Bound { at_least, set_by: Limit::Resource { resource: resource.into(), needed } })
    };
    let mut bounds = vec![
        by_resource("cpu", &|bundle| bundle.cpu)?,
        by_resource("memory_mb", &|bundle| bundle.memory)?,
        by_resource("slots", &|bundle| Amount::whole(bundle.slots as u32))?,
    ];
    for (column, name) in shape.custom_names.iter().enumerate() {
        bounds.push(by_resource(name, &|bundle| bundle.custom(column))?);
    }
    bounds.extend(by_rules(shape, cluster));
    bounds.into_iter().rev().max_by_key(|bound| bound.at_least)
}

fn fewest_covering(needed: Amount, mut offers: Vec<Amount>) -> Option<u32> {
    offers.sort_unstable_by(|a, b| b.cmp(a));
    let mut left = needed;
    let last = offers.into_iter().position(|offer| {
        left -= offer;
        left <= Amount::ZERO
    });
    last.map(|last| last as u32 + 1)
}

fn by_rules(shape: &Shape, cluster: &Cluster) -> Vec<Bound> {
    let mut bounds = Vec::new();
    for (part, component) in shape.parts.iter().zip(&shape.topology.spec().components) {
        let mut push = |at_least, rule| bounds.push(Bound { at_least, set_by: Limit::Rule(rule) });
        let id = || component.id.clone();
        if let Some(most) = component.max_per_node {
            push(part.count.div_ceil(most), Rule::MaxPerNode { component: id() });
        }
        if let Some(most) = component.max_per_rack {
            push(part.count.div_ceil(most), Rule::MaxPerRack { component: id() });
        }
        for Spread { over, .. } in component.spread.iter().filter(|spread| spread.required) {
            let places = places(cluster, over, |node| {
                shape.filters[part.filter].allows(&cluster.node(node).machine)
            });
            push(part.count.min(places), Rule::Spread { component: id(), over: over.to_string() });
        }
    }
    bounds
}

fn places(cluster: &Cluster, domain: &Domain, allows: impl Fn(NodeId) -> bool) -> u32 {
    let active = cluster.node_ids().filter(|&node| cluster.node(node).state == NodeState::Active);
    let names = active.filter(|&node| allows(node)).filter_map(|id| cluster.place_of(id, domain));
    names.collect::<BTreeSet<_>>().len() as u32
}
