//! Deals executors out over the nodes in turn.

use std::ops::Range;

use super::Strategy;
use super::lineup::{Cursor, Lineup};
use crate::model::RackOrder;
use crate::placement::sketch::Sketch;

/// One executor to each ranked node that has room, and round again.
///
/// Favoured hosts are dealt to until they are full, and unfavoured ones only when all others are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoundRobin {
    rack_order: RackOrder,
}

impl RoundRobin {
    pub fn new(rack_order: RackOrder) -> Self {
        Self { rack_order }
    }
}

impl Strategy for RoundRobin {
    fn fill(&self, sketch: &mut Sketch<'_>) {
        let components = sketch.shape.acker();
        let mut lineup = Lineup::new(sketch, self.rack_order);
        for positions in lineup.tiers() {
            let mut circle = Circle { next: positions.start, positions };
            (0..components).for_each(|part| circle.deal(&mut lineup, part));
        }
        lineup.finish();
    }
}

/// Some positions of the lineup, and whose turn it is.
struct Circle {
    positions: Range<usize>,
    next: usize,
}

impl Circle {
    /// Deals out a component. A node that turns an executor down is not asked again.
    fn deal(&mut self, lineup: &mut Lineup<'_, '_>, part: usize) {
        let first_lap = (self.next..self.positions.end).chain(self.positions.start..self.next);
        let mut takers = self.lap(lineup, part, first_lap.map(Cursor::at));
        while !takers.is_empty() {
            takers = self.lap(lineup, part, takers.into_iter());
        }
    }

    /// Offers each node an executor while any is left, and returns the nodes that took one.
    fn lap(
        &mut self,
        lineup: &mut Lineup<'_, '_>,
        part: usize,
        nodes: impl Iterator<Item = Cursor>,
    ) -> Vec<Cursor> {
        let mut takers = Vec::new();
        for mut cursor in nodes {
            if lineup.sketch.left(part) == 0 {
                break;
            }
            if lineup.seat(&mut cursor, part) {
                self.next = cursor.node + 1;
                takers.push(cursor);
            }
        }
        takers
    }
}
