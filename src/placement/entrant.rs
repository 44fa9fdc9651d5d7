//! A topology together with the strategy that places it.

use std::sync::Arc;

use super::draft::Draft;
use super::effort::Effort;
use super::shape::Shape;
use super::strategy::{LeastLoaded, ResourceAware, RoundRobin, Strategy, Weighted};
use super::traffic::{Affinity, Style, Traffic};
use crate::model::{Cluster, StrategyChoice, StrategyName};

#[derive(Clone, Debug)]
pub(crate) struct Entrant {
    pub shape: Arc<Shape>,
    pub affinity: Affinity,
    choice: StrategyChoice,
    seed: u64,
    pub(super) search_steps: u64,
}

impl Entrant {
    /// `fallback` fills in what the topology does not say about its strategy.
    pub fn new(shape: Arc<Shape>, fallback: StrategyChoice, effort: Effort, seed: u64) -> Self {
        let choice = shape.topology.spec().strategy.or(fallback);
        let search_steps = effort.search_steps(shape.topology.executors());
        Self { affinity: Affinity::new(&shape), shape, choice, seed, search_steps }
    }

    pub fn seeks_low_traffic(&self) -> bool {
        self.choice.name.unwrap_or_default() == StrategyName::Traffic
    }

    /// Whether two topologies that differ only in name may be placed differently.
    pub fn draws_by_name(&self, cluster: &Cluster) -> bool {
        self.choice.name == Some(StrategyName::Weighted)
            && cluster.scheduling().weighers.subset_size > 1
    }

    pub fn finish(&self, draft: Draft) -> Draft {
        if self.seeks_low_traffic() { self.affinity.with_leads(draft) } else { draft }
    }

    pub(super) fn strategy(&self, style: &Style) -> Box<dyn Strategy + '_> {
        let executor_order = self.choice.executor_order.unwrap_or_default();
        let rack_order = self.choice.rack_order.unwrap_or_default();
        match self.choice.name.unwrap_or_default() {
            StrategyName::Traffic => {
                Box::new(Traffic { affinity: &self.affinity, style: style.clone() })
            }
            StrategyName::ResourceAware => Box::new(ResourceAware::new(executor_order, rack_order)),
            StrategyName::RoundRobin => Box::new(RoundRobin::new(rack_order)),
            StrategyName::LeastLoaded => Box::new(LeastLoaded),
            StrategyName::Weighted => Box::new(Weighted { seed: self.seed }),
        }
    }
}
