//! The mark that asks Claude to cache everything up to it.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::llm::message::{Content, Message, Part};

pub const CACHE_MARK: &str = "cache_control";

/// With a mark on the last text. A caller's own marks are left as the only ones, since a request
/// may hold only four.
pub fn marked(messages: &[Message]) -> Cow<'_, [Message]> {
    if messages.iter().any(has_cache_mark) {
        return messages.into();
    }
    let mut messages = messages.to_vec();
    if let Some(fields) = messages.iter_mut().rev().find_map(fields_of_last_text) {
        fields.insert(CACHE_MARK.into(), json!({"type": "ephemeral"}));
    }
    messages.into()
}

fn has_cache_mark(message: &Message) -> bool {
    let is_marked = |part: &Part| match part {
        Part::Text { rest, .. } | Part::Image { rest, .. } => rest.contains_key(CACHE_MARK),
        Part::Other(part) => part.get(CACHE_MARK).is_some(),
    };
    message.rest.contains_key(CACHE_MARK)
        || matches!(&message.content, Content::Parts(parts) if parts.iter().any(is_marked))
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
