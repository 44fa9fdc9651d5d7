//! Finds the fewest and least important running topologies whose room lets another start.

use super::Reason;
use super::report::Claim;
use super::round::Round;
use super::tenancy::Tenancy;
use crate::placement::{Draft, Slot, Style};

/// Up to this many victims are each tested by placing the newcomer again without them.
const VICTIMS_RETRIED: usize = 12;
/// This many further tenants are tried as the only victim.
const SINGLES_TRIED: usize = 12;

/// A member that is to be evicted, and by what right.
type Victim = (usize, Claim);

impl Round<'_> {
    /// Evicts others for a member, if it then fits. Gives its draft, not yet booked, and the
    /// victims.
    pub(super) fn preempt(
        &mut self,
        index: usize,
        tenancy: &mut Tenancy<'_>,
    ) -> Option<(Draft, Vec<usize>)> {
        let tenant = self.members[index].tenant;
        if tenancy.has_bystanders() {
            tenancy.needs_everyone |= tenancy.may_have_claim(tenant, self.cell);
            return None;
        }
        let mut victims = tenancy.victims(tenant, self.cell);
        let member = |(victim, claim): (usize, Claim)| (self.member_of[&victim], claim);
        let open: Vec<Victim> = victims.by_ref().map(member).collect();
        let passed_over: Vec<Victim> = victims.passed_over.into_iter().map(member).collect();
        let (draft, mut chosen) = self.shortest_run(index, &open).or_else(|| {
            let (single, draft) = self.first_alone(index, &passed_over)?;
            Some((draft, vec![single]))
        })?;
        let mut draft = self.spare_victims(index, draft, &mut chosen);
        if let Some((single, alone)) = self.single_victim(index, &open, &chosen, tenancy) {
            (draft, chosen) = (alone, vec![single]);
        }
        chosen.iter().for_each(|&(victim, claim)| self.evict_for(victim, tenant, claim, tenancy));
        Some((draft, chosen.into_iter().map(|(victim, _)| victim).collect()))
    }

    /// The first few of `open` that are enough, found by doubling.
    fn shortest_run(&mut self, index: usize, open: &[Victim]) -> Option<(Draft, Vec<Victim>)> {
        let demand = self.members[index].bid().demand(&self.room);
        let mut free = self.room.free_in_all().clone();
        let mut length = 1 + open.iter().position(|&(victim, _)| {
            let member = &self.members[victim];
            member.draft.charges(member.shape()).for_each(|(_, charge)| free += &charge);
            free.covers(&demand)
        })?;
        let mut step = 1;
        loop {
            if let Some(draft) = self.place_without(index, &open[..length], length == open.len()) {
                return Some((draft, open[..length].to_vec()));
            }
            if length == open.len() {
                return None;
            }
            (length, step) = (open.len().min(length + step), step * 2);
        }
    }

    /// Drops each victim, most important first, that the member turns out not to need.
    fn spare_victims(&mut self, index: usize, mut draft: Draft, chosen: &mut Vec<Victim>) -> Draft {
        let nothing = Draft::default();
        self.set_aside(chosen, true);
        self.members[index].bid().take(&mut self.room, &draft);
        for at in (0..chosen.len()).rev() {
            let member = &self.members[chosen[at].0];
            if self.room.try_replace(member.shape(), &nothing, &member.draft) {
                chosen.remove(at);
            }
        }
        self.members[index].bid().give_back(&mut self.room, &draft);
        self.set_aside(chosen, false);
        for at in (0..chosen.len()).rev().take(VICTIMS_RETRIED) {
            let others = [&chosen[..at], &chosen[at + 1..]].concat();
            if let Some(found) = self.place_without(index, &others, false) {
                (draft, *chosen) = (found, others);
            }
        }
        draft
    }

    /// One victim that does for several, and is no more important than the dearest of them.
    fn single_victim(
        &mut self,
        index: usize,
        open: &[Victim],
        chosen: &[Victim],
        tenancy: &Tenancy<'_>,
    ) -> Option<(Victim, Draft)> {
        let tenant = |victim: &Victim| self.members[victim.0].tenant;
        let dearest = tenant(chosen.last().filter(|_| chosen.len() > 1)?);
        let is_no_dearer = |victim: &&Victim| tenancy.is_no_dearer(tenant(victim), dearest);
        let singles: Vec<Victim> = open.iter().filter(is_no_dearer).copied().collect();
        self.first_alone(index, &singles)
    }

    /// The first of `victims` whose room alone is enough.
    fn first_alone(&mut self, index: usize, victims: &[Victim]) -> Option<(Victim, Draft)> {
        if victims.is_empty() {
            return None;
        }
        let demand = self.members[index].bid().demand(&self.room);
        let is_promising = |victim: &&Victim| {
            let (member, mut free) = (&self.members[victim.0], self.room.free_in_all().clone());
            member.draft.charges(member.shape()).for_each(|(_, charge)| free += &charge);
            free.covers(&demand)
        };
        let singles: Vec<Victim> =
            victims.iter().filter(is_promising).take(SINGLES_TRIED).copied().collect();
        singles
            .into_iter()
            .find_map(|single| Some((single, self.place_without(index, &[single], false)?)))
    }

    /// Leaves the room as it was. Backtracking is kept for the last try.
    fn place_without(
        &mut self,
        index: usize,
        victims: &[Victim],
        is_last_try: bool,
    ) -> Option<Draft> {
        self.set_aside(victims, true);
        let bid = self.members[index].bid();
        let draft = match is_last_try {
            true => self.searches.place(&bid, &self.room).ok(),
            false => bid.attempt(&self.room, &Style::default()),
        };
        self.set_aside(victims, false);
        draft
    }

    /// Takes victims out of the room for a trial, or puts them back.
    fn set_aside(&mut self, victims: &[Victim], is_out: bool) {
        for member in victims.iter().map(|&(victim, _)| &self.members[victim]) {
            match is_out {
                true => self.room.release(member.shape(), &member.draft),
                false => self.room.reserve(member.shape(), &member.draft),
            }
        }
    }

    fn evict_for(
        &mut self,
        victim: usize,
        claimant: usize,
        claim: Claim,
        tenancy: &mut Tenancy<'_>,
    ) {
        self.remember_place(victim);
        self.replace(victim, Draft::default());
        let member = &mut self.members[victim];
        (member.settled, member.was_running, member.undrained) = (Draft::default(), false, None);
        if tenancy.evict(member.tenant, self.cell, claimant, claim) {
            for (worker, port) in self.ledger.draft_workers(self.members[victim].id) {
                self.note(victim, Slot::new(worker.node, port), Reason::Preempted);
            }
        }
    }
}
