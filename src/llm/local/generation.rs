//! What the embedded chat model is asked, and what it gives back.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::error::LocalError;

/// As many as OpenAI gives.
const MAX_TOP_LOGPROBS: usize = 20;

/// Gets each new piece of a reply's text, with its tokens if log-probabilities were asked for. It
/// is called on the model's thread, so it must not block.
pub type OnDelta = Box<dyn Fn(&str, &[TokenChoice]) + Send + Sync>;

/// A message as a chat template takes it, with no attachments.
pub struct TextMessage {
    /// Such as `system`, `user`, `assistant` or `tool`.
    pub role: String,
    pub content: String,
    pub calls: Vec<FunctionCall>,
}

impl TextMessage {
    pub fn new(role: impl Into<String>, content: impl Into<String>) -> Self {
        Self {
            role: role.into(),
            content: content.into(),
            calls: Vec::new(),
        }
    }
}

/// A tool that the model may call.
#[derive(Clone, Serialize)]
pub struct Function {
    pub name: String,
    pub description: String,
    /// A JSON Schema of its arguments.
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FunctionCall {
    pub name: String,
    pub arguments: Value,
}

/// How free the model is in calling the functions that it is offered.
#[derive(Clone, Copy, Default)]
pub struct CallChoice {
    pub is_required: bool,
    pub at_most_one: bool,
}

/// A request for one reply.
#[derive(Default)]
pub struct Generation {
    pub messages: Vec<TextMessage>,
    pub functions: Vec<Function>,
    pub call_choice: CallChoice,
    /// Makes the reply's text JSON that follows this JSON Schema.
    pub schema: Option<Value>,
    /// Follows the system message, whether that is the request's or the model's default one.
    pub format_instruction: Option<String>,
    /// Asks for each token's log-probability, and for this many of the likeliest tokens beside it.
    pub top_logprobs: Option<usize>,
    /// Zero always takes the likeliest token.
    pub temperature: f64,
    /// Sample only from the likeliest tokens that make up this share of the probability.
    pub top_p: Option<f64>,
    /// The reply is also cut off where the context ends.
    pub max_tokens: usize,
    /// The same seed gives the same reply on the same machine.
    pub seed: Option<u64>,
    /// The reply ends before the first of these.
    pub stop: Vec<String>,
    pub on_delta: Option<OnDelta>,
}

impl Generation {
    /// Completes the system message. `default` is for a request with no such message and no tools.
    pub(super) fn add_instructions(&mut self, default: Option<&str>) {
        let is_system = |message: &TextMessage| message.role == "system";
        if let Some(default) = default
            && !self.messages.iter().any(is_system)
            && self.functions.is_empty()
        {
            self.messages.insert(0, TextMessage::new("system", default));
        }
        let Some(format) = self.format_instruction.take() else {
            return;
        };
        match self.messages.first_mut().filter(|first| is_system(first)) {
            Some(system) => system.content += &format!("\n\n{format}"),
            None => self.messages.insert(0, TextMessage::new("system", format)),
        }
    }

    /// Makes the checks that need no model.
    pub(super) fn validate(&self) -> Result<(), LocalError> {
        if self.messages.is_empty() || self.max_tokens == 0 {
            return Err(LocalError::Invalid(
                "a request needs a message, and max_tokens of at least 1".into(),
            ));
        }
        let valid_temperature = (0.0..f64::INFINITY).contains(&self.temperature);
        let valid_top_p = self.top_p.is_none_or(|top_p| (0.0..=1.0).contains(&top_p));
        if !valid_temperature || !valid_top_p {
            return Err(LocalError::Invalid(
                "temperature must be 0 or more, and top_p from 0 to 1".into(),
            ));
        }
        if self.top_logprobs > Some(MAX_TOP_LOGPROBS) {
            let message = format!("top_logprobs must be at most {MAX_TOP_LOGPROBS}");
            return Err(LocalError::Invalid(message));
        }
        Ok(())
    }
}

/// A reply and what it cost.
#[derive(Clone, Debug)]
pub struct Generated {
    pub text: String,
    pub calls: Vec<FunctionCall>,
    /// The tokens of `text`, if log-probabilities were asked for.
    pub tokens: Vec<TokenChoice>,
    /// What of the request's schemas could not be enforced.
    pub warnings: Vec<String>,
    pub prompt_tokens: u64,
    /// How many of the prompt's tokens did not have to be read again.
    pub cached_tokens: u64,
    /// Every token sampled, the one that ended the reply included.
    pub completion_tokens: u64,
    /// Whether it ran out of tokens before its end.
    pub cut_off: bool,
}

/// A token that was sampled, and the likeliest tokens in its place, best first.
#[derive(Clone, Debug, PartialEq)]
pub struct TokenChoice {
    pub chosen: TokenLogprob,
    pub likeliest: Vec<TokenLogprob>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TokenLogprob {
    /// A token may be only part of a character.
    pub bytes: Vec<u8>,
    /// The model's own, before the temperature and any constraint.
    pub logprob: f32,
}
