//! What work really uses, as against what it reserves: the policy, and the measurements.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Amount, Time};

/// One value for each of the two resources that are measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CpuMemory<T = Amount> {
    /// For CPU. An amount is in points.
    pub cpu: T,
    /// For memory. An amount is in MB.
    pub memory: T,
}

impl<T: Copy> CpuMemory<T> {
    /// These two values.
    pub const fn new(cpu: T, memory: T) -> Self {
        Self { cpu, memory }
    }

    pub(crate) fn from_fn(value: impl Fn(usize) -> T) -> Self {
        Self::new(value(0), value(1))
    }

    /// CPU, then memory.
    pub(crate) fn both(self) -> [T; 2] {
        [self.cpu, self.memory]
    }

    pub(crate) fn zip<U: Copy, V: Copy>(
        self,
        other: CpuMemory<U>,
        join: impl Fn(T, U) -> V,
    ) -> CpuMemory<V> {
        CpuMemory::new(join(self.cpu, other.cpu), join(self.memory, other.memory))
    }
}

impl CpuMemory {
    pub(crate) fn plus(self, other: Self) -> Self {
        self.zip(other, |own, other| own + other)
    }

    /// How far this is above `other`; nothing where it is not.
    pub(crate) fn beyond(self, other: Self) -> Self {
        self.zip(other, |own, other| (own - other).max(Amount::ZERO))
    }

    pub(crate) fn is_within(self, other: Self) -> bool {
        self.cpu <= other.cpu && self.memory <= other.memory
    }
}

/// How measurements and estimates of real use bear on placement.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadPolicy {
    /// The percentage of its capacity beyond which a node takes no more. 0 is no threshold.
    pub thresholds: CpuMemory<u32>,
    /// The percentage of a request that is expected to be used.
    pub factors: CpuMemory<u32>,
    /// What each resource counts for in a node's score.
    pub weights: CpuMemory<u32>,
    /// What the resource that scores worst counts for, on top of that.
    pub dominant_weight: u32,
    /// The estimate for an executor that requests nothing.
    pub zero_request: CpuMemory,
    /// A measurement of this age is ignored.
    pub expiry: Duration,
    /// A worker that started less than this before a measurement is too new to show in it.
    pub report_interval: Duration,
    /// A worker younger than this counts as too new, whatever was measured.
    pub warm_up: Duration,
}

impl LoadPolicy {
    /// Whether a worker that started at `start` may use more than a measurement shows.
    pub(crate) fn is_too_new(&self, start: Time, measured_at: Time, now: Time) -> bool {
        start + self.report_interval > measured_at || start + self.warm_up > now
    }

    pub(crate) fn has_expired(&self, measured_at: Time, now: Time) -> bool {
        now.since(measured_at) >= self.expiry
    }
}

impl Default for LoadPolicy {
    fn default() -> Self {
        Self {
            thresholds: CpuMemory::new(65, 95),
            factors: CpuMemory::new(85, 70),
            weights: CpuMemory::new(1, 1),
            dominant_weight: 0,
            zero_request: CpuMemory::new(Amount::whole(25), Amount::whole(200)),
            expiry: Duration::from_secs(180),
            report_interval: Duration::from_secs(60),
            warm_up: Duration::ZERO,
        }
    }
}

/// What a node was using at one time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measurement {
    /// When it was taken.
    pub at: Time,
    /// By everything on the node.
    pub used: CpuMemory,
    /// By port: each worker's part of that. Empty if workers are not measured one by one.
    pub workers: BTreeMap<u16, CpuMemory>,
}

impl Measurement {
    /// A measurement of the node as a whole.
    pub fn new(at: Time, used: CpuMemory) -> Self {
        Self { at, used, workers: BTreeMap::new() }
    }
}

/// Measured use that a rebalance moved off a node or onto it, and that no measurement shows yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shift {
    /// The time of the round.
    pub at: Time,
    /// What the workers that left were using.
    pub shed: CpuMemory,
    /// What the workers that came were using beyond their estimates.
    pub gained: CpuMemory,
}

/// What is known of a node's real use. Callers set `measured`. Beside it, rounds note the workers
/// that are too new to show in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeLoad {
    /// The latest measurement.
    pub measured: Option<Measurement>,
    /// By port: when the worker started, for as long as that can matter.
    pub(crate) started: BTreeMap<u16, Time>,
    /// The shifts that can still matter.
    pub(crate) shifts: Vec<Shift>,
}

/// How `weighted` ranks nodes: a multiplier for each weigher. A negative one prefers less.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Weighers {
    /// Memory that is not reserved.
    pub free_memory: f64,
    /// CPU that is not reserved.
    pub free_cpu: f64,
    /// Free memory for each core of the node.
    pub memory_per_core: f64,
    /// The workers on the node.
    pub workers: f64,
    /// The node's CPU, reserved or not.
    pub cpu_capacity: f64,
    /// The score by measured load, in which cooler is more.
    pub load_score: f64,
    /// A worker goes to one of this many best nodes, picked by the seed.
    pub subset_size: u32,
}

impl Weighers {
    /// Each multiplier, with its key.
    pub(crate) fn multipliers(&self) -> [(&'static str, f64); 6] {
        [
            ("free_memory", self.free_memory),
            ("free_cpu", self.free_cpu),
            ("memory_per_core", self.memory_per_core),
            ("workers", self.workers),
            ("cpu_capacity", self.cpu_capacity),
            ("load_score", self.load_score),
        ]
    }
}

impl Default for Weighers {
    fn default() -> Self {
        Self {
            free_memory: 1.0,
            free_cpu: 1.0,
            memory_per_core: 0.0,
            workers: 0.0,
            cpu_capacity: 0.0,
            load_score: 2.0,
            subset_size: 1,
        }
    }
}
