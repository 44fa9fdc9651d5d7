//! What runs, and what changes: a function from a snapshot to a placement.

mod options;
mod reason;
mod round;
mod snapshot;

pub use options::Options;
pub use reason::Reason;
pub use round::{Outcome, ScheduleError, schedule};
pub use snapshot::Snapshot;
