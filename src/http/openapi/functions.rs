//! Completes the operations that run a function, with the schemas and examples in the registry.

use serde_json::{Map, Value, json};

use crate::http::{games, invoke, sse};
use crate::kernel::{Entry, Registry};
use crate::plugins::{AUTO, RIDDLE};

const INVOKE_EVENTS: &str = "With `Accept: text/event-stream`: `started`, then progress, then \
    exactly one of `done` (the envelope) or `failed` (the problem). Each `data` is one JSON \
    object.";

pub fn add_operations(paths: &mut Value, registry: &Registry, event_overview: &str) {
    if let Ok(game) = registry.find(RIDDLE) {
        complete_game(&mut paths[games::PATH], game, event_overview);
    }
    let mut all_paths = Map::new();
    for function in registry.entries() {
        let operation = invoke_operation(&paths[invoke::PATH]["post"], function, event_overview);
        all_paths.insert(invoke::path_of(function), json!({"post": operation}));
    }
    if let Value::Object(declared) = paths {
        declared.shift_remove(invoke::PATH);
        all_paths.append(declared);
    }
    *paths = all_paths.into();
}

fn invoke_operation(template: &Value, function: &Entry, event_overview: &str) -> Value {
    let mut operation = template.clone();
    operation["operationId"] = json!(function.tool_name);
    operation["tags"] = json!([function.info.plugin.name]);
    // Importers show a model the summary in place of the description.
    operation["summary"] = json!(function.info.description);
    operation["requestBody"] = request_body(function);
    // JSON comes first, because some importers send their request in the first response's type.
    operation["responses"]["200"]["content"] = json!({
        "application/json": {"schema": function.envelope_schema()},
        sse::MEDIA_TYPE: stream_content(INVOKE_EVENTS, event_overview),
    });
    operation
}

fn complete_game(item: &mut Value, game: &Entry, event_overview: &str) {
    item["post"]["requestBody"] = request_body(game);
    item["get"]["parameters"] = query_parameters(game).into();
    for method in ["post", "get"] {
        let response = &mut item[method]["responses"]["200"];
        let sequence = response["description"].as_str().unwrap_or_default();
        let content = stream_content(sequence, event_overview);
        response["content"] = json!({sse::MEDIA_TYPE: content});
    }
}

/// The schema only describes. Tools would check a `$ref` against the raw text of the stream.
fn stream_content(sequence: &str, event_overview: &str) -> Value {
    json!({"schema": {"description": format!("{sequence} {event_overview}")}})
}

fn query_parameters(function: &Entry) -> Vec<Value> {
    let arguments = function.arguments.published_schema();
    let mut parameters = Vec::new();
    for (name, schema) in arguments["properties"].as_object().into_iter().flatten() {
        parameters.push(json!({
            "name": name,
            "in": "query",
            "description": schema["description"],
            "schema": schema,
        }));
    }
    parameters
}

fn request_body(function: &Entry) -> Value {
    let content = json!({"schema": function.input_schema, "example": example(function)});
    json!({"required": true, "content": {"application/json": content}})
}

fn example(function: &Entry) -> Value {
    let mut example = function.example.clone();
    // This is enough for every function's example to finish.
    example["budget"] = json!({"max_calls": 50});
    // Most people try the router first, so its example shows a verifier too. Its question is a sum.
    if let Some(strategy) = function.info.strategy
        && strategy.name == AUTO
    {
        example["verifiers"] = json!([{"type": "regex", "pattern": "[0-9]"}]);
    }
    example
}
