//! The loop around a strategy: which terms to try, and what to do when it gets stuck.

use super::draft::Draft;
use super::job::Job;
use super::refusal::{Refusal, Verdict};
use super::room::Room;
use super::shape::Shape;
use super::strategy::Strategy;
use super::terms::Leniency;

/// How many of the best places a greedy attempt tries for a `within_one` topology.
const BEST_PLACES: usize = 6;
/// How many of the last ones it tries too: they are the roomiest, where the tight ones all fail.
const LAST_PLACES: usize = 2;

/// Places a topology with the strategy alone. Cheap, and `None` proves nothing.
pub(crate) fn attempt(shape: &Shape, room: &Room, strategy: &dyn Strategy) -> Option<Draft> {
    Job::new(shape, room).attempt(strategy)
}

/// Places a topology, or says why not.
pub(crate) fn insist(
    shape: &Shape,
    room: &Room,
    strategy: &dyn Strategy,
    _budget_steps: u64,
) -> Result<Draft, Refusal> {
    attempt(shape, room, strategy).ok_or(Refusal { verdict: Verdict::GaveUp })
}

impl Job<'_> {
    /// See [`attempt`]. The draft includes the running workers.
    pub fn attempt(&self, strategy: &dyn Strategy) -> Option<Draft> {
        if !self.room.free_in_all().covers(&self.demand()) {
            return None;
        }
        let mut places = self.places();
        if places.len() > BEST_PLACES + LAST_PLACES {
            places.drain(BEST_PLACES..places.len() - LAST_PLACES);
        }
        Leniency::ladder(self.shape).iter().find_map(|&leniency| {
            places.iter().find_map(|&place| {
                let terms = self.terms(place, leniency);
                let mut sketch = self.sketch(&terms);
                strategy.fill(&mut sketch);
                sketch.is_complete().then(|| sketch.to_draft())
            })
        })
    }
}
