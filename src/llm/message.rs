//! Messages, and a prompt that is encoded and measured once however many samples share it.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{
    AdditionalProperties, AnyOfBuilder, ArrayBuilder, ObjectBuilder, Schema, Type,
};

/// What a chat template adds to a prompt, to each message, and for an image or other attachment, in tokens.
const PROMPT_OVERHEAD: u64 = 24;
const MESSAGE_OVERHEAD: u64 = 8;
const ATTACHMENT_TOKENS: u64 = 1600;

/// A message in OpenAI's format. Fields that we do not know are kept, so it reaches the model unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: Cow<'static, str>,
    /// None when it was left out, which is not the same as null.
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    pub content: Option<Value>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

fn present<'de, D: Deserializer<'de>>(content: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(content).map(Some)
}

impl Message {
    pub fn system(text: impl Into<String>) -> Self {
        Self::new("system", text.into())
    }

    pub fn user(text: impl Into<String>) -> Self {
        Self::new("user", text.into())
    }

    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new("assistant", text.into())
    }

    pub fn tool_result(call_id: &str, text: String) -> Self {
        let mut message = Self::new("tool", text);
        message.other.insert("tool_call_id".into(), call_id.into());
        message
    }

    fn new(role: &'static str, text: String) -> Self {
        Self {
            role: role.into(),
            content: Some(text.into()),
            other: Map::new(),
        }
    }

    /// Adds a system message after those that `messages` starts with.
    pub fn add_instruction(messages: &mut Vec<Self>, text: String) {
        messages.insert(
            messages
                .iter()
                .take_while(|message| message.is_instruction())
                .count(),
            Self::system(text),
        );
    }

    pub fn is_instruction(&self) -> bool {
        matches!(&*self.role, "system" | "developer")
    }

    /// The content's text, without any attachments.
    pub fn text(&self) -> Cow<'_, str> {
        match &self.content {
            Some(Value::String(text)) => text.into(),
            Some(Value::Array(parts)) => parts
                .iter()
                .filter_map(|part| part["text"].as_str())
                .collect::<Vec<_>>()
                .join("\n")
                .into(),
            _ => "".into(),
        }
    }

    pub fn attachments(&self) -> usize {
        self.content
            .as_ref()
            .and_then(Value::as_array)
            .map_or(0, |parts| {
                parts
                    .iter()
                    .filter(|part| !part["text"].is_string())
                    .count()
            })
    }
}

// By hand, because the derive cannot say "these two fields, and any others".
impl utoipa::PartialSchema for Message {
    fn schema() -> RefOr<Schema> {
        let typed = |kind: Type| ObjectBuilder::new().schema_type(kind);
        let roles = ["system", "developer", "user", "assistant", "tool"];
        let content = AnyOfBuilder::new()
            .item(typed(Type::String))
            .item(ArrayBuilder::new().items(typed(Type::Object)))
            .item(typed(Type::Null))
            .description(Some("Text, or a list of parts such as images."));
        ObjectBuilder::new()
            .property("role", typed(Type::String).enum_values(Some(roles)))
            .required("role")
            .property("content", Schema::AnyOf(content.build()))
            .additional_properties(Some(AdditionalProperties::FreeForm(true)))
            .into()
    }
}

impl utoipa::ToSchema for Message {}

#[derive(Debug)]
pub struct Prompt {
    messages: Vec<Message>,
    json: Bytes,
    tokens: u64,
}

impl Prompt {
    pub fn new(messages: Vec<Message>) -> Arc<Self> {
        let json = serde_json::to_vec(&messages)
            .expect("messages hold only JSON values")
            .into();
        let tokens_of = |message: &Message| {
            let other: u64 = message
                .other
                .values()
                .map(|field| estimate_tokens(&field.to_string()))
                .sum();
            MESSAGE_OVERHEAD
                + estimate_tokens(&message.text())
                + message.attachments() as u64 * ATTACHMENT_TOKENS
                + other
        };
        let tokens = PROMPT_OVERHEAD + messages.iter().map(tokens_of).sum::<u64>();
        Arc::new(Self {
            messages,
            json,
            tokens,
        })
    }

    /// This prompt, continued.
    pub fn then(&self, more: impl IntoIterator<Item = Message>) -> Arc<Self> {
        Self::new(self.messages.iter().cloned().chain(more).collect())
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(super) fn json(&self) -> Bytes {
        self.json.clone()
    }

    pub(super) fn estimated_tokens(&self) -> u64 {
        self.tokens
    }
}

/// Errs high, since budgets rest on it: three letters to a token, and a token for each digit or sign.
pub(super) fn estimate_tokens(text: &str) -> u64 {
    let sixths = |(byte, next): (u8, u8)| match byte {
        // A space joins the word after it, but not a number.
        b' ' if next.is_ascii_digit() => 6,
        b'a'..=b'z' | b'A'..=b'Z' | b' ' => 2,
        0x80.. => 3,
        _ => 6,
    };
    text.bytes()
        .zip(text.bytes().skip(1).chain([0]))
        .map(sixths)
        .sum::<u64>()
        .div_ceil(6)
}
