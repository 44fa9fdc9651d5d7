//! One copy of a template, from its arrival to its end.

use std::sync::Arc;
use std::time::Duration;

use crate::model::{CpuMemory, History, NodeId, Resources, Time, Topology};

pub(super) type JobId = u64;

pub(super) struct Job {
    pub topology: Arc<Topology>,
    pub template: usize,
    /// Its owner's position among the accounts.
    pub owner: usize,
    /// What it has yet to run for; `None` is endless.
    pub runtime: Option<Duration>,
    /// What it really uses, as multiples of what it reserves.
    pub uses: CpuMemory<f64>,
    pub phase: Phase,
    pub turn: u32,
    pub starts: u32,
    /// Its interruptions since it last saved any work.
    pub setbacks: u32,
    pub holding: Holding,
    /// When the last workers that replace others are up.
    pub mended_at: Time,
    pub is_degraded: bool,
    /// What the scheduler knew of it when it last went away.
    pub history: History,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Waiting {
        since: Time,
    },
    Launching,
    Running {
        since: Time,
    },
    /// It was interrupted, and has yet to be submitted again.
    Away,
}

/// What a job's workers take.
#[derive(Default)]
pub(super) struct Holding {
    pub nodes: Vec<(NodeId, Resources)>,
    /// The network cost, if all of it is placed and it has streams.
    pub cost: Option<f64>,
    pub is_whole: bool,
}

impl Job {
    pub fn name(&self) -> &str {
        self.topology.name()
    }

    pub fn has_workers(&self) -> bool {
        matches!(self.phase, Phase::Launching | Phase::Running { .. })
    }
}
