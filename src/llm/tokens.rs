//! Estimates of token counts, for reserving a call and for billing one that was not counted.
//!
//! They err high, since budgets rest on them.

use serde_json::{Map, Value};

use super::message::Message;
use super::tool::{Tool, ToolCall};
use crate::answer::is_unspaced;

/// What a chat template adds to a prompt, to each message, and around each tool or call to one.
pub const PROMPT_OVERHEAD: u64 = 24;
const MESSAGE_OVERHEAD: u64 = 8;
const TOOL_OVERHEAD: u64 = 48;
/// For an image or another attachment.
const ATTACHMENT_TOKENS: u64 = 1600;

/// Three letters to a token, and a token for each digit or sign.
pub fn in_text(text: &str) -> u64 {
    let next_bytes = text.bytes().skip(1).chain([0]);
    let sixths: u64 = text.bytes().zip(next_bytes).map(sixths_of_a_token).sum();
    sixths.div_ceil(6)
}

fn sixths_of_a_token((byte, next): (u8, u8)) -> u64 {
    match byte {
        // A space joins the word after it, but not a number.
        b' ' if next.is_ascii_digit() => 6,
        b'a'..=b'z' | b'A'..=b'Z' | b' ' => 2,
        0x80.. => 3,
        _ => 6,
    }
}

/// A count that errs low: nearly a token for each word, and one for each three characters of the
/// scripts that are written without spaces.
pub fn at_least(text: &str) -> u64 {
    let words = text.split_whitespace().count();
    let unspaced = text.matches(is_unspaced).count();
    (words * 9 / 10 + unspaced / 3) as u64
}

pub fn in_message(message: &Message) -> u64 {
    MESSAGE_OVERHEAD
        + in_text(&message.text())
        + message.attachments() as u64 * ATTACHMENT_TOKENS
        + message.tool_calls.iter().map(in_tool_call).sum::<u64>()
        + message.tool_call_id.as_deref().map_or(0, in_text)
        + in_fields(&message.rest)
}

fn in_tool_call(call: &ToolCall) -> u64 {
    TOOL_OVERHEAD
        + in_text(&call.id)
        + in_text(&call.name)
        + in_text(&call.arguments)
        + call.signature.as_ref().map_or(0, in_json)
}

pub fn in_tool(tool: &Tool) -> u64 {
    TOOL_OVERHEAD
        + in_text(&tool.name)
        + tool.description.as_deref().map_or(0, in_text)
        + tool.parameters.as_ref().map_or(0, in_json)
        + in_fields(&tool.options)
}

/// A text, or a list of token ids.
pub fn in_embedding_item(item: &Value) -> u64 {
    match item {
        Value::Array(ids) => ids.len() as u64,
        text => in_text(text.as_str().unwrap_or_default()),
    }
}

pub fn in_fields(fields: &Map<String, Value>) -> u64 {
    fields.values().map(in_json).sum()
}

fn in_json(value: &Value) -> u64 {
    in_text(&value.to_string())
}
