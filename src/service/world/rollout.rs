//! Changes in progress, and plans that wait to be applied.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::World;
use crate::api::{ApiError, Change, ErrorCode, RolloutView};
use crate::model::{State, Time, Tokens};
use crate::scheduler::Plan;

/// Its moves are in the crews of its topologies.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::service) struct Rollout {
    pub view: RolloutView,
    /// The topologies that have moves pending, or had.
    pub topologies: BTreeSet<String>,
    /// Those of which it has restarted a worker.
    pub moved: BTreeSet<String>,
    /// The waves that were done before it was last planned.
    pub earlier_waves: usize,
    /// The revision at which it was last planned.
    pub planned_in: u64,
    /// What the last phase ordered, until agents have acknowledged all of it.
    pub order: Option<Order>,
    /// The end of the pause after a wave.
    pub resting_until: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::service) struct Order {
    pub phase: usize,
    pub revision: u64,
    pub at: Time,
    pub workers: Vec<Ordered>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::service) struct Ordered {
    pub topology: String,
    pub node: String,
    pub port: u16,
    pub launch: u64,
}

impl Order {
    pub fn starts(&self) -> bool {
        self.phase % 2 == 1
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::service) struct SavedPlan {
    pub id: u64,
    pub made_by: String,
    pub made_at: Time,
    /// The world's basis when it was made.
    pub basis: u64,
    pub change: Change,
    pub plan: Plan,
    /// By topology: why it would still have workers on draining nodes.
    #[serde(default)]
    pub undrained: BTreeMap<String, String>,
    #[serde(default)]
    pub warnings: Vec<String>,
    pub turns: Turns,
    /// The rollout that carries it out, once it is applied.
    pub applied: Option<u64>,
}

impl SavedPlan {
    pub fn is_stale_in(&self, world: &World) -> bool {
        self.basis != world.general.basis
    }

    pub fn check_fresh_in(&self, world: &World) -> Result<(), ApiError> {
        if self.is_stale_in(world) {
            let message =
                format!("the cluster has changed since plan {} was made; plan again", self.id);
            return Err(ApiError::new(ErrorCode::Stale, message));
        }
        Ok(())
    }
}

/// What rounds carry forward that belongs to no one topology or node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::service) struct Turns {
    pub last_cell: Option<String>,
    pub tokens: Option<Tokens>,
    pub owner_tokens: BTreeMap<String, Tokens>,
}

impl Turns {
    pub fn of(state: &State) -> Self {
        let State { last_cell, tokens, owner_tokens, .. } = state;
        Self { last_cell: last_cell.clone(), tokens: *tokens, owner_tokens: owner_tokens.clone() }
    }
}

/// The key of a rollout or a plan, which sorts as its id does.
pub(in crate::service) fn key_of(id: u64) -> String {
    format!("{id:020}")
}
