//! Reads the wording of a provider's error: which parameter it blames, and how widely.

use serde_json::Value;

use crate::llm::codec::provider_error::ProviderError;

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
    "may only be set",
    "logprobs is not enabled",
    "logprobs are not enabled",
    FORBIDDEN_LOGPROBS,
];
/// OpenAI's reasoning models say this, with the status that otherwise means a bad key.
const FORBIDDEN_LOGPROBS: &str = "not allowed to request logprobs";

/// The codes and the phrases, without their punctuation, by which they say that the parameter
/// `NAME` itself is unknown.
const CODES_OF_UNKNOWN_NAME: [&str; 2] = ["unsupported_parameter", "unknown_parameter"];
const PHRASES_OF_UNKNOWN_NAME: &[&str] = &[
    "NAME is not supported with this model",
    "NAME is deprecated",
    "NAME extra inputs are not permitted",
    "not supported on this model NAME",
    "not support parameter NAME",
    "not support parameters NAME",
    "property NAME is unsupported",
    "unknown name NAME",
    "unknown field NAME",
    "unknown parameter NAME",
    "unrecognized request argument supplied NAME",
];

/// Further phrases that put `NAME` at fault, though perhaps only for the value that it had.
const PHRASES_OF_FAULT: &[&str] = &[
    "NAME is not supported",
    "NAME does not support",
    "not support NAME",
    "unsupported NAME",
    "unsupported parameter NAME",
    "unsupported value NAME",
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

/// Words that tie a refusal to something else in the request, as in "in JSON mode".
const WORDS_OF_CONDITION: [&str; 6] = ["with", "without", "when", "while", "unless", "mode"];

/// The requests for which a refusal of a parameter can be trusted to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    AnyValue,
    ThisValue,
    /// Only this value, beside the same other settings.
    TheseSettings,
}

pub struct Complaint<'a> {
    /// The words of the error's code and message, in lower case, each between spaces.
    words: String,
    code: &'a str,
    param: &'a str,
}

impl<'a> Complaint<'a> {
    /// None unless the error says that something in the request is unsupported.
    pub fn read(error: &'a ProviderError) -> Option<Self> {
        let mut text = format!("{} {}", error.code, error.message).to_lowercase();
        // What follows lists the fields that the provider does take.
        text.truncate(text.find("expected one of").unwrap_or(text.len()));
        let words: Vec<&str> = text
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .filter(|word| !word.is_empty())
            .collect();
        let complaint = Self {
            words: format!(" {} ", words.join(" ")),
            code: &error.code,
            param: &error.param,
        };
        let is_unsupported = match error.status {
            400 | 422 => complaint.says(SIGNS_OF_UNSUPPORTED),
            403 => complaint.says(&[FORBIDDEN_LOGPROBS]),
            _ => false,
        };
        is_unsupported.then_some(complaint)
    }

    /// Whether it holds `phrase` as whole words.
    pub fn mentions(&self, phrase: &str) -> bool {
        self.words.contains(&format!(" {phrase} "))
    }

    /// Whether the parameter `name` may be at fault.
    pub fn suspects(&self, name: &str) -> bool {
        match self.param {
            "" => self.mentions(name),
            param => param == name,
        }
    }

    /// Whether `name` is surely at fault. Fields such as `provider` are ordinary words too, so a
    /// mention is not enough.
    pub fn blames(&self, name: &str) -> bool {
        match self.param {
            "" => {
                self.has_phrase(PHRASES_OF_UNKNOWN_NAME, name)
                    || self.has_phrase(PHRASES_OF_FAULT, name)
            }
            param => param == name,
        }
    }

    pub fn is_about_value(&self) -> bool {
        self.says(&["value"]) || self.says(SIGNS_OF_BAD_SIZE)
    }

    pub fn has_condition(&self) -> bool {
        let words = self.words.replace(" with this model ", " ");
        words
            .split(' ')
            .any(|word| WORDS_OF_CONDITION.contains(&word))
    }

    pub fn has_number(&self) -> bool {
        let mut words = self.words.split(' ');
        words.any(|word| word.parse::<u64>().is_ok())
    }

    /// How far the refusal of `name` holds, which was sent as `value`.
    pub fn reach(&self, name: &str, value: &Value) -> Reach {
        if self.has_condition() {
            return Reach::TheseSettings;
        }
        // A provider may quote the value, so one that holds the name could pass for its words.
        let may_be_an_echo = value.to_string().to_lowercase().contains(name);
        let calls_it_unknown = CODES_OF_UNKNOWN_NAME.contains(&self.code)
            || self.has_phrase(PHRASES_OF_UNKNOWN_NAME, name);
        if calls_it_unknown && !may_be_an_echo && !self.is_about_value() {
            Reach::AnyValue
        } else if self.mentions("this model") {
            Reach::ThisValue
        } else {
            Reach::TheseSettings
        }
    }

    fn says(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.words.contains(sign))
    }

    fn has_phrase(&self, phrases: &[&str], name: &str) -> bool {
        let mut phrases = phrases.iter();
        phrases.any(|phrase| self.mentions(&phrase.replace("NAME", name)))
    }
}
