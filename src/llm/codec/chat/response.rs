//! Reads a provider's response, whole or chunk by chunk. A failure is never taken for a reply.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::usage::Usage;
use super::{delta, ending};
use crate::llm::codec::provider_error::{ProviderError, unreadable};
use crate::llm::completion::{Completion, Delta, FinishReason};
use crate::llm::fault::Fault;
use crate::llm::logprobs::Logprobs;
use crate::llm::message::Content;
use crate::llm::tool::{ArgumentsDelta, ToolCall, ToolCallDelta};

const MAX_TOOL_CALLS: usize = 128;
/// The fields of a message that are kept beside its text and its tool calls.
const KEPT_FIELDS: [&str; 4] = [
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "annotations",
];

/// A whole response or one chunk of a stream.
#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Usage>,
    error: Option<Value>,
    x_groq: Option<Box<GroqFields>>,
}

#[derive(Default, Deserialize)]
struct GroqFields {
    usage: Option<Usage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Map<String, Value>>,
    delta: Option<Map<String, Value>>,
    finish_reason: Option<String>,
    logprobs: Option<Logprobs>,
    error: Option<Value>,
}

#[derive(Default)]
pub struct ResponseDecoder {
    completion: Completion,
    /// The stream's index for each of the completion's tool calls.
    call_indexes: Vec<Option<u64>>,
    /// The model's own words for why it declined.
    refusal: String,
    finish_reason: Option<String>,
    is_streamed: bool,
}

impl ResponseDecoder {
    /// Takes a whole body or one chunk. Of a chunk, returns what it added to the reply.
    pub fn push(&mut self, json: &[u8]) -> Result<Option<Delta>, Fault> {
        let chunk: Chunk = serde_json::from_slice(json).map_err(|_| unreadable(json))?;
        let groq = chunk.x_groq.map(|fields| *fields).unwrap_or_default();
        // Usage is a running total, so the last one stands.
        if let Some(spend) = chunk.usage.or(groq.usage).and_then(Usage::into_spend) {
            self.completion.spend = Some(spend);
        }
        let mut error = chunk.error.or(groq.error).filter(is_real_error);
        let mut added = None;
        if let Some(mut choice) = chunk.choices.into_iter().flatten().next() {
            error = error.or(choice.error.take().filter(is_real_error));
            added = self.add_choice(choice);
        }
        match error {
            Some(error) => Err(self.bill(ProviderError::inside_success(&error).into_fault())),
            None => Ok(added),
        }
    }

    pub fn has_finish_reason(&self) -> bool {
        self.finish_reason.is_some()
    }

    /// About how much memory the reply takes so far.
    pub fn bytes(&self) -> usize {
        self.completion.bytes()
    }

    /// Charges `fault` for what has arrived so far.
    pub fn bill(&self, fault: Fault) -> Fault {
        fault.billed_for(&self.completion)
    }

    pub fn finish(mut self) -> Result<Completion, Fault> {
        let is_empty =
            self.completion.text.trim().is_empty() && self.completion.tool_calls.is_empty();
        let ending = ending::read(self.finish_reason.as_deref().unwrap_or_default());
        self.completion.finish_reason = ending.map_err(|fault| self.bill(fault))?;
        if is_empty && !self.refusal.trim().is_empty() {
            self.completion.text = self.refusal;
            self.completion.finish_reason = FinishReason::Refusal;
        }
        Ok(self.completion)
    }

    fn add_choice(&mut self, choice: Choice) -> Option<Delta> {
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason);
        }
        if let Some(message) = choice.message {
            let mut whole = delta::decode(message, None);
            // The text is moved where it can be, since it may be megabytes long.
            if let (Content::Text(text), true) =
                (&mut whole.content, self.completion.text.is_empty())
            {
                self.completion.text = std::mem::take(text);
            }
            self.add(&whole);
            self.completion.logprobs = choice.logprobs;
            return None;
        }
        let delta = delta::decode(choice.delta?, choice.logprobs);
        self.is_streamed = true;
        self.add(&delta);
        Some(delta)
    }

    fn add(&mut self, delta: &Delta) {
        delta.append_text_to(&mut self.completion.text);
        match (&mut self.completion.logprobs, &delta.logprobs) {
            (Some(logprobs), Some(more)) => logprobs.extend(more),
            (none @ None, first) => none.clone_from(first),
            (Some(_), None) => {}
        }
        if let Some(Value::String(more)) = delta.rest.get("refusal") {
            self.refusal.push_str(more);
        }
        for piece in &delta.tool_calls {
            self.add_tool_call(piece);
        }
        for name in KEPT_FIELDS {
            if let Some(more) = delta.rest.get(name) {
                self.add_kept_field(name, more);
            }
        }
    }

    fn add_kept_field(&mut self, name: &str, more: &Value) {
        // OpenAI sends an empty list of annotations with every message.
        if more.is_null() || (name == "annotations" && more.get(0).is_none()) {
            return;
        }
        match (
            self.completion.rest.entry(name).or_insert(Value::Null),
            more,
        ) {
            (Value::String(text), Value::String(more)) => text.push_str(more),
            (Value::Array(list), Value::Array(more)) => list.extend_from_slice(more),
            (field, more) => *field = more.clone(),
        }
    }

    fn add_tool_call(&mut self, piece: &ToolCallDelta) {
        let Some(position) = self
            .continued_call(piece)
            .or_else(|| self.start_call(piece))
        else {
            return;
        };
        let call = &mut self.completion.tool_calls[position];
        if call.name.is_empty() {
            call.name = piece.name.clone().unwrap_or_default();
        }
        match &piece.arguments {
            Some(ArgumentsDelta::Text(more)) => call.arguments.push_str(more),
            Some(ArgumentsDelta::Whole(arguments)) => call.arguments = arguments.to_string(),
            None => {}
        }
        if let Some(signature) = piece.rest.get("extra_content") {
            call.signature = Some(signature.clone());
        }
    }

    /// The position of the call that `piece` goes on with. Gemini gives no index, or the same one
    /// to every call, so a name without a known id starts a new call.
    fn continued_call(&self, piece: &ToolCallDelta) -> Option<usize> {
        if !self.is_streamed {
            return None;
        }
        let position = self
            .call_indexes
            .iter()
            .rposition(|index| *index == piece.index)?;
        let call = &self.completion.tool_calls[position];
        let is_named_again = non_empty(&piece.name).is_some() && !call.name.is_empty();
        let is_same_call = match non_empty(&piece.id) {
            Some(id) => id == call.id,
            None => piece.index.is_some(),
        };
        (is_same_call || !is_named_again).then_some(position)
    }

    /// The position of a new call, unless there are too many.
    fn start_call(&mut self, piece: &ToolCallDelta) -> Option<usize> {
        let calls = &mut self.completion.tool_calls;
        if calls.len() == MAX_TOOL_CALLS {
            return None;
        }
        let id = match non_empty(&piece.id) {
            Some(id) => id.to_owned(),
            // Mistral's templates want exactly nine letters or digits.
            None => (0..9).map(|_| fastrand::alphanumeric()).collect(),
        };
        self.call_indexes.push(piece.index);
        calls.push(ToolCall {
            id,
            ..ToolCall::default()
        });
        Some(calls.len() - 1)
    }
}

fn non_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// Some servers send `""`, `false` or `{}` for "no error".
fn is_real_error(error: &Value) -> bool {
    error != "" && error != false && !error.as_object().is_some_and(Map::is_empty)
}
