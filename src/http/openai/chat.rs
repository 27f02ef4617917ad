//! `POST /v1/chat/completions`.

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
use crate::llm::Message;
use crate::llm::codec::chat::ChatEncoder;
use crate::run::Caller;

/// What the document shows of a request. Any other field of OpenAI's is forwarded to each sample.
#[derive(ToSchema)]
#[expect(
    dead_code,
    reason = "only its schema is used, since a request may hold any field"
)]
struct DocumentedRequest {
    /// `STRATEGY@MODEL`, `STRATEGY`, `profile@NAME` or `MODEL`. A strategy may have arguments, as in
    /// `bon:n=5@MODEL`. `GET /v1/models` lists the names.
    model: String,
    #[schema(inline)]
    messages: Vec<Message>,
    /// Whether to reply with events.
    #[schema(required = false)]
    stream: bool,
    /// The strategy's own arguments, and `budget`.
    #[schema(value_type = Object, required = false)]
    thinktwice: Value,
}

pub fn routes() -> Routes {
    Routes::default().routes(routes!(chat_completions))
}

#[utoipa::path(
    post,
    path = "/v1/chat/completions",
    tag = "openai",
    summary = "OpenAI's chat completions. The model `STRATEGY@MODEL` or `STRATEGY` runs a \
               strategy; any other is one plain call",
    request_body(
        content = inline(DocumentedRequest),
        example = json!({
            "model": "bon",
            "messages": [{"role": "user", "content": "What is 12 + 30?"}],
            "thinktwice": {
                "verifiers": [{"type": "answer", "expected": 42}],
                "budget": {"max_calls": 50},
            },
        }),
    ),
    responses(
        (
            status = 200,
            description = "A chat completion, with the rest of the outcome in `thinktwice`",
            content((Object = "application/json"), ("text/event-stream")),
        ),
        (status = "4XX", description = "The request was refused", body = ErrorBody),
        (status = "5XX", description = "The request could not be served", body = ErrorBody),
    ),
    extensions(("x-errors" = json!(RUN_ERRORS))),
)]
async fn chat_completions(
    server: State,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Result<Response, OpenAiProblem> {
    exchange::serve::<ChatEncoder>(&server, caller, request).await
}
