//! Carries what any provider wants back through a client of this format, which returns only the
//! format's own fields. It is no more secret than what the provider wrote.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::llm::codec::assembly::Assembly;
use crate::llm::codec::reasoning;
use crate::llm::completion::Delta;
use crate::llm::message::Message;
use crate::llm::tool::ToolCall;

const CONTENT_PREFIX: &str = "thinktwice:";
const ID_SEPARATOR: &str = "__thinktwice__";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Envelope {
    /// The message's reasoning.
    #[serde(skip_serializing_if = "Map::is_empty")]
    fields: Map<String, Value>,
    /// The signatures of its tool calls, by id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    signatures: BTreeMap<String, Value>,
}

impl Envelope {
    /// From a message's further `fields` and its `calls`. None when nothing is wanted back.
    pub fn new(fields: &Map<String, Value>, calls: &[ToolCall]) -> Option<Self> {
        let mut envelope = Self::default();
        for (name, value) in fields {
            if reasoning::is_held_in(name, value) {
                envelope.fields.insert(name.clone(), value.clone());
            }
        }
        for call in calls {
            if let Some(signature) = &call.signature {
                envelope
                    .signatures
                    .insert(call.id.clone(), signature.clone());
            }
        }
        let is_empty = envelope.fields.is_empty() && envelope.signatures.is_empty();
        (!is_empty).then_some(envelope)
    }

    /// As a reasoning item's `encrypted_content`.
    pub fn to_content(&self) -> String {
        format!("{CONTENT_PREFIX}{}", json!(self))
    }

    /// None for content that we did not write.
    pub fn from_content(content: &str) -> Option<Self> {
        serde_json::from_str(content.strip_prefix(CONTENT_PREFIX)?).ok()
    }

    /// As the end of a call's id, for a client that returns nothing else unchanged.
    pub fn attached_to(&self, call_id: &str) -> String {
        let encoded = URL_SAFE_NO_PAD.encode(json!(self).to_string());
        format!("{call_id}{ID_SEPARATOR}{encoded}")
    }

    /// The provider's own id for a call, and whatever was attached to it.
    pub fn detach(call_id: &str) -> (&str, Option<Self>) {
        let Some((own_id, encoded)) = call_id.split_once(ID_SEPARATOR) else {
            return (call_id, None);
        };
        let json = URL_SAFE_NO_PAD.decode(encoded).unwrap_or_default();
        (own_id, serde_json::from_slice(&json).ok())
    }

    /// It takes the place of whatever reasoning the client has returned in other ways.
    pub fn restore(mut self, message: &mut Message) {
        self.fields
            .retain(|name, value| reasoning::is_held_in(name, value));
        if !self.fields.is_empty() {
            message.rest = self.fields;
        }
        for call in &mut message.tool_calls {
            if let Some(signature) = self.signatures.remove(&call.id) {
                call.signature = Some(signature);
            }
        }
    }
}

/// Attaches to each call of a reply the reasoning that came before it.
#[derive(Default)]
pub struct IdCarrier {
    so_far: Assembly,
    /// Whether there is reasoning that no call carries yet.
    has_news: bool,
}

impl IdCarrier {
    /// Takes the further fields of a piece of the reply.
    pub fn add(&mut self, fields: &Map<String, Value>) {
        self.has_news |= !fields.is_empty();
        self.so_far.add(Delta {
            rest: fields.clone(),
            ..Delta::default()
        });
        self.so_far.unsent.clear();
    }

    /// Takes those of the whole reply.
    pub fn set(&mut self, fields: &Map<String, Value>) {
        self.has_news = true;
        self.so_far.completion.rest = fields.clone();
    }

    pub fn id_for(&mut self, call: &ToolCall) -> String {
        let fields = match std::mem::take(&mut self.has_news) {
            true => &self.so_far.completion.rest,
            false => &Map::new(),
        };
        match Envelope::new(fields, std::slice::from_ref(call)) {
            Some(envelope) => envelope.attached_to(&call.id),
            None => call.id.clone(),
        }
    }
}
