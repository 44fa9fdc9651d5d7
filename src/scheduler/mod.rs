//! What runs, and what changes: a function from a snapshot to a placement.

mod admit;
mod mend;
mod options;
mod outcome;
mod plan;
#[cfg(feature = "cli")]
pub(crate) mod questions;
mod reason;
mod rebalance;
mod round;
mod snapshot;
mod triage;

pub use options::Options;
pub use outcome::{Outcome, ScheduleError};
#[cfg(feature = "cli")]
pub(crate) use plan::allowed_down;
pub use plan::{
    Action, ApplyError, Fingerprint, Plan, PlanFigures, Restarts, StatePart, Step, TopologyChange,
    Wave,
};
pub use reason::Reason;
pub use rebalance::{Goal, MakeRoom, Rebalance, WorkerMove, rebalance};
pub use round::{reschedule, schedule};
pub use snapshot::Snapshot;
