//! Reading, cordoning and draining nodes.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::extract::{Asked, Body, Key, Why, Writer, invalid};
use super::{Routes, Shared};
use crate::api::*;
use crate::front::Caller;
use crate::model::{NodeId, NodeState};
use crate::service::hub::Hub;
use crate::service::views;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_nodes))
        .routes(routes!(get_node))
        .routes(routes!(cordon))
        .routes(routes!(drain))
        .routes(routes!(uncordon))
        .routes(routes!(resume_repair))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    rack: Option<String>,
}

/// List the nodes, by name
#[utoipa::path(
    get,
    path = "/v1/nodes",
    params(Paging, Filter),
    responses((status = 200, body = Page<NodeSummary>)),
)]
async fn list_nodes(
    State(hub): Shared,
    caller: Caller,
    Asked(paging): Asked<Paging>,
    Asked(Filter { rack }): Asked<Filter>,
) -> Result<Json<Page<NodeSummary>>, ApiError> {
    caller.may_read()?;
    let (world, shared) = (hub.world(), Arc::clone(&hub));
    let page = move || {
        let cluster = &world.cluster;
        let is_wanted = |&id: &NodeId| {
            paging.cursor.as_ref().is_none_or(|cursor| *cursor < cluster.node(id).name)
                && rack.as_ref().is_none_or(|rack| rack == cluster.rack(cluster.rack_of(id)).name())
        };
        let mut ids: Vec<NodeId> = cluster.node_ids().filter(is_wanted).collect();
        ids.sort_by_key(|&id| &cluster.node(id).name);
        let viewer = shared.viewing(&world);
        Ok(Json(paging.page(ids.into_iter().map(|id| viewer.node(id)), |node| node.name.clone())))
    };
    hub.side_work.chore(page).await
}

/// Show a node and its workers
#[utoipa::path(
    get,
    path = "/v1/nodes/{name}",
    params(("name" = String, Path)),
    responses((status = 200, body = NodeDetail)),
)]
async fn get_node(
    State(hub): Shared,
    caller: Caller,
    Key(name): Key<String>,
) -> Result<Json<NodeDetail>, ApiError> {
    caller.may_read()?;
    let world = hub.world();
    Ok(Json(hub.viewing(&world).node_detail(world.node_id(&name)?)))
}

/// Give nodes no more workers
#[utoipa::path(
    post,
    path = "/v1/cordon",
    params(Why),
    request_body = Places,
    responses((status = 200, body = Marked)),
)]
async fn cordon(State(hub): Shared, writer: Writer, body: Body) -> Result<Json<Marked>, ApiError> {
    mark(&hub, writer, body, NodeState::Cordoned).await
}

/// Move the workers off nodes, wave by wave, as they find somewhere to go
#[utoipa::path(
    post,
    path = "/v1/drain",
    params(Why),
    request_body = Places,
    responses((status = 200, body = Marked)),
)]
async fn drain(State(hub): Shared, writer: Writer, body: Body) -> Result<Json<Marked>, ApiError> {
    mark(&hub, writer, body, NodeState::Draining).await
}

/// End a cordon or a drain
#[utoipa::path(
    post,
    path = "/v1/uncordon",
    params(Why),
    request_body = Places,
    responses((status = 200, body = Marked)),
)]
async fn uncordon(
    State(hub): Shared,
    writer: Writer,
    body: Body,
) -> Result<Json<Marked>, ApiError> {
    mark(&hub, writer, body, NodeState::Active).await
}

async fn mark(
    hub: &Hub,
    Writer(caller, author): Writer,
    body: Body,
    mark: NodeState,
) -> Result<Json<Marked>, ApiError> {
    caller.may_administer()?;
    let Places { places } = body.json()?;
    if places.is_empty() {
        return Err(invalid("`places` is empty; name a node, a host or a rack"));
    }
    hub.desk
        .edit(author, move |edit| edit.mark(&places, mark).map(|nodes| Json(Marked { nodes })))
        .await
}

/// Accept that the nodes whose silence paused repair are lost, so that their workers move
#[utoipa::path(
    post,
    path = "/v1/repair/resume",
    params(Why),
    responses((status = 200, body = RepairResumed)),
)]
async fn resume_repair(
    State(hub): Shared,
    Writer(caller, author): Writer,
) -> Result<Json<RepairResumed>, ApiError> {
    caller.may_administer()?;
    let given_up = hub.desk.edit(author, |edit| Ok(edit.resume_repair())).await?;
    Ok(Json(RepairResumed { given_up, status: views::status(&hub) }))
}
