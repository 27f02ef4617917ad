//! Writes a request to a provider in the Responses format.

use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::input::encode_messages;
use super::shapes::flattened;
use crate::llm::codec::body::{Body, encode_prompt};
use crate::llm::codec::fields::set_nested;
use crate::llm::codec::request::Request;
use crate::llm::extra::RESPONSES_PREFIX;

pub const ENCRYPTED_REASONING: &str = "reasoning.encrypted_content";
pub const LOGPROBS: &str = "message.output_text.logprobs";

/// Settings of the chat format that this one has no place for.
const LACKED: [&str; 11] = [
    "seed",
    "stop",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "prediction",
    "modalities",
    "audio",
    "web_search_options",
    "functions",
    "function_call",
];
/// These would replace the prompt, or add to it from what the operator's account has stored.
pub const STATEFUL: [&str; 5] = [
    "previous_response_id",
    "conversation",
    "prompt",
    "background",
    "context_management",
];

pub fn add_defaults(request: &mut Request) {
    if request.get("store").is_none_or(Value::is_null) {
        request.remove("store");
        request.add("store", false);
    }
    // With nothing stored, a tool loop can go on only from this. Some servers send it only if asked.
    if request.has("tools") && !request.has("include") {
        request.add("include", json!([ENCRYPTED_REASONING]));
    }
}

pub fn encode(request: &Request) -> Vec<Bytes> {
    let prompt = encode_prompt(request, encode_messages);
    let mut body = Body::new(translate(request).iter());
    body.add_list("input", prompt.into_iter().map(|part| part.turns));
    body.close()
}

fn translate(request: &Request) -> Map<String, Value> {
    let mut fields = Map::new();
    let mut nested = Vec::new();
    for (name, value) in request.fields().filter(|(_, value)| !value.is_null()) {
        match (name, name.strip_prefix(RESPONSES_PREFIX)) {
            ("tools", _) => drop(fields.insert(name.into(), tools(value))),
            ("tool_choice", _) => drop(fields.insert(name.into(), flattened(value))),
            ("response_format", _) => nested.push(("text", "format", flattened(value))),
            ("verbosity", _) => nested.push(("text", name, value.clone())),
            ("reasoning_effort", _) => nested.push(("reasoning", "effort", value.clone())),
            ("logprobs", _) => {}
            (_, Some(own @ "truncation")) => drop(fields.insert(own.into(), value.clone())),
            (_, Some(own)) => match own.strip_prefix("reasoning.") {
                Some(setting) => nested.push(("reasoning", setting, value.clone())),
                None => request.warn_of_lack(name),
            },
            _ if LACKED.contains(&name) => request.warn_of_lack(name),
            _ if name == "input" || STATEFUL.contains(&name) => request.warn(format_args!(
                "is sent the whole conversation each time, so `{name}` was left out"
            )),
            _ => drop(fields.insert(name.into(), value.clone())),
        }
    }
    for (parent, name, value) in nested {
        set_nested(&mut fields, parent, name, value);
    }
    if request.get("logprobs") == Some(&Value::Bool(true))
        && let Value::Array(included) = fields.entry("include").or_insert(json!([]))
    {
        included.push(LOGPROBS.into());
    }
    fields
}

fn tools(written: &Value) -> Value {
    let Some(written) = written.as_array() else {
        return written.clone();
    };
    let mut tools = Vec::new();
    for tool in written {
        let mut flat = flattened(tool);
        // Here a function is strict unless it says otherwise, which makes every argument required.
        if tool["function"].is_object() && flat["strict"].is_null() {
            flat["strict"] = false.into();
        }
        if flat["type"] == "function" && flat["parameters"].is_null() {
            flat["parameters"] = json!({"type": "object", "properties": {}});
        }
        tools.push(flat);
    }
    tools.into()
}
