//! Each new worker goes to a node that holds the fewest.

use std::collections::VecDeque;

use super::Strategy;
use super::by_worker::{self, NodeQueue, workers_on};
use crate::model::NodeId;
use crate::placement::sketch::Sketch;

#[derive(Clone, Copy, Debug)]
pub(crate) struct LeastLoaded;

impl Strategy for LeastLoaded {
    fn fill(&self, sketch: &mut Sketch<'_>) {
        by_worker::fill(sketch, |sketch, nodes| {
            let mut buckets = Buckets::default();
            nodes.into_iter().for_each(|node| buckets.push(sketch, node));
            buckets
        });
    }
}

/// Nodes by their number of workers. There are as many buckets as that takes.
#[derive(Default)]
struct Buckets {
    by_workers: Vec<VecDeque<NodeId>>,
    /// Every bucket below this one is empty.
    lowest: usize,
}

impl NodeQueue for Buckets {
    fn pop(&mut self, _: &Sketch<'_>) -> Option<NodeId> {
        loop {
            match self.by_workers.get_mut(self.lowest)?.pop_front() {
                None => self.lowest += 1,
                node => return node,
            }
        }
    }

    fn push(&mut self, sketch: &Sketch<'_>, node: NodeId) {
        let workers = workers_on(sketch, node);
        if self.by_workers.len() <= workers {
            self.by_workers.resize_with(workers + 1, VecDeque::new);
        }
        self.by_workers[workers].push_back(node);
        self.lowest = self.lowest.min(workers);
    }
}
