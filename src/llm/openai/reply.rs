//! Gathers a reply, whole or chunk by chunk, and decides whether it is one: a failure is never an answer.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::refusal::Refusal;
use crate::llm::backend::{Bill, Remedy};
use crate::llm::{Call, Completion, Fault, ToolCall};
use crate::run::{Error, Spend};

const MAX_TOOL_CALLS: usize = 128;

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Usage>,
    error: Option<Value>,
    x_groq: Option<Groq>,
}

#[derive(Deserialize)]
struct Groq {
    usage: Option<Usage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Said>,
    delta: Option<Map<String, Value>>,
    finish_reason: Option<String>,
    logprobs: Option<Value>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Said {
    content: Option<Value>,
    refusal: Option<String>,
    tool_calls: Option<Vec<Value>>,
    reasoning: Option<Value>,
    reasoning_content: Option<Value>,
    reasoning_details: Option<Value>,
    annotations: Option<Value>,
}

/// Read loosely: an odd count must not cost a good reply.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    prompt_tokens: Value,
    completion_tokens: Value,
    total_tokens: Value,
    prompt_tokens_details: Option<PromptDetails>,
    prompt_cache_hit_tokens: Value,
    cost: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PromptDetails {
    cached_tokens: Value,
}

#[derive(Default)]
pub struct Reply {
    completion: Completion,
    /// The stream's index for each of the tool calls.
    call_indexes: Vec<Option<u64>>,
    declined: String,
    finish_reason: Option<String>,
    is_streamed: bool,
}

impl Reply {
    /// Takes a whole body or one streamed chunk. A chunk's choice is passed on to `watcher`.
    pub fn take(&mut self, json: &[u8], watcher: Option<&Call>) -> Result<(), Fault> {
        let chunk: Chunk = serde_json::from_slice(json).map_err(|_| unreadable(json))?;
        let (groq_usage, groq_error) = chunk
            .x_groq
            .map_or((None, None), |groq| (groq.usage, groq.error));
        // Usage is a running total, so the last one stands.
        self.completion.spend = chunk
            .usage
            .or(groq_usage)
            .and_then(Usage::into_spend)
            .or(self.completion.spend);
        let says_something = |error: &Value| {
            error != ""
                && error != false
                && error.as_object().is_none_or(|fields| !fields.is_empty())
        };
        let mut error = chunk.error.or(groq_error).filter(says_something);
        if let Some(choice) = chunk.choices.into_iter().flatten().next() {
            error = error.or(choice.error.filter(says_something));
            self.finish_reason = choice
                .finish_reason
                .filter(|reason| !reason.is_empty())
                .or(self.finish_reason.take());
            if let Some(message) = choice.message {
                self.add(message);
                self.completion.logprobs = choice.logprobs;
            } else if let Some(delta) = choice.delta {
                self.is_streamed = true;
                self.add(Said::deserialize(&delta).map_err(|_| unreadable(json))?);
                if let Some(call) = watcher.filter(|_| error.is_none()) {
                    call.pass_on(json!({"delta": delta, "logprobs": choice.logprobs}));
                }
            }
        }
        match error {
            Some(error) => Err(self.billed(Refusal::inside_success(&error).into_fault())),
            None => Ok(()),
        }
    }

    fn add(&mut self, said: Said) {
        let text = &mut self.completion.text;
        match said.content {
            Some(Value::String(more)) if text.is_empty() => *text = more,
            Some(Value::String(more)) => text.push_str(&more),
            // Parts of other types hold reasoning.
            Some(Value::Array(parts)) => text.extend(
                parts
                    .iter()
                    .filter(|part| part["type"] == "text")
                    .filter_map(|part| part["text"].as_str()),
            ),
            _ => {}
        }
        self.declined.extend(said.refusal);
        said.tool_calls
            .into_iter()
            .flatten()
            .for_each(|call| self.add_tool_call(call));
        let other = [
            ("reasoning", said.reasoning),
            ("reasoning_content", said.reasoning_content),
            ("reasoning_details", said.reasoning_details),
            (
                "annotations",
                said.annotations.filter(|list| list.get(0).is_some()),
            ),
        ];
        for (name, more) in other
            .into_iter()
            .filter_map(|(name, more)| Some((name, more?)))
        {
            match (
                self.completion.other.entry(name).or_insert(Value::Null),
                more,
            ) {
                (Value::String(text), Value::String(more)) => text.push_str(&more),
                (Value::Array(list), Value::Array(more)) => list.extend(more),
                (field, more) => *field = more,
            }
        }
    }

    fn add_tool_call(&mut self, piece: Value) {
        let calls = &mut self.completion.tool_calls;
        let (index, id) = (
            piece["index"].as_u64(),
            piece["id"].as_str().unwrap_or_default(),
        );
        let name = piece["function"]["name"].as_str().unwrap_or_default();
        // Gemini gives no index, or the same one to every call: there, a name without a known id starts a new call.
        let continued = self
            .call_indexes
            .iter()
            .rposition(|known| *known == index)
            .filter(|known| {
                let known = &calls[*known];
                let is_same_call = if id.is_empty() {
                    index.is_some()
                } else {
                    known.id == id
                };
                self.is_streamed
                    && (name.is_empty() || known.function.name.is_empty() || is_same_call)
            });
        let call = match continued {
            Some(known) => &mut calls[known],
            None if calls.len() == MAX_TOOL_CALLS => return,
            None => {
                // Mistral's templates want exactly nine letters or digits.
                let id = if id.is_empty() {
                    (0..9).map(|_| fastrand::alphanumeric()).collect()
                } else {
                    id.into()
                };
                self.call_indexes.push(index);
                calls.push_mut(ToolCall {
                    id,
                    kind: "function".into(),
                    ..ToolCall::default()
                })
            }
        };
        if call.function.name.is_empty() {
            call.function.name = name.into();
        }
        match &piece["function"]["arguments"] {
            Value::Null => {}
            Value::String(more) => call.function.arguments.push_str(more),
            object => call.function.arguments = object.to_string(),
        }
        call.extra_content = piece
            .get("extra_content")
            .cloned()
            .or(call.extra_content.take());
    }

    pub fn has_finish_reason(&self) -> bool {
        self.finish_reason.is_some()
    }

    /// Charges a fault for what the provider reported or had already written.
    pub fn billed(&self, fault: Fault) -> Fault {
        let bill = match (self.completion.spend, self.completion.estimated_tokens()) {
            (Some(spend), _) => Bill::Spent(spend),
            (None, 0) => fault.bill,
            (None, written) => Bill::Unknown { written },
        };
        Fault { bill, ..fault }
    }

    pub fn finish(mut self, call: &Call) -> Result<Completion, Fault> {
        let is_empty =
            self.completion.text.trim().is_empty() && self.completion.tool_calls.is_empty();
        let (cause, remedy) = match self.finish_reason.as_deref().unwrap_or_default() {
            "content_filter" => (
                "withheld the reply with its content filter".into(),
                Remedy::None,
            ),
            reason @ ("error" | "insufficient_system_resource" | "aborted") => (
                format!("broke off the reply (finish_reason {reason})"),
                Remedy::Retry(None),
            ),
            _ if is_empty && !self.declined.is_empty() => {
                (format!("declined: {}", self.declined), Remedy::None)
            }
            "length" if is_empty => {
                let limit = call
                    .token_limit
                    .map(|limit| format!(" of {limit}"))
                    .unwrap_or_default();
                (
                    format!("reached the token limit{limit} before any answer: raise max_tokens"),
                    Remedy::None,
                )
            }
            _ if is_empty => ("gave an empty reply".into(), Remedy::Retry(None)),
            reason => {
                self.completion.cut_off = reason == "length";
                return Ok(self.completion);
            }
        };
        Err(self.billed(Fault {
            error: Error::upstream(cause),
            remedy,
            bill: Bill::UNKNOWN,
        }))
    }
}

impl Usage {
    /// None for the zeros that some servers send in place of a count.
    fn into_spend(self) -> Option<Spend> {
        let amount = |value: &Value| value.as_f64().filter(|amount| *amount >= 0.0);
        let count = |value: &Value| amount(value).map(|count| count as u64);
        let prompt_tokens = count(&self.prompt_tokens)?;
        // Some providers count reasoning in the total alone.
        let by_total = count(&self.total_tokens).map(|total| total.saturating_sub(prompt_tokens));
        let completion_tokens = count(&self.completion_tokens).max(by_total)?;
        let cached = self
            .prompt_tokens_details
            .and_then(|details| count(&details.cached_tokens));
        (prompt_tokens > 0 || completion_tokens > 0).then(|| Spend {
            prompt_tokens,
            completion_tokens,
            cached_tokens: cached.or(count(&self.prompt_cache_hit_tokens)).unwrap_or(0),
            cost_usd: amount(&self.cost),
            estimated: false,
        })
    }
}

pub fn unreadable(body: &[u8]) -> Fault {
    let body = String::from_utf8_lossy(body);
    // A page is a wrong base URL; broken JSON may be a passing fault.
    let (cure, remedy, bill) = match body.trim_start().starts_with('<') {
        true => (" (check the base URL)", Remedy::None, Bill::Refused),
        false => ("", Remedy::Retry(None), Bill::UNKNOWN),
    };
    Fault {
        error: Error::upstream(format!(
            "sent something that is not a reply{cure}: {}",
            body.trim()
        )),
        remedy,
        bill,
    }
}
