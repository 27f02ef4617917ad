//! A model's reply, whole or in pieces, whatever the wire format.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::logprobs::Logprobs;
use super::message::{Content, Message, Part};
use super::tokens;
use super::tool::{ToolCall, ToolCallDelta};
use crate::answer::visible;
use crate::run::Spend;

/// Why a model stopped writing. A reply that was filtered or broke off is a fault instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FinishReason {
    /// The model ended its turn, with text or with tool calls.
    #[default]
    Stop,
    /// The token limit ended the reply.
    Length,
    /// The provider marked the reply as a refusal. The text is the model's words for it.
    Refusal,
}

impl FinishReason {
    pub fn from_cut_off(is_cut_off: bool) -> Self {
        if is_cut_off { Self::Length } else { Self::Stop }
    }

    pub fn or_refusal(self, is_refusal: bool) -> Self {
        if is_refusal { Self::Refusal } else { self }
    }
}

/// A whole reply. Once it has left the provider's stack it has text or tool calls, since a reply
/// with neither is a fault.
#[derive(Clone, Debug, Default)]
pub struct Completion {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub finish_reason: FinishReason,
    /// The message's other fields, such as reasoning that the provider wants back in the next turn.
    pub rest: Map<String, Value>,
    pub logprobs: Option<Logprobs>,
    /// None when the provider did not say.
    pub spend: Option<Spend>,
    /// Our name for the model that wrote it.
    pub model: Arc<str>,
    /// What its last attempt cost, where the price is known.
    pub cost_usd: Option<f64>,
    /// How long that attempt was in flight.
    pub took: Duration,
}

impl Completion {
    pub fn is_cut_off(&self) -> bool {
        self.finish_reason == FinishReason::Length
    }

    pub fn is_refusal(&self) -> bool {
        self.finish_reason == FinishReason::Refusal
    }

    /// The text without its reasoning.
    pub fn visible_text(&self) -> &str {
        visible(&self.text).trim()
    }

    /// The reply as a message, fit only for the provider that wrote it.
    pub fn to_message(&self) -> Message {
        let mut message = Message {
            tool_calls: self.tool_calls.clone(),
            rest: self.rest.clone(),
            ..Message::assistant(&self.text)
        };
        if self.text.is_empty() {
            message.content = Content::Null;
        }
        message
    }

    pub(super) fn estimated_tokens(&self) -> u64 {
        self.texts().map(tokens::in_text).sum()
    }

    /// About how much memory it takes.
    pub(super) fn bytes(&self) -> usize {
        self.texts().map(str::len).sum()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        let arguments = self.tool_calls.iter().map(|call| call.arguments.as_str());
        let reasoning = self.rest.values().filter_map(Value::as_str);
        arguments.chain(reasoning).chain([self.text.as_str()])
    }
}

/// Text that was cut off, without its broken last sentence. None when no sentence of it is whole.
pub fn whole_sentences(text: &str) -> Option<&str> {
    text.rfind(['.', '!', '?']).map(|end| &text[..=end])
}

/// A piece of a streamed reply.
#[derive(Clone, Debug, Default)]
pub struct Delta {
    pub content: Content,
    pub tool_calls: Vec<ToolCallDelta>,
    pub logprobs: Option<Logprobs>,
    /// Other fields, such as a piece of reasoning.
    pub rest: Map<String, Value>,
}

impl Delta {
    /// Whether it adds nothing to the reply, as the first and last pieces of a stream often do.
    pub(super) fn is_empty(&self) -> bool {
        let has_content = match &self.content {
            Content::Missing | Content::Null => false,
            Content::Text(text) => !text.is_empty(),
            Content::Parts(_) => true,
        };
        let has_rest = self
            .rest
            .values()
            .any(|field| !field.is_null() && field != "");
        !has_content && !has_rest && self.tool_calls.is_empty()
    }

    /// Appends the text of the answer. Parts of other kinds hold reasoning.
    pub(super) fn append_text_to(&self, text: &mut String) {
        match &self.content {
            Content::Missing | Content::Null => {}
            Content::Text(more) => text.push_str(more),
            Content::Parts(parts) => {
                for part in parts {
                    if let Part::Text { text: more, .. } = part {
                        text.push_str(more);
                    }
                }
            }
        }
    }
}
