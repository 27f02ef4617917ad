//! Reads a provider's response in the Responses format, whole or event by event.
//!
//! A stream gives each item three times: in pieces, when it is done, and in the last event.
//! Compatible servers leave out any of them, so whichever comes first counts.

use serde_json::{Value, json};

use crate::llm::codec::assembly::Assembly;
use crate::llm::codec::fields::{list_at, text_at};
use crate::llm::codec::provider_error::{ProviderError, is_real_error, unreadable};
use crate::llm::codec::reasoning;
use crate::llm::codec::request::Route;
use crate::llm::codec::usage::Usage;
use crate::llm::completion::Delta;
use crate::llm::fault::Fault;
use crate::llm::logprobs::Logprobs;
use crate::llm::message::Content;
use crate::llm::tool::{ToolCall, ToolCallDelta};

/// A reply with more is a provider gone wrong, and each event is looked up among them.
const MAX_ITEMS: usize = 1024;

pub struct Reader {
    route: Route,
    items: Vec<Item>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Message,
    Reasoning,
    Call,
    CustomCall,
}

/// What is known of an item of the output.
struct Item {
    kind: Kind,
    index: Option<u64>,
    /// Its own id and its call's. Some servers refer to it by either.
    ids: Vec<String>,
    /// A remark that the model makes on its way, and that is no part of its answer.
    is_commentary: bool,
    has_pieces: bool,
    is_done: bool,
}

impl Kind {
    /// None for the work of a hosted tool, which is not passed on.
    fn of(item: &Value) -> Option<Self> {
        match text_at(item, "type") {
            "message" => Some(Self::Message),
            "reasoning" => Some(Self::Reasoning),
            "function_call" => Some(Self::Call),
            "custom_tool_call" => Some(Self::CustomCall),
            _ => None,
        }
    }
}

impl Reader {
    pub fn new(route: &Route) -> Self {
        Self {
            route: route.clone(),
            items: Vec::new(),
        }
    }

    pub fn read(&mut self, json: &[u8], reply: &mut Assembly) -> Result<(), Fault> {
        let event: Value = serde_json::from_slice(json).map_err(|_| unreadable(json))?;
        let index = event["output_index"].as_u64();
        match text_at(&event, "type") {
            "response.output_item.added" => {
                self.find_or_open(&event["item"], index, reply);
            }
            "response.output_item.done" => self.complete(&event["item"], index, reply),
            "response.completed" | "response.incomplete" | "response.failed" | "response.done" => {
                return self.end(&event["response"], text_at(&event, "type"), reply);
            }
            "error" | "response.error" => {
                let error = event.get("error").filter(|error| is_real_error(error));
                return Err(failure(error.unwrap_or(&event), reply));
            }
            "" | "response" if event["output"].is_array() || is_real_error(&event["error"]) => {
                return self.end(&event, "", reply);
            }
            "" => return Err(unreadable(json)),
            name => self.read_piece(name, &event, reply),
        }
        Ok(())
    }

    fn read_piece(&mut self, name: &str, event: &Value, reply: &mut Assembly) {
        let kind = match name {
            "response.output_text.delta" | "response.refusal.delta" => Kind::Message,
            "response.reasoning_text.delta" | "response.reasoning_summary_text.delta" => {
                Kind::Reasoning
            }
            "response.function_call_arguments.delta" => Kind::Call,
            "response.custom_tool_call_input.delta" => Kind::CustomCall,
            "response.reasoning_summary_part.added" => return start_paragraph(reply),
            _ => return,
        };
        let (index, id) = (event["output_index"].as_u64(), text_at(event, "item_id"));
        let position = match (self.position(kind, index, &[id]), kind) {
            (Some(position), _) => position,
            (None, Kind::Message | Kind::Reasoning) if self.items.len() < MAX_ITEMS => {
                self.open(kind, &json!({"id": id}), index, reply)
            }
            // A call that has not been named can only be read once it is done.
            (None, _) => return,
        };
        self.items[position].has_pieces = true;
        let text = text_at(event, "delta");
        match name {
            "response.refusal.delta" => reply.add_field("refusal", text),
            _ => self.add_text(position, text, &event["logprobs"], reply),
        }
    }

    /// The latest item that an event may be about.
    fn position(&self, kind: Kind, index: Option<u64>, ids: &[&str]) -> Option<usize> {
        let is_meant = |item: &Item| match (item.index, index) {
            (Some(own), Some(meant)) => own == meant,
            _ if item.ids.is_empty() || ids.iter().all(|id| id.is_empty()) => !item.is_done,
            _ => item.ids.iter().any(|own| ids.contains(&own.as_str())),
        };
        let mut items = self.items.iter();
        items.rposition(|item| item.kind == kind && is_meant(item))
    }

    fn find_or_open(
        &mut self,
        written: &Value,
        index: Option<u64>,
        reply: &mut Assembly,
    ) -> Option<usize> {
        let kind = Kind::of(written)?;
        let known = self.position(kind, index, &ids_of(written));
        let has_room = self.items.len() < MAX_ITEMS;
        known.or_else(|| has_room.then(|| self.open(kind, written, index, reply)))
    }

    fn open(
        &mut self,
        kind: Kind,
        written: &Value,
        index: Option<u64>,
        reply: &mut Assembly,
    ) -> usize {
        let position = self.items.len();
        let ids = ids_of(written).into_iter().filter(|id| !id.is_empty());
        self.items.push(Item {
            kind,
            index,
            ids: ids.map(String::from).collect(),
            is_commentary: written["phase"] == "commentary",
            has_pieces: false,
            is_done: false,
        });
        if let Kind::Call | Kind::CustomCall = kind {
            let call = ToolCall {
                id: text_at(written, "call_id").into(),
                name: text_at(written, "name").into(),
                is_custom: kind == Kind::CustomCall,
                ..ToolCall::default()
            };
            reply.add_call(call.as_delta(position as u64));
        } else if kind == Kind::Reasoning || self.items[position].is_commentary {
            start_paragraph(reply);
        } else if !reply.completion.text.is_empty() {
            reply.add_text("\n\n");
        }
        // Even before it holds anything, an item shows that the prompt has been read.
        reply.add(Delta::default());
        position
    }

    fn add_text(&self, position: usize, text: &str, logprobs: &Value, reply: &mut Assembly) {
        let item = &self.items[position];
        match item.kind {
            Kind::Message if !item.is_commentary => reply.add(Delta {
                content: Content::Text(text.into()),
                logprobs: logprobs
                    .get(0)
                    .map(|_| Logprobs(json!({"content": logprobs}))),
                ..Delta::default()
            }),
            Kind::Message | Kind::Reasoning => reply.add_field(reasoning::TEXT, text),
            Kind::Call | Kind::CustomCall => {
                let is_custom = item.kind == Kind::CustomCall;
                reply.add_call(ToolCallDelta::of_arguments(
                    position as u64,
                    text,
                    is_custom,
                ));
            }
        }
    }

    fn complete(&mut self, written: &Value, index: Option<u64>, reply: &mut Assembly) {
        let Some(position) = self.find_or_open(written, index, reply) else {
            return;
        };
        if std::mem::replace(&mut self.items[position].is_done, true) {
            return;
        }
        let item = &self.items[position];
        if !item.has_pieces {
            self.add_content(position, written, reply);
        }
        if let Some(kept) = to_send_back(item, written) {
            reply.keep(&self.route, kept);
        }
    }

    fn add_content(&self, position: usize, written: &Value, reply: &mut Assembly) {
        let kind = self.items[position].kind;
        match written.get("arguments").or(written.get("input")) {
            Some(Value::String(text)) => self.add_text(position, text, &Value::Null, reply),
            Some(whole) => self.add_text(position, &whole.to_string(), &Value::Null, reply),
            None => {}
        }
        let summary = list_at(written, "summary");
        for part in summary.iter().chain(list_at(written, "content")) {
            if kind == Kind::Reasoning {
                start_paragraph(reply);
            }
            match part["refusal"].as_str() {
                Some(refusal) => reply.add_field("refusal", refusal),
                None => self.add_text(position, text_at(part, "text"), &part["logprobs"], reply),
            }
        }
    }

    /// `event` is the name of the stream's last event, or empty for a whole body.
    fn end(&mut self, response: &Value, event: &str, reply: &mut Assembly) -> Result<(), Fault> {
        // An item that was streamed may have another index or id here.
        if self.items.is_empty() || !self.items.iter().all(|item| item.is_done) {
            for (written, index) in list_at(response, "output").iter().zip(0..) {
                self.complete(written, Some(index), reply);
            }
        }
        reply.completion.spend = Usage::of_responses(&response["usage"]).into_spend();
        if is_real_error(&response["error"]) {
            return Err(failure(&response["error"], reply));
        }
        let status = response["status"].as_str();
        let reason = match status.unwrap_or(event.trim_start_matches("response.")) {
            "failed" => "error",
            "incomplete" => response["incomplete_details"]["reason"]
                .as_str()
                .unwrap_or("length"),
            status => status,
        };
        reply.finish_reason = Some(reason.into());
        reply.is_closed = true;
        Ok(())
    }
}

fn ids_of(item: &Value) -> [&str; 2] {
    [text_at(item, "id"), text_at(item, "call_id")]
}

/// Parts the next stretch of reasoning from what came before it.
fn start_paragraph(reply: &mut Assembly) {
    let so_far = reasoning::readable(&reply.completion.rest);
    if !so_far.is_empty() && !so_far.ends_with("\n\n") {
        reply.add_field(reasoning::TEXT, "\n\n");
    }
}

/// What the next turn must repeat of an item, beside the reply's text and calls.
fn to_send_back(item: &Item, written: &Value) -> Option<Value> {
    if item.is_commentary {
        let parts = list_at(written, "content").iter();
        let text: String = parts.map(|part| text_at(part, "text")).collect();
        let remark =
            json!({"type": "message", "role": "assistant", "phase": "commentary", "content": text});
        return Some(remark);
    }
    // Without these it is only a reference to something that was not stored.
    let is_whole = !text_at(written, "encrypted_content").is_empty()
        || !list_at(written, "content").is_empty();
    if item.kind != Kind::Reasoning || !is_whole {
        return None;
    }
    let mut fields = written.as_object()?.clone();
    fields.retain(|_, value| !value.is_null());
    Some(fields.into())
}

fn failure(error: &Value, reply: &Assembly) -> Fault {
    reply.bill(ProviderError::inside_success(error).into_fault())
}
