//! What becomes of workers that crash or cannot be launched, and of topologies that fail rounds.

use super::Edit;
use crate::api::RolloutState;
use crate::service::clock;
use crate::service::world::{Crew, Launched, Order, World};
use crate::wording::counted;

pub(in crate::service) struct Failure {
    pub topology: String,
    pub node: String,
    pub port: u16,
    pub launch: u64,
    pub kind: FailureKind,
    pub cause: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::service) enum FailureKind {
    /// The agent restarts the worker. This is how often it has had to.
    Crash { crashes: u32 },
    Launch {
        /// It was up before, so its topology is past its first launch.
        has_run: bool,
        has_exited: bool,
    },
}

impl Failure {
    pub fn loses_the_worker(&self) -> bool {
        matches!(self.kind, FailureKind::Launch { .. })
    }

    /// Where the worker is in its crew, unless it has gone since.
    fn position(&self, world: &World) -> Option<usize> {
        let crew = world.crews.get(&self.topology)?;
        crew.position(&self.node, self.port)
            .ok()
            .filter(|&at| crew.assigned[at].launch == self.launch)
    }
}

impl Edit {
    pub fn record_failures(&mut self, failures: &[Failure]) {
        for failure in failures {
            let Failure { topology, node, port, kind, cause, .. } = failure;
            let Some(at) = failure.position(&self.world) else { continue };
            let (event, what) = match kind {
                FailureKind::Crash { .. } => ("worker_crashed", "crashed"),
                FailureKind::Launch { .. } => ("launch_failed", "could not be launched"),
            };
            let message = format!("the worker of `{topology}` on {node}:{port} {what}: {cause}");
            self.note(event, topology, &message);
            self.halt_rollouts_for(failure, &message);
            let revision = self.revision();
            let set_aside =
                self.world.topologies.get(topology).and_then(|it| it.set_aside.as_ref());
            let Some(crew) = self.world.crews.get_mut(topology) else { continue };
            match *kind {
                FailureKind::Crash { crashes } => crew.assigned[at].crashes = crashes,
                FailureKind::Launch { has_run, has_exited } => {
                    let taken = take_back(crew, at, has_run).into_iter();
                    let leaving =
                        taken.skip(usize::from(has_exited)).map(|it| it.ordered(topology));
                    let workers = leaving.collect();
                    crew.leaving.push(Order { phase: 0, revision, at: clock::now(), workers });
                    crew.fall_short(set_aside.unwrap_or(&message));
                    self.unsettle();
                }
            }
        }
    }

    /// A rollout halts when a worker that it started fails. One that has yet to move the topology
    /// is planned again, if the topology loses a worker.
    fn halt_rollouts_for(&mut self, failure: &Failure, why: &str) {
        for rollout in self.world.rollouts.clone().values() {
            let (id, is_rebalance) = (rollout.view.id, rollout.view.rebalance.is_some());
            if !rollout.topologies.contains(&failure.topology) {
                continue;
            }
            if is_rebalance && failure.launch >= rollout.planned_in {
                self.stop_rollout(id, RolloutState::Halted, why);
            } else if failure.loses_the_worker() {
                self.interrupt_rollout(id, why);
            }
        }
    }

    /// Stops a topology that has reached the failure cap. It stays listed, with the reason.
    pub fn terminate(&mut self, name: &str, serial: u64) {
        let Some(entry) = self.world.topologies.get_mut(name).filter(|it| it.serial == serial)
        else {
            return;
        };
        entry.terminated = true;
        let generation = entry.generation;
        let cap = counted(self.world.cluster.scheduling().queue.max_failures as usize, "failure");
        let reason =
            format!("terminated after {cap}; see its events, and then submit it again or kill it");
        self.note("terminated", name, &reason);
        self.dismiss_crew(name);
        self.world.crews.put(name, Crew { generation, reason: Some(reason), ..Crew::default() });
        self.world.histories.remove(name);
        self.unsettle();
    }

    /// Has rounds go on without a topology, whose workers stay as they are.
    pub fn set_aside(&mut self, name: &str, cause: &str) {
        let pending = self.world.crews.get(name).and_then(|crew| crew.pending.as_ref());
        if let Some(id) = pending.map(|pending| pending.rollout) {
            self.interrupt_rollout(id, &format!("`{name}` was set aside"));
        }
        let Some(entry) = self.world.topologies.get_mut(name) else { return };
        let Some(crew) = self.world.crews.get_mut(name) else { return };
        let reason = format!(
            "set aside, since a bug in rackwise makes rounds fail with it; any workers stay as \
             they are, and it is tried again each minute and when it is updated\n{cause}"
        );
        crew.fall_short(&reason);
        (crew.generation, entry.set_aside) = (entry.generation, Some(reason.clone()));
        self.note("set_aside", name, reason);
        self.unsettle();
    }

    /// Gives a topology that was set aside to rounds again.
    pub fn readmit(&mut self, name: &str) {
        if self.world.topologies.get(name).is_some_and(|entry| entry.set_aside.is_some())
            && let Some(entry) = self.world.topologies.get_mut(name)
        {
            entry.set_aside = None;
            self.note("readmitted", name, "is no longer set aside");
            self.unsettle();
        }
    }
}

/// A topology starts whole or not at all. One that was running already keeps its other workers.
/// Gives those that are taken, beginning with the one that failed.
fn take_back(crew: &mut Crew, at: usize, has_run: bool) -> Vec<Launched> {
    let mut taken = vec![crew.assigned.remove(at)];
    if !has_run && crew.assigned.iter().all(|other| other.launch == taken[0].launch) {
        taken.append(&mut crew.assigned);
    }
    taken
}
