//! A topology's rules, one by one, and the topology without one of them.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::model::{Cluster, Topology, TopologySpec};

/// One rule, named by its key in the topology file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(tag = "rule", rename_all = "snake_case")]
pub(crate) enum Rule {
    OneExecutorPerWorker,
    OneComponentPerWorker,
    ExclusiveNodes,
    WithinOne,
    Pool,
    Cell,
    Incompatible {
        components: (String, String),
    },
    /// One label of a component's selector, or of the topology's.
    Selector {
        label: String,
        component: Option<String>,
    },
    /// A taint of the cluster that the topology does not tolerate.
    Taint {
        taint: String,
    },
    MaxPerNode {
        component: String,
    },
    MaxPerRack {
        component: String,
    },
    Spread {
        component: String,
        over: String,
    },
}

impl Rule {
    /// All that bind a topology on this cluster.
    pub(super) fn all(spec: &TopologySpec, cluster: &Cluster) -> Vec<Self> {
        let rules = &spec.rules;
        let flags = [
            (rules.one_executor_per_worker, Self::OneExecutorPerWorker),
            (rules.one_component_per_worker, Self::OneComponentPerWorker),
            (rules.exclusive_nodes, Self::ExclusiveNodes),
            (rules.within_one.is_some(), Self::WithinOne),
            (spec.pool.is_some(), Self::Pool),
            (spec.cell.is_some(), Self::Cell),
        ];
        let mut all: Vec<Self> = flags.into_iter().filter(|flag| flag.0).map(|f| f.1).collect();
        let selector =
            |label: &String, component| Self::Selector { label: label.into(), component };
        all.extend(rules.nodes.selector.keys().map(|label| selector(label, None)));
        let taints: BTreeSet<&String> =
            cluster.node_ids().flat_map(|node| &cluster.node(node).machine.taints).collect();
        let barring = taints.into_iter().filter(|&taint| !rules.nodes.tolerations.contains(taint));
        all.extend(barring.map(|taint| Self::Taint { taint: taint.clone() }));
        for component in &spec.components {
            let id = || component.id.clone();
            all.extend(component.nodes.selector.keys().map(|label| selector(label, Some(id()))));
            all.extend(component.max_per_node.map(|_| Self::MaxPerNode { component: id() }));
            all.extend(component.max_per_rack.map(|_| Self::MaxPerRack { component: id() }));
            let spreads = component.spread.iter().filter(|spread| spread.required);
            all.extend(
                spreads.map(|it| Self::Spread { component: id(), over: it.over.to_string() }),
            );
        }
        let pairs = rules.incompatible.iter().cloned();
        all.extend(pairs.map(|components| Self::Incompatible { components }));
        all
    }

    pub(super) fn dropped_from(&self, topology: &Topology) -> Option<Arc<Topology>> {
        let at = |id: &str| topology.component_id(id).map(|id| id.index());
        let mut spec = topology.spec().clone();
        let TopologySpec { rules, components, pool, cell, .. } = &mut spec;
        match self {
            Self::OneExecutorPerWorker => rules.one_executor_per_worker = false,
            Self::OneComponentPerWorker => rules.one_component_per_worker = false,
            Self::ExclusiveNodes => rules.exclusive_nodes = false,
            Self::WithinOne => rules.within_one = None,
            Self::Pool => *pool = None,
            Self::Cell => *cell = None,
            Self::Incompatible { components } => rules.incompatible.retain(|it| it != components),
            Self::Selector { label, component: None } => _ = rules.nodes.selector.remove(label),
            Self::Selector { label, component: Some(id) } => {
                components[at(id)?].nodes.selector.remove(label);
            }
            Self::Taint { taint } => _ = rules.nodes.tolerations.insert(taint.clone()),
            Self::MaxPerNode { component } => components[at(component)?].max_per_node = None,
            Self::MaxPerRack { component } => components[at(component)?].max_per_rack = None,
            Self::Spread { component, over } => {
                components[at(component)?].spread.retain(|it| it.over.to_string() != *over)
            }
        }
        Topology::new(spec).ok().map(Arc::new)
    }

    /// The component whose table states it.
    pub(super) fn component(&self) -> Option<&str> {
        match self {
            Self::Selector { component, .. } => component.as_deref(),
            Self::Incompatible { components: (component, _) }
            | Self::MaxPerNode { component }
            | Self::MaxPerRack { component }
            | Self::Spread { component, .. } => Some(component),
            _ => None,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OneExecutorPerWorker => write!(f, "one_executor_per_worker"),
            Self::OneComponentPerWorker => write!(f, "one_component_per_worker"),
            Self::ExclusiveNodes => write!(f, "exclusive_nodes"),
            Self::WithinOne => write!(f, "within_one"),
            Self::Pool => write!(f, "its `pool`"),
            Self::Cell => write!(f, "its `cell`"),
            Self::Incompatible { components: (a, b) } => {
                write!(f, "the incompatible pair `{a}` and `{b}`")
            }
            Self::Selector { label, component: None } => write!(f, "the selector on `{label}`"),
            Self::Selector { label, component: Some(id) } => {
                write!(f, "the selector of `{id}` on `{label}`")
            }
            Self::Taint { taint } => write!(f, "the taint `{taint}`"),
            Self::MaxPerNode { component } => write!(f, "max_per_node of `{component}`"),
            Self::MaxPerRack { component } => write!(f, "max_per_rack of `{component}`"),
            Self::Spread { component, over } => write!(f, "the spread of `{component}` by {over}"),
        }
    }
}
