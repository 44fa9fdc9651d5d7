//! Heartbeats and assignments. Neither touches the store.

use std::pin::pin;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::extract::{Asked, Body, Key, Why, Writer, invalid};
use super::{Routes, Shared};
use crate::api::*;
use crate::files::printable;
use crate::front::Caller;
use crate::model::Amount;
use crate::service::edit::Edit;
use crate::service::fleet::{Heard, News};
use crate::service::world::Contact;
use crate::service::{clock, views};

/// The most workers or ports in a heartbeat, which is held in memory.
const MAX_SLOTS: usize = 8192;
/// What is kept of a worker's error, in characters.
const MAX_ERROR: usize = 500;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(heartbeat))
        .routes(routes!(assignments))
        .routes(routes!(forget_agent))
}

/// Say that a node is alive, what it uses, and how its workers are
#[utoipa::path(
    post,
    path = "/v1/agents/{node}/heartbeat",
    params(("node" = String, Path)),
    request_body = Heartbeat,
    responses((status = 200, body = HeartbeatAnswer)),
)]
async fn heartbeat(
    State(hub): Shared,
    caller: Caller,
    Key(node): Key<String>,
    body: Body,
) -> Result<Json<HeartbeatAnswer>, ApiError> {
    caller.may_speak_for(&node)?;
    hub.leading_since()?;
    let world = hub.world();
    world.node_id(&node)?;
    let heartbeat = checked(body.json()?)?;
    let news = hub.fleet.hear(&node, Heard { at: clock::now(), heartbeat });
    if news == News::Failure {
        hub.planner.call_to_listen();
    }
    if news != News::None || world.contact(&node) != Contact::Heard {
        hub.monitor.notify_one();
    }
    let heartbeat_every_ms = world.cluster.service().heartbeat_every.as_millis() as u64;
    Ok(Json(HeartbeatAnswer { revision: world.revision_of(&node), heartbeat_every_ms }))
}

fn checked(mut heartbeat: Heartbeat) -> Result<Heartbeat, ApiError> {
    let Heartbeat { ports, used, workers, .. } = &mut heartbeat;
    if workers.len().max(ports.as_ref().map_or(0, |ports| ports.len())) > MAX_SLOTS {
        return Err(invalid(format!("a heartbeat may list at most {MAX_SLOTS} workers or ports")));
    }
    if ports.as_ref().is_some_and(|ports| ports.contains(&0)) {
        return Err(invalid("0 is no port; give ports from 1 to 65535"));
    }
    let usages = used.iter().chain(workers.iter().filter_map(|worker| worker.used.as_ref()));
    if usages.flat_map(|it| [it.cpu, it.memory_mb]).any(|amount| Amount::from_f64(amount).is_none())
    {
        return Err(invalid(
            "`used` is negative or too large; give CPU in points and memory in MB",
        ));
    }
    for error in workers.iter_mut().filter_map(|worker| worker.error.as_mut()) {
        *error = printable(error, MAX_ERROR);
    }
    Ok(heartbeat)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Poll {
    /// The revision that the agent holds.
    #[serde(default)]
    after: u64,
    /// Hold the answer until the revision is higher, for at most this many seconds (up to 25).
    wait: Option<f64>,
}

/// Give every worker that a node should run
#[utoipa::path(
    get,
    path = "/v1/agents/{node}/assignments",
    params(("node" = String, Path), Poll),
    responses((status = 200, body = Assignments)),
)]
async fn assignments(
    State(hub): Shared,
    caller: Caller,
    Key(node): Key<String>,
    Asked(Poll { after, wait }): Asked<Poll>,
) -> Result<Json<Assignments>, ApiError> {
    caller.may_speak_for(&node)?;
    let mut standing = hub.standing.subscribe();
    hub.leading_since()?;
    // A node that has left the cluster file is still told to stop what it was running.
    if hub.world().nodes.get(&node).is_none() {
        hub.world().node_id(&node)?;
    }
    let bell = hub.fleet.bell(&node);
    let news = async {
        loop {
            let mut rung = pin!(bell.notified());
            rung.as_mut().enable();
            if hub.world().revision_of(&node) > after {
                return;
            }
            tokio::select! { () = rung => {}, _ = standing.changed() => return }
        }
    };
    hub.hold(wait, news).await;
    hub.leading_since()?;
    Ok(Json(views::assignments(&hub.world(), &node)))
}

/// Count a node as alive without an agent, until one speaks for it again
///
/// `nodes` is empty if it had no agent.
#[utoipa::path(
    delete,
    path = "/v1/agents/{node}",
    params(("node" = String, Path), Why),
    responses((status = 200, body = Marked)),
)]
async fn forget_agent(
    State(hub): Shared,
    Writer(caller, author): Writer,
    Key(node): Key<String>,
) -> Result<Json<Marked>, ApiError> {
    caller.may_administer()?;
    let shared = Arc::clone(&hub);
    let change = move |edit: &mut Edit| {
        edit.world.node_id(&node)?;
        shared.fleet.forget_node(&node);
        let nodes = if edit.forget_agent(&node) { vec![node] } else { Vec::new() };
        Ok(Json(Marked { nodes }))
    };
    hub.desk.edit(author, change).await
}
