//! Seeded cases and the exact oracle. The integration tests include this module too.

pub mod dice;
pub mod fleet;
pub mod gap;
pub mod mixed;
pub mod oracle;
pub mod pipeline;
pub mod rates;
pub mod tiny;
mod write;

use std::sync::Arc;

use rackwise::model::{Cluster, ClusterSpec, Placement, StrategyName, Topology, TopologySpec};
use rackwise::placement::{Effort, Score, score};
use rackwise::scheduler::{Options, ScheduleError, schedule};

/// A cluster, and what should run on it.
pub struct Case {
    pub cluster: Arc<Cluster>,
    pub topologies: Vec<Arc<Topology>>,
}

impl Case {
    pub fn new(cluster: ClusterSpec, topologies: Vec<TopologySpec>) -> Self {
        let checked = |spec| Arc::new(Topology::new(spec).expect("a generated topology is valid"));
        Self {
            cluster: Arc::new(Cluster::new(cluster).expect("a generated cluster is valid")),
            topologies: topologies.into_iter().map(checked).collect(),
        }
    }

    pub fn name(&self) -> &str {
        self.cluster.name()
    }

    pub fn schedule(&self, options: &Options) -> Result<Placement, ScheduleError> {
        Ok(schedule(&self.cluster, &self.topologies, options)?.placement)
    }

    pub fn score(&self, placement: &Placement) -> Score {
        score(&self.cluster, &self.topologies, placement)
    }
}

/// The `traffic` strategy at this effort.
pub fn at_effort(effort: Effort) -> Options {
    let mut options = Options::default();
    options.strategy.name = Some(StrategyName::Traffic);
    options.effort = effort;
    options
}
