//! The ways in which a placement can be invalid.

use std::fmt;

use serde::Serialize;

use super::Unevenness;
use crate::model::{Amount, Status};
use crate::wording::first_few;

/// Every rule that a placement breaks; never none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violations(pub(super) Vec<Violation>);

impl Violations {
    /// Each violation: those of the list of topologies, of each topology, then of each node.
    pub fn as_slice(&self) -> &[Violation] {
        &self.0
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the placement is invalid:")?;
        self.0.iter().try_for_each(|violation| write!(f, "\n  {violation}"))
    }
}

impl std::error::Error for Violations {}

/// One broken rule, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// The topology at fault, if it is one alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology: Option<String>,
    /// The node, if the fault is on one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// The port, if the fault is in one slot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// What is wrong.
    #[serde(flatten)]
    pub kind: ViolationKind,
}

impl Violation {
    pub(super) fn of_topology(name: &str, kind: ViolationKind) -> Self {
        Self { topology: Some(name.to_owned()), node: None, port: None, kind }
    }

    pub(super) fn on_node(name: &str, port: Option<u16>, kind: ViolationKind) -> Self {
        Self { topology: None, node: Some(name.to_owned()), port, kind }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(topology) = &self.topology {
            write!(f, "{topology}: ")?;
        }
        match (&self.node, self.port) {
            (Some(node), Some(port)) => write!(f, "worker {node}:{port} ")?,
            (Some(node), None) => write!(f, "node {node} ")?,
            (None, _) => {}
        }
        self.kind.fmt(f)
    }
}

/// What is wrong. Each message continues from the topology, node or worker of its [`Violation`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "rule", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message describes it and its fields")]
pub enum ViolationKind {
    #[error("is not in the placement")]
    MissingTopology,
    #[error("is in the placement more than once")]
    RepeatedTopology,
    #[error("is in the placement, but is not one of the topologies given")]
    UnknownTopology,
    #[error("has the status {status}, but its number of workers is {workers}")]
    #[non_exhaustive]
    WrongStatus { status: Status, workers: usize },

    #[error("is on a node that the cluster does not have")]
    UnknownNode,
    #[error("is on a port that its node does not have")]
    UnknownPort,
    #[error("is on a dead node")]
    DeadNode,
    #[error("shares its slot; the slot has workers of {}", abridged(topologies.iter()))]
    #[non_exhaustive]
    SharedSlot { topologies: Vec<String> },
    #[error("holds no executor")]
    EmptyWorker,
    #[error("holds `{component}`, which the topology does not have")]
    #[non_exhaustive]
    UnknownComponent { component: String },

    #[error("executors of `{component}` are missing: {}", abridged(numbers.iter()))]
    #[non_exhaustive]
    MissingExecutors { component: String, numbers: Vec<u32> },
    #[error("executors of `{component}` are placed more than once: {}", abridged(numbers.iter()))]
    #[non_exhaustive]
    RepeatedExecutors { component: String, numbers: Vec<u32> },
    #[error(
        "`{component}` has {executors} executors, numbered from 0, so these do not exist: {}",
        abridged(numbers.iter())
    )]
    #[non_exhaustive]
    UnknownExecutors { component: String, executors: u32, numbers: Vec<u32> },
    #[error("holds {ackers} ackers; with `ackers` omitted, each worker holds one")]
    #[non_exhaustive]
    AckersInWorker { ackers: u32 },
    #[error("has no acker; with `ackers` omitted, it needs at least one")]
    NoAcker,

    #[error("has {heap_mb} MB of heap, over the max_worker_heap_mb of {limit_mb}")]
    #[non_exhaustive]
    WorkerHeap { heap_mb: Amount, limit_mb: Amount },
    #[error("uses {used} {resource} of {capacity}")]
    #[non_exhaustive]
    OverCapacity { resource: String, used: Amount, capacity: Amount },

    #[error("holds {executors} executors, against one_executor_per_worker")]
    #[non_exhaustive]
    OneExecutorPerWorker { executors: u64 },
    #[error("holds {components} components, against one_component_per_worker")]
    #[non_exhaustive]
    OneComponentPerWorker { components: usize },
    #[error("holds `{first}` beside `{second}`, which are incompatible")]
    #[non_exhaustive]
    Incompatible { first: String, second: String },
    #[error("holds {executors} executors of `{component}`, over its max_per_node of {limit}")]
    #[non_exhaustive]
    MaxPerNode { component: String, executors: u32, limit: u32 },
    #[error(
        "rack {rack} holds {executors} executors of `{component}`, over its max_per_rack of {limit}"
    )]
    #[non_exhaustive]
    MaxPerRack { component: String, rack: String, executors: u32, limit: u32 },
    #[error("`{component}` must be spread evenly by {over}, but {unevenness}")]
    #[non_exhaustive]
    Spread { component: String, over: String, unevenness: Unevenness },
    #[error("must run within one {domain}, but runs in {}", abridged(places.iter()))]
    #[non_exhaustive]
    WithinOne { domain: String, places: Vec<String> },
    #[error("must run within one cell, but runs in {}", abridged(cells.iter()))]
    #[non_exhaustive]
    SeveralCells { cells: Vec<String> },
    #[error("runs in cell {cell} of pool {pool}, which its `cell` or `pool` rules out")]
    #[non_exhaustive]
    WrongCell { cell: String, pool: String },
    #[error("holds `{component}`, but does not match its selector on `{label}`")]
    #[non_exhaustive]
    Selector { component: String, label: String },
    #[error("holds `{component}`, which does not tolerate the taint `{taint}`")]
    #[non_exhaustive]
    Taint { component: String, taint: String },
    #[error("is in default-rack, which a topology with a rack rule must avoid")]
    DefaultRack,
    #[error("lacks the label `{label}`, which a spread or within_one rule needs")]
    #[non_exhaustive]
    MissingLabel { label: String },
    #[error("also runs {}, against exclusive_nodes", abridged(others.iter()))]
    #[non_exhaustive]
    ExclusiveNodes { others: Vec<String> },
}

impl ViolationKind {
    /// Whether a node's rack, cell, labels or taints can break the rule, with no worker changed.
    pub(crate) fn is_about_places(&self) -> bool {
        matches!(
            self,
            Self::MaxPerRack { .. }
                | Self::Spread { .. }
                | Self::WithinOne { .. }
                | Self::WrongCell { .. }
                | Self::Selector { .. }
                | Self::Taint { .. }
                | Self::DefaultRack
                | Self::MissingLabel { .. }
        )
    }
}

/// A list as a message shows it.
pub(super) fn abridged(items: impl ExactSizeIterator<Item: fmt::Display>) -> String {
    first_few(items, 8)
}
