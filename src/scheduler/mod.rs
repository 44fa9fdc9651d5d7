//! What runs, and what changes: a function from a snapshot to a placement.

mod admit;
mod mend;
mod options;
mod outcome;
mod reason;
mod rebalance;
mod round;
mod snapshot;
mod triage;

pub use options::Options;
pub use outcome::{Outcome, ScheduleError};
pub use reason::Reason;
pub use rebalance::{Goal, Rebalance, rebalance};
pub use round::{reschedule, schedule};
pub use snapshot::Snapshot;
