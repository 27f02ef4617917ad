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
const DISPENSABLE: [&str; 13] = [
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
    "reasoning_effort",
];

/// How providers say that a parameter is not for this model, as opposed to one caller's value being out of range.
const UNSUPPORTED: [&str; 10] = [
    "unsupported",
    "not support",
    "deprecated",
    "unknown name",
    "unknown field",
    "unknown parameter",
    "unrecognized",
    "not permitted",
    "cannot both",
    "only 1 is allowed",
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Quirk {
    Refuses(&'static str),
    /// Takes either parameter, but not both.
    RefusesBeside(&'static str, &'static str),
    NamesLimit {
        refused: &'static str,
        taken: &'static str,
    },
    NoReasoningWithTools,
}

#[derive(Default)]
pub struct Quirks(RwLock<HashMap<String, Vec<Quirk>>>);

impl Quirks {
    pub fn apply(&self, call: &Call, fields: &mut Fields) {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let is_reasoning_off = is_reasoning_off(fields);
        for quirk in known.get(&*call.model).into_iter().flatten() {
            let change = match (*quirk, position(fields, quirk.parameter())) {
                // What a model refuses while it reasons, it takes when it does not.
                (Quirk::Refuses("temperature" | "top_p"), _) if is_reasoning_off => continue,
                (Quirk::RefusesBeside(_, other), _) if position(fields, other).is_none() => {
                    continue;
                }
                (Quirk::Refuses(name) | Quirk::RefusesBeside(name, _), Some(index)) => {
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
            call.cx
                .warn(format!("The model `{}` {change}.", call.model));
        }
    }

    /// Whether the refusal is one that the next attempt will avoid.
    pub fn learn(&self, model: &str, refusal: &Refusal, sent: &Fields) -> bool {
        let Some(quirk) = diagnose(refusal, sent) else {
            return false;
        };
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= MAX_MODELS && !known.contains_key(model) {
            known.clear();
        }
        let quirks = known.entry(model.into()).or_default();
        // A model that refuses both names cannot be given a limit, and a budget must not go without one.
        if quirks.iter().any(
            |known| matches!(known, Quirk::NamesLimit { taken, .. } if *taken == quirk.parameter()),
        ) {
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
            Self::Refuses(name)
            | Self::RefusesBeside(name, _)
            | Self::NamesLimit { refused: name, .. } => name,
            Self::NoReasoningWithTools => "reasoning_effort",
        }
    }
}

fn diagnose(refusal: &Refusal, sent: &Fields) -> Option<Quirk> {
    let words = format!("{} {}", refusal.code, refusal.message).to_lowercase();
    if !matches!(refusal.status, 400 | 422) || !UNSUPPORTED.iter().any(|sign| words.contains(sign))
    {
        return None;
    }
    let was_sent = |name: &str| position(sent, name).is_some();
    let is_blamed = |name: &str| match refusal.param.as_str() {
        "" => words
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .any(|word| word == name),
        param => param == name,
    };
    let limits = [
        ("max_tokens", "max_completion_tokens"),
        ("max_completion_tokens", "max_tokens"),
    ];
    if let Some((refused, taken)) = limits
        .into_iter()
        .find(|(name, _)| was_sent(name) && is_blamed(name))
    {
        // "max_tokens is too large: this model does not support…" blames the value, not the name.
        let blames_value = ["too large", "at most", "maximum"]
            .iter()
            .any(|sign| words.contains(sign));
        return (!blames_value).then_some(Quirk::NamesLimit { refused, taken });
    }
    if is_blamed("reasoning_effort") && was_sent("tools") && !was_sent("reasoning_effort") {
        return Some(Quirk::NoReasoningWithTools);
    }
    if words.contains("both") && was_sent("top_p") && was_sent("temperature") {
        return Some(Quirk::RefusesBeside("top_p", "temperature"));
    }
    let is_blamed = |name: &str| match name {
        // One caller's effort being unknown says nothing of another's.
        "reasoning_effort" => {
            refusal.code != "unsupported_value" && (is_blamed(name) || words.contains("thinking"))
        }
        "temperature" | "top_p" => is_blamed(name) && !is_reasoning_off(sent),
        _ => is_blamed(name),
    };
    DISPENSABLE
        .into_iter()
        .find(|name| was_sent(name) && is_blamed(name))
        .map(Quirk::Refuses)
}

fn is_reasoning_off(fields: &Fields) -> bool {
    position(fields, "reasoning_effort").is_some_and(|index| *fields[index].1 == "none")
}

fn position(fields: &Fields, name: &str) -> Option<usize> {
    fields.iter().position(|(field, _)| *field == name)
}
