//! One message of a conversation, whatever the wire format.
//!
//! What a codec does not understand stays in a `rest`, so a caller's message reaches the model
//! unchanged.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::tool::ToolCall;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    System,
    /// What OpenAI's newer models call the system role.
    Developer,
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    pub content: Content,
    /// The calls that an assistant made.
    pub tool_calls: Vec<ToolCall>,
    /// The call whose result a tool's message holds.
    pub tool_call_id: Option<String>,
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Content {
    /// Left out, which some servers tell apart from null.
    #[default]
    Missing,
    Null,
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text {
        text: String,
        rest: Map<String, Value>,
    },
    Image {
        url: String,
        /// How the model is to look at it, such as `detail`.
        options: Map<String, Value>,
        rest: Map<String, Value>,
    },
    /// Audio, a file, or anything else.
    Other(Value),
}

impl Message {
    pub fn system(text: impl Into<String>) -> Self {
        Self::new(Role::System, text.into())
    }

    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, text.into())
    }

    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, text.into())
    }

    pub fn tool_result(call_id: &str, text: String) -> Self {
        Self {
            tool_call_id: Some(call_id.into()),
            ..Self::new(Role::Tool, text)
        }
    }

    fn new(role: Role, text: String) -> Self {
        Self {
            role,
            content: Content::Text(text),
            tool_calls: Vec::new(),
            tool_call_id: None,
            rest: Map::new(),
        }
    }

    /// Puts `text` before the conversation's own instructions.
    ///
    /// Here and in [`Self::append_instruction`] the text joins a message that is already there,
    /// because some chat templates, such as Qwen's, refuse a second system message.
    pub fn prepend_instruction(messages: &mut Vec<Self>, text: String) {
        let first = messages.first_mut().filter(|first| first.is_instruction());
        match first.map(|first| &mut first.content) {
            Some(Content::Text(own)) => *own = format!("{text}\n\n{own}"),
            Some(Content::Parts(parts)) => parts.insert(0, Part::text(text)),
            Some(empty) => *empty = Content::Text(text),
            None => messages.insert(0, Self::system(text)),
        }
    }

    /// Puts `text` after the instructions that the conversation starts with.
    pub fn append_instruction(messages: &mut Vec<Self>, text: String) {
        let instructions = messages
            .iter_mut()
            .take_while(|message| message.is_instruction());
        match instructions.last().map(|last| &mut last.content) {
            Some(Content::Text(own)) => *own = format!("{own}\n\n{text}"),
            Some(Content::Parts(parts)) => parts.push(Part::text(text)),
            Some(empty) => *empty = Content::Text(text),
            None => messages.insert(0, Self::system(text)),
        }
    }

    pub fn is_instruction(&self) -> bool {
        matches!(self.role, Role::System | Role::Developer)
    }

    /// The content's text, without any attachments.
    pub fn text(&self) -> Cow<'_, str> {
        match &self.content {
            Content::Missing | Content::Null => "".into(),
            Content::Text(text) => text.into(),
            Content::Parts(parts) => {
                let texts: Vec<&str> = parts.iter().filter_map(Part::as_text).collect();
                texts.join("\n").into()
            }
        }
    }

    /// What an assistant said, for a format that has no field for a refusal.
    pub(super) fn text_or_refusal(&self) -> Cow<'_, str> {
        match (self.text(), self.rest.get("refusal")) {
            (text, Some(Value::String(refusal))) if text.is_empty() => refusal.into(),
            (text, _) => text,
        }
    }

    /// How many parts are not text.
    pub fn attachments(&self) -> usize {
        match &self.content {
            Content::Parts(parts) => parts.iter().filter(|part| part.as_text().is_none()).count(),
            _ => 0,
        }
    }
}

impl Part {
    pub(super) fn text(text: String) -> Self {
        let rest = Map::new();
        Self::Text { text, rest }
    }

    fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text, .. } => Some(text),
            Self::Image { .. } => None,
            // Some clients give a text part another type, such as `input_text`.
            Self::Other(part) => part["text"].as_str(),
        }
    }
}
