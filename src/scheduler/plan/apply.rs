//! Carries a plan out on paper, trusting nothing in it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Action, Executors, Fingerprint, Plan, SnapshotPart, Step, Wave, tidied};
use crate::model::{Cluster, Placement, Status, Topology, TopologyPlacement, Worker};
use crate::placement::{Violation, ViolationKind, Violations, verify};
use crate::scheduler::Snapshot;

/// Why a plan is refused. Waves are numbered from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ApplyError {
    /// It is in a format that this release does not know.
    #[error("the plan has version {0}, and this release reads up to {latest}", latest = Plan::VERSION)]
    Version(u32),
    /// It was made from another state, which differs in these parts.
    #[error("the plan was made from another state: {} changed", listed(.0))]
    Stale(Vec<SnapshotPart>),
    /// It does not say what becomes of this topology.
    #[error("`by_topology` has no entry for `{0}`")]
    Unlisted(String),
    /// The wave asked for is beyond its last.
    #[error("there is no wave {wave}: the plan has {waves}")]
    #[non_exhaustive]
    NoSuchWave {
        /// The wave asked for.
        wave: usize,
        /// How many it has.
        waves: usize,
    },
    /// A step stops a worker that does not run as the step says.
    #[error("wave {wave} stops {}, but no such worker runs there", slot(.step))]
    #[non_exhaustive]
    NotRunning {
        /// The step's wave.
        wave: usize,
        /// The step.
        step: Box<Step>,
    },
    /// A step starts a worker where its topology already has one.
    #[error("wave {wave} starts {}, but that slot is taken", slot(.step))]
    #[non_exhaustive]
    SlotTaken {
        /// The step's wave.
        wave: usize,
        /// The step.
        step: Box<Step>,
    },
    /// A wave leaves a state that cannot run.
    #[error("after wave {wave}, {violation}")]
    #[non_exhaustive]
    UnsafeWave {
        /// The wave.
        wave: usize,
        /// The first thing wrong.
        violation: Box<Violation>,
    },
    /// The last wave leaves an invalid placement.
    #[error("after the last wave, {0}")]
    Invalid(Violations),
}

fn listed(parts: &[SnapshotPart]) -> String {
    parts.iter().map(|part| format!("the {part}")).collect::<Vec<_>>().join(" and ")
}

fn slot(step: &Step) -> String {
    format!("a worker of `{}` at {}:{}", step.topology, step.node, step.port)
}

impl Plan {
    /// The placement after the last wave. It is refused on any state but the one that the plan was
    /// made from, and if any wave leaves a state that cannot run.
    pub fn apply(&self, snapshot: &Snapshot) -> Result<Placement, ApplyError> {
        self.apply_waves(snapshot, self.waves.len())
    }

    /// The placement after the first `waves` waves. The whole plan is checked, as by
    /// [`Plan::apply`]. A topology with executors between workers is `degraded` or `unplaced`.
    pub fn apply_waves(&self, snapshot: &Snapshot, waves: usize) -> Result<Placement, ApplyError> {
        self.check_origin(snapshot)?;
        if waves > self.waves.len() {
            return Err(ApplyError::NoSuchWave { wave: waves, waves: self.waves.len() });
        }
        let mut state = Running::new(&snapshot.running);
        let mut wanted = (waves == 0).then(|| state.placement(snapshot));
        for (number, wave) in (1..).zip(&self.waves) {
            state.take(wave, number)?;
            if number < self.waves.len() {
                let placement = state.placement(snapshot);
                check_wave(snapshot, &placement, number)?;
                wanted = wanted.or((number == waves).then_some(placement));
            }
        }
        let last = self.conclude(&state, snapshot)?;
        verify(&snapshot.cluster, &snapshot.topologies, &last).map_err(ApplyError::Invalid)?;
        Ok(wanted.filter(|_| waves < self.waves.len()).unwrap_or(last))
    }

    /// Where it leads, for showing: neither its origin nor any rule is checked.
    pub(crate) fn replay(&self, snapshot: &Snapshot) -> Result<Placement, ApplyError> {
        let mut state = Running::new(&snapshot.running);
        (1..).zip(&self.waves).try_for_each(|(number, wave)| state.take(wave, number))?;
        self.conclude(&state, snapshot)
    }

    /// The placement once every wave is taken, with the statuses that the plan gives.
    fn conclude(&self, state: &Running<'_>, snapshot: &Snapshot) -> Result<Placement, ApplyError> {
        let mut last = state.placement(snapshot);
        let changes: FxHashMap<_, _> =
            self.by_topology.iter().map(|own| (&own.name, own)).collect();
        for entry in last.topologies.iter_mut().take(snapshot.topologies.len()) {
            let change =
                changes.get(&entry.name).ok_or_else(|| ApplyError::Unlisted(entry.name.clone()))?;
            (entry.status, entry.reason) = (change.status, change.reason.clone());
        }
        Ok(last)
    }

    fn check_origin(&self, snapshot: &Snapshot) -> Result<(), ApplyError> {
        if !Self::reads(self.plan_version) {
            return Err(ApplyError::Version(self.plan_version));
        }
        let differences = self.fingerprint.differences(&Fingerprint::of(snapshot));
        if differences.is_empty() { Ok(()) } else { Err(ApplyError::Stale(differences)) }
    }
}

/// Between waves old and new workers run side by side, so only some of the rules can hold.
fn check_wave(snapshot: &Snapshot, placement: &Placement, wave: usize) -> Result<(), ApplyError> {
    use ViolationKind as Kind;
    let cannot_run = |violation: &&Violation| {
        matches!(
            violation.kind,
            Kind::UnknownTopology
                | Kind::UnknownNode
                | Kind::UnknownPort
                | Kind::DeadNode
                | Kind::SharedSlot { .. }
                | Kind::RepeatedExecutors { .. }
                | Kind::OverCapacity { .. }
        )
    };
    let violations = verify(&snapshot.cluster, &snapshot.topologies, placement).err();
    match violations.iter().flat_map(Violations::as_slice).find(cannot_run) {
        Some(found) => Err(ApplyError::UnsafeWave { wave, violation: Box::new(found.clone()) }),
        None => Ok(()),
    }
}

/// Executors by node and port.
type Slots<'a> = BTreeMap<(&'a str, u16), Executors>;

/// The workers that run, by topology.
struct Running<'a>(BTreeMap<&'a str, Slots<'a>>);

impl<'a> Running<'a> {
    fn new(running: &'a Placement) -> Self {
        let slot = |worker: &'a Worker| ((&*worker.node, worker.port), tidied(&worker.executors));
        let entries = running.topologies.iter();
        Self(
            entries.map(|entry| (&*entry.name, entry.workers.iter().map(slot).collect())).collect(),
        )
    }

    fn take(&mut self, steps: &'a Wave, wave: usize) -> Result<(), ApplyError> {
        for step in steps.steps.iter().filter(|step| step.action != Action::Start) {
            let slots = self.0.entry(&step.topology).or_default();
            if slots.remove(&(&*step.node, step.port)) != Some(tidied(&step.before)) {
                return Err(ApplyError::NotRunning { wave, step: Box::new(step.clone()) });
            }
        }
        for step in steps.steps.iter().filter(|step| step.action != Action::Stop) {
            let slots = self.0.entry(&step.topology).or_default();
            if slots.insert((&step.node, step.port), tidied(&step.after)).is_some() {
                return Err(ApplyError::SlotTaken { wave, step: Box::new(step.clone()) });
            }
        }
        Ok(())
    }

    /// The snapshot's topologies in their order, then any others that run.
    fn placement(&self, snapshot: &Snapshot) -> Placement {
        let mut rest: BTreeMap<&str, &Slots> = self.0.iter().map(|(k, v)| (*k, v)).collect();
        let mut entries = Vec::new();
        for topology in &snapshot.topologies {
            let slots = rest.remove(topology.name());
            let workers = slots.map(|slots| workers(&snapshot.cluster, slots)).unwrap_or_default();
            entries.push(entry_between_waves(topology, workers));
        }
        for (name, slots) in rest.into_iter().filter(|(_, slots)| !slots.is_empty()) {
            let workers = workers(&snapshot.cluster, slots);
            entries.push(TopologyPlacement::new(name, Status::Placed, workers));
        }
        Placement::new(entries)
    }
}

/// In the cluster's order, as a round lists them.
fn workers(cluster: &Cluster, slots: &Slots) -> Vec<Worker> {
    let mut workers: Vec<Worker> =
        slots.iter().map(|(&(node, port), held)| Worker::new(node, port, held.clone())).collect();
    workers.sort_by_cached_key(|worker| cluster.node_id(&worker.node));
    workers
}

fn entry_between_waves(topology: &Topology, workers: Vec<Worker>) -> TopologyPlacement {
    let spec = topology.spec();
    let stated_ackers =
        topology.executors() - spec.components.iter().map(|c| c.executors()).sum::<u32>();
    let exists = |id: &str, number: u32| {
        let component = topology.component_id(id).map(|id| spec.components.get(id.index()));
        component.is_some_and(|own| number < own.map_or(stated_ackers, |own| own.executors()))
    };
    let held = workers.iter().flat_map(|worker| &worker.executors);
    let running = held.flat_map(|(id, numbers)| numbers.iter().filter(|&&n| exists(id, n))).count();
    let missing = (topology.executors() as usize).saturating_sub(running);
    let status = match missing {
        _ if workers.is_empty() => Status::Unplaced,
        0 => Status::Placed,
        _ => Status::Degraded,
    };
    let reason = (missing > 0).then(|| {
        format!("a plan is under way; {missing} of {} executors do not run", topology.executors())
    });
    TopologyPlacement { reason, ..TopologyPlacement::new(topology.name(), status, workers) }
}
