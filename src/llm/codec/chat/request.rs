//! Writes a request to a provider. Only fields that were set are sent.

use std::borrow::Cow;

use bytes::Bytes;
use serde::Serializer;
use serde_json::{Map, Value, json};

use super::tool::take_list;
use crate::llm::backend::Call;
use crate::llm::extra::Extra;
use crate::llm::message::{Content, Message, Part};
use crate::llm::prompt::Prompt;
use crate::llm::settings::{LimitField, ProviderSettings};
use crate::run::{Error, Result};

const CACHE_MARK: &str = "cache_control";

/// Fields that we write ourselves, or that would spend more than was reserved.
const RESERVED: [&str; 17] = [
    "model",
    "models",
    "messages",
    "temperature",
    "seed",
    "stream",
    "stream_options",
    "n",
    "n_cmpl",
    "best_of",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "n_predict",
    // A gateway may take these as the URL to call.
    "base_url",
    "api_base",
];

/// Reads a caller's further request fields, and refuses those that cannot be forwarded.
pub fn decode_extra(mut fields: Map<String, Value>) -> Result<Extra> {
    check_forwardable(&fields)?;
    Ok(Extra {
        tools: take_list(&mut fields, "tools"),
        fields,
        is_inherited: false,
    })
}

pub(super) fn check_forwardable(fields: &Map<String, Value>) -> Result<()> {
    match fields.keys().find(|name| RESERVED.contains(&name.as_str())) {
        Some(name) => Err(Error::invalid(format!(
            "`{name}` cannot be forwarded: the server decides it for each call"
        ))),
        None => Ok(()),
    }
}

/// A request that can still be adapted to what its model refuses.
pub struct Request<'a> {
    /// All but `messages`.
    fields: Vec<(&'a str, Cow<'a, Value>)>,
    prompt: &'a Prompt,
    marks_prefix: bool,
}

impl<'a> Request<'a> {
    pub fn new(call: &'a Call, settings: &ProviderSettings, streams: bool) -> Self {
        let mut request = Self {
            fields: Vec::new(),
            prompt: &call.chat.prompt,
            marks_prefix: call.marks_prefix,
        };
        request.add("model", &*call.model);
        if let Some(temperature) = call.chat.sampling.temperature {
            request.add("temperature", temperature);
        }
        if let Some(seed) = call.chat.sampling.seed {
            request.add("seed", seed);
        }
        if let Some(limit) = call.token_limit {
            let name = match settings.limit_field {
                LimitField::MaxTokens => "max_tokens",
                LimitField::MaxCompletionTokens => "max_completion_tokens",
            };
            request.add(name, limit);
        }
        if streams {
            request.add("stream", true);
            request.add("stream_options", json!({"include_usage": true}));
        }
        let extra = &call.chat.extra;
        if !extra.tools.is_empty() {
            request.add("tools", json!(extra.tools));
        }
        for (name, value) in &extra.fields {
            request.fields.push((name, Cow::Borrowed(value)));
        }
        request
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.fields.iter().map(|(name, value)| (*name, &**value))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        let (_, value) = self.fields.iter().find(|(field, _)| *field == name)?;
        Some(value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn add(&mut self, name: &'a str, value: impl Into<Value>) {
        self.fields.push((name, Cow::Owned(value.into())));
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let index = self.fields.iter().position(|(field, _)| *field == name)?;
        let (_, value) = self.fields.remove(index);
        Some(value.into_owned())
    }

    /// The JSON in pieces, so that all the samples of a large prompt share one copy of it.
    pub fn encode(&self) -> Vec<Bytes> {
        let mut head = Vec::with_capacity(128);
        let written = serde_json::Serializer::new(&mut head).collect_map(self.fields());
        written.expect("fields hold only JSON values");
        // This reopens the object, which always holds `model`, to add the messages.
        head.pop();
        head.extend_from_slice(br#","messages":["#);
        let mut pieces = Vec::with_capacity(3);
        pieces.push(head.into());
        for part in self.prompt.parts() {
            let is_marked = self.marks_prefix && !part.is_continuation();
            let messages = if is_marked {
                part.marked_chat_encoding
                    .get_or_init(|| encode_marked(&part.own_messages))
            } else {
                part.chat_encoding
                    .get_or_init(|| encode_messages(&part.own_messages))
            };
            if pieces.len() > 1 {
                pieces.push(Bytes::from_static(b","));
            }
            pieces.push(messages.clone());
        }
        pieces.push(Bytes::from_static(b"]}"));
        pieces
    }
}

/// The items of a JSON list, without its brackets.
fn encode_messages(messages: &[Message]) -> Bytes {
    let mut list = serde_json::to_vec(messages).expect("messages hold only JSON values");
    list.shrink_to_fit();
    let end = list.len() - 1;
    Bytes::from(list).slice(1..end)
}

/// With a mark on the last text, which asks for everything up to there to be cached. A caller's own
/// marks are left as the only ones, since a request may hold only four.
fn encode_marked(messages: &[Message]) -> Bytes {
    if messages.iter().any(has_cache_mark) {
        return encode_messages(messages);
    }
    let mut messages = messages.to_vec();
    if let Some(fields) = messages.iter_mut().rev().find_map(fields_of_last_text) {
        fields.insert(CACHE_MARK.into(), json!({"type": "ephemeral"}));
    }
    encode_messages(&messages)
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
