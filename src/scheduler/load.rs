//! Turns the state's measurements into the room's readings, and keeps what the next round needs.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::plan::{Action, Wave};
use super::round::{Member, Round};
use crate::model::{
    Cluster, CpuMemory, LoadPolicy, Measurement, NodeId, NodeLoad, Shift, State, Time,
};
use crate::placement::{DraftWorker, Reading, Slot};

/// One cell's measurements.
#[derive(Default)]
pub(super) struct Loads<'a> {
    now: Time,
    /// By node: those that have not expired. Empty if there are none.
    nodes: Vec<Option<Measured<'a>>>,
    /// What the workers of bystanders are expected to use beyond the measurements.
    bystanders: Vec<(NodeId, CpuMemory)>,
    /// What this round has shifted.
    pub shifts: BTreeMap<NodeId, Shift>,
}

#[derive(Clone, Copy)]
pub(super) struct Measured<'a> {
    pub latest: &'a Measurement,
    history: &'a NodeLoad,
}

/// A worker of a member's draft.
pub(super) struct WorkerLoad {
    pub node: NodeId,
    /// Set if it ran before the round.
    pub port: Option<u16>,
    pub estimate: CpuMemory,
}

impl Measured<'_> {
    /// Whether the worker on this port was running when the node was measured.
    pub fn covers(&self, port: u16) -> bool {
        self.history.started.get(&port).is_none_or(|&start| start < self.latest.at)
    }

    /// What was measured of one worker, and not of an earlier one on its port.
    pub fn of_worker(&self, port: u16) -> Option<CpuMemory> {
        self.latest.workers.get(&port).copied().filter(|_| self.covers(port))
    }

    /// Whether the worker on this port may use more than the measurement shows.
    fn may_miss(&self, port: u16, policy: &LoadPolicy, now: Time) -> bool {
        let is_new = |&start: &Time| policy.is_too_new(start, self.latest.at, now);
        let is_unreported = self.of_worker(port).is_none() && !self.latest.workers.is_empty();
        is_unreported || !self.covers(port) || self.history.started.get(&port).is_some_and(is_new)
    }
}

impl<'a> Loads<'a> {
    pub fn new(state: &'a State, cluster: &Cluster) -> Self {
        let mut loads = Self { now: state.now, ..Self::default() };
        for (name, vitals) in &state.nodes {
            if let Some(latest) = &vitals.load.measured
                && !cluster.scheduling().load.has_expired(latest.at, state.now)
                && let Some(node) = cluster.node_id(name)
            {
                loads.nodes.resize(cluster.node_ids().len(), None);
                loads.nodes[node.index()] = Some(Measured { latest, history: &vitals.load });
            }
        }
        loads
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn of(&self, node: NodeId) -> Option<Measured<'a>> {
        *self.nodes.get(node.index())?
    }

    pub fn shift(&mut self, node: NodeId) -> &mut Shift {
        self.shifts.entry(node).or_insert(Shift { at: self.now, ..Shift::default() })
    }

    /// What was measured, less what has been moved away since.
    pub fn heat(&self, node: NodeId) -> Option<CpuMemory> {
        let latest = self.of(node)?.latest;
        let since = self.shifts_of(node).filter(|shift| shift.at >= latest.at);
        Some(since.fold(latest.used, |heat, shift| heat.beyond(shift.shed)))
    }

    fn shifts_of(&self, node: NodeId) -> impl Iterator<Item = &Shift> {
        let earlier = self.of(node).into_iter().flat_map(|measured| &measured.history.shifts);
        earlier.chain(self.shifts.get(&node))
    }

    /// What was measured, and what has been moved here too lately to show.
    fn base(&self, node: NodeId, policy: &LoadPolicy) -> Option<CpuMemory> {
        let latest = self.of(node)?.latest;
        let late = self.shifts_of(node).filter(|it| policy.is_too_new(it.at, latest.at, self.now));
        Some(late.fold(latest.used, |used, shift| used.plus(shift.gained)))
    }

    /// What a worker is expected to use beyond its node's measurement.
    fn unmeasured(&self, worker: &WorkerLoad, policy: &LoadPolicy) -> CpuMemory {
        let Some((measured, port)) = self.of(worker.node).zip(worker.port) else {
            return worker.estimate;
        };
        if measured.may_miss(port, policy, self.now) {
            worker.estimate.beyond(measured.of_worker(port).unwrap_or_default())
        } else {
            CpuMemory::default()
        }
    }
}

impl Round<'_> {
    /// Gives the room the readings that go with the members' drafts as they now are.
    pub(super) fn meter(&mut self) {
        if !self.loads.is_empty() {
            self.room.meter(self.readings());
        }
    }

    /// Notes the load of the workers in the ledger, before any member is in it.
    pub(super) fn weigh_bystanders(&mut self) {
        let (ledger, room, now) = (&self.ledger, &self.room, self.loads.now);
        let policy = &room.cluster().scheduling().load;
        let mut shapes = FxHashMap::default();
        for node in room.cluster().node_ids() {
            let Some(measured) = self.loads.of(node) else { continue };
            let holders = ledger.holders_on(node).iter();
            for &(port, id) in holders.filter(|it| measured.may_miss(it.0, policy, now)) {
                let shape =
                    shapes.entry(id).or_insert_with(|| room.shape_of(&ledger.shape(id).topology));
                let charge = shape.charge(ledger.counts_in(id, Slot::new(node, port)).into_iter());
                let worker =
                    WorkerLoad { node, port: Some(port), estimate: charge.load(room.cluster()) };
                let beyond = self.loads.unmeasured(&worker, policy);
                self.loads.bystanders.push((node, beyond));
            }
        }
    }

    /// Does something with no thresholds in force. Cooler nodes are still preferred.
    pub(super) fn despite_load(&mut self, act: impl FnOnce(&mut Self)) {
        let waive = |reading: Option<Reading>| reading.map(Reading::waived);
        if !self.loads.is_empty() {
            self.room.meter(self.readings().into_iter().map(waive).collect());
        }
        act(self);
        self.meter();
    }

    /// Every worker, member by member and in the order of their drafts.
    pub(super) fn worker_loads(&self) -> Vec<WorkerLoad> {
        self.members.iter().flat_map(|member| self.worker_loads_of(member)).collect()
    }

    /// Adds this round's shifts to the next state.
    pub(super) fn record_shifts(&self, state: &mut State) {
        for (&node, &shift) in self.loads.shifts.iter() {
            let name = self.room.cluster().node(node).name.clone();
            state.nodes.entry(name).or_default().load.shifts.push(shift);
        }
    }

    fn worker_loads_of(&self, member: &Member) -> Vec<WorkerLoad> {
        let mut ports: BTreeMap<DraftWorker, Vec<u16>> = BTreeMap::new();
        for (worker, port) in self.ledger.draft_workers(member.id).into_iter().rev() {
            ports.entry(worker).or_default().push(port);
        }
        let load = |worker: &DraftWorker| {
            let charge =
                member.shape().charge([&worker.counts_with_acker(member.shape())].into_iter());
            let port = ports.get_mut(worker).and_then(Vec::pop);
            WorkerLoad { node: worker.node, port, estimate: charge.load(self.room.cluster()) }
        };
        member.draft.workers().iter().map(load).collect()
    }

    fn readings(&self) -> Vec<Option<Reading>> {
        let cluster = self.room.cluster();
        let policy = &cluster.scheduling().load;
        let mut used: Vec<_> = cluster.node_ids().map(|id| self.loads.base(id, policy)).collect();
        let members = self.worker_loads().into_iter();
        let members = members.map(|worker| (worker.node, self.loads.unmeasured(&worker, policy)));
        for (node, beyond) in members.chain(self.loads.bystanders.iter().copied()) {
            if let Some(used) = &mut used[node.index()] {
                *used = used.plus(beyond);
            }
        }
        let read = |(node, used): (NodeId, Option<CpuMemory>)| {
            Some(Reading::new(&cluster.node(node).machine, used?, policy))
        };
        cluster.node_ids().zip(used).map(read).collect()
    }
}

/// Notes when the workers of these waves start.
pub(super) fn record_starts(state: &mut State, waves: &[Wave]) {
    let now = state.now;
    if now == Time::default() && state.nodes.is_empty() {
        // Nobody keeps time.
        return;
    }
    for step in waves.iter().flat_map(|wave| &wave.steps) {
        let started = &mut state.nodes.entry(step.node.clone()).or_default().load.started;
        match step.action {
            Action::Stop => started.remove(&step.port),
            Action::Change | Action::Start => started.insert(step.port, now),
        };
    }
}

/// Forgets the starts and shifts that every usable measurement must show.
pub(super) fn forget_old_starts(state: &mut State, policy: &LoadPolicy) {
    let now = state.now;
    let matters = |at: Time| policy.is_too_new(at + policy.expiry, now, now + policy.expiry);
    state.nodes.retain(|_, vitals| {
        vitals.load.started.retain(|_, &mut start| matters(start));
        vitals.load.shifts.retain(|shift| matters(shift.at));
        *vitals != Default::default()
    });
}

/// When time alone next changes a reading: a measurement expires, or a worker has warmed up.
pub(super) fn next_change(state: &State, policy: &LoadPolicy) -> Option<Time> {
    let changes = state.nodes.values().map(|vitals| &vitals.load).flat_map(|load| {
        let starts = load.started.values().copied().chain(load.shifts.iter().map(|it| it.at));
        let expiry = load.measured.as_ref().map(|latest| latest.at + policy.expiry);
        starts.map(|start| start + policy.warm_up).chain(expiry)
    });
    changes.filter(|&at| at > state.now).min()
}
