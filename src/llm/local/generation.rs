//! What the embedded chat model is asked, and what it gives back.

use super::error::LocalError;

/// Gets each new piece of a reply. It is called on the model's thread, so it must not block.
pub type OnDelta = Box<dyn Fn(&str) + Send + Sync>;

/// A message as a chat template takes it: plain text, with no attachments or tool calls.
pub struct TextMessage {
    /// Such as `system`, `user` or `assistant`.
    pub role: String,
    pub content: String,
}

impl TextMessage {
    pub fn new(role: impl Into<String>, content: impl Into<String>) -> Self {
        Self {
            role: role.into(),
            content: content.into(),
        }
    }
}

/// A request for one reply.
pub struct Generation {
    pub messages: Vec<TextMessage>,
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
        Ok(())
    }
}

/// A reply and what it cost.
#[derive(Clone, Debug)]
pub struct Generated {
    pub text: String,
    pub prompt_tokens: u64,
    /// Every token sampled, the one that ended the reply included.
    pub completion_tokens: u64,
    /// Whether it ran out of tokens before its end.
    pub cut_off: bool,
}
