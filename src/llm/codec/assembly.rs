//! Puts a reply together from its pieces, whatever the format that they were read from.

use serde_json::{Map, Value};

use super::ending;
use super::reasoning::{self, Block};
use super::request::Route;
use crate::llm::completion::{Completion, Delta, FinishReason};
use crate::llm::fault::Fault;
use crate::llm::message::Content;
use crate::llm::tool::{ToolCall, ToolCallDelta};

const MAX_TOOL_CALLS: usize = 128;
/// The fields of a message that are kept beside its text and its tool calls.
const KEPT_FIELDS: [&str; 4] = [
    "reasoning",
    reasoning::TEXT,
    reasoning::DETAILS,
    "annotations",
];

#[derive(Default)]
pub struct Assembly {
    pub completion: Completion,
    /// In the words of any format.
    pub finish_reason: Option<String>,
    /// Whether the stream has said that nothing follows.
    pub is_closed: bool,
    /// The pieces that have yet to be passed on.
    pub unsent: Vec<Delta>,
    /// The stream's index for each of the completion's tool calls.
    call_indexes: Vec<Option<u64>>,
    /// The model's own words for why it declined.
    refusal: String,
}

impl Assembly {
    /// Takes a message that came in one piece.
    pub fn add_whole(&mut self, mut message: Delta) {
        // The text is moved where it can be, since it may be megabytes long.
        if let Content::Text(text) = &mut message.content
            && self.completion.text.is_empty()
        {
            self.completion.text = std::mem::take(text);
        }
        self.add_all_but_calls(&message, Vec::extend_from_slice);
        for call in &mut message.tool_calls {
            if let Some(position) = self.start_call(call) {
                self.completion.tool_calls[position].add(call);
            }
        }
    }

    /// Takes a piece. Its tool calls are given the indexes and ids that they have in the reply.
    pub fn add(&mut self, mut delta: Delta) {
        self.add_all_but_calls(&delta, |details, pieces| {
            for piece in pieces {
                reasoning::add_piece(details, piece);
            }
        });
        delta.tool_calls.retain_mut(|piece| {
            let position = self.continued_call(piece);
            let Some(position) = position.or_else(|| self.start_call(piece)) else {
                return false;
            };
            self.completion.tool_calls[position].add(piece);
            piece.index = Some(position as u64);
            true
        });
        self.unsent.push(delta);
    }

    pub fn add_text(&mut self, text: &str) {
        self.add(Delta {
            content: Content::Text(text.into()),
            ..Delta::default()
        });
    }

    pub fn add_call(&mut self, piece: ToolCallDelta) {
        self.add(Delta {
            tool_calls: vec![piece],
            ..Delta::default()
        });
    }

    pub fn add_field(&mut self, name: &str, more: impl Into<Value>) {
        self.add(Delta {
            rest: Map::from_iter([(name.into(), more.into())]),
            ..Delta::default()
        });
    }

    /// Keeps a block that `route` wants back, and that follows what has come so far.
    pub fn keep(&mut self, route: &Route, written: Value) {
        let block = Block {
            api: route.api,
            provider: Some(route.provider.to_string()),
            bytes_before: self.completion.text.len(),
            calls_before: self.completion.tool_calls.len(),
            written,
        };
        let details = self.completion.rest.get(reasoning::DETAILS);
        let index = details.and_then(Value::as_array).map_or(0, Vec::len);
        self.add_field(reasoning::DETAILS, vec![block.wrap(index)]);
    }

    /// Charges `fault` for what has arrived so far.
    pub fn bill(&self, fault: Fault) -> Fault {
        fault.billed_for(&self.completion)
    }

    pub fn finish(mut self) -> Result<Completion, Fault> {
        let ending = ending::read(self.finish_reason.as_deref().unwrap_or_default());
        self.completion.finish_reason = ending.map_err(|fault| self.bill(fault))?;
        let reply = &mut self.completion;
        let is_empty = reply.text.trim().is_empty() && reply.tool_calls.is_empty();
        // What came before a refusal that ended the reply is neither whole nor meant to be used.
        if (is_empty || reply.is_refusal()) && !self.refusal.trim().is_empty() {
            reply.text = self.refusal;
            reply.tool_calls.clear();
            reply.finish_reason = FinishReason::Refusal;
        }
        Ok(self.completion)
    }

    fn add_all_but_calls(&mut self, delta: &Delta, add_details: fn(&mut Vec<Value>, &[Value])) {
        delta.append_text_to(&mut self.completion.text);
        match (&mut self.completion.logprobs, &delta.logprobs) {
            (Some(logprobs), Some(more)) => logprobs.extend(more),
            (none @ None, first) => none.clone_from(first),
            (Some(_), None) => {}
        }
        if let Some(Value::String(more)) = delta.rest.get("refusal") {
            self.refusal.push_str(more);
        }
        for name in KEPT_FIELDS {
            let Some(more) = delta.rest.get(name).filter(|more| !more.is_null()) else {
                continue;
            };
            // OpenAI sends an empty list of annotations with every message.
            if name == "annotations" && more.get(0).is_none() {
                continue;
            }
            let field = self.completion.rest.entry(name).or_insert(Value::Null);
            if field.is_null() && more.is_array() {
                *field = Value::Array(Vec::new());
            }
            match (field, more) {
                (Value::String(text), Value::String(more)) => text.push_str(more),
                (Value::Array(list), Value::Array(more)) if name == reasoning::DETAILS => {
                    add_details(list, more);
                }
                (Value::Array(list), Value::Array(more)) => list.extend_from_slice(more),
                (field, more) => *field = more.clone(),
            }
        }
    }

    /// The position of the call that `piece` goes on with. Gemini gives no index, or the same one
    /// to every call, so a name without a known id starts a new call.
    fn continued_call(&self, piece: &ToolCallDelta) -> Option<usize> {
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
    fn start_call(&mut self, piece: &mut ToolCallDelta) -> Option<usize> {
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
        piece.id = Some(id.clone());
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
