//! Writes messages as the items of a request's `input`.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::shapes::flattened;
use crate::llm::codec::body::{Encoded, Variant, encode_items};
use crate::llm::codec::chat::tool::calls_in;
use crate::llm::codec::fields::with_fields;
use crate::llm::codec::reasoning::{Stretch, in_order};
use crate::llm::message::{Content, Message, Part, Role};
use crate::llm::tool::ToolCall;

pub fn encode_messages(messages: &[Message], variant: &Variant) -> Encoded {
    let mut items = Vec::new();
    let mut custom_calls = HashSet::new();
    for message in messages {
        match message.role {
            Role::Assistant => {
                let calls = calls_in(message);
                let custom = calls.iter().filter(|call| call.is_custom);
                custom_calls.extend(custom.map(|call| call.id.clone()));
                items.extend(reply_items(message, &calls, variant));
            }
            Role::Tool => {
                let id = message.tool_call_id.as_deref().unwrap_or_default();
                let kind = match custom_calls.contains(id) {
                    true => "custom_tool_call_output",
                    false => "function_call_output",
                };
                items.push(json!({"type": kind, "call_id": id, "output": content(message)}));
            }
            role => items.push(json!({"role": role.to_string(), "content": content(message)})),
        }
    }
    Encoded {
        turns: encode_items(&items),
        ..Encoded::default()
    }
}

/// They have no ids but the reasoning's own, since an id refers to something stored.
fn reply_items(message: &Message, calls: &[ToolCall], variant: &Variant) -> Vec<Value> {
    let text = message.text_or_refusal();
    let mut items = Vec::new();
    for stretch in in_order(message, &text, calls, &variant.route) {
        items.push(match stretch {
            Stretch::Reasoning(item) => item,
            Stretch::Text(text) => json!({"type": "message", "role": "assistant", "content": text}),
            Stretch::Call(call) => call_item(call),
        });
    }
    items
}

pub fn call_item(call: &ToolCall) -> Value {
    let (kind, input) = match call.is_custom {
        true => ("custom_tool_call", "input"),
        false => ("function_call", "arguments"),
    };
    json!({"type": kind, "call_id": call.id, "name": call.name, input: call.arguments})
}

fn content(message: &Message) -> Value {
    match &message.content {
        Content::Parts(parts) => parts.iter().map(part).collect(),
        _ => message.text().into(),
    }
}

fn part(part: &Part) -> Value {
    match part {
        Part::Text { text, rest } => with_fields(json!({"type": "input_text", "text": text}), rest),
        Part::Image { url, options, rest } => {
            let image = json!({"type": "input_image", "image_url": url, "detail": "auto"});
            with_fields(with_fields(image, options), rest)
        }
        Part::Other(file) if file["type"] == "file" => {
            let mut file = flattened(file);
            file["type"] = "input_file".into();
            file
        }
        Part::Other(other) => other.clone(),
    }
}
