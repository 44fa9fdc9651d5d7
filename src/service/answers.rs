//! Whether agents have done what they were ordered to.

use super::clock;
use super::fleet::Fleet;
use super::world::{Contact, Order, Ordered, Rollout, World};
use crate::api::{Awaited, AwaitedStep, RolloutState, WorkerState};
use crate::model::{NodeState, Time};

/// What is known of the agents: their last words, and since when this server has been listening.
pub(super) type Hearing<'a> = (&'a Fleet, Time);

pub(super) enum Answer {
    Done,
    Pending(Awaited),
    Failed(String),
}

impl Answer {
    pub fn pending(self) -> Option<Awaited> {
        if let Self::Pending(awaited) = self { Some(awaited) } else { None }
    }
}

/// With no `hearing`, no agent has acknowledged anything.
pub(super) fn answer(world: &World, order: &Order, hearing: Option<Hearing<'_>>) -> Answer {
    let (mut first, mut workers) = (None, 0);
    for ordered in &order.workers {
        match is_done(world, order, ordered, hearing.map(|(fleet, _)| fleet)) {
            Ok(true) => {}
            Ok(false) => (first, workers) = (first.or(Some(ordered)), workers + 1),
            Err(why) => return Answer::Failed(why),
        }
    }
    let Some(Ordered { topology, node, port, .. }) = first.cloned() else { return Answer::Done };
    let step = if order.starts() { AwaitedStep::Start } else { AwaitedStep::Stop };
    let since = hearing.map_or(order.at, |(_, since)| since.max(order.at));
    if clock::now() < since + world.cluster.service().launch_timeout {
        return Answer::Pending(Awaited { step, topology, node, port, workers });
    }
    Answer::Failed(format!(
        "the worker of `{topology}` on {node}:{port} did not {step} within launch_timeout"
    ))
}

/// What holds a rollout up: its own last order, or else earlier stops of what it is to start.
pub(super) fn awaited(world: &World, rollout: &Rollout, hearing: Hearing<'_>) -> Option<Awaited> {
    if rollout.view.state != RolloutState::Running {
        return None;
    }
    let crews = world.crews_of(rollout.view.id).map(|(_, crew)| crew);
    let starting = crews.filter(|crew| crew.moves().first().is_some_and(|next| next.starts()));
    let mut orders = rollout.order.iter().chain(starting.flat_map(|crew| &crew.leaving));
    orders.find_map(|order| answer(world, order, Some(hearing)).pending())
}

/// The error says why it never will be.
fn is_done(
    world: &World,
    order: &Order,
    Ordered { topology, node, port, launch }: &Ordered,
    fleet: Option<&Fleet>,
) -> Result<bool, String> {
    let cluster = &world.cluster;
    let is_dead = cluster.node_id(node).is_none_or(|id| cluster.node(id).state == NodeState::Dead);
    let heard = fleet.and_then(|fleet| fleet.last(node));
    let report = heard.as_ref().and_then(|heard| heard.worker(*port, *launch));
    let is_acknowledged = if order.starts() {
        let mut here = world.crews.get(topology).into_iter().flat_map(|crew| crew.on_node(node));
        if !here.any(|it| (it.worker.port, it.launch) == (*port, *launch)) {
            return Ok(true);
        }
        if is_dead {
            return Err(format!("{node} was lost while `{topology}` was starting there"));
        }
        report.is_some_and(|report| report.state == WorkerState::Running)
    } else {
        let knows = heard.as_ref().is_some_and(|heard| heard.heartbeat.revision >= order.revision);
        // One that was started and stopped in the same commit was never sent to its agent.
        is_dead || *launch == order.revision || (knows && report.is_none())
    };
    Ok(is_acknowledged || world.contact(node) == Contact::NoAgent)
}
