//! Reads a provider's refusal of a parameter as a rule about its model.
//!
//! A rule must hold for every caller, so it is as narrow as the evidence: unless the provider says
//! that the parameter itself is unknown, only the very value that it refused is ever left out.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;

use crate::llm::codec::chat::request::Request;
use crate::llm::codec::provider_error::ProviderError;
use crate::llm::extra::Extra;

pub const REASONING_EFFORT: &str = "reasoning_effort";

/// Parameters that tune a reply without changing what it is for. Others, such as `tools` and
/// `response_format`, are never left out.
const OPTIONAL: [&str; 13] = [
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
    REASONING_EFFORT,
];

/// How providers say that a model does not take what was sent, as opposed to its being invalid
/// anywhere.
const SIGNS_OF_UNSUPPORTED: &[&str] = &[
    "unsupported",
    "not support",
    "deprecated",
    "unknown name",
    "unknown field",
    "unknown parameter",
    "unknown_parameter",
    "unrecognized",
    "not permitted",
    "cannot both",
    "only 1 is allowed",
];

/// The codes and the phrases, without their punctuation, by which they say that the parameter
/// `NAME` itself is unknown.
const CODES_OF_UNKNOWN_NAME: [&str; 2] = ["unsupported_parameter", "unknown_parameter"];
const PHRASES_OF_UNKNOWN_NAME: &[&str] = &[
    "NAME is not supported with this model",
    "NAME is deprecated",
    "NAME extra inputs are not permitted",
    "not supported on this model NAME",
    "not support parameter NAME",
    "property NAME is unsupported",
    "unknown name NAME",
    "unknown field NAME",
    "unknown parameter NAME",
    "unrecognized request argument supplied NAME",
];

/// How they say that the trouble is a value's size.
const SIGNS_OF_BAD_SIZE: &[&str] = &[
    "too large",
    "too long",
    "too many",
    "at most",
    "maximum",
    "more than",
    "greater than",
    "exceed",
    "between",
    "range",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quirk {
    /// The model refuses this parameter, whatever its value.
    Parameter { name: &'static str, mode: Mode },
    /// The model refuses this one value.
    Value {
        name: &'static str,
        value: Fingerprint,
        mode: Mode,
    },
    /// The model takes `top_p` or `temperature`, but not both.
    TopPWithTemperature,
    /// The model knows the token limit by another name.
    LimitName {
        refused: &'static str,
        taken: &'static str,
    },
    /// The model calls tools only when it does not reason.
    ToolsWhileReasoning,
}

/// The parts of a request on which a model's other refusals depend: what it refuses while it
/// reasons or has tools, it may take otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mode {
    has_tools: bool,
    reasoning_effort: Option<Fingerprint>,
}

impl Mode {
    pub fn of(request: &Request) -> Self {
        Self {
            has_tools: request.has("tools"),
            reasoning_effort: request.get(REASONING_EFFORT).map(Fingerprint::of),
        }
    }
}

/// Stands for a value, so that no caller's text is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(value: &Value) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one(value))
    }
}

/// The quirk that explains why `request`, which was made with `extra`, was refused, if one does.
pub fn diagnose(request: &Request, error: &ProviderError, extra: &Extra) -> Option<Quirk> {
    let complaint = Complaint::new(error);
    if !matches!(error.status, 400 | 422) || !complaint.says(SIGNS_OF_UNSUPPORTED) {
        return None;
    }
    // A message about a field that cannot be left out may well mention others in passing.
    if extra
        .fields
        .keys()
        .any(|name| is_essential(name) && complaint.blames(name))
    {
        return None;
    }
    for (refused, taken) in [
        ("max_tokens", "max_completion_tokens"),
        ("max_completion_tokens", "max_tokens"),
    ] {
        if request.has(refused) && complaint.blames(refused) {
            return (!complaint.is_about_value()).then_some(Quirk::LimitName { refused, taken });
        }
    }
    if complaint.blames(REASONING_EFFORT) && request.has("tools") && !request.has(REASONING_EFFORT)
    {
        return Some(Quirk::ToolsWhileReasoning);
    }
    let pair = ["top_p", "temperature"];
    if complaint.says(&["both"])
        && pair
            .iter()
            .all(|name| request.has(name) && complaint.names(name))
    {
        return Some(Quirk::TopPWithTemperature);
    }
    let name = OPTIONAL
        .into_iter()
        .find(|name| request.has(name) && complaint.blames_optional(name))?;
    // A caller who chose an effort for this model would rather be told than pay for another.
    if name == REASONING_EFFORT && error.code == "unsupported_value" && !extra.is_inherited {
        return None;
    }
    let mode = Mode::of(request);
    let value = request.get(name)?;
    if complaint.is_about_name(name, value) {
        return Some(Quirk::Parameter { name, mode });
    }
    let value = Fingerprint::of(value);
    Some(Quirk::Value { name, value, mode })
}

/// `tools` has a quirk of its own.
fn is_essential(name: &str) -> bool {
    name != "tools" && !OPTIONAL.contains(&name)
}

/// A provider's error, as words to search.
struct Complaint<'a> {
    /// Its code and message, in lower case.
    text: String,
    code: &'a str,
    param: &'a str,
}

impl<'a> Complaint<'a> {
    fn new(error: &'a ProviderError) -> Self {
        let mut text = format!("{} {}", error.code, error.message).to_lowercase();
        // What follows lists the fields that the provider does take.
        text.truncate(text.find("expected one of").unwrap_or(text.len()));
        Self {
            text,
            code: &error.code,
            param: &error.param,
        }
    }

    fn says(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.text.contains(sign))
    }

    fn is_about_value(&self) -> bool {
        self.says(&["value"]) || self.says(SIGNS_OF_BAD_SIZE)
    }

    /// Whether the model would refuse the parameter `name` with any other value too.
    fn is_about_name(&self, name: &str, value: &Value) -> bool {
        // A provider may quote the value, so one that holds the name could pass for its words.
        if self.is_about_value() || value.to_string().to_lowercase().contains(name) {
            return false;
        }
        // Every sample has its own seed, so a rule for one value would never apply again. Seeds like
        // those that we derive are valid wherever seeds are known, so the parameter is at fault.
        let is_usual_seed = name == "seed" && value.as_u64().is_some_and(|seed| seed < 1 << 31);
        let words = format!(" {} ", self.words().collect::<Vec<_>>().join(" "));
        let mut phrases = PHRASES_OF_UNKNOWN_NAME.iter();
        is_usual_seed
            || CODES_OF_UNKNOWN_NAME.contains(&self.code)
            || phrases.any(|phrase| words.contains(&format!(" {} ", phrase.replace("NAME", name))))
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        let words = self
            .text
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.filter(|word| !word.is_empty())
    }

    fn names(&self, name: &str) -> bool {
        self.words().any(|word| word == name)
    }

    fn blames(&self, name: &str) -> bool {
        match self.param {
            "" => self.names(name),
            param => param == name,
        }
    }

    /// Some servers call the reasoning effort "thinking".
    fn blames_optional(&self, name: &str) -> bool {
        self.blames(name) || (name == REASONING_EFFORT && self.says(&["thinking"]))
    }
}
