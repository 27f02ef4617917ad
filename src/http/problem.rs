//! Errors as `application/problem+json` (RFC 9457).

use axum::Json;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::kernel::Failure;
use crate::run::{Error, ErrorKind, Usage};

/// Why a request failed. A wrong or unverified answer is not a failure.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    #[serde(skip)]
    pub(super) kind: ErrorKind,
    pub(super) status: u16,
    title: &'static str,
    /// The cause, naming the field or quoting the provider.
    pub(super) detail: String,
    /// The kind of failure, for programs.
    pub(super) code: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) run_id: Option<String>,
    /// Present when something was spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) usage: Option<Usage>,
}

pub fn status_of(kind: ErrorKind) -> StatusCode {
    match kind {
        ErrorKind::MalformedRequest => StatusCode::BAD_REQUEST,
        ErrorKind::Unauthorized => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::InvalidInput | ErrorKind::BudgetExhausted => StatusCode::UNPROCESSABLE_ENTITY,
        ErrorKind::UpstreamFailed => StatusCode::BAD_GATEWAY,
        ErrorKind::Overloaded | ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        ErrorKind::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
        ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

/// The headers that HTTP wants with an error of this kind.
pub fn headers_for(kind: ErrorKind) -> HeaderMap {
    HeaderMap::from_iter(match kind {
        ErrorKind::Unauthorized => {
            Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
        }
        ErrorKind::Overloaded => Some((header::RETRY_AFTER, HeaderValue::from_static("1"))),
        _ => None,
    })
}

impl From<Failure> for Problem {
    fn from(
        Failure {
            error: Error { kind, detail },
            run_id,
            usage,
        }: Failure,
    ) -> Self {
        let status = status_of(kind);
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            kind,
            status: status.as_u16(),
            title,
            detail,
            code: kind.code(),
            run_id,
            usage,
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Failure::from(error).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let content_type = [(header::CONTENT_TYPE, "application/problem+json")];
        (
            status_of(self.kind),
            headers_for(self.kind),
            content_type,
            Json(self),
        )
            .into_response()
    }
}
