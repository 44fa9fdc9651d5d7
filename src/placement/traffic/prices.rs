//! What the search pays for besides network cost, in the same unit.

use crate::model::{Cluster, Node};
use crate::placement::charge::Load;
use crate::placement::draft::{Draft, DraftWorker};
use crate::placement::shape::{Favour, Shape};

/// A worker is a JVM: doubling a large topology's workers must save this much cost.
const DOUBLING_WORKERS: f32 = 0.1;
/// Added to the fewest workers possible, so that a small topology may still open one more.
const WORKER_ALLOWANCE: f32 = 20.0;
/// The price of using one more node, as a share of a worker's.
const NODE_IN_WORKERS: f32 = 0.25;
/// What a worker of nothing but ackers must save.
const ACKERS_ALONE: f32 = 0.05;
/// More than any one move can save, so that traffic never outbids a stated preference.
const BROKEN_PREFERENCE: f32 = 8.0;

#[derive(Clone, Debug)]
pub(crate) struct Prices {
    worker: f32,
    /// The stated ackers that a worker may hold at no price.
    ackers_each: u32,
}

impl Prices {
    pub fn new(shape: &Shape, draft: &Draft) -> Self {
        let fewest = shape.demand().slots as f32;
        let ackers = shape.parts[shape.acker()].count;
        Self {
            worker: DOUBLING_WORKERS / (fewest + WORKER_ALLOWANCE),
            ackers_each: ackers.div_ceil(draft.workers().len().max(1) as u32),
        }
    }

    /// The price of each executor on a node.
    pub fn rent(&self, shape: &Shape, node: &Node) -> f32 {
        if !shape.has_host_preferences() {
            return 0.0;
        }
        match shape.favour(node) {
            Favour::Favoured => 0.0,
            Favour::Neutral => BROKEN_PREFERENCE,
            Favour::Unfavoured => 2.0 * BROKEN_PREFERENCE,
        }
    }

    /// Without this, workers that need not be together would drift apart and fragment the cluster.
    pub fn of_node(&self) -> f32 {
        self.worker * NODE_IN_WORKERS
    }

    #[inline]
    pub fn of_worker(&self, load: &Load, rent: f32) -> f32 {
        if load.is_empty() {
            return 0.0;
        }
        let bunched = load.ackers.saturating_sub(self.ackers_each) as f32;
        let lonely = if load.executors == 0 { ACKERS_ALONE } else { 0.0 };
        self.worker
            + rent * (load.executors + load.ackers) as f32
            + BROKEN_PREFERENCE * bunched
            + lonely
    }

    pub fn of_workers(&self, workers: &[DraftWorker], shape: &Shape, cluster: &Cluster) -> f64 {
        let price = |worker: &DraftWorker| {
            let load = worker
                .counts
                .iter()
                .fold(Load::default(), |sum, (part, n)| shape.plus(sum, part, n));
            f64::from(self.of_worker(&load, self.rent(shape, cluster.node(worker.node))))
        };
        let nodes = workers.chunk_by(|a, b| a.node == b.node).count() as f64;
        workers.iter().map(price).sum::<f64>() + nodes * f64::from(self.of_node())
    }
}
