//! Why an executor does not fit somewhere: cheap data, put into words only for a refusal.

use crate::model::{Amount, Exclusion, NodeState};

/// The first rule that stands in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Misfit {
    /// The node is not active.
    State(NodeState),
    /// The node is active, but unhealthy.
    Excluded(Exclusion),
    /// The node's measured load is over a threshold.
    Overloaded,
    /// Another topology has the node to itself.
    HeldExclusively,
    /// The topology wants its nodes to itself, and another runs here.
    Shared,
    /// The node is in `default-rack`, and the topology has a rack rule.
    NoRack,
    /// The node is outside the one place that the topology stays within.
    Outside,
    Selector,
    Taint,
    /// The worker is running, and is not to be restarted.
    Sealed,
    OneExecutorPerWorker,
    OneComponentPerWorker,
    Incompatible {
        with: usize,
    },
    HeapCap {
        short: Amount,
    },
    /// The node is in no place of this quota's domain.
    NoPlace {
        quota: usize,
    },
    Quota {
        quota: usize,
    },
    NoSlot,
    /// `minimum` says that the minimum for a worker, not the request, is what is charged.
    Cpu {
        short: Amount,
        minimum: bool,
    },
    Memory {
        short: Amount,
    },
    Custom {
        column: usize,
        short: Amount,
    },
}
