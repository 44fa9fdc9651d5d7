//! Submitting, reading, scaling and killing topologies.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::extract::{Asked, Body, Key, Why, Writer, Written, invalid};
use super::{Routes, Shared};
use crate::api::*;
use crate::files;
use crate::front::Caller;
use crate::model::{Inventory, Status, Topology, Worker};
use crate::scheduler::SubmitError;
use crate::service::edit::Edit;
use crate::service::hub::Hub;
use crate::service::views;
use crate::service::world::{Definition, Source, World};

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_topologies))
        .routes(routes!(submit, get_topology, kill))
        .routes(routes!(cancel))
        .routes(routes!(scale))
        .routes(routes!(pin, unpin))
        .routes(routes!(source))
        .routes(routes!(explain))
        .routes(routes!(placement))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    owner: Option<String>,
    /// `placed`, `degraded` or `unplaced`.
    #[param(value_type = Option<String>)]
    status: Option<Status>,
}

/// List the topologies, by name
#[utoipa::path(
    get,
    path = "/v1/topologies",
    params(Paging, Filter),
    responses((status = 200, body = Page<TopologySummary>)),
)]
async fn list_topologies(
    State(hub): Shared,
    caller: Caller,
    Asked(paging): Asked<Paging>,
    Asked(Filter { owner, status }): Asked<Filter>,
) -> Result<Json<Page<TopologySummary>>, ApiError> {
    caller.may_read()?;
    let world = hub.world();
    let wanted = world.topologies.after(paging.cursor.as_deref()).filter(|entry| {
        owner.as_ref().is_none_or(|owner| *owner == entry.topology().spec().owner)
            && status.is_none_or(|status| {
                world.crews.get(entry.name()).is_some_and(|it| it.status == status)
            })
    });
    let viewer = hub.viewing(&world);
    Ok(Json(paging.page(wanted.map(|entry| viewer.topology(entry)), |it| it.name.clone())))
}

/// Submit or update a topology
///
/// The answer comes once it is durable, and usually before it is placed. The same topology again
/// changes nothing.
#[utoipa::path(
    put, path = "/v1/topologies/{name}", params(("name" = String, Path), Why),
    request_body(content((String = "application/toml"), (Object = "application/json"))),
    responses((status = 201, body = TopologyDetail, description = "New"),
        (status = 200, body = TopologyDetail, description = "Known already")),
)]
async fn submit(
    State(hub): Shared,
    Writer(caller, author): Writer,
    Key(name): Key<String>,
    headers: HeaderMap,
    Body(body): Body,
) -> Result<(StatusCode, Json<TopologyDetail>), ApiError> {
    caller.may_operate()?;
    hub.leading_since()?;
    let (kind, world, reader) = (source_kind(&headers)?, hub.world(), caller.clone());
    let read = move || {
        let source = kind(files::decode_text(&name, &body)?.into());
        let (definition, warnings) =
            Definition::read(&name, source, Some(&Inventory::of(&world.cluster)))?;
        let given = definition.topology.name();
        if given != name {
            return Err(invalid(format!(
                "the path names `{name}`, but the topology is `{given}`; make them agree"
            )));
        }
        world.check_rights(&reader, &definition.topology)?;
        check_fit(&world, &definition.topology)?;
        Ok((name, definition, warnings.blocks(false)))
    };
    let (name, definition, warnings) = hub.side_work.chore(read).await?;
    let shared = Arc::clone(&hub);
    let change = move |edit: &mut Edit| {
        let status =
            if edit.submit(&caller, definition)? { StatusCode::CREATED } else { StatusCode::OK };
        let detail = shared.viewing(&edit.world).topology_detail(&name)?;
        Ok((status, Json(TopologyDetail { warnings, ..detail })))
    };
    hub.desk.edit(author, change).await
}

fn source_kind(headers: &HeaderMap) -> Result<fn(Arc<str>) -> Source, ApiError> {
    let given = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    match given.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
        "application/toml" | "application/x-toml" | "text/toml" | "text/x-toml" => Ok(Source::Toml),
        "application/json" => Ok(Source::Json),
        _ => Err(ApiError::new(
            ErrorCode::UnsupportedType,
            "say what the body is, with `Content-Type: application/toml` or `application/json`",
        )),
    }
}

/// Refuses what could not start even on an empty cluster, unless that very topology is held.
fn check_fit(world: &World, topology: &Arc<Topology>) -> Result<(), ApiError> {
    if world.topologies.get(topology.name()).is_some_and(|entry| entry.topology() == topology) {
        return Ok(());
    }
    world.submit_check().check(topology).map_err(|error| {
        let refusal = ApiError::new(
            ErrorCode::NeverFits,
            format!("`{}` is refused: {error}", topology.name()),
        );
        match &error {
            SubmitError::NeverFits(data) => refusal.with_details(data),
            SubmitError::Held(data) => refusal.with_details(data),
        }
    })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wait {
    /// Hold the answer until a round has seen the topology, for at most this many seconds (up to
    /// 25).
    wait: Option<f64>,
}

/// Show a topology and its workers
#[utoipa::path(
    get,
    path = "/v1/topologies/{name}",
    params(("name" = String, Path), Wait),
    responses((status = 200, body = TopologyDetail)),
)]
async fn get_topology(
    State(hub): Shared,
    caller: Caller,
    Key(name): Key<String>,
    Asked(Wait { wait }): Asked<Wait>,
) -> Result<Json<TopologyDetail>, ApiError> {
    caller.may_read()?;
    let mut worlds = hub.world.subscribe();
    let is_seen =
        |world: &Arc<World>| world.topologies.get(&name).is_none_or(|it| world.is_scheduled(it));
    hub.hold(wait, async { worlds.wait_for(is_seen).await.is_ok() }).await;
    hub.viewing(&hub.world()).topology_detail(&name).map(Json)
}

/// Kill a topology, whether it runs or waits
#[utoipa::path(
    delete,
    path = "/v1/topologies/{name}",
    params(("name" = String, Path), Why),
    responses((status = 200, body = TopologySummary)),
)]
async fn kill(
    State(hub): Shared,
    writer: Writer,
    Key(name): Key<String>,
) -> Result<Json<TopologySummary>, ApiError> {
    remove(hub, writer, name, Edit::kill).await
}

/// Withdraw a topology that waits; one that runs is refused
#[utoipa::path(
    post,
    path = "/v1/topologies/{name}/cancel",
    params(("name" = String, Path), Why),
    responses((status = 200, body = TopologySummary)),
)]
async fn cancel(
    State(hub): Shared,
    writer: Writer,
    Key(name): Key<String>,
) -> Result<Json<TopologySummary>, ApiError> {
    remove(hub, writer, name, Edit::cancel).await
}

async fn remove(
    hub: Arc<Hub>,
    Writer(caller, author): Writer,
    name: String,
    removal: fn(&mut Edit, &Caller, &str) -> Result<(), ApiError>,
) -> Result<Json<TopologySummary>, ApiError> {
    let shared = Arc::clone(&hub);
    let change = move |edit: &mut Edit| {
        let summary = shared.viewing(&edit.world).topology(edit.world.entry_of(&caller, &name)?);
        removal(edit, &caller, &name).map(|()| Json(summary))
    };
    hub.desk.edit(author, change).await
}

/// Change how many executors components have
#[utoipa::path(
    post,
    path = "/v1/topologies/{name}/scale",
    params(("name" = String, Path), Why),
    request_body = Scale,
    responses((status = 200, body = TopologyDetail)),
)]
async fn scale(
    State(hub): Shared,
    writer: Writer,
    Key(name): Key<String>,
    body: Body,
) -> Result<Json<TopologyDetail>, ApiError> {
    hub.leading_since()?;
    let (world, Scale { parallelism }) = (hub.world(), body.json()?);
    let scaled = world.entry_of(&writer.0, &name)?.definition.scaled(&parallelism)?;
    hub.side_work.chore(move || check_fit(&world, &scaled.topology)).await?;
    alter(hub, writer, name, move |edit, caller, name| edit.scale(caller, name, &parallelism)).await
}

/// Keep rebalances off a topology
#[utoipa::path(
    put,
    path = "/v1/topologies/{name}/pin",
    params(("name" = String, Path), Why),
    responses((status = 200, body = TopologyDetail)),
)]
async fn pin(
    State(hub): Shared,
    writer: Writer,
    Key(name): Key<String>,
) -> Result<Json<TopologyDetail>, ApiError> {
    alter(hub, writer, name, |edit, caller, name| edit.pin(caller, name, true)).await
}

/// Let rebalances move a topology again
#[utoipa::path(
    delete,
    path = "/v1/topologies/{name}/pin",
    params(("name" = String, Path), Why),
    responses((status = 200, body = TopologyDetail)),
)]
async fn unpin(
    State(hub): Shared,
    writer: Writer,
    Key(name): Key<String>,
) -> Result<Json<TopologyDetail>, ApiError> {
    alter(hub, writer, name, |edit, caller, name| edit.pin(caller, name, false)).await
}

async fn alter(
    hub: Arc<Hub>,
    Writer(caller, author): Writer,
    name: String,
    alteration: impl FnOnce(&mut Edit, &Caller, &str) -> Result<(), ApiError> + Send + 'static,
) -> Result<Json<TopologyDetail>, ApiError> {
    let shared = Arc::clone(&hub);
    let change = move |edit: &mut Edit| {
        alteration(edit, &caller, &name)?;
        shared.viewing(&edit.world).topology_detail(&name).map(Json)
    };
    hub.desk.edit(author, change).await
}

/// Give a topology's file as it was submitted, before any scaling
#[utoipa::path(
    get,
    path = "/v1/topologies/{name}/source",
    params(("name" = String, Path)),
    responses((status = 200, content((String = "application/toml"), (Object = "application/json")))),
)]
async fn source(
    State(hub): Shared,
    caller: Caller,
    Key(name): Key<String>,
) -> Result<impl IntoResponse, ApiError> {
    caller.may_read()?;
    Ok(match &hub.world().entry(&name)?.definition.recipe.source {
        Source::Toml(text) => ([(CONTENT_TYPE, "application/toml")], text.to_string()),
        Source::Json(text) => ([(CONTENT_TYPE, "application/json")], text.to_string()),
    })
}

/// Say why a topology is where it is, or why it waits and what would place it
#[utoipa::path(
    get,
    path = "/v1/topologies/{name}/explanation",
    params(("name" = String, Path)),
    responses((status = 200, body = Object)),
)]
async fn explain(
    State(hub): Shared,
    caller: Caller,
    Key(name): Key<String>,
) -> Result<Written, ApiError> {
    caller.may_read()?;
    let (world, shared) = (hub.world(), Arc::clone(&hub));
    let answer = move || Written::new(&views::explanation(&shared, &world, &name)?);
    hub.side_work.search(answer).await
}

#[derive(Serialize)]
struct PlacementView<'a> {
    revision: u64,
    topologies: Vec<PlacedView<'a>>,
}

#[derive(Serialize)]
struct PlacedView<'a> {
    name: &'a str,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    workers: Vec<&'a Worker>,
}

/// Give the placement JSON: where everything runs once any pending steps are taken
#[utoipa::path(get, path = "/v1/placement", responses((status = 200, body = Object)))]
async fn placement(State(hub): Shared, caller: Caller) -> Result<Written, ApiError> {
    caller.may_read()?;
    let world = hub.world();
    let answer = move || {
        let topologies = world.crews.iter().map(|(name, crew)| PlacedView {
            name,
            status: crew.status,
            reason: crew.reason.as_deref(),
            workers: crew.planned(),
        });
        Written::new(&PlacementView { revision: world.revision, topologies: topologies.collect() })
    };
    hub.side_work.chore(answer).await
}
