//! Parameters that a model refuses. Each refusal is paid for once: the request is adapted, the adaptation is
//! remembered, and every run that it touches gets a warning.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{PoisonError, RwLock};

use super::refusal::Refusal;
use super::request::Fields;
use crate::llm::Call;

/// Callers choose model names, so the memory is bounded.
const MAX_MODELS: usize = 1024;

/// Parameters that tune a reply without changing what it is for. `tools` and `response_format` are never dropped.
const DISPENSABLE: [&str; 12] = [
    "top_p",
    "temperature",
    "top_k",
    "seed",
    "presence_penalty",
    "frequency_penalty",
    "logit_bias",
    "top_logprobs",
    "logprobs",
    "stop",
    "stream_options",
    "parallel_tool_calls",
];

/// How providers say that a parameter is not for this model, as opposed to one caller's value being out of range.
const UNSUPPORTED: [&str; 9] = [
    "unsupported",
    "not support",
    "deprecated",
    "unknown name",
    "unknown field",
    "unknown parameter",
    "unrecognized",
    "not permitted",
    "cannot both",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quirk {
    Refuses(&'static str),
    NamesLimit { refused: &'static str, taken: &'static str },
    NoReasoningWithTools,
}

#[derive(Default)]
pub struct Quirks(RwLock<HashMap<String, Vec<Quirk>>>);

impl Quirks {
    pub fn apply(&self, call: &Call, fields: &mut Fields) {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        for quirk in known.get(&*call.model).into_iter().flatten() {
            let change = match (*quirk, position(fields, quirk.parameter())) {
                (Quirk::Refuses(name), Some(index)) => {
                    fields.remove(index);
                    format!("refuses `{name}`, so it was left out")
                }
                (Quirk::NamesLimit { refused, taken }, Some(index)) => {
                    fields[index].0 = taken;
                    format!("refuses `{refused}`, so the limit was sent as `{taken}`")
                }
                (Quirk::NoReasoningWithTools, None) if position(fields, "tools").is_some() => {
                    fields.push((quirk.parameter(), Cow::Owned("none".into())));
                    "refuses tools while it reasons, so `reasoning_effort` was set to none".into()
                }
                _ => continue,
            };
            call.cx.warn(format!("The model `{}` {change}.", call.model));
        }
    }

    /// Whether the refusal is one that the next attempt will avoid.
    pub fn learn(&self, model: &str, refusal: &Refusal, sent: &Fields) -> bool {
        let Some(quirk) = diagnose(refusal, sent) else { return false };
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= MAX_MODELS && !known.contains_key(model) {
            known.clear();
        }
        let quirks = known.entry(model.into()).or_default();
        // A model that refuses both names cannot be given a limit, and a budget must not go without one.
        if quirks.iter().any(|known| matches!(known, Quirk::NamesLimit { taken, .. } if *taken == quirk.parameter())) {
            return false;
        }
        if !quirks.contains(&quirk) {
            quirks.push(quirk);
        }
        true
    }
}

impl Quirk {
    fn parameter(self) -> &'static str {
        match self {
            Self::Refuses(name) | Self::NamesLimit { refused: name, .. } => name,
            Self::NoReasoningWithTools => "reasoning_effort",
        }
    }
}

fn diagnose(refusal: &Refusal, sent: &Fields) -> Option<Quirk> {
    let words = format!("{} {}", refusal.code, refusal.message).to_lowercase();
    if !matches!(refusal.status, 400 | 422) || !UNSUPPORTED.iter().any(|sign| words.contains(sign)) {
        return None;
    }
    let was_sent = |name: &str| position(sent, name).is_some();
    let is_blamed = |name: &str| match refusal.param.as_str() {
        "" => words.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == name),
        param => param == name,
    };
    let limits = [("max_tokens", "max_completion_tokens"), ("max_completion_tokens", "max_tokens")];
    if let Some((refused, taken)) = limits.into_iter().find(|(name, _)| was_sent(name) && is_blamed(name)) {
        // "max_tokens is too large: this model does not support…" blames the value, not the name.
        let blames_value = ["too large", "at most", "maximum"].iter().any(|sign| words.contains(sign));
        return (!blames_value).then_some(Quirk::NamesLimit { refused, taken });
    }
    if is_blamed("reasoning_effort") && was_sent("tools") && !was_sent("reasoning_effort") {
        return Some(Quirk::NoReasoningWithTools);
    }
    DISPENSABLE.into_iter().find(|name| was_sent(name) && is_blamed(name)).map(Quirk::Refuses)
}

fn position(fields: &Fields, name: &str) -> Option<usize> {
    fields.iter().position(|(field, _)| *field == name)
}
