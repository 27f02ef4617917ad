//! What a request holds beside its messages and sampling settings: tools, and the caller's further
//! fields.

use serde_json::{Map, Value};

use super::tokens;
use super::tool::Tool;

/// The fields that say how a provider may treat a prompt, where it goes and how hard the model
/// thinks. They hold for every call that is sent that prompt. Other fields, such as `stop` or
/// `response_format`, shape the answer and would spoil a judge's reply.
const POLICY_FIELDS: &[&str] = &[
    // Privacy and attribution.
    "store",
    "zdr",
    "data_collection",
    "no-log",
    "cache_salt",
    "prompt_cache_retention",
    "user",
    "safety_identifier",
    "metadata",
    // Routing.
    "provider",
    "providerOptions",
    "route",
    "service_tier",
    "inference_geo",
    "prompt_cache_key",
    "session_id",
    // Reasoning.
    "reasoning_effort",
    "reasoning",
    "reasoning_format",
    "include_reasoning",
    "think",
    "thinking",
    "thinking_budget",
    "enable_thinking",
    "chat_template_kwargs",
];

#[derive(Clone, Debug, Default)]
pub struct Extra {
    pub tools: Vec<Tool>,
    /// Sent as they are, such as `top_p` or `response_format`.
    pub fields: Map<String, Value>,
    /// Whether the caller wrote these fields for another model, which may take other values.
    pub is_inherited: bool,
}

impl Extra {
    /// What a judge, a critic or a tool that is sent the same prompt must keep.
    pub fn policy(&self) -> Self {
        self.inherit(|name, _| POLICY_FIELDS.contains(&name))
    }

    /// The part of [`Self::policy`] that holds on another provider, which would refuse the first
    /// one's own fields. A request not to be stored is the one that they have in common.
    pub fn portable_policy(&self) -> Self {
        self.inherit(|name, value| name == "store" && value == false)
    }

    /// The fields that [`Self::policy`] leaves out.
    pub fn names_outside_policy(&self) -> impl Iterator<Item = &str> {
        let tools = self.tools.first().map(|_| "tools");
        let names = self.fields.keys().map(String::as_str);
        names
            .filter(|name| !POLICY_FIELDS.contains(name))
            .chain(tools)
    }

    fn inherit(&self, keep: impl Fn(&str, &Value) -> bool) -> Self {
        let kept = self.fields.iter().filter(|(name, value)| keep(name, value));
        Self {
            tools: Vec::new(),
            fields: kept
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            is_inherited: true,
        }
    }

    pub(super) fn estimated_tokens(&self) -> u64 {
        self.tools.iter().map(tokens::in_tool).sum::<u64>() + tokens::in_fields(&self.fields)
    }
}
