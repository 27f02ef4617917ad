//! A problem, in the shape that OpenAI's clients read. A provider's refusal that the caller can mend
//! keeps its status and its code, since apps act on those.

use axum::Json;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::problem::{Problem, error_response, status_of};
use crate::run::{ErrorKind, Mendable, Upstream, Usage};

pub const SHOULD_RETRY: HeaderName = HeaderName::from_static("x-should-retry");

pub struct OpenAiProblem(Box<Problem>);

#[derive(Serialize, ToSchema)]
pub struct ErrorBody {
    pub(super) error: OpenAiError,
}

#[derive(Serialize, ToSchema)]
pub(super) struct OpenAiError {
    message: String,
    #[serde(rename = "type")]
    kind: &'static str,
    param: Option<String>,
    /// A code of this server's, as in a problem, or else the provider's, such as
    /// `context_length_exceeded`, for a refusal that the caller can mend.
    code: String,
    /// Present when a provider's refusal is the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    upstream: Option<Upstream>,
    /// Present when something was spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
}

impl<T: Into<Problem>> From<T> for OpenAiProblem {
    fn from(problem: T) -> Self {
        Self(Box::new(problem.into()))
    }
}

impl OpenAiProblem {
    pub fn into_body(self) -> ErrorBody {
        let (status, code) = self.status_and_code();
        let code = code.to_owned();
        let problem = *self.0;
        let upstream = problem.upstream.as_ref();
        let param = upstream.and_then(|upstream| upstream.param.clone());
        let error = OpenAiError {
            message: problem.detail,
            kind: match status.as_u16() {
                429 => "rate_limit_error",
                ..500 => "invalid_request_error",
                _ => "server_error",
            },
            param: param.filter(|_| status.is_client_error()),
            code,
            upstream: problem.upstream,
            usage: problem.usage,
        };
        ErrorBody { error }
    }

    fn status_and_code(&self) -> (StatusCode, &str) {
        let (own_status, own_code) = (status_of(self.0.kind), self.0.kind.code());
        let Some(upstream) = &self.0.upstream else {
            return (own_status, own_code);
        };
        let status = StatusCode::from_u16(upstream.status).unwrap_or(own_status);
        let code = upstream.code.as_deref();
        match upstream.mendable {
            Some(Mendable::LongPrompt) => (StatusCode::BAD_REQUEST, "context_length_exceeded"),
            Some(Mendable::RateLimit) => (status, code.unwrap_or("rate_limit_exceeded")),
            Some(Mendable::Request) => (status, code.unwrap_or(own_code)),
            Some(Mendable::Refusal(_)) | None => (own_status, own_code),
        }
    }
}

impl IntoResponse for OpenAiProblem {
    fn into_response(self) -> Response {
        let (kind, (status, _)) = (self.0.kind, self.status_and_code());
        let mut headers = HeaderMap::new();
        // The SDKs repeat any 429 or 5xx twice, and would pay for the whole run each time.
        if kind != ErrorKind::Overloaded || self.0.usage.is_some() {
            headers.insert(SHOULD_RETRY, HeaderValue::from_static("false"));
        }
        let upstream = self.0.upstream.as_ref();
        if let Some(wait) = upstream.and_then(|upstream| upstream.retry_after) {
            let seconds = wait.as_secs_f64().ceil() as u64;
            headers.insert(header::RETRY_AFTER, seconds.into());
        }
        (
            status,
            error_response(kind, (headers, Json(self.into_body()))),
        )
            .into_response()
    }
}
