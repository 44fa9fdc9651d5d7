//! Nodes as the service shows them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Usage, WorkerView};
use crate::model::{Exclusion, NodeState, Time};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct NodeSummary {
    pub name: String,
    pub host: String,
    pub rack: String,
    /// `active`, `cordoned`, `draining` or `dead`, from the cluster file, an admin or its silence.
    #[schema(value_type = String)]
    pub state: NodeState,
    /// `stale`, `lagging` or `blacklisted`.
    #[schema(value_type = Option<String>)]
    pub excluded: Option<Exclusion>,
    /// Whether an agent has ever spoken for it.
    pub has_agent: bool,
    /// Whether its agent has been silent for too long.
    pub silent: bool,
    /// The last heartbeat that this server has had.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub heartbeat_at: Option<Time>,
    pub capacity: Usage,
    pub reserved: Usage,
    pub measured: Option<Usage>,
    pub slots: usize,
    /// The workers that are assigned to it now.
    pub worker_count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct NodeDetail {
    #[serde(flatten)]
    pub summary: NodeSummary,
    pub workers: Vec<WorkerView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Places {
    /// Names of nodes, hosts or racks.
    pub places: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Marked {
    /// The nodes that the places stand for.
    pub nodes: Vec<String>,
}
