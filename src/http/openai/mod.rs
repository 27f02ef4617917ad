//! The OpenAI front: a strategy chosen by the model's name, or one plain call.

mod plain;
mod reply;
mod request;

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::{HeaderName, HeaderValue};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use self::reply::Reply;
use self::request::{ChatRequest, STRATEGIES, Target};
use super::problem::{headers_for, status_of};
use super::{Problem, State, body};
use crate::run::ErrorKind;

pub const SHOULD_RETRY: HeaderName = HeaderName::from_static("x-should-retry");

/// OpenAI's chat completions. The model `STRATEGY@MODEL` or `STRATEGY` runs a strategy; any other is one plain call
#[utoipa::path(post, path = "/v1/chat/completions", operation_id = "chat_completions", tag = "openai",
    request_body(content = inline(request::Shape),
        example = json!({"model": "bon", "messages": [{"role": "user", "content": "What is 12 + 30?"}]})),
    responses(
        (status = 200, description = "A chat completion, with the rest of the outcome in `thinktwice`",
            content((Object = "application/json"), ("text/event-stream"))),
        (status = "4XX", description = "The request was refused", body = ErrorBody),
        (status = "5XX", description = "The request could not be served", body = ErrorBody)))]
pub async fn chat_completions(server: State, body: Body) -> Result<Response, Refusal> {
    let request = ChatRequest::parse(
        body::read_object(body, &server.settings).await?,
        &server.registry,
    )?;
    let (relay, relayed) = tokio::sync::mpsc::unbounded_channel();
    let run = match request.target {
        Target::Strategy {
            function,
            arguments,
        } => server
            .door
            .admit(server.registry.find(function)?, arguments.into())?,
        Target::Plain { arguments } => {
            plain::admit(&server, arguments, request.streams.then_some(relay))?
        }
    };
    let reply = Reply::new(run.id(), request.model);
    match request.streams {
        true => Ok(reply.streamed(
            run.stream_quietly().await?.end(),
            relayed,
            request.wants_usage,
        )),
        false => Ok(Json(reply.whole(&run.finish().await?)).into_response()),
    }
}

/// The strategies and the configured models
#[utoipa::path(get, path = "/v1/models", operation_id = "list_models", tag = "openai",
    responses(
        (status = 200, description = "OpenAI's list of models", body = Object),
        (status = "4XX", description = "The request was refused", body = ErrorBody)))]
pub async fn models(server: State) -> Json<Value> {
    let settings = server.llm.settings();
    let mut models: Vec<&str> = server.llm.known_default().into_iter().collect();
    let others = settings.models.keys().map(String::as_str);
    models.extend(others.filter(|name| {
        ![
            server.llm.known_default(),
            settings.embedding_model.as_deref(),
        ]
        .contains(&Some(name))
    }));
    let strategies = STRATEGIES.iter().map(|(name, _)| (*name).to_owned());
    let combined = models.iter().flat_map(|model| {
        STRATEGIES
            .iter()
            .map(move |(name, _)| format!("{name}@{model}"))
    });
    let ids = strategies
        .chain(models.iter().map(|model| (*model).to_owned()))
        .chain(combined);
    Json(json!({"object": "list", "data": ids.map(|id| model_object(&id)).collect::<Vec<_>>()}))
}

/// Any name that would be accepted, since a provider's own models are not listed.
pub async fn model(
    server: State,
    id: Result<Path<String>, PathRejection>,
) -> Result<Json<Value>, Refusal> {
    let Path(id) =
        id.map_err(|rejection| ErrorKind::MalformedRequest.because(rejection.body_text()))?;
    if let (_, Some(name)) = request::split_model(&id) {
        server
            .llm
            .named(name)
            .map_err(|error| ErrorKind::NotFound.because(error.detail))?;
    }
    Ok(Json(model_object(&id)))
}

fn model_object(id: &str) -> Value {
    json!({"id": id, "object": "model", "created": 0, "owned_by": "thinktwice"})
}

/// A problem, in the shape that OpenAI's clients read.
pub struct Refusal(Problem);

#[derive(Serialize, ToSchema)]
struct ErrorBody {
    error: OpenAiError,
}

#[derive(Serialize, ToSchema)]
struct OpenAiError {
    message: String,
    #[serde(rename = "type")]
    kind: &'static str,
    param: Option<String>,
    code: &'static str,
    /// Present when something was spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<crate::run::Usage>,
}

impl<T: Into<Problem>> From<T> for Refusal {
    fn from(problem: T) -> Self {
        Self(problem.into())
    }
}

impl Refusal {
    fn body(self) -> ErrorBody {
        let Problem {
            status,
            detail,
            code,
            usage,
            ..
        } = self.0;
        let kind = if status < 500 {
            "invalid_request_error"
        } else {
            "server_error"
        };
        ErrorBody {
            error: OpenAiError {
                message: detail,
                kind,
                param: None,
                code,
                usage,
            },
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let kind = self.0.kind;
        let mut headers = headers_for(kind);
        // The SDKs repeat any 5xx twice, and would pay for the whole run each time.
        if kind != ErrorKind::Overloaded || self.0.usage.is_some() {
            headers.insert(SHOULD_RETRY, HeaderValue::from_static("false"));
        }
        (status_of(kind), headers, Json(self.body())).into_response()
    }
}
