//! Starts the topologies that wait, in fair order and within the limits.

use super::round::{Member, Round};
use super::setbacks::{BriefRefusals, Setbacks};
use super::tenancy::{Queue, Tenancy};
use super::{Hold, Reason};
use crate::placement::{self, Draft, Effort, Placed, Searches, Style, Verdict};

/// Starting some topologies changes what is possible for others; this many passes settle that.
const PASSES: usize = 6;
const LONG_QUEUE: usize = 32;

impl Round<'_> {
    /// Places what waits, as far as it may and fits, and says whether anything started.
    pub(super) fn admit(&mut self, tenancy: &mut Tenancy<'_>, may_evict: bool) -> bool {
        self.reconcile(tenancy);
        self.room_changed();
        let mut any = false;
        for _ in 0..PASSES {
            let mut started = self.admit_together(tenancy);
            started.extend(self.admit_in_turn(tenancy, may_evict));
            if started.is_empty() {
                break;
            }
            any = true;
            self.improve(started);
            self.room_changed();
        }
        self.explain_waiting(tenancy);
        any
    }

    /// Brings the accounts and the members into line after changes that only one of them saw.
    pub(super) fn reconcile(&mut self, tenancy: &mut Tenancy<'_>) {
        for member in &mut self.members {
            let runs_here = !member.draft.workers().is_empty();
            match tenancy.tenants[member.tenant].cell {
                None if runs_here => tenancy.start(member.tenant, self.cell),
                Some(cell) if cell != self.cell => {
                    (member.was_running, member.refusal, member.hold) = (false, None, None);
                }
                Some(_) if !runs_here => tenancy.set_cell(member.tenant, None),
                _ => {}
            }
        }
    }

    /// Takes, in fair order, all that the free totals have room for, and packs them together.
    ///
    /// A batch ends at a topology that may not be overtaken again.
    fn admit_together(&mut self, tenancy: &mut Tenancy<'_>) -> Vec<usize> {
        let mut queue = self.queue(tenancy, |member| member.draft.workers().is_empty());
        let (mut turns, mut started) = (Vec::new(), Vec::new());
        loop {
            let mut left_out = 0;
            let (mut free, mut batch, mut overdue) =
                (self.room.free_in_all().clone(), Vec::new(), None);
            while let Some(index) =
                overdue.is_none().then(|| self.next_turn(&mut queue, tenancy)).flatten()
            {
                let member = &self.members[index];
                turns.push(index);
                overdue = self.is_overdue(member, tenancy).then_some(index);
                if !free.covers(&member.shape().demand())
                    || self.setbacks.rules_out(member.shape(), &self.room)
                {
                    left_out += 1;
                } else if member.failed_in != Some(self.epoch) {
                    free -= &member.shape().demand();
                    tenancy.start(member.tenant, self.cell);
                    batch.push(index);
                }
            }
            let tries_once = self.is_brimful(left_out, tenancy);
            for (&index, refusal) in batch.iter().zip(self.pack(&batch, tries_once)) {
                let member = &mut self.members[index];
                if refusal.is_some() {
                    tenancy.withdraw(member.tenant, self.cell);
                    (member.refusal, member.failed_in) = (refusal, Some(self.epoch));
                } else {
                    self.note_started(index);
                    started.push(index);
                }
            }
            if overdue.is_none_or(|index| {
                self.members[index].refusal.is_some() || !started.contains(&index)
            }) {
                self.note_overtaken(&turns, tenancy);
                return started;
            }
        }
    }

    /// The head of a long queue fills the totals to the brim, and will not all fit however it is
    /// packed. A fast round supposes so of any queue for the scraps beside what runs.
    fn is_brimful(&self, left_out: usize, tenancy: &Tenancy<'_>) -> bool {
        let any_ran =
            || tenancy.has_bystanders() || tenancy.tenants.iter().any(|it| it.is_incumbent);
        left_out > LONG_QUEUE || (left_out > 0 && self.options.effort == Effort::Fast && any_ran())
    }

    /// Gives each of the rest its turn at the free room, and then at others'.
    fn admit_in_turn(&mut self, tenancy: &mut Tenancy<'_>, may_evict: bool) -> Vec<usize> {
        let mut queue = self
            .queue(tenancy, |member| member.refusal.is_some() || member.draft.workers().is_empty());
        let (mut turns, mut started) = (Vec::new(), Vec::new());
        let mut blocker: Option<String> = None;
        while let Some(index) = self.next_turn(&mut queue, tenancy) {
            let tenant = self.members[index].tenant;
            let is_exempt = tenancy.tenants[tenant].is_incumbent || tenancy.is_guaranteed(tenant);
            if let Some(topology) = blocker.clone().filter(|_| !is_exempt) {
                (self.members[index].hold, self.members[index].refusal) =
                    (Some(Hold::Behind { topology }), None);
                continue;
            }
            turns.push(index);
            let in_free_room = self.try_free_room(index).map(|draft| (draft, Vec::new()));
            match in_free_room
                .or_else(|| may_evict.then(|| self.release_or_preempt(index, tenancy)).flatten())
            {
                Some((draft, victims)) => {
                    self.start(index, draft, tenancy);
                    started.push(index);
                    if !victims.is_empty() {
                        self.room_changed();
                    }
                    victims
                        .into_iter()
                        .for_each(|victim| queue.push(tenancy, self.members[victim].tenant));
                }
                None if self.is_overdue(&self.members[index], tenancy)
                    && self.could_ever_fit(index) =>
                {
                    blocker.get_or_insert_with(|| self.members[index].name().to_owned());
                }
                None => {}
            }
        }
        self.note_overtaken(&turns, tenancy);
        started
    }

    /// The members that `wanted` picks, of those that do not run in another cell.
    fn queue(&self, tenancy: &Tenancy<'_>, wanted: impl Fn(&Member) -> bool) -> Queue {
        let is_here = |member: &&Member| {
            tenancy.tenants[member.tenant].cell.is_none_or(|cell| cell == self.cell)
        };
        let members = self.members.iter().filter(is_here).filter(|member| wanted(member));
        Queue::new(tenancy, self.cell, members.map(|member| member.tenant))
    }

    /// The next member that no limit holds back.
    fn next_turn(&mut self, queue: &mut Queue, tenancy: &Tenancy<'_>) -> Option<usize> {
        loop {
            let tenant = queue.pop(tenancy)?;
            let index = self.member_of[&tenant];
            let member = &mut self.members[index];
            member.hold = tenancy.limit_on(tenant, self.cell);
            if member.hold.is_none() {
                return Some(index);
            }
            member.refusal = None;
        }
    }

    fn try_free_room(&mut self, index: usize) -> Option<Draft> {
        let member = &self.members[index];
        if !member.draft.workers().is_empty() {
            return member.bid().attempt(&self.room, &Style::default());
        }
        let shape = member.shape();
        if member.failed_in == Some(self.epoch)
            || self.setbacks.rules_out(shape, &self.room)
            || self.setbacks.has_failed(shape)
            || self.setbacks.is_hopeless(shape)
        {
            return None;
        }
        let draft = member.bid().attempt(&self.room, &Style::default());
        if draft.is_none() {
            self.setbacks.note(&member.bid(), &self.room, None);
        }
        draft
    }

    fn start(&mut self, index: usize, draft: Draft, tenancy: &mut Tenancy<'_>) {
        self.replace(index, draft);
        tenancy.start(self.members[index].tenant, self.cell);
        self.note_started(index);
    }

    fn note_started(&mut self, index: usize) {
        let member = &mut self.members[index];
        member.refusal = None;
        self.setbacks.room_filled();
        let reason = if member.was_running { Reason::Repaired } else { Reason::Admitted };
        self.reasons.note_starts(member.name(), reason);
    }

    fn note_overtaken(&self, turns: &[usize], tenancy: &mut Tenancy<'_>) {
        let waits = |index: &&usize| self.members[**index].draft.workers().is_empty();
        // One that ran already, whole or not, goes ahead of nobody.
        let is_not_new = |index: &&usize| waits(index) || self.members[**index].was_running;
        for &index in turns.iter().rev().skip_while(is_not_new).filter(waits) {
            tenancy.tenants[self.members[index].tenant].was_overtaken = true;
        }
    }

    fn is_overdue(&self, member: &Member, tenancy: &Tenancy<'_>) -> bool {
        let most = self.room.cluster().scheduling().queue.max_overtakes;
        !member.was_running && tenancy.tenants[member.tenant].history.overtaken >= most
    }

    /// Only what could start one day may hold up the queue.
    fn could_ever_fit(&mut self, index: usize) -> bool {
        let refusal = self.members[index].bid().job(&self.room).disprove();
        let known = self.members[index].refusal.iter().chain(&refusal);
        known.into_iter().all(|refusal| refusal.verdict != Verdict::NeverFits)
    }

    /// Lowers the cost of those that started from nothing, and still run.
    fn improve(&mut self, mut started: Vec<usize>) {
        started.sort_unstable();
        let chosen = |(index, member): &(usize, &mut Member)| {
            started.binary_search(index).is_ok()
                && member.settled.workers().is_empty()
                && !member.draft.workers().is_empty()
                && member.entrant.seeks_low_traffic()
        };
        let members = self.members.iter_mut().enumerate().filter(chosen);
        let mut placed: Vec<Placed<'_>> = members.map(|(_, member)| member.placed()).collect();
        let options = self.options;
        placement::improve(&mut placed, &mut self.room, options.effort, options.seed, &|done| {
            options.report(done)
        });
    }

    /// Gives a refusal, true of the room as it now is, to each that lacks room. Those at the head
    /// of the queue get a search; the rest only what counting shows.
    fn explain_waiting(&mut self, tenancy: &mut Tenancy<'_>) {
        let lacks_room =
            |member: &Member| member.hold.is_none() && member.draft.workers().is_empty();
        let mut queue = self.queue(tenancy, lacks_room);
        // Surveys spent on earlier states of the room are no use now.
        let (mut searches, mut brief) = (Searches::default(), BriefRefusals::default());
        while let Some(index) = self.next_turn(&mut queue, tenancy) {
            let (member, room) = (&self.members[index], &self.room);
            let has_survey =
                member.refusal.as_ref().is_some_and(|refusal| !refusal.nodes.is_empty());
            if member.failed_in == Some(self.epoch) && has_survey {
                continue;
            }
            let result = match self.setbacks.refusal_for(member.shape()) {
                Some(refusal) => Err(refusal.clone()),
                None if !searches.surveys() => Err(brief.refusal(&member.bid(), room)),
                None => searches.place(&member.bid(), room).inspect_err(|refusal| {
                    self.setbacks.note(&member.bid(), room, Some(refusal.clone()));
                }),
            };
            match result {
                Ok(draft) => self.start(index, draft, tenancy),
                Err(refusal) => self.members[index].refusal = Some(refusal),
            }
        }
    }

    /// What failed before may fit now.
    fn room_changed(&mut self) {
        self.epoch += 1;
        self.setbacks = Setbacks::default();
    }
}
