//! Answers to an operator's questions, found by scheduling edited copies of a snapshot.

mod change;
mod copies;
mod explain;
mod fewest;
mod impact;
mod narrowing;
mod policy_remedy;
mod relaxation;
mod remedy;
mod remedy_text;
mod shares;
mod streams;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use change::{Change, NodeChanges};
pub(crate) use copies::Copies;
pub(crate) use explain::{Explanation, RackShare};
pub(crate) use fewest::{Bound, Limit};
pub(crate) use impact::{Affected, Impact, RackLoss};
pub(crate) use narrowing::Narrowing;
pub(crate) use relaxation::Rule;
pub(crate) use remedy::Remedy;
pub(crate) use shares::present_shares;
pub(crate) use streams::{Distance, StreamCost};

use super::{Options, Outcome, ScheduleError, Snapshot, reschedule};
use crate::model::{Invalid, Speller, Status, Topology};
use crate::placement::Effort;

/// A question that cannot be answered.
#[derive(Debug, thiserror::Error)]
pub(crate) enum QuestionError {
    #[error(
        "no {kind} is named `{name}`{}",
        .near.as_ref().map(|near| format!("; did you mean `{near}`?")).unwrap_or_default()
    )]
    Unknown { kind: &'static str, name: String, near: Option<String> },
    #[error("the cluster would have more than the limit of {0} nodes; add fewer")]
    TooManyNodes(usize),
    #[error("the changed cluster is not valid: {0}")]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    Schedule(#[from] ScheduleError),
}

impl QuestionError {
    fn unknown<'n>(kind: &'static str, name: &str, known: impl Iterator<Item = &'n str>) -> Self {
        let near = Speller::default().near(name, known).map(str::to_owned);
        Self::Unknown { kind, name: name.to_owned(), near }
    }
}

/// A snapshot after a round, so that an answer never mixes in repairs that were due anyway.
pub(crate) struct Situation {
    /// Its placement and its state are the outcome's.
    snapshot: Snapshot,
    outcome: Outcome,
    options: Options,
}

impl Situation {
    pub fn new(mut snapshot: Snapshot, options: &Options) -> Result<Self, ScheduleError> {
        let outcome = reschedule(&snapshot, options)?;
        snapshot.running = outcome.placement.clone();
        snapshot.state = outcome.state.clone();
        Ok(Self { snapshot, outcome, options: Options { progress: None, ..options.clone() } })
    }

    /// The round that led here.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The topologies that are not wholly placed.
    pub fn incomplete(&self) -> impl Iterator<Item = &str> {
        let entries = self.snapshot.running.topologies.iter();
        entries.filter(|entry| entry.status != Status::Placed).map(|entry| entry.name.as_str())
    }

    /// A topology, and its position in both the snapshot and the placement.
    fn topology(&self, name: &str) -> Result<(usize, &Arc<Topology>), QuestionError> {
        let all = &self.snapshot.topologies;
        let found = all.iter().enumerate().find(|(_, topology)| topology.name() == name);
        found.ok_or_else(|| QuestionError::unknown("topology", name, all.iter().map(|t| t.name())))
    }

    /// For the many rounds that ask only whether something fits.
    fn fast(&self) -> Options {
        Options { effort: Effort::Fast, ..self.options.clone() }
    }

    /// Those harmed, and those evicted that were not whole or start again in another cell.
    fn disturbed_in(&self, outcome: &Outcome) -> BTreeSet<String> {
        let evicted = outcome.report.topologies.iter().filter(|it| it.eviction.is_some());
        self.harmed_in(outcome).chain(evicted.map(|it| &*it.name)).map(str::to_owned).collect()
    }

    /// The topologies that are whole here, and not in an outcome.
    fn harmed_in<'o>(&self, outcome: &'o Outcome) -> impl Iterator<Item = &'o str> {
        let pairs = self.snapshot.running.topologies.iter().zip(&outcome.placement.topologies);
        pairs
            .filter(|(now, then)| now.status == Status::Placed && then.status != Status::Placed)
            .map(|(_, then)| then.name.as_str())
    }
}
