//! A change as data: which workers stop and start, in what order and why.

mod apply;
mod between;
mod diff;
mod figures;
mod fingerprint;
mod handover;
mod moves;
mod sequence;
mod site;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use apply::ApplyError;
pub(super) use between::Transition;
pub use figures::PlanFigures;
pub use fingerprint::{Fingerprint, SnapshotPart};

use super::Reason;
use crate::model::{Status, keywords};

/// The way from one placement to another, in waves.
///
/// After each wave no executor runs twice, no slot is shared and no node is over capacity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// The version of this format; see [`Plan::VERSION`].
    pub plan_version: u32,
    /// The snapshot that it was made from, and the only one that it applies to.
    pub fingerprint: Fingerprint,
    /// The share of a topology's executors that it aims never to have down at once.
    pub max_down: f64,
    /// The running workers that it stops or changes.
    pub restarts: Restarts,
    /// The cluster before the first wave.
    pub before: PlanFigures,
    /// The cluster after the last wave.
    pub after: PlanFigures,
    /// What becomes of each topology that should run. It is not named `topologies`, so that no
    /// reader takes a plan for a placement without workers.
    pub by_topology: Vec<TopologyChange>,
    /// The topologies that run before it, and are no longer asked for.
    #[serde(default)]
    pub removed: Vec<RemovedTopology>,
    /// The steps. A wave ends before the next begins.
    pub waves: Vec<Wave>,
}

impl Plan {
    /// The version that this release writes. It reads this one and all before it.
    pub const VERSION: u32 = 1;

    pub(crate) fn reads(version: u32) -> bool {
        (1..=Self::VERSION).contains(&version)
    }

    /// Every step, wave by wave.
    pub fn steps(&self) -> impl Iterator<Item = &Step> + Clone {
        self.waves.iter().flat_map(|wave| &wave.steps)
    }

    /// The topologies for which no step small enough for `max_down` was found.
    pub(crate) fn over_max_down(&self) -> impl Iterator<Item = &TopologyChange> {
        let changes = self.by_topology.iter();
        changes.filter(|own| own.peak_down > allowed_down(self.max_down, own.executors))
    }
}

/// A count of running workers that stop or change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Restarts {
    /// Those that a loss, a drain or an edit leaves no choice about.
    pub forced: usize,
    /// Those that count toward a cap on restarts.
    pub chosen: usize,
}

impl Restarts {
    /// Forced and chosen together.
    pub fn total(self) -> usize {
        self.forced + self.chosen
    }

    pub(super) fn in_waves(waves: &[Wave]) -> Self {
        let steps = waves.iter().flat_map(|wave| &wave.steps);
        Self::of(steps.filter(|step| step.action != Action::Start).map(|step| step.reason))
    }

    fn of(reasons: impl Iterator<Item = Reason>) -> Self {
        let mut restarts = Self::default();
        for reason in reasons {
            *if reason.is_chosen() { &mut restarts.chosen } else { &mut restarts.forced } += 1;
        }
        restarts
    }
}

/// What a plan does to one topology.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TopologyChange {
    /// The topology's name.
    pub name: String,
    /// How much of it runs after the last wave.
    pub status: Status,
    /// Why not all of it runs then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Its running workers that stop or change.
    pub restarts: Restarts,
    /// Its executors, a stated number of ackers included.
    pub executors: u32,
    /// The most of them that the plan has down at once. Workers that cannot stay do not count.
    pub peak_down: u32,
    /// Its network cost before, if it is whole then.
    pub cost_before: Option<f64>,
    /// Its network cost after, if it is whole then.
    pub cost_after: Option<f64>,
}

/// A topology that a plan stops for good.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RemovedTopology {
    /// The topology's name.
    pub name: String,
    /// Its workers, all of which stop.
    pub restarts: Restarts,
    /// Its network cost before, if it is whole then and its definition is still known.
    pub cost_before: Option<f64>,
}

/// Steps that are taken together: first all the stopping, then all the starting.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wave {
    /// The stops, then the changes, then the starts.
    pub steps: Vec<Step>,
}

keywords! {
    /// What a step does to its slot.
    pub enum Action {
        /// Stops the worker.
        Stop = "stop",
        /// Stops the worker, and starts it again with other executors.
        Change = "change",
        /// Starts a worker.
        Start = "start",
    }
}

/// One worker stopped, changed or started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// What happens.
    pub action: Action,
    /// The worker's topology.
    pub topology: String,
    /// The node's name.
    pub node: String,
    /// The slot's port.
    pub port: u16,
    /// Why it happens.
    pub reason: Reason,
    /// The executors that stop, by component id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub before: BTreeMap<String, Vec<u32>>,
    /// The executors that start, by component id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub after: BTreeMap<String, Vec<u32>>,
}

impl Step {
    /// How many of these stop, change and start, in words.
    pub(crate) fn tally<'s>(steps: impl Iterator<Item = &'s Self> + Clone) -> String {
        let count = |action| steps.clone().filter(|step| step.action == action).count();
        let [stop, change, start] = [Action::Stop, Action::Change, Action::Start].map(count);
        format!("{stop} to stop, {change} to change, {start} to start")
    }
}

/// How many of a topology's executors a share allows to be down.
fn allowed_down(max_down: f64, executors: u32) -> u32 {
    // The nudge keeps 0.29 of 100 from being 28.
    (max_down * f64::from(executors) + 1e-9) as u32
}

/// Executor numbers by component id.
type Executors = BTreeMap<String, Vec<u32>>;

/// The same executors with their numbers in order, and no empty lists.
fn tidied(executors: &Executors) -> Executors {
    let mut tidy = executors.clone();
    tidy.retain(|_, numbers| !numbers.is_empty());
    tidy.values_mut().for_each(|numbers| numbers.sort_unstable());
    tidy
}
