//! Tells the scheduler what agents have said, and finds the failures in it.

use std::collections::HashMap;
use std::sync::Arc;

use super::round::remember;
use super::{Current, Planner};
use crate::api::{ApiError, WorkerState};
use crate::model::Time;
use crate::scheduler::{HeartbeatSource, RemovalCause};
use crate::service::clock;
use crate::service::edit::{Decision, Failure, FailureKind};
use crate::service::fleet::Heard;
use crate::service::world::{Contact, World};

/// By node, and then by port and launch.
#[derive(Default)]
pub(super) struct Starts(HashMap<String, HashMap<(u16, u64), Start>>);

#[derive(Clone, Copy, Default)]
struct Start {
    has_run: bool,
    crashes: u32,
    /// Since when it has not been up. Each crash begins that afresh.
    down_since: Option<Time>,
}

impl Planner {
    /// Says whether workers were taken away, so that the scheduler must be made afresh.
    pub(super) fn listen(&mut self, current: &mut Current) -> Result<bool, ApiError> {
        let Current { scheduler, world, .. } = current;
        let now = clock::now();
        self.listened_at = now;
        let mut failures = Vec::new();
        for (node, _) in world.nodes.iter().filter(|(_, record)| record.contact == Contact::Heard) {
            // Not by its time: a first heartbeat is older than the node's having an agent.
            let is_new =
                |heard: &Arc<Heard>| self.told.get(node).is_none_or(|it| !Arc::ptr_eq(it, heard));
            let Some(heard) = self.hub.fleet.last(node).filter(is_new) else { continue };
            self.told.insert(node.to_owned(), Arc::clone(&heard));
            _ = scheduler.heartbeat(
                HeartbeatSource::Node(node),
                heard.unacknowledged(world, node),
                now,
            );
            if let Some(measurement) = heard.measurement() {
                _ = scheduler.measure(node, measurement);
            }
            failures.extend(self.starts.failures_on(world, node, &heard));
        }
        // An event about a worker that the scheduler has already planned away changes nothing.
        for Failure { topology, node, kind, .. } in &failures {
            _ = match kind {
                FailureKind::Crash { .. } => scheduler.worker_crashed(topology, now),
                FailureKind::Launch { .. } => scheduler.launch_failed(topology, node, now),
            };
        }
        let spent =
            scheduler.take_removals().into_iter().filter(|it| it.cause == RemovalCause::Terminated);
        let spent =
            spent.filter_map(|it| Some((world.topologies.get(&it.topology)?.serial, it.topology)));
        let spent: Vec<(u64, String)> = spent.collect();
        if failures.is_empty() && spent.is_empty() {
            return Ok(false);
        }
        let mut memory = Decision::default();
        let excluded = |node: &str| world.nodes.get(node)?.health.excluded;
        remember(&mut memory, world, &scheduler.snapshot().state, excluded);
        let epoch = world.epoch;
        let has_lost = failures.iter().any(Failure::loses_the_worker);
        self.hub.desk.edit_blocking(move |edit| {
            edit.adopt(memory, None);
            edit.record_failures(&failures);
            spent.iter().for_each(|(serial, name)| edit.terminate(name, *serial));
            has_lost || edit.world.epoch != epoch
        })
    }
}

impl Starts {
    fn failures_on(&mut self, world: &World, node: &str, heard: &Heard) -> Vec<Failure> {
        let (earlier, mut starts) = (self.0.remove(node).unwrap_or_default(), HashMap::new());
        let mut failures = Vec::new();
        for (entry, workers) in world.workers_on(node) {
            for launched in workers {
                let (port, launch) = (launched.worker.port, launched.launch);
                let report = heard.worker(port, launch);
                let (state, crashes) = report.map_or((None, 0), |it| (Some(it.state), it.crashes));
                let said =
                    || report.and_then(|it| it.error.clone()).unwrap_or("no cause given".into());
                let mut failure =
                    (crashes > launched.crashes).then(|| (FailureKind::Crash { crashes }, said()));
                let is_up = state == Some(WorkerState::Running);
                let last = earlier.get(&(port, launch)).copied().unwrap_or_default();
                let has_run = last.has_run || is_up || crashes.max(launched.crashes) > 0;
                let since = last.down_since.filter(|_| last.crashes == crashes).unwrap_or(heard.at);
                let down_since = (!is_up).then_some(since);
                starts.insert((port, launch), Start { has_run, crashes, down_since });
                let has_exited = state == Some(WorkerState::Failed);
                let kind = FailureKind::Launch { has_run, has_exited };
                if has_exited {
                    failure = Some((kind, said()));
                } else if !is_up && heard.at >= since + world.cluster.service().launch_timeout {
                    failure = Some((kind, "not up within launch_timeout".to_owned()));
                }
                failures.extend(failure.map(|(kind, cause)| {
                    let (topology, node) = (entry.name().to_owned(), node.to_owned());
                    Failure { topology, node, port, launch, kind, cause }
                }));
            }
        }
        if !starts.is_empty() {
            self.0.insert(node.to_owned(), starts);
        }
        failures
    }
}
