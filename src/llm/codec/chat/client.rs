//! The chat format towards a client: a completion, whole or in chunks.
//!
//! Chunks carry no `id:`, `retry:` or event name, since OpenAI's SDKs fail on those.

use serde_json::{Map, Value, json};

use super::{DONE, delta};
use crate::llm::codec::client::{ClientEncoder, ClientEvent, ClientRequest, Finished, unix_time};
use crate::llm::completion::{Completion, Delta, FinishReason};
use crate::llm::logprobs::Logprobs;
use crate::run::{Result, Usage};

const CHUNK: &str = "chat.completion.chunk";

/// Holds what every chunk of one response repeats.
pub struct ChatEncoder {
    id: String,
    created: i64,
    model: String,
    /// Whether a stream should end with a chunk of usage.
    wants_usage: bool,
    has_sent_deltas: bool,
}

impl ClientEncoder for ChatEncoder {
    fn decode(fields: Map<String, Value>, _: &str) -> Result<(ClientRequest, Self)> {
        let stream_options = fields.get("stream_options");
        let wants_usage = stream_options.is_some_and(|options| options["include_usage"] == true);
        let request = ClientRequest::new(fields)?;
        let encoder = Self {
            id: String::new(),
            created: 0,
            model: request.model.clone(),
            wants_usage,
            has_sent_deltas: false,
        };
        Ok((request, encoder))
    }

    fn set_run(&mut self, run_id: &str, stored_at: Option<i64>) {
        self.created = unix_time(stored_at);
        self.id = format!("chatcmpl-{run_id}");
    }

    fn whole(self, run: Finished) -> Value {
        let choice = json!({
            "index": 0,
            "message": message(&run.completion),
            "logprobs": run.completion.logprobs,
            "finish_reason": finish_reason(&run.completion),
        });
        let mut response = self.object("chat.completion", vec![choice]);
        response["usage"] = encode_usage(&run.usage);
        response["thinktwice"] = run.extension;
        response
    }

    /// The only chunk that names the role. The SDKs join the pieces of every field, and would
    /// otherwise read `assistantassistant`.
    fn open(&mut self) -> Vec<ClientEvent> {
        let delta = json!({"role": "assistant", "content": ""});
        let choice = json!({"index": 0, "delta": delta, "finish_reason": null});
        vec![event(self.object(CHUNK, vec![choice]))]
    }

    fn delta(&mut self, delta: &Delta) -> Vec<ClientEvent> {
        self.has_sent_deltas = true;
        vec![event(self.chunk(delta::encode(delta), &delta.logprobs))]
    }

    fn close(&mut self, run: Finished) -> Vec<ClientEvent> {
        let mut events = Vec::new();
        if !self.has_sent_deltas {
            events.push(event(self.completion_chunk(&run.completion)));
        }
        let reason = finish_reason(&run.completion);
        let choice = json!({"index": 0, "delta": {}, "finish_reason": reason});
        let mut closing = self.object(CHUNK, vec![choice]);
        closing["thinktwice"] = run.extension;
        events.push(event(closing));
        if self.wants_usage {
            let mut chunk = self.object(CHUNK, Vec::new());
            chunk["usage"] = encode_usage(&run.usage);
            events.push(event(chunk));
        }
        events.push(event(DONE));
        events
    }

    fn fail(&mut self, error: Value) -> Vec<ClientEvent> {
        vec![event(json!({"error": error}))]
    }
}

impl ChatEncoder {
    /// All of a completion in one chunk.
    fn completion_chunk(&self, completion: &Completion) -> Value {
        let mut delta = message(completion);
        if let Some(fields) = delta.as_object_mut() {
            fields.shift_remove("role");
        }
        for index in 0..completion.tool_calls.len() {
            delta["tool_calls"][index]["index"] = index.into();
        }
        self.chunk(delta, &completion.logprobs)
    }

    fn chunk(&self, delta: Value, logprobs: &Option<Logprobs>) -> Value {
        let choice =
            json!({"index": 0, "delta": delta, "logprobs": logprobs, "finish_reason": null});
        self.object(CHUNK, vec![choice])
    }

    fn object(&self, kind: &str, choices: Vec<Value>) -> Value {
        let Self {
            id, created, model, ..
        } = self;
        let mut object = json!({"id": id, "object": kind, "created": created, "model": model});
        object["choices"] = choices.into();
        object
    }
}

fn event(data: impl ToString) -> ClientEvent {
    ClientEvent {
        name: None,
        data: data.to_string(),
    }
}

fn message(completion: &Completion) -> Value {
    let mut message = json!(completion.to_message());
    if completion.is_refusal() {
        message["refusal"] = message["content"].take();
    }
    message
}

fn finish_reason(completion: &Completion) -> &'static str {
    match completion.finish_reason {
        FinishReason::Length => "length",
        FinishReason::Stop if !completion.tool_calls.is_empty() => "tool_calls",
        FinishReason::Stop | FinishReason::Refusal => "stop",
    }
}

fn encode_usage(usage: &Usage) -> Value {
    let mut encoded = json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens(),
    });
    if usage.cached_tokens > 0 {
        encoded["prompt_tokens_details"] = json!({"cached_tokens": usage.cached_tokens});
    }
    encoded
}
