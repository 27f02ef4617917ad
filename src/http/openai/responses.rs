//! `POST /v1/responses`.

use axum::Extension;
use axum::extract::Request;
use axum::response::Response;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::error::{ErrorBody, OpenAiProblem};
use super::exchange;
use crate::http::problem::RUN_ERRORS;
use crate::http::server::{Routes, State};
use crate::llm::codec::responses::ResponsesEncoder;
use crate::run::Caller;

/// What the document shows of a request. OpenAI's other fields reach each sample too.
#[derive(ToSchema)]
#[expect(
    dead_code,
    reason = "only its schema is used, since a request may hold any field"
)]
struct DocumentedRequest {
    /// As for `/v1/chat/completions`.
    model: String,
    /// A text, or the whole conversation as a list of items.
    input: Value,
    /// A system message to put first.
    #[schema(required = false)]
    instructions: String,
    /// Whether to reply with events.
    #[schema(required = false)]
    stream: bool,
    /// The strategy's own arguments, and `budget`.
    #[schema(value_type = Object, required = false)]
    thinktwice: Value,
}

pub fn routes() -> Routes {
    Routes::default().routes(routes!(create_response))
}

#[utoipa::path(
    post,
    path = "/v1/responses",
    tag = "openai",
    summary = "OpenAI's Responses API, with the same models as chat completions. It stores \
               nothing and hosts no tools",
    request_body(
        content = inline(DocumentedRequest),
        example = json!({"model": "bon:n=5", "input": "What is 12 + 30?"}),
    ),
    responses(
        (
            status = 200,
            description = "A response, with the rest of the outcome in `thinktwice`",
            content((Object = "application/json"), ("text/event-stream")),
        ),
        (status = "4XX", description = "The request was refused", body = ErrorBody),
        (status = "5XX", description = "The request could not be served", body = ErrorBody),
    ),
    extensions(("x-errors" = json!(RUN_ERRORS))),
)]
async fn create_response(
    server: State,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Result<Response, OpenAiProblem> {
    exchange::serve::<ResponsesEncoder>(&server, caller, request).await
}
