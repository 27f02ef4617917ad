//! A problem, in the shape that OpenAI's clients read.

use axum::Json;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::problem::{Problem, code_schema, error_response};
use crate::run::{ErrorKind, Usage};

pub const SHOULD_RETRY: HeaderName = HeaderName::from_static("x-should-retry");

pub struct OpenAiProblem(Problem);

#[derive(Serialize, ToSchema)]
pub struct ErrorBody {
    error: OpenAiError,
}

#[derive(Serialize, ToSchema)]
struct OpenAiError {
    message: String,
    #[serde(rename = "type")]
    kind: &'static str,
    param: Option<String>,
    #[schema(schema_with = code_schema)]
    code: ErrorKind,
    /// Present when something was spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
}

impl<T: Into<Problem>> From<T> for OpenAiProblem {
    fn from(problem: T) -> Self {
        Self(problem.into())
    }
}

impl OpenAiProblem {
    pub fn into_body(self) -> ErrorBody {
        let problem = self.0;
        let is_clients_fault = problem.status < 500;
        let error = OpenAiError {
            message: problem.detail,
            kind: if is_clients_fault {
                "invalid_request_error"
            } else {
                "server_error"
            },
            param: None,
            code: problem.kind,
            usage: problem.usage,
        };
        ErrorBody { error }
    }
}

impl IntoResponse for OpenAiProblem {
    fn into_response(self) -> Response {
        let kind = self.0.kind;
        let mut headers = HeaderMap::new();
        // The SDKs repeat any 5xx twice, and would pay for the whole run each time.
        if kind != ErrorKind::Overloaded || self.0.usage.is_some() {
            headers.insert(SHOULD_RETRY, HeaderValue::from_static("false"));
        }
        error_response(kind, (headers, Json(self.into_body())))
    }
}
