//! Changes that are carried out wave by wave.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::RebalanceRequest;
use crate::model::{Time, keywords};

keywords! {
    #[derive(ToSchema)]
    pub(crate) enum RolloutKind {
        /// A round's repair, drain, scaling or eviction.
        Round = "round",
        /// A plan that was applied.
        Plan = "plan",
        Rebalance = "rebalance",
        Nightly = "nightly",
    }
}

keywords! {
    #[derive(ToSchema)]
    pub(crate) enum RolloutState {
        /// Its moves, or the rest of them, are being chosen.
        Planning = "planning",
        Running = "running",
        Paused = "paused",
        /// A failure stopped it. It can be resumed.
        Halted = "halted",
        Done = "done",
        /// It was cancelled, or a later round took over from it.
        Cancelled = "cancelled",
    }
}

impl RolloutState {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Planning | Self::Running)
    }

    pub fn is_final(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct RolloutView {
    pub id: u64,
    pub kind: RolloutKind,
    pub state: RolloutState,
    pub started_by: String,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Time,
    /// What it was asked for, if it rebalances.
    pub rebalance: Option<RebalanceRequest>,
    pub waves: usize,
    pub waves_done: usize,
    /// The running workers that it means to stop or change, and those that it has.
    pub restarts: usize,
    pub restarts_done: usize,
    /// Why it was halted, interrupted or cancelled.
    pub note: Option<String>,
    /// What it waits for agents to do. Only the leader knows, and it is never stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub awaits: Option<Awaited>,
}

keywords! {
    #[derive(ToSchema)]
    pub(crate) enum AwaitedStep {
        Stop = "stop",
        Start = "start",
    }
}

/// The first of the workers whose agents have yet to carry out an order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Awaited {
    pub step: AwaitedStep,
    pub topology: String,
    pub node: String,
    pub port: u16,
    /// How many there are, this one included.
    pub workers: usize,
}

impl fmt::Display for Awaited {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, topology, node, port, workers } = self;
        write!(out, "the worker of `{topology}` on {node}:{port}")?;
        if *workers > 1 {
            write!(out, " and {} more", workers - 1)?;
        }
        write!(out, " to {step}")
    }
}
