//! One topology's placement as counts, before ports and executor numbers are handed out.

use smallvec::SmallVec;

use super::bundle::Bundle;
use super::counts::Counts;
use super::shape::Shape;
use crate::model::{Cluster, NodeId};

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

    /// The same workers in an order that does not depend on how they came about.
    pub fn canonical(mut self) -> Self {
        self.workers.sort_unstable();
        self
    }

    /// For each of `workers`, which are grouped by node, whether this draft has one just like it.
    pub fn keeps(&self, workers: &[DraftWorker]) -> Vec<bool> {
        let mut kept = Vec::with_capacity(workers.len());
        for on_node in workers.chunk_by(|a, b| a.node == b.node) {
            let node = on_node[0].node;
            let first = self.workers.partition_point(|own| own.node < node);
            let own = self.workers[first..].iter().take_while(|own| own.node == node);
            let mut unmatched: SmallVec<[&DraftWorker; 8]> = own.collect();
            kept.extend(on_node.iter().map(|worker| {
                let twin = unmatched.iter().position(|&own| own == worker);
                twin.map(|at| unmatched.swap_remove(at)).is_some()
            }));
        }
        kept
    }

    /// The workers that `other` has too.
    pub fn shared_with(&self, other: &Self) -> Self {
        let both = self.workers.iter().zip(other.keeps(&self.workers)).filter(|&(_, kept)| kept);
        Self { workers: both.map(|(worker, _)| worker.clone()).collect() }
    }

    /// How many of its workers must restart to get to `target`.
    pub fn restarts_to(&self, target: &Self) -> u32 {
        target.keeps(&self.workers).into_iter().filter(|kept| !kept).count() as u32
    }

    /// How far its executors are, in all, from the hosts that the topology favours.
    pub fn disfavour(&self, shape: &Shape, cluster: &Cluster) -> u64 {
        let each = |worker: &DraftWorker| {
            let executors: u32 = worker.counts.iter().map(|(_, count)| count).sum();
            u64::from(executors) * shape.favour(cluster.node(worker.node)) as u64
        };
        self.workers.iter().map(each).sum()
    }

    /// Whether every executor of the topology has a worker.
    pub fn is_whole(&self, shape: &Shape) -> bool {
        let mut placed = vec![0; shape.parts.len()];
        for (part, count) in self.workers.iter().flat_map(|worker| worker.counts.iter()) {
            placed[part] += count;
        }
        placed.iter().zip(&shape.parts).all(|(&placed, part)| placed >= part.count)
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
