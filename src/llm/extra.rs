//! What a request holds beside its messages and sampling settings: tools, and the caller's further
//! fields.

use serde_json::{Map, Value};

use super::tokens;
use super::tool::Tool;

/// Starts the name of a field that only the Responses API has, as in `responses.truncation`. Any
/// other kind of model goes without it.
pub const RESPONSES_PREFIX: &str = "responses.";

/// Fields that shape an answer, and would spoil a judge's reply or be paid for again. A name that
/// starts or ends with `_` stands for all the names that end or start with it.
///
/// Any other field may say how a provider can treat the prompt, where it goes or how hard the model
/// thinks, and so holds for every call that is sent that prompt.
const ANSWER_FIELDS: &[&str] = &[
    // Form.
    "response_format",
    "format",
    "json_schema",
    "structured_outputs",
    "guided_",
    "grammar",
    "grammar_",
    "regex",
    "ebnf",
    "modalities",
    "audio",
    "prediction",
    "verbosity",
    "text",
    "output_config",
    // Where it starts and ends.
    "stop",
    "stop_",
    "min_tokens",
    "ignore_eos",
    "echo",
    "continue_final_message",
    "add_generation_prompt",
    // Tools.
    "tools",
    "tool_",
    "parallel_tool_calls",
    "functions",
    "function_call",
    "plugins",
    "web_search_options",
    "search_parameters",
    // Sampling.
    "top_",
    "min_p",
    "typical_p",
    "_penalty",
    "mirostat",
    "mirostat_",
    "logit_bias",
    "logprobs",
    "allowed_token_ids",
    "bad_words",
];

pub fn shapes_the_answer(name: &str) -> bool {
    ANSWER_FIELDS.iter().any(|field| {
        name == *field
            || (field.ends_with('_') && name.starts_with(field))
            || (field.starts_with('_') && name.ends_with(field))
    })
}

/// Asks in words for a reply that follows `schema` or, without one, for any JSON object.
pub fn format_instruction(schema: Option<&Value>) -> String {
    match schema {
        Some(schema) => format!("Reply with JSON that follows this JSON Schema:\n{schema}"),
        None => "Reply with a JSON object.".into(),
    }
}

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
    pub fn for_side_call(&self) -> Self {
        let mut fields = self.fields.clone();
        fields.retain(|name, _| !shapes_the_answer(name));
        Self {
            tools: Vec::new(),
            fields,
            is_inherited: true,
        }
    }

    /// The same, and a request for the log-probability of each token of the reply.
    pub fn with_logprobs(&self) -> Self {
        let mut extra = self.clone();
        extra.fields.insert("logprobs".into(), true.into());
        extra
    }

    /// The fields that [`Self::for_side_call`] leaves out.
    pub fn answer_fields(&self) -> impl Iterator<Item = &str> {
        let tools = self.tools.first().map(|_| "tools");
        let names = self.fields.keys().map(String::as_str);
        names.filter(|name| shapes_the_answer(name)).chain(tools)
    }

    pub(super) fn offers_tools(&self) -> bool {
        let of_other_kinds = self.fields.get("tools");
        !self.tools.is_empty() || of_other_kinds.is_some_and(|tools| tools.get(0).is_some())
    }

    /// Whether a provider puts some of it before the messages, so that a call without it does not
    /// find them in the cache.
    pub fn precedes_messages(&self) -> bool {
        !self.tools.is_empty() || self.fields.contains_key("response_format")
    }

    /// Removes the fields that another provider might refuse, and returns their names. A request
    /// not to store the prompt stays, since going without it is worse than being refused.
    pub fn keep_portable(&mut self) -> Vec<String> {
        let (kept, removed): (Map<_, _>, Map<_, _>) = std::mem::take(&mut self.fields)
            .into_iter()
            .partition(|(name, value)| name == "store" && value == false);
        self.fields = kept;
        removed.into_iter().map(|(name, _)| name).collect()
    }

    pub(super) fn estimated_tokens(&self) -> u64 {
        self.tools.iter().map(tokens::in_tool).sum::<u64>() + tokens::in_fields(&self.fields)
    }
}
