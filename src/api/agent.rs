//! What an agent and the service tell each other. Each message is the whole truth, so a lost or
//! repeated one does no harm.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Every worker that a node should run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Assignments {
    pub node: String,
    /// It never falls. An agent refuses one that is lower than the one it holds.
    pub revision: u64,
    pub workers: Vec<Assignment>,
}

/// One worker. This is what its process is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Assignment {
    pub topology: String,
    pub owner: String,
    pub node: String,
    pub port: u16,
    /// The revision at which it was assigned. The process restarts when this changes, and only
    /// then.
    pub launch: u64,
    /// Executor numbers by component id.
    pub executors: BTreeMap<String, Vec<u32>>,
    /// The CPU points that are reserved for it.
    pub cpu: f64,
    pub heap_mb: f64,
    pub off_heap_mb: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Heartbeat {
    /// The revision of the assignments that the agent holds; 0 for none.
    #[serde(default)]
    pub revision: u64,
    /// The node's slots, if they are to replace those in the cluster file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ports: Option<BTreeSet<u16>>,
    /// What everything on the node uses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used: Option<Usage>,
    /// Every assigned worker, and every other that has not yet exited.
    #[serde(default)]
    pub workers: Vec<WorkerReport>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Usage {
    /// Points: 100 is one core.
    pub cpu: f64,
    pub memory_mb: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct WorkerReport {
    pub port: u16,
    pub launch: u64,
    pub state: WorkerState,
    /// How often it has exited after it had been `running`.
    #[serde(default)]
    pub crashes: u32,
    /// Why it failed, or last crashed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used: Option<Usage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WorkerState {
    /// The agent has the assignment, and the process is not up yet, or not up again after a crash.
    Starting,
    Running,
    /// It could not be launched. The agent does not try this launch again.
    Failed,
    /// It is no longer assigned, and has not yet exited.
    Stopping,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct HeartbeatAnswer {
    /// The revision of the node's assignments.
    pub revision: u64,
    /// When the next heartbeat is due at the latest.
    pub heartbeat_every_ms: u64,
}
