use std::fmt;
use std::sync::Arc;

use crate::model::StrategyChoice;
use crate::placement::Effort;

/// The settings of one run.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// For topologies that name no strategy. It overrides the cluster's.
    pub strategy: StrategyChoice,
    /// How hard `traffic` searches.
    pub effort: Effort,
    /// The same input and seed give the same placement.
    pub seed: u64,
    /// Told, now and then, the share of the search that is done.
    pub progress: Option<Arc<dyn Fn(f64) + Send + Sync>>,
}

impl Options {
    pub(crate) fn report(&self, done: f64) {
        if let Some(progress) = &self.progress {
            progress(done);
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { strategy, effort, seed, progress: _ } = self;
        f.debug_struct("Options")
            .field("strategy", strategy)
            .field("effort", effort)
            .field("seed", seed)
            .finish_non_exhaustive()
    }
}
