//! A scheduler that lives from round to round, and is told what happens between them.

mod account;
mod events;
mod gate;
mod idle;
mod roll;

pub use account::{Counters, EventError, Removal, RemovalCause, SubmitError};
pub use events::Reporter;
pub(crate) use gate::Gate;

use super::health::Health;
use super::{Options, Outcome, ScheduleError, Snapshot, reschedule};
use crate::model::{NodeState, Time, Worker};
use idle::Idle;
use roll::Roll;

/// The queue and what runs, kept between rounds. It reads no clock: each event brings its time,
/// and one that is earlier than the last counts as happening with the last.
///
/// ```
/// use std::sync::Arc;
///
/// use rackwise::model::*;
/// use rackwise::scheduler::{Options, RemovalCause, Scheduler, Snapshot};
///
/// let [cpu, memory] = [400.0, 4096.0].map(|units| Amount::from_f64(units).unwrap());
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
    gate: Gate,
    /// Those that only grow.
    counters: Counters,
    removals: Vec<Removal>,
    last: Option<Outcome>,
    /// Every event that could change a round's result clears it.
    idle: Option<Idle>,
}

impl Scheduler {
    /// Carries on from a snapshot, whose topologies count as submitted and are not checked.
    pub fn new(snapshot: Snapshot) -> Result<Self, ScheduleError> {
        let (gate, roll) = (Gate::new(&snapshot.cluster), Roll::new(snapshot)?);
        let (counters, removals, last, idle) = Default::default();
        let mut scheduler = Self { roll, gate, counters, removals, last, idle };
        scheduler.counters.submitted = scheduler.roll.entries().len() as u64;
        scheduler.counters.launches = scheduler.running();
        scheduler.retire_the_spent();
        Ok(scheduler)
    }

    /// What the next round starts from: all that a new scheduler needs to carry on.
    pub fn snapshot(&self) -> &Snapshot {
        &self.roll.snapshot
    }

    /// Runs [`reschedule`] and adopts its outcome. One that could only repeat the last is skipped.
    pub fn round(&mut self, now: Time, options: &Options) -> Result<&Outcome, ScheduleError> {
        self.advance(now);
        let (idle, snapshot) = (self.idle.take(), &mut self.roll.snapshot);
        let repeated = idle.zip(self.last.take()).and_then(|(idle, mut last)| {
            idle.repeat(snapshot, options, &mut last).then_some((Some(idle), last))
        });
        let (idle, outcome) = match repeated {
            Some(repeated) => repeated,
            None => self.run(options)?,
        };
        self.idle = idle;
        Ok(self.last.insert(outcome))
    }

    /// The removals since the last call, in order. Each is given exactly once.
    pub fn take_removals(&mut self) -> Vec<Removal> {
        std::mem::take(&mut self.removals)
    }

    /// The figures as of the last event.
    pub fn counters(&self) -> Counters {
        let Snapshot { cluster, topologies, state, .. } = self.snapshot();
        let health = Health::assess(cluster, state);
        let is_down = |&id: &_| cluster.node(id).state == NodeState::Dead || health.is_stale(id);
        let (running, nodes_down) =
            (self.running(), cluster.node_ids().filter(is_down).count() as u64);
        Counters {
            running,
            waiting: topologies.len() as u64 - running,
            nodes_up: cluster.node_ids().len() as u64 - nodes_down,
            nodes_down,
            ..self.counters
        }
    }

    fn run(&mut self, options: &Options) -> Result<(Option<Idle>, Outcome), ScheduleError> {
        let outcome = reschedule(self.snapshot(), options)?;
        let idle = Idle::after(self.snapshot(), options, &outcome);
        tracing::debug!(is_idle = idle.is_some(), "ran a round");
        let snapshot = &mut self.roll.snapshot;
        snapshot.state.clone_from(&outcome.state);
        let before = std::mem::replace(&mut snapshot.running, outcome.placement.clone());
        for (entry, report) in before.topologies.into_iter().zip(&outcome.report.topologies) {
            let (ran, runs) = (!entry.workers.is_empty(), report.cell.is_some());
            let is_evicted = report.eviction.is_some();
            if ran && (is_evicted || !runs) {
                let cause = if is_evicted { RemovalCause::Preempted } else { RemovalCause::Lost };
                self.note_removal(entry.name, cause, entry.workers);
            }
            self.counters.launches += u64::from(runs && (is_evicted || !ran));
        }
        Ok((idle, outcome))
    }

    fn running(&self) -> u64 {
        self.roll.entries().iter().filter(|entry| !entry.workers.is_empty()).count() as u64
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
        let name = self.roll.entries()[index].name.clone();
        let workers =
            if cause.is_final() { self.roll.remove(index) } else { self.roll.requeue(index) };
        self.note_removal(name, cause, workers);
        self.idle = None;
    }

    fn note_removal(&mut self, topology: String, cause: RemovalCause, workers: Vec<Worker>) {
        self.counters.count(cause);
        self.removals.push(Removal { topology, cause, at: self.snapshot().state.now, workers });
    }
}
