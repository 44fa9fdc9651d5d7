//! Runs a round on the unsettled topologies alone where that gives the same result, and adopts it.

use std::sync::Arc;

use super::idle::{Idle, refill};
use super::warm::Warm;
use super::{Changes, RemovalCause, Scheduler, TopologyUpdate};
use crate::model::{Status, Time, TopologyPlacement};
use crate::scheduler::backdrop::Backdrop;
use crate::scheduler::cells::Cells;
use crate::scheduler::health::Health;
use crate::scheduler::plan::Transition;
use crate::scheduler::run::run;
use crate::scheduler::tenancy::Tenancy;
use crate::scheduler::{
    Options, Outcome, Rebalance, Restarts, ScheduleError, Snapshot, Wave, load, rebalance,
};

/// With more unsettled than this, and than there are bystanders, a round counts everything at once.
const MANY_UNSETTLED: usize = 100;

/// How much a caller wants to know.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Changes,
    /// With offers, and the plan's figures.
    Outcome,
}

/// A round that has been run, and not yet adopted.
struct Decision {
    /// Of the topologies that the round looked at.
    outcome: Outcome,
    waves: Vec<Wave>,
    idle: Option<Idle>,
    backdrop: Backdrop,
}

impl Scheduler {
    /// Does what [`reschedule`](crate::scheduler::reschedule) would, and adopts the outcome.
    ///
    /// The plan has every step. But its fingerprint, figures and list of topologies may be of only
    /// those that the round had to look at, so it is not one to save.
    pub fn round(&mut self, now: Time, options: &Options) -> Result<&Outcome, ScheduleError> {
        self.advance(now);
        self.warm.check_health_by(now);
        let (is_idle, last) = (self.is_idle(options), self.last.take());
        let outcome = match last {
            Some(mut last) if is_idle => {
                let snapshot = &mut self.roll.snapshot;
                refill(&snapshot.cluster, &mut snapshot.state);
                self.warm.tidy(snapshot, true);
                let (state, copy) = (&snapshot.state, &mut last.state);
                (copy.now, copy.tokens) = (state.now, state.tokens);
                copy.owner_tokens.clone_from(&state.owner_tokens);
                copy.nodes.clone_from(&state.nodes);
                copy.cells.clone_from(&state.cells);
                last
            }
            last => {
                let (seen, mut decision) = self.decide(options, Detail::Outcome)?;
                self.adopt(&seen, &mut decision.outcome, &decision.waves);
                (self.idle, self.warm.backdrop) = (decision.idle, Some(decision.backdrop));
                self.warm.tidy(&mut self.roll.snapshot, true);
                self.complete(&seen, decision.outcome, last)
            }
        };
        Ok(self.last.insert(outcome))
    }

    /// The same round, for a caller that wants only what changed. It looks for no
    /// [offers](Outcome::offers), so reasons mention none.
    pub fn round_changes(
        &mut self,
        now: Time,
        options: &Options,
    ) -> Result<Changes, ScheduleError> {
        self.advance(now);
        if self.is_idle(options) {
            return Ok(Changes::default());
        }
        self.last = None;
        if self.warm.backdrop.is_some() && self.warm.unsettled.is_empty() {
            self.warm.forgive(&mut self.roll);
            return Ok(Changes::default());
        }
        let (seen, Decision { mut outcome, waves, idle, backdrop }) =
            self.decide(options, Detail::Changes)?;
        let changed = self.adopt(&seen, &mut outcome, &waves);
        (self.idle, self.warm.backdrop) = (idle, Some(backdrop));
        self.warm.tidy(&mut self.roll.snapshot, false);
        let update = |at: usize| {
            let report = &mut outcome.report.topologies[at];
            TopologyUpdate {
                entry: self.roll.entries()[seen[at]].clone(),
                started: report.started,
                eviction: report.eviction.take(),
                hold: report.hold.take(),
            }
        };
        let topologies = changed.into_iter().map(update).collect();
        Ok(Changes { topologies, restarts: Restarts::in_waves(&waves), waves })
    }

    /// Runs [`rebalance()`] and adopts its outcome. It counts everything, and so does the next
    /// round.
    pub fn rebalance(
        &mut self,
        now: Time,
        options: &Options,
        request: &Rebalance,
    ) -> Result<Outcome, ScheduleError> {
        self.advance(now);
        let outcome = rebalance(self.snapshot(), options, request)?;
        let seen = Vec::from_iter(0..self.roll.entries().len());
        self.roll.snapshot.state.nodes.clone_from(&outcome.state.nodes);
        self.adopt(&seen, &mut outcome.clone(), &[]);
        (self.warm, self.idle) = (Warm::cold(self.snapshot()), None);
        Ok(outcome)
    }

    /// Brings the nodes' health up to date, and says whether a round could only repeat the last.
    fn is_idle(&mut self, options: &Options) -> bool {
        let now = self.snapshot().state.now;
        let has_changed = self.warm.is_health_due(now) && self.warm.assess(&mut self.roll.snapshot);
        let forgives = self.warm.next_forgiveness(self.snapshot()).is_some_and(|at| at <= now);
        self.idle.take_if(|idle| has_changed || forgives || !idle.holds(options, now));
        self.idle.is_some()
    }

    /// Gives the indices of the topologies that the round looked at, too.
    fn decide(
        &mut self,
        options: &Options,
        detail: Detail,
    ) -> Result<(Vec<usize>, Decision), ScheduleError> {
        let (health, all) = (Arc::clone(&self.warm.health), self.roll.entries().len());
        let is_worthwhile = self.warm.unsettled.len() <= MANY_UNSETTLED.max(all / 2);
        if let Some(mut backdrop) = self.warm.backdrop.take().filter(|_| is_worthwhile) {
            let seen = self.roll.indices_of(&self.warm.unsettled);
            for &index in &seen {
                backdrop.release(&self.snapshot().cluster, &self.roll.entries()[index]);
            }
            let attempt = |part: &Snapshot| decide(part, &health, backdrop, options, detail);
            if let (decision, true) = self.roll.with_only(&seen, attempt)? {
                return Ok((seen, decision));
            }
        }
        self.counters.whole_rounds += 1;
        let (decision, _) = decide(self.snapshot(), &health, Backdrop::default(), options, detail)?;
        Ok((Vec::from_iter(0..all), decision))
    }

    /// Moves the outcome's entries and state, but for the nodes, into the snapshot. Gives the
    /// positions of the entries that changed.
    fn adopt(&mut self, seen: &[usize], outcome: &mut Outcome, waves: &[Wave]) -> Vec<usize> {
        let (mut changed, entries) =
            (Vec::new(), std::mem::take(&mut outcome.placement.topologies));
        if seen.len() == self.roll.entries().len() {
            self.roll.drop_strays();
        }
        self.warm.unsettled.clear();
        for (at, (entry, report)) in entries.into_iter().zip(&outcome.report.topologies).enumerate()
        {
            if entry.status != Status::Placed || outcome.undrained.contains_key(&entry.name) {
                self.warm.unsettled.insert(entry.name.clone());
            }
            let is_evicted = report.eviction.is_some();
            changed.extend((is_evicted || entry != self.roll.entries()[seen[at]]).then_some(at));
            self.replace_entry(seen[at], entry, is_evicted);
        }
        let (Snapshot { cluster, state, .. }, next) = (&mut self.roll.snapshot, &mut outcome.state);
        for (name, history) in std::mem::take(&mut next.topologies) {
            if cluster.scheduling().health.next_forgiveness(&history).is_some() {
                self.warm.on_probation.insert(name.clone());
            }
            state.topologies.insert(name, history);
        }
        (state.tokens, state.last_cell) = (next.tokens, next.last_cell.take());
        state.owner_tokens = std::mem::take(&mut next.owner_tokens);
        load::record_starts(state, waves);
        self.warm.forgive(&mut self.roll);
        changed
    }

    fn replace_entry(&mut self, index: usize, entry: TopologyPlacement, is_evicted: bool) {
        let runs = !entry.workers.is_empty();
        let before = std::mem::replace(&mut self.roll.snapshot.running.topologies[index], entry);
        let ran = !before.workers.is_empty();
        if ran && (is_evicted || !runs) {
            let cause = if is_evicted { RemovalCause::Preempted } else { RemovalCause::Lost };
            self.note_removal(before.name, cause, before.workers);
        }
        let launches = u64::from(runs && (is_evicted || !ran));
        self.counters.launches += launches;
        self.counters.running += launches;
    }

    /// Adds the bystanders to an adopted outcome. `last` has most of the entries already.
    fn complete(&self, seen: &[usize], mut outcome: Outcome, last: Option<Outcome>) -> Outcome {
        let (snapshot, health) = (self.snapshot(), &self.warm.health);
        let mut copies = last.map(|last| last.placement.topologies).unwrap_or_default().into_iter();
        let copy = |entry: &TopologyPlacement| {
            copies.next().filter(|copy| copy == entry).unwrap_or_else(|| entry.clone())
        };
        outcome.placement.topologies = self.roll.entries().iter().map(copy).collect();
        outcome.state = snapshot.state.clone();
        if seen.len() < snapshot.topologies.len() {
            let (cells, report) =
                (Cells::with_health(snapshot, Arc::clone(health)), &mut outcome.report);
            let mut tenancy = Tenancy::new(snapshot, &cells, 0);
            let mut all = tenancy.report().topologies;
            for (&index, mut own) in seen.iter().zip(std::mem::take(&mut report.topologies)) {
                tenancy.tenants[index].hold.clone_from(&own.hold);
                own.guaranteed = all[index].guaranteed;
                all[index] = own;
            }
            (report.topologies, report.owners) = (all, tenancy.owners());
            report.health.flagged = health.report(&snapshot.cluster, &snapshot.state).flagged;
        }
        outcome
    }
}

/// Runs a round beside a backdrop, and says whether its bystanders could indeed be left out.
fn decide(
    snapshot: &Snapshot,
    health: &Arc<Health>,
    mut backdrop: Backdrop,
    options: &Options,
    detail: Detail,
) -> Result<(Decision, bool), ScheduleError> {
    let (cells, mut stands) = (Cells::with_health(snapshot, Arc::clone(health)), true);
    let (mut outcome, reasons) = run(&cells, &mut backdrop, options, &[], |round, tenancy| {
        stands &= !tenancy.needs_everyone;
        match detail {
            Detail::Changes => {}
            // An offer may move anyone.
            Detail::Outcome if tenancy.has_bystanders() => {
                stands &= round.due_an_offer().is_empty()
            }
            Detail::Outcome => round.offer_room(&Rebalance::default()),
        }
    })?;
    let transition = Transition::new(&cells, &backdrop, &reasons, options.max_down);
    let waves = match detail {
        _ if !stands => Vec::new(),
        Detail::Changes => transition.waves(&mut outcome.placement),
        Detail::Outcome => {
            outcome.plan.insert(transition.plan(&mut outcome.placement)).waves.clone()
        }
    };
    let idle = Idle::after(snapshot, options, &outcome);
    tracing::debug!(topologies = snapshot.topologies.len(), stands, "ran a round");
    Ok((Decision { outcome, waves, idle, backdrop }, stands))
}
