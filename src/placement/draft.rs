//! One topology's placement as counts, before ports and executor numbers are handed out.

use smallvec::SmallVec;

use super::bundle::Bundle;
use super::counts::Counts;
use super::shape::Shape;
use crate::model::NodeId;

/// A worker without a port or executor numbers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DraftWorker {
    pub node: NodeId,
    /// Without the acker that each worker may be given.
    pub counts: Counts,
    /// The parts whose executor 0 must be here, sorted. Only receivers of global streams care.
    pub leads: SmallVec<[u32; 2]>,
}

impl DraftWorker {
    /// Everything that the worker runs, its given acker included.
    pub fn counts_with_acker(&self, shape: &Shape) -> Counts {
        let mut counts = self.counts.clone();
        if shape.acker_in_each_worker && shape.gets_acker(&shape.load_of(&counts)) {
            counts.add(shape.acker(), 1);
        }
        counts
    }
}

/// A topology's workers, grouped by node.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Draft {
    workers: Vec<DraftWorker>,
}

impl Draft {
    pub fn new(mut workers: Vec<DraftWorker>) -> Self {
        workers.sort_by_key(|worker| worker.node);
        Self { workers }
    }

    pub fn workers(&self) -> &[DraftWorker] {
        &self.workers
    }

    pub fn into_workers(self) -> Vec<DraftWorker> {
        self.workers
    }

    /// Each node that it uses, in cluster order, with its workers there.
    pub fn by_node(&self) -> impl Iterator<Item = (NodeId, &[DraftWorker])> + Clone {
        self.workers.chunk_by(|a, b| a.node == b.node).map(|workers| (workers[0].node, workers))
    }

    /// What it takes of each node that it uses.
    pub fn charges<'d>(&'d self, shape: &'d Shape) -> impl Iterator<Item = (NodeId, Bundle)> {
        self.by_node().map(move |(node, workers)| {
            if !shape.acker_in_each_worker {
                return (node, shape.charge(workers.iter().map(|worker| &worker.counts)));
            }
            let counts: Vec<Counts> = workers.iter().map(|w| w.counts_with_acker(shape)).collect();
            (node, shape.charge(counts.iter()))
        })
    }
}
