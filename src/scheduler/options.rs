use std::fmt;
use std::sync::Arc;

use crate::model::StrategyChoice;
use crate::placement::Effort;

/// The settings of one run.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// For topologies that name no strategy. It overrides the cluster's.
    pub strategy: StrategyChoice,
    /// How hard `traffic` searches.
    pub effort: Effort,
    /// The same input and seed give the same placement.
    pub seed: u64,
    /// The share of a topology's executors that a plan may have down at once, from 0 to 1.
    pub max_down: f64,
    /// Asked between cells. Once it says yes, the remaining cells wait for the next round.
    pub out_of_time: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// Told, now and then, the share of the search that is done.
    pub progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
}

impl Default for Options {
    fn default() -> Self {
        let (strategy, effort, seed, out_of_time, progress) = Default::default();
        Self { strategy, effort, seed, max_down: 0.25, out_of_time, progress }
    }
}

impl Options {
    pub(crate) fn is_out_of_time(&self) -> bool {
        self.out_of_time.as_ref().is_some_and(|ask| ask())
    }

    pub(crate) fn report(&self, done: f64) {
        if let Some(progress) = &self.progress {
            progress(done);
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { strategy, effort, seed, max_down, out_of_time: _, progress: _ } = self;
        f.debug_struct("Options")
            .field("strategy", strategy)
            .field("effort", effort)
            .field("seed", seed)
            .field("max_down", max_down)
            .finish_non_exhaustive()
    }
}
