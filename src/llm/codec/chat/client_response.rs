//! Writes a completion for a client, whole or in chunks.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::delta;
use crate::llm::completion::{Completion, Delta, FinishReason};
use crate::llm::logprobs::Logprobs;
use crate::run::Usage;

const CHUNK: &str = "chat.completion.chunk";

/// Holds what every chunk of one response repeats.
pub struct ResponseEncoder {
    id: String,
    created: u64,
    model: String,
}

impl ResponseEncoder {
    /// The data of the last event of a stream that succeeded.
    pub const DONE: &str = "[DONE]";

    pub fn new(run_id: &str, model: String) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        Self {
            id: format!("chatcmpl-{run_id}"),
            created: now.unwrap_or_default().as_secs(),
            model,
        }
    }

    /// `extension` becomes our own field, `thinktwice`.
    pub fn whole(&self, completion: &Completion, usage: &Usage, extension: Value) -> Value {
        let choice = json!({
            "index": 0,
            "message": message(completion),
            "logprobs": completion.logprobs,
            "finish_reason": finish_reason(completion),
        });
        let mut response = self.object("chat.completion", vec![choice]);
        response["usage"] = encode_usage(usage);
        response["thinktwice"] = extension;
        response
    }

    /// The only chunk that names the role. The SDKs join the pieces of every field, and would
    /// otherwise read `assistantassistant`.
    pub fn opening_chunk(&self) -> Value {
        let delta = json!({"role": "assistant", "content": ""});
        let choice = json!({"index": 0, "delta": delta, "finish_reason": null});
        self.object(CHUNK, vec![choice])
    }

    pub fn delta_chunk(&self, delta: &Delta) -> Value {
        self.chunk(delta::encode(delta), &delta.logprobs)
    }

    /// All of a completion in one chunk.
    pub fn completion_chunk(&self, completion: &Completion) -> Value {
        let mut delta = message(completion);
        if let Some(fields) = delta.as_object_mut() {
            fields.shift_remove("role");
        }
        for index in 0..completion.tool_calls.len() {
            delta["tool_calls"][index]["index"] = index.into();
        }
        self.chunk(delta, &completion.logprobs)
    }

    pub fn closing_chunk(&self, completion: &Completion, extension: Value) -> Value {
        let choice = json!({"index": 0, "delta": {}, "finish_reason": finish_reason(completion)});
        let mut chunk = self.object(CHUNK, vec![choice]);
        chunk["thinktwice"] = extension;
        chunk
    }

    pub fn usage_chunk(&self, usage: &Usage) -> Value {
        let mut chunk = self.object(CHUNK, Vec::new());
        chunk["usage"] = encode_usage(usage);
        chunk
    }

    fn chunk(&self, delta: Value, logprobs: &Option<Logprobs>) -> Value {
        let choice =
            json!({"index": 0, "delta": delta, "logprobs": logprobs, "finish_reason": null});
        self.object(CHUNK, vec![choice])
    }

    fn object(&self, kind: &str, choices: Vec<Value>) -> Value {
        let Self { id, created, model } = self;
        let mut object = json!({"id": id, "object": kind, "created": created, "model": model});
        object["choices"] = choices.into();
        object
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
    json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens(),
    })
}
