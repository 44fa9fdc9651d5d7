//! Tells the scheduler what agents have said, and finds the failures in it.

use std::collections::HashMap;

use super::round::remember;
use super::{Current, Planner};
use crate::api::{ApiError, WorkerState};
use crate::model::Time;
use crate::scheduler::{RemovalCause, Reporter};
use crate::service::clock;
use crate::service::edit::{Decision, Failure, FailureKind};
use crate::service::fleet::Heard;
use crate::service::world::{Contact, World};

/// By node, and then by port, launch and crashes: since when a worker has not been up.
#[derive(Default)]
pub(super) struct SlowStarts(HashMap<String, HashMap<(u16, u64, u32), Time>>);

impl Planner {
    /// Says whether workers were taken away, so that the scheduler must be made afresh.
    pub(super) fn listen(&mut self, current: &mut Current) -> Result<bool, ApiError> {
        let Current { scheduler, world, .. } = current;
        let now = clock::now();
        let since = std::mem::replace(&mut self.listened_at, now);
        let mut failures = Vec::new();
        for (node, _) in world.nodes.iter().filter(|(_, record)| record.contact == Contact::Heard) {
            let Some(heard) = self.hub.fleet.last(node).filter(|heard| heard.at >= since) else {
                continue;
            };
            _ = scheduler.heartbeat(Reporter::Node(node), heard.unacknowledged(world, node), now);
            if let Some(measurement) = heard.measurement() {
                _ = scheduler.measure(node, measurement);
            }
            failures.extend(self.slow_starts.failures_on(world, node, &heard));
        }
        // An event about a worker that the scheduler has already planned away changes nothing.
        for Failure { topology, node, kind, .. } in &failures {
            _ = match kind {
                FailureKind::Crash { .. } => scheduler.worker_crashed(topology, now),
                FailureKind::Launch => scheduler.launch_failed(topology, node, now),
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
        let has_lost = failures.iter().any(|failure| failure.kind == FailureKind::Launch);
        self.hub.desk.edit_blocking(move |edit| {
            edit.adopt(memory, None);
            edit.record_failures(&failures);
            spent.iter().for_each(|(serial, name)| edit.terminate(name, *serial));
            has_lost || edit.world.epoch != epoch
        })
    }
}

impl SlowStarts {
    fn failures_on(&mut self, world: &World, node: &str, heard: &Heard) -> Vec<Failure> {
        let (earlier, mut slow) = (self.0.remove(node).unwrap_or_default(), HashMap::new());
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
                if state == Some(WorkerState::Failed) {
                    failure = Some((FailureKind::Launch, said()));
                } else if state != Some(WorkerState::Running) {
                    let since = earlier.get(&(port, launch, crashes)).copied().unwrap_or(heard.at);
                    slow.insert((port, launch, crashes), since);
                    if heard.at >= since + world.cluster.service().launch_timeout {
                        failure =
                            Some((FailureKind::Launch, "not up within launch_timeout".to_owned()));
                    }
                }
                failures.extend(failure.map(|(kind, cause)| {
                    let (topology, node) = (entry.name().to_owned(), node.to_owned());
                    Failure { topology, node, port, launch, kind, cause }
                }));
            }
        }
        if !slow.is_empty() {
            self.0.insert(node.to_owned(), slow);
        }
        failures
    }
}
