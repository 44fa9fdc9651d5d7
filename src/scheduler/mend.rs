//! The changes that a round has no choice about: repairs, scaling and drains.

use super::Reason;
use super::round::{Member, Round};
use crate::model::NodeState;
use crate::placement::{self, Bid, Dice, Draft, DraftWorker, Pass, Placed, Refusal, Slot};

/// Few workers are loose after a repair, and time matters, so their anneal is short.
const REPAIR_PASS_SHARE: f64 = 0.1;

impl Round<'_> {
    /// Completes the topologies that ran, and empties the draining nodes.
    pub(super) fn mend(&mut self) {
        let pass = self.options.effort.pass();
        let is_stuck = |member: &Member| member.refusal.is_some() || member.undrained.is_some();
        loop {
            self.repair();
            self.drain();
            let before = self.worker_count();
            self.polish_new_workers(Pass { length: pass.length * REPAIR_PASS_SHARE, ..pass });
            // The anneal may merge new workers, and so free the slots that another topology lacked.
            if self.worker_count() >= before || !self.members.iter().any(is_stuck) {
                return;
            }
        }
    }

    fn worker_count(&self) -> usize {
        self.members.iter().map(|member| member.draft.workers().len()).sum()
    }

    /// Anneals the workers that start in this round anyway, around those that stay.
    pub(super) fn polish_new_workers(&mut self, pass: Pass) {
        let has_new = |member: &&mut Member| {
            member.entrant.seeks_low_traffic()
                && member.settled.keeps(member.draft.workers()).contains(&false)
                && member.is_whole()
        };
        let mut placed: Vec<Placed<'_>> =
            self.members.iter_mut().filter(has_new).map(Member::placed).collect();
        placement::polish(&mut placed, &mut self.room, pass, Dice::new(self.options.seed));
    }

    /// Packs the missing workers of these members together, and gives each the outcome.
    pub(super) fn pack(&mut self, indices: &[usize], tries_once: bool) -> Vec<Option<Refusal>> {
        let bids: Vec<Bid<'_>> = indices.iter().map(|&index| self.members[index].bid()).collect();
        let results = placement::pack(&bids, &mut self.room, tries_once, &mut self.searches);
        let settle = |(&index, result): (&usize, Result<Draft, Refusal>)| {
            result.map(|draft| self.members[index].draft = draft).err()
        };
        indices.iter().zip(results).map(settle).collect()
    }

    pub(super) fn select(&self, wanted: impl Fn(&Member) -> bool) -> Vec<usize> {
        (0..self.members.len()).filter(|&index| wanted(&self.members[index])).collect()
    }

    /// Free slots are shared out first, on nodes under their load thresholds and then on any. Only
    /// what is still missing merges into running workers.
    pub(super) fn repair(&mut self) {
        let mut broken = self.select(|member| member.was_running && !member.is_whole());
        for &index in &broken {
            self.reasons.note_starts(self.members[index].name(), Reason::Scaled);
        }
        if self.room.is_metered() {
            self.complete(&mut broken);
        }
        if !broken.is_empty() {
            self.despite_load(|round| {
                round.complete(&mut broken);
                broken.retain(|&index| !round.members[index].draft.workers().is_empty());
                broken.iter().for_each(|&index| round.merge(index));
            });
        }
    }

    /// Packs these members, and keeps in the list those that are refused.
    fn complete(&mut self, broken: &mut Vec<usize>) {
        for (&index, refusal) in broken.iter().zip(self.pack(broken, false)) {
            self.members[index].refusal = refusal;
        }
        broken.retain(|&index| self.members[index].refusal.is_some());
    }

    fn merge(&mut self, index: usize) {
        match self.members[index].bid().insist_merging(&self.room) {
            Err(refusal) => self.members[index].refusal = Some(refusal),
            Ok(draft) => {
                let member = &mut self.members[index];
                (member.settled, member.refusal) = (member.settled.shared_with(&draft), None);
                let before = member.draft.clone();
                self.replace(index, draft);
                self.note_changed(index, &before, Reason::Repaired);
            }
        }
    }

    /// Notes the reason for each running worker that `before` kept and the member's draft does not.
    pub(super) fn note_changed(&mut self, index: usize, before: &Draft, reason: Reason) {
        let member = &self.members[index];
        let (workers, ports): (Vec<_>, Vec<_>) =
            self.ledger.draft_workers(member.id).into_iter().unzip();
        let (was_kept, is_kept) = (before.keeps(&workers), member.draft.keeps(&workers));
        for at in (0..workers.len()).filter(|&at| was_kept[at] && !is_kept[at]) {
            self.note(index, Slot::new(workers[at].node, ports[at]), reason);
        }
    }

    /// A topology leaves the draining nodes only if all its workers there have somewhere to go.
    pub(super) fn drain(&mut self) {
        let room = &self.room;
        let leaves = |worker: &DraftWorker| room.state(worker.node) == NodeState::Draining;
        let leaving = self.select(|member| member.draft.workers().iter().any(leaves));
        let stays = |&index: &usize| {
            let workers =
                self.members[index].draft.workers().iter().filter(|worker| !leaves(worker));
            Draft::new(workers.cloned().collect())
        };
        let staying: Vec<Draft> = leaving.iter().map(stays).collect();
        let before: Vec<Draft> =
            leaving.iter().map(|&index| self.members[index].draft.clone()).collect();
        leaving.iter().zip(staying).for_each(|(&index, draft)| self.replace(index, draft));
        for ((&index, before), refusal) in
            leaving.iter().zip(before).zip(self.pack(&leaving, false))
        {
            match refusal {
                Some(_) => self.replace(index, before),
                None => self.note_drained(index),
            }
            self.members[index].undrained = refusal;
        }
    }

    fn note_drained(&mut self, index: usize) {
        let member = &mut self.members[index];
        (member.settled, member.refusal) = (member.settled.shared_with(&member.draft), None);
        self.reasons.note_starts(member.name(), Reason::Drained);
        for (worker, port) in self.ledger.draft_workers(member.id) {
            if self.room.state(worker.node) == NodeState::Draining {
                self.note(index, Slot::new(worker.node, port), Reason::Drained);
            }
        }
    }
}
