//! Rebalances, and the other changes that go wave by wave.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use utoipa_axum::routes;

use super::extract::{Asked, Body, Key, Why, Writer};
use super::{Routes, Shared};
use crate::api::*;
use crate::front::Caller;
use crate::service::edit::Edit;
use crate::service::hub::Hub;
use crate::service::views;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(rebalance))
        .routes(routes!(list_rollouts))
        .routes(routes!(get_rollout))
        .routes(routes!(pause_rollout))
        .routes(routes!(resume_rollout))
        .routes(routes!(cancel_rollout))
        .routes(routes!(pause_nightly))
        .routes(routes!(resume_nightly))
}

/// Rebalance now, without a dry run
#[utoipa::path(
    post,
    path = "/v1/rebalance",
    params(Why),
    request_body = RebalanceRequest,
    responses((status = 202, body = RolloutView)),
)]
async fn rebalance(
    State(hub): Shared,
    Writer(caller, author): Writer,
    body: Body,
) -> Result<(StatusCode, Json<RolloutView>), ApiError> {
    caller.may_administer()?;
    let request: RebalanceRequest = body.json()?;
    request.check()?;
    let change = move |edit: &mut Edit| {
        let id = edit.request_rebalance(RolloutKind::Rebalance, request)?;
        Ok((StatusCode::ACCEPTED, Json(edit.world.rollout(id)?.view.clone())))
    };
    hub.desk.edit(author, change).await
}

/// List the rollouts, newest first
#[utoipa::path(
    get,
    path = "/v1/rollouts",
    params(Paging),
    responses((status = 200, body = Page<RolloutView>)),
)]
async fn list_rollouts(
    State(hub): Shared,
    caller: Caller,
    Asked(paging): Asked<Paging>,
) -> Result<Json<Page<RolloutView>>, ApiError> {
    caller.may_read()?;
    let (world, before) = (hub.world(), paging.numbered_cursor()?);
    let older = world.rollouts.values().rev().filter(|it| before.is_none_or(|id| it.view.id < id));
    let views = older.map(|rollout| views::rollout(&hub, &world, rollout));
    Ok(Json(paging.page(views, |view| view.id.to_string())))
}

/// Show how far a rollout has come
#[utoipa::path(
    get,
    path = "/v1/rollouts/{id}",
    params(("id" = u64, Path)),
    responses((status = 200, body = RolloutView)),
)]
async fn get_rollout(
    State(hub): Shared,
    caller: Caller,
    Key(id): Key<u64>,
) -> Result<Json<RolloutView>, ApiError> {
    caller.may_read()?;
    let world = hub.world();
    Ok(Json(views::rollout(&hub, &world, world.rollout(id)?)))
}

/// Pause a rebalance
#[utoipa::path(
    post,
    path = "/v1/rollouts/{id}/pause",
    params(("id" = u64, Path), Why),
    responses((status = 200, body = RolloutView)),
)]
async fn pause_rollout(
    State(hub): Shared,
    writer: Writer,
    Key(id): Key<u64>,
) -> Result<Json<RolloutView>, ApiError> {
    steer(&hub, writer, id, RolloutState::Paused).await
}

/// Go on with a paused or halted rebalance, within the restarts that it has left
#[utoipa::path(
    post,
    path = "/v1/rollouts/{id}/resume",
    params(("id" = u64, Path), Why),
    responses((status = 200, body = RolloutView)),
)]
async fn resume_rollout(
    State(hub): Shared,
    writer: Writer,
    Key(id): Key<u64>,
) -> Result<Json<RolloutView>, ApiError> {
    steer(&hub, writer, id, RolloutState::Planning).await
}

/// End a rebalance where it is
#[utoipa::path(
    post,
    path = "/v1/rollouts/{id}/cancel",
    params(("id" = u64, Path), Why),
    responses((status = 200, body = RolloutView)),
)]
async fn cancel_rollout(
    State(hub): Shared,
    writer: Writer,
    Key(id): Key<u64>,
) -> Result<Json<RolloutView>, ApiError> {
    steer(&hub, writer, id, RolloutState::Cancelled).await
}

async fn steer(
    hub: &Hub,
    Writer(caller, author): Writer,
    id: u64,
    wanted: RolloutState,
) -> Result<Json<RolloutView>, ApiError> {
    caller.may_administer()?;
    let change = move |edit: &mut Edit| {
        edit.steer_rollout(id, wanted)?;
        Ok(Json(edit.world.rollout(id)?.view.clone()))
    };
    hub.desk.edit(author, change).await
}

/// Skip the nightly rebalances from now on, and pause one that is under way
#[utoipa::path(
    post,
    path = "/v1/nightly/pause",
    params(Why),
    responses((status = 200, body = NightlyStatus)),
)]
async fn pause_nightly(
    State(hub): Shared,
    writer: Writer,
) -> Result<Json<NightlyStatus>, ApiError> {
    set_nightly(&hub, writer, true).await
}

/// Follow the nightly schedule again, and go on with a paused nightly rebalance
#[utoipa::path(
    post,
    path = "/v1/nightly/resume",
    params(Why),
    responses((status = 200, body = NightlyStatus)),
)]
async fn resume_nightly(
    State(hub): Shared,
    writer: Writer,
) -> Result<Json<NightlyStatus>, ApiError> {
    set_nightly(&hub, writer, false).await
}

async fn set_nightly(
    hub: &Hub,
    Writer(caller, author): Writer,
    paused: bool,
) -> Result<Json<NightlyStatus>, ApiError> {
    caller.may_administer()?;
    let change = move |edit: &mut Edit| {
        edit.pause_nightly(paused)?;
        let unscheduled = "the cluster file has no nightly rebalance; give it a [rebalance] table";
        views::nightly(&edit.world)
            .map(Json)
            .ok_or_else(|| ApiError::new(ErrorCode::Conflict, unscheduled))
    };
    hub.desk.edit(author, change).await
}
