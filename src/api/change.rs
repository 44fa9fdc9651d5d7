//! Dry runs, and the stateless call.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ApiError, Document, ErrorCode, Scale};
use crate::model::limits::MAX_NETWORK_COST;
use crate::model::{Nightly, Placement, StrategyName, Time};
use crate::placement::Effort;
use crate::scheduler::{Goal, Options, Plan, Rebalance};
use crate::wording::{counted, some_of};

/// Any mix of changes, to be planned together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Change {
    /// Topologies to add or update.
    pub submit: Vec<Document>,
    /// By topology name.
    pub scale: BTreeMap<String, Scale>,
    pub kill: Vec<String>,
    /// Nodes, hosts or racks.
    pub cordon: Vec<String>,
    pub drain: Vec<String>,
    pub uncordon: Vec<String>,
    /// Take the edit of the cluster file that waits, and mend the rules that edits have broken.
    // Stored plans may have the other spelling.
    #[serde(alias = "rack_edit")]
    pub cluster_edit: bool,
    pub rebalance: Option<RebalanceRequest>,
}

/// Such as "drain r02; rebalance for traffic".
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { submit, scale, kill, cordon, drain, uncordon, cluster_edit, rebalance } = self;
        let scale = &scale.keys().cloned().collect();
        let named = [
            ("scale", scale),
            ("kill", kill),
            ("cordon", cordon),
            ("drain", drain),
            ("uncordon", uncordon),
        ];
        let mut parts = Vec::new();
        parts.extend(cluster_edit.then(|| "take the edit of the cluster file".to_owned()));
        parts.extend(
            (!submit.is_empty()).then(|| format!("submit {}", counted(submit.len(), "topology"))),
        );
        for (verb, names) in named.into_iter().filter(|(_, names)| !names.is_empty()) {
            parts.push(format!("{verb} {}", some_of(names)));
        }
        parts.extend(rebalance.as_ref().map(|request| {
            let cap = request
                .max_restarts
                .map(|most| format!(", within {}", counted(most as usize, "restart")));
            format!("rebalance for {}{}", request.goal, cap.unwrap_or_default())
        }));
        f.write_str(&if parts.is_empty() { "nothing".to_owned() } else { parts.join("; ") })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RebalanceRequest {
    /// `traffic` (the default), `balance` or `pack`.
    #[schema(value_type = String)]
    pub goal: Goal,
    pub max_restarts: Option<u32>,
    pub max_restarts_per_topology: Option<u32>,
    pub min_gain: Option<f64>,
    /// The share of a topology's executors that may be down at once.
    pub max_down: Option<f64>,
}

impl From<&Nightly> for RebalanceRequest {
    fn from(nightly: &Nightly) -> Self {
        let Nightly { goal, max_restarts, max_restarts_per_topology, min_gain, max_down, .. } =
            *nightly;
        Self { goal, max_restarts, max_restarts_per_topology, min_gain, max_down }
    }
}

impl RebalanceRequest {
    pub fn check(&self) -> Result<(), ApiError> {
        for (key, value, most) in
            [("min_gain", self.min_gain, MAX_NETWORK_COST), ("max_down", self.max_down, 1.0)]
        {
            if value.is_some_and(|value| !(0.0..=most).contains(&value)) {
                return Err(ApiError::new(
                    ErrorCode::Invalid,
                    format!("`{key}` is out of range; give 0 to {most}"),
                ));
            }
        }
        Ok(())
    }

    /// What to give the scheduler, whose other settings are `options`.
    pub fn settings(&self, options: &Options) -> (Rebalance, Options) {
        let usual = Rebalance::default();
        let rebalance = Rebalance {
            goal: Some(self.goal),
            max_restarts: self.max_restarts,
            max_restarts_per_topology: self.max_restarts_per_topology,
            min_gain: self.min_gain.unwrap_or(usual.min_gain),
            ..usual
        };
        (
            rebalance,
            Options { max_down: self.max_down.unwrap_or(options.max_down), ..options.clone() },
        )
    }
}

/// What a change would do. Nothing has happened until it is applied.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Proposal {
    pub id: u64,
    pub made_by: String,
    #[schema(value_type = String, format = DateTime)]
    pub made_at: Time,
    /// Whether things have changed since, so that it can no longer be applied.
    pub stale: bool,
    /// The steps, restarts and figures, as in a plan file.
    #[schema(value_type = Object)]
    pub plan: Plan,
    /// By topology: why it would still have workers on draining nodes.
    #[serde(default)]
    pub undrained: BTreeMap<String, String>,
    /// What topologies would name that the cluster lacks.
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ScheduleRequest {
    pub cluster: Document,
    pub topologies: Vec<Document>,
    /// What runs now, as placement JSON. With it, the answer has a plan.
    #[schema(value_type = Option<Object>)]
    pub placement: Option<Placement>,
    /// The text of a state file.
    pub state: Option<String>,
    pub rebalance: Option<RebalanceRequest>,
    #[schema(value_type = Option<String>)]
    pub strategy: Option<StrategyName>,
    #[schema(value_type = Option<String>)]
    pub effort: Option<Effort>,
    pub seed: Option<u64>,
}
