//! Runs a round, and commits what it changes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};

use super::{Current, Planner};
use crate::api::{ApiError, milliseconds_since};
use crate::model::{Exclusion, State, Status};
use crate::scheduler::{
    Changes, Eviction, HealthReport, Options, Outcome, Reason, Rebalance, Restarts, RoundReport,
    ScheduleError, Scheduler, Snapshot, TopologyUpdate, rebalance, reschedule,
};
use crate::service::clock;
use crate::service::edit::{Decision, Edit};
use crate::service::world::{Entry, NodeHealth, Turns, World};

/// A round's report names no more topologies or hosts than this.
const REPORTED: usize = 50;

type Scheduled<T> = Result<T, ScheduleError>;

/// Every kind of round that the planner runs. Its tests bring some that fail.
#[derive(Clone, Copy)]
pub(in crate::service) struct Rounds {
    pub(super) decide: fn(&mut Scheduler, &World, &Options, bool) -> Scheduled<Decision>,
    pub(super) reschedule: fn(&Snapshot, &Options) -> Scheduled<Outcome>,
    pub(super) rebalance: fn(&Snapshot, &Options, &Rebalance) -> Scheduled<Outcome>,
}

impl Rounds {
    pub const REAL: Self = Self { decide, reschedule, rebalance };
}

/// A brief round costs less, and tells only of what it changes.
fn decide(
    scheduler: &mut Scheduler,
    world: &World,
    options: &Options,
    is_brief: bool,
) -> Scheduled<Decision> {
    let started = Instant::now();
    if !is_brief {
        return Ok(decision_of(world, scheduler.round(clock::now(), options)?, started));
    }
    let changes = scheduler.round_changes(clock::now(), options)?;
    Ok(decision_of_changes(world, &changes, &scheduler.snapshot().state, started))
}

impl Planner {
    /// Says whether the scheduler still agrees with the world. `is_routine` says that nothing but
    /// topologies has changed.
    pub(super) fn run_round(
        &mut self,
        current: &mut Current,
        is_routine: bool,
    ) -> Result<bool, ApiError> {
        let Current { scheduler, world, .. } = current;
        let (started, is_brief) = (Instant::now(), is_routine && is_untroubled(world));
        let decision = (self.rounds.decide)(scheduler, world, &self.hub.options, is_brief)?;
        if is_brief && decision.verdicts.values().any(|verdict| verdict.reason.is_some()) {
            // Only a whole outcome says what would make room.
            self.hub.planner.call_to_listen();
        }
        self.hub.metrics.count_round(started.elapsed());
        scheduler.take_removals();
        if decision.is_empty() {
            return Ok(true);
        }
        let seen = Arc::clone(world);
        self.hub.desk.edit_blocking(move |edit| {
            let is_sound = clear_the_way(edit, &seen, &decision);
            if is_sound {
                edit.adopt(decision, None);
            }
            is_sound
        })
    }
}

/// Whether a decision that was made from `seen` can be adopted. If not, the next one can.
pub(super) fn clear_the_way(edit: &mut Edit, seen: &World, decision: &Decision) -> bool {
    let world = &edit.world;
    let is_current = world.epoch == seen.epoch && Arc::ptr_eq(&world.cluster, &seen.cluster);
    if !is_current || decision.evicts_in_vain(world) {
        return false;
    }
    for id in decision.rollouts_in_the_way(world) {
        edit.interrupt_rollout(id, "a round needed its topologies or its room");
    }
    // Workers that start must obey every rule, so their topology can no longer be left as it is.
    for (name, verdict) in &decision.verdicts {
        if verdict.moves.iter().any(|it| it.starts()) {
            edit.stop_tolerating(name);
        }
    }
    edit.world.epoch == seen.epoch
}

/// Whether there is no refusal and no exclusion to keep up to date.
fn is_untroubled(world: &World) -> bool {
    let is_content = |entry: &Entry| {
        world
            .crews
            .get(entry.name())
            .is_some_and(|crew| crew.reason.is_none() || crew.generation == 0)
    };
    world.wanted().all(is_content)
        && world.nodes.values().all(|node| node.health.excluded.is_none())
}

fn decision_of_changes(
    world: &World,
    changes: &Changes,
    state: &State,
    started: Instant,
) -> Decision {
    let updates: HashMap<&str, &TopologyUpdate> =
        changes.topologies.iter().map(|it| (&*it.entry.name, it)).collect();
    // An update that moves nothing has been seen all the same.
    let statuses = world.wanted().filter_map(|entry| match updates.get(entry.name()) {
        Some(update) => Some((entry.name(), update.entry.status, update.entry.reason.as_ref())),
        None => world
            .crews
            .get(entry.name())
            .map(|crew| (entry.name(), crew.status, crew.reason.as_ref())),
    });
    let mut decision = Decision::new(world, statuses, &changes.waves);
    note_evictions(
        &mut decision,
        changes.topologies.iter().map(|it| (&it.entry.name, &it.eviction)),
    );
    remember(&mut decision, world, state, |_| None);
    decision.report = report(&decision, world, changes.restarts, &HealthReport::default(), started);
    decision
}

pub(super) fn decision_of(world: &World, outcome: &Outcome, started: Instant) -> Decision {
    let Outcome { placement, plan, report: RoundReport { topologies, health, .. }, state, .. } =
        outcome;
    let statuses = placement.topologies.iter().map(|it| (&*it.name, it.status, it.reason.as_ref()));
    let (waves, restarts) =
        plan.as_ref().map(|plan| (&plan.waves[..], plan.restarts)).unwrap_or_default();
    let mut decision = Decision::new(world, statuses, waves);
    note_evictions(&mut decision, topologies.iter().map(|it| (&it.name, &it.eviction)));
    let excluded: HashMap<&str, Exclusion> =
        health.excluded.iter().map(|it| (&*it.node, it.reason)).collect();
    remember(&mut decision, world, state, |node| excluded.get(node).copied());
    decision.report = report(&decision, world, restarts, health, started);
    decision
}

fn note_evictions<'a>(
    decision: &mut Decision,
    evictions: impl Iterator<Item = (&'a String, &'a Option<Eviction>)>,
) {
    for (name, eviction) in evictions.filter(|(_, eviction)| eviction.is_some()) {
        if let Some(verdict) = decision.verdicts.get_mut(name) {
            verdict.eviction.clone_from(eviction);
        }
    }
}

/// `None` for a round that moves nothing.
fn report(
    decision: &Decision,
    world: &World,
    restarts: Restarts,
    health: &HealthReport,
    started: Instant,
) -> Option<Value> {
    if !decision.has_moves() {
        return None;
    }
    let verdicts = || decision.verdicts.iter();
    let status = |name: &str| {
        decision
            .verdicts
            .get(name)
            .map(|it| it.status)
            .or(world.crews.get(name).map(|it| it.status))
    };
    let topologies = verdicts().take(REPORTED).map(|(name, it)| {
        json!({ "name": name, "status": it.status, "causes": it.causes, "eviction": it.eviction })
    });
    Some(json!({
        "schedule_ms": milliseconds_since(started),
        "started": verdicts().filter(|(_, it)| it.causes.contains(&Reason::Admitted)).count(),
        "preempted": verdicts().filter(|(_, it)| it.eviction.is_some()).count(),
        "waiting": world.wanted().filter(|it| status(it.name()) == Some(Status::Unplaced)).count(),
        "restarts": restarts,
        "waves": decision.waves,
        "topologies": topologies.collect::<Vec<_>>(),
        "excluded_nodes": health.excluded.len(),
        "released": health.released.iter().take(REPORTED).collect::<Vec<_>>(),
        "flagged": health.flagged.iter().take(REPORTED).collect::<Vec<_>>(),
    }))
}

/// Adds what the state holds that must outlast a restart, and that the world lacks.
pub(super) fn remember(
    decision: &mut Decision,
    world: &World,
    state: &State,
    excluded: impl Fn(&str) -> Option<Exclusion>,
) {
    for (name, history) in &state.topologies {
        if world.histories.get(name) != Some(history)
            && let Some(entry) = world.topologies.get(name)
        {
            decision.histories.push((name.clone(), entry.serial, history.clone()));
        }
    }
    let healthy = NodeHealth::default();
    for node in world.cluster.node_ids().map(|id| &world.cluster.node(id).name) {
        let mut health = NodeHealth { excluded: excluded(node), ..NodeHealth::default() };
        if let Some(vitals) = state.nodes.get(node) {
            (health.down, health.blacklisted_until) = (vitals.down, vitals.blacklisted_until);
            health.strikes.clone_from(&vitals.strikes);
        }
        if health != *world.nodes.get(node).map_or(&healthy, |record| &record.health) {
            decision.health.push((node.clone(), health));
        }
    }
    decision.turns = Some(Turns::of(state));
}
