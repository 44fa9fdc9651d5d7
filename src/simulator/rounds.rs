//! Runs rounds, and follows what they decide.

use std::collections::BTreeMap;
use std::time::Duration;

use super::SimulationError;
use super::agenda::{Happening, Stage};
use super::event::EventKind;
use super::job::{Holding, JobId, Phase};
use super::run::{Run, Step};
use crate::api::RebalanceRequest;
use crate::model::{Status, Time, TopologyPlacement};
use crate::placement::{holdings, verify};
use crate::scheduler::{Action, Changes, Reason, TopologyUpdate};
use crate::wording::counted;

/// As in the service: how soon a round follows one that may have left something to do.
const TICK: Duration = Duration::from_secs(1);

impl Run<'_> {
    pub fn call_round(&mut self) {
        self.call_round_by(self.now);
    }

    fn call_round_by(&mut self, at: Time) {
        let (start, every) =
            (self.scenario.workload.start, self.scenario.workload.round_every.as_millis());
        let at = start
            + Duration::from_millis(
                at.since(start).as_millis().next_multiple_of(every.max(1)) as u64
            );
        self.round_due = Some(self.round_due.map_or(at, |due| due.min(at)));
    }

    pub fn round(&mut self) -> Step {
        self.measure();
        let changes = self.scheduler.round_changes(self.now, &self.scenario.options)?;
        self.round_due = None;
        self.follow(changes)
    }

    pub fn rebalance(&mut self) -> Step {
        let cluster = self.books.cluster.clone();
        let Some(nightly) = cluster.nightly() else { return Ok(()) };
        if let Some(next) = nightly.next_after(self.now) {
            self.agenda.plan(next, Happening::Night);
        }
        if self.jobs.is_empty() {
            return Ok(());
        }
        self.measure();
        let (request, options) = RebalanceRequest::from(nightly).settings(&self.scenario.options);
        let outcome = self.scheduler.rebalance(self.now, &options, &request)?;
        let detail = outcome.plan.as_ref().map(|plan| {
            let restarts = counted(plan.restarts.chosen, "restart");
            let costs = plan.before.cost.zip(plan.after.cost);
            restarts
                + &costs
                    .map(|(before, after)| format!("; network cost {before:.3} to {after:.3}"))
                    .unwrap_or_default()
        });
        self.tell_of_cluster(EventKind::Rebalanced, None, detail.as_deref())?;
        self.follow(Changes::of(outcome))
    }

    fn follow(&mut self, Changes { topologies, waves, .. }: Changes) -> Step {
        self.books.rounds += 1;
        // By topology: its workers that stop and that start.
        let mut moves: BTreeMap<&str, [usize; 2]> = BTreeMap::new();
        for step in waves.iter().flat_map(|wave| &wave.steps) {
            if matches!(step.reason, Reason::Admitted | Reason::Preempted) {
                continue;
            }
            let [stops, starts] = moves.entry(&step.topology).or_default();
            *starts += usize::from(step.action != Action::Stop);
            if step.action != Action::Start
                && let Some(id) = self.ids.get(&step.topology)
            {
                *stops += 1;
                let counts = &mut self.books.accounts[self.jobs[id].owner].counts;
                *if step.reason.is_chosen() {
                    &mut counts.chosen_restarts
                } else {
                    &mut counts.forced_restarts
                } += 1;
            }
        }
        let mut updates: Vec<(JobId, &TopologyUpdate)> = topologies
            .iter()
            .filter_map(|update| Some((*self.ids.get(&update.entry.name)?, update)))
            .collect();
        updates.sort_by_key(|&(id, _)| id);
        let mut homeless = Vec::new();
        for &(id, update) in &updates {
            if self.jobs[&id].has_workers()
                && (update.eviction.is_some() || update.entry.workers.is_empty())
            {
                self.interrupt(id, update)?;
                homeless.extend(update.entry.workers.is_empty().then_some(id));
            }
        }
        for (id, update) in
            updates.into_iter().filter(|(_, update)| !update.entry.workers.is_empty())
        {
            self.settle(id, &update.entry, moves.get(&*update.entry.name).copied())?;
        }
        self.check()?;
        homeless.into_iter().try_for_each(|id| self.resubmit(id))?;
        self.scheduler.take_removals();
        let measurement = self.next_measurement().filter(|_| self.scheduler.counters().waiting > 0);
        if let Some(next) = self.scheduler.next_change().into_iter().chain(measurement).min() {
            self.call_round_by(next.max(self.now + TICK));
        }
        Ok(())
    }

    fn interrupt(&mut self, id: JobId, update: &TopologyUpdate) -> Step {
        let counts = &mut self.books.accounts[self.jobs[&id].owner].counts;
        *if update.eviction.is_some() { &mut counts.preemptions } else { &mut counts.lost } += 1;
        match &update.eviction {
            Some(it) => self
                .tell(EventKind::Preempted, id, || Some(format!("for {}, by {}", it.by, it.claim))),
            None => self.tell(EventKind::Failed, id, || Some("it lost all its workers".to_owned())),
        }?;
        self.count_setback(id)?;
        self.vacate(id);
        self.enter(id, Phase::Away, None);
        Ok(())
    }

    /// For a job that has workers after a round; `moves` is how many stop and start.
    fn settle(&mut self, id: JobId, entry: &TopologyPlacement, moves: Option<[usize; 2]>) -> Step {
        self.rehouse(id, entry);
        let delay = self.scenario.workload.launch_delay;
        let Some(job) = self.jobs.get_mut(&id) else { return Ok(()) };
        if !job.has_workers() {
            let (delay, nodes) = (self.launches.draw(delay), job.holding.nodes.len());
            self.enter(id, Phase::Launching, Some((Stage::Launched, delay)));
            let detail = || {
                Some(format!(
                    "{} on {}",
                    counted(entry.workers.len(), "worker"),
                    counted(nodes, "node")
                ))
            };
            return self.tell(EventKind::Placed, id, detail);
        }
        if let Some([stops, starts]) = moves {
            if starts > 0 {
                job.mended_at = job.mended_at.max(self.now + self.launches.draw(delay));
                self.agenda.plan(job.mended_at, Happening::InTurn(id, job.turn, Stage::Mended));
            }
            self.tell(EventKind::Moved, id, || Some(format!("{stops} stopped, {starts} started")))?;
        }
        self.review(id)
    }

    /// Books what a job's workers take, in place of what they took.
    pub fn rehouse(&mut self, id: JobId, entry: &TopologyPlacement) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        self.books.hold(job, -1, self.now);
        let (nodes, figures) = holdings(&self.books.cluster, &job.topology, entry);
        job.holding =
            Holding { nodes, cost: figures.cost(), is_whole: entry.status == Status::Placed };
        self.books.hold(job, 1, self.now);
    }

    pub fn vacate(&mut self, id: JobId) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        self.books.hold(job, -1, self.now);
        (job.holding, job.mended_at) = (Holding::default(), self.now);
        if std::mem::take(&mut job.is_degraded) {
            self.books.accounts[job.owner].degraded.add(self.now, -1.0);
        }
    }

    /// A running job is degraded while any executor is unplaced, on a node that is down, or
    /// starting.
    pub fn review(&mut self, id: JobId) -> Step {
        let Some(job) =
            self.jobs.get_mut(&id).filter(|job| matches!(job.phase, Phase::Running { .. }))
        else {
            return Ok(());
        };
        let is_degraded = !job.holding.is_whole
            || self.now < job.mended_at
            || job.holding.nodes.iter().any(|&(node, _)| self.faults.is_down(node));
        if self.now < job.mended_at && !job.is_degraded {
            // Its workers may have been replaced while it was still launching.
            self.agenda.plan(job.mended_at, Happening::InTurn(id, job.turn, Stage::Mended));
        }
        if std::mem::replace(&mut job.is_degraded, is_degraded) == is_degraded {
            return Ok(());
        }
        self.books.accounts[job.owner].degraded.add(self.now, if is_degraded { 1.0 } else { -1.0 });
        self.tell(if is_degraded { EventKind::Degraded } else { EventKind::Recovered }, id, || None)
    }

    fn check(&self) -> Step {
        if !self.scenario.verifies {
            return Ok(());
        }
        let snapshot = self.scheduler.snapshot();
        verify(&snapshot.cluster, &snapshot.topologies, &snapshot.running)
            .map_err(|violations| SimulationError::Invalid { seconds: self.seconds(), violations })
    }
}
