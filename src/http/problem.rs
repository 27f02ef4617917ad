//! Errors as `application/problem+json` (RFC 9457), and the status of each kind of error.

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use strum::VariantArray;
use utoipa::ToSchema;
use utoipa::openapi::{ObjectBuilder, Type};

use crate::kernel::Failure;
use crate::run::{Error, ErrorKind, Upstream, Usage};

pub const MEDIA_TYPE: &str = "application/problem+json";

/// The errors of a route that starts a run, for its `x-errors`.
pub const RUN_ERRORS: &[ErrorKind] = &[
    ErrorKind::MalformedRequest,
    ErrorKind::InvalidInput,
    ErrorKind::BudgetExhausted,
    ErrorKind::QuotaExceeded,
    ErrorKind::UpstreamFailed,
    ErrorKind::Overloaded,
    ErrorKind::Unavailable,
    ErrorKind::DeadlineExceeded,
    ErrorKind::Interrupted,
];

/// Why a request failed. A wrong or unverified answer is not a failure.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    pub status: u16,
    title: &'static str,
    /// The cause, naming the field or quoting the provider.
    pub detail: String,
    #[serde(rename = "code")]
    #[schema(schema_with = code_schema)]
    pub kind: ErrorKind,
    /// Present when a provider's refusal is the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<Upstream>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<String>,
    /// Present when something was spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let Error {
            kind,
            detail,
            upstream,
        } = failure.error;
        let status = status_of(kind);
        Self {
            status: status.as_u16(),
            title: status.canonical_reason().unwrap_or_default(),
            detail,
            kind,
            upstream: upstream.map(|upstream| *upstream),
            run_id: failure.run_id,
            usage: failure.usage.map(|usage| *usage),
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
        let content_type = [(header::CONTENT_TYPE, MEDIA_TYPE)];
        error_response(self.kind, (content_type, Json(self)))
    }
}

/// Gives `body` the status and the headers of an error. The kind goes along for the log.
pub fn error_response(kind: ErrorKind, body: impl IntoResponse) -> Response {
    let mut headers = HeaderMap::new();
    if kind == ErrorKind::Unauthorized {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    if kind == ErrorKind::Overloaded {
        headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    (status_of(kind), headers, Extension(kind), body).into_response()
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
        ErrorKind::QuotaExceeded => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::UpstreamFailed => StatusCode::BAD_GATEWAY,
        ErrorKind::Overloaded | ErrorKind::Unavailable | ErrorKind::Interrupted => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        ErrorKind::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
        ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

fn code_schema() -> ObjectBuilder {
    let kinds = ErrorKind::VARIANTS;
    let description = format!("The kind of failure, for programs.\n\n{}", explain(kinds));
    ObjectBuilder::new()
        .schema_type(Type::String)
        .description(Some(description))
        .enum_values(Some(kinds.iter().map(|kind| kind.code())))
}

/// A Markdown list of the codes, each with its meaning and its cure.
pub fn explain(kinds: &[ErrorKind]) -> String {
    let mut items = Vec::new();
    for kind in kinds {
        let (code, meaning, cure) = (kind.code(), kind.meaning(), kind.cure());
        items.push(format!("- `{code}`: {meaning} {cure}"));
    }
    items.join("\n")
}
