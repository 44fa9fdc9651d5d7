//! What runs, and what changes: a function from a snapshot to a placement.

mod options;
mod round;

pub use options::Options;
pub use round::{Outcome, ScheduleError, schedule};
