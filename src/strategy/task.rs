//! The arguments that every strategy takes.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::ballot::Reading;
use crate::kernel::input_schema;
use crate::llm::codec::decode_extra;
use crate::llm::{Message, Params, Role, Sampling};
use crate::run::{Error, Result};
use crate::verify::VerifierSpec;

#[derive(Clone, Debug, Deserialize, ToSchema)]
pub struct Task {
    #[serde(flatten)]
    pub request: SampleRequest,
    #[serde(flatten)]
    pub reading: Reading,
    /// Checks that a reply must all pass.
    /// @verifiers
    #[schema(max_items = 16)]
    pub verifiers: Option<Vec<VerifierSpec>>,
    /// The model that judges and groups replies. By default, `model`.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    pub judge_model: Option<String>,
    /// A `chance` or, without one, a `support` under this sets `needs_review`.
    #[schema(minimum = 0, maximum = 1)]
    pub review_below: Option<f64>,
}

// The arguments that decide what the model is sent, and so what it writes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct SampleRequest {
    /// The question or task. Give either this or `messages`.
    #[schema(min_length = 1)]
    pub prompt: Option<String>,
    /// A conversation in OpenAI's format, in place of `prompt`. It reaches the model unchanged.
    /// @unlisted
    #[schema(min_items = 1)]
    pub messages: Option<Vec<Message>>,
    /// A system message to put first.
    pub system: Option<String>,
    /// A model from the server's settings, a model of its default provider, or `local`.
    /// @model
    #[schema(min_length = 1, max_length = 256)]
    pub model: Option<String>,
    /// Sampling temperature. By default, the model's own.
    #[schema(minimum = 0, maximum = 2)]
    pub temperature: Option<f64>,
    /// The most tokens in each sample.
    #[schema(minimum = 1, maximum = 10_000_000)]
    pub max_tokens: Option<u64>,
    /// Makes the run repeatable where the model allows. Each sample gets its own seed, derived from
    /// this one.
    pub seed: Option<i64>,
    /// Lessons from earlier problems, quoted to the model at the end of the system message.
    /// @unlisted
    #[schema(max_items = 32)]
    pub lessons: Option<Vec<String>>,
    /// Further fields for each sample's request, such as `top_p`, `stop`, `tools` or
    /// `response_format`. Those for privacy, routing and reasoning reach judges too.
    /// @caller_only
    #[schema(value_type = Option<Object>)]
    pub extra_body: Option<Map<String, Value>>,
}

impl Task {
    pub fn has_argument(name: &str) -> bool {
        static SCHEMA: LazyLock<Value> = LazyLock::new(input_schema::<Task>);
        SCHEMA["properties"].get(name).is_some()
    }

    pub fn verifiers(&self) -> &[VerifierSpec] {
        self.verifiers.as_deref().unwrap_or_default()
    }
}

impl SampleRequest {
    pub fn has_argument(name: &str) -> bool {
        static SCHEMA: LazyLock<Value> = LazyLock::new(input_schema::<SampleRequest>);
        SCHEMA["properties"].get(name).is_some()
    }

    pub fn params(&self) -> Result<Params> {
        let sampling = Sampling {
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            seed: self.seed,
        };
        let extra = decode_extra(self.extra_body.clone().unwrap_or_default());
        let extra = Arc::new(extra.map_err(|error| error.at("extra_body"))?);
        Ok(Params { sampling, extra })
    }

    /// What was last asked.
    pub fn question(&self) -> Result<String> {
        self.check()?;
        if let Some(prompt) = &self.prompt {
            return Ok(prompt.clone());
        }
        let last_asked = self
            .messages
            .iter()
            .flatten()
            .rfind(|message| message.role == Role::User);
        Ok(last_asked
            .map(|message| message.text().into())
            .unwrap_or_default())
    }

    /// The task's messages, with `system` and without `lessons`.
    pub(super) fn into_messages(self) -> Result<Vec<Message>> {
        self.check()?;
        let mut messages = self.messages.unwrap_or_default();
        if let Some(prompt) = self.prompt {
            messages.push(Message::user(prompt));
        }
        if let Some(system) = self.system.filter(|system| !system.is_empty()) {
            Message::prepend_instruction(&mut messages, system);
        }
        Ok(messages)
    }

    fn check(&self) -> Result<()> {
        match (&self.prompt, &self.messages) {
            (None, None) => Err(Error::invalid("give either `prompt` or `messages`")),
            (Some(_), Some(_)) => Err(Error::invalid(
                "give either `prompt` or `messages`, not both",
            )),
            (Some(prompt), None) if prompt.trim().is_empty() => {
                Err(Error::invalid("prompt: holds only white space"))
            }
            _ => Ok(()),
        }
    }
}
