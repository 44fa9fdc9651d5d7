//! What runs, and what changes: a function from a snapshot to a placement.

mod admit;
mod backdrop;
mod cells;
mod gather;
mod health;
mod hold;
mod live;
mod load;
mod mend;
mod options;
mod outcome;
mod plan;
mod preempt;
#[cfg(feature = "cli")]
pub(crate) mod questions;
mod reason;
mod rebalance;
mod reinstate;
mod report;
mod round;
mod run;
mod setbacks;
mod snapshot;
mod tenancy;
mod triage;

#[cfg(feature = "cli")]
pub(crate) use health::Health;
pub use health::{ExcludedNode, FlaggedTopology, HealthReport, ReleasedHost};
pub use hold::Hold;
#[cfg(feature = "cli")]
pub(crate) use live::Gate;
pub use live::{Changes, TopologyUpdate};
pub use live::{Counters, EventError, Removal, RemovalCause, Reporter, Scheduler, SubmitError};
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
pub use report::{Claim, Eviction, OwnerReport, RoundReport, TopologyReport};
#[cfg(feature = "cli")]
pub(crate) use run::schedule_without_plan;
pub use run::{reschedule, schedule};
pub use snapshot::Snapshot;
