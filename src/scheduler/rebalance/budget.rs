//! The one gate through which every chosen move passes, so that no cap is ever exceeded.

use super::Rebalance;
use crate::placement::Draft;
use crate::scheduler::Reason;
use crate::scheduler::round::{Member, Round};

/// However few workers restart, they must save this share of `min_gain`.
const LEAST_SHARE: f64 = 0.1;

pub(super) struct Budget {
    total: Option<u32>,
    /// By member: the most that it may spend; `None` if it is not to be moved at all.
    caps: Vec<Option<u32>>,
    /// By member: its settled workers that have restarted.
    spent: Vec<u32>,
    /// By member: the part of `spent` that its settled workers no longer show.
    banked: Vec<u32>,
    spent_in_all: u32,
    pub min_gain: f64,
}

impl Budget {
    pub fn new(round: &Round<'_>, request: &Rebalance) -> Self {
        let cap = |member: &Member| {
            let pinned =
                member.shape().topology.spec().pinned || request.pinned.contains(member.name());
            (!pinned).then_some(request.max_restarts_per_topology.unwrap_or(u32::MAX))
        };
        Self {
            total: request.max_restarts,
            caps: round.members.iter().map(cap).collect(),
            spent: vec![0; round.members.len()],
            banked: vec![0; round.members.len()],
            spent_in_all: 0,
            min_gain: request.min_gain,
        }
    }

    /// Whether members compete for restarts.
    pub fn is_scarce(&self) -> bool {
        self.total.is_some()
    }

    /// How many more of a member's workers may restart.
    pub fn left_for(&self, index: usize) -> u32 {
        let own = self.caps[index].map_or(0, |cap| cap.saturating_sub(self.spent[index]));
        own.min(self.total.map_or(u32::MAX, |total| total.saturating_sub(self.spent_in_all)))
    }

    /// The network cost that restarting some of a topology's workers must save.
    pub fn gain_needed(&self, restarts: u32, workers: usize) -> f64 {
        self.min_gain * (f64::from(restarts) / workers.max(1) as f64).max(LEAST_SHARE)
    }

    /// Gives a member other workers if the caps and the room allow it, and says whether they did.
    ///
    /// The draft must obey the topology's own rules: make it in a sketch.
    pub fn try_move(
        &mut self,
        round: &mut Round<'_>,
        index: usize,
        draft: Draft,
        reason: Reason,
    ) -> bool {
        let member = &mut round.members[index];
        let spent = self.banked[index] + member.settled.restarts_to(&draft);
        let allowed = self.caps[index].is_some()
            && spent <= self.spent[index].saturating_add(self.left_for(index));
        if !allowed || !round.room.try_replace(&member.entrant.shape, &member.draft, &draft) {
            return false;
        }
        member.draft = draft;
        round.reasons.note_restarts(member.name(), reason);
        self.charge(index, spent);
        true
    }

    /// Catches up with changes made past the gate. What was once spent stays spent.
    pub fn recount(&mut self, round: &Round<'_>) {
        for (index, member) in round.members.iter().enumerate() {
            let shown = member.settled.restarts_to(&member.draft);
            self.banked[index] = self.spent[index].saturating_sub(shown);
        }
    }

    fn charge(&mut self, index: usize, spent: u32) {
        self.spent_in_all = self.spent_in_all - self.spent[index] + spent;
        self.spent[index] = spent;
    }
}
