//! The service as a whole: status, shares, health and metrics.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde_json::json;
use utoipa_axum::routes;

use super::extract::{Asked, Written};
use super::{Routes, Shared};
use crate::api::*;
use crate::front::Caller;
use crate::scheduler::questions::present_shares;
use crate::service::hub::Standing;
use crate::service::{clock, views};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(status))
        .routes(routes!(shares))
        .routes(routes!(health))
        .routes(routes!(readiness))
        .routes(routes!(metrics))
}

/// Show the service at a glance
#[utoipa::path(get, path = "/v1/status", responses((status = 200, body = ServiceStatus)))]
async fn status(State(hub): Shared, caller: Caller) -> Result<Json<ServiceStatus>, ApiError> {
    caller.may_read()?;
    Ok(Json(views::status(&hub)))
}

/// Show each owner's guarantee, fair share, use and demand
#[utoipa::path(get, path = "/v1/shares", responses((status = 200, body = Object)))]
async fn shares(State(hub): Shared, caller: Caller) -> Result<Written, ApiError> {
    caller.may_read()?;
    let shared = Arc::clone(&hub);
    let answer = move || {
        let snapshot = shared.snapshot(&shared.world(), clock::now());
        Written::new(&json!({ "owners": present_shares(&snapshot, shared.options.seed) }))
    };
    hub.side_work.chore(answer).await
}

/// Say that the process is alive
#[utoipa::path(get, path = "/healthz", security(()), responses((status = 200, body = String)))]
async fn health() -> &'static str {
    "ok\n"
}

#[derive(serde::Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Wanted {
    /// Count only the leader as ready, for a load balancer that sends writes.
    #[serde(default)]
    leader: bool,
}

/// Say that this server is in touch with its store, and is not stopping
#[utoipa::path(
    get,
    path = "/readyz",
    params(Wanted),
    security(()),
    responses((status = 200, body = String)),
)]
async fn readiness(
    State(hub): Shared,
    Asked(wanted): Asked<Wanted>,
) -> Result<&'static str, ApiError> {
    let is_ready = *hub.standing.borrow() != Standing::Unknown && !*hub.closing.borrow();
    if !is_ready {
        return Err(ApiError::new(ErrorCode::Unavailable, "not ready; see /v1/status"));
    }
    if wanted.leader && hub.leading_since().is_err() {
        return Err(ApiError::new(ErrorCode::NotLeader, "this server stands by"));
    }
    Ok("ready\n")
}

/// Give the metrics, for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String)))]
async fn metrics(State(hub): Shared, caller: Caller) -> Result<impl IntoResponse, ApiError> {
    caller.may_read()?;
    let text = hub.metrics.render(&views::status(&hub)).map_err(|_| ApiError::bug())?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
