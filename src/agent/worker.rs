//! The life of one launch of a worker: starts, crashes and the stop.

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde::{Deserialize, Serialize};
use tracing::{Span, error, info, warn, warn_span};

use super::backoff::Backoff;
use super::folder::{self, SlotFiles};
use super::process::{Group, Machine, Process, Trace};
use super::{AgentError, Readiness, Settings, logs};
use crate::api::{Assignment, WorkerReport, WorkerState};

const LONGEST_RESTART_PAUSE: Duration = Duration::from_secs(30);
/// A worker that has been running for this long starts its backoff afresh.
const STABLE_AFTER: Duration = Duration::from_secs(60);

/// What a restarted agent needs to know. It is saved whenever it changes.
#[derive(Serialize, Deserialize)]
struct Record {
    assignment: Assignment,
    state: WorkerState,
    /// Whether this launch has ever been running, which makes an exit a crash.
    has_run: bool,
    crashes: u32,
    error: Option<String>,
    /// The run whose exit has not been seen yet, or that is being stopped.
    trace: Option<Trace>,
}

pub(super) struct Worker {
    record: Record,
    files: SlotFiles,
    /// Kept until its whole group has gone.
    process: Option<Process>,
    /// When the state last changed, or a process was started.
    since: Instant,
    /// How long after `since` the next start is due.
    pause: Duration,
    backoff: Backoff,
    span: Span,
}

impl Worker {
    /// One that has still to be started.
    pub fn new(assignment: Assignment, files: SlotFiles) -> Self {
        let state = WorkerState::Starting;
        let record =
            Record { assignment, state, has_run: false, crashes: 0, error: None, trace: None };
        Self::of(record, files)
    }

    fn of(record: Record, files: SlotFiles) -> Self {
        let Assignment { topology, port, launch, .. } = &record.assignment;
        let span = warn_span!("worker", topology, port, launch);
        let (since, pause, backoff) = (Instant::now(), Duration::ZERO, Backoff::default());
        Self { record, files, process: None, since, pause, backoff, span }
    }

    /// The worker that an earlier agent left in these files, with its process if that lives.
    pub fn recover(files: SlotFiles, machine: &mut Machine) -> Result<Option<Self>, AgentError> {
        let fix = "end that port's worker if it runs, and remove the file";
        let Some(record) = folder::load(&files.record, fix)? else { return Ok(None) };
        let mut worker = Self::of(record, files);
        if let Some(trace) = worker.record.trace.take() {
            worker.span.clone().in_scope(|| worker.adopt(trace, machine));
        }
        Ok(Some(worker))
    }

    fn adopt(&mut self, trace: Trace, machine: &mut Machine) {
        let has_rebooted = machine.has_rebooted_since(&trace);
        self.process = Process::adopt(trace, &self.files, machine);
        self.record.trace = self.process.as_ref().map(Process::trace);
        match (&mut self.process, self.record.state) {
            (Some(process), state) => {
                info!(pid = process.group(), "adopted");
                if state == WorkerState::Stopping {
                    // The earlier agent may have died before it sent this.
                    process.signal(Signal::TERM, machine);
                }
            }
            (None, WorkerState::Running) if has_rebooted => self.enter(WorkerState::Starting),
            (None, WorkerState::Running) => self.note_exit("it exited while no agent ran".into()),
            (None, _) => {}
        }
    }

    pub fn assignment(&self) -> &Assignment {
        &self.record.assignment
    }

    /// Whether this is the launch that an assignment for its port asks for.
    pub fn is_launch_of(&self, assignment: &Assignment) -> bool {
        let own = self.assignment();
        own.launch == assignment.launch && own.topology == assignment.topology
    }

    pub fn has_run(&self) -> bool {
        self.record.has_run
    }

    pub fn has_process(&self) -> bool {
        self.process.is_some()
    }

    /// When it was told to stop, if it was.
    pub fn stopping_since(&self) -> Option<Instant> {
        (self.record.state == WorkerState::Stopping).then_some(self.since)
    }

    pub fn is_due_to_start(&self) -> bool {
        self.record.state == WorkerState::Starting
            && self.process.is_none()
            && self.since.elapsed() >= self.pause
    }

    pub fn report(&self) -> (WorkerReport, Option<Group>) {
        let Record { assignment, state, crashes, error, .. } = &self.record;
        let (state, crashes, error) = (*state, *crashes, error.clone());
        let report = WorkerReport { state, crashes, error, ..starting(assignment) };
        (report, self.process.as_ref().and_then(Process::group))
    }

    pub fn start(&mut self, settings: &Settings, machine: &mut Machine) {
        let _span = self.span.clone().entered();
        match self.spawn(settings, machine) {
            Ok(process) => {
                info!(pid = process.group(), "started");
                self.record.trace = Some(process.trace());
                self.process = Some(process);
                self.enter(WorkerState::Starting);
            }
            Err(cause) => {
                self.note_exit(format!("cannot start `{}`: {cause}", settings.program.display()));
            }
        }
    }

    fn spawn(&mut self, settings: &Settings, machine: &mut Machine) -> std::io::Result<Process> {
        _ = fs::remove_file(&self.files.ready);
        let trace = machine.new_trace()?;
        self.record.trace = Some(trace.clone());
        // A process that is not on record first could be started twice.
        folder::save(&self.files.assignment, &self.record.assignment)
            .and_then(|()| folder::save(&self.files.record, &self.record))
            .map_err(std::io::Error::other)?;
        Process::spawn(settings, &self.files, trace, machine)
    }

    /// Does nothing if it has been told already.
    pub fn stop(&mut self, machine: &mut Machine, now: Instant) {
        if self.record.state == WorkerState::Stopping {
            return;
        }
        let _span = self.span.clone().entered();
        self.enter(WorkerState::Stopping);
        self.since = now;
        if let Some(process) = &mut self.process {
            info!("stopping");
            process.signal(Signal::TERM, machine);
        }
    }

    /// Makes a worker that has stopped ready to start again, with its crashes still counted.
    pub fn revive(&mut self, assignment: Assignment) {
        (self.record.assignment, self.record.trace) = (assignment, None);
        self.enter(WorkerState::Starting);
    }

    /// Removes all but the log of a worker that has stopped.
    pub fn discard(&self) {
        self.span.in_scope(|| info!("stopped"));
        // Files that stay are found stopped by the next agent, or replaced by the next worker.
        _ = fs::remove_dir_all(&self.files.folder);
    }

    /// Looks at the process, and acts on what it finds.
    pub fn watch(&mut self, settings: &Settings, machine: &mut Machine) {
        let Some(mut process) = self.process.take() else { return };
        let _span = self.span.clone().entered();
        let must_end = match self.record.state {
            WorkerState::Stopping => self.since.elapsed() >= settings.grace,
            // The first process has ended, and the rest of its group may hold the port.
            _ if self.record.trace.is_none() => true,
            _ => {
                let exit = process.exit(machine);
                self.note_readiness(settings.readiness, exit.is_none());
                if let Some(exit) = &exit {
                    // Before the exit is recorded, after which no agent looks for the rest.
                    process.signal(Signal::KILL, machine);
                    let log = self.files.log.display();
                    self.note_exit(format!("it ended ({exit}); its output is in {log}"));
                }
                exit.is_some()
            }
        };
        if must_end {
            process.signal(Signal::KILL, machine);
        }
        let is_expected_to_live = !must_end && self.record.state != WorkerState::Stopping;
        if is_expected_to_live || !process.is_gone(machine) {
            self.process = Some(process);
        }
    }

    pub fn rotate_log(&self, limit: u64) {
        if let Err(error) = logs::rotate(&self.files.log, limit) {
            warn!(parent: &self.span, %error, "cannot rotate the log");
        }
    }

    fn note_readiness(&mut self, readiness: Readiness, lives: bool) {
        let is_ready = || match readiness {
            Readiness::Lived(settle) => lives && self.since.elapsed() >= settle,
            Readiness::CreatedFile => self.files.ready.exists(),
        };
        if self.record.state == WorkerState::Starting && is_ready() {
            info!("running");
            self.record.has_run = true;
            self.enter(WorkerState::Running);
        }
    }

    fn note_exit(&mut self, cause: String) {
        let state = if self.record.has_run {
            if self.record.state == WorkerState::Running && self.since.elapsed() >= STABLE_AFTER {
                self.backoff = Backoff::default();
            }
            self.record.crashes = self.record.crashes.saturating_add(1);
            self.pause = self.backoff.next_pause(LONGEST_RESTART_PAUSE);
            warn!(cause, crashes = self.record.crashes, pause = ?self.pause, "crashed");
            WorkerState::Starting
        } else {
            warn!(cause, "failed to launch");
            WorkerState::Failed
        };
        (self.record.error, self.record.trace) = (Some(cause), None);
        self.enter(state);
    }

    fn enter(&mut self, state: WorkerState) {
        (self.record.state, self.since) = (state, Instant::now());
        if let Err(error) = folder::save(&self.files.record, &self.record) {
            error!(%error, "cannot record the worker's state");
        }
    }
}

/// The report of a worker that nothing has happened to yet.
pub(super) fn starting(assignment: &Assignment) -> WorkerReport {
    let &Assignment { port, launch, .. } = assignment;
    WorkerReport { port, launch, state: WorkerState::Starting, crashes: 0, error: None, used: None }
}
