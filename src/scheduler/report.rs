//! What a round did, overall and for each owner and topology.

use serde::Serialize;

use super::{HealthReport, Hold};
use crate::model::{Resources, keywords};

/// What one round did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RoundReport {
    /// The cells that admitted work, in the order visited.
    pub cells_visited: Vec<String>,
    /// The cells that were only repaired, because time ran out.
    pub cells_skipped: Vec<String>,
    /// The topologies that started.
    pub started: usize,
    /// The topologies that were evicted.
    pub preempted: usize,
    /// The topologies that do not run.
    pub waiting: usize,
    /// Each owner in each pool where it has a topology or a guarantee.
    pub owners: Vec<OwnerReport>,
    /// In the order given.
    pub topologies: Vec<TopologyReport>,
    /// Excluded nodes, released hosts and crashing topologies.
    pub health: HealthReport,
}

/// One owner's standing in one pool after a round. Shares are fractions of the pool.
#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct OwnerReport {
    /// The owner's name.
    pub owner: String,
    /// The pool's name.
    pub pool: String,
    /// Its weight.
    pub weight: f64,
    /// Its guarantee, over all pools.
    pub guarantee: Resources,
    /// What its running topologies ask for.
    pub used: Resources,
    /// What its running and waiting topologies ask for.
    pub demand: Resources,
    /// `guarantee` as a share.
    pub guaranteed_share: f64,
    /// What it is due, given everyone's weights, guarantees and demand.
    pub fair_share: f64,
    /// `used` as a share.
    pub used_share: f64,
    /// `demand` as a share; it may be above 1.
    pub demand_share: f64,
    /// Its topologies that run here.
    pub running: usize,
    /// Its topologies that wait, and may use this pool.
    pub waiting: usize,
}

keywords! {
    /// The right by which one topology evicts another.
    pub enum Claim {
        /// It is within its owner's guarantee, and the other is not.
        Guarantee = "guarantee",
        /// Its class is higher.
        Urgency = "urgency",
        /// It is the more important of one owner's two.
        Priority = "priority",
        /// Its owner has less than the other's.
        FairShare = "fair_share",
    }
}

/// An eviction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Eviction {
    /// The topology that needed the room.
    pub by: String,
    /// By what right.
    pub claim: Claim,
}

/// What a round did with one topology.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TopologyReport {
    /// Its name.
    pub name: String,
    /// Its owner.
    pub owner: String,
    /// Its priority class.
    pub class: String,
    /// Where it runs, if it does.
    pub cell: Option<String>,
    /// Whether it started in this round.
    pub started: bool,
    /// Whether it runs within its owner's guarantee.
    pub guaranteed: bool,
    /// Set if it was evicted in this round, even if it then started elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eviction: Option<Eviction>,
    /// Set if policy, not room, keeps it waiting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
}
