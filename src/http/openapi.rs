//! The OpenAPI document: the fixed routes from their handlers, and one concrete operation for each function.

use axum::Json;
use axum::http::HeaderMap;
use serde_json::{Map, Value, json};
use utoipa::OpenApi;

use super::guards::text;
use super::{Problem, Settings, State, health, openai, plugins};
use crate::kernel::{Entry, Registry};
use crate::plugins::RIDDLE;
use crate::run::Usage;
use crate::run::event::Turn;

const EVENTS: &str = "With `Accept: text/event-stream`: `started`, then progress (`candidate`, `delta`, `verdict`, \
    `reflection`, `critique`, `step`, `turn` and others), then exactly one of `done` (the envelope) or `failed` (the \
    problem). Each `data` is one JSON object.";
const GAME_EVENTS: &str = "`started`, then a `turn` (see the schema Turn) for each turn, the host first, then exactly \
    one of `done` (the envelope of `games__riddle`) or `failed` (the problem). Every event has an `id`.";

#[derive(OpenApi)]
#[openapi(
    info(
        title = "thinktwice",
        description = "Better answers from any LLM by spending more calls on a question, inside a budget that you set.",
    ),
    paths(
        plugins::list,
        plugins::one,
        openai::chat_completions,
        openai::models,
        health::alive,
        health::ready,
        health::metrics
    ),
    components(schemas(Problem, Usage, Turn))
)]
struct Fixed;

pub async fn serve(server: State, headers: HeaderMap) -> Json<Value> {
    let mut document = document(&server.registry, &server.settings);
    if let Some(url) = requested_url(&headers).filter(|_| server.settings.public_url.is_none()) {
        document["servers"][0]["url"] = url.into();
    }
    Json(document)
}

pub fn document(registry: &Registry, settings: &Settings) -> Value {
    let mut document = json!(Fixed::openapi());
    let mut paths = Map::new();
    for entry in registry.entries() {
        paths.insert(
            format!("/invoke/{}", entry.id),
            json!({"post": operation(entry)}),
        );
    }
    paths.extend(
        registry
            .find(RIDDLE)
            .map(|game| ("/games/riddle".into(), game_operations(game))),
    );
    paths.extend(
        document["paths"]
            .as_object_mut()
            .map(std::mem::take)
            .unwrap_or_default(),
    );
    for operation in paths
        .values_mut()
        .filter_map(Value::as_object_mut)
        .flat_map(Map::values_mut)
    {
        for (statuses, description) in [
            ("4XX", "The request was refused."),
            ("5XX", "The request could not be served."),
        ] {
            let content = json!({"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}});
            if operation["responses"].get(statuses).is_none() {
                operation["responses"][statuses] =
                    json!({"description": description, "content": content});
            }
        }
    }
    document["paths"] = paths.into();

    let url = settings
        .public_url
        .clone()
        .unwrap_or_else(|| format!("http://{}", settings.listen));
    document["servers"] = json!([{"url": url}]);
    let tags = registry
        .plugins()
        .into_iter()
        .map(|plugin| json!({"name": plugin.name, "description": plugin.description}));
    document["tags"] = tags.collect();
    document["components"]["securitySchemes"] =
        json!({"key": {"type": "http", "scheme": "bearer"}});
    document["security"] = if settings.api_keys.is_empty() {
        json!([{}, {"key": []}])
    } else {
        json!([{"key": []}])
    };
    document
}

fn operation(entry: &Entry) -> Value {
    json!({
        "operationId": entry.tool_name,
        "tags": [entry.info.plugin.name],
        // Importers show a model the summary in place of the description.
        "summary": entry.info.description,
        "requestBody": request_body(entry),
        // JSON comes first: some importers send their request in the first response's type.
        "responses": {"200": {"description": "The output and what it cost.", "content": {
            "application/json": {"schema": entry.envelope_schema()},
            "text/event-stream": {"schema": {"description": EVENTS}},
        }}},
    })
}

fn request_body(entry: &Entry) -> Value {
    json!({"required": true, "content": {"application/json": {"schema": entry.input_schema, "example": entry.example}}})
}

fn game_operations(game: &Entry) -> Value {
    let arguments = game.arguments.published_schema();
    let events = json!({"description": GAME_EVENTS, "content": {"text/event-stream": {"schema": {"description": GAME_EVENTS}}}});
    let properties = arguments["properties"].as_object().into_iter().flatten();
    let parameters: Vec<Value> = properties
        .map(|(name, schema)| json!({"name": name, "in": "query", "description": schema["description"], "schema": schema}))
        .collect();
    json!({
        "post": {
            "operationId": "stream_riddle",
            "tags": [game.info.plugin.name],
            "summary": "Plays the riddle game, and streams each turn.",
            "requestBody": request_body(game),
            "responses": {"200": events},
        },
        "get": {
            "operationId": "watch_riddle",
            "tags": [game.info.plugin.name],
            "summary": "Plays the riddle game for a browser's EventSource.",
            "parameters": parameters,
            "responses": {"200": events, "204": {"description": "The request carried `Last-Event-ID`, so no game is played."}},
        },
    })
}

/// The address that the caller used, through any proxy. It goes back to that caller alone, so it needs no trust.
fn requested_url(headers: &HeaderMap) -> Option<String> {
    let first = |name: &str| {
        text(headers, name)?
            .split(',')
            .next()
            .map(str::trim)
            .filter(|value| !value.is_empty())
    };
    let forwarded = |key: &str| {
        let mut pairs = first("forwarded")?
            .split(';')
            .filter_map(|pair| pair.trim().split_once('='));
        pairs
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| value.trim_matches('"'))
    };
    let scheme = forwarded("proto")
        .or(first("x-forwarded-proto"))
        .filter(|scheme| *scheme == "https")
        .unwrap_or("http");
    let host = forwarded("host")
        .or(first("x-forwarded-host"))
        .or(first("host"))?;
    let mut url = reqwest::Url::parse(&format!("{scheme}://{host}")).ok()?;
    url.set_path(first("x-forwarded-prefix").unwrap_or_default());
    Some(format!(
        "{}{}",
        url.origin().ascii_serialization(),
        url.path().trim_end_matches('/')
    ))
}
