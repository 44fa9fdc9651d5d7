//! Rations backtracking among the topologies of one round, the head of the queue first.

use super::bid::Bid;
use super::draft::Draft;
use super::refusal::{Refusal, Verdict};
use super::room::Room;
use super::traffic::Style;

/// This many failures get the whole search of the effort.
const FULL: u32 = 4;
/// This many get a short one, and a refusal that names nodes. Later ones get neither.
const SURVEYED: u32 = 40;
const SHORT_STEPS: u64 = 4_000;

#[derive(Debug, Default)]
pub(crate) struct Searches {
    failures: u32,
    /// Of those, the ones that used up their steps.
    exhausted: u32,
}

impl Searches {
    /// Whether a failure still gets a refusal that names nodes.
    pub fn surveys(&self) -> bool {
        self.failures < SURVEYED
    }

    /// Tries the strategy, and searches if the ration allows it. A repair is always searched for.
    pub fn place(&mut self, bid: &Bid<'_>, room: &Room) -> Result<Draft, Refusal> {
        let style = Style::default();
        if !bid.running.workers().is_empty() {
            return bid.insist(room, &style);
        }
        if !self.surveys() {
            return bid.attempt(room, &style).ok_or_else(|| bid.glance(room));
        }
        let steps = if self.exhausted < FULL { bid.entrant.search_steps } else { SHORT_STEPS };
        bid.insist_within(room, &style, steps).inspect_err(|refusal| {
            self.failures += 1;
            self.exhausted += u32::from(refusal.verdict == Verdict::GaveUp);
        })
    }
}
