//! The step that turns a reply into an answer. It makes no call and has no effect.

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::answer::{Answer, Kind, Reader};
use crate::llm::{Completion, ToolCall};
use crate::run::{Error, Result};
use crate::verify::examine;

// The arguments that say how a reply's final answer is found.
#[derive(Clone, Debug, Deserialize, ToSchema)]
pub struct Reading {
    /// What kind of final answer to read from each reply or text.
    #[serde(default)]
    #[schema(default = "auto")]
    pub answer_kind: Kind,
    /// A regular expression whose one group is the final answer.
    #[schema(max_length = 1000)]
    pub answer_pattern: Option<String>,
}

impl Reading {
    pub fn reader(&self) -> Result<Reader> {
        Reader::new(self.answer_kind, self.answer_pattern.as_deref())
            .map_err(|cause| Error::invalid(cause).at("answer_pattern"))
    }
}

/// The tool calls that the reply makes, or else the final answer of its text. A reply that was cut
/// off has none.
pub async fn read(reader: &Reader, reply: &Completion) -> Result<Option<Answer>> {
    if reply.is_cut_off() {
        return Ok(None);
    }
    if !reply.tool_calls.is_empty() {
        return Ok(Some(action(&reply.tool_calls)));
    }
    let reader = reader.clone();
    examine(&reply.text, move |text| reader.read(text)).await
}

/// Parallel calls are the same action in any order.
fn action(calls: &[ToolCall]) -> Answer {
    let mut calls: Vec<Value> = calls.iter().map(ToolCall::by_value).collect();
    calls.sort_by_cached_key(|call| Answer::from_json(call).canonical().to_owned());
    Answer::from_json(&calls.into())
}
