//! Writes a request to a provider in the Messages format.

use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::messages::{encode_messages, text_block};
use super::{DEFAULT_MAX_TOKENS, schema, tools};
use crate::llm::codec::body::{Body, encode_items, encode_prompt};
use crate::llm::codec::fields::{set_nested, text_at};
use crate::llm::codec::request::Request;
use crate::llm::extra::format_instruction;

const MAX_TEMPERATURE: f64 = 1.0;

/// OpenAI's settings that this format has no place for.
const LACKED: [&str; 19] = [
    "seed",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "logprobs",
    "top_logprobs",
    "prediction",
    "modalities",
    "audio",
    "verbosity",
    "web_search_options",
    "functions",
    "function_call",
    "store",
    "moderation",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "include",
];

pub fn encode(request: &Request) -> Vec<Bytes> {
    let mut fields = translate(request);
    let asked_format = request.get("response_format");
    let instruction = asked_format.and_then(|format| set_format(request, format, &mut fields));

    let prompt = encode_prompt(request, encode_messages);
    let mut system: Vec<Bytes> = prompt
        .iter()
        .map(|part| part.instructions.clone())
        .collect();
    system.extend(instruction.map(|text| encode_items(&[text_block(&text)])));
    let mut body = Body::new(fields.iter());
    if system.iter().any(|blocks| !blocks.is_empty()) {
        body.add_list("system", system);
    }
    body.add_list("messages", prompt.into_iter().map(|part| part.turns));
    body.close()
}

fn translate(request: &Request) -> Map<String, Value> {
    let mut fields = Map::new();
    for (name, value) in request.fields().filter(|(_, value)| !value.is_null()) {
        if let Some((name, value)) = translate_field(request, name, value) {
            fields.insert(name.into(), value);
        }
    }
    tools::add(request, &mut fields);
    set_effort(request, &mut fields);
    let user = request.get("safety_identifier").or(request.get("user"));
    if let Some(user) = user.filter(|user| user.is_string()) {
        set_nested(&mut fields, "metadata", "user_id", user.clone());
    }
    // Thinking counts towards the limit, which must be above its budget.
    let thinking = request.get("thinking");
    let thinking_tokens = thinking.and_then(|thinking| thinking["budget_tokens"].as_u64());
    let limit = DEFAULT_MAX_TOKENS.saturating_add(thinking_tokens.unwrap_or(0));
    fields.entry("max_tokens").or_insert(limit.into());
    fields
}

/// None for a field that is left out, or that is translated together with others.
fn translate_field<'a>(
    request: &Request,
    name: &'a str,
    value: &Value,
) -> Option<(&'a str, Value)> {
    let is_lacked = match name {
        "tools" | "tool_choice" | "parallel_tool_calls" | "response_format" => return None,
        "reasoning_effort" | "reasoning" | "user" | "safety_identifier" => return None,
        "stop" if value.is_string() => return Some(("stop_sequences", json!([value]))),
        "stop" => return Some(("stop_sequences", value.clone())),
        "temperature" if value.as_f64() > Some(MAX_TEMPERATURE) => {
            request.warn("takes a `temperature` of at most 1, so it was lowered to that");
            return Some((name, MAX_TEMPERATURE.into()));
        }
        "system" => {
            request.warn("gets its `system` from the messages, so that field was left out");
            return None;
        }
        "service_tier" if value == "default" => return Some((name, "standard_only".into())),
        "service_tier" => value != "auto" && value != "standard_only",
        "metadata" => value
            .as_object()
            .is_none_or(|tags| tags.keys().any(|tag| tag != "user_id")),
        // To turn off what is not there changes nothing.
        _ if LACKED.contains(&name) && (value == false || value == 0.0) => return None,
        _ => LACKED.contains(&name),
    };
    if is_lacked {
        request.warn_of_lack(name);
        return None;
    }
    Some((name, value.clone()))
}

fn set_effort(request: &Request, fields: &mut Map<String, Value>) {
    let reasoning = request.get("reasoning").and_then(Value::as_object);
    for name in reasoning.into_iter().flat_map(Map::keys) {
        if name != "effort" {
            request.warn_of_lack(&format!("reasoning.{name}"));
        }
    }
    let effort = reasoning.and_then(|reasoning| reasoning.get("effort"));
    let effort = request.get("reasoning_effort").or(effort);
    match effort.and_then(Value::as_str) {
        None => {}
        Some("none") => drop(
            fields
                .entry("thinking")
                .or_insert(json!({"type": "disabled"})),
        ),
        Some("minimal") => set_nested(fields, "output_config", "effort", "low".into()),
        Some(effort) => set_nested(fields, "output_config", "effort", effort.into()),
    }
}

/// Holds the reply to `format` where that can be done, and otherwise returns an instruction that
/// asks for it.
fn set_format(
    request: &Request,
    format: &Value,
    fields: &mut Map<String, Value>,
) -> Option<String> {
    let asked = match text_at(format, "type") {
        "json_schema" => format["json_schema"].get("schema"),
        "json_object" => None,
        "text" => return None,
        _ if format.is_null() => return None,
        _ => {
            request.warn_of_lack("response_format");
            return None;
        }
    };
    if let Some(schema) = asked.and_then(|schema| schema::enforceable(request, schema)) {
        let format = json!({"type": "json_schema", "schema": schema});
        set_nested(fields, "output_config", "format", format);
        return None;
    }
    request.warn(
        "can enforce a `response_format` only if its schema lists every field, so the model was \
         just asked to follow it",
    );
    Some(format_instruction(asked))
}
