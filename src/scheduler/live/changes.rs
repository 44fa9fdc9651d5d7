//! What one round changed, without all that it left alone.

use crate::model::TopologyPlacement;
use crate::scheduler::{Eviction, Hold, Restarts, Wave};

/// The result of [`Scheduler::step`](super::Scheduler::step).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Changes {
    /// The topologies whose workers, status or reason changed, in the snapshot's order.
    pub topologies: Vec<TopologyUpdate>,
    /// The steps, as in a [`Plan`](crate::scheduler::Plan).
    pub waves: Vec<Wave>,
    /// The running workers that they stop or change.
    pub restarts: Restarts,
}

/// What a round did to one topology.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TopologyUpdate {
    /// Its entry after the round, with the reason if not all of it runs.
    pub entry: TopologyPlacement,
    /// Whether it started in this round.
    pub started: bool,
    /// Set if it was evicted in this round, even if it then started elsewhere.
    pub eviction: Option<Eviction>,
    /// Set if policy, not room, keeps it waiting.
    pub hold: Option<Hold>,
}
