//! What a front needs of a format: a client's request in our words, and the reply in the client's.

use serde_json::{Map, Value};

use super::request::check_forwardable;
use crate::llm::completion::{Completion, Delta};
use crate::run::{Error, Result, Usage};

/// One exchange with a client, in the client's format.
pub trait ClientEncoder: Send + 'static + Sized {
    /// Reads a request. Every field is honoured, forwarded or refused by name.
    fn decode(fields: Map<String, Value>, user_agent: &str) -> Result<(ClientRequest, Self)>;

    /// Called before anything is written. A stored run has its time, in milliseconds since 1970, so
    /// that a repeat of its request gets the same reply.
    fn set_run(&mut self, run_id: &str, stored_at: Option<i64>);

    fn whole(self, run: Finished) -> Value;

    /// The first events of a stream.
    fn open(&mut self) -> Vec<ClientEvent>;

    fn delta(&mut self, delta: &Delta) -> Vec<ClientEvent>;

    /// The last events, with whatever of the reply has not gone out in pieces.
    fn close(&mut self, run: Finished) -> Vec<ClientEvent>;

    /// The last events of a run that failed. `error` is in OpenAI's shape.
    fn fail(&mut self, error: Value) -> Vec<ClientEvent>;
}

/// A run that succeeded.
pub struct Finished {
    pub completion: Completion,
    pub usage: Usage,
    /// Our own field, `thinktwice`.
    pub extension: Value,
}

pub struct ClientEvent {
    pub name: Option<&'static str>,
    pub data: String,
}

/// When a run was stored or else now, in seconds since 1970.
pub fn unix_time(stored_at: Option<i64>) -> i64 {
    stored_at.unwrap_or_else(|| jiff::Timestamp::now().as_millisecond()) / 1000
}

/// Values that become a function's arguments are left as JSON, for its schema to check.
pub struct ClientRequest {
    /// As the client wrote it.
    pub model: String,
    pub streams: bool,
    pub messages: Value,
    pub temperature: Option<Value>,
    pub seed: Option<Value>,
    pub max_tokens: Option<Value>,
    /// Our own field, `thinktwice`: a strategy's arguments and the budget.
    pub extension: Map<String, Value>,
    /// The other fields, for the provider.
    pub rest: Map<String, Value>,
}

impl ClientRequest {
    /// `fields` are in the words of the chat format.
    pub(super) fn new(mut fields: Map<String, Value>) -> Result<Self> {
        fields.retain(|_, value| !value.is_null());
        let Some(Value::String(model)) = fields.remove("model") else {
            return Err(Error::invalid(
                r#"model: must be a string, such as "bon" or "bon@MODEL""#,
            ));
        };
        let streams = match fields.remove("stream") {
            None => false,
            Some(Value::Bool(streams)) => streams,
            Some(_) => return Err(Error::invalid("stream: must be true or false")),
        };
        fields.remove("stream_options");
        if fields.remove("n").is_some_and(|n| n != 1) {
            return Err(Error::invalid(
                "n: only one choice is returned; to draw more samples, send \
                 \"thinktwice\": {\"n\": 8} to the model `bon`",
            ));
        }
        let extension = match fields.remove("thinktwice") {
            None => Map::new(),
            Some(Value::Object(extension)) => extension,
            Some(_) => return Err(Error::invalid("thinktwice: must be an object")),
        };
        let max_tokens = take_token_limit(&mut fields)?;
        let Some(messages) = fields.remove("messages") else {
            return Err(Error::invalid("messages: is required"));
        };
        let request = Self {
            model,
            streams,
            messages,
            temperature: fields.remove("temperature"),
            seed: fields.remove("seed"),
            max_tokens,
            extension,
            rest: fields,
        };
        check_forwardable(&request.rest)?;
        Ok(request)
    }

    /// A field that asks for a kind of reply that we cannot pass on.
    pub fn unsupported_field(&self) -> Option<&'static str> {
        let modalities = self.rest.get("modalities").and_then(Value::as_array);
        if modalities.into_iter().flatten().any(|kind| kind != "text") {
            return Some("modalities");
        }
        ["functions", "function_call", "audio"]
            .into_iter()
            .find(|name| self.rest.contains_key(*name))
    }

    /// The field that asks for log-probabilities, if one does.
    pub fn logprobs_field(&self) -> Option<&'static str> {
        ["logprobs", "top_logprobs"].into_iter().find(|name| {
            self.rest
                .get(*name)
                .is_some_and(|value| value != false && value != 0)
        })
    }

    pub fn offers_tools(&self) -> bool {
        self.rest
            .get("tools")
            .is_some_and(|tools| tools.get(0).is_some())
    }
}

fn take_token_limit(fields: &mut Map<String, Value>) -> Result<Option<Value>> {
    match (
        fields.remove("max_completion_tokens"),
        fields.remove("max_tokens"),
    ) {
        (Some(newer), Some(older)) if newer != older => Err(Error::invalid(
            "max_tokens: differs from max_completion_tokens: give only one",
        )),
        (newer, older) => Ok(newer.or(older)),
    }
}
