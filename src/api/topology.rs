//! Topologies as the service shows them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::WorkerState;
use crate::model::{Status, Time};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct TopologySummary {
    pub name: String,
    pub owner: String,
    pub priority: u32,
    pub class: Option<String>,
    /// `placed`, `degraded` or `unplaced`, once any pending steps are taken.
    #[schema(value_type = String)]
    pub status: Status,
    /// Why not all of it runs.
    pub reason: Option<String>,
    /// It reached the failure cap, and waits to be submitted again or killed.
    pub terminated: bool,
    pub pinned: bool,
    /// It rises with each change to the topology.
    pub generation: u64,
    /// Whether a round has seen this generation.
    pub scheduled: bool,
    #[schema(value_type = String, format = DateTime)]
    pub submitted_at: Time,
    pub submitted_by: String,
    pub executors: u32,
    /// Its workers, once any pending steps are taken.
    pub worker_count: usize,
    /// How many of those are up. On a node without an agent, an assigned worker counts as up.
    pub workers_up: usize,
    /// How many are on nodes whose agents this server has not heard. A standby hears none.
    #[serde(default)]
    pub workers_unheard: usize,
    /// The stops and starts that a rollout has still to order.
    pub pending_steps: usize,
}

impl TopologySummary {
    pub fn workers_up_in_words(&self) -> String {
        let Self { workers_up, worker_count, workers_unheard, .. } = self;
        match workers_unheard {
            0 => format!("{workers_up} of {worker_count}"),
            _ if workers_unheard == worker_count => format!("unknown, of {worker_count}"),
            _ => format!("{workers_up} of {worker_count}, {workers_unheard} unknown"),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct TopologyDetail {
    #[serde(flatten)]
    pub summary: TopologySummary,
    /// Executors by component id, after any scaling.
    pub parallelism: BTreeMap<String, u32>,
    /// The workers that are assigned now.
    pub workers: Vec<WorkerView>,
    /// In the answer to a submission, the warnings from reading it. Otherwise, what it names that
    /// an edit has taken out of the cluster file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct WorkerView {
    pub topology: String,
    pub node: String,
    pub port: u16,
    pub executors: BTreeMap<String, Vec<u32>>,
    /// What its agent last said of it; null without an agent, or before that has spoken of it.
    pub state: Option<WorkerState>,
}

/// A file inside a JSON request: TOML as a string, or the same keys as an object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub(crate) enum Document {
    Toml(String),
    #[schema(value_type = Object)]
    Json(serde_json::Map<String, Value>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scale {
    /// The executors wanted, by component id.
    pub parallelism: BTreeMap<String, u32>,
}
