//! The Responses format towards a client: a response, whole or as events.
//!
//! A stream's items stay open until its end, since only then is it known what the provider wants
//! back with its reasoning.

use serde_json::{Map, Value, json};

use super::client_items::{Event, Item, Kind};
use super::client_request;
use super::envelope::{Envelope, IdCarrier};
use crate::llm::codec::client::{ClientEncoder, ClientEvent, ClientRequest, Finished, unix_time};
use crate::llm::codec::fields::{list_at, with_fields};
use crate::llm::codec::reasoning;
use crate::llm::completion::{Completion, Delta};
use crate::llm::logprobs::Logprobs;
use crate::llm::tool::ToolCall;
use crate::run::{Result, Usage};

/// The fields of a request that its response repeats.
const ECHOED: [&str; 11] = [
    "model",
    "instructions",
    "max_output_tokens",
    "metadata",
    "parallel_tool_calls",
    "reasoning",
    "temperature",
    "text",
    "tool_choice",
    "tools",
    "top_p",
];

pub struct ResponsesEncoder {
    run_id: String,
    created: i64,
    echoed: Map<String, Value>,
    reasoning_kind: Kind,
    streams: bool,
    /// Set for a client that drops encrypted reasoning.
    id_carrier: Option<IdCarrier>,
    items: Vec<Item>,
    /// Those that have yet to be sent.
    events: Vec<ClientEvent>,
    sequence_number: u64,
}

impl ClientEncoder for ResponsesEncoder {
    fn decode(fields: Map<String, Value>, user_agent: &str) -> Result<(ClientRequest, Self)> {
        let mut echoed = Map::new();
        for name in ECHOED {
            if let Some(value) = fields.get(name).filter(|value| !value.is_null()) {
                echoed.insert(name.into(), value.clone());
            }
        }
        let reasoning = fields.get("reasoning");
        let wants_summary = reasoning.is_some_and(|settings| settings["summary"].is_string());
        // PydanticAI returns it only for the models that it knows, and then asks for it.
        let drops_reasoning = user_agent.starts_with("pydantic-ai")
            && fields
                .get("include")
                .is_none_or(|names| names.get(0).is_none());
        let request = ClientRequest::new(client_request::translate(fields)?)?;
        let encoder = Self {
            run_id: String::new(),
            created: 0,
            echoed,
            reasoning_kind: match wants_summary {
                true => Kind::Summary,
                false => Kind::Reasoning,
            },
            streams: request.streams,
            id_carrier: drops_reasoning.then(IdCarrier::default),
            items: Vec::new(),
            events: Vec::new(),
            sequence_number: 0,
        };
        Ok((request, encoder))
    }

    fn set_run(&mut self, run_id: &str, stored_at: Option<i64>) {
        self.created = unix_time(stored_at);
        self.run_id = run_id.into();
    }

    fn whole(mut self, run: Finished) -> Value {
        self.finish(run)
    }

    fn open(&mut self) -> Vec<ClientEvent> {
        for name in ["response.created", "response.in_progress"] {
            self.send([(name, json!({"response": self.response("in_progress")}))]);
        }
        std::mem::take(&mut self.events)
    }

    /// A refusal is held back until the end, when it is known to be one.
    fn delta(&mut self, delta: &Delta) -> Vec<ClientEvent> {
        let mut fields = delta.rest.iter();
        if fields.any(|(name, value)| reasoning::is_held_in(name, value))
            || delta
                .tool_calls
                .iter()
                .any(|call| call.signature().is_some())
        {
            self.append(self.reasoning_kind, reasoning::readable(&delta.rest), &[]);
        }
        if let Some(carrier) = &mut self.id_carrier {
            carrier.add(&delta.rest);
        }
        let mut text = String::new();
        delta.append_text_to(&mut text);
        if !text.is_empty() {
            self.append(Kind::Text, &text, tokens_of(&delta.logprobs));
        }
        for piece in &delta.tool_calls {
            let call = ToolCall::of_piece(piece);
            let kind = Kind::Call(piece.index.unwrap_or(0) as usize);
            self.open_item(kind, &call);
            self.append(kind, &call.arguments, &[]);
        }
        std::mem::take(&mut self.events)
    }

    fn close(&mut self, run: Finished) -> Vec<ClientEvent> {
        let name = match run.completion.is_cut_off() {
            true => "response.incomplete",
            false => "response.completed",
        };
        let mut fields = json!({});
        fields["response"] = self.finish(run);
        self.send([(name, fields)]);
        std::mem::take(&mut self.events)
    }

    /// The SDKs raise on the field `error`, whereas the format documents the same at the top level.
    fn fail(&mut self, error: Value) -> Vec<ClientEvent> {
        let [code, message, param] = ["code", "message", "param"].map(|name| &error[name]);
        let event = json!({"code": code, "message": message, "param": param, "error": error});
        let mut response = self.response("failed");
        response["error"] = json!({"code": code, "message": message});
        self.send([
            ("error", event),
            ("response.failed", json!({"response": response})),
        ]);
        std::mem::take(&mut self.events)
    }
}

impl ResponsesEncoder {
    /// Adds what is missing of the reply, ends every item, and returns the whole response.
    fn finish(&mut self, run: Finished) -> Value {
        self.complete_items(&run.completion);
        let is_cut_off = run.completion.is_cut_off();
        let status = if is_cut_off {
            "incomplete"
        } else {
            "completed"
        };
        let mut items = std::mem::take(&mut self.items);
        // Calls that were streamed before a refusal must not be run.
        if run.completion.is_refusal() {
            items.retain(|item| !matches!(item.kind, Kind::Call(_)));
        }
        if self.streams {
            self.send(items.iter().flat_map(|item| item.done(status)));
        }
        let mut response = self.response(status);
        response["output"] = items.iter().map(|item| item.encode(status)).collect();
        if is_cut_off {
            response["incomplete_details"] = json!({"reason": "max_output_tokens"});
        }
        response["usage"] = encode_usage(&run.usage);
        response["thinktwice"] = run.extension;
        response
    }

    fn complete_items(&mut self, reply: &Completion) {
        if let Some(carrier) = &mut self.id_carrier {
            carrier.set(&reply.rest);
        }
        if let Some(envelope) = Envelope::new(&reply.rest, &reply.tool_calls) {
            let item = self.complete(self.reasoning_kind, reasoning::readable(&reply.rest));
            item.encrypted_content = Some(envelope.to_content());
        }
        if reply.is_refusal() {
            self.complete(Kind::Refusal, &reply.text);
        } else if !reply.text.is_empty() {
            self.complete(Kind::Text, &reply.text).logprobs = tokens_of(&reply.logprobs).to_vec();
        }
        for (index, call) in reply.tool_calls.iter().enumerate() {
            self.open_item(Kind::Call(index), call);
            let item = self.complete(Kind::Call(index), &call.arguments);
            item.call.name.clone_from(&call.name);
        }
    }

    /// Brings an item's text up to `whole`.
    fn complete(&mut self, kind: Kind, whole: &str) -> &mut Item {
        let index = self.open_item(kind, &ToolCall::default());
        match whole.strip_prefix(&self.items[index].text) {
            Some(unsent) => self.append(kind, unsent, &[]),
            None => self.items[index].text = whole.into(),
        }
        &mut self.items[index]
    }

    fn append(&mut self, kind: Kind, more: &str, logprobs: &[Value]) {
        let index = self.open_item(kind, &ToolCall::default());
        if !self.streams {
            return self.items[index].text.push_str(more);
        }
        let events = self.items[index].append(more, logprobs);
        self.send(events);
    }

    /// The place of the item of this kind. If it is new and is a call, `call` gives its id and name.
    fn open_item(&mut self, kind: Kind, call: &ToolCall) -> usize {
        if let Some(index) = self.items.iter().position(|item| item.kind == kind) {
            return index;
        }
        let mut item = Item::new(kind, &self.run_id, self.items.len());
        item.call = call.clone();
        if let (Kind::Call(_), Some(carrier)) = (kind, &mut self.id_carrier) {
            item.call.id = carrier.id_for(call);
        }
        if self.streams {
            self.send([item.added()]);
        }
        self.items.push(item);
        self.items.len() - 1
    }

    fn send(&mut self, events: impl IntoIterator<Item = Event>) {
        for (name, mut fields) in events {
            fields["type"] = name.into();
            fields["sequence_number"] = self.sequence_number.into();
            self.sequence_number += 1;
            self.events.push(ClientEvent {
                name: Some(name),
                data: fields.to_string(),
            });
        }
    }

    /// With no output yet.
    fn response(&self, status: &str) -> Value {
        let response = json!({
            "id": format!("resp_{}", self.run_id),
            "object": "response",
            "created_at": self.created,
            "status": status,
            "error": null,
            "incomplete_details": null,
            "output": [],
            "parallel_tool_calls": true,
            "tool_choice": "auto",
            "tools": [],
            "store": false,
        });
        with_fields(response, &self.echoed)
    }
}

fn tokens_of(logprobs: &Option<Logprobs>) -> &[Value] {
    logprobs
        .as_ref()
        .map_or(&[], |logprobs| list_at(&logprobs.0, "content"))
}

/// The format requires two counts that a run does not keep apart, so those are 0.
fn encode_usage(usage: &Usage) -> Value {
    json!({
        "input_tokens": usage.prompt_tokens,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": 0},
        "output_tokens": usage.completion_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.total_tokens(),
    })
}
