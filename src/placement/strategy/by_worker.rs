//! Opens workers one at a time, each on the node that a queue offers next, and fills each up.

use std::cmp::Reverse;

use tracing::debug;

use super::lineup::is_worth_a_look;
use crate::model::NodeId;
use crate::placement::ackers::{AckerDealer, even_out};
use crate::placement::shape::Favour;
use crate::placement::sketch::Sketch;

/// Nodes that wait for a worker, in a strategy's order.
pub(super) trait NodeQueue {
    /// Takes out the node that should get the next worker.
    fn pop(&mut self, sketch: &Sketch<'_>) -> Option<NodeId>;

    /// Puts a node back, ranked by what it holds now.
    fn push(&mut self, sketch: &Sketch<'_>, node: NodeId);
}

/// Favoured hosts are used until they are full, and unfavoured ones only when all others are.
pub(super) fn fill<P: NodeQueue>(
    sketch: &mut Sketch<'_>,
    queue: impl Fn(&Sketch<'_>, Vec<NodeId>) -> P,
) {
    let shape = sketch.shape;
    let mut tiers: Vec<P> = open_nodes(sketch).map(|nodes| queue(sketch, nodes)).into();
    let mut parts: Vec<usize> = (0..shape.acker()).collect();
    // Bulky executors find room only while nodes are still empty.
    let bulk = |part| shape.one_executor(part).dominant_share(sketch.room.typical_node());
    parts.sort_by_cached_key(|&part| Reverse(bulk(part).to_bits()));
    let mut filler = Filler { dealer: AckerDealer::new(sketch), sketch, latest: None };
    parts.into_iter().for_each(|part| filler.seat(&mut tiers, part));
    even_out(filler.sketch);
    filler.seat(&mut tiers, shape.acker());
}

/// The workers of every topology on a node, the sketch's own included.
pub(super) fn workers_on(sketch: &Sketch<'_>, node: NodeId) -> usize {
    let slots = sketch.room.cluster().node(node).machine.ports.len();
    slots.saturating_sub(sketch.free(node).slots.max(0) as usize)
}

/// The nodes on which the topology may open a worker: favoured, neutral and unfavoured.
fn open_nodes(sketch: &Sketch<'_>) -> [Vec<NodeId>; 3] {
    let (shape, cluster) = (sketch.shape, sketch.room.cluster());
    let mut tiers: [Vec<NodeId>; 3] = Default::default();
    for id in cluster.node_ids() {
        let node = cluster.node(id);
        if sketch.free(id).slots > 0
            && sketch.bars(id).is_none()
            && shape.filters.iter().any(|filter| filter.allows(&node.machine))
        {
            let favour =
                if shape.has_host_preferences() { shape.favour(node) } else { Favour::Neutral };
            tiers[favour as usize].push(id);
        }
    }
    tiers
}

struct Filler<'s, 'a> {
    sketch: &'s mut Sketch<'a>,
    dealer: AckerDealer,
    /// The worker that was opened last. The next component starts in it.
    latest: Option<usize>,
}

impl Filler<'_, '_> {
    fn seat(&mut self, tiers: &mut [impl NodeQueue], part: usize) {
        if let Some(worker) = self.latest {
            self.top_up(worker, part);
        }
        for queue in tiers {
            // Room only shrinks, so a node that turns this part down is not asked about it again.
            let mut passed_over = Vec::new();
            while self.sketch.left(part) > 0
                && let Some(node) = queue.pop(self.sketch)
            {
                if !self.open(node, part) {
                    passed_over.push(node);
                } else if self.sketch.free(node).slots > 0 {
                    queue.push(self.sketch, node);
                }
            }
            passed_over.into_iter().for_each(|node| queue.push(self.sketch, node));
            self.use_leftovers(part);
        }
    }

    /// When no node takes another worker, those that are open may still have room.
    fn use_leftovers(&mut self, part: usize) {
        for worker in 0..self.sketch.workers().len() {
            if self.sketch.left(part) == 0 {
                return;
            } else if !self.sketch.workers()[worker].counts.is_empty() {
                self.top_up(worker, part);
            }
        }
    }

    fn open(&mut self, node: NodeId, part: usize) -> bool {
        if !is_worth_a_look(self.sketch, node, part) {
            return false;
        }
        let site = self.sketch.site(node);
        let worker = self.sketch.vacancy(site);
        if !self.sketch.try_add(worker, part, 1) {
            return false;
        }
        if part != self.sketch.shape.acker() {
            self.dealer.deal(self.sketch, worker);
        }
        self.top_up(worker, part);
        self.latest = Some(worker);
        let node = &self.sketch.room.cluster().node(node).name;
        debug!(topology = self.sketch.shape.name(), node, worker, "worker opened");
        true
    }

    fn top_up(&mut self, worker: usize, part: usize) {
        let count = self.sketch.most(worker, part, self.sketch.left(part));
        if count > 0 {
            self.sketch.add(worker, part, count);
        }
    }
}
