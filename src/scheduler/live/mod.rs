//! A scheduler that lives from round to round, and is told what happens between them.

mod account;
mod changes;
mod events;
mod idle;
mod roll;
mod rounds;
mod submit_check;
mod warm;

use std::sync::Arc;

pub use account::{Counters, EventError, Removal, RemovalCause, SubmitError};
pub use changes::{Changes, TopologyUpdate};
pub use events::HeartbeatSource;
pub(crate) use submit_check::SubmitCheck;

use super::cells::Cells;
use super::tenancy::Tenancy;
use super::{Outcome, OwnerReport, ScheduleError, Snapshot};
use crate::model::{Placement, Time, Worker};
use idle::Idle;
use roll::Roll;
use warm::Warm;

/// The queue and what runs, kept between rounds. It reads no clock: each event brings its time,
/// and one that is earlier than the last counts as happening with the last.
///
/// ```
/// use std::sync::Arc;
///
/// use rackwise::model::*;
/// use rackwise::scheduler::{Options, RemovalCause, Scheduler, Snapshot};
///
/// let [cpu, memory] = [400, 4096].map(Amount::whole);
/// let node = Node::new("a", Machine::new(Resources::new(cpu, memory), 4));
/// let cluster = Cluster::new(ClusterSpec::new("lab", vec![RackSpec::new("r1", vec![node])]))?;
/// let mut words = TopologySpec::new("words");
/// words.components.push(Component::spout("reader", 2));
///
/// let empty = Snapshot::new(Arc::new(cluster), Vec::new(), Placement::default());
/// let mut scheduler = Scheduler::new(empty)?;
/// scheduler.submit(Arc::new(Topology::new(words)?), Time::from_millis(0))?;
/// let outcome = scheduler.round(Time::from_millis(10_000), &Options::default())?;
/// assert_eq!(outcome.report.started, 1);
///
/// scheduler.finish("words", Time::from_millis(60_000))?;
/// assert_eq!(scheduler.take_removals()[0].cause, RemovalCause::Finished);
/// assert_eq!(scheduler.counters().finished, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scheduler {
    roll: Roll,
    submit_check: SubmitCheck,
    warm: Warm,
    /// Without `waiting` and the nodes.
    counters: Counters,
    removals: Vec<Removal>,
    last: Option<Outcome>,
    /// Every event that could change a round's result clears it.
    idle: Option<Idle>,
}

impl Scheduler {
    /// Carries on from a snapshot, whose topologies count as submitted and are not checked.
    pub fn new(snapshot: Snapshot) -> Result<Self, ScheduleError> {
        let (submit_check, roll) = (SubmitCheck::new(&snapshot.cluster), Roll::new(snapshot)?);
        let (counters, removals, last, idle) = Default::default();
        let warm = Warm::cold(&roll.snapshot);
        let mut scheduler = Self { roll, submit_check, warm, counters, removals, last, idle };
        scheduler.counters.submitted = scheduler.roll.entries().len() as u64;
        let running = scheduler.roll.entries().iter().filter(|entry| !entry.workers.is_empty());
        scheduler.counters.running = running.count() as u64;
        scheduler.counters.launches = scheduler.counters.running;
        scheduler.retire_the_spent();
        Ok(scheduler)
    }

    /// What the next round starts from: all that a new scheduler needs to carry on.
    pub fn snapshot(&self) -> &Snapshot {
        &self.roll.snapshot
    }

    /// None, for a topology that waits or is unknown.
    pub(crate) fn workers_of(&self, topology: &str) -> &[Worker] {
        self.roll.find(topology).map_or(&[], |index| &self.roll.entries()[index].workers)
    }

    /// The earliest time at which a round could differ from the last without another event: the
    /// present if one could already, and `None` if none ever could. It may be early, never late.
    pub fn next_change(&self) -> Option<Time> {
        let (now, warm) = (self.snapshot().state.now, &self.warm);
        let is_settled = warm.backdrop.is_some() && warm.unsettled.is_empty();
        let work = self.idle.as_ref().map_or((!is_settled).then_some(now), |idle| idle.deadline);
        let times = [work, warm.health_due, warm.next_forgiveness(self.snapshot())];
        times.into_iter().flatten().min().map(|time| time.max(now))
    }

    /// Each owner's use, demand and fair share in each pool, as of the last event.
    pub fn owners(&self) -> Vec<OwnerReport> {
        let (snapshot, warm) = (self.snapshot(), &self.warm);
        let health = warm.present_health(snapshot);
        let is_current = !warm.is_health_due(snapshot.state.now);
        let Some(backdrop) = warm.backdrop.as_ref().filter(|_| is_current) else {
            return Tenancy::new(snapshot, &Cells::with_health(snapshot, health), 0).owners();
        };
        let unsettled = self.roll.indices_of(&warm.unsettled).into_iter();
        let copy =
            |at: usize| (Arc::clone(&snapshot.topologies[at]), self.roll.entries()[at].clone());
        let (topologies, entries) = unsettled.map(copy).unzip();
        let part =
            Snapshot::new(Arc::clone(&snapshot.cluster), topologies, Placement::new(entries));
        let bystanders = backdrop.bystanders_without(&warm.unsettled);
        Tenancy::beside(&bystanders, &part, &Cells::with_health(&part, health), 0).owners()
    }

    /// The removals since the last call, in order. Each is given exactly once.
    pub fn take_removals(&mut self) -> Vec<Removal> {
        std::mem::take(&mut self.removals)
    }

    /// The figures as of the last event.
    pub fn counters(&self) -> Counters {
        let Snapshot { cluster, topologies, .. } = self.snapshot();
        let nodes_down = self.warm.present_health(self.snapshot()).nodes_down() as u64;
        Counters {
            waiting: topologies.len() as u64 - self.counters.running,
            nodes_up: cluster.node_ids().len() as u64 - nodes_down,
            nodes_down,
            ..self.counters
        }
    }

    /// Gives the time of an event.
    fn advance(&mut self, at: Time) -> Time {
        let now = &mut self.roll.snapshot.state.now;
        *now = at.max(*now);
        *now
    }

    /// Removes what a given state, or a lower failure cap, leaves no hope of running.
    fn retire_the_spent(&mut self) {
        for index in (0..self.roll.entries().len()).rev() {
            if let Some(cause) = self.why_spent(index) {
                self.remove(index, cause);
            }
        }
    }

    fn why_spent(&self, index: usize) -> Option<RemovalCause> {
        let Snapshot { cluster, topologies, state, .. } = self.snapshot();
        let history = state.topologies.get(topologies[index].name())?;
        let is_at_cap = history.failures >= cluster.scheduling().queue.max_failures;
        let terminated = is_at_cap.then_some(RemovalCause::Terminated);
        history.cancelled.then_some(RemovalCause::Cancelled).or(terminated)
    }

    fn remove(&mut self, index: usize, cause: RemovalCause) {
        let entry = &self.roll.entries()[index];
        if let Some(backdrop) = &mut self.warm.backdrop {
            backdrop.release(&self.roll.snapshot.cluster, entry);
        }
        let name = entry.name.clone();
        match cause.is_final() {
            true => self.warm.unsettled.remove(&name),
            false => self.warm.unsettled.insert(name.clone()),
        };
        let workers =
            if cause.is_final() { self.roll.remove(index) } else { self.roll.requeue(index) };
        self.note_removal(name, cause, workers);
        self.idle = None;
    }

    fn note_removal(&mut self, topology: String, cause: RemovalCause, workers: Vec<Worker>) {
        self.counters.count(cause);
        self.counters.running -= u64::from(!workers.is_empty());
        self.removals.push(Removal { topology, cause, at: self.snapshot().state.now, workers });
    }
}
