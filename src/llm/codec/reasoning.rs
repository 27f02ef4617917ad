//! Reasoning that a provider wants back in the next turn.
//!
//! A message holds it in the fields that chat providers use. A signed or encrypted block of another
//! format is wrapped as one of OpenRouter's `reasoning_details`, which many clients know to return.
//! It goes back whole, in its place, and only to the provider that wrote it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::fields::text_at;
use super::request::Route;
use crate::llm::message::Message;
use crate::llm::settings::Api;
use crate::llm::tool::ToolCall;

/// Reasoning that can be read.
pub const TEXT: &str = "reasoning_content";
pub const DETAILS: &str = "reasoning_details";
pub const FIELDS: [&str; 3] = ["reasoning", TEXT, DETAILS];
/// The `format` of a detail that wraps a [`Block`].
const WRAPPED: &str = "thinktwice";

/// One block or item of a reply, as its provider wrote it.
#[derive(Serialize, Deserialize)]
pub struct Block {
    pub api: Api,
    /// None when a client wrote the block itself.
    pub provider: Option<String>,
    /// How much of the reply came before it.
    pub bytes_before: usize,
    pub calls_before: usize,
    pub written: Value,
}

impl Block {
    /// `index` is its place among the message's details.
    pub fn wrap(&self, index: usize) -> Value {
        let data = json!(self).to_string();
        json!({"type": "reasoning.encrypted", "format": WRAPPED, "index": index, "data": data})
    }

    fn unwrap(detail: &Value) -> Option<Self> {
        if detail["format"] != WRAPPED {
            return None;
        }
        serde_json::from_str(detail["data"].as_str()?).ok()
    }

    fn belongs_to(&self, route: &Route) -> bool {
        let provider = self.provider.as_deref();
        self.api == route.api && provider.is_none_or(|name| name == &*route.provider)
    }
}

fn details(fields: &Map<String, Value>) -> impl Iterator<Item = &Value> {
    let details = fields.get(DETAILS).and_then(Value::as_array);
    details.into_iter().flatten()
}

/// Whether the message's reasoning came from a format other than chat.
pub fn is_of_another_format(message: &Message) -> bool {
    details(&message.rest).any(|detail| detail["format"] == WRAPPED)
}

/// Whether the message has reasoning that a chat provider would be sent.
pub fn is_of_chat(message: &Message) -> bool {
    FIELDS.iter().any(|name| message.rest.contains_key(*name)) && !is_of_another_format(message)
}

/// Whether this field of a message holds any reasoning.
pub fn is_held_in(name: &str, value: &Value) -> bool {
    let is_empty = value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
    FIELDS.contains(&name) && !is_empty
}

/// The reasoning that can be read in the fields of a message, or of a piece of one.
pub fn readable(fields: &Map<String, Value>) -> &str {
    let texts = FIELDS.iter().filter_map(|name| fields.get(*name)?.as_str());
    texts.max_by_key(|text| text.len()).unwrap_or_default()
}

/// A stretch of an assistant's message.
pub enum Stretch<'a> {
    Reasoning(Value),
    Text(&'a str),
    Call(&'a ToolCall),
}

/// The message's `text` and `calls`, with the blocks that `route` wrote back in their places.
pub fn in_order<'a>(
    message: &Message,
    text: &'a str,
    calls: &'a [ToolCall],
    route: &Route,
) -> Vec<Stretch<'a>> {
    let blocks = details(&message.rest).filter_map(Block::unwrap);
    let mut stretches = Vec::new();
    let (mut bytes_done, mut calls_done) = (0, 0);
    for block in blocks.filter(|block| block.belongs_to(route)) {
        // A client may have changed the message since.
        let bytes = text.floor_char_boundary(block.bytes_before).max(bytes_done);
        let count = block.calls_before.clamp(calls_done, calls.len());
        stretches.push(Stretch::Text(&text[bytes_done..bytes]));
        stretches.extend(calls[calls_done..count].iter().map(Stretch::Call));
        stretches.push(Stretch::Reasoning(block.written));
        (bytes_done, calls_done) = (bytes, count);
    }
    stretches.push(Stretch::Text(&text[bytes_done..]));
    stretches.extend(calls[calls_done..].iter().map(Stretch::Call));
    stretches.retain(|stretch| !matches!(stretch, Stretch::Text("")));
    stretches
}

/// Adds a streamed piece to `details`. OpenRouter sends a block's text in pieces and its signature
/// in the last, and Claude accepts the signature only with the whole text.
pub fn add_piece(details: &mut Vec<Value>, piece: &Value) {
    let is_of_block =
        |known: &&mut Value| known["type"] == piece["type"] && known["index"] == piece["index"];
    let block = details.iter_mut().rev().find(is_of_block);
    let block = block.filter(|block| is_continued(block, piece));
    let (Some(Value::Object(block)), Some(fields)) = (block, piece.as_object()) else {
        details.push(piece.clone());
        return;
    };
    for (name, more) in fields.iter().filter(|(_, more)| !more.is_null()) {
        let known = block.entry(name).or_insert(Value::Null);
        let grows = match name.as_str() {
            "text" | "summary" => true,
            "signature" | "data" => known != more,
            _ => false,
        };
        match (known, more) {
            (Value::String(known), Value::String(more)) if grows => known.push_str(more),
            (known, more) if known.is_null() || *known == "" => *known = more.clone(),
            _ => {}
        }
    }
}

/// Some providers give every block the same index, or none.
fn is_continued(block: &Value, piece: &Value) -> bool {
    let (id, other_id) = (text_at(block, "id"), text_at(piece, "id"));
    let has_other_id = !id.is_empty() && !other_id.is_empty() && id != other_id;
    let follows_signature =
        !text_at(block, "signature").is_empty() && !text_at(piece, "text").is_empty();
    let is_whole = piece["index"].is_null() && !text_at(piece, "data").is_empty();
    !has_other_id && !follows_signature && !is_whole
}
