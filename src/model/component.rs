use std::collections::BTreeMap;

use super::{Amount, CpuMemory, NodeFilter, Spread, keywords};

/// What one executor needs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Request {
    /// Points; 100 is one core.
    pub cpu: Amount,
    /// Counts toward the worker's heap cap and the node's memory.
    pub heap_mb: Amount,
    /// Counts toward the node's memory only.
    pub off_heap_mb: Amount,
    /// Custom resources, such as `gpu`.
    pub custom: BTreeMap<String, Amount>,
    /// The most that it is expected to use, for estimates of load. Zero is no limit.
    pub limits: CpuMemory,
}

impl Request {
    /// CPU and heap, and nothing else.
    pub fn new(cpu: Amount, heap_mb: Amount) -> Self {
        let (off_heap_mb, custom, limits) = Default::default();
        Self { cpu, heap_mb, off_heap_mb, custom, limits }
    }
}

impl Default for Request {
    /// Storm's default: 10 CPU and 128 MB of heap.
    fn default() -> Self {
        Self::new(Amount::whole(10), Amount::whole(128))
    }
}

keywords! {
    /// Whether a component is a source of tuples.
    pub enum Role {
        /// Emits tuples.
        Spout = "spout",
        /// Receives tuples, and may emit more.
        Bolt = "bolt",
    }
}

/// A spout or a bolt, run as identical executors.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Component {
    /// Unique in the topology.
    pub id: String,
    /// Spout or bolt.
    pub role: Role,
    /// The executors asked for; see [`Component::executors`].
    pub parallelism: u32,
    /// The tasks that the executors share; as many as `parallelism` if unset.
    pub tasks: Option<u32>,
    /// What each executor needs.
    pub request: Request,
    /// The most executors on one node.
    pub max_per_node: Option<u32>,
    /// The most executors in one rack.
    pub max_per_rack: Option<u32>,
    /// The domains to spread evenly over.
    pub spread: Vec<Spread>,
    /// Narrows the topology's selector, and adds to its tolerations.
    pub nodes: NodeFilter,
}

impl Component {
    /// A spout with the default request and no constraints.
    pub fn spout(id: impl Into<String>, parallelism: u32) -> Self {
        Self {
            id: id.into(),
            role: Role::Spout,
            parallelism,
            tasks: None,
            request: Request::default(),
            max_per_node: None,
            max_per_rack: None,
            spread: Vec::new(),
            nodes: NodeFilter::default(),
        }
    }

    /// A bolt with the default request and no constraints.
    pub fn bolt(id: impl Into<String>, parallelism: u32) -> Self {
        Self { role: Role::Bolt, ..Self::spout(id, parallelism) }
    }

    /// The executors that run, numbered from 0. They never outnumber the tasks.
    pub fn executors(&self) -> u32 {
        self.tasks.map_or(self.parallelism, |tasks| tasks.min(self.parallelism))
    }
}

keywords! {
    /// How a stream's tuples choose their receiver.
    #[derive(Default)]
    pub enum Grouping {
        /// Any receiver, near ones first.
        #[default]
        Shuffle = "shuffle",
        /// A receiver in the same worker if there is one.
        LocalOrShuffle = "local_or_shuffle",
        /// No preference; the same as shuffle.
        None = "none",
        /// By the hash of some fields.
        Fields = "fields",
        /// By the hash of some fields, balanced over two receivers.
        PartialKey = "partial_key",
        /// Every receiver gets a copy.
        All = "all",
        /// Receiver 0 gets everything.
        Global = "global",
        /// The sender chooses.
        Direct = "direct",
        /// User code chooses.
        Custom = "custom",
    }
}

impl Grouping {
    /// Whether tuples go to near receivers until those are loaded.
    pub(crate) fn prefers_near(self) -> bool {
        matches!(self, Self::Shuffle | Self::LocalOrShuffle | Self::None)
    }
}

/// Tuples flowing from one component to another.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stream {
    /// The sender's id.
    pub from: String,
    /// The receiver's id.
    pub to: String,
    /// How tuples choose their receiver.
    pub grouping: Grouping,
    /// Tuples delivered a second; the sender's executor count if unset.
    pub rate: Option<f64>,
}

impl Stream {
    /// A stream with no measured rate.
    pub fn new(from: impl Into<String>, to: impl Into<String>, grouping: Grouping) -> Self {
        Self { from: from.into(), to: to.into(), grouping, rate: None }
    }
}

/// Memory that several executors share, charged once where any of them runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SharedMemory {
    /// Unique in the topology.
    pub name: String,
    /// The ids of the components that use it.
    pub components: Vec<String>,
    /// Once for each worker; counts toward the heap cap.
    pub heap_mb: Amount,
    /// Once for each worker.
    pub off_heap_worker_mb: Amount,
    /// Once for each node.
    pub off_heap_node_mb: Amount,
}
