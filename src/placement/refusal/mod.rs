//! Why a topology was not placed: typed data, put into words late.

mod cause;
mod survey;
mod text;

use serde::Serialize;

use crate::model::{Amount, Exclusion, NodeState, keywords};

keywords! {
    /// How final a refusal is.
    pub enum Verdict {
        /// Proved not to fit even with no other work on the cluster and every node active.
        NeverFits = "never_fits",
        /// Proved not to fit in what is free now, but not for an empty cluster.
        NoRoomNow = "no_room_now",
        /// The search ran out of steps. A placement may exist.
        GaveUp = "gave_up",
    }
}

/// Why a topology was not placed. `Display` gives it as one line for an operator.
///
/// Its size does not grow with the cluster. For [`Verdict::NeverFits`], its figures are those of
/// the cluster with no other work and every node active.
#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Refusal {
    /// How final it is.
    pub verdict: Verdict,
    /// What does not fit.
    pub cause: Box<Cause>,
    /// For a `within_one` topology: the place that came closest, which the rest describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within: Option<Confinement>,
    /// The nodes that are of no use, or of no more, grouped by why. The largest group is first.
    pub nodes: Vec<NodeGroup>,
    /// How many nodes are in groups too small to be listed.
    pub other_nodes: usize,
}

/// What does not fit.
#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The usable nodes together have too little of a resource.
    #[non_exhaustive]
    Total {
        /// `cpu`, `memory_mb` or the name of a custom resource.
        resource: String,
        /// The least that is needed.
        needed: Amount,
        /// What the usable nodes have free.
        free: Amount,
        /// The component that asks for most of it.
        component: String,
        /// Whether only the components that have that one's selector and tolerations are counted.
        selected: bool,
        /// The minimum for a worker, if it is what sets the CPU needed.
        #[serde(skip_serializing_if = "Option::is_none")]
        min_worker_cpu: Option<Amount>,
    },
    /// The usable nodes together have too little room under a threshold of measured load.
    #[non_exhaustive]
    Load {
        /// `cpu` or `memory_mb`.
        resource: String,
        /// What the topology is expected to use.
        needed: Amount,
        /// What the usable nodes have left under the threshold.
        free: Amount,
        /// The component that is expected to use most.
        component: String,
    },
    /// The usable nodes together have too few free slots.
    #[non_exhaustive]
    Slots {
        /// The fewest workers that are needed.
        workers: u32,
        /// The free slots.
        slots: u32,
        /// The key of the topology file that calls for so many workers.
        rule: String,
        /// The components that need most workers: the first few.
        components: Vec<String>,
        /// Whether only the components that have the first one's selector and tolerations are
        /// counted.
        selected: bool,
    },
    /// One component does not fit, even by itself.
    #[non_exhaustive]
    Component {
        /// Its id.
        component: String,
        /// Its executors that need a place.
        executors: u32,
        /// No more than this many of them fit.
        room_for: u32,
    },
    /// Counting rules nothing out, but no way was found to fit the components together.
    #[non_exhaustive]
    Combination {
        /// The component at which the strategy got stuck.
        component: String,
        /// Its executors that were left over.
        left_over: u32,
    },
}

/// One place of the domain that a topology stays within.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Confinement {
    /// `rack`, `host`, `node` or a label.
    pub domain: String,
    /// The rack, host or node, or the label's value.
    pub place: String,
}

/// The nodes on which one thing stands in the way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct NodeGroup {
    /// What stands in the way.
    pub obstacle: Obstacle,
    /// How many nodes it is.
    pub count: usize,
    /// The first few, those that miss by least first.
    pub nearest: Vec<NodeMiss>,
}

/// One node of a [`NodeGroup`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct NodeMiss {
    /// Its name.
    pub node: String,
    /// How much it lacks for one more executor, where the obstacle is an amount.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub short: Option<Amount>,
    /// For [`Obstacle::Load`]: the percentage that it would use with one more executor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_percent: Option<u32>,
}

/// What keeps one more executor off a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(tag = "rule", content = "detail", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Obstacle {
    /// The node is in this state, and not active.
    State(NodeState),
    /// The node is active, but gets no work for now.
    Excluded(Exclusion),
    /// Another topology has the node to itself.
    HeldExclusively,
    /// The topology wants its nodes to itself, and another runs here.
    ExclusiveNodes,
    /// A rule refers to this domain, and the node is in no place of it.
    NoPlace(String),
    /// The node does not match the selector on this label.
    Selector(String),
    /// This taint is not tolerated.
    Taint(String),
    /// No slot is free.
    NoSlot,
    /// No slot is free, and the topology's workers here hold this incompatible component.
    Incompatible(String),
    /// No slot is free, and `one_executor_per_worker` closes the topology's workers here.
    OneExecutorPerWorker,
    /// No slot is free, and `one_component_per_worker` closes the topology's workers here.
    OneComponentPerWorker,
    /// No worker here could take it under this heap cap.
    MaxWorkerHeap(Amount),
    /// The node holds this many already.
    MaxPerNode(u32),
    /// The node's rack holds this many already.
    MaxPerRack(u32),
    /// The node's place holds its share of a required spread over this domain.
    Spread(String),
    /// Too little is free of `cpu`, `memory_mb` or this custom resource.
    Resource(String),
    /// Too little CPU is free for this minimum, which every worker is charged.
    MinWorkerCpu(Amount),
    /// Measured use and estimates would be over a threshold.
    #[non_exhaustive]
    Load {
        /// `cpu` or `memory_mb`.
        resource: String,
        /// As a percentage of the node's capacity.
        threshold: u32,
    },
}
