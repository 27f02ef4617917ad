//! Writes a run's result as a chat completion, whole or in chunks.
//!
//! Chunks carry no `id:`, `retry:` or event name, which OpenAI's SDKs choke on.

use std::time::{SystemTime, UNIX_EPOCH};

use axum::response::Response;
use axum::response::sse::Event;
use futures_util::{StreamExt, stream};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::Refusal;
use crate::http::invoke::event_stream;
use crate::kernel::{Envelope, Failure};

pub struct Reply {
    id: String,
    created: u64,
    model: String,
}

/// An envelope, sorted into OpenAI's fields and ours.
struct Parts {
    message: Value,
    logprobs: Value,
    finish_reason: &'static str,
    usage: Value,
    rest: Value,
}

impl Reply {
    pub fn new(run_id: &str, model: String) -> Self {
        let created = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, |since| since.as_secs());
        Self {
            id: format!("chatcmpl-{run_id}"),
            created,
            model,
        }
    }

    pub fn whole(&self, envelope: &Envelope) -> Value {
        let Parts {
            message,
            logprobs,
            finish_reason,
            usage,
            rest,
        } = Parts::of(envelope);
        let choice = json!({"index": 0, "message": message, "logprobs": logprobs, "finish_reason": finish_reason});
        self.object(
            "chat.completion",
            json!({"choices": [choice], "usage": usage, "thinktwice": rest}),
        )
    }

    /// A plain call's choices are passed on from `relayed` as they come; a strategy's winner is sent at its end.
    pub fn streamed(
        self,
        end: impl Future<Output = Result<Envelope, Failure>> + Send + 'static,
        relayed: UnboundedReceiver<Value>,
        wants_usage: bool,
    ) -> Response {
        let opening = vec![self.chunk_of(json!({"delta": {"role": "assistant", "content": ""}}))];
        let state = Some((self, Box::pin(end), relayed, false));
        let rest = stream::unfold(state, move |state| async move {
            let (reply, mut end, mut relayed, mut has_relayed) = state?;
            let end = tokio::select! {
                biased;
                Some(choice) = relayed.recv() => return Some((vec![reply.chunk(choice)], Some((reply, end, relayed, true)))),
                end = &mut end => end,
            };
            let mut chunks: Vec<String> = std::iter::from_fn(|| relayed.try_recv().ok())
                .map(|choice| reply.chunk(choice))
                .collect();
            has_relayed |= !chunks.is_empty();
            match end {
                Ok(envelope) => {
                    chunks.extend(reply.closing(Parts::of(&envelope), has_relayed, wants_usage))
                }
                // Without an error event, a stream that ends early looks like success.
                Err(failure) => chunks.push(json!(Refusal::from(failure).body()).to_string()),
            }
            Some((chunks, None))
        });
        event_stream(
            stream::iter([opening])
                .chain(rest)
                .flat_map(stream::iter)
                .map(|data| Event::default().data(data)),
        )
    }

    fn closing(&self, mut parts: Parts, has_relayed: bool, wants_usage: bool) -> Vec<String> {
        let calls = parts
            .message
            .get_mut("tool_calls")
            .and_then(Value::as_array_mut);
        calls
            .into_iter()
            .flatten()
            .enumerate()
            .for_each(|(index, call)| call["index"] = index.into());
        let winner = (!has_relayed)
            .then(|| self.chunk(json!({"delta": parts.message, "logprobs": parts.logprobs})));
        let choices = json!([{"index": 0, "delta": {}, "finish_reason": parts.finish_reason}]);
        let last = [
            Some(json!({"choices": choices, "thinktwice": parts.rest})),
            wants_usage.then(|| json!({"choices": [], "usage": parts.usage})),
        ];
        let last = last
            .into_iter()
            .flatten()
            .map(|fields| self.object("chat.completion.chunk", fields).to_string());
        winner
            .into_iter()
            .chain(last)
            .chain(["[DONE]".into()])
            .collect()
    }

    /// Only the opening chunk names the role: the SDKs join a field's pieces, and would read `assistantassistant`.
    fn chunk(&self, mut choice: Value) -> String {
        if let Some(delta) = choice["delta"].as_object_mut() {
            delta.shift_remove("role");
        }
        self.chunk_of(choice)
    }

    fn chunk_of(&self, mut choice: Value) -> String {
        choice["index"] = 0.into();
        choice["finish_reason"] = Value::Null;
        self.object("chat.completion.chunk", json!({"choices": [choice]}))
            .to_string()
    }

    fn object(&self, kind: &str, fields: Value) -> Value {
        merged(
            json!({"id": self.id, "object": kind, "created": self.created, "model": self.model}),
            fields,
        )
    }
}

impl Parts {
    fn of(envelope: &Envelope) -> Self {
        let mut output: Map<String, Value> =
            serde_json::from_str(envelope.output.get()).unwrap_or_default();
        let mut take = |name: &str| output.shift_remove(name).unwrap_or_default();
        let (text, calls, is_cut_off) = (take("text"), take("tool_calls"), take("cut_off") == true);
        let has_calls = calls.get(0).is_some();
        let content = if has_calls && text == "" {
            Value::Null
        } else {
            text
        };
        let mut message = merged(
            json!({"role": "assistant", "content": content}),
            take("message"),
        );
        if has_calls {
            message["tool_calls"] = calls;
        }
        let (logprobs, usage) = (take("logprobs"), envelope.usage);
        Self {
            message,
            logprobs,
            finish_reason: match (is_cut_off, has_calls) {
                (true, _) => "length",
                (false, true) => "tool_calls",
                (false, false) => "stop",
            },
            usage: json!({
                "prompt_tokens": usage.prompt_tokens,
                "completion_tokens": usage.completion_tokens,
                "total_tokens": usage.prompt_tokens.saturating_add(usage.completion_tokens),
            }),
            rest: merged(
                output.into(),
                json!({"run_id": envelope.run_id, "usage": usage, "elapsed_ms": envelope.elapsed_ms}),
            ),
        }
    }
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more) {
        fields.extend(more);
    }
    object
}
