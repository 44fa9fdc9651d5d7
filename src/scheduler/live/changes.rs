//! What one round changed, without all that it left alone.

use crate::model::TopologyPlacement;
use crate::scheduler::{Eviction, Hold, Restarts, Wave};

/// The result of [`Scheduler::round_changes`](super::Scheduler::round_changes).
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

impl Changes {
    /// Those of a whole round: the topologies that have a step, or that are not whole.
    pub(crate) fn of(outcome: crate::scheduler::Outcome) -> Self {
        let (waves, restarts) =
            outcome.plan.map(|plan| (plan.waves, plan.restarts)).unwrap_or_default();
        let stepped: rustc_hash::FxHashSet<&str> =
            waves.iter().flat_map(|wave| &wave.steps).map(|it| &*it.topology).collect();
        let entries = outcome.placement.topologies.into_iter().zip(outcome.report.topologies);
        let changed =
            entries.filter(|(entry, _)| entry.reason.is_some() || stepped.contains(&*entry.name));
        let update = |(entry, it): (_, crate::scheduler::TopologyReport)| TopologyUpdate {
            entry,
            started: it.started,
            eviction: it.eviction,
            hold: it.hold,
        };
        Self { topologies: changed.map(update).collect(), waves, restarts }
    }
}
