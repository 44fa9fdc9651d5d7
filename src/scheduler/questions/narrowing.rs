//! What keeps a topology, or some of it, off nodes whatever they have free.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use super::Rule;
use crate::model::{Domain, Exclusion, Keyword, NodeId, NodeState};
use crate::placement::Shape;
use crate::scheduler::{Health, Snapshot};

/// The rules that are counted; each takes a pass over the nodes.
const MOST_RULES: usize = 200;

#[derive(Clone, Debug, Serialize, serde::Deserialize)]
pub(crate) struct Narrowing {
    /// The rule or the state, in words.
    pub by: String,
    /// The nodes that it alone would rule out.
    pub nodes: usize,
}

/// Those that rule out any node, the widest first.
pub(super) fn all(snapshot: &Snapshot, index: usize, shape: &Shape) -> Vec<Narrowing> {
    let cluster = &snapshot.cluster;
    let mut all = Vec::new();
    let mut count = |by: String, bars: &dyn Fn(NodeId) -> bool| {
        all.push(Narrowing { by, nodes: cluster.node_ids().filter(|&node| bars(node)).count() });
    };
    for state in [NodeState::Cordoned, NodeState::Draining, NodeState::Dead] {
        count(format!("being {state}"), &|node| cluster.node(node).state == state);
    }
    let health = Health::assess(cluster, &snapshot.state);
    for &exclusion in Exclusion::ALL {
        count(format!("being {exclusion}"), &|node| health.exclusion(node) == Some(exclusion));
    }
    count("having no real rack".into(), &|node| {
        shape.needs_real_rack && cluster.place_of(node, &Domain::Rack).is_none()
    });
    let held = nodes_of(snapshot, |other| {
        other != index && snapshot.topologies[other].spec().rules.exclusive_nodes
    });
    count("another topology's exclusive_nodes".into(), &|node| held.contains(&node));
    for rule in Rule::all(shape.topology.spec(), cluster).iter().take(MOST_RULES) {
        count(rule.to_string(), &barred_by(rule, snapshot, index));
    }
    all.retain(|narrowing| narrowing.nodes > 0);
    all.sort_by_key(|narrowing| Reverse(narrowing.nodes));
    all
}

fn barred_by<'a>(
    rule: &'a Rule,
    snapshot: &'a Snapshot,
    index: usize,
) -> Box<dyn Fn(NodeId) -> bool + 'a> {
    let (cluster, spec) = (&snapshot.cluster, snapshot.topologies[index].spec());
    match (rule, &spec.rules.within_one) {
        (Rule::Selector { label, component }, _) => {
            let own = spec.components.iter().find(|it| Some(&it.id) == component.as_ref());
            let values = &own.map_or(&spec.rules.nodes, |it| &it.nodes).selector[label];
            Box::new(move |node| {
                !cluster.node(node).machine.labels.get(label).is_some_and(|it| values.contains(it))
            })
        }
        (Rule::Taint { taint }, _) => {
            let binds = spec.components.iter().any(|it| !it.nodes.tolerations.contains(taint));
            Box::new(move |node| binds && cluster.node(node).machine.taints.contains(taint))
        }
        (Rule::Pool, _) => Box::new(|node| spec.pool.as_ref() != Some(&cluster.cell_of(node).pool)),
        (Rule::Cell, _) => Box::new(|node| spec.cell.as_ref() != Some(&cluster.cell_of(node).name)),
        (Rule::ExclusiveNodes, _) => {
            let shared = nodes_of(snapshot, |other| other != index);
            Box::new(move |node| shared.contains(&node))
        }
        (Rule::WithinOne, Some(domain)) => {
            let own = nodes_of(snapshot, |other| other == index);
            let home = own.first().and_then(|&node| cluster.place_of(node, domain));
            Box::new(move |node| {
                cluster.place_of(node, domain).is_none_or(|it| home.is_some_and(|home| home != it))
            })
        }
        _ => Box::new(|_| false),
    }
}

fn nodes_of(snapshot: &Snapshot, wanted: impl Fn(usize) -> bool) -> BTreeSet<NodeId> {
    let entries = snapshot.running.topologies.iter().enumerate().filter(|&(at, _)| wanted(at));
    let workers = entries.flat_map(|(_, entry)| &entry.workers);
    workers.filter_map(|worker| snapshot.cluster.node_id(&worker.node)).collect()
}
