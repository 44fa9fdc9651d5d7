//! What happens to each request on its way to a route, and to the response on its way back.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{ConnectInfo, DefaultBodyLimit, Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use governor::Quota;
use percent_encoding::percent_decode_str;
use tokio::sync::watch;
use tokio::time::timeout;

use super::body::KeptBody;
use super::keyring::Keyring;
use super::limits::{RequestLimits, Throttle, network};
use super::{Caller, loopback, refusal};
use crate::files::tokens::{self, TokenHash};

const OPEN_ROUTES: [&str; 4] = ["/", "/healthz", "/readyz", "/openapi.json"];
/// Set on every response, unless its route has said otherwise.
const SECURITY_HEADERS: [(HeaderName, &str); 3] = [
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_FRAME_OPTIONS, "DENY"),
];

pub(super) struct Gate {
    pub limits: RequestLimits,
    keyring: Option<Arc<Keyring>>,
    local: Caller,
    callers: Throttle,
    nodes: Throttle,
    failures: Throttle,
    is_closed: watch::Sender<bool>,
}

/// A token that was accepted.
type Credential = (TokenHash, Caller);

/// The middleware around all routes.
pub(super) async fn pass(
    State(gate): State<Arc<Gate>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let admission = gate.admit(&mut request, network(peer.ip())).await;
    let body = KeptBody::of(&mut request);
    let mut response = match admission {
        Ok(credential) => gate.answer(request, next, credential).await,
        Err(refusal) => {
            tracing::debug!(%peer, status = refusal.status().as_u16(), "refused a request");
            *refusal
        }
    };
    if let Some(body) = body {
        body.finish(&mut response).await;
    }
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

impl Gate {
    pub fn new(keyring: Option<Arc<Keyring>>, limits: RequestLimits) -> Self {
        Self {
            limits,
            keyring,
            local: Caller::local(),
            callers: Throttle::new(limits.caller_per_second, Quota::per_second),
            nodes: Throttle::new(limits.node_per_second, Quota::per_second),
            failures: Throttle::new(limits.failures_per_minute, Quota::per_minute),
            is_closed: watch::Sender::new(false),
        }
    }

    /// Never completes.
    pub async fn follow_tokens(&self) {
        match &self.keyring {
            Some(keyring) => keyring.follow().await,
            None => std::future::pending().await,
        }
    }

    /// Ends the event streams, which would otherwise use up the whole grace of a shutdown.
    pub fn close(&self) {
        self.is_closed.send_replace(true);
    }

    /// Lets a request in, with its caller attached and its token taken off.
    async fn admit(
        &self,
        request: &mut Request,
        peer: IpAddr,
    ) -> Result<Option<Credential>, Box<Response>> {
        let path = request.uri().path();
        let is_open = OPEN_ROUTES.contains(&path) || path.starts_with("/assets/");
        let hash = take_token(request.headers_mut());
        let caller = match &self.keyring {
            None => {
                loopback::refuse_foreign(request).map_err(IntoResponse::into_response)?;
                Some(self.local.clone())
            }
            Some(keyring) => match hash.and_then(|hash| keyring.find(&hash)) {
                None if !is_open => Some(self.second_look(keyring, hash, peer).await?),
                found => found,
            },
        };
        self.count(request.uri().path(), caller.as_ref().filter(|_| !is_open), peer)?;
        let limit = self.limits.body(request.uri().path());
        if request.body().size_hint().lower() > limit.0 as u64 {
            return Err(refusal::too_large(limit).into_response().into());
        }
        DefaultBodyLimit::max(limit.0).apply(request);
        let credential = hash.and_then(|hash| Some((hash, caller.clone()?)));
        if let Some(caller) = caller {
            request.extensions_mut().insert(caller);
        }
        Ok(credential)
    }

    /// A token that is not known may have been added a moment ago. Known ones never come here, so
    /// one neighbour's failures lock nobody out.
    async fn second_look(
        &self,
        keyring: &Arc<Keyring>,
        hash: Option<TokenHash>,
        peer: IpAddr,
    ) -> Result<Caller, Box<Response>> {
        let failures = "requests without a valid token from this address";
        self.failures.admit(peer).map_err(|wait| refusal::too_many(failures, wait))?;
        let hash = hash.ok_or_else(|| refusal::no_token().into_response())?;
        keyring.refresh().await;
        Ok(keyring.find(&hash).ok_or_else(|| refusal::unknown_token().into_response())?)
    }

    fn count(
        &self,
        path: &str,
        caller: Option<&Caller>,
        peer: IpAddr,
    ) -> Result<(), Box<Response>> {
        let node = path.strip_prefix("/v1/agents/").and_then(|rest| rest.split_once('/'));
        let node = node.map(|(node, _)| percent_decode_str(node).decode_utf8_lossy());
        let (verdict, what) = match (caller, node) {
            (Some(caller), Some(node)) if caller.may_speak_for(&node).is_ok() => {
                (self.nodes.admit((&caller.name, node)), "requests for this node")
            }
            (Some(caller), _) => (self.callers.admit(&caller.name), "requests from this caller"),
            (None, _) => (self.callers.admit(peer), "requests from this address"),
        };
        Ok(verdict.map_err(|wait| refusal::too_many(what, wait))?)
    }

    async fn answer(
        self: Arc<Self>,
        request: Request,
        next: Next,
        credential: Option<Credential>,
    ) -> Response {
        let (method, body_limit) =
            (request.method().clone(), self.limits.body(request.uri().path()));
        let Ok(response) = timeout(self.limits.request_time, next.run(request)).await else {
            return refusal::too_slow(self.limits.request_time).into_response();
        };
        let is_stream = |kind: &HeaderValue| kind.as_bytes().starts_with(b"text/event-stream");
        if refusal::is_unstructured(&response) {
            refusal::structured(response, &method, body_limit).await
        } else if response.headers().get(header::CONTENT_TYPE).is_some_and(is_stream) {
            response.map(|body| {
                Body::from_stream(body.into_data_stream().take_until(self.ended(credential)))
            })
        } else {
            response
        }
    }

    /// Completes when a stream must end: at shutdown, or when its token is revoked.
    async fn ended(self: Arc<Self>, credential: Option<Credential>) {
        let revoked = async {
            match self.keyring.as_ref().zip(credential) {
                Some((keyring, (hash, caller))) => keyring.revoked(&hash, &caller).await,
                None => std::future::pending().await,
            }
        };
        let mut is_closed = self.is_closed.subscribe();
        tokio::select! {
            () = revoked => {}
            _ = is_closed.wait_for(|is_closed| *is_closed) => {}
        }
    }
}

/// The hash of the bearer token. The header is removed, so that no route can log it.
fn take_token(headers: &mut HeaderMap) -> Option<TokenHash> {
    let header = headers.remove(header::AUTHORIZATION)?;
    let (scheme, token) = header.as_bytes().split_at_checked("Bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"Bearer ").then(|| tokens::hash(token.trim_ascii()))
}
