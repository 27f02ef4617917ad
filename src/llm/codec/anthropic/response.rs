//! Reads a provider's response in the Messages format, whole or event by event.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::llm::codec::assembly::Assembly;
use crate::llm::codec::fields::{list_at, text_at};
use crate::llm::codec::provider_error::{ProviderError, is_real_error, unreadable};
use crate::llm::codec::reasoning;
use crate::llm::codec::request::Route;
use crate::llm::codec::usage::Usage;
use crate::llm::completion::Delta;
use crate::llm::fault::Fault;
use crate::llm::tool::{ToolCall, ToolCallDelta};

/// A refusal is often a classifier's, and comes with no words of the model's.
const UNEXPLAINED_REFUSAL: &str = "The provider declined this request and gave no reason.";

pub struct Reader {
    route: Route,
    /// The blocks that have started and not stopped, by index.
    open: BTreeMap<u64, OpenBlock>,
    /// The latest of each count.
    usage: Map<String, Value>,
}

enum OpenBlock {
    /// As much of it as has come.
    Thinking(Value),
    /// With the input that it started with, until pieces take its place.
    Call(Option<Value>),
}

impl Reader {
    pub fn new(route: &Route) -> Self {
        Self {
            route: route.clone(),
            open: BTreeMap::new(),
            usage: Map::new(),
        }
    }

    pub fn read(&mut self, json: &[u8], reply: &mut Assembly) -> Result<(), Fault> {
        let event: Value = serde_json::from_slice(json).map_err(|_| unreadable(json))?;
        if is_real_error(&event["error"]) {
            let fault = ProviderError::inside_success(&event["error"]).into_fault();
            return Err(reply.bill(fault));
        }
        let index = event["index"].as_u64().unwrap_or(0);
        match text_at(&event, "type") {
            "message_start" => {
                self.add_usage(&event["message"]["usage"]);
                // The prompt has been read, and is in the cache from now on.
                reply.add(Delta::default());
            }
            "content_block_start" => self.start(index, &event["content_block"], reply),
            "content_block_delta" => self.add_piece(index, &event["delta"], reply),
            "content_block_stop" => self.stop(index, reply),
            "message_delta" => self.end(&event["delta"], &event["usage"], reply),
            "message_stop" => reply.is_closed = true,
            "message" | "" if event["content"].is_array() => {
                for (block, index) in list_at(&event, "content").iter().zip(0..) {
                    self.start(index, block, reply);
                    self.stop(index, reply);
                }
                self.end(&event, &event["usage"], reply);
            }
            "" => return Err(unreadable(json)),
            _ => {}
        }
        Ok(())
    }

    /// The blocks of hosted tools are not passed on.
    fn start(&mut self, index: u64, block: &Value, reply: &mut Assembly) {
        match text_at(block, "type") {
            "text" => reply.add_text(text_at(block, "text")),
            "thinking" | "redacted_thinking" => {
                add_thinking(text_at(block, "thinking"), reply);
                self.open.insert(index, OpenBlock::Thinking(block.clone()));
            }
            "tool_use" => {
                let call = ToolCall {
                    id: text_at(block, "id").into(),
                    name: text_at(block, "name").into(),
                    ..ToolCall::default()
                };
                reply.add_call(call.as_delta(index));
                let input = block.get("input").cloned();
                let input = input.unwrap_or_else(|| Map::new().into());
                self.open.insert(index, OpenBlock::Call(Some(input)));
            }
            _ => {}
        }
    }

    fn add_piece(&mut self, index: u64, piece: &Value, reply: &mut Assembly) {
        match (text_at(piece, "type"), self.open.get_mut(&index)) {
            ("text_delta", _) => reply.add_text(text_at(piece, "text")),
            ("thinking_delta", Some(OpenBlock::Thinking(block))) => {
                add_thinking(text_at(piece, "thinking"), reply);
                append(block, piece, "thinking");
            }
            ("signature_delta", Some(OpenBlock::Thinking(block))) => {
                append(block, piece, "signature");
            }
            ("input_json_delta", Some(OpenBlock::Call(input))) => {
                let more = text_at(piece, "partial_json");
                if !more.is_empty() {
                    *input = None;
                    reply.add_call(ToolCallDelta::of_arguments(index, more, false));
                }
            }
            _ => {}
        }
    }

    fn stop(&mut self, index: u64, reply: &mut Assembly) {
        match self.open.remove(&index) {
            Some(OpenBlock::Thinking(block)) => reply.keep(&self.route, block),
            Some(OpenBlock::Call(Some(input))) => {
                let input = input.to_string();
                reply.add_call(ToolCallDelta::of_arguments(index, &input, false));
            }
            _ => {}
        }
    }

    fn add_usage(&mut self, usage: &Value) {
        for (name, count) in usage.as_object().into_iter().flatten() {
            // Some gateways end with zeros for the counts that they gave at the start.
            if !count.is_null() && (count != 0 || !self.usage.contains_key(name)) {
                self.usage.insert(name.clone(), count.clone());
            }
        }
    }

    /// The usage is not taken sooner, since until now it counts next to no output.
    fn end(&mut self, ending: &Value, usage: &Value, reply: &mut Assembly) {
        while let Some(&index) = self.open.keys().next() {
            self.stop(index, reply);
        }
        self.add_usage(usage);
        reply.completion.spend = Usage::of_anthropic(&self.usage.clone().into()).into_spend();
        let Some(reason) = ending["stop_reason"].as_str() else {
            return;
        };
        if reason == "refusal" {
            let reasons = [
                text_at(&ending["stop_details"], "explanation"),
                reply.completion.text.trim(),
            ];
            let given = reasons.into_iter().find(|text| !text.is_empty());
            let refusal = given.unwrap_or(UNEXPLAINED_REFUSAL).to_owned();
            reply.add_field("refusal", refusal);
        }
        reply.finish_reason = Some(reason.into());
    }
}

fn add_thinking(text: &str, reply: &mut Assembly) {
    if !text.is_empty() {
        reply.add_field(reasoning::TEXT, text);
    }
}

/// Adds the field `name` of a piece to that of its block.
fn append(block: &mut Value, piece: &Value, name: &str) {
    match &mut block[name] {
        Value::String(text) => text.push_str(text_at(piece, name)),
        missing => *missing = text_at(piece, name).into(),
    }
}
