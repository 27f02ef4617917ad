//! Sorts a run's output into the model's message, our own field and the result's headers.

use axum::http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::kernel::Envelope;
use crate::llm::codec::Finished;
use crate::llm::{Completion, FinishReason, Logprobs};
use crate::run::{Error, Mendable, Result};
use crate::strategy::WinningReply;

const SUPPORT: HeaderName = HeaderName::from_static("x-thinktwice-support");
const CHANCE: HeaderName = HeaderName::from_static("x-thinktwice-chance");
const NEEDS_REVIEW: HeaderName = HeaderName::from_static("x-thinktwice-needs-review");
pub const COST_USD: HeaderName = HeaderName::from_static("x-thinktwice-cost-usd");
pub const RESULT_HEADERS: [HeaderName; 4] = [SUPPORT, CHANCE, NEEDS_REVIEW, COST_USD];

/// As JSON, a strategy's outcome.
#[derive(Serialize, Deserialize)]
pub struct ChatOutput {
    #[serde(flatten)]
    pub reply: WinningReply,
    /// Of a plain call that asked for them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logprobs: Option<Logprobs>,
    /// For the field `thinktwice`.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl ChatOutput {
    pub fn new(completion: Completion, details: Map<String, Value>) -> Self {
        Self {
            reply: WinningReply::from(&completion),
            logprobs: completion.logprobs,
            details,
        }
    }

    /// From what a strategy returned.
    pub fn from_result(result: Result<Box<RawValue>>) -> Result<Self> {
        match result {
            Ok(outcome) => serde_json::from_str(outcome.get()).map_err(Error::internal),
            Err(error) => Self::from_refusal(&error).ok_or(error),
        }
    }

    /// A refusal that stopped a strategy is a reply to these clients, as any other refusal is.
    fn from_refusal(error: &Error) -> Option<Self> {
        let Some(Mendable::Refusal(words)) = &error.upstream.as_ref()?.mendable else {
            return None;
        };
        let refusal = Completion {
            text: words.clone(),
            finish_reason: FinishReason::Refusal,
            ..Completion::default()
        };
        let details = ["declined", "needs_review"].map(|name| (name.into(), true.into()));
        Some(Self::new(refusal, Map::from_iter(details)))
    }
}

/// The field `thinktwice` gets all of the envelope that OpenAI's formats have no place for.
pub fn finished(envelope: Envelope<ChatOutput>) -> Finished {
    let mut extension = Value::Object(envelope.output.details);
    extension["run_id"] = json!(envelope.run_id);
    extension["usage"] = json!(envelope.usage);
    extension["elapsed_ms"] = json!(envelope.elapsed_ms);
    Finished {
        completion: Completion {
            logprobs: envelope.output.logprobs,
            ..envelope.output.reply.into()
        },
        usage: envelope.usage,
        extension,
    }
}

/// For apps and proxies that cannot read the field `thinktwice`.
pub fn headers(extension: &Value) -> HeaderMap {
    let mut headers = HeaderMap::new();
    set_header(&mut headers, SUPPORT, &extension["support"]);
    set_header(&mut headers, CHANCE, &extension["chance"]);
    set_header(&mut headers, NEEDS_REVIEW, &extension["needs_review"]);
    set_header(&mut headers, COST_USD, &extension["usage"]["cost_usd"]);
    headers
}

/// A number is written with no exponent, and null is no header at all.
pub fn set_header(headers: &mut HeaderMap, name: HeaderName, value: &Value) {
    let text = match (value.as_f64(), value.as_bool()) {
        (Some(number), _) => number.to_string(),
        (_, Some(flag)) => flag.to_string(),
        _ => return,
    };
    if let Ok(value) = HeaderValue::try_from(text) {
        headers.insert(name, value);
    }
}
