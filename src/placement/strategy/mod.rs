//! The ways of choosing where executors go.

mod by_worker;
mod executor_order;
mod least_loaded;
mod lineup;
mod resource_aware;
mod round_robin;
mod weighted;

pub(crate) use self::least_loaded::LeastLoaded;
pub(crate) use self::resource_aware::ResourceAware;
pub(crate) use self::round_robin::RoundRobin;
pub(crate) use self::weighted::Weighted;
use super::sketch::Sketch;

/// Chooses workers for executors. The sketch decides what fits, so every constraint holds under
/// every strategy.
pub(crate) trait Strategy: Sync {
    /// Places as many as it can of the executors that the sketch has left, without backtracking.
    ///
    /// The sketch may already hold workers, some of them sealed.
    fn fill(&self, sketch: &mut Sketch<'_>);
}
