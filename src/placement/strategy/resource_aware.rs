//! Storm's resource-aware algorithm: executors in a set order, each to the first place it fits.

use rustc_hash::FxHashMap;

use super::Strategy;
use super::executor_order::sequence;
use super::lineup::{Cursor, Lineup};
use crate::model::{ExecutorOrder, RackOrder};
use crate::placement::sketch::Sketch;

/// First fit over ranked racks and nodes.
///
/// Ranking once is enough: the nodes that it fills are the first in line, which is where ranking
/// again by the topology's own executors would put them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResourceAware {
    executor_order: ExecutorOrder,
    rack_order: RackOrder,
}

impl ResourceAware {
    pub fn new(executor_order: ExecutorOrder, rack_order: RackOrder) -> Self {
        Self { executor_order, rack_order }
    }
}

impl Strategy for ResourceAware {
    fn fill(&self, sketch: &mut Sketch<'_>) {
        let left = (0..sketch.shape.acker()).map(|part| sketch.left(part)).collect();
        let executors = sequence(&sketch.shape.topology, self.executor_order, left);
        let twins = first_twins(sketch);
        let mut cursors = vec![Cursor::default(); twins.len()];
        let mut lineup = Lineup::new(sketch, self.rack_order);
        for part in executors.into_iter().map(|part| part as usize) {
            lineup.seat_first(&mut cursors[twins[part]], part);
        }
        lineup.finish();
    }
}

/// For each part, the first that fits in just the same places, and so can share its cursor.
fn first_twins(sketch: &Sketch<'_>) -> Vec<usize> {
    let shape = sketch.shape;
    let mut firsts = FxHashMap::default();
    let twins = shape.parts[..shape.acker()].iter().enumerate().map(|(index, part)| {
        if shape.rules().one_component_per_worker || !sketch.terms.quotas_of(index).is_empty() {
            return index;
        }
        let request = (part.cpu, part.heap, part.memory, &part.custom, &part.regions);
        *firsts.entry((request, part.filter, &part.incompatible)).or_insert(index)
    });
    twins.collect()
}
