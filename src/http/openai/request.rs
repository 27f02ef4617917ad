//! Reads an OpenAI request. Every field is honoured, forwarded or refused by name; none is dropped.

use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::kernel::Registry;
use crate::llm::{Message, check_extra_body};
use crate::run::{Error, Result};

/// The names that select a strategy, and their functions.
pub const STRATEGIES: [(&str, &str); 5] = [
    ("auto", "router/solve"),
    ("bon", "bon/best_of_n"),
    ("reflexion", "reflexion/reflexion"),
    ("refine", "reflexion/refine"),
    ("tree", "tree/search"),
];

/// What the document shows of a request. Any other field of OpenAI's is forwarded to each sample.
#[derive(ToSchema)]
#[expect(
    dead_code,
    reason = "only its schema is used, since a request may hold any field"
)]
pub struct Shape {
    /// `STRATEGY@MODEL`, `STRATEGY` or `MODEL`, with a strategy from auto, bon, reflexion, refine and tree.
    model: String,
    #[schema(inline)]
    messages: Vec<Message>,
    /// Whether to reply with events.
    #[schema(required = false)]
    stream: bool,
    /// The strategy's own arguments, and `budget`.
    #[schema(value_type = Object, required = false)]
    thinktwice: Value,
}

pub struct ChatRequest {
    /// As the caller wrote it.
    pub model: String,
    pub streams: bool,
    pub wants_usage: bool,
    pub target: Target,
}

pub enum Target {
    Strategy {
        function: &'static str,
        arguments: Map<String, Value>,
    },
    Plain {
        arguments: Map<String, Value>,
    },
}

impl ChatRequest {
    pub fn parse(mut fields: Map<String, Value>, registry: &Registry) -> Result<Self> {
        fields.retain(|_, value| !value.is_null());
        let Some(Value::String(model)) = fields.remove("model") else {
            return Err(Error::invalid(
                "model: must be a string, such as \"bon\" or \"bon@MODEL\"",
            ));
        };
        let streams = fields
            .remove("stream")
            .map_or(Some(false), |stream| stream.as_bool());
        let streams = streams.ok_or_else(|| Error::invalid("stream: must be true or false"))?;
        let wants_usage = fields
            .remove("stream_options")
            .is_some_and(|options| options["include_usage"] == true);
        if fields.remove("n").is_some_and(|n| n != 1) {
            return Err(Error::invalid(
                r#"n: only one choice is returned; to draw more samples, send "thinktwice": {"n": 8} to the model `bon`"#,
            ));
        }

        let (strategy, named_model) = split_model(&model);
        let mut arguments = match fields.remove("thinktwice") {
            None => Map::new(),
            Some(Value::Object(arguments)) => arguments,
            Some(_) => return Err(Error::invalid("thinktwice: must be an object")),
        };
        let limit = match (
            fields.remove("max_completion_tokens"),
            fields.remove("max_tokens"),
        ) {
            (Some(new), Some(old)) if new != old => {
                return Err(Error::invalid(
                    "max_tokens: differs from max_completion_tokens: give only one",
                ));
            }
            (new, old) => new.or(old),
        };
        let moved = [
            (
                "messages",
                Some(
                    fields
                        .remove("messages")
                        .ok_or_else(|| Error::invalid("messages: is required"))?,
                ),
            ),
            ("model", named_model.map(Value::from)),
            ("temperature", fields.remove("temperature")),
            ("seed", fields.remove("seed")),
            ("max_tokens", limit),
        ];
        // Forwarded, these would be ignored by many providers, and the run would go on unlimited or unchecked.
        let is_ours = |name: &&String| {
            let mut strategies = STRATEGIES
                .iter()
                .filter_map(|(_, function)| registry.find(function).ok());
            strategies.any(|function| function.input_schema["properties"].get(name).is_some())
        };
        if let Some(name) = fields.keys().find(is_ours) {
            return Err(Error::invalid(format!(
                r#"{name}: belongs inside the field "thinktwice""#
            )));
        }
        if arguments.contains_key("extra_body") {
            return Err(Error::invalid(
                "thinktwice.extra_body: put these fields at the top of the request",
            ));
        }
        check_extra_body(&fields)?;
        let routed_to = arguments.get("strategy").and_then(Value::as_str);
        refuse_unreturnable(&fields, strategy.map(|(name, _)| routed_to.unwrap_or(name)))?;
        let extra_body = ("extra_body", (!fields.is_empty()).then_some(fields.into()));
        for (name, value) in moved.into_iter().chain([extra_body]) {
            if value.is_some_and(|value| arguments.insert(name.into(), value).is_some()) {
                return Err(Error::invalid(format!(
                    "thinktwice.{name}: is also set by the request itself: give it once"
                )));
            }
        }
        let target = match strategy {
            Some((_, function)) => Target::Strategy {
                function,
                arguments,
            },
            None => Target::Plain { arguments },
        };
        Ok(Self {
            model,
            streams,
            wants_usage,
            target,
        })
    }
}

/// The entry of [`STRATEGIES`] and the model that a name stands for. An `@` may also be part of a model's own name.
pub fn split_model(name: &str) -> (Option<(&'static str, &'static str)>, Option<&str>) {
    let (prefix, rest) = name
        .split_once('@')
        .map_or((name, None), |(prefix, rest)| (prefix, Some(rest)));
    match STRATEGIES
        .into_iter()
        .find(|(strategy, _)| *strategy == prefix)
    {
        None => (None, Some(name)),
        strategy => (strategy, rest),
    }
}

/// Refuses a field whose effect would not reach the caller.
fn refuse_unreturnable(fields: &Map<String, Value>, strategy: Option<&str>) -> Result<()> {
    let is_lost = |name: &str, value: &Value| match name {
        "functions" | "function_call" | "audio" => true,
        "modalities" => value
            .as_array()
            .is_some_and(|kinds| kinds.iter().any(|kind| kind != "text")),
        "logprobs" | "top_logprobs" => strategy.is_some() && value != false && value != 0,
        // These revise or extend text, and cannot do that to a tool call.
        "tools" => matches!(strategy, Some("refine" | "tree")) && value.get(0).is_some(),
        _ => false,
    };
    match fields.iter().find(|(name, value)| is_lost(name, value)) {
        Some((name, _)) => Err(Error::invalid(format!(
            "{name}: cannot be honoured by `{}`",
            strategy.unwrap_or("this server")
        ))),
        None => Ok(()),
    }
}
