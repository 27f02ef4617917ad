//! One request to a model, and its reply.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::message::estimate_tokens;
use super::{Message, Prompt};
use crate::run::Spend;

const SHORTEST_ASIDE_LIMIT: u64 = 1024;

/// Only what is set goes upstream.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub seed: Option<i64>,
}

impl Sampling {
    /// The settings for the `index`th call. Each has its own seed, and nearby seeds share no samples.
    pub fn nth(self, index: usize) -> Self {
        // Some servers keep a seed in 31 bits.
        let derive =
            |seed: i64| ((seed as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 33) + index as u64;
        Self {
            seed: self.seed.map(|seed| (derive(seed) % (1 << 31)) as i64),
            ..self
        }
    }

    /// For a judge or another aside. The caller's temperature was meant for the answer, and a limit that suits a
    /// short answer would cut off a verdict, which comes last.
    pub fn for_aside(self) -> Self {
        Self {
            temperature: None,
            max_tokens: self.max_tokens.map(|limit| limit.max(SHORTEST_ASIDE_LIMIT)),
            ..self
        }
    }
}

/// Receives each streamed choice, in OpenAI's format, as it arrives.
pub type Relay = mpsc::UnboundedSender<Value>;

#[derive(Clone)]
pub struct Chat {
    pub prompt: Arc<Prompt>,
    pub sampling: Sampling,
    /// Further request fields, such as `tools` or `top_p`.
    pub extra_body: Option<Arc<Map<String, Value>>>,
    /// The candidate that this call writes. Its text leaves as `delta` events when someone listens.
    pub candidate: Option<usize>,
    pub relay: Option<Relay>,
    /// How many calls start together and share the budget, this one included.
    pub peers: usize,
}

impl Chat {
    pub fn new(prompt: Arc<Prompt>, sampling: Sampling) -> Self {
        Self {
            prompt,
            sampling,
            extra_body: None,
            candidate: None,
            relay: None,
            peers: 1,
        }
    }

    pub(super) fn extra_fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.extra_body.iter().flat_map(|fields| fields.iter())
    }

    pub(super) fn estimated_prompt_tokens(&self) -> u64 {
        let extra: u64 = self
            .extra_fields()
            .map(|(_, value)| estimate_tokens(&value.to_string()))
            .sum();
        self.prompt.estimated_tokens() + extra
    }
}

/// A whole reply. It always has text or tool calls: an empty reply is a fault.
#[derive(Clone, Debug, Default)]
pub struct Completion {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    /// The token limit ended the reply.
    pub cut_off: bool,
    /// The message's other fields, such as its reasoning, which some providers want back in the next turn.
    pub other: Map<String, Value>,
    pub logprobs: Option<Value>,
    /// None when the provider did not say.
    pub spend: Option<Spend>,
}

impl Completion {
    /// The reply as a message, fit only for the provider that wrote it.
    pub fn to_message(&self) -> Message {
        let mut message = Message {
            other: self.other.clone(),
            ..Message::assistant(&self.text)
        };
        if !self.tool_calls.is_empty() {
            message
                .other
                .insert("tool_calls".into(), json!(self.tool_calls));
        }
        if self.text.is_empty() {
            message.content = Some(Value::Null);
        }
        message
    }

    pub(super) fn estimated_tokens(&self) -> u64 {
        let calls = self
            .tool_calls
            .iter()
            .map(|call| call.function.arguments.as_str());
        calls
            .chain(self.other.values().filter_map(Value::as_str))
            .chain([&*self.text])
            .map(estimate_tokens)
            .sum()
    }
}

/// A tool call in OpenAI's format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub function: FunctionCall,
    /// Opaque data that Gemini wants back with the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FunctionCall {
    pub name: String,
    /// JSON as the model wrote it, so possibly broken.
    pub arguments: String,
}

impl ToolCall {
    /// The name and arguments as a value, so that key order and spacing do not make two calls differ.
    pub fn by_value(&self) -> Value {
        let FunctionCall { name, arguments } = &self.function;
        json!({"name": name, "arguments": serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments))})
    }
}
