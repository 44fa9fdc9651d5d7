//! Reads the parts of a request, and refuses in the API's own shape.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::api::{ApiError, ErrorCode};
use crate::front::Caller;
use crate::service::edit::Author;

const MAX_WHY: usize = 500;

pub(super) fn invalid(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::Invalid, message)
}

/// The name or the number in the path.
pub(super) struct Key<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Key<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(key)| Self(key)).map_err(|refusal| invalid(refusal.body_text()))
    }
}

pub(super) struct Asked<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Asked<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|Query(asked)| Self(asked)).map_err(|refusal| invalid(refusal.body_text()))
    }
}

#[derive(serde::Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Why {
    /// A reason, for the history.
    why: Option<String>,
}

/// The caller of a route that writes.
pub(super) struct Writer(pub Caller, pub Author);

impl<S: Send + Sync> FromRequestParts<S> for Writer {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let caller = Caller::from_request_parts(parts, state).await?;
        let Asked(Why { why }) = Asked::from_request_parts(parts, state).await?;
        if why.as_ref().is_some_and(|why| why.chars().count() > MAX_WHY) {
            return Err(invalid(format!("`why` is over {MAX_WHY} characters; shorten it")));
        }
        let author = Author { name: caller.name.clone(), why };
        Ok(Self(caller, author))
    }
}

/// A body that is read as its route sees fit, once the caller's rights are checked.
pub(super) struct Body(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for Body {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        Bytes::from_request(request, state).await.map(Self).map_err(|refusal| {
            match refusal.status() {
                StatusCode::BAD_REQUEST => invalid(refusal.body_text()).into_response(),
                _ => refusal.into_response(),
            }
        })
    }
}

impl Body {
    /// No body is the same as `{}`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ApiError> {
        let bytes = self.0.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&self.0).trim_ascii();
        serde_json::from_slice(if bytes.is_empty() { b"{}" } else { bytes }).map_err(|error| {
            invalid(format!(
                "the body is not the JSON that this route takes: {error}; see /openapi.json"
            ))
        })
    }
}

/// An answer that is long, and so is written by whichever thread worked it out.
#[derive(Clone)]
pub(super) struct Written(Bytes);

impl Written {
    pub fn new(value: &impl Serialize) -> Result<Self, ApiError> {
        serde_json::to_vec(value).map(|bytes| Self(bytes.into())).map_err(|_| ApiError::bug())
    }
}

impl IntoResponse for Written {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, "application/json")], self.0).into_response()
    }
}
