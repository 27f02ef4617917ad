//! The parts of a refused request that another must share to meet the same refusal.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use serde_json::Value;

use crate::llm::codec::Request;

pub const REASONING_EFFORT: &str = "reasoning_effort";

/// The fields by which providers turn reasoning on or off.
pub const REASONING_FIELDS: [&str; 5] = [
    REASONING_EFFORT,
    "reasoning",
    "thinking",
    "enable_thinking",
    "chat_template_kwargs",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Circumstances {
    /// What a model refuses while it reasons or has tools, it may take otherwise.
    reasoning: Fingerprint,
    needs_tools: bool,
    /// A judge may go without a field that the caller's own model must not lose.
    needs_inherited_fields: bool,
    /// A request may hold others too.
    fields: Vec<Field>,
}

impl Circumstances {
    /// Those of `request`, with the fields for whose names `matters` is true.
    pub fn of(request: &Request, matters: impl Fn(&str) -> bool) -> Self {
        let fields = request.fields().filter(|(name, _)| matters(name));
        Self {
            reasoning: reasoning_of(request),
            needs_tools: request.has("tools"),
            needs_inherited_fields: request.call.chat.extra.is_inherited,
            fields: fields
                .map(|(name, value)| Field::new(name, value))
                .collect(),
        }
    }

    pub fn hold_for(&self, request: &Request) -> bool {
        self.reasoning == reasoning_of(request)
            && (request.has("tools") || !self.needs_tools)
            && (request.call.chat.extra.is_inherited || !self.needs_inherited_fields)
            && self.fields.iter().all(|field| field.is_in(request))
    }
}

fn reasoning_of(request: &Request) -> Fingerprint {
    Fingerprint::of(REASONING_FIELDS.map(|name| request.get(name)))
}

#[derive(Clone, Debug, PartialEq)]
struct Field {
    name: Fingerprint,
    value: Fingerprint,
}

impl Field {
    fn new(name: &str, value: &Value) -> Self {
        Self {
            name: Fingerprint::of(name),
            value: Fingerprint::of(value),
        }
    }

    /// Names are compared first, since another field's value may be a long list of tools.
    fn is_in(&self, request: &Request) -> bool {
        request.fields().any(|(name, value)| {
            Fingerprint::of(name) == self.name && Fingerprint::of(value) == self.value
        })
    }
}

/// Stands for a value, so that no caller's text is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Fingerprint(u64);

impl Fingerprint {
    fn of(value: impl Hash) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::default().hash_one(value))
    }
}
