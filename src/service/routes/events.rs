//! The history, in pages or as a stream.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{self, KeepAlive, Sse};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::extract::Asked;
use super::{Routes, Shared};
use crate::api::*;
use crate::front::Caller;
use crate::service::hub::Hub;
use crate::store::{EventQuery, StoredEvent};

/// How many events a stream reads from the store at once.
const STREAM_BATCH: u32 = 500;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_events))
        .routes(routes!(stream_events))
        .routes(routes!(list_rounds))
}

#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Filter {
    pub kind: Option<String>,
    pub subject: Option<String>,
}

/// List the events, newest first
#[utoipa::path(
    get,
    path = "/v1/events",
    params(Paging, Filter),
    responses((status = 200, body = Page<Event>)),
)]
async fn list_events(
    State(hub): Shared,
    caller: Caller,
    Asked(paging): Asked<Paging>,
    Asked(filter): Asked<Filter>,
) -> Result<Json<Page<Event>>, ApiError> {
    caller.may_read()?;
    page(&hub, &paging, filter).await.map(Json)
}

pub(super) async fn page(
    hub: &Hub,
    paging: &Paging,
    Filter { kind, subject }: Filter,
) -> Result<Page<Event>, ApiError> {
    let (before, limit) = (paging.numbered_cursor()?, paging.limit() as u32 + 1);
    let events =
        read(hub, &EventQuery { before, kind, subject, limit, newest_first: true, after: None })
            .await?;
    Ok(paging.page(events.into_iter(), |event| event.id.to_string()))
}

/// List the rounds that changed something, newest first; `details` is each one's report
#[utoipa::path(
    get,
    path = "/v1/rounds",
    params(Paging),
    responses((status = 200, body = Page<Event>)),
)]
async fn list_rounds(
    hub: Shared,
    caller: Caller,
    paging: Asked<Paging>,
) -> Result<Json<Page<Event>>, ApiError> {
    list_events(
        hub,
        caller,
        paging,
        Asked(Filter { kind: Some("round".to_owned()), subject: None }),
    )
    .await
}

async fn read(hub: &Hub, query: &EventQuery) -> Result<Vec<Event>, ApiError> {
    let decode = |StoredEvent { id, body }| {
        serde_json::from_str(&body).map(|event| Event { id, ..event }).map_err(|_| ApiError::bug())
    };
    hub.store.events(query).await?.into_iter().map(decode).collect()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Start {
    /// The id of the last event that was seen. Without it, or Last-Event-ID, only new ones come.
    after: Option<u64>,
}

/// Follow the events, as server-sent events
#[utoipa::path(
    get,
    path = "/v1/events/stream",
    params(Start, Filter),
    responses((status = 200, body = Event, content_type = "text/event-stream")),
)]
async fn stream_events(
    State(hub): Shared,
    caller: Caller,
    Asked(Start { after }): Asked<Start>,
    Asked(filter): Asked<Filter>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, ApiError> {
    caller.may_read()?;
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.trim().parse().ok());
    let read_to = resumed.or(after).unwrap_or_else(|| hub.world().last_event);
    let follower = Follower { hub, filter, read_to, ready: VecDeque::new() };
    let stream = futures_util::stream::unfold(follower, async |mut follower| {
        let event = follower.next().await?;
        Some((sse::Event::default().id(event.id.to_string()).json_data(&event), follower))
    });
    // Without this, nginx holds the events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], Sse::new(stream).keep_alive(KeepAlive::default())))
}

/// Reads from the store at the client's pace, so a slow one misses nothing and holds nothing up.
struct Follower {
    hub: Arc<Hub>,
    filter: Filter,
    read_to: u64,
    ready: VecDeque<Event>,
}

impl Follower {
    /// `None` ends the stream, which the client can take up again where it was.
    async fn next(&mut self) -> Option<Event> {
        let mut worlds = self.hub.world.subscribe();
        while self.ready.is_empty() {
            let news = async {
                Some(worlds.wait_for(|it| it.last_event > self.read_to).await.ok()?.last_event)
            };
            let latest = tokio::select! {
                biased;
                () = self.hub.closed() => return None,
                latest = news => latest?,
            };
            let (Filter { kind, subject }, after) = (self.filter.clone(), Some(self.read_to));
            let query =
                EventQuery { after, kind, subject, limit: STREAM_BATCH, ..EventQuery::default() };
            self.ready = read(&self.hub, &query).await.ok()?.into();
            self.read_to = self.ready.back().map_or(latest, |event| event.id);
        }
        self.ready.pop_front()
    }
}
