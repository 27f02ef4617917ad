//! Documents the events of a stream: those of [`Event`] as they are sent, then `done` and `failed`.

use serde_json::{Value, json};
use utoipa::openapi::Ref;

use crate::http::sse::{DONE, FAILED};
use crate::kernel::output_schema;
use crate::run::Event;

pub const SCHEMA_NAME: &str = "Event";

/// The events that are sent with no `usage`.
const WITHOUT_USAGE: [&str; 2] = ["started", "delta"];

/// One choice for each event, titled with its name, of the form `{"event": NAME, "data": DATA}`.
pub fn schema() -> Value {
    let derived = output_schema::<Event>();
    let mut choices = Vec::new();
    for variant in derived["oneOf"].as_array().into_iter().flatten() {
        let name = variant["properties"]["event"]["enum"][0].as_str();
        let name = name.unwrap_or_default();
        let meaning = variant["description"].as_str().unwrap_or_default();
        let mut data = variant["properties"]["data"].clone();
        add_stamp(name, &mut data);
        choices.push(choice(name, meaning, data));
    }
    let success = "The run has succeeded. Its envelope is the last event.";
    choices.push(choice(DONE, success, envelope_schema()));
    let failure = "The run has failed. Its problem is the last event.";
    choices.push(choice(FAILED, failure, reference("Problem")));
    json!({
        "description": "A server-sent event: `event` is its name, and `data` is one JSON object. \
                        More kinds may be added, so ignore those that you do not know.",
        "oneOf": choices,
    })
}

/// A sentence that names each event in `events`, for the operations that stream them.
pub fn overview(events: &Value) -> String {
    let mut names = Vec::new();
    for choice in events["oneOf"].as_array().into_iter().flatten() {
        let name = choice["title"].as_str().unwrap_or_default();
        names.push(format!("`{name}`"));
    }
    let names = names.join(", ");
    format!("The schema {SCHEMA_NAME} has the meaning and the data of each event: {names}.")
}

fn choice(name: &str, meaning: &str, data: Value) -> Value {
    json!({
        "title": name,
        "description": meaning,
        "type": "object",
        "required": ["event", "data"],
        "properties": {"event": {"type": "string", "enum": [name]}, "data": data},
    })
}

/// Adds the fields that `StampedEvent` puts beside an event's own.
fn add_stamp(name: &str, data: &mut Value) {
    if let Some(Value::Array(shapes)) = data.get_mut("oneOf") {
        for shape in shapes {
            add_stamp(name, shape);
        }
        return;
    }
    let function = json!({
        "type": "string",
        "description": "The function that sent the event, as `plugin/function`.",
    });
    add_field(data, "function", function);
    if name != "started" {
        data["properties"]["invocation"] = json!({
            "type": "integer",
            "description": "With `Prefer: detailed-events`: tells apart the functions that a run \
                            calls, even two calls of one function at once.",
        });
    }
    if !WITHOUT_USAGE.contains(&name) {
        let mut usage = reference("Usage");
        usage["description"] = "What the run has spent so far.".into();
        add_field(data, "usage", usage);
    }
}

/// A field that the object already has is kept, as an agent's step keeps its own `function`.
fn add_field(object: &mut Value, name: &str, schema: Value) {
    if object["properties"].get(name).is_some() {
        return;
    }
    object["properties"][name] = schema;
    if let Some(Value::Array(required)) = object.get_mut("required") {
        required.push(name.into());
    }
}

fn envelope_schema() -> Value {
    json!({
        "type": "object",
        "required": ["run_id", "output", "usage", "elapsed_ms"],
        "properties": {
            "run_id": {"type": "string"},
            "output": {"description": "The function's output, as in its JSON response."},
            "usage": reference("Usage"),
            "elapsed_ms": {"type": "integer", "minimum": 0},
        },
    })
}

fn reference(schema_name: &str) -> Value {
    json!(Ref::from_schema_name(schema_name))
}
