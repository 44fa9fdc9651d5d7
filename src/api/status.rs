//! The service at a glance.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::RolloutView;
use crate::model::Time;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct ServiceStatus {
    pub version: String,
    pub cluster: String,
    /// Whether this server takes writes.
    pub leads: bool,
    /// The URL of the one that does.
    pub leader: Option<String>,
    pub revision: u64,
    /// Whether rounds have seen every change, and no rollout is planning or running.
    pub settled: bool,
    pub topologies: TopologyCounts,
    pub nodes: NodeCounts,
    pub workers: usize,
    pub cluster_file: ClusterFileStatus,
    /// By draining node: the workers that are still on it. If `settled`, they have nowhere to go.
    #[serde(default)]
    pub undrained: BTreeMap<String, usize>,
    /// Set while most nodes are silent, and their workers are left where they are.
    pub repair_paused: bool,
    /// Why the last write or round failed, until one succeeds.
    pub trouble: Option<String>,
    pub nightly: Option<NightlyStatus>,
    /// The rollouts that are not done or cancelled.
    pub rollouts: Vec<RolloutView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct RepairResumed {
    /// The silent nodes that now count as lost; none if repair was not paused.
    pub given_up: Vec<String>,
    #[serde(flatten)]
    pub status: ServiceStatus,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct TopologyCounts {
    pub placed: usize,
    pub degraded: usize,
    pub waiting: usize,
    pub terminated: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct NodeCounts {
    pub active: usize,
    pub cordoned: usize,
    pub draining: usize,
    pub dead: usize,
    /// Stale, lagging or blacklisted, whatever their state.
    pub excluded: usize,
    pub with_agents: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct ClusterFileStatus {
    /// Why the file as saved is rejected. The last good one is in force.
    pub error: Option<String>,
    /// Set while the file as saved would displace workers, and waits for an apply.
    pub waiting_edit: Option<WaitingEdit>,
    /// What running topologies break since an edit. Nothing moves for these until an apply.
    pub broken_rules: Vec<String>,
    /// What reading the file in force warned of, and what topologies name that edits have removed.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct WaitingEdit {
    /// The running workers that it would stop or change.
    pub restarts: usize,
    /// Whose they are.
    pub topologies: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct NightlyStatus {
    /// The cron expression and its time zone.
    pub schedule: String,
    pub paused: bool,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_at: Option<Time>,
}
