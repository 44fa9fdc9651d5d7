//! Brings the workers of the node in line with its assignments, and keeps them so.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use tracing::info;

use super::folder::Folder;
use super::held::Accepted;
use super::process::{Group, Machine};
use super::worker::{Worker, starting};
use super::{AgentError, Event, Settings};
use crate::api::{Assignment, Assignments, WorkerReport};

/// Adopted workers are not the agent's children, so their exit has to be looked for.
const TICK: Duration = Duration::from_millis(100);

/// A heartbeat without its measurements, and the process groups to measure.
#[derive(Clone, PartialEq)]
pub(super) struct NodeReport {
    pub revision: u64,
    pub workers: Vec<(WorkerReport, Option<Group>)>,
}

struct Wanted {
    assignment: Assignment,
    /// It may need the room of any worker that was told to stop by then.
    arrived: Instant,
}

pub(super) struct Supervisor<'a> {
    settings: &'a Settings,
    folder: &'a Folder,
    machine: Machine,
    revision: u64,
    wanted: BTreeMap<u16, Wanted>,
    workers: BTreeMap<u16, Worker>,
    /// Whether the service has spoken since the agent started.
    is_confirmed: bool,
    /// Until it has, only these restart: the others may have been placed elsewhere.
    adopted: Vec<u16>,
}

impl<'a> Supervisor<'a> {
    /// Takes over from the last agent that used the folder.
    pub fn recover(
        settings: &'a Settings,
        folder: &'a Folder,
        saved: Assignments,
    ) -> Result<Self, AgentError> {
        let (mut machine, mut workers) = (Machine::new()?, BTreeMap::new());
        for port in folder.ports()? {
            let worker = Worker::recover(folder.slot(port), &mut machine)?;
            workers.extend(worker.map(|worker| (port, worker)));
        }
        let alive = workers.iter().filter(|(_, worker)| worker.has_process());
        let adopted = alive.map(|(&port, _)| port).collect();
        let (revision, wanted, is_confirmed) = (0, BTreeMap::new(), false);
        let mut supervisor =
            Self { settings, folder, machine, revision, wanted, workers, is_confirmed, adopted };
        supervisor.want(saved, Instant::now());
        Ok(supervisor)
    }

    /// Supervises until it is told to shut down, and sends a report whenever that changes.
    pub fn run(mut self, inbox: &Receiver<Event>, reports: &Sender<NodeReport>) {
        let mut reported = self.report();
        loop {
            match inbox.recv_timeout(TICK) {
                Ok(Event::Assigned(accepted)) => self.assign(accepted),
                Ok(Event::Shutdown) | Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {}
            }
            self.watch();
            self.start_what_is_due();
            let report = self.report();
            if report != reported {
                reported = report.clone();
                _ = reports.send(report);
            }
        }
        if self.settings.stop_workers {
            self.stop_all();
        }
        let left_running = self.workers.values().filter(|worker| worker.has_process()).count();
        info!(left_running, "agent stopped");
    }

    pub fn report(&self) -> NodeReport {
        let to_come = self.wanted.iter().filter(|(port, wanted)| {
            self.workers.get(port).is_none_or(|worker| !worker.is_launch_of(&wanted.assignment))
        });
        let to_come = to_come.map(|(_, wanted)| (starting(&wanted.assignment), None));
        let workers = self.workers.values().map(Worker::report).chain(to_come).collect();
        NodeReport { revision: self.revision, workers }
    }

    fn want(&mut self, assignments: Assignments, now: Instant) {
        let before = std::mem::take(&mut self.wanted);
        for assignment in assignments.workers {
            let known = before.get(&assignment.port).filter(|old| old.assignment == assignment);
            let arrived = known.filter(|_| self.is_confirmed).map_or(now, |old| old.arrived);
            self.wanted.insert(assignment.port, Wanted { assignment, arrived });
        }
        self.revision = assignments.revision;
    }

    fn assign(&mut self, Accepted { assignments, from_new_service }: Accepted) {
        let now = Instant::now();
        self.want(assignments, now);
        self.is_confirmed = true;
        for (port, worker) in &mut self.workers {
            let stays = self.wanted.get(port).is_some_and(|Wanted { assignment, .. }| {
                worker.is_launch_of(assignment)
                    && (!from_new_service || worker.assignment() == assignment)
            });
            if !stays {
                worker.stop(&mut self.machine, now);
            }
        }
    }

    /// Looks at every worker, and forgets those that have stopped.
    fn watch(&mut self) {
        self.workers.retain(|port, worker| {
            worker.watch(self.settings, &mut self.machine);
            worker.rotate_log(self.settings.log_bytes);
            if worker.stopping_since().is_none() || worker.has_process() {
                return true;
            }
            let wanted = self.wanted.get(port).map(|wanted| &wanted.assignment);
            let again = wanted.filter(|assignment| worker.is_launch_of(assignment));
            match again {
                Some(assignment) => worker.revive(assignment.clone()),
                None => worker.discard(),
            }
            again.is_some()
        });
    }

    fn start_what_is_due(&mut self) {
        let oldest_stop = self.workers.values().filter_map(Worker::stopping_since).min();
        for (&port, Wanted { assignment, arrived }) in &self.wanted {
            if !self.is_confirmed && !self.adopted.contains(&port) {
                continue;
            }
            let worker = (self.workers.entry(port))
                .or_insert_with(|| Worker::new(assignment.clone(), self.folder.slot(port)));
            let has_room = worker.has_run() || oldest_stop.is_none_or(|since| since > *arrived);
            if has_room && worker.is_launch_of(assignment) && worker.is_due_to_start() {
                worker.start(self.settings, &mut self.machine);
            }
        }
    }

    fn stop_all(&mut self) {
        let now = Instant::now();
        for worker in self.workers.values_mut().filter(|worker| worker.has_process()) {
            worker.stop(&mut self.machine, now);
        }
        while self.workers.values().any(Worker::has_process) {
            thread::sleep(TICK);
            self.watch();
        }
    }
}
