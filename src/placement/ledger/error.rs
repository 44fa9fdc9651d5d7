use thiserror::Error;

use crate::model::Amount;

/// Why the ledger refused a call. It has changed nothing.
///
/// A slot is named as `node:port`, and an executor as `component[number]`.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum LedgerError {
    /// The topology id comes from another ledger.
    #[error("the topology is not registered with this ledger")]
    UnknownTopology,
    /// The node id comes from another cluster.
    #[error("the node is not in this cluster")]
    UnknownNode,
    /// The component id comes from another topology.
    #[error("the component is not in topology {topology:?}")]
    #[non_exhaustive]
    UnknownComponent { topology: String },
    /// The node has no such port.
    #[error("there is no slot {slot:?}")]
    #[non_exhaustive]
    UnknownSlot { slot: String },
    /// The number is too high for its component.
    #[error("there is no executor {executor:?}: its component has {executors}, numbered from 0")]
    #[non_exhaustive]
    UnknownExecutor { executor: String, executors: u32 },
    /// The node is dead, so its slots can only be freed.
    #[error("node {node:?} is dead")]
    #[non_exhaustive]
    DeadNode { node: String },
    /// Another topology holds the slot.
    #[error("slot {slot:?} belongs to topology {holder:?}")]
    #[non_exhaustive]
    ForeignSlot { slot: String, holder: String },
    /// The topology has a worker in the slot already, which executors can be merged into.
    #[error("slot {slot:?} already holds a worker of this topology")]
    #[non_exhaustive]
    SlotInUse { slot: String },
    /// There is nothing in the slot to free.
    #[error("slot {slot:?} is already free")]
    #[non_exhaustive]
    SlotFree { slot: String },
    /// The list of executors is empty.
    #[error("a worker needs at least one executor")]
    NoExecutors,
    /// The executor is in a slot already, or is listed twice.
    #[error("executor {executor:?} is already placed")]
    #[non_exhaustive]
    AlreadyPlaced { executor: String },
    /// The executor is not in the slot.
    #[error("executor {executor:?} is not in slot {slot:?}")]
    #[non_exhaustive]
    NotThere { executor: String, slot: String },
    /// The worker would hold more heap than its topology allows.
    #[error("the worker in {slot:?} would hold {heap_mb} MB of heap, over the cap of {cap_mb} MB")]
    #[non_exhaustive]
    OverHeapCap { slot: String, heap_mb: Amount, cap_mb: Amount },
    /// The node has too few free slots.
    #[error("node {node:?} has no free slot")]
    #[non_exhaustive]
    ShortOfSlots { node: String },
    /// The node has too little CPU left.
    #[error("node {node:?} is {short} CPU short")]
    #[non_exhaustive]
    ShortOfCpu { node: String, short: Amount },
    /// The node has too little memory left.
    #[error("node {node:?} is {short_mb} MB of memory short")]
    #[non_exhaustive]
    ShortOfMemory { node: String, short_mb: Amount },
    /// The node has too little of a custom resource left.
    #[error("node {node:?} is {short} {resource:?} short")]
    #[non_exhaustive]
    ShortOfCustom { node: String, resource: String, short: Amount },
}
