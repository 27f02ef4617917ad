//! Writes a request's tools, and the choice among them.

use serde_json::{Map, Value, json};

use super::schema;
use crate::llm::codec::cache_mark::CACHE_MARK;
use crate::llm::codec::fields::{list_at, text_at};
use crate::llm::codec::request::Request;

pub fn add(request: &Request, fields: &mut Map<String, Value>) {
    let asked_choice = request.get("tool_choice").unwrap_or(&Value::Null);
    let offered = request.get("tools").and_then(Value::as_array);
    let allowed = offered
        .into_iter()
        .flatten()
        .filter(|tool| is_allowed(tool, asked_choice));
    let tools: Vec<Value> = allowed.filter_map(|tool| encode(request, tool)).collect();
    if tools.is_empty() {
        return;
    }
    fields.insert("tools".into(), tools.into());

    let mut choice = choice(asked_choice);
    if request.get("parallel_tool_calls") == Some(&Value::Bool(false)) && choice["type"] != "none" {
        choice["disable_parallel_tool_use"] = true.into();
    }
    if choice != json!({"type": "auto"}) {
        fields.insert("tool_choice".into(), choice);
    }
}

fn is_allowed(tool: &Value, choice: &Value) -> bool {
    let mut allowed = list_at(&choice["allowed_tools"], "tools").iter();
    choice["type"] != "allowed_tools"
        || allowed.any(|other| other["function"]["name"] == tool["function"]["name"])
}

/// A tool that is already in this format stays as it is.
fn encode(request: &Request, tool: &Value) -> Option<Value> {
    if tool["custom"].is_object() {
        request.warn("has no custom tools, so they were left out");
        return None;
    }
    let function = &tool["function"];
    if !function.is_object() {
        return Some(tool.clone());
    }
    let mut parameters = function["parameters"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    parameters.entry("type").or_insert("object".into());
    let mut encoded = json!({"name": function["name"], "input_schema": parameters});
    if function["strict"] == true {
        match schema::enforceable(request, &encoded["input_schema"]) {
            Some(schema) => {
                encoded["input_schema"] = schema;
                encoded["strict"] = true.into();
            }
            None => request.warn("has `strict` only for a schema that lists every field"),
        }
    }
    if !text_at(function, "description").is_empty() {
        encoded["description"] = function["description"].clone();
    }
    if let Some(mark) = tool.get(CACHE_MARK) {
        encoded[CACHE_MARK] = mark.clone();
    }
    Some(encoded)
}

fn choice(asked: &Value) -> Value {
    if let Some(name) = asked["function"].get("name") {
        return json!({"type": "tool", "name": name});
    }
    let mode = asked["allowed_tools"].get("mode").unwrap_or(asked);
    match mode.as_str() {
        Some("required") => json!({"type": "any"}),
        Some(mode) => json!({"type": mode}),
        None if mode.is_object() => mode.clone(),
        None => json!({"type": "auto"}),
    }
}
