//! Chooses the moves of a rebalance that has been asked for, resumed or interrupted.

use std::time::Instant;

use super::isolation::{cause_of, guarded};
use super::round::{clear_the_way, decision_of};
use super::{Planner, loads_of};
use crate::api::{ApiError, RolloutState};
use crate::service::edit::Decision;
use crate::service::world::World;

impl Planner {
    pub(super) fn plan_rebalance(&mut self) -> Result<(), ApiError> {
        let world = self.hub.world();
        let in_state = |state| world.rollouts.values().find(|rollout| rollout.view.state == state);
        let Some(rollout) = in_state(RolloutState::Planning) else { return Ok(()) };
        let Some(request) = &rollout.view.rebalance else { return Ok(()) };
        // Repair comes first.
        let Some(current) = self.current.as_ref().filter(|it| it.world.epoch == world.epoch) else {
            return Ok(());
        };
        if in_state(RolloutState::Running).is_some() || world.is_repair_paused() {
            return Ok(());
        }
        let (mut request, options) = world.rebalance(request, &self.hub.options);
        let spent = u32::try_from(rollout.view.restarts_done).unwrap_or(u32::MAX);
        request.max_restarts = request.max_restarts.map(|most| most.saturating_sub(spent));
        if request.max_restarts_per_topology.is_some() {
            let moved = world.wanted().filter(|entry| rollout.moved.contains(entry.name()));
            request.pinned.extend(moved.map(|entry| entry.name().to_owned()));
        }
        let started = Instant::now();
        let snapshot = self.snapshot(&world, loads_of(&current.scheduler.snapshot().state));
        let id = rollout.view.id;
        let outcome = match guarded(|| Ok((self.rounds.rebalance)(&snapshot, &options, &request)?))
        {
            Ok(outcome) => outcome,
            Err(error) => return self.halt(id, &error),
        };
        let decision = decision_of(&world, &outcome, started);
        let is_adopted = self.hub.desk.edit_blocking(move |edit| {
            let is_sound = !moves_newly_pinned(&decision, &world, &edit.world)
                && clear_the_way(edit, &world, &decision);
            if is_sound {
                edit.adopt(decision, Some(id));
                edit.unsettle();
            }
            is_sound
        })?;
        if is_adopted {
            self.remember_loads(&outcome.state);
        }
        self.hub.planner.call();
        Ok(())
    }

    /// Left as it is, a rebalance that cannot be planned would be tried for ever.
    fn halt(&self, id: u64, error: &ApiError) -> Result<(), ApiError> {
        let why = format!("it could not be planned: {}", cause_of(error));
        self.hub.desk.edit_blocking(move |edit| {
            if edit.world.rollout(id).is_ok_and(|it| it.view.state == RolloutState::Planning) {
                edit.stop_rollout(id, RolloutState::Halted, &why);
            }
        })
    }
}

fn moves_newly_pinned(decision: &Decision, seen: &World, now: &World) -> bool {
    let is_pinned =
        |world: &World, name: &str| world.topologies.get(name).is_some_and(|it| it.pinned);
    decision.verdicts.keys().any(|name| is_pinned(now, name) && !is_pinned(seen, name))
}
