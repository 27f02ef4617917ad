//! A request to a provider, before it is written in a format. Only fields that were set are sent.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Map, Value, json};

use super::chat::tool::take_list;
use super::{anthropic, chat, reasoning, responses};
use crate::llm::backend::Call;
use crate::llm::extra::{Extra, RESPONSES_PREFIX};
use crate::llm::settings::{Api, LimitField};
use crate::run::{Error, Result, excerpt};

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

/// One provider, spoken to in one format.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub provider: Arc<str>,
    pub api: Api,
}

/// A request that can still be adapted to what its model refuses.
pub struct Request<'a> {
    pub call: &'a Call,
    pub route: Route,
    /// Whether the messages go with the reasoning of earlier replies.
    pub has_earlier_reasoning: bool,
    /// All but `messages`.
    fields: Vec<(&'a str, Cow<'a, Value>)>,
}

impl<'a> Request<'a> {
    pub fn new(call: &'a Call, route: Route, limit_field: LimitField, streams: bool) -> Self {
        let api = route.api;
        let mut request = Self {
            call,
            route,
            has_earlier_reasoning: true,
            fields: Vec::new(),
        };
        request.add("model", &*call.model);
        if let Some(temperature) = call.chat.sampling.temperature {
            request.add("temperature", temperature);
        }
        if let Some(seed) = call.chat.sampling.seed {
            request.add("seed", seed);
        }
        if let Some(limit) = call.token_limit {
            let name = match (api, limit_field) {
                (Api::Responses, _) => "max_output_tokens",
                (Api::Chat, LimitField::MaxCompletionTokens) => "max_completion_tokens",
                _ => "max_tokens",
            };
            request.add(name, limit);
        }
        if streams {
            request.add("stream", true);
        }
        if streams && api == Api::Chat {
            request.add("stream_options", json!({"include_usage": true}));
        }
        request.add_extra(&call.chat.extra);
        if api == Api::Responses {
            responses::request::add_defaults(&mut request);
        }
        request
    }

    fn add_extra(&mut self, extra: &'a Extra) {
        if !extra.tools.is_empty() {
            self.add("tools", json!(extra.tools));
        }
        for (name, value) in &extra.fields {
            match name.strip_prefix(RESPONSES_PREFIX) {
                Some(own_name) if self.route.api != Api::Responses => self.warn_of_lack(own_name),
                _ => self.fields.push((name, Cow::Borrowed(value))),
            }
        }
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
    pub fn encode(&self) -> Vec<Bytes> {
        match self.route.api {
            Api::Chat => chat::request::encode(self),
            Api::Responses => responses::request::encode(self),
            Api::Anthropic => anthropic::request::encode(self),
        }
    }

    /// Whether any message goes with the reasoning of a chat provider.
    pub fn sends_reasoning(&self) -> bool {
        let mut messages = self.call.chat.prompt.messages();
        self.has_earlier_reasoning && messages.any(reasoning::is_of_chat)
    }

    /// Tells the caller that a setting was not sent.
    pub(super) fn warn_of_lack(&self, name: &str) {
        let name = excerpt(name, 80);
        self.warn(format_args!("has no `{name}`, so it was left out"));
    }

    /// `what` goes on from the format's name.
    pub(super) fn warn(&self, what: impl std::fmt::Display) {
        let Route { provider, api } = &self.route;
        let format = match api {
            Api::Chat => "The chat API",
            Api::Responses => "The Responses API",
            Api::Anthropic => "The Messages API",
        };
        self.call
            .cx
            .warn(format!("{format} of `{provider}` {what}."));
    }
}
