//! Runs a round, and commits what it changes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;

use super::{Current, Planner};
use crate::api::ApiError;
use crate::model::{Exclusion, State};
use crate::scheduler::{Outcome, RoundReport};
use crate::service::clock;
use crate::service::edit::{Decision, Edit};
use crate::service::world::{NodeHealth, Turns, World};

/// A round's report names no more topologies, owners or nodes than this.
const REPORTED: usize = 50;

impl Planner {
    /// Says whether the scheduler still agrees with the world.
    pub(super) fn run_round(&mut self, current: &mut Current) -> Result<bool, ApiError> {
        let Current { scheduler, world, .. } = current;
        let started = Instant::now();
        let outcome = scheduler.round(clock::now(), &self.hub.options)?;
        let decision = decision_of(world, outcome, started);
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

pub(super) fn decision_of(world: &World, outcome: &Outcome, started: Instant) -> Decision {
    let Outcome { placement, plan, report, state, .. } = outcome;
    let statuses = placement.topologies.iter().map(|it| (&*it.name, it.status, it.reason.as_ref()));
    let mut decision =
        Decision::new(world, statuses, plan.as_ref().map_or(&[], |plan| &plan.waves));
    for topology in report.topologies.iter().filter(|topology| topology.eviction.is_some()) {
        if let Some(verdict) = decision.verdicts.get_mut(&topology.name) {
            verdict.eviction.clone_from(&topology.eviction);
        }
    }
    let excluded = report.health.excluded.iter().map(|it| (&*it.node, it.reason));
    let excluded: HashMap<&str, Exclusion> = excluded.collect();
    remember(&mut decision, world, state, |node| excluded.get(node).copied());
    if decision.has_moves() {
        let RoundReport { cells_visited, started: starts, preempted, waiting, health, .. } = report;
        let changed =
            report.topologies.iter().filter(|it| decision.verdicts.contains_key(&it.name));
        decision.report = Some(json!({
            "schedule_ms": started.elapsed().as_micros() as f64 / 1000.0,
            "cells_visited": cells_visited,
            "started": starts,
            "preempted": preempted,
            "waiting": waiting,
            "restarts": plan.as_ref().map(|plan| plan.restarts),
            "waves": decision.waves,
            "topologies": changed.take(REPORTED).collect::<Vec<_>>(),
            "excluded_nodes": health.excluded.len(),
            "released": health.released.iter().take(REPORTED).collect::<Vec<_>>(),
            "flagged": health.flagged.iter().take(REPORTED).collect::<Vec<_>>(),
        }));
    }
    decision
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
