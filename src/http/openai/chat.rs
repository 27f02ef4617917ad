//! `POST /v1/chat/completions`.

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::error::{ErrorBody, OpenAiProblem};
use super::plain;
use super::request::Target;
use super::response::{self, ChatOutput, ChunkStream};
use crate::http::body;
use crate::http::problem::RUN_ERRORS;
use crate::http::server::{Routes, State};
use crate::llm::codec::chat::{ClientRequest, ResponseEncoder};
use crate::llm::{Message, Relay};
use crate::run::{Caller, Interest};

/// What the document shows of a request. Any other field of OpenAI's is forwarded to each sample.
#[derive(ToSchema)]
#[expect(
    dead_code,
    reason = "only its schema is used, since a request may hold any field"
)]
struct DocumentedRequest {
    /// `STRATEGY@MODEL`, `STRATEGY` or `MODEL`. `GET /v1/models` lists the strategies.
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
    mut request: Request,
) -> Result<Response, OpenAiProblem> {
    let request = ClientRequest::decode(body::read_object(&mut request, &server.settings).await?)?;
    let model = request.model.clone();
    let (streams, wants_usage) = (request.streams, request.wants_usage);
    let Target {
        strategy,
        arguments,
    } = Target::new(request, &server.registry)?;
    let (relay, deltas) = Relay::channel();
    let run = match strategy {
        Some(function) => {
            let run = server.admission.admit(caller, function, arguments.into())?;
            run.and_then(|outcome| ChatOutput::from_outcome(&outcome))
        }
        None => plain::admit(&server, caller, arguments, streams.then_some(relay))?,
    };

    let encoder = ResponseEncoder::new(run.id(), model);
    if !streams {
        return Ok(Json(response::whole(&encoder, run.finish().await?)).into_response());
    }
    let run = run.stream(Interest::Progress).await?;
    Ok(ChunkStream::new(encoder, run, deltas, wants_usage).into_response())
}
