//! Supposed changes to the cluster, and how two clusters differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::QuestionError;
use crate::model::limits::MAX_NODES;
use crate::model::{Cluster, ClusterSpec, Node, NodeId, NodeState, RackSpec};

/// One thing that might happen to the cluster.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// This cluster takes its place.
    Replace(Box<Cluster>),
    /// These nodes join it; a rack of a known name grows.
    Add(Vec<RackSpec>),
    /// Active copies of a node join that node's rack.
    AddLike { count: u32, like: String },
    /// A node, a host or a rack dies.
    Lose(String),
    /// These nodes come to be in this state.
    SetState(Vec<NodeId>, NodeState),
}

impl Change {
    pub(super) fn apply(&self, cluster: &Cluster) -> Result<Cluster, QuestionError> {
        let mut spec = cluster.to_spec();
        match self {
            Self::Replace(edited) => return Ok(Cluster::clone(edited)),
            Self::Add(racks) => racks.iter().for_each(|rack| add(&mut spec, rack.clone())),
            Self::AddLike { count, like } => add(&mut spec, copies_of(cluster, like, *count)?),
            Self::Lose(name) => set_state(&mut spec, &place(cluster, name)?, NodeState::Dead),
            Self::SetState(nodes, state) => set_state(&mut spec, nodes, *state),
        }
        Ok(Cluster::new(spec)?)
    }
}

fn add(spec: &mut ClusterSpec, rack: RackSpec) {
    match spec.racks.iter_mut().find(|known| known.name == rack.name) {
        Some(known) => known.nodes.extend(rack.nodes),
        None => spec.racks.push(rack),
    }
}

fn set_state(spec: &mut ClusterSpec, nodes: &[NodeId], state: NodeState) {
    let mut all: Vec<&mut Node> = spec.racks.iter_mut().flat_map(|rack| &mut rack.nodes).collect();
    nodes.iter().for_each(|node| all[node.index()].state = state);
}

fn node_names(cluster: &Cluster) -> impl Iterator<Item = &str> {
    cluster.node_ids().map(|node| cluster.node(node).name.as_str())
}

fn rack_name(cluster: &Cluster, node: NodeId) -> &str {
    cluster.rack(cluster.rack_of(node)).name()
}

fn place(cluster: &Cluster, name: &str) -> Result<Vec<NodeId>, QuestionError> {
    cluster.nodes_named(name).ok_or_else(|| {
        let racks = cluster.rack_ids().map(|rack| cluster.rack(rack).name());
        QuestionError::unknown("node, host or rack", name, racks.chain(node_names(cluster)))
    })
}

fn copies_of(cluster: &Cluster, like: &str, count: u32) -> Result<RackSpec, QuestionError> {
    let unknown = || QuestionError::unknown("node", like, node_names(cluster));
    let model = cluster.node_id(like).ok_or_else(unknown)?;
    if cluster.node_ids().len() + count as usize > MAX_NODES {
        return Err(QuestionError::TooManyNodes(MAX_NODES));
    }
    let hosts: BTreeSet<&str> = cluster.node_ids().map(|id| &*cluster.node(id).host).collect();
    let names = (1..).map(|number| format!("new-{number}"));
    let unused = names.filter(|name| cluster.node_id(name).is_none() && !hosts.contains(&**name));
    let nodes = unused.map(|name| Node::new(name, cluster.node(model).machine.clone()));
    Ok(RackSpec::new(rack_name(cluster, model), nodes.take(count as usize).collect()))
}

/// How one cluster differs from another.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct NodeChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// Nodes that were alive, and are now dead.
    pub lost: Vec<String>,
    /// Nodes that changed rack, grouped by the two racks.
    pub moved: Vec<NodeEdit>,
    /// Nodes that changed otherwise, grouped by how.
    pub changed: Vec<NodeEdit>,
}

/// One difference, and the nodes that have it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct NodeEdit {
    /// The key of the cluster file.
    pub key: String,
    pub before: String,
    pub after: String,
    pub nodes: Vec<String>,
}

type Difference = (String, String, String);

impl NodeChanges {
    pub(super) fn between(before: &Cluster, after: &Cluster) -> Self {
        let only_in = |one: &Cluster, other: &Cluster| {
            let names = node_names(one).filter(|name| other.node_id(name).is_none());
            names.map(str::to_owned).collect()
        };
        let (mut lost, mut edits) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for id in after.node_ids() {
            let new = after.node(id);
            let Some(old_id) = before.node_id(&new.name) else { continue };
            let old = before.node(old_id);
            if new.state == NodeState::Dead && old.state != NodeState::Dead {
                lost.push(new.name.clone());
                continue;
            }
            let racks = difference("rack", rack_name(before, old_id), rack_name(after, id));
            let cells = difference("cell", &before.cell_of(old_id).name, &after.cell_of(id).name);
            for difference in racks.into_iter().chain(cells).chain(differences(old, new)) {
                edits.entry(difference).or_default().push(new.name.clone());
            }
        }
        let edit = |((key, before, after), nodes)| NodeEdit { key, before, after, nodes };
        let (moved, changed) = edits.into_iter().map(edit).partition(|edit| edit.key == "rack");
        Self {
            added: only_in(after, before),
            removed: only_in(before, after),
            lost,
            moved,
            changed,
        }
    }
}

fn difference<T: PartialEq + ToString>(key: &str, before: T, after: T) -> Option<Difference> {
    (before != after).then(|| (key.to_owned(), before.to_string(), after.to_string()))
}

fn differences(old: &Node, new: &Node) -> Vec<Difference> {
    let mut all = Vec::from_iter(difference("state", old.state, new.state));
    let (old, new) = (&*old.machine, &*new.machine);
    if old == new {
        return all;
    }
    all.extend(difference("cpu", old.capacity.cpu, new.capacity.cpu));
    all.extend(difference("memory_mb", old.capacity.memory_mb, new.capacity.memory_mb));
    all.extend(difference("slots", old.ports.len(), new.ports.len()).or_else(|| {
        difference(
            "ports",
            listed(old.ports.difference(&new.ports)),
            listed(new.ports.difference(&old.ports)),
        )
    }));
    all.extend(difference("taints", listed(&old.taints), listed(&new.taints)));
    for name in BTreeSet::from_iter(old.capacity.custom.keys().chain(new.capacity.custom.keys())) {
        let key = format!("resources.{name}");
        all.extend(difference(&key, old.capacity.custom(name), new.capacity.custom(name)));
    }
    for label in BTreeSet::from_iter(old.labels.keys().chain(new.labels.keys())) {
        let key = format!("labels.{label}");
        all.extend(difference(&key, listed(old.labels.get(label)), listed(new.labels.get(label))));
    }
    all
}

fn listed(items: impl IntoIterator<Item: ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(",") }
}
