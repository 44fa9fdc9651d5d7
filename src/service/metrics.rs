//! Prometheus metrics. Every label has few values: none is a name that a user chose.

use std::time::Duration;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::api::{NodeCounts, RolloutState, ServiceStatus, TopologyCounts};

type Labels = Vec<(&'static str, String)>;

pub(super) struct Metrics {
    requests: Family<Labels, Counter>,
    request_seconds: Family<Labels, Histogram, fn() -> Histogram>,
    round_seconds: Histogram,
    commit_seconds: Histogram,
    failed_commits: Counter,
    events: Family<Labels, Counter>,
}

/// From half a millisecond to half a minute.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.0005, 3.0, 11))
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            requests: Family::default(),
            request_seconds: Family::new_with_constructor(seconds),
            round_seconds: seconds(),
            commit_seconds: seconds(),
            failed_commits: Counter::default(),
            events: Family::default(),
        }
    }

    pub fn count_request(&self, method: &str, route: &str, status: u16, took: Duration) {
        let mut labels = vec![("method", method.to_owned()), ("route", route.to_owned())];
        self.request_seconds.get_or_create(&labels).observe(took.as_secs_f64());
        labels.push(("status", status.to_string()));
        self.requests.get_or_create(&labels).inc();
    }

    pub fn count_round(&self, took: Duration) {
        self.round_seconds.observe(took.as_secs_f64());
    }

    pub fn count_commit(&self, took: Duration, succeeded: bool) {
        self.commit_seconds.observe(took.as_secs_f64());
        self.failed_commits.inc_by(u64::from(!succeeded));
    }

    pub fn count_event(&self, kind: &str) {
        self.events.get_or_create(&vec![("kind", kind.to_owned())]).inc();
    }

    pub fn render(&self, status: &ServiceStatus) -> Result<String, std::fmt::Error> {
        let mut registry = Registry::with_prefix("rackwise");
        registry.register("requests", "Requests answered", self.requests.clone());
        registry.register("request_seconds", "Time to answer", self.request_seconds.clone());
        registry.register("round_seconds", "Time to run a round", self.round_seconds.clone());
        registry.register(
            "commit_seconds",
            "Time to make a write durable",
            self.commit_seconds.clone(),
        );
        registry.register(
            "failed_commits",
            "Writes that the store refused",
            self.failed_commits.clone(),
        );
        registry.register("events", "Events added to the history", self.events.clone());
        register_status(&mut registry, status);
        let mut text = String::new();
        encode(&mut text, &registry)?;
        Ok(text)
    }
}

fn register_status(registry: &mut Registry, status: &ServiceStatus) {
    let TopologyCounts { placed, degraded, waiting, terminated } = status.topologies;
    let NodeCounts { active, cordoned, draining, dead, excluded, with_agents } = status.nodes;
    let topologies = [
        ("placed", placed),
        ("degraded", degraded),
        ("waiting", waiting),
        ("terminated", terminated),
    ];
    let nodes =
        [("active", active), ("cordoned", cordoned), ("draining", draining), ("dead", dead)];
    let in_state = |state| status.rollouts.iter().filter(|rollout| rollout.state == state).count();
    let rollouts = [
        ("planning", in_state(RolloutState::Planning)),
        ("running", in_state(RolloutState::Running)),
        ("paused", in_state(RolloutState::Paused)),
        ("halted", in_state(RolloutState::Halted)),
    ];
    for (name, counts) in [("topologies", topologies), ("nodes", nodes), ("rollouts", rollouts)] {
        let family = Family::<Labels, Gauge>::default();
        for (state, count) in counts {
            family.get_or_create(&vec![("state", state.to_owned())]).set(count as i64);
        }
        registry.register(name, format!("The {name} in each state"), family);
    }
    let cluster_file = &status.cluster_file;
    let gauges = [
        ("workers", "Workers that are assigned", status.workers),
        ("nodes_excluded", "Nodes that are stale, lagging or blacklisted", excluded),
        ("nodes_with_agents", "Nodes that an agent has spoken for", with_agents),
        ("leading", "1 if this server takes writes", status.leads.into()),
        ("repair_paused", "1 while most nodes are silent", status.repair_paused.into()),
        ("trouble", "1 if the last write or round failed", status.trouble.is_some().into()),
        (
            "cluster_file_rejected",
            "1 while the saved cluster file is broken",
            cluster_file.error.is_some().into(),
        ),
        (
            "cluster_file_waiting",
            "1 while an edit waits for an apply",
            cluster_file.waiting_edit.is_some().into(),
        ),
        ("broken_rules", "Rules that are broken since an edit", cluster_file.broken_rules.len()),
    ];
    for (name, help, value) in gauges {
        let gauge: Gauge = Gauge::default();
        gauge.set(value as i64);
        registry.register(name, help, gauge);
    }
}
