//! Reads a provider's refusal of a parameter as a rule about its model.
//!
//! A rule must hold for every caller, so it is as narrow as the evidence: unless the provider says
//! that the parameter itself is unknown, it holds only for the very values that were refused.

use serde_json::Value;

use super::circumstances::{Circumstances, REASONING_EFFORT, REASONING_FIELDS};
use super::complaint::{Complaint, Reach};
use crate::llm::codec::Request;
use crate::llm::codec::anthropic::DEFAULT_MAX_TOKENS;
use crate::llm::codec::provider_error::ProviderError;
use crate::llm::extra::{Extra, shapes_the_answer};
use crate::llm::settings::Api;

/// Parameters that tune a reply without changing what it is for. Others, such as `tools` and
/// `response_format`, are never left out.
const OPTIONAL: [&str; 14] = [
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
    "include",
    "parallel_tool_calls",
    REASONING_EFFORT,
];

/// What a judge can also go without, beside [`REASONING_FIELDS`], since the caller chose it for
/// another model. Any other field might protect the prompt.
const OPTIONAL_WHEN_INHERITED: [&str; 6] = [
    "service_tier",
    "prompt_cache_key",
    "prompt_cache_retention",
    "reasoning_format",
    "include_reasoning",
    "thinking_budget",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Quirk {
    /// The model refuses this parameter.
    Parameter {
        name: &'static str,
        when: Circumstances,
    },
    /// The model takes `top_p` or `temperature`, but not both.
    TopPWithTemperature,
    /// The model knows the token limit by another name.
    LimitName {
        refused: &'static str,
        taken: &'static str,
        /// None when that is always so.
        when: Option<Circumstances>,
    },
    /// The model calls tools only when it does not reason.
    ToolsWhileReasoning,
    /// The model has no field for reasoning in a message, which another provider may have written.
    EarlierReasoning,
    /// The model writes at most this much, which is less than the default of a format that requires
    /// a limit.
    MaxOutput(u64),
}

/// The quirk that explains why `request` was refused, if one does.
pub fn diagnose(request: &Request, error: &ProviderError) -> Option<Quirk> {
    let extra = &*request.call.chat.extra;
    if let Some(most) = max_output(request, error) {
        return Some(Quirk::MaxOutput(most));
    }
    let error = &in_our_words(error, request.route.api);
    let refusal = Refusal {
        request,
        extra,
        complaint: Complaint::read(error)?,
    };
    let complaint = &refusal.complaint;
    // A message about a field that cannot be left out may well mention others in passing.
    if refusal.blames_an_essential_field() {
        return None;
    }
    let is_chat = request.route.api == Api::Chat;
    if is_chat && refusal.blames_earlier_reasoning() {
        return Some(Quirk::EarlierReasoning);
    }
    for (refused, taken) in [
        ("max_tokens", "max_completion_tokens"),
        ("max_completion_tokens", "max_tokens"),
    ] {
        if is_chat && request.has(refused) && complaint.suspects(refused) {
            return refusal.of_limit(refused, taken);
        }
    }
    if is_chat
        && complaint.suspects(REASONING_EFFORT)
        && request.has("tools")
        && !request.has(REASONING_EFFORT)
    {
        return Some(Quirk::ToolsWhileReasoning);
    }
    let pair = ["top_p", "temperature"];
    if complaint.mentions("both")
        && pair
            .iter()
            .all(|name| request.has(name) && complaint.mentions(name))
    {
        return Some(Quirk::TopPWithTemperature);
    }
    let name = refusal.suspected_optional_field()?;
    // A caller who chose an effort for this model would rather be told than pay for another.
    if name == REASONING_EFFORT && error.code == "unsupported_value" && !extra.is_inherited {
        return None;
    }
    refusal.of_parameter(name)
}

/// The limit that a refusal of our own default names, as in `max_tokens: 16384 > 8192`.
fn max_output(request: &Request, error: &ProviderError) -> Option<u64> {
    /// A lower number in the message is something else, such as a model's version.
    const LOWEST: u64 = 1024;
    let is_our_default = request.route.api == Api::Anthropic && !request.has("max_tokens");
    let rest = error.message.strip_prefix("max_tokens: ");
    let rest = rest.or_else(|| error.message.strip_prefix("Invalid max_tokens"));
    let words = rest.filter(|_| is_our_default)?;
    let words = words.split(|sign: char| !sign.is_ascii_digit());
    let numbers = words.filter_map(|word| word.parse().ok());
    numbers
        .filter(|number| (LOWEST..DEFAULT_MAX_TOKENS).contains(number))
        .max()
}

/// The error, with the names that the request's fields have before they are translated.
fn in_our_words(error: &ProviderError, api: Api) -> ProviderError {
    let names: &[(&str, &str)] = match api {
        Api::Chat => &[],
        Api::Responses if error.message.contains("logprobs") => &[("include", "logprobs")],
        Api::Responses => &[("reasoning.effort", REASONING_EFFORT)],
        Api::Anthropic => &[
            ("output_config.effort", REASONING_EFFORT),
            ("the effort parameter", REASONING_EFFORT),
            ("stop_sequences", "stop"),
        ],
    };
    let mut error = error.clone();
    for (theirs, ours) in names {
        error.message = error.message.replace(theirs, ours);
        error.param = error.param.replace(theirs, ours);
    }
    error
}

struct Refusal<'a> {
    request: &'a Request<'a>,
    extra: &'a Extra,
    complaint: Complaint<'a>,
}

impl Refusal<'_> {
    fn optional_fields(&self) -> Vec<&'static str> {
        let mut names = OPTIONAL.to_vec();
        if self.extra.is_inherited {
            names.extend(REASONING_FIELDS);
            names.extend(OPTIONAL_WHEN_INHERITED);
        }
        names
    }

    fn blames_earlier_reasoning(&self) -> bool {
        let complaint = &self.complaint;
        let mut names = ["reasoning_content", "reasoning_details", "reasoning"].into_iter();
        self.request.sends_reasoning()
            && complaint.mentions("messages")
            && names.any(|name| complaint.mentions(name) && !self.request.has(name))
            && !complaint.is_about_value()
    }

    fn blames_an_essential_field(&self) -> bool {
        let optional = self.optional_fields();
        let names = self.extra.fields.keys().map(String::as_str);
        // `tools` has a quirk of its own.
        let mut essential = names.filter(|name| *name != "tools" && !optional.contains(name));
        essential.any(|name| self.complaint.blames(name))
    }

    fn suspected_optional_field(&self) -> Option<&'static str> {
        let mut sent = self.optional_fields();
        sent.retain(|name| self.request.has(name));
        let blamed = sent.iter().find(|name| self.complaint.blames(name));
        let suspected = sent.iter().find(|name| self.complaint.suspects(name));
        // Some servers call the reasoning effort "thinking".
        let is_effort = self.complaint.mentions("thinking") && sent.contains(&REASONING_EFFORT);
        let effort = is_effort.then_some(REASONING_EFFORT);
        blamed.or(suspected).copied().or(effort)
    }

    fn of_limit(&self, refused: &'static str, taken: &'static str) -> Option<Quirk> {
        let complaint = &self.complaint;
        if complaint.is_about_value() {
            return None;
        }
        // A provider may ignore the other name, which would leave everyone's replies unlimited.
        let is_general =
            complaint.mentions(taken) || !(complaint.has_condition() || complaint.has_number());
        let this_limit = Circumstances::of(self.request, |field| field == refused);
        Some(Quirk::LimitName {
            refused,
            taken,
            when: (!is_general).then_some(this_limit),
        })
    }

    fn of_parameter(&self, name: &'static str) -> Option<Quirk> {
        let value = self.request.get(name)?;
        let reach = self.complaint.reach(name, value);
        let is_any_value = reach == Reach::AnyValue
            || (is_usual_seed(name, value) && !self.complaint.is_about_value());
        let when = Circumstances::of(self.request, |field| {
            if field == name {
                !is_any_value
            } else {
                reach == Reach::TheseSettings && self.may_have_a_part(field)
            }
        });
        Some(Quirk::Parameter { name, when })
    }

    /// Whether `field` could be why another was refused. Fields such as `user` differ in every
    /// request, and would keep a rule from ever applying again.
    fn may_have_a_part(&self, field: &str) -> bool {
        field == "temperature"
            || shapes_the_answer(field)
            || (field != "seed" && self.complaint.mentions(field))
    }
}

/// Every sample has its own seed, so a rule for one value would never apply again. Seeds like those
/// that we derive are valid wherever seeds are, so the parameter is at fault.
fn is_usual_seed(name: &str, value: &Value) -> bool {
    name == "seed" && value.as_u64().is_some_and(|seed| seed < 1 << 31)
}
