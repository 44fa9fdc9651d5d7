//! The `traffic` goal: each topology proposes cheaper placements, and the best proposals are taken.

use super::budget::Budget;
use crate::placement::{self, Anchor, Dice, Draft, Placed};
use crate::scheduler::Reason;
use crate::scheduler::round::{Member, Round};

/// Besides `min_gain`, restarts are priced at this for a whole topology, which finds the few
/// workers that matter most.
const DEAR_RESTARTS: f64 = 0.4;
/// When restarts are scarce, a pass takes only proposals this close to its best, since those that
/// it takes may lead to further good ones.
const NEAR_BEST: f64 = 0.3;
/// Even with no `min_gain`, smaller gains are not pursued, so that passes come to an end.
const LEAST_GAIN: f64 = 1e-3;

struct Proposal {
    member: usize,
    draft: Draft,
    is_rebuilt: bool,
    /// Higher is taken first.
    rank: f64,
}

impl Round<'_> {
    pub(super) fn lower_traffic(&mut self, budget: &mut Budget) -> bool {
        let mut movable =
            self.select(|member| member.entrant.seeks_low_traffic() && member.is_whole());
        movable.retain(|&index| {
            budget.left_for(index) > 0 && self.cost(index, None) > budget.gain_needed(0, 1)
        });
        let mean_rate = movable.iter().map(|&index| rate(&self.members[index])).sum::<f64>()
            / movable.len() as f64;
        let mut proposals = Vec::new();
        for price in [budget.min_gain, DEAR_RESTARTS.max(2.0 * budget.min_gain)] {
            proposals.extend(
                self.annealed(&movable, price, budget)
                    .into_iter()
                    .map(|proposal| (proposal, false)),
            );
        }
        for &index in &movable {
            proposals.extend(self.rebuilt(index, budget).map(|draft| ((index, draft), true)));
        }
        let appraise = |((member, draft), is_rebuilt): ((usize, Draft), bool)| {
            let rank = self.rank(member, &draft, mean_rate, budget)?;
            Some(Proposal { member, draft, is_rebuilt, rank })
        };
        let mut proposals: Vec<Proposal> = proposals.into_iter().filter_map(appraise).collect();
        proposals.sort_by(|a, b| b.rank.total_cmp(&a.rank));
        let moved = self.take_proposals(proposals, mean_rate, budget);
        if moved {
            self.polish_new_workers(self.options.effort.pass());
        }
        moved
    }

    /// Takes at most one proposal of each member.
    fn take_proposals(
        &mut self,
        proposals: Vec<Proposal>,
        mean_rate: f64,
        budget: &mut Budget,
    ) -> bool {
        let mut moved = vec![false; self.members.len()];
        let mut floor = None;
        for Proposal { member, draft, is_rebuilt, rank } in proposals {
            if moved[member] || floor.is_some_and(|floor| rank < floor) {
                continue;
            }
            moved[member] = budget.try_move(self, member, draft, Reason::Rebalanced);
            // Rebuilt proposals were made for the same free nodes, which an earlier one may have
            // taken.
            if !moved[member] && is_rebuilt {
                let again = self.rebuilt(member, budget);
                let again = again.filter(|draft| {
                    self.rank(member, draft, mean_rate, budget) >= Some(rank / 2.0)
                });
                moved[member] = again
                    .is_some_and(|draft| budget.try_move(self, member, draft, Reason::Rebalanced));
            }
            if moved[member] && budget.is_scarce() {
                floor.get_or_insert(rank * NEAR_BEST);
            }
        }
        moved.contains(&true)
    }

    /// `price` is for restarting a whole topology.
    fn annealed(&self, movable: &[usize], price: f64, budget: &Budget) -> Vec<(usize, Draft)> {
        let mut drafts: Vec<Draft> =
            movable.iter().map(|&index| self.members[index].draft.clone()).collect();
        let placed = movable.iter().zip(&mut drafts).map(|(&index, draft)| {
            let Member { entrant, draft: workers, .. } = &self.members[index];
            let price = (price / workers.workers().len() as f64) as f32;
            let anchor = Some(Anchor { workers, price, most_restarts: budget.left_for(index) });
            Placed { shape: &entrant.shape, affinity: &entrant.affinity, draft, anchor }
        });
        let (pass, dice) = (self.options.effort.pass(), Dice::new(self.options.seed));
        let better = placement::anneal_all(&placed.collect::<Vec<_>>(), &self.room, pass, dice);
        better.into_iter().map(|(at, draft)| (movable[at], draft)).collect()
    }

    fn rebuilt(&mut self, index: usize, budget: &Budget) -> Option<Draft> {
        let member = &mut self.members[index];
        if member.draft.workers().len() > budget.left_for(index) as usize {
            return None;
        }
        let (pass, dice) = (self.options.effort.pass(), Dice::new(self.options.seed));
        placement::rebuilt(&member.placed(), &mut self.room, pass, &dice)
    }

    /// `None` if the proposal is not worth its restarts. With scarce restarts, proposals rank by
    /// what each restart saves, of the cluster's mean cost and of its traffic in equal parts.
    fn rank(&self, index: usize, draft: &Draft, mean_rate: f64, budget: &Budget) -> Option<f64> {
        let member = &self.members[index];
        let gain = self.cost(index, None) - self.cost(index, Some(draft));
        let restarts = member.draft.restarts_to(draft);
        let surplus =
            gain - budget.gain_needed(restarts, member.draft.workers().len()).max(LEAST_GAIN);
        let each = gain * (1.0 + rate(member) / mean_rate) / f64::from(restarts.max(1));
        let keeps_preferences = {
            let disfavour = |draft: &Draft| draft.disfavour(member.shape(), self.room.cluster());
            disfavour(draft) <= disfavour(&member.draft)
        };
        (surplus >= 0.0 && keeps_preferences).then_some(if budget.is_scarce() {
            each
        } else {
            surplus
        })
    }

    /// Of the member's own draft, or of another.
    fn cost(&self, index: usize, draft: Option<&Draft>) -> f64 {
        let member = &self.members[index];
        member.entrant.affinity.cost(draft.unwrap_or(&member.draft).workers(), self.room.cluster())
    }
}

fn rate(member: &Member) -> f64 {
    member.shape().topology.flows().map(|flow| flow.rate).sum()
}
