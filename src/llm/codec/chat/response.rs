//! Reads a provider's response in the chat format, whole or chunk by chunk.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::delta;
use crate::llm::codec::assembly::Assembly;
use crate::llm::codec::provider_error::{ProviderError, is_real_error, unreadable};
use crate::llm::codec::usage::Usage;
use crate::llm::fault::Fault;
use crate::llm::logprobs::Logprobs;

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

pub fn read(json: &[u8], reply: &mut Assembly) -> Result<(), Fault> {
    let chunk: Chunk = serde_json::from_slice(json).map_err(|_| unreadable(json))?;
    let groq = chunk.x_groq.map(|fields| *fields).unwrap_or_default();
    // Usage is a running total, so the last one stands.
    if let Some(spend) = chunk.usage.or(groq.usage).and_then(Usage::into_spend) {
        reply.completion.spend = Some(spend);
    }
    let mut error = chunk.error.or(groq.error).filter(is_real_error);
    if let Some(mut choice) = chunk.choices.into_iter().flatten().next() {
        error = error.or(choice.error.take().filter(is_real_error));
        add_choice(choice, reply);
    }
    match error {
        Some(error) => Err(reply.bill(ProviderError::inside_success(&error).into_fault())),
        None => Ok(()),
    }
}

fn add_choice(choice: Choice, reply: &mut Assembly) {
    if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
        reply.finish_reason = Some(reason);
    }
    if let Some(message) = choice.message {
        reply.add_whole(delta::decode(message, None));
        reply.completion.logprobs = choice.logprobs;
    } else if let Some(piece) = choice.delta {
        reply.add(delta::decode(piece, choice.logprobs));
    }
}
