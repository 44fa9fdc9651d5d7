//! What runs, and what changes.
//!
//! A *round* is a function from a [`Snapshot`] to an [`Outcome`]. It reads no clock and no file,
//! and the same snapshot and [`Options`] give the same outcome on any number of threads.
//!
//! | To | Use |
//! |---|---|
//! | Place topologies on an empty cluster | [`schedule`] |
//! | Repair, scale, drain and admit, restarting only what must | [`reschedule`] |
//! | Do that, and then move workers toward a [`Goal`] | [`rebalance()`] |
//! | Check a saved [`Plan`], and get the placement that it leads to | [`Plan::apply`] |
//! | Keep a queue between rounds, in a service or a simulation | [`Scheduler`] |
//!
//! A topology that does not fit is no error: its entry says so, and [`Outcome::refusals`] or the
//! [`Hold`] in the [`RoundReport`] says why.
//!
//! # Repairing, and draining
//!
//! ```
//! use std::sync::Arc;
//!
//! use rackwise::files::{parse_cluster, parse_topology};
//! use rackwise::model::{Cluster, NodeState, Status};
//! use rackwise::scheduler::{Options, Rebalance, Snapshot, rebalance, reschedule, schedule};
//!
//! let racks = "nodes = [{ hosts = 'n[1-3]', cpu = 400, memory_mb = 4096, slots = 4 }]";
//! let words = "name = 'words'\nspouts = [{ id = 'read', parallelism = 2 }]";
//! let cluster = Arc::new(parse_cluster("lab.toml", racks)?.value);
//! let topologies = vec![Arc::new(parse_topology("words.toml", words)?.value)];
//! let options = Options::default();
//! let running = schedule(&cluster, &topologies, &options)?.placement;
//!
//! // The node of its one worker dies.
//! let mut spec = cluster.to_spec();
//! let lost = &running.topologies[0].workers[0].node;
//! let mut nodes = spec.racks.iter_mut().flat_map(|rack| &mut rack.nodes);
//! nodes.find(|node| node.name == *lost).unwrap().state = NodeState::Dead;
//! let mut snapshot = Snapshot::new(Arc::new(Cluster::new(spec)?), topologies, running);
//!
//! let repaired = reschedule(&snapshot, &options)?;
//! assert_eq!(repaired.placement.topologies[0].status, Status::Placed);
//! (snapshot.running, snapshot.state) = (repaired.placement, repaired.state);
//!
//! // Its new node is to be emptied. The plan applies only to the snapshot that it was made from.
//! let mut request = Rebalance::default();
//! request.drain.push(snapshot.running.topologies[0].workers[0].node.clone());
//! let plan = rebalance(&snapshot, &options, &request)?.plan.unwrap();
//! for step in plan.steps() {
//!     println!("{} {}:{} ({})", step.action, step.node, step.port, step.reason);
//! }
//! snapshot.running = plan.apply(&snapshot)?;
//! assert_ne!(snapshot.running.topologies[0].workers[0].node, request.drain[0]);
//! assert!(plan.apply(&snapshot).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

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

pub use crate::model::goal::Goal;
pub(crate) use health::Health;
pub use health::{ExcludedNode, FlaggedTopology, HealthReport, ReleasedHost};
pub use hold::Hold;
pub(crate) use live::SubmitCheck;
pub use live::{Changes, TopologyUpdate};
pub use live::{
    Counters, EventError, HeartbeatSource, Removal, RemovalCause, Scheduler, SubmitError,
};
pub use options::Options;
pub use outcome::{Outcome, ScheduleError};
pub use plan::{
    Action, ApplyError, Fingerprint, Plan, PlanFigures, RemovedTopology, Restarts, SnapshotPart,
    Step, TopologyChange, Wave,
};
pub use reason::Reason;
pub use rebalance::{Rebalance, RoomOffer, WorkerMove, rebalance};
pub use report::{Claim, Eviction, OwnerReport, RoundReport, TopologyReport};
pub(crate) use run::schedule_without_plan;
pub use run::{reschedule, schedule};
pub use snapshot::Snapshot;
