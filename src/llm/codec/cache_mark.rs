//! The mark that asks Claude to cache everything up to it.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::llm::message::{Content, Message, Part};

pub const CACHE_MARK: &str = "cache_control";

/// With a mark on the last text. A caller's own marks are left as the only ones, since a request
/// may hold only four.
pub fn marked(messages: &[Message]) -> Cow<'_, [Message]> {
    if messages.iter().any(|message| mark_in(message).is_some()) {
        return messages.into();
    }
    let mut messages = messages.to_vec();
    if let Some(fields) = messages.iter_mut().rev().find_map(fields_of_last_text) {
        fields.insert(CACHE_MARK.into(), json!({"type": "ephemeral"}));
    }
    messages.into()
}

/// The message's own mark, or else the first among its parts.
pub fn mark_in(message: &Message) -> Option<&Value> {
    let own = message.rest.get(CACHE_MARK);
    let Content::Parts(parts) = &message.content else {
        return own;
    };
    own.or(parts.iter().find_map(|part| match part {
        Part::Text { rest, .. } | Part::Image { rest, .. } => rest.get(CACHE_MARK),
        Part::Other(part) => part.get(CACHE_MARK),
    }))
}

/// Only a part can carry a mark, so plain text is turned into one. An empty text must have none.
fn fields_of_last_text(message: &mut Message) -> Option<&mut Map<String, Value>> {
    if let Content::Text(text) = &mut message.content
        && !text.is_empty()
    {
        message.content = Content::Parts(vec![Part::text(std::mem::take(text))]);
    }
    let Content::Parts(parts) = &mut message.content else {
        return None;
    };
    parts.iter_mut().rev().find_map(|part| match part {
        Part::Text { text, rest } if !text.is_empty() => Some(rest),
        _ => None,
    })
}
