//! Takes a rollout on, phase by phase, as agents acknowledge what it has ordered.

use super::Edit;
use crate::api::{RolloutKind, RolloutState, WorkerState};
use crate::model::{NodeState, Time};
use crate::service::clock;
use crate::service::fleet::Fleet;
use crate::service::world::{Contact, Order, Ordered, World, key_of};
use crate::wording::counted;

/// What is known of the agents: their last words, and since when this server has been listening.
pub(in crate::service) type Hearing<'a> = (&'a Fleet, Time);

enum Answer {
    Done,
    Awaited,
    Failed(String),
}

impl Edit {
    /// Goes as far as it can without waiting. With no `hearing`, no agent has acknowledged
    /// anything.
    pub fn advance(&mut self, id: u64, hearing: Option<Hearing<'_>>) {
        while let Ok(rollout) = self.world.rollout(id)
            && rollout.view.state == RolloutState::Running
        {
            let (order, rest) = (rollout.order.as_ref(), rollout.resting_until);
            let (kind, next) = (rollout.view.kind, self.next_phase(id));
            // Nothing follows a round's last phase, so it need not wait for that.
            let awaited = order.filter(|_| next.is_some() || kind != RolloutKind::Round);
            match awaited.map_or(Answer::Done, |order| answer(&self.world, order, hearing)) {
                Answer::Awaited => return,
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
        let is_awaited = |stop| matches!(answer(&self.world, stop, hearing), Answer::Awaited);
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
                let (node, port) = (next.worker.node.clone(), next.worker.port);
                let launch = if next.starts() {
                    crew.start(next.worker, order.revision);
                    Some(order.revision)
                } else {
                    crew.stop(&node, port).map(|stopped| stopped.launch)
                };
                own.workers.extend(launch.map(|launch| Ordered {
                    topology: name.clone(),
                    node,
                    port,
                    launch,
                }));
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

fn answer(world: &World, order: &Order, hearing: Option<Hearing<'_>>) -> Answer {
    let mut awaited = None;
    for ordered in &order.workers {
        match answer_for(world, order, ordered, hearing.map(|(fleet, _)| fleet)) {
            Answer::Done => {}
            Answer::Awaited => awaited = Some(ordered),
            failed => return failed,
        }
    }
    let Some(Ordered { topology, node, port, .. }) = awaited else { return Answer::Done };
    let since = hearing.map_or(order.at, |(_, since)| since.max(order.at));
    if clock::now() < since + world.cluster.service().launch_timeout {
        return Answer::Awaited;
    }
    let verb = if order.starts() { "start" } else { "stop" };
    Answer::Failed(format!(
        "the worker of `{topology}` on {node}:{port} did not {verb} within launch_timeout"
    ))
}

fn answer_for(world: &World, order: &Order, ordered: &Ordered, fleet: Option<&Fleet>) -> Answer {
    let Ordered { topology, node, port, launch } = ordered;
    let cluster = &world.cluster;
    let is_dead = cluster.node_id(node).is_none_or(|id| cluster.node(id).state == NodeState::Dead);
    let heard = fleet.and_then(|fleet| fleet.last(node));
    let report = heard.as_ref().and_then(|heard| heard.worker(*port, *launch));
    let is_done = if order.starts() {
        let mut here = world.crews.get(topology).into_iter().flat_map(|crew| crew.on_node(node));
        if !here.any(|it| (it.worker.port, it.launch) == (*port, *launch)) {
            return Answer::Done;
        }
        if is_dead {
            return Answer::Failed(format!(
                "{node} was lost while `{topology}` was starting there"
            ));
        }
        report.is_some_and(|report| report.state == WorkerState::Running)
    } else {
        let knows = heard.as_ref().is_some_and(|heard| heard.heartbeat.revision >= order.revision);
        // One that was started and stopped in the same commit was never sent to its agent.
        is_dead || *launch == order.revision || (knows && report.is_none())
    };
    if is_done || world.contact(node) == Contact::NoAgent { Answer::Done } else { Answer::Awaited }
}
