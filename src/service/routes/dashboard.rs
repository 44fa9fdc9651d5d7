//! The dashboard's page, files and views. They are for browsers, and no part of the API.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use serde::Deserialize;

use super::Shared;
use super::events::{Filter, page};
use super::extract::{Asked, Key};
use crate::api::{ApiError, ErrorCode, Event, Page, Paging};
use crate::front::Caller;
use crate::service::dashboard::draw;
use crate::service::hub::Hub;
use crate::web::dashboard::{POLICY, SHELL, asset};
use crate::web::{Address, View};

/// Heartbeats change no revision, so a view is drawn again this often whatever happens.
const REFRESH_SECONDS: f64 = 4.0;
const EVENTS_ON_A_PAGE: u32 = 100;
/// Of which a view picks a few.
const LATEST_EVENTS: u32 = 40;

pub(super) fn routes() -> Router<Arc<Hub>> {
    let guarded = async |response: Response| {
        ([(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "same-origin")], response)
    };
    Router::new()
        .route("/", get(async || Html(SHELL)))
        .route("/assets/{name}", get(file))
        .route("/dashboard", get(view))
        .route_layer(map_response(guarded))
}

async fn file(Key(name): Key<String>) -> Result<impl IntoResponse, ApiError> {
    let missing = || ApiError::new(ErrorCode::NotFound, "the dashboard has no such file");
    let (kind, text) = asset(&name).ok_or_else(missing)?;
    Ok(([(CONTENT_TYPE, kind)], text))
}

#[derive(Deserialize)]
struct Seen {
    /// The revision that the browser shows. The answer is held until there is another.
    after: Option<u64>,
}

async fn view(
    State(hub): Shared,
    caller: Caller,
    address: Result<Asked<Address>, ApiError>,
    Asked(Seen { after }): Asked<Seen>,
) -> Result<impl IntoResponse, ApiError> {
    caller.may_read()?;
    let address = address.map_or_else(|_| Address::of(View::Unknown), |Asked(address)| address);
    let mut worlds = hub.world.subscribe();
    hub.hold(Some(REFRESH_SECONDS), worlds.wait_for(|world| Some(world.revision) != after)).await;
    let (world, shared) = (hub.world(), Arc::clone(&hub));
    let (revision, events) = (world.revision, events_for(&hub, &address).await?);
    let is_search = address.view == View::Remedies;
    let work = move || draw(&shared, &world, &caller, &address, &events);
    let drawn = match is_search {
        true => hub.side_work.search(work).await?,
        false => hub.side_work.chore(work).await?,
    };
    Ok(([("rackwise-revision", revision.to_string())], Html(drawn.into_string())))
}

async fn events_for(hub: &Hub, address: &Address) -> Result<Page<Event>, ApiError> {
    let name = given(&address.name);
    match address.view {
        View::Racks => Ok(latest_events(hub, None).await),
        View::Node | View::Topology => Ok(latest_events(hub, name).await),
        View::Events => {
            let cursor = (address.id > 0).then(|| address.id.to_string());
            let paging = Paging { cursor, limit: Some(EVENTS_ON_A_PAGE) };
            page(hub, &paging, Filter { kind: given(&address.kind), subject: name }).await
        }
        _ => Ok(no_events()),
    }
}

/// The cluster matters most when the database is in trouble, so it is then drawn without these.
async fn latest_events(hub: &Hub, subject: Option<String>) -> Page<Event> {
    if hub.trouble.lock().store.is_some() {
        return no_events();
    }
    let latest = Paging { cursor: None, limit: Some(LATEST_EVENTS) };
    page(hub, &latest, Filter { kind: None, subject }).await.unwrap_or_else(|_| no_events())
}

fn no_events() -> Page<Event> {
    Page { items: Vec::new(), next: None }
}

fn given(text: &str) -> Option<String> {
    Some(text.to_owned()).filter(|text| !text.is_empty())
}
