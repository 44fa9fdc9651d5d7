//! The front's refusals, and axum's own, in the shape of the API's errors.

use std::time::Duration;

use axum::body::to_bytes;
use axum::http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};

use crate::api::{ApiError, ErrorCode};

/// Bytes of a plain-text error that are worth keeping as a message.
const MAX_MESSAGE_BYTES: usize = 4096;

pub(super) fn no_token() -> ApiError {
    let message = "this service needs a token, sent as `Authorization: Bearer TOKEN`; \
                   an admin makes one with `rackwise token add`";
    ApiError::new(ErrorCode::Unauthenticated, message)
}

pub(super) fn unknown_token() -> ApiError {
    let message = "the token is unknown or was revoked; ask an admin for a new one";
    ApiError::new(ErrorCode::Unauthenticated, message)
}

pub(super) fn too_large((most, flag): (usize, &str)) -> ApiError {
    let message = format!(
        "the body is larger than the limit of {most} bytes, which the service's {flag} sets"
    );
    ApiError::new(ErrorCode::TooLarge, message)
}

pub(super) fn too_slow(limit: Duration) -> ApiError {
    let message = format!(
        "the request took longer than {limit:?}, which the service's --request-timeout sets; \
         a change that it asked for may still be made"
    );
    ApiError::new(ErrorCode::Timeout, message)
}

/// `what` there were too many of.
pub(super) fn too_many(what: &str, wait: Duration) -> Response {
    let seconds = wait.as_secs() + 1;
    let message = format!("too many {what}; try again in {seconds} s");
    ([(RETRY_AFTER, seconds)], ApiError::new(ErrorCode::RateLimited, message)).into_response()
}

/// Whether a response is an error with no body, or one of plain text, as axum's own are.
pub(super) fn is_unstructured(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE);
    response.status().as_u16() >= 400
        && kind.is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"))
}

pub(super) async fn structured(
    response: Response,
    method: &Method,
    body_limit: (usize, &str),
) -> Response {
    let (parts, body) = response.into_parts();
    let text = to_bytes(body, MAX_MESSAGE_BYTES).await.unwrap_or_default();
    let said = |code| match String::from_utf8_lossy(&text).trim() {
        "" => ApiError::new(code, parts.status.to_string()),
        text => ApiError::new(code, text),
    };
    let allowed = parts.headers.get(ALLOW);
    let error = match parts.status {
        StatusCode::NOT_FOUND if text.is_empty() => {
            ApiError::new(ErrorCode::NotFound, "there is no such route; /openapi.json lists them")
        }
        StatusCode::NOT_FOUND => said(ErrorCode::NotFound),
        StatusCode::METHOD_NOT_ALLOWED => {
            let allowed =
                allowed.and_then(|methods| methods.to_str().ok()).unwrap_or("another method");
            ApiError::new(
                ErrorCode::MethodNotAllowed,
                format!("this route takes {allowed}, not {method}"),
            )
        }
        StatusCode::PAYLOAD_TOO_LARGE => too_large(body_limit),
        StatusCode::UNSUPPORTED_MEDIA_TYPE => said(ErrorCode::UnsupportedType),
        StatusCode::SERVICE_UNAVAILABLE => said(ErrorCode::Unavailable),
        status if status.is_client_error() => said(ErrorCode::Invalid),
        _ => said(ErrorCode::Internal),
    };
    (allowed.map(|methods| [(ALLOW, methods.clone())]), error).into_response()
}
