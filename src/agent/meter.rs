//! Measures the CPU and memory that the node and its workers use.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use super::process::{Group, group_of};
use crate::api::Usage;

/// CPU over a shorter time is mostly noise, and a burst of heartbeats should cost little.
const SHORTEST_SAMPLE: Duration = Duration::from_secs(1);

/// Empty until a first sample has been taken.
#[derive(Default)]
pub(super) struct Reading {
    pub node: Option<Usage>,
    pub groups: BTreeMap<Group, Usage>,
}

pub(super) struct Meter {
    system: System,
    sampled_at: Instant,
    cgroup_cpu: Option<Duration>,
    reading: Reading,
}

impl Meter {
    pub fn new() -> Result<Self, sysinfo::Error> {
        let mut system = System::new()?;
        system.refresh_cpu_usage();
        let (sampled_at, cgroup_cpu) = (Instant::now(), cgroup_cpu());
        Ok(Self { system, sampled_at, cgroup_cpu, reading: Reading::default() })
    }

    /// CPU is the mean since the sample before.
    pub fn read(&mut self, groups: &BTreeSet<Group>) -> &Reading {
        let elapsed = self.sampled_at.elapsed();
        if elapsed >= SHORTEST_SAMPLE {
            self.sampled_at = Instant::now();
            let node = Usage { cpu: self.node_cpu(elapsed), memory_mb: self.node_memory() };
            self.reading = Reading { node: Some(node), groups: self.of_groups(groups) };
        }
        &self.reading
    }

    fn node_cpu(&mut self, elapsed: Duration) -> f64 {
        self.system.refresh_cpu_usage();
        let before = std::mem::replace(&mut self.cgroup_cpu, cgroup_cpu());
        match before.zip(self.cgroup_cpu) {
            Some((before, now)) => 100.0 * now.saturating_sub(before).div_duration_f64(elapsed),
            None => self.system.cpus().iter().map(|cpu| f64::from(cpu.usage())).sum(),
        }
    }

    fn node_memory(&mut self) -> f64 {
        self.system.refresh_memory();
        let limits = self.system.cgroup_limits();
        let container = limits.filter(|limits| limits.total_memory < self.system.total_memory());
        megabytes(container.map_or(self.system.used_memory(), |limits| limits.rss))
    }

    fn of_groups(&mut self, groups: &BTreeSet<Group>) -> BTreeMap<Group, Usage> {
        let mut usage = BTreeMap::<Group, Usage>::new();
        if groups.is_empty() {
            return usage;
        }
        let details = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        for process in self.system.processes().values() {
            if let Some(group) = group_of(process).filter(|group| groups.contains(group)) {
                let total = usage.entry(group).or_default();
                total.cpu += f64::from(process.cpu_usage());
                total.memory_mb += megabytes(process.memory());
            }
        }
        usage
    }
}

fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

/// The CPU time of the topmost cgroup in sight: the container's, or else the whole machine's.
fn cgroup_cpu() -> Option<Duration> {
    let version_2 = || {
        let text = fs::read_to_string("/sys/fs/cgroup/cpu.stat").ok()?;
        let used = text.lines().find_map(|line| line.strip_prefix("usage_usec "))?;
        used.parse().ok().map(Duration::from_micros)
    };
    let version_1 = || {
        let text = fs::read_to_string("/sys/fs/cgroup/cpuacct/cpuacct.usage").ok()?;
        text.trim().parse().ok().map(Duration::from_nanos)
    };
    version_2().or_else(version_1)
}
