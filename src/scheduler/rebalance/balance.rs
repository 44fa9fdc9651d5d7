//! The `balance` goal: the fullest node hands a worker to an emptier one, again and again.
//!
//! Both nodes end below where the fuller one was, so the utilisations, sorted from the top,
//! fall with every move.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::mover::{MOST_SCANNED, Mover};
use crate::model::NodeId;

/// How many of the emptiest nodes that fit are weighed for a worker, in each place searched.
const DESTINATIONS: usize = 16;
/// Moves that even things out this nearly as well as the best count as equal: traffic decides.
const NEAR_BEST: f64 = 0.2;
/// Even with no `min_gain`, a destination must stay this far below, so that passes end.
const LEAST_GAP: f64 = 1e-3;

struct Move {
    id: usize,
    to: NodeId,
    /// The fall in the sum of squared utilisations.
    gain: f64,
}

impl Mover<'_> {
    /// A worker moves only to a node that stays lower, by the share `min_gain`, than its own was.
    pub(super) fn balance(&mut self, min_gain: f64) {
        let entry = |mover: &Self, node| (mover.gauge.level(node).to_bits(), Reverse(node));
        // What leaves a hot node may use far more than its estimate, so only cooling moves it.
        let used = self.gauge.between(None, f64::MIN_POSITIVE..f64::MAX);
        let used = used.filter(|&node| !self.room.is_overloaded(node));
        let mut fullest: BinaryHeap<_> = used.map(|node| entry(self, node)).collect();
        while let Some(top @ (_, Reverse(node))) = fullest.pop() {
            if top == entry(self, node)
                && let Some(to) = self.relieve(node, min_gain.max(LEAST_GAP))
            {
                fullest.extend([entry(self, node), entry(self, to)]);
            }
        }
    }

    /// Makes the best move off a node, and gives its destination.
    fn relieve(&mut self, node: NodeId, gap: f64) -> Option<NodeId> {
        let level = self.gauge.level(node);
        let ceiling = level * (1.0 - gap).max(0.0);
        let movable = self.on(node).iter().filter(|&&id| self.can_afford(&[id]));
        let mut moves: Vec<Move> = movable.flat_map(|&id| self.moves_of(id, ceiling)).collect();
        moves.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        let mut rest = &moves[..];
        while let Some(best) = rest.first() {
            let floor = best.gain - NEAR_BEST * best.gain.abs();
            let (equals, others) = rest.split_at(rest.partition_point(|it| it.gain >= floor));
            let mut equals: Vec<_> =
                equals.iter().map(|it| (self.traffic_added(it.id, it.to), it)).collect();
            equals.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (_, &Move { id, to, .. }) in equals {
                // Memory shared across a node shows only once the move is made.
                let helps =
                    |mover: &mut Self| mover.try_move(id, to) && mover.gauge.level(to) <= ceiling;
                if self.all_or_nothing(helps) {
                    return Some(to);
                }
            }
            rest = others;
        }
        None
    }

    /// The moves of a worker that lower its node and leave the destination under `ceiling`.
    fn moves_of(&self, id: usize, ceiling: f64) -> Vec<Move> {
        let (resident, gauge) = (&self.residents()[id], &self.gauge);
        let from = resident.worker.node;
        let mut freed = gauge.free(from).clone();
        freed += &resident.charge;
        let relief = gauge.level(from).powi(2) - gauge.utilisation(from, &freed).powi(2);
        if relief <= 0.0 {
            return Vec::new();
        }
        let weigh = |to: NodeId| {
            let mut left = gauge.free(to).clone();
            left -= &resident.charge;
            let after = gauge.utilisation(to, &left);
            let gain = relief - (after.powi(2) - gauge.level(to).powi(2));
            (after <= ceiling && self.might_fit(id, to)).then_some(Move { id, to, gain })
        };
        let emptiest = |rack| {
            let scanned = gauge.between(rack, 0.0..ceiling).take(MOST_SCANNED);
            scanned.filter_map(weigh).take(DESTINATIONS)
        };
        self.racks_to_search(id).flat_map(emptiest).collect()
    }
}
