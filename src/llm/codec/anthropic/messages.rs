//! Writes messages as the blocks of a request's `system`, and as its turns.

use serde_json::{Value, json};

use crate::llm::codec::body::{Encoded, Variant, encode_items};
use crate::llm::codec::cache_mark::{CACHE_MARK, mark_in};
use crate::llm::codec::chat::tool::calls_in;
use crate::llm::codec::fields::{text_at, with_fields};
use crate::llm::codec::reasoning::{Stretch, in_order};
use crate::llm::message::{Content, Message, Part, Role};
use crate::llm::tool::ToolCall;

/// Instructions go to `system` wherever they stood. Neighbours of one role become one turn, since
/// the results of a turn's calls must all be in the next.
pub fn encode_messages(messages: &[Message], variant: &Variant) -> Encoded {
    let mut system = Vec::new();
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in messages {
        let (role, mut blocks) = match message.role {
            Role::Assistant => ("assistant", reply_blocks(message, variant)),
            Role::Tool => ("user", vec![tool_result(message)]),
            _ => ("user", content_blocks(message)),
        };
        if let (Some(mark), Some(Value::Object(last))) = (mark_of(message), blocks.last_mut())
            && !last.contains_key("signature")
        {
            last.insert(CACHE_MARK.into(), mark.clone());
        }
        match turns.last_mut() {
            _ if message.is_instruction() => system.extend(blocks),
            _ if blocks.is_empty() => {}
            Some((last_role, last_blocks)) if *last_role == role => last_blocks.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    let turns: Vec<Value> = turns.into_iter().map(turn).collect();
    Encoded {
        instructions: encode_items(&system),
        turns: encode_items(&turns),
    }
}

fn turn((role, blocks): (&str, Vec<Value>)) -> Value {
    let mut turn = json!({"role": role});
    turn["content"] = blocks.into();
    turn
}

pub fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// A mark for the message's last block. The parts of a reply or of a tool's result cannot keep
/// their own.
fn mark_of(message: &Message) -> Option<&Value> {
    match message.role {
        Role::Assistant | Role::Tool => mark_in(message),
        _ => message.rest.get(CACHE_MARK),
    }
}

fn reply_blocks(message: &Message, variant: &Variant) -> Vec<Value> {
    let (text, calls) = (message.text_or_refusal(), calls_in(message));
    let mut blocks = Vec::new();
    // A caller may have written thinking blocks in this format itself.
    if let Content::Parts(parts) = &message.content {
        for part in parts {
            match part {
                Part::Other(block) if text_at(block, "type").ends_with("thinking") => {
                    blocks.push(block.clone());
                }
                _ => {}
            }
        }
    }
    for stretch in in_order(message, &text, &calls, &variant.route) {
        blocks.push(match stretch {
            Stretch::Reasoning(block) => block,
            Stretch::Text(text) => text_block(text),
            Stretch::Call(call) => tool_use(call),
        });
    }
    without_blank_text(blocks)
}

fn tool_use(call: &ToolCall) -> Value {
    let input = Some(call.parsed_arguments()).filter(Value::is_object);
    let input = input.unwrap_or_else(|| json!({}));
    json!({"type": "tool_use", "id": call_id(&call.id), "name": call.name, "input": input})
}

fn tool_result(message: &Message) -> Value {
    let id = call_id(message.tool_call_id.as_deref().unwrap_or_default());
    let mut result = json!({"type": "tool_result", "tool_use_id": id});
    let mut blocks = content_blocks(message);
    for fields in blocks.iter_mut().filter_map(Value::as_object_mut) {
        fields.shift_remove(CACHE_MARK);
    }
    if !blocks.is_empty() {
        result["content"] = blocks.into();
    }
    result
}

/// Other providers' ids may hold signs that are refused here.
fn call_id(id: &str) -> String {
    id.replace(
        |sign: char| !sign.is_ascii_alphanumeric() && sign != '-',
        "_",
    )
}

fn content_blocks(message: &Message) -> Vec<Value> {
    without_blank_text(match &message.content {
        Content::Parts(parts) => parts.iter().map(block).collect(),
        _ => vec![text_block(&message.text())],
    })
}

/// A block of text that is blank is refused.
fn without_blank_text(mut blocks: Vec<Value>) -> Vec<Value> {
    blocks.retain(|block| block["type"] != "text" || !text_at(block, "text").trim().is_empty());
    blocks
}

fn block(part: &Part) -> Value {
    match part {
        Part::Text { text, rest } => with_fields(text_block(text), rest),
        Part::Image { url, rest, .. } => {
            with_fields(json!({"type": "image", "source": source(url)}), rest)
        }
        Part::Other(other) => match (other["file"]["file_data"].as_str(), other["text"].as_str()) {
            (Some(url), _) => json!({"type": "document", "source": source(url)}),
            (_, Some(text)) => text_block(text),
            _ if other["file_url"].is_string() => {
                json!({"type": "document", "source": source(text_at(other, "file_url"))})
            }
            _ => other.clone(),
        },
    }
}

fn source(url: &str) -> Value {
    let inline = url.strip_prefix("data:");
    match inline.and_then(|inline| inline.split_once(";base64,")) {
        Some((media_type, data)) => {
            let media_type = media_type.split(';').next();
            json!({"type": "base64", "media_type": media_type, "data": data})
        }
        None => json!({"type": "url", "url": url}),
    }
}
