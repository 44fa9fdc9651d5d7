//! The policy that decides who runs when not everyone can.

use std::collections::BTreeMap;

use super::{Resources, TopologySpec, keywords};

/// The name of CPU in lists and tables of resources.
pub const CPU: &str = "cpu";
/// The name of memory in lists and tables of resources.
pub const MEMORY: &str = "memory_mb";
/// The name of the priority class, the cell and the pool that exist when none is defined.
pub const DEFAULT_NAME: &str = "default";

keywords! {
    /// How owners take turns.
    #[derive(Default)]
    pub enum FairOrder {
        /// By the largest share that an owner has of any resource, over its weight.
        #[default]
        DominantShare = "dominant-share",
        /// By an owner's share of all resources, each weighted by its scarcity, over its weight.
        Scarcity = "scarcity",
        /// Storm's default: by how far an owner is beyond its guarantee.
        Guarantee = "guarantee",
        /// Storm's FIFO: beyond guarantees, the newest topology first and the oldest out first.
        Fifo = "fifo",
    }
}

/// How shares are measured.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fairness {
    /// How owners take turns.
    pub order: FairOrder,
    /// For `dominant-share`: the resources that count.
    pub resources: Vec<String>,
    /// For `scarcity`: the worth of one unit of each resource that counts.
    pub scarcity: BTreeMap<String, f64>,
}

impl Default for Fairness {
    fn default() -> Self {
        Self {
            order: FairOrder::default(),
            resources: vec![CPU.to_owned(), MEMORY.to_owned()],
            scarcity: BTreeMap::from([(CPU.to_owned(), 1.0)]),
        }
    }
}

/// When running topologies give way to waiting ones.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Preemption {
    /// Whether a higher class, or a more important topology of the same owner, may evict.
    pub urgency: bool,
    /// Whether an owner with less may evict one with more. Guarantees need this too.
    pub fair_share: bool,
    /// An owner with at most this multiple of its fair share is not evicted for fairness.
    pub protected_fraction: f64,
    /// The chance that a round may evict a given topology for urgency.
    pub urgency_probability: f64,
    /// The chance that a round may evict a given topology for fair share.
    pub fair_share_probability: f64,
}

impl Default for Preemption {
    fn default() -> Self {
        Self {
            urgency: true,
            fair_share: true,
            protected_fraction: 1.0,
            urgency_probability: 1.0,
            fair_share_probability: 1.0,
        }
    }
}

keywords! {
    /// Which of a class's requests predict real use; see the load estimator.
    #[derive(Default)]
    pub enum Tier {
        /// CPU and memory as requested.
        #[default]
        Prod = "prod",
        /// The `mid-cpu` and `mid-memory` resources.
        Mid = "mid",
        /// The `batch-cpu` and `batch-memory` resources.
        Batch = "batch",
        /// None.
        Free = "free",
    }
}

/// A level of urgency that ranks across owners.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PriorityClass {
    /// What topologies give as their `class`.
    pub name: String,
    /// Lower is more important, as for a topology's own priority.
    pub priority: u32,
    /// Whether its topologies can be evicted.
    pub preemptible: bool,
    /// How its real use is estimated.
    pub tier: Tier,
}

impl PriorityClass {
    /// A preemptible class.
    pub fn new(name: impl Into<String>, priority: u32) -> Self {
        Self { name: name.into(), priority, preemptible: true, tier: Tier::default() }
    }
}

/// A token bucket. Starting a topology takes a token for each of the fewest workers it can have.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rate {
    /// The tokens added each second.
    pub per_second: f64,
    /// The most tokens held.
    pub burst: u32,
}

impl Rate {
    /// A bucket of this rate and size.
    pub fn new(per_second: f64, burst: u32) -> Self {
        Self { per_second, burst }
    }
}

/// Bounds on what starts. Repairs are exempt.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// By resource: the fraction of a pool after which a round starts nothing more there.
    pub round: BTreeMap<String, f64>,
    /// By resource: the most of a pool that an owner may hold.
    pub owner: BTreeMap<String, f64>,
    /// For all owners together.
    pub rate: Option<Rate>,
    /// For each owner.
    pub owner_rate: Option<Rate>,
}

/// How topologies wait.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueuePolicy {
    /// The rounds in which later topologies may start ahead of one that does not fit.
    pub max_overtakes: u32,
    /// The failures at which a topology is terminated.
    pub max_failures: u32,
}

impl Default for QueuePolicy {
    fn default() -> Self {
        Self { max_overtakes: 7, max_failures: 10 }
    }
}

/// Racks that are scheduled as a cluster of their own. A topology lives in one cell.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cell {
    /// What racks and topologies give as their `cell`.
    pub name: String,
    /// Shares are counted over the cells of one pool.
    pub pool: String,
    /// A topology starts here only if it needs at least this much of everything listed.
    pub min_topology: Resources,
}

impl Cell {
    /// A cell of the default pool, for topologies of any size.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            pool: DEFAULT_NAME.to_owned(),
            min_topology: Resources::default(),
        }
    }

    /// Whether the cell and the pool that a topology asks for, if any, are this one's.
    pub(crate) fn suits(&self, topology: &TopologySpec) -> bool {
        topology.cell.as_ref().is_none_or(|cell| *cell == self.name)
            && topology.pool.as_ref().is_none_or(|pool| *pool == self.pool)
    }
}
