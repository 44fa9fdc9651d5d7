//! Spreads a stated number of ackers over a topology's workers.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::sketch::Sketch;

/// Deals ackers to workers as they are opened, before executors take all the heap.
pub(crate) struct AckerDealer {
    workers_expected: u32,
}

impl AckerDealer {
    pub fn new(sketch: &Sketch<'_>) -> Self {
        let any = sketch.left(sketch.shape.acker()) > 0;
        Self {
            workers_expected: if any { sketch.shape.fewest_workers(sketch.all_left()) } else { 0 },
        }
    }

    /// Gives a worker that has just got its first executor its share of the ackers that are left.
    pub fn deal(&mut self, sketch: &mut Sketch<'_>, worker: usize) {
        let acker = sketch.shape.acker();
        let share = sketch.left(acker).div_ceil(self.workers_expected.max(1));
        self.workers_expected = self.workers_expected.saturating_sub(1);
        let count = sketch.most(worker, acker, share);
        if count > 0 {
            sketch.add(worker, acker, count);
        }
    }
}

/// Moves the ackers of unsealed workers, and those not yet placed, to the workers that have fewest.
///
/// What finds no room stays unplaced, for the strategy to give workers of its own.
pub(crate) fn even_out(sketch: &mut Sketch<'_>) {
    let acker = sketch.shape.acker();
    if sketch.shape.parts[acker].count == 0 || sketch.shape.acker_in_each_worker {
        return;
    }
    let mut emptiest = BinaryHeap::new();
    for index in 0..sketch.workers().len() {
        let worker = &sketch.workers()[index];
        if worker.load.executors > 0 && !worker.sealed {
            sketch.remove(index, acker, worker.load.ackers);
            emptiest.push(Reverse((0, index)));
        }
    }
    while let Some(Reverse((held, worker))) = emptiest.pop().filter(|_| sketch.left(acker) > 0) {
        if sketch.try_add(worker, acker, 1) {
            emptiest.push(Reverse((held + 1, worker)));
        }
    }
}
