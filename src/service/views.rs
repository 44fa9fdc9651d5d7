//! A world as the API shows it.

use std::collections::BTreeMap;

use super::answers::awaited;
use super::fleet::Fleet;
use super::hub::{Hub, Standing};
use super::monitor::next_night;
use super::world::{Contact, Entry, Launched, Rollout, SavedPlan, World};
use crate::api::*;
use crate::model::{NodeId, NodeState, Resources, Status};
use crate::placement::footprint;
use crate::scheduler::questions::{Explanation, Situation};

/// A world, with what this server has heard from agents.
pub(super) struct Viewer<'a> {
    pub world: &'a World,
    pub fleet: &'a Fleet,
}

impl Hub {
    pub fn viewing<'a>(&'a self, world: &'a World) -> Viewer<'a> {
        Viewer { world, fleet: &self.fleet }
    }
}

impl Viewer<'_> {
    pub fn topology(&self, entry: &Entry) -> TopologySummary {
        let (spec, waiting) = (entry.topology().spec(), Default::default());
        let crew = self.world.crews.get(&spec.name).unwrap_or(&waiting);
        let is_up = |launched: &&Launched| match self.world.contact(&launched.worker.node) {
            Contact::NoAgent => true,
            _ => self.state_of(launched) == Some(WorkerState::Running),
        };
        let is_unheard = |Launched { worker, .. }: &&Launched| {
            self.world.contact(&worker.node) != Contact::NoAgent
                && self.fleet.last(&worker.node).is_none()
        };
        TopologySummary {
            name: spec.name.clone(),
            owner: spec.owner.clone(),
            priority: spec.priority,
            class: spec.class.clone(),
            status: crew.status,
            reason: crew.reason.clone(),
            terminated: entry.terminated,
            pinned: entry.pinned || spec.pinned,
            generation: entry.generation,
            scheduled: self.world.is_scheduled(entry),
            submitted_at: entry.submitted_at,
            submitted_by: entry.submitted_by.clone(),
            executors: entry.topology().executors(),
            worker_count: crew.planned().len(),
            workers_up: crew.assigned.iter().filter(is_up).count(),
            workers_unheard: crew.assigned.iter().filter(is_unheard).count(),
            pending_steps: crew.moves().len(),
        }
    }

    pub fn topology_detail(&self, name: &str) -> Result<TopologyDetail, ApiError> {
        let entry = self.world.entry(name)?;
        let components = entry.topology().spec().components.iter();
        let assigned = self.world.crews.get(name).into_iter().flat_map(|crew| &crew.assigned);
        Ok(TopologyDetail {
            summary: self.topology(entry),
            parallelism: components.map(|it| (it.id.clone(), it.executors())).collect(),
            workers: assigned.map(|launched| self.worker(name, launched)).collect(),
            warnings: entry.losses().collect(),
        })
    }

    fn worker(&self, topology: &str, launched: &Launched) -> WorkerView {
        let (worker, state) = (launched.worker.clone(), self.state_of(launched));
        let (topology, port) = (topology.to_owned(), worker.port);
        WorkerView { topology, node: worker.node, port, executors: worker.executors, state }
    }

    fn state_of(&self, Launched { worker, launch, .. }: &Launched) -> Option<WorkerState> {
        Some(self.fleet.last(&worker.node)?.worker(worker.port, *launch)?.state)
    }

    pub fn node(&self, id: NodeId) -> NodeSummary {
        let (world, cluster) = (self.world, &self.world.cluster);
        let node = cluster.node(id);
        let (contact, heard) = (world.contact(&node.name), self.fleet.last(&node.name));
        let (mut reserved, mut worker_count) = (Resources::default(), 0);
        for (entry, launched) in world.workers_on(&node.name) {
            let workers: Vec<_> = launched.iter().map(|it| it.worker.clone()).collect();
            let (used, _) = footprint(cluster, entry.topology(), &workers);
            reserved.cpu += used.cpu;
            reserved.memory_mb += used.memory_mb;
            worker_count += workers.len();
        }
        let usage =
            |it: &Resources| Usage { cpu: it.cpu.to_f64(), memory_mb: it.memory_mb.to_f64() };
        NodeSummary {
            name: node.name.clone(),
            host: node.host.clone(),
            rack: cluster.rack(cluster.rack_of(id)).name().to_owned(),
            state: node.state,
            excluded: world.nodes.get(&node.name).and_then(|record| record.health.excluded),
            has_agent: contact != Contact::NoAgent,
            silent: matches!(contact, Contact::Held | Contact::Lost),
            heartbeat_at: heard.as_ref().map(|heard| heard.at),
            capacity: usage(&node.machine.capacity),
            reserved: usage(&reserved),
            measured: heard.and_then(|heard| heard.heartbeat.used),
            slots: node.machine.ports.len(),
            worker_count,
        }
    }

    pub fn node_detail(&self, id: NodeId) -> NodeDetail {
        let here = self.world.workers_on(&self.world.cluster.node(id).name);
        let workers =
            here.flat_map(|(entry, all)| all.iter().map(|it| self.worker(entry.name(), it)));
        NodeDetail { summary: self.node(id), workers: workers.collect() }
    }
}

pub(super) fn assignments(world: &World, node: &str) -> Assignments {
    let assignment = |entry: &Entry, Launched { worker, launch, .. }: &Launched| {
        let (used, heap) =
            footprint(&world.cluster, entry.topology(), std::slice::from_ref(worker));
        Assignment {
            topology: entry.name().to_owned(),
            owner: entry.topology().spec().owner.clone(),
            node: node.to_owned(),
            port: worker.port,
            launch: *launch,
            executors: worker.executors.clone(),
            cpu: used.cpu.to_f64(),
            heap_mb: heap.to_f64(),
            off_heap_mb: (used.memory_mb - heap).to_f64(),
        }
    };
    let workers = world
        .workers_on(node)
        .flat_map(|(entry, all)| all.iter().map(move |it| assignment(entry, it)));
    Assignments {
        node: node.to_owned(),
        revision: world.revision_of(node),
        workers: workers.collect(),
    }
}

pub(super) fn proposal(world: &World, saved: &SavedPlan) -> Proposal {
    let SavedPlan { id, made_by, made_at, plan, undrained, warnings, .. } = saved;
    let stale = saved.is_stale_in(world);
    Proposal {
        id: *id,
        made_by: made_by.clone(),
        made_at: *made_at,
        stale,
        plan: plan.clone(),
        undrained: undrained.clone(),
        warnings: warnings.clone(),
    }
}

/// It runs rounds, so it may take seconds.
pub(super) fn explanation(hub: &Hub, world: &World, name: &str) -> Result<Explanation, ApiError> {
    if !world.entry(name)?.is_wanted() {
        let reason = world.crews.get(name).and_then(|crew| crew.reason.clone()).unwrap_or_default();
        return Err(ApiError::new(ErrorCode::Conflict, format!("`{name}` was {reason}")));
    }
    let situation = Situation::new(hub.snapshot(world, super::clock::now()), &hub.options)?;
    situation.explain(name).map_err(|error| ApiError::new(ErrorCode::Invalid, error.to_string()))
}

pub(super) fn nightly(world: &World) -> Option<NightlyStatus> {
    let (schedule, paused) = (world.cluster.nightly()?.describe(), world.general.nightly_paused);
    // The monitor may not have taken up a new schedule yet.
    let next_at =
        next_night(world).or_else(|| world.cluster.nightly()?.next_after(super::clock::wall()));
    Some(NightlyStatus { schedule, paused, next_at: next_at.filter(|_| !paused) })
}

pub(super) fn rollout(hub: &Hub, world: &World, rollout: &Rollout) -> RolloutView {
    let hearing = hub.leading_since().ok().map(|since| (&hub.fleet, since));
    let awaits = hearing.and_then(|hearing| awaited(world, rollout, hearing));
    RolloutView { awaits, ..rollout.view.clone() }
}

pub(super) fn status(hub: &Hub) -> ServiceStatus {
    let world = &*hub.world();
    let (leads, leader) = match hub.standing.borrow().clone() {
        Standing::Leading { url, .. } => (true, Some(url)),
        Standing::Following { leader } => (false, Some(leader)),
        Standing::Unknown => (false, None),
    };
    let trouble = {
        let trouble = hub.trouble.lock();
        trouble.store.clone().or_else(|| trouble.round.clone())
    };
    let open = world.rollouts.values().filter(|rollout| !rollout.view.state.is_final());
    ServiceStatus {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        cluster: world.cluster.name().to_owned(),
        leads,
        leader,
        revision: world.revision,
        settled: hub.is_settled(world),
        topologies: count_topologies(world),
        nodes: count_nodes(world),
        workers: world.crews.values().map(|crew| crew.assigned.len()).sum(),
        cluster_file: ClusterFileStatus {
            error: world.general.cluster_error.clone(),
            waiting_edit: world.general.waiting_edit.clone(),
            broken_rules: world.wanted().flat_map(|entry| entry.broken_rules.clone()).collect(),
            warnings: world.cluster_warnings(),
        },
        undrained: undrained(world),
        repair_paused: world.is_repair_paused(),
        trouble,
        nightly: nightly(world),
        rollouts: open.map(|it| rollout(hub, world, it)).collect(),
    }
}

fn undrained(world: &World) -> BTreeMap<String, usize> {
    let nodes = world.cluster.node_ids().map(|id| world.cluster.node(id));
    let counts = nodes.filter(|node| node.state == NodeState::Draining).map(|node| {
        (node.name.clone(), world.workers_on(&node.name).map(|(_, all)| all.len()).sum())
    });
    counts.filter(|&(_, workers)| workers > 0).collect()
}

fn count_topologies(world: &World) -> TopologyCounts {
    let mut counts = TopologyCounts::default();
    for (entry, crew) in world.topologies.values().zip(world.crews.values()) {
        *match crew.status {
            _ if entry.terminated => &mut counts.terminated,
            Status::Placed => &mut counts.placed,
            Status::Degraded => &mut counts.degraded,
            Status::Unplaced => &mut counts.waiting,
        } += 1;
    }
    counts
}

fn count_nodes(world: &World) -> NodeCounts {
    let mut counts = NodeCounts::default();
    for node in world.cluster.node_ids().map(|id| world.cluster.node(id)) {
        *match node.state {
            NodeState::Active => &mut counts.active,
            NodeState::Cordoned => &mut counts.cordoned,
            NodeState::Draining => &mut counts.draining,
            NodeState::Dead => &mut counts.dead,
        } += 1;
        if let Some(record) = world.nodes.get(&node.name) {
            counts.excluded += usize::from(record.health.excluded.is_some());
            counts.with_agents += usize::from(record.contact != Contact::NoAgent);
        }
    }
    counts
}
