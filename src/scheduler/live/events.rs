//! What a scheduler can be told between rounds.

use std::sync::Arc;

use super::submit_check::SubmitCheck;
use super::warm::Warm;
use super::{EventError, RemovalCause, Scheduler, SubmitError};
use crate::model::{Cluster, History, Measurement, NodeState, Time, Topology, Vitals};
use crate::scheduler::Snapshot;
use crate::scheduler::health::observed;

/// The sender of a heartbeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HeartbeatSource<'a> {
    /// The node of this name.
    Node(&'a str),
    /// The cell of this name.
    Cell(&'a str),
}

impl Scheduler {
    /// Queues a topology, or updates the one of its name, which keeps its age and its workers.
    ///
    /// One that could not start even on an empty cluster is refused, and replaces nothing.
    pub fn submit(&mut self, topology: Arc<Topology>, at: Time) -> Result<(), SubmitError> {
        self.advance(at);
        if let Err(error) = self.submit_check.check(&topology) {
            self.counters.submitted += 1;
            self.counters.refused += 1;
            return Err(error);
        }
        self.accept(topology, at);
        Ok(())
    }

    /// The same as [`Scheduler::submit`], for a topology that has been checked already.
    pub(crate) fn accept(&mut self, topology: Arc<Topology>, at: Time) {
        self.advance(at);
        if let Ok(index) = self.roll.find(topology.name()) {
            // If its workers grow, it may be their neighbours that must give way.
            let (cluster, entry) = (&self.roll.snapshot.cluster, &self.roll.entries()[index]);
            self.warm
                .unsettle_nodes(entry.workers.iter().filter_map(|it| cluster.node_id(&it.node)));
        }
        self.warm.unsettled.insert(topology.name().to_owned());
        self.counters.submitted += u64::from(self.roll.put(topology));
        self.idle = None;
    }

    /// The same for one that was taken out for a while, and keeps its age and its failures.
    pub(crate) fn readmit(&mut self, topology: Arc<Topology>, history: History, at: Time) {
        if history.failures > 0 {
            self.warm.on_probation.insert(topology.name().to_owned());
        }
        *self.roll.history(topology.name()) = history;
        self.accept(topology, at);
    }

    /// Withdraws a waiting topology, which is then never placed.
    pub fn cancel(&mut self, topology: &str, at: Time) -> Result<(), EventError> {
        if self.find_running(topology, None).is_ok() {
            return Err(EventError::NotWaiting(topology.to_owned()));
        }
        self.end(self.roll.find(topology)?, RemovalCause::Cancelled, at);
        Ok(())
    }

    /// Removes a topology, whether it runs or waits.
    pub fn kill(&mut self, topology: &str, at: Time) -> Result<(), EventError> {
        self.end(self.roll.find(topology)?, RemovalCause::Killed, at);
        Ok(())
    }

    /// Removes a topology that has run to its end.
    pub fn finish(&mut self, topology: &str, at: Time) -> Result<(), EventError> {
        self.end(self.find_running(topology, None)?, RemovalCause::Finished, at);
        Ok(())
    }

    /// A node could not start a worker. That is a strike against the node and a failure of the
    /// topology, which gives up all its workers and waits again, keeping its age.
    pub fn launch_failed(
        &mut self,
        topology: &str,
        node: &str,
        at: Time,
    ) -> Result<(), EventError> {
        let index = self.find_running(topology, Some(node))?;
        let now = self.advance(at);
        self.change_node(node, |vitals| vitals.strikes.push(now));
        self.counters.failed_launches += 1;
        self.count_failure(topology, now).stable_since = None;
        self.remove(index, self.why_spent(index).unwrap_or(RemovalCause::LaunchFailed));
        Ok(())
    }

    /// A worker crashed, and restarts in its slot. That is a failure of the topology, and says
    /// nothing of the node. Crashes of one topology at one time count as one.
    pub fn worker_crashed(&mut self, topology: &str, at: Time) -> Result<(), EventError> {
        let index = self.find_running(topology, None)?;
        let now = self.advance(at);
        if !self.roll.history(topology).crashes.contains(&now) {
            let history = self.count_failure(topology, now);
            history.crashes.push(now);
            history.stable_since = Some(now);
        }
        if let Some(cause) = self.why_spent(index) {
            self.remove(index, cause);
        }
        Ok(())
    }

    /// A node or a cell is alive, and has acknowledged all but so many of its assignments.
    pub fn heartbeat(
        &mut self,
        from: HeartbeatSource<'_>,
        unacknowledged: u32,
        at: Time,
    ) -> Result<(), EventError> {
        let cluster = &self.snapshot().cluster;
        let (name, is_known) = match from {
            HeartbeatSource::Node(name) => (name, cluster.node_id(name).is_some()),
            HeartbeatSource::Cell(name) => {
                (name, cluster.cells().iter().any(|cell| cell.name == name))
            }
        };
        if !is_known {
            return Err(EventError::UnknownPlace(name.to_owned()));
        }
        let now = self.advance(at);
        let hear = |vitals: &mut Vitals| {
            (vitals.heartbeat_at, vitals.unacknowledged) = (Some(now), unacknowledged);
        };
        match from {
            HeartbeatSource::Node(_) => self.change_node(name, hear),
            HeartbeatSource::Cell(_) => {
                let Snapshot { cluster, state, .. } = &mut self.roll.snapshot;
                let vitals = state.cells.entry(name.to_owned()).or_default();
                let before = cluster.scheduling().health.exclusion(vitals, now);
                hear(vitals);
                if before != cluster.scheduling().health.exclusion(vitals, now) {
                    self.warm.check_health_by(now);
                }
            }
        }
        self.warm.check_health_by(now + self.roll.snapshot.cluster.scheduling().health.stale_after);
        Ok(())
    }

    /// For a simulation, whose healthy nodes send no heartbeats: since when a node has been
    /// silent, if it is, and how far it lags.
    pub(crate) fn set_contact(
        &mut self,
        node: &str,
        silent_since: Option<Time>,
        unacknowledged: u32,
        at: Time,
    ) {
        let now = self.advance(at);
        self.change_node(node, |it| {
            (it.heartbeat_at, it.unacknowledged) = (silent_since, unacknowledged)
        });
        self.warm.check_health_by(now);
    }

    /// What a node was using. A measurement older than the one that is held changes nothing.
    pub fn measure(&mut self, node: &str, measurement: Measurement) -> Result<(), EventError> {
        if self.snapshot().cluster.node_id(node).is_none() {
            return Err(EventError::UnknownPlace(node.to_owned()));
        }
        self.advance(measurement.at);
        let load = &mut self.roll.snapshot.state.nodes.entry(node.to_owned()).or_default().load;
        if load.measured.as_ref().is_none_or(|held| held.at <= measurement.at) {
            load.measured = Some(measurement);
            self.idle.take_if(|idle| idle.wants_room);
        }
        Ok(())
    }

    /// Replaces the cluster. A node that is newly dead, or gone, has dropped out.
    pub fn set_cluster(&mut self, cluster: Arc<Cluster>, at: Time) {
        self.advance(at);
        self.submit_check = SubmitCheck::new(&cluster);
        let snapshot = &mut self.roll.snapshot;
        snapshot.state.nodes = observed(&cluster, &snapshot.state);
        snapshot.cluster = cluster;
        (self.warm, self.idle) = (Warm::cold(snapshot), None);
        self.retire_the_spent();
    }

    /// The same as [`Scheduler::set_cluster`] where only these nodes' states differ, but the next
    /// round looks at no more than what that touches.
    pub fn set_node_states(
        &mut self,
        states: &[(&str, NodeState)],
        at: Time,
    ) -> Result<(), EventError> {
        let cluster = &self.snapshot().cluster;
        let find = |&(name, _): &(&str, NodeState)| {
            cluster.node_id(name).ok_or_else(|| EventError::UnknownPlace(name.to_owned()))
        };
        let nodes = states.iter().map(find).collect::<Result<Vec<_>, _>>()?;
        self.advance(at);
        let (snapshot, warm) = (&mut self.roll.snapshot, &mut self.warm);
        snapshot.cluster = Arc::new(snapshot.cluster.with_states(states));
        if let Some(backdrop) = &mut warm.backdrop {
            backdrop.restate(&snapshot.cluster, &nodes);
            warm.unsettled.extend(backdrop.spread_out());
        }
        warm.unsettle_nodes(nodes.into_iter());
        warm.assess(snapshot);
        self.idle = None;
        Ok(())
    }

    fn end(&mut self, index: usize, cause: RemovalCause, at: Time) {
        self.advance(at);
        self.remove(index, cause);
    }

    /// The index of a topology that has a worker, on that node if one is named.
    fn find_running(&self, topology: &str, node: Option<&str>) -> Result<usize, EventError> {
        let index = self.roll.find(topology)?;
        let mut workers = self.roll.entries()[index].workers.iter();
        let runs = workers.any(|worker| node.is_none_or(|node| worker.node == node));
        runs.then_some(index).ok_or_else(|| EventError::NotRunning(topology.to_owned()))
    }

    /// For a running topology, which may have earned forgiveness since the last round.
    fn count_failure(&mut self, topology: &str, now: Time) -> &mut History {
        self.idle = None;
        self.warm.on_probation.insert(topology.to_owned());
        let cluster = Arc::clone(&self.snapshot().cluster);
        let history = self.roll.history(topology);
        cluster.scheduling().health.forgive(history, true, now);
        history.failures = history.failures.saturating_add(1);
        history
    }

    /// Observes the node before the change too, so that a drop-out between rounds is not missed.
    fn change_node(&mut self, name: &str, change: impl FnOnce(&mut Vitals)) {
        let Snapshot { cluster, state, .. } = &mut self.roll.snapshot;
        let is_dead =
            cluster.node_id(name).is_none_or(|id| cluster.node(id).state == NodeState::Dead);
        let (policy, vitals) =
            (&cluster.scheduling().health, state.nodes.entry(name.to_owned()).or_default());
        let standing = |it: &Vitals| (policy.exclusion(it, state.now), it.blacklisted_until);
        let before = standing(vitals);
        policy.observe(vitals, is_dead, state.now);
        change(vitals);
        policy.observe(vitals, is_dead, state.now);
        if standing(vitals) != before {
            self.warm.check_health_by(state.now);
        }
    }
}
