//! The one shape of every refusal.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::files::Report;
use crate::scheduler::ScheduleError;

/// What kind of refusal it is. A client should expect codes that it does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ErrorCode {
    /// The request, or a file in it, is wrong in itself.
    Invalid,
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    /// It does not apply to things as they are.
    Conflict,
    /// The plan was made from a state that has since changed.
    Stale,
    TooLarge,
    UnsupportedType,
    /// The topology could not start even on an empty cluster.
    NeverFits,
    RateLimited,
    /// This server stands by; `leader` says who takes writes.
    NotLeader,
    Unavailable,
    StorageFull,
    #[serde(other)]
    Internal,
}

impl ErrorCode {
    pub fn status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::Conflict | Self::Stale => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnsupportedType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::NeverFits => StatusCode::UNPROCESSABLE_ENTITY,
            Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::NotLeader | Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::StorageFull => StatusCode::INSUFFICIENT_STORAGE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub(crate) struct ApiError {
    pub code: ErrorCode,
    /// What is wrong, and what to do about it.
    pub message: String,
    /// For `invalid`, the mistakes in a file; for `never_fits`, the refusal as data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    /// For `not_leader`: the leader's URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leader: Option<String>,
}

/// The body of every answer that is not 2xx.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct ErrorBody {
    pub error: ApiError,
}

impl ApiError {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), details: None, leader: None }
    }

    pub fn bug() -> Self {
        Self::new(ErrorCode::Internal, "internal error; please report it, with the server's log")
    }

    pub fn with_details(self, details: &impl Serialize) -> Self {
        Self { details: serde_json::to_value(details).ok(), ..self }
    }
}

impl From<Report> for ApiError {
    fn from(report: Report) -> Self {
        Self::new(ErrorCode::Invalid, report.to_string()).with_details(&report)
    }
}

impl From<ScheduleError> for ApiError {
    fn from(error: ScheduleError) -> Self {
        match &error {
            ScheduleError::Refused(cause) => {
                Self::new(ErrorCode::Internal, format!("{error}: {cause}"))
            }
            ScheduleError::Invalid(cause) => {
                Self::new(ErrorCode::Internal, format!("{error}: {cause}"))
            }
            _ => Self::new(ErrorCode::Invalid, error.to_string()),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.code.status(), Json(ErrorBody { error: self })).into_response()
    }
}
