//! Writes a request to a provider. Only fields that were set are sent.

use std::borrow::Cow;

use bytes::Bytes;
use serde::Serializer;
use serde_json::{Map, Value, json};

use super::tool::take_list;
use crate::llm::backend::Call;
use crate::llm::extra::Extra;
use crate::llm::prompt::Prompt;
use crate::llm::settings::{LimitField, ProviderSettings};
use crate::run::{Error, Result};

/// Fields that we write ourselves, or that would spend more than was reserved.
const RESERVED: [&str; 17] = [
    "model",
    "models",
    "messages",
    "temperature",
    "seed",
    "stream",
    "stream_options",
    "n",
    "n_cmpl",
    "best_of",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "n_predict",
    // A gateway may take these as the URL to call.
    "base_url",
    "api_base",
];

/// Reads a caller's further request fields, and refuses those that cannot be forwarded.
pub fn decode_extra(mut fields: Map<String, Value>) -> Result<Extra> {
    check_forwardable(&fields)?;
    Ok(Extra {
        tools: take_list(&mut fields, "tools"),
        fields,
        is_inherited: false,
    })
}

pub(super) fn check_forwardable(fields: &Map<String, Value>) -> Result<()> {
    match fields.keys().find(|name| RESERVED.contains(&name.as_str())) {
        Some(name) => Err(Error::invalid(format!(
            "`{name}` cannot be forwarded: the server decides it for each call"
        ))),
        None => Ok(()),
    }
}

/// A request that can still be adapted to what its model refuses.
pub struct Request<'a> {
    /// All but `messages`.
    fields: Vec<(&'a str, Cow<'a, Value>)>,
    prompt: &'a Prompt,
}

impl<'a> Request<'a> {
    pub fn new(call: &'a Call, settings: &ProviderSettings) -> Self {
        let mut request = Self {
            fields: Vec::new(),
            prompt: &call.chat.prompt,
        };
        request.add("model", &*call.model);
        if let Some(temperature) = call.chat.sampling.temperature {
            request.add("temperature", temperature);
        }
        if let Some(seed) = call.chat.sampling.seed {
            request.add("seed", seed);
        }
        if let Some(limit) = call.token_limit {
            let name = match settings.limit_field {
                LimitField::MaxTokens => "max_tokens",
                LimitField::MaxCompletionTokens => "max_completion_tokens",
            };
            request.add(name, limit);
        }
        if settings.always_streams || call.is_watched() {
            request.add("stream", true);
            request.add("stream_options", json!({"include_usage": true}));
        }
        let extra = &call.chat.extra;
        if !extra.tools.is_empty() {
            request.add("tools", json!(extra.tools));
        }
        for (name, value) in &extra.fields {
            request.fields.push((name, Cow::Borrowed(value)));
        }
        request
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.fields.iter().map(|(name, value)| (*name, &**value))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        let (_, value) = self.fields.iter().find(|(field, _)| *field == name)?;
        Some(value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn add(&mut self, name: &'a str, value: impl Into<Value>) {
        self.fields.push((name, Cow::Owned(value.into())));
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let index = self.fields.iter().position(|(field, _)| *field == name)?;
        let (_, value) = self.fields.remove(index);
        Some(value.into_owned())
    }

    /// The JSON in pieces, so that all the samples of a large prompt share one copy of it.
    pub fn encode(&self) -> [Bytes; 3] {
        let mut head = Vec::with_capacity(128);
        let written = serde_json::Serializer::new(&mut head).collect_map(self.fields());
        written.expect("fields hold only JSON values");
        // This reopens the object, which always holds `model`, to add the messages.
        head.pop();
        head.extend_from_slice(br#","messages":"#);
        let messages = self.prompt.chat_encoding.get_or_init(|| {
            let messages = serde_json::to_vec(self.prompt.messages());
            messages.expect("messages hold only JSON values").into()
        });
        [head.into(), messages.clone(), Bytes::from_static(b"}")]
    }
}
