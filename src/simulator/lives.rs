//! The life of each topology: arriving, launching, being interrupted, and ending.

use std::sync::Arc;
use std::time::Duration;

use super::SimulationError;
use super::agenda::{Happening, Stage};
use super::chance::Chance;
use super::event::EventKind;
use super::job::{Holding, Job, JobId, Phase};
use super::run::{Run, Step};
use crate::model::workload::{AS_RESERVED, Template};
use crate::model::{History, TopologyPlacement};
use crate::scheduler::RemovalCause;

const MAX_LIVING: usize = 100_000;
/// Without a duration, a topology that has lost its work this often is taken never to finish.
const MAX_SETBACKS: u32 = 1000;

/// How far a template has come.
pub(super) struct Source {
    chance: Chance,
    pub total: Option<u64>,
    arrived: u64,
    pub ended: u64,
}

impl Source {
    pub fn new(template: &Template, seed: u64) -> Self {
        let chance = Chance::new(seed, &format!("template {}", template.id));
        Self { chance, total: template.arrivals.total(), arrived: 0, ended: 0 }
    }

    pub fn has_ended(&self) -> bool {
        self.total == Some(self.ended)
    }
}

impl<'a> Run<'a> {
    fn template(&self, position: usize) -> &'a Template {
        &self.scenario.workload.templates[position]
    }

    /// `adopted` gives the templates that are there from the start, each with its workers.
    pub fn begin(&mut self, adopted: &[(usize, &TopologyPlacement)]) -> Step {
        for &(position, entry) in adopted {
            let id = self.add_job(position)?;
            if !entry.workers.is_empty() {
                self.rehouse(id, entry);
                self.set_running(id)?;
            }
        }
        for position in 0..self.sources.len() {
            if self.template(position).after.is_empty() {
                self.open(position);
            }
        }
        Ok(())
    }

    /// Plans a template's first arrival, once what it depends on has ended.
    fn open(&mut self, position: usize) {
        let (template, source) = (self.template(position), &mut self.sources[position]);
        let mut at =
            (self.scenario.workload.start + template.earliest).max(self.now + template.after_delay);
        if template.arrivals.starts_with_gap {
            at = at + source.chance.draw(template.arrivals.gap);
        }
        if source.arrived == 0 {
            self.agenda.plan(at, Happening::Arrival(position));
        }
    }

    pub fn arrive(&mut self, position: usize) -> Step {
        let workload = self.scenario.workload;
        // A daily batch arrives seven times in a week, and not once more as the week ends.
        if workload.duration.is_some_and(|duration| workload.start + duration <= self.now) {
            return Ok(());
        }
        let arrivals = self.template(position).arrivals;
        for _ in 0..arrivals.at_once {
            let id = self.add_job(position)?;
            self.scheduler.accept(Arc::clone(&self.jobs[&id].topology), self.now);
        }
        let source = &mut self.sources[position];
        if source.total != Some(source.arrived) {
            self.agenda
                .plan(self.now + source.chance.draw(arrivals.gap), Happening::Arrival(position));
        }
        self.call_round();
        Ok(())
    }

    fn add_job(&mut self, position: usize) -> Result<JobId, SimulationError> {
        if self.jobs.len() >= MAX_LIVING {
            return Err(SimulationError::Swamped(MAX_LIVING));
        }
        let (template, source) = (self.template(position), &mut self.sources[position]);
        (source.arrived, self.last_job) = (source.arrived + 1, self.last_job + 1);
        let name = match source.total {
            Some(1) => template.id.clone(),
            _ => format!("{}-{}", template.id, source.arrived),
        };
        let owner = &template.topology.spec().owner;
        let job = Job {
            topology: Arc::new(template.topology.renamed(name.clone())),
            template: position,
            owner: self.books.accounts.partition_point(|account| account.name < *owner),
            runtime: template.runtime.map(|runtime| source.chance.draw(runtime)),
            uses: template.uses.unwrap_or(AS_RESERVED),
            phase: Phase::Waiting { since: self.now },
            turn: 0,
            starts: 0,
            setbacks: 0,
            holding: Holding::default(),
            mended_at: self.now,
            is_degraded: false,
            history: History::default(),
        };
        let id = self.last_job;
        if let Some(cancellation) =
            template.cancellation.filter(|it| source.chance.happens(it.share))
        {
            self.agenda.plan(
                self.now + source.chance.draw(cancellation.after),
                Happening::Cancellation(id),
            );
        }
        self.books.accounts[job.owner].counts.submitted += 1;
        self.ids.insert(name, id);
        self.jobs.insert(id, job);
        self.tell(EventKind::Submitted, id, || None).map(|()| id)
    }

    /// Puts a job in a phase, so that what was planned for the last one lapses.
    pub fn enter(&mut self, id: JobId, phase: Phase, next: Option<(Stage, Duration)>) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        match job.phase {
            Phase::Waiting { since } if self.now > since || phase == Phase::Launching => {
                self.books.note_wait(job.owner, self.now.since(since));
            }
            Phase::Running { since }
                if self.scenario.workload.templates[job.template].checkpoints =>
            {
                job.runtime = job.runtime.map(|left| left.saturating_sub(self.now.since(since)));
            }
            _ => {}
        }
        (job.phase, job.turn) = (phase, job.turn + 1);
        if let Some((stage, after)) = next {
            self.agenda.plan(self.now + after, Happening::InTurn(id, job.turn, stage));
        }
    }

    pub fn go_on(&mut self, id: JobId, turn: u32, stage: Stage) -> Step {
        let Some(job) = self.jobs.get(&id).filter(|job| job.turn == turn) else { return Ok(()) };
        match stage {
            Stage::Launched => self.launch(id),
            Stage::Mended => self.review(id),
            Stage::Finished => {
                _ = self.scheduler.finish(job.name(), self.now);
                self.end(id, EventKind::Succeeded)
            }
            Stage::Resubmitted => {
                self.scheduler.readmit(Arc::clone(&job.topology), job.history.clone(), self.now);
                self.call_round();
                self.wait_again(id)
            }
        }
    }

    fn launch(&mut self, id: JobId) -> Step {
        let Some(node) = self.node_that_fails_to_launch(id) else { return self.set_running(id) };
        let job = &self.jobs[&id];
        _ = self.scheduler.launch_failed(job.name(), &node, self.now);
        self.books.accounts[job.owner].counts.failed_launches += 1;
        let is_spent = self
            .scheduler
            .take_removals()
            .last()
            .is_some_and(|it| it.cause == RemovalCause::Terminated);
        self.tell(EventKind::Failed, id, || {
            Some(format!("a worker could not be launched on {node}"))
        })?;
        self.call_round();
        if is_spent {
            return self.end(id, EventKind::Terminated);
        }
        self.vacate(id);
        self.wait_again(id)
    }

    fn set_running(&mut self, id: JobId) -> Step {
        let Some(job) = self.jobs.get_mut(&id) else { return Ok(()) };
        job.starts += 1;
        let (starts, runtime, position) = (job.starts, job.runtime, job.template);
        self.enter(
            id,
            Phase::Running { since: self.now },
            runtime.map(|runtime| (Stage::Finished, runtime)),
        );
        for (step, &(after, _)) in
            self.template(position).scaling.iter().enumerate().filter(|_| starts == 1)
        {
            self.agenda.plan(self.now + after, Happening::Scaling(id, step));
        }
        self.tell(EventKind::Running, id, || None)?;
        self.review(id)
    }

    /// For a job that is being interrupted, whether it runs or is still launching.
    pub fn count_setback(&mut self, id: JobId) -> Step {
        let (workload, now) = (self.scenario.workload, self.now);
        let Some(job) = self.jobs.get_mut(&id) else { return Ok(()) };
        let has_gained = workload.templates[job.template].checkpoints
            && matches!(job.phase, Phase::Running { since } if since < now);
        job.setbacks = if has_gained { 0 } else { job.setbacks + 1 };
        if job.setbacks < MAX_SETBACKS || workload.duration.is_some() {
            return Ok(());
        }
        Err(SimulationError::Stuck(format!(
            "`{}` has been interrupted {MAX_SETBACKS} times, each time with no work saved by \
             `checkpoints`",
            job.name()
        )))
    }

    /// For a job that a round has left without workers. It keeps its age: under `fifo`, where the
    /// newest goes first, two that came back as new would evict each other for ever.
    pub fn resubmit(&mut self, id: JobId) -> Step {
        let delay = self.launches.draw(self.scenario.workload.resubmit_delay);
        if delay.is_zero() {
            return self.wait_again(id);
        }
        let Some(job) = self.jobs.get_mut(&id) else { return Ok(()) };
        job.history =
            self.scheduler.snapshot().state.topologies.get(job.name()).cloned().unwrap_or_default();
        _ = self.scheduler.kill(job.name(), self.now);
        self.enter(id, Phase::Away, Some((Stage::Resubmitted, delay)));
        Ok(())
    }

    pub fn wait_again(&mut self, id: JobId) -> Step {
        self.enter(id, Phase::Waiting { since: self.now }, None);
        self.tell(EventKind::Submitted, id, || Some("again".to_owned()))
    }

    pub fn scale(&mut self, id: JobId, step: usize) -> Step {
        let Some(job) = self.jobs.get_mut(&id) else { return Ok(()) };
        let (_, scaled) = &self.scenario.workload.templates[job.template].scaling[step];
        job.topology = Arc::new(scaled.renamed(job.name().to_owned()));
        if job.phase != Phase::Away {
            self.scheduler.accept(Arc::clone(&job.topology), self.now);
            self.call_round();
        }
        self.tell(EventKind::Scaled, id, || Some(format!("to {} executors", scaled.executors())))
    }

    pub fn cancel(&mut self, id: JobId) -> Step {
        let Some(job) = self.jobs.get(&id) else { return Ok(()) };
        _ = self.scheduler.kill(job.name(), self.now);
        self.end(id, EventKind::Cancelled)
    }

    fn end(&mut self, id: JobId, how: EventKind) -> Step {
        self.tell(how, id, || None)?;
        self.vacate(id);
        self.enter(id, Phase::Away, None);
        let Some(job) = self.jobs.remove(&id) else { return Ok(()) };
        self.ids.remove(job.name());
        let counts = &mut self.books.accounts[job.owner].counts;
        *match how {
            EventKind::Succeeded => &mut counts.succeeded,
            EventKind::Cancelled => &mut counts.cancelled,
            _ => &mut counts.terminated,
        } += 1;
        self.sources[job.template].ended += 1;
        if self.sources[job.template].has_ended() {
            for position in 0..self.sources.len() {
                let after = &self.template(position).after;
                if after.contains(&job.template)
                    && after.iter().all(|&it| self.sources[it].has_ended())
                {
                    self.open(position);
                }
            }
        }
        self.call_round();
        Ok(())
    }
}
