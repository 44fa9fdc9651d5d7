//! What a simulation puts a cluster through.

use std::sync::Arc;
use std::time::Duration;

use super::{CpuMemory, Owner, Time, Topology, keywords};

/// The real use of a template that states none.
pub(crate) const AS_RESERVED: CpuMemory<f64> = CpuMemory::new(1.0, 1.0);

#[derive(Clone, Debug)]
pub(crate) struct Workload {
    /// The virtual time of the first moment, which matters to the nightly schedule.
    pub start: Time,
    /// Without it, the run ends with its last topology.
    pub duration: Option<Duration>,
    /// Zero runs a round whenever something has happened.
    pub round_every: Duration,
    pub launch_delay: Delay,
    pub resubmit_delay: Delay,
    /// They replace the cluster file's owners of the same names.
    pub owners: Vec<Owner>,
    pub templates: Vec<Template>,
    pub outages: Vec<Outage>,
    pub launch_failures: Vec<LaunchFailures>,
    /// For each node, the last that covers it counts.
    pub power: Vec<Power>,
}

/// A shifted exponential distribution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Delay {
    pub minimum: Duration,
    pub tail_mean: Duration,
}

impl Delay {
    pub fn mean(self) -> Duration {
        self.minimum + self.tail_mean
    }
}

/// A topology, and when copies of it come and go.
#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub id: String,
    pub topology: Arc<Topology>,
    pub arrivals: Arrivals,
    pub earliest: Duration,
    /// The positions of the templates that must have ended first.
    pub after: Vec<usize>,
    pub after_delay: Duration,
    /// `None` is endless.
    pub runtime: Option<Delay>,
    /// Whether a copy that is interrupted keeps what it has done.
    pub checkpoints: bool,
    pub cancellation: Option<Cancellation>,
    /// From a copy's first start, in order: what it becomes.
    pub scaling: Vec<(Duration, Arc<Topology>)>,
    /// What it really uses, as multiples of what it reserves.
    pub uses: Option<CpuMemory<f64>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrivals {
    pub at_once: u32,
    /// `None` goes on to the end of the run.
    pub times: Option<u32>,
    pub gap: Delay,
    /// Whether a gap comes before the first as well, as in a Poisson process.
    pub starts_with_gap: bool,
}

impl Arrivals {
    pub fn total(self) -> Option<u64> {
        self.times.map(|times| u64::from(times) * u64::from(self.at_once))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cancellation {
    pub share: f64,
    /// From its submission.
    pub after: Delay,
}

keywords! {
    #[derive(Default)]
    pub(crate) enum OutageKind {
        /// Its workers die.
        #[default]
        Down = "down",
        /// Its heartbeats stop.
        Silent = "silent",
        /// It stops acknowledging assignments.
        Lagging = "lagging",
    }
}

keywords! {
    /// What an outage picks its victims from.
    pub(crate) enum Victim {
        Node = "node",
        Rack = "rack",
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Outage {
    pub kind: OutageKind,
    /// Nodes, hosts or racks. None stands for the whole cluster.
    pub places: Vec<String>,
    /// So many of them at random, in place of all.
    pub pick: Option<(Victim, u32)>,
    pub at: Option<Duration>,
    /// From one start to the next.
    pub every: Option<Delay>,
    /// `None` is for good.
    pub lasts: Option<Delay>,
}

#[derive(Clone, Debug)]
pub(crate) struct LaunchFailures {
    pub places: Vec<String>,
    /// For each worker of a topology that starts.
    pub probability: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Power {
    pub places: Vec<String>,
    pub idle_watts: f64,
    pub peak_watts: f64,
    /// With no workers at all.
    pub empty_watts: f64,
}

impl Default for Power {
    fn default() -> Self {
        Self { places: Vec::new(), idle_watts: 100.0, peak_watts: 350.0, empty_watts: 100.0 }
    }
}
