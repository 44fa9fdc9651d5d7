//! What a scheduler keeps from round to round, so that a round costs by what has changed.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::roll::Roll;
use crate::model::{Cluster, NodeId, Time};
use crate::scheduler::backdrop::Backdrop;
use crate::scheduler::health::Health;
use crate::scheduler::{Snapshot, load};

#[derive(Clone, Debug)]
pub(super) struct Warm {
    /// `None` if the next round must count everything.
    pub backdrop: Option<Backdrop>,
    /// The topologies that the next round must look at: those that wait, are degraded or are still
    /// to be drained, and those that an event has touched.
    pub unsettled: BTreeSet<String>,
    /// The topologies that have failures or crashes to be forgiven.
    pub on_probation: BTreeSet<String>,
    /// Its vitals are in the snapshot's state.
    pub health: Arc<Health>,
    /// No later than when `health` stops being true.
    pub health_due: Option<Time>,
    /// When old starts are next cleared out of the state.
    tidy_at: Time,
}

impl Warm {
    pub fn cold(snapshot: &Snapshot) -> Self {
        let health = Arc::new(Health::assess(&snapshot.cluster, &snapshot.state));
        let (backdrop, unsettled, on_probation) = Default::default();
        let now = snapshot.state.now;
        Self { backdrop, unsettled, on_probation, health, health_due: Some(now), tidy_at: now }
    }

    pub fn check_health_by(&mut self, time: Time) {
        self.health_due = Some(self.health_due.map_or(time, |due| due.min(time)));
    }

    /// The health of the nodes at the snapshot's time.
    pub fn present_health(&self, snapshot: &Snapshot) -> Arc<Health> {
        match self.is_health_due(snapshot.state.now) {
            true => Arc::new(Health::assess(&snapshot.cluster, &snapshot.state)),
            false => Arc::clone(&self.health),
        }
    }

    pub fn is_health_due(&self, now: Time) -> bool {
        self.health_due.is_some_and(|due| due <= now)
    }

    /// Observes every node, and says whether the exclusions have changed.
    pub fn assess(&mut self, snapshot: &mut Snapshot) -> bool {
        let Snapshot { cluster, state, .. } = snapshot;
        let mut health = Health::assess(cluster, state);
        state.nodes = std::mem::take(&mut health.vitals);
        let stale_after = cluster.scheduling().health.stale_after;
        let changes = (state.nodes.values().chain(state.cells.values()))
            .flat_map(|it| [it.heartbeat_at.map(|at| at + stale_after), it.blacklisted_until]);
        self.health_due = changes.flatten().filter(|&at| at > state.now).min();
        let before = std::mem::replace(&mut self.health, Arc::new(health));
        let has_changed = before.excluded != self.health.excluded;
        if has_changed && self.backdrop.is_some() {
            // What runs on a stale node counts for nothing in its owner's share.
            let now = Arc::clone(&self.health);
            let differs = |&node: &NodeId| before.is_stale(node) != now.is_stale(node);
            self.unsettle_nodes(cluster.node_ids().filter(differs));
        }
        has_changed
    }

    /// Has the next round look at all that runs on these nodes.
    pub fn unsettle_nodes(&mut self, nodes: impl Iterator<Item = NodeId>) {
        if let Some(backdrop) = &self.backdrop {
            self.unsettled.extend(nodes.flat_map(|node| backdrop.running_on(node)));
        }
    }

    pub fn next_forgiveness(&self, snapshot: &Snapshot) -> Option<Time> {
        let policy = &snapshot.cluster.scheduling().health;
        let histories = self.on_probation.iter().filter_map(|it| snapshot.state.topologies.get(it));
        histories.filter_map(|history| policy.next_forgiveness(history)).min()
    }

    /// Forgives the bystanders, as a round does its own topologies.
    pub fn forgive(&mut self, roll: &mut Roll) {
        let (cluster, now) =
            (Arc::<Cluster>::clone(&roll.snapshot.cluster), roll.snapshot.state.now);
        let policy = &cluster.scheduling().health;
        self.on_probation.retain(|name| {
            let Ok(index) = roll.find(name) else { return false };
            let runs = !roll.entries()[index].workers.is_empty();
            let history = roll.history(name);
            policy.forgive(history, runs, now);
            policy.next_forgiveness(history).is_some()
        });
    }

    /// Clears out old starts now and then. Until it does, they count for nothing.
    pub fn tidy(&mut self, snapshot: &mut Snapshot, at_once: bool) {
        let (policy, now) = (&snapshot.cluster.scheduling().load, snapshot.state.now);
        if at_once || now >= self.tidy_at {
            load::forget_old_starts(&mut snapshot.state, policy);
            self.tidy_at = now + policy.expiry;
        }
    }
}
