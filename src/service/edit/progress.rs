//! Takes a rollout on, phase by phase, as agents acknowledge what it has ordered.

use super::Edit;
use crate::api::{RolloutKind, RolloutState};
use crate::service::answers::{Answer, Hearing, answer};
use crate::service::clock;
use crate::service::world::{Order, key_of};
use crate::wording::counted;

impl Edit {
    /// Goes as far as it can without waiting.
    pub fn advance(&mut self, id: u64, hearing: Option<Hearing<'_>>) {
        while let Ok(rollout) = self.world.rollout(id)
            && rollout.view.state == RolloutState::Running
        {
            let (order, rest) = (rollout.order.as_ref(), rollout.resting_until);
            let (kind, next) = (rollout.view.kind, self.next_phase(id));
            // Nothing follows a round's last phase, so it need not wait for that.
            let awaited = order.filter(|_| next.is_some() || kind != RolloutKind::Round);
            match awaited.map_or(Answer::Done, |order| answer(&self.world, order, hearing)) {
                Answer::Pending(_) => return,
                Answer::Failed(why) => return self.stop_rollout(id, RolloutState::Halted, &why),
                Answer::Done => {}
            }
            match (order.map(|order| order.phase), next) {
                (_, None) => return self.complete(id),
                (Some(last), Some(next)) if last / 2 < next / 2 => self.end_wave(id, next / 2),
                _ if rest.is_some_and(|until| clock::now() < until) => return,
                (_, Some(next)) => match self.ready_for(id, next, hearing) {
                    ready if ready.is_empty() => return,
                    ready => self.order(id, next, ready),
                },
            }
        }
    }

    fn next_phase(&self, id: u64) -> Option<usize> {
        self.world.crews_of(id).filter_map(|(_, crew)| Some(crew.moves().first()?.phase)).min()
    }

    /// The topologies that can make their moves of this phase. One that has a worker still exiting,
    /// and not yet overdue, starts none; the others need not wait for it.
    fn ready_for(&self, id: u64, phase: usize, hearing: Option<Hearing<'_>>) -> Vec<String> {
        let is_awaited = |stop| answer(&self.world, stop, hearing).pending().is_some();
        let ready = self.world.crews_of(id).filter(|(_, crew)| {
            let next = crew.moves().first().filter(|it| it.phase == phase);
            next.is_some_and(|next| !(next.starts() && crew.leaving.iter().any(is_awaited)))
        });
        ready.map(|(name, _)| name.clone()).collect()
    }

    /// Makes some topologies' moves of one phase, which changes what agents are assigned.
    fn order(&mut self, id: u64, phase: usize, due: Vec<String>) {
        let mut order =
            Order { phase, revision: self.revision(), at: clock::now(), workers: Vec::new() };
        for name in &due {
            let Some(crew) = self.world.crews.get_mut(name) else { continue };
            let Some(mut pending) = crew.pending.take() else { continue };
            let count = pending.moves.partition_point(|it| it.phase == phase);
            let mut own = Order { workers: Vec::new(), ..order };
            for next in pending.moves.drain(..count) {
                own.workers.extend(match next.starts() {
                    true => Some(crew.start(next.worker, order.revision).ordered(name)),
                    false => {
                        crew.stop(&next.worker.node, next.worker.port).map(|it| it.ordered(name))
                    }
                });
            }
            crew.pending = Some(pending).filter(|pending| !pending.moves.is_empty());
            order.workers.extend_from_slice(&own.workers);
            if order.starts() {
                crew.leaving.clear();
            } else {
                crew.leaving.push(own);
            }
        }
        let Some(rollout) = self.world.rollouts.get_mut(&key_of(id)) else { return };
        if !order.starts() {
            rollout.view.restarts_done += order.workers.len();
            rollout.moved.extend(due);
        }
        (rollout.order, rollout.resting_until) = (Some(order), None);
    }

    fn end_wave(&mut self, id: u64, waves: usize) {
        let pause = self.world.cluster.service().wave_pause;
        let Some(rollout) = self.world.rollouts.get_mut(&key_of(id)) else { return };
        let view = &mut rollout.view;
        view.waves_done = rollout.earlier_waves + waves;
        rollout.order = None;
        rollout.resting_until = view.rebalance.as_ref().map(|_| clock::now() + pause);
        let message = format!("wave {} of {} is done", view.waves_done, view.waves);
        self.note("wave_done", id, message);
    }

    fn complete(&mut self, id: u64) {
        let revision = self.revision();
        let Some(rollout) = self.world.rollouts.get_mut(&key_of(id)) else { return };
        let view = &mut rollout.view;
        (view.state, view.waves_done, view.restarts) =
            (RolloutState::Done, view.waves, view.restarts_done);
        (rollout.topologies, rollout.moved, rollout.order) = Default::default();
        // A round that is over at once, as most are, is not worth a place in the list.
        if view.kind == RolloutKind::Round && rollout.planned_in == revision && view.waves == 1 {
            self.world.rollouts.remove(&key_of(id));
            if self.world.general.last_rollout == id {
                self.world.general_mut().last_rollout -= 1;
            }
            return;
        }
        let (restarts, waves) =
            (counted(view.restarts_done, "restart"), counted(view.waves, "wave"));
        self.note("rollout_done", id, format!("{restarts} in {waves}"));
        self.forget_old_rollouts();
    }
}
