//! What is yet to happen, in order of time and then of being planned.

use std::collections::BTreeMap;

use super::job::JobId;
use crate::model::workload::OutageKind;
use crate::model::{NodeId, Time};

pub(super) enum Happening {
    /// The next copies of the template at this position.
    Arrival(usize),
    /// It lapses if the job has started or stopped since, which raises its `turn`.
    InTurn(JobId, u32, Stage),
    Cancellation(JobId),
    /// The step at this position in the job's template.
    Scaling(JobId, usize),
    /// The next outage of the table at this position.
    Outage(usize),
    /// The scheduler finds that nodes are down.
    Detection(Vec<NodeId>),
    Recovery(OutageKind, Vec<NodeId>),
    Night,
}

#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// Its first workers are up, or one has failed to launch.
    Launched,
    /// Workers that replace others are up.
    Mended,
    Finished,
    Resubmitted,
}

#[derive(Default)]
pub(super) struct Agenda {
    entries: BTreeMap<(Time, u64), Happening>,
    planned: u64,
}

impl Agenda {
    pub fn plan(&mut self, at: Time, happening: Happening) {
        self.planned += 1;
        self.entries.insert((at, self.planned), happening);
    }

    pub fn next_time(&self) -> Option<Time> {
        self.entries.first_key_value().map(|(&(at, _), _)| at)
    }

    pub fn take_due(&mut self, now: Time) -> Option<Happening> {
        self.entries.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }
}
