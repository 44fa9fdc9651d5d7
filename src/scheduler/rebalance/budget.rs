//! The one submit_check through which every chosen move passes, so that no cap is ever exceeded.

use smallvec::SmallVec;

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
        own.min(self.left_in_all().unwrap_or(u32::MAX))
    }

    pub fn left_in_all(&self) -> Option<u32> {
        self.total.map(|total| total.saturating_sub(self.spent_in_all))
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
        self.try_moves(round, vec![(index, draft)], reason)
    }

    /// As `try_move`, for several members at once, which may take each other's places.
    pub fn try_moves(
        &mut self,
        round: &mut Round<'_>,
        mut drafts: Vec<(usize, Draft)>,
        reason: Reason,
    ) -> bool {
        let cost = |(index, draft): &(usize, Draft)| {
            (*index, self.banked[*index] + round.members[*index].settled.restarts_to(draft))
        };
        let costs: Vec<(usize, u32)> = drafts.iter().map(cost).collect();
        let in_all = costs
            .iter()
            .fold(self.spent_in_all, |sum, &(index, spent)| sum - self.spent[index] + spent);
        let allowed = self.total.is_none_or(|total| in_all <= total)
            && costs.iter().all(|&(index, spent)| self.caps[index].is_some_and(|cap| spent <= cap));
        if !allowed {
            return false;
        }
        exchange(round, &mut drafts);
        let mut nodes = drafts.iter().flat_map(|&(index, _)| round.members[index].draft.by_node());
        let fits = nodes.all(|(node, _)| round.room.is_sound(node));
        drop(nodes);
        if !fits {
            exchange(round, &mut drafts);
            return false;
        }
        for (index, spent) in costs {
            round.reasons.note_restarts(round.members[index].name(), reason);
            self.charge(index, spent);
        }
        true
    }

    /// What is left, for a rehearsal to spend.
    pub fn allowance(&self) -> Allowance {
        let left = |(cap, &spent): (&Option<u32>, &u32)| cap.map(|cap| cap.saturating_sub(spent));
        Allowance {
            total: self.left_in_all().unwrap_or(u32::MAX),
            by_member: self.caps.iter().zip(&self.spent).map(left).collect(),
        }
    }

    /// Catches up with changes made past the submit_check. What was once spent stays spent.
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

/// Gives the members these drafts, and leaves their old ones in their place.
fn exchange(round: &mut Round<'_>, drafts: &mut [(usize, Draft)]) {
    for (index, draft) in drafts {
        let member = &mut round.members[*index];
        round.room.replace(&member.entrant.shape, &member.draft, draft);
        std::mem::swap(&mut member.draft, draft);
    }
}

/// The restarts that are left of a budget.
pub(super) struct Allowance {
    total: u32,
    /// `None` for a member that is pinned.
    by_member: Vec<Option<u32>>,
}

impl Allowance {
    /// With its pins alone.
    pub fn uncapped(mut self) -> Self {
        self.by_member.iter_mut().flatten().for_each(|left| *left = u32::MAX);
        Self { total: u32::MAX, ..self }
    }

    pub fn pinning(mut self, index: usize) -> Self {
        self.by_member[index] = None;
        self
    }

    /// Whether these workers may all change: each is its member, and whether it is a restart.
    pub fn covers(&self, workers: impl Iterator<Item = (usize, bool)>) -> bool {
        let mut workers: SmallVec<[(usize, bool); 8]> = workers.collect();
        workers.sort_unstable();
        let restarts = |some: &[(usize, bool)]| some.iter().filter(|it| it.1).count() as u32;
        restarts(&workers) <= self.total
            && workers
                .chunk_by(|a, b| a.0 == b.0)
                .all(|own| self.by_member[own[0].0].is_some_and(|left| restarts(own) <= left))
    }

    pub fn spend(&mut self, index: usize) {
        self.total -= 1;
        self.by_member[index] = self.by_member[index].map(|left| left - 1);
    }

    pub fn refund(&mut self, index: usize) {
        self.total += 1;
        self.by_member[index] = self.by_member[index].map(|left| left + 1);
    }
}
