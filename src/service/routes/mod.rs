//! The HTTP routes. Each checks the caller's rights, and then reads the world or queues an edit.

mod agents;
mod dashboard;
mod events;
mod extract;
mod nodes;
mod operations;
mod plans;
mod rollouts;
mod stateless;
mod topologies;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use utoipa::OpenApi;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, ContentBuilder, Ref, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;

use super::hub::Hub;
use crate::api::{ErrorBody, MAX_WAIT_SECONDS};

type Shared = State<Arc<Hub>>;
type Routes = OpenApiRouter<Arc<Hub>>;

#[derive(OpenApi)]
#[openapi(components(schemas(ErrorBody)))]
struct Manual;

pub(super) fn router(hub: Arc<Hub>) -> Router {
    let (router, mut manual) = Routes::with_openapi(Manual::openapi())
        .merge(topologies::routes())
        .merge(nodes::routes())
        .merge(plans::routes())
        .merge(rollouts::routes())
        .merge(events::routes())
        .merge(agents::routes())
        .merge(stateless::routes())
        .merge(operations::routes())
        .split_for_parts();
    describe_what_all_share(&mut manual);
    let manual = Arc::new(manual);
    router
        .merge(dashboard::routes())
        .route("/openapi.json", get(async move || Json(manual)))
        .route_layer(middleware::from_fn_with_state(Arc::clone(&hub), measure))
        .with_state(hub)
}

/// The shape of refusals, and the token.
fn describe_what_all_share(manual: &mut openapi::OpenApi) {
    let body = ContentBuilder::new().schema(Some(Ref::from_schema_name("ErrorBody"))).build();
    let refusal =
        ResponseBuilder::new().description("A refusal").content("application/json", body).build();
    for path in manual.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.put, &mut path.post, &mut path.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".to_owned(), refusal.clone().into());
        }
    }
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    manual.components.get_or_insert_default().add_security_scheme("token", bearer);
    let token = SecurityRequirement::new("token", Vec::<String>::new());
    manual.security = Some(vec![token, SecurityRequirement::default()]);
    manual.info = openapi::Info::new("rackwise", env!("CARGO_PKG_VERSION"));
}

async fn measure(State(hub): Shared, route: MatchedPath, request: Request, next: Next) -> Response {
    let (method, started) = (request.method().clone(), Instant::now());
    let response = next.run(request).await;
    // A caller can make up any number of methods.
    let status = response.status();
    let method = if status == StatusCode::METHOD_NOT_ALLOWED { "other" } else { method.as_str() };
    hub.metrics.count_request(method, route.as_str(), status.as_u16(), started.elapsed());
    response
}

impl Hub {
    /// Holds a request until `ready` ends, the seconds pass or the service stops.
    async fn hold(&self, seconds: Option<f64>, ready: impl Future) {
        let longest = Duration::try_from_secs_f64(seconds.unwrap_or(0.0).min(MAX_WAIT_SECONDS));
        if let Some(longest) = longest.ok().filter(|longest| !longest.is_zero()) {
            tokio::select! {
                _ = tokio::time::timeout(longest, ready) => {}
                () = self.closed() => {}
            }
        }
    }
}
