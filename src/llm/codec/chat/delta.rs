//! The pieces of a streamed reply in the chat format. A whole message reads as one piece.

use serde_json::{Map, Value, json};

use super::message::take_content;
use crate::llm::codec::fields::take_string;
use crate::llm::completion::Delta;
use crate::llm::logprobs::Logprobs;
use crate::llm::message::Content;
use crate::llm::tool::{ArgumentsDelta, ToolCallDelta};

pub fn decode(mut rest: Map<String, Value>, logprobs: Option<Logprobs>) -> Delta {
    rest.shift_remove("role");
    let content = take_content(&mut rest);
    let tool_calls = match rest.shift_remove("tool_calls") {
        Some(Value::Array(calls)) => calls.into_iter().filter_map(decode_tool_call).collect(),
        _ => Vec::new(),
    };
    Delta {
        content,
        tool_calls,
        logprobs,
        rest,
    }
}

pub fn decode_tool_call(call: Value) -> Option<ToolCallDelta> {
    let Value::Object(mut rest) = call else {
        return None;
    };
    let is_custom = rest.get("custom").is_some_and(Value::is_object);
    let (kind, input) = names_of_call(is_custom);
    let mut function = match rest.shift_remove(kind) {
        Some(Value::Object(function)) => function,
        _ => Map::new(),
    };
    let arguments = match function.shift_remove(input) {
        None | Some(Value::Null) => None,
        Some(Value::String(text)) => Some(ArgumentsDelta::Text(text)),
        Some(whole) => Some(ArgumentsDelta::Whole(whole)),
    };
    Some(ToolCallDelta {
        index: rest.shift_remove("index").and_then(|index| index.as_u64()),
        id: take_string(&mut rest, "id"),
        name: take_string(&mut function, "name"),
        arguments,
        is_custom,
        options: function,
        rest,
    })
}

/// The `delta` of a chunk's choice.
pub fn encode(delta: &Delta) -> Value {
    let mut fields = Map::new();
    if delta.content != Content::Missing {
        fields.insert("content".into(), json!(delta.content));
    }
    fields.extend(delta.rest.clone());
    if !delta.tool_calls.is_empty() {
        let calls = delta.tool_calls.iter().map(encode_tool_call);
        fields.insert("tool_calls".into(), calls.collect());
    }
    fields.into()
}

fn encode_tool_call(call: &ToolCallDelta) -> Value {
    let (kind, input) = names_of_call(call.is_custom);
    let mut encoded = Value::Object(call.rest.clone());
    if let Some(index) = call.index {
        encoded["index"] = index.into();
    }
    if let Some(id) = &call.id {
        encoded["id"] = json!(id);
    }
    if let Some(name) = &call.name {
        encoded[kind]["name"] = json!(name);
    }
    for (name, value) in &call.options {
        encoded[kind][name] = value.clone();
    }
    match &call.arguments {
        Some(ArgumentsDelta::Text(text)) => encoded[kind][input] = json!(text),
        Some(ArgumentsDelta::Whole(whole)) => encoded[kind][input] = whole.clone(),
        None => {}
    }
    encoded
}

/// The field that holds a call, and the one inside that which holds its arguments.
fn names_of_call(is_custom: bool) -> (&'static str, &'static str) {
    match is_custom {
        true => ("custom", "input"),
        false => ("function", "arguments"),
    }
}
