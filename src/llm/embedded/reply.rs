//! Turns what the embedded model writes into deltas and a completion.

use serde_json::{Value, json};

use crate::llm::backend::Call;
use crate::llm::completion::{Completion, Delta, FinishReason};
use crate::llm::local::{FunctionCall, Generated, OnDelta, TokenChoice, TokenLogprob};
use crate::llm::logprobs::Logprobs;
use crate::llm::message::Content;
use crate::llm::tool::ToolCall;
use crate::run::Spend;

pub fn forwarder(call: Call) -> OnDelta {
    Box::new(move |text, tokens| {
        call.forward(Delta {
            content: Content::Text(text.into()),
            logprobs: logprobs(tokens),
            ..Delta::default()
        });
    })
}

/// Also passes on what could not be streamed while it was written: tool calls and warnings.
pub fn completion(call: &Call, generated: Generated) -> Completion {
    for warning in &generated.warnings {
        call.cx.warn(format!(
            "The embedded model is not held to all of a schema: {warning}"
        ));
    }
    let tool_calls: Vec<ToolCall> = generated.calls.into_iter().map(tool_call).collect();
    let pieces = tool_calls.iter().zip(0..);
    call.forward(Delta {
        tool_calls: pieces.map(|(call, index)| call.as_delta(index)).collect(),
        ..Delta::default()
    });
    Completion {
        text: generated.text,
        tool_calls,
        logprobs: logprobs(&generated.tokens),
        finish_reason: FinishReason::from_cut_off(generated.cut_off),
        spend: Some(Spend {
            prompt_tokens: generated.prompt_tokens,
            cached_tokens: generated.cached_tokens,
            completion_tokens: generated.completion_tokens,
            ..Spend::default()
        }),
        ..Completion::default()
    }
}

fn tool_call(call: FunctionCall) -> ToolCall {
    ToolCall {
        id: format!("call_{:016x}", fastrand::u64(..)),
        name: call.name,
        arguments: call.arguments.to_string(),
        ..ToolCall::default()
    }
}

/// In the form that a provider's log-probabilities are passed on in.
fn logprobs(tokens: &[TokenChoice]) -> Option<Logprobs> {
    if tokens.is_empty() {
        return None;
    }
    let mut content = Vec::new();
    for token in tokens {
        let mut entry = logprob(&token.chosen);
        entry["top_logprobs"] = token.likeliest.iter().map(logprob).collect();
        content.push(entry);
    }
    Some(Logprobs(json!({"content": content, "refusal": null})))
}

fn logprob(token: &TokenLogprob) -> Value {
    let TokenLogprob { bytes, logprob } = token;
    json!({"token": String::from_utf8_lossy(bytes), "logprob": logprob, "bytes": bytes})
}

/// As providers return a vector, so that a dot product is a cosine.
pub fn of_unit_length(vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
    let divisor = length.max(f32::MIN_POSITIVE);
    vector.into_iter().map(|x| x / divisor).collect()
}
