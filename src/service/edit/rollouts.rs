//! Starting and stopping rollouts.
//!
//! A rollout that stops part of the way drops its remaining moves, and the next round restarts
//! whatever it had stopped. To go on, a rebalance is planned again with the budget that is left.

use std::collections::BTreeSet;

use super::{Edit, conflict};
use crate::api::{ApiError, RebalanceRequest, RolloutKind, RolloutState, RolloutView};
use crate::model::NodeState;
use crate::service::clock;
use crate::service::world::{Move, Rollout, key_of};
use crate::wording::counted;

/// How many rollouts that are done or cancelled are remembered.
const FINISHED_KEPT: usize = 100;

impl Edit {
    pub(super) fn open_rollout(
        &mut self,
        kind: RolloutKind,
        rebalance: Option<RebalanceRequest>,
    ) -> u64 {
        self.world.general_mut().last_rollout += 1;
        let id = self.world.general.last_rollout;
        let view = RolloutView {
            id,
            kind,
            state: RolloutState::Planning,
            started_by: self.author.name.clone(),
            started_at: clock::wall(),
            rebalance,
            waves: 0,
            waves_done: 0,
            restarts: 0,
            restarts_done: 0,
            note: None,
            awaits: None,
        };
        let (topologies, moved, earlier_waves, planned_in, order, resting_until) =
            Default::default();
        let rollout =
            Rollout { view, topologies, moved, earlier_waves, planned_in, order, resting_until };
        self.world.rollouts.put(&key_of(id), rollout);
        id
    }

    /// Sets a rollout going, once its moves are in the crews of `topologies`.
    pub(super) fn launch_rollout(&mut self, id: u64, topologies: BTreeSet<String>, waves: usize) {
        let crews = topologies.iter().filter_map(|name| self.world.crews.get(name));
        let stops = crews.flat_map(|crew| crew.moves()).filter(|it| !it.starts()).count();
        let revision = self.revision();
        let Some(rollout) = self.world.rollouts.get_mut(&key_of(id)) else { return };
        let view = &mut rollout.view;
        // The first plan includes the stops of what it killed.
        let planned = if view.waves == 0 { view.restarts_done + stops } else { stops };
        (view.state, view.note) = (RolloutState::Running, None);
        (view.waves, view.restarts) = (view.waves_done + waves, view.restarts_done + stops);
        (rollout.topologies, rollout.earlier_waves) = (topologies, view.waves_done);
        rollout.planned_in = revision;
        if view.kind != RolloutKind::Round {
            let (restarts, waves) = (counted(planned, "restart"), counted(waves, "wave"));
            self.note("rollout_planned", id, format!("{restarts} in {waves}"));
        }
        self.advance(id, None);
    }

    /// Asks for a rebalance, which the planner takes up.
    pub fn request_rebalance(
        &mut self,
        kind: RolloutKind,
        request: RebalanceRequest,
    ) -> Result<u64, ApiError> {
        self.make_way_for_rebalance()?;
        let goal = request.goal;
        let id = self.open_rollout(kind, Some(request));
        self.note("rollout_started", id, format!("{kind}, with the goal {goal}"));
        Ok(id)
    }

    /// One rebalance runs at a time. A halted one gives way; a paused one holds its place.
    pub(super) fn make_way_for_rebalance(&mut self) -> Result<(), ApiError> {
        if self.world.is_repair_paused() {
            return Err(conflict(
                "repair is paused, as most nodes are silent; bring them back or resume it",
            ));
        }
        for rollout in self.world.rollouts.clone().values().filter(|it| it.view.rebalance.is_some())
        {
            match rollout.view {
                RolloutView { id, state: RolloutState::Halted, .. } => {
                    self.stop_rollout(id, RolloutState::Cancelled, "a later rebalance replaced it");
                }
                RolloutView { id, state, .. } if !state.is_final() => {
                    let message =
                        format!("rebalance {id} is {state}; let it finish, or cancel that rollout");
                    return Err(conflict(message));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Pauses, cancels or, with `Planning`, resumes a rebalance. Asking twice is harmless.
    pub fn steer_rollout(&mut self, id: u64, wanted: RolloutState) -> Result<(), ApiError> {
        let view = &self.world.rollout(id)?.view;
        let resumes = wanted == RolloutState::Planning;
        if view.state == wanted || (resumes && view.state.is_active()) {
            return Ok(());
        }
        if view.state.is_final() {
            return Err(conflict(format!("rollout {id} is {} already", view.state)));
        }
        if view.rebalance.is_none() {
            return Err(conflict(format!(
                "rollout {id} carries out what was asked for, so the next round would do the \
                 same; undo the request instead, as by uncordoning what drains"
            )));
        }
        let word = if resumes { "resumed".to_owned() } else { wanted.to_string() };
        self.stop_rollout(id, wanted, &format!("{word} by {}", self.author.name));
        Ok(())
    }

    /// Pauses or resumes the schedule, and with it a nightly rebalance that has begun.
    pub fn pause_nightly(&mut self, paused: bool) -> Result<(), ApiError> {
        if std::mem::replace(&mut self.world.general_mut().nightly_paused, paused) != paused {
            let word = if paused { "paused" } else { "resumed" };
            self.note(
                &format!("nightly_{word}"),
                "cluster",
                format!("the nightly rebalance is {word}"),
            );
        }
        let is_affected = |state: RolloutState| {
            if paused { state.is_active() } else { state == RolloutState::Paused }
        };
        let views = self.world.rollouts.values().map(|rollout| &rollout.view);
        let nights = views.filter(|view| view.kind == RolloutKind::Nightly);
        let begun = nights.filter(|view| is_affected(view.state)).map(|view| view.id).max();
        let wanted = if paused { RolloutState::Paused } else { RolloutState::Planning };
        begun.map_or(Ok(()), |id| self.steer_rollout(id, wanted))
    }

    /// Stops a rollout for a change that cannot wait for it.
    pub fn interrupt_rollout(&mut self, id: u64, why: &str) {
        self.stop_rollout(id, RolloutState::Planning, why);
    }

    /// Stops the running rollouts that have moves of this kind pending.
    fn interrupt_where(&mut self, why: &str, matters: impl Fn(&Rollout, &str, &Move) -> bool) {
        let is_affected = |rollout: &&Rollout| {
            let mut crews = self.world.crews_of(rollout.view.id);
            crews.any(|(name, crew)| crew.moves().iter().any(|next| matters(rollout, name, next)))
        };
        let running = self.world.rollouts.values().filter(|it| !it.topologies.is_empty());
        let found: Vec<u64> = running.filter(is_affected).map(|it| it.view.id).collect();
        found.into_iter().for_each(|id| self.interrupt_rollout(id, why));
    }

    /// No worker starts on a node once it is cordoned, and a drain stops when it is called off.
    pub fn reconsider_moves_on(&mut self, node: &str, mark: NodeState) {
        let has_changed = |_: &Rollout, _: &str, next: &Move| {
            next.worker.node == node
                && if next.starts() {
                    mark != NodeState::Active
                } else {
                    mark != NodeState::Draining
                }
        };
        self.interrupt_where(&format!("`{node}` became {mark}"), has_changed);
    }

    pub(super) fn spare_from_rebalance(&mut self, topology: &str) {
        let moves_it =
            |it: &Rollout, name: &str, _: &Move| it.view.rebalance.is_some() && name == topology;
        self.interrupt_where(&format!("`{topology}` was pinned"), moves_it);
    }

    /// Only a rebalance can go on later: rounds take over from any other rollout.
    pub fn stop_rollout(&mut self, id: u64, state: RolloutState, why: &str) {
        let Some(rollout) = self.world.rollouts.get_mut(&key_of(id)) else { return };
        let state = if rollout.view.rebalance.is_some() { state } else { RolloutState::Cancelled };
        (rollout.view.state, rollout.view.note) = (state, Some(why.to_owned()));
        (rollout.order, rollout.resting_until) = (None, None);
        for name in std::mem::take(&mut rollout.topologies) {
            self.drop_moves(&name, id);
        }
        let kind = match state {
            RolloutState::Planning => "rollout_replanning".to_owned(),
            _ => format!("rollout_{state}"),
        };
        self.note(&kind, id, why);
        self.unsettle();
        self.forget_old_rollouts();
    }

    fn drop_moves(&mut self, name: &str, id: u64) {
        let is_moved = self.world.crews.get(name).and_then(|crew| crew.pending.as_ref());
        if is_moved.is_some_and(|pending| pending.rollout == id)
            && let Some(entry) = self.world.topologies.get(name)
            && let Some(crew) = self.world.crews.get_mut(name)
        {
            crew.pending = None;
            let running = crew.assigned.iter().map(|launched| &launched.worker);
            if !entry.topology().is_whole_in(running) {
                crew.fall_short("its rollout stopped part of the way; the next round completes it");
            }
        }
    }

    pub(super) fn forget_old_rollouts(&mut self) {
        let finished = self.world.rollouts.values().rev().filter(|it| it.view.state.is_final());
        let old: Vec<u64> = finished.skip(FINISHED_KEPT).map(|rollout| rollout.view.id).collect();
        old.into_iter().for_each(|id| _ = self.world.rollouts.remove(&key_of(id)));
    }
}
