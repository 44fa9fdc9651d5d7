//! The history: who did what, and why.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::model::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Event {
    /// Consecutive, and never used again.
    #[serde(default)]
    pub id: u64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    /// A token's name, `local`, or `rackwise` for what the service does of itself.
    pub actor: String,
    /// Such as `submitted`, `placed`, `preempted`, `node_lost` or `round`.
    pub kind: String,
    /// The topology, node, rollout or plan that it is about.
    pub subject: String,
    pub message: String,
    /// The reason that the actor gave, in the `why` parameter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// For `round`: its report.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
}
