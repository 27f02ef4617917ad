//! What a run may spend, and what it has spent.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::account::Spend;

/// Limits on the whole run, with all that it invokes. Each is clamped to the server's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    /// The most chat requests to send, retries included.
    #[schema(minimum = 0)]
    pub max_calls: Option<u64>,
    /// The most prompt and completion tokens together.
    #[schema(minimum = 0)]
    pub max_total_tokens: Option<u64>,
    /// The most US dollars. Every model used needs a price in the server's settings.
    #[schema(minimum = 0)]
    pub max_cost_usd: Option<f64>,
    /// The time allowed, in milliseconds.
    #[schema(minimum = 1)]
    pub timeout_ms: Option<u64>,
}

impl Budget {
    /// The tighter of each pair of limits, and a warning for each limit that `ceiling` lowered.
    pub fn within(self, ceiling: Self) -> (Self, Vec<String>) {
        let mut clamp = Clamp::default();
        let budget = Self {
            max_calls: clamp.tighter("max_calls", self.max_calls, ceiling.max_calls),
            max_total_tokens: clamp.tighter(
                "max_total_tokens",
                self.max_total_tokens,
                ceiling.max_total_tokens,
            ),
            max_cost_usd: clamp.tighter("max_cost_usd", self.max_cost_usd, ceiling.max_cost_usd),
            timeout_ms: clamp.tighter("timeout_ms", self.timeout_ms, ceiling.timeout_ms),
        };
        (budget, clamp.warnings)
    }
}

#[derive(Default)]
struct Clamp {
    warnings: Vec<String>,
}

impl Clamp {
    fn tighter<T>(&mut self, name: &str, asked: Option<T>, ceiling: Option<T>) -> Option<T>
    where
        T: PartialOrd + Display,
    {
        match (asked, ceiling) {
            (Some(asked), Some(ceiling)) if asked > ceiling => {
                self.warnings.push(format!(
                    "The budget's {name} was lowered from {asked} to {ceiling}, this server's limit."
                ));
                Some(ceiling)
            }
            (asked, ceiling) => asked.or(ceiling),
        }
    }
}

/// What a run spent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Every chat request sent: samples, judges, critics, retries and cancelled ones.
    pub calls: u64,
    pub prompt_tokens: u64,
    /// Those of the prompt tokens that a provider read from its cache.
    pub cached_tokens: u64,
    pub completion_tokens: u64,
    /// The cost of the chat requests. Null unless the price of all of them is known.
    #[schema(required)]
    pub cost_usd: Option<f64>,
    /// True when a token count is not the provider's own, as for a cancelled call.
    pub estimated: bool,
    /// Tokens sent to a provider's embedding model. They are outside the budget and `cost_usd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedding_tokens: Option<u64>,
    /// The same for each chat model, by the name that the request or the settings give it.
    #[schema(value_type = BTreeMap<String, ModelUsage>)]
    pub models: BTreeMap<Arc<str>, ModelUsage>,
}

/// What a run spent on one model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelUsage {
    pub calls: u64,
    pub prompt_tokens: u64,
    pub cached_tokens: u64,
    pub completion_tokens: u64,
    /// Null unless the price of all its calls is known.
    #[schema(required)]
    pub cost_usd: Option<f64>,
    pub estimated: bool,
}

impl Usage {
    pub fn total_tokens(&self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// For prompt tokens that are read from a cache.
    pub cached_input: Option<f64>,
    /// For prompt tokens that are written to one.
    pub cache_write: Option<f64>,
}

impl Price {
    pub fn of(&self, spend: &Spend) -> f64 {
        let read = spend.cached_tokens.min(spend.prompt_tokens);
        let written = spend.cache_write_tokens.min(spend.prompt_tokens - read);
        let uncached = spend.prompt_tokens - read - written;
        let millionths = uncached as f64 * self.input
            + read as f64 * self.cached_input.unwrap_or(self.input)
            + written as f64 * self.cache_write.unwrap_or(self.input)
            + spend.completion_tokens as f64 * self.output;
        millionths / 1e6
    }

    /// How many tokens of reply `usd` buys, once the prompt is paid for.
    pub(super) fn longest_reply_for(&self, prompt_tokens: u64, usd: f64) -> u64 {
        let left = usd - self.at_most(prompt_tokens, 0);
        if left < 0.0 {
            0
        } else if self.output == 0.0 {
            u64::MAX
        } else {
            (left * 1e6 / self.output) as u64
        }
    }

    /// The most that so many tokens can cost, which is when the whole prompt is written to a cache.
    pub fn at_most(&self, prompt_tokens: u64, completion_tokens: u64) -> f64 {
        let input = self.input.max(self.cache_write.unwrap_or(0.0));
        (prompt_tokens as f64 * input + completion_tokens as f64 * self.output) / 1e6
    }
}
