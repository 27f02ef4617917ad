//! Reads a client's request. Every field is honoured, forwarded or refused by name.

use serde_json::{Map, Value};

use super::request::check_forwardable;
use crate::run::{Error, Result};

/// Values that become a function's arguments are left as JSON, for its schema to check.
pub struct ClientRequest {
    /// As the client wrote it.
    pub model: String,
    pub streams: bool,
    /// Whether a stream should end with a chunk of usage.
    pub wants_usage: bool,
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
    pub fn decode(mut fields: Map<String, Value>) -> Result<Self> {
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
        let stream_options = fields.remove("stream_options").unwrap_or_default();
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
            wants_usage: stream_options["include_usage"] == true,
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
