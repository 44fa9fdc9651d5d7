//! The clock: from one moment at which something happens straight to the next.

use std::collections::BTreeMap;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::agenda::{Agenda, Happening};
use super::books::Books;
use super::chance::Chance;
use super::event::{Event, EventKind};
use super::job::{Job, JobId, Phase};
use super::lives::Source;
use super::outages::Faults;
use super::timeline::{Recording, Timeline};
use super::{Observer, Scenario, SimulationError, Summary};
use crate::files::MAX_SPAN;
use crate::model::Time;
use crate::scheduler::Scheduler;

/// Shares are sampled this often in a run that has a duration, and otherwise each second.
const SAMPLES: u32 = 5000;
/// Without a duration, a run is stuck after this many moments at which all that is left waits.
const MAX_IDLE_MOMENTS: u32 = 10_000;

pub(super) type Step = Result<(), SimulationError>;

pub(super) struct Run<'a> {
    pub scenario: &'a Scenario<'a>,
    pub observer: Observer<'a>,
    pub scheduler: Scheduler,
    pub now: Time,
    pub agenda: Agenda,
    pub round_due: Option<Time>,
    /// Those that have arrived and not ended.
    pub jobs: BTreeMap<JobId, Job>,
    pub ids: FxHashMap<String, JobId>,
    pub last_job: JobId,
    /// One for each template.
    pub sources: Vec<Source>,
    pub faults: Faults,
    /// For launch delays, failed launches and resubmit delays.
    pub launches: Chance,
    pub measured_at: Option<Time>,
    pub idle_moments: u32,
    pub books: Books,
    pub timeline: Option<Timeline>,
}

impl Run<'_> {
    pub fn finish(mut self) -> Result<(Summary, Option<Recording>), SimulationError> {
        let (start, duration) = (self.scenario.workload.start, self.scenario.workload.duration);
        let end = start + duration.unwrap_or(MAX_SPAN);
        while duration.is_some() || !self.sources.iter().all(Source::has_ended) {
            let next = self.agenda.next_time().into_iter().chain(self.round_due).min();
            match next.filter(|&next| next <= end) {
                Some(next) if duration.is_some() || !self.is_stuck() => self.live_through(next)?,
                None if duration.is_some() => break,
                _ => return Err(self.why_stuck()),
            }
        }
        if duration.is_some() {
            self.advance(end);
        }
        for job in self.jobs.values() {
            let counts = &mut self.books.accounts[job.owner].counts;
            *if job.has_workers() {
                &mut counts.running_at_end
            } else {
                &mut counts.waiting_at_end
            } += 1;
            // Or a topology that starves would not show in the waiting times at all.
            if let Phase::Waiting { since } = job.phase {
                self.books.note_wait(job.owner, self.now.since(since));
            }
        }
        let recording = self.timeline.map(|timeline| Recording {
            periods: timeline.periods(&self.books, self.now),
            end: self.scheduler.snapshot().clone(),
        });
        Ok((self.books.summary(start, self.now), recording))
    }

    /// All that happens at one moment comes before its round.
    fn live_through(&mut self, moment: Time) -> Step {
        self.advance(moment);
        while let Some(happening) = self.agenda.take_due(moment) {
            match happening {
                Happening::Arrival(template) => self.arrive(template),
                Happening::InTurn(job, turn, stage) => self.go_on(job, turn, stage),
                Happening::Cancellation(job) => self.cancel(job),
                Happening::Scaling(job, step) => self.scale(job, step),
                Happening::Outage(table) => self.strike(table),
                Happening::Detection(nodes) => self.detect(&nodes),
                Happening::Recovery(kind, nodes) => self.recover(kind, &nodes),
                Happening::Night => self.rebalance(),
            }?;
        }
        if self.round_due.is_some_and(|due| due <= moment) {
            self.round()?;
        }
        Ok(())
    }

    /// Nothing changes between two moments, so one look serves every sampling time in between.
    fn advance(&mut self, to: Time) {
        let workload = self.scenario.workload;
        let every = workload.duration.map_or(Duration::from_secs(1), |duration| duration / SAMPLES);
        let samples_before =
            |time: Time| time.since(workload.start).as_millis().div_ceil(every.as_millis().max(1));
        let samples = (samples_before(to) - samples_before(self.now)) as u64;
        if samples > 0 {
            self.books.sample(self.scheduler.owners(), samples);
            (self.observer.progress)(self.share_done(to));
        }
        if let Some(timeline) = &mut self.timeline {
            timeline.advance(&self.books, self.jobs.len(), self.now, to);
        }
        self.now = to;
    }

    fn share_done(&self, now: Time) -> f64 {
        let workload = self.scenario.workload;
        let Some(duration) = workload.duration else {
            let ended: u64 = self.sources.iter().map(|source| source.ended).sum();
            return ended as f64
                / self.sources.iter().filter_map(|source| source.total).sum::<u64>() as f64;
        };
        now.since(workload.start).div_duration_f64(duration)
    }

    /// Outages and nights go on for ever, so an empty agenda is not the only sign.
    fn is_stuck(&mut self) -> bool {
        let is_idle = !self.jobs.is_empty()
            && self.jobs.values().all(|job| matches!(job.phase, Phase::Waiting { .. }));
        self.idle_moments = if is_idle { self.idle_moments + 1 } else { 0 };
        self.idle_moments > MAX_IDLE_MOMENTS
    }

    fn why_stuck(&self) -> SimulationError {
        let entries = &self.scheduler.snapshot().running.topologies;
        SimulationError::Stuck(match entries.iter().find(|entry| entry.workers.is_empty()) {
            Some(entry) => format!(
                "`{}` waits for ever ({})",
                entry.name,
                entry.reason.as_deref().unwrap_or("no room")
            ),
            None => "it has not ended after 100 years".to_owned(),
        })
    }

    pub fn seconds(&self) -> f64 {
        self.now.since(self.scenario.workload.start).as_millis() as f64 / 1000.0
    }

    /// Tells of a job. The detail is worked out only if someone listens.
    pub fn tell(
        &mut self,
        event: EventKind,
        job: JobId,
        detail: impl FnOnce() -> Option<String>,
    ) -> Step {
        let seconds = self.seconds();
        let Some(listener) = &mut self.observer.events else { return Ok(()) };
        let Some(job) = self.jobs.get(&job) else { return Ok(()) };
        let (topology, owner) = (Some(job.name()), Some(&*job.topology.spec().owner));
        Ok(listener(Event {
            seconds,
            event,
            topology,
            owner,
            node: None,
            detail: detail().as_deref(),
        })?)
    }

    pub fn tell_of_cluster(
        &mut self,
        event: EventKind,
        node: Option<&str>,
        detail: Option<&str>,
    ) -> Step {
        let seconds = self.seconds();
        let Some(listener) = &mut self.observer.events else { return Ok(()) };
        Ok(listener(Event { seconds, event, topology: None, owner: None, node, detail })?)
    }
}
