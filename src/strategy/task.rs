//! The arguments that every strategy takes.

use minijinja::context;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::answer::Kind;
use crate::llm::{Message, Sampling, render};
use crate::run::{Error, Result};
use crate::verify::Spec;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Task {
    /// The question or task. Give either this or `messages`.
    #[schema(min_length = 1)]
    pub prompt: Option<String>,
    /// A conversation in OpenAI's format, in place of `prompt`. It reaches the model unchanged.
    #[schema(min_items = 1)]
    pub messages: Option<Vec<Message>>,
    /// A system message to put first.
    pub system: Option<String>,
    /// A model from the server's settings, a model of its default provider, or `local`.
    #[schema(min_length = 1, max_length = 256)]
    pub model: Option<String>,
    /// Sampling temperature. By default, the model's own.
    #[schema(minimum = 0, maximum = 2)]
    pub temperature: Option<f64>,
    /// The most tokens in each sample.
    #[schema(minimum = 1, maximum = 10_000_000)]
    pub max_tokens: Option<u64>,
    /// Makes the run repeatable where the model allows. Each sample gets its own seed, derived from this one.
    pub seed: Option<i64>,
    /// Checks that a reply must all pass.
    #[schema(max_items = 16)]
    pub verifiers: Option<Vec<Spec>>,
    /// What kind of final answer to read from each reply.
    #[serde(default)]
    #[schema(default = "auto")]
    pub answer_kind: Kind,
    /// A regular expression whose one group is the final answer.
    #[schema(max_length = 1000)]
    pub answer_pattern: Option<String>,
    /// Lessons from earlier problems, quoted to the model in one added system message.
    #[schema(max_items = 32)]
    pub lessons: Option<Vec<String>>,
    /// Further fields for each sample's request, such as `top_p`, `stop`, `tools` or `response_format`.
    #[schema(value_type = Option<Object>)]
    pub extra_body: Option<Map<String, Value>>,
}

impl Task {
    pub fn verifiers(&self) -> &[Spec] {
        self.verifiers.as_deref().unwrap_or_default()
    }

    pub fn sampling(&self) -> Sampling {
        Sampling {
            temperature: self.temperature,
            max_tokens: self.max_tokens,
            seed: self.seed,
        }
    }

    /// What was last asked.
    pub fn question(&self) -> Result<String> {
        self.check()?;
        let mut asked = self
            .messages
            .iter()
            .flatten()
            .filter(|message| message.role == "user");
        Ok(self
            .prompt
            .clone()
            .or_else(|| Some(asked.next_back()?.text().into()))
            .unwrap_or_default())
    }

    /// The messages of a first attempt.
    pub(super) fn into_messages(self) -> Result<Vec<Message>> {
        self.check()?;
        let system = self
            .system
            .filter(|system| !system.is_empty())
            .map(Message::system);
        let asked = self
            .messages
            .into_iter()
            .flatten()
            .chain(self.prompt.map(Message::user));
        let mut messages: Vec<Message> = system.into_iter().chain(asked).collect();
        if let Some(lessons) = self.lessons.filter(|lessons| !lessons.is_empty()) {
            let advice = render(include_str!("lessons.txt"), context! { lessons })?;
            Message::add_instruction(&mut messages, advice);
        }
        Ok(messages)
    }

    fn check(&self) -> Result<()> {
        match (&self.prompt, &self.messages) {
            (None, None) => Err(Error::invalid("give either `prompt` or `messages`")),
            (Some(_), Some(_)) => Err(Error::invalid(
                "give either `prompt` or `messages`, not both",
            )),
            (Some(prompt), _) if prompt.trim().is_empty() => {
                Err(Error::invalid("prompt: holds only white space"))
            }
            _ => Ok(()),
        }
    }
}
