//! Writes a request's JSON in pieces, of which the messages are written once and shared.

use std::sync::Mutex;

use bytes::Bytes;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::cache_mark;
use super::request::{Request, Route};
use crate::llm::message::Message;
use crate::llm::settings::Api;
use crate::sync::lock;

/// All that decides how some messages are written.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub route: Route,
    /// Whether they end with a mark that asks for them to be cached.
    pub is_marked: bool,
    pub has_reasoning: bool,
}

/// Some messages, as the items of JSON lists without their brackets.
#[derive(Clone, Debug, Default)]
pub struct Encoded {
    /// Empty in a format that keeps instructions among the turns.
    pub instructions: Bytes,
    pub turns: Bytes,
}

/// The ways in which one part of a prompt has been written so far.
#[derive(Debug, Default)]
pub struct Encodings(Mutex<Vec<(Variant, Encoded)>>);

type Encode = fn(&[Message], &Variant) -> Encoded;

impl Encodings {
    fn of(&self, messages: &[Message], variant: Variant, encode: Encode) -> Encoded {
        let mut known = lock(&self.0);
        if let Some((_, encoded)) = known.iter().find(|(other, _)| *other == variant) {
            return encoded.clone();
        }
        let encoded = match variant.is_marked {
            true => encode(&cache_mark::marked(messages), &variant),
            false => encode(messages, &variant),
        };
        known.reserve_exact(1);
        known.push((variant, encoded.clone()));
        encoded
    }
}

/// Each part of the request's prompt, the earliest first.
pub fn encode_prompt(request: &Request, encode: Encode) -> Vec<Encoded> {
    let (call, parts) = (request.call, request.call.chat.prompt.parts());
    let has_marks = request.route.api != Api::Responses;
    let mut encoded = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let is_marked =
            (call.marks_prefix && index == 0) || (call.marks_end && index + 1 == parts.len());
        let variant = Variant {
            route: request.route.clone(),
            is_marked: has_marks && is_marked,
            has_reasoning: request.has_earlier_reasoning,
        };
        encoded.push(part.encodings.of(&part.own_messages, variant, encode));
    }
    encoded
}

/// The items of a JSON list, without its brackets.
pub fn encode_items(items: &[impl Serialize]) -> Bytes {
    let mut list = serde_json::to_vec(items).expect("messages hold only JSON values");
    list.shrink_to_fit();
    let end = list.len() - 1;
    Bytes::from(list).slice(1..end)
}

/// A JSON object that is still open.
pub struct Body {
    pieces: Vec<Bytes>,
    /// What is to follow the pieces.
    tail: Vec<u8>,
}

impl Body {
    /// `fields` must not be empty.
    pub fn new<'a>(fields: impl Iterator<Item = (impl Serialize, &'a Value)>) -> Self {
        let mut tail = Vec::with_capacity(128);
        let written = serde_json::Serializer::new(&mut tail).collect_map(fields);
        written.expect("fields hold only JSON values");
        tail.pop();
        let pieces = Vec::with_capacity(3);
        Self { pieces, tail }
    }

    /// Adds the list `name`, which holds the items of all the `runs`.
    pub fn add_list(&mut self, name: &str, runs: impl IntoIterator<Item = Bytes>) {
        self.tail
            .extend([b",\"", name.as_bytes(), b"\":["].concat());
        let runs = runs.into_iter().filter(|run| !run.is_empty());
        for (index, run) in runs.enumerate() {
            if index > 0 {
                self.tail.push(b',');
            }
            self.pieces.push(std::mem::take(&mut self.tail).into());
            self.pieces.push(run);
        }
        self.tail.push(b']');
    }

    pub fn close(mut self) -> Vec<Bytes> {
        self.tail.push(b'}');
        self.pieces.push(self.tail.into());
        self.pieces
    }
}
