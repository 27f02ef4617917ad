//! Adds up what calls have used, for a whole run or for one of its models.

use std::time::Duration;

use super::budget::{ModelUsage, Price};

/// Tokens a second, for a model that has not yet replied.
const USUAL_SPEED: f64 = 50.0;
/// A reply that came faster than this was not being written as we waited.
const TOP_SPEED: f64 = 2000.0;

/// What one call used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spend {
    pub prompt_tokens: u64,
    /// Of the prompt tokens, those read from a cache.
    pub cached_tokens: u64,
    /// Of the prompt tokens, those written to a cache.
    pub cache_write_tokens: u64,
    pub completion_tokens: u64,
    /// The provider's own figure, which wins over the configured price.
    pub cost_usd: Option<f64>,
    pub estimated: bool,
}

impl Spend {
    /// In dollars, if the provider or `price` tells.
    pub fn cost(&self, price: Option<Price>) -> Option<f64> {
        self.cost_usd.or(price.map(|price| price.of(self)))
    }
}

#[derive(Default)]
pub struct Account {
    pub calls: u64,
    /// Its cost is that of the calls whose price is known.
    spent: Spend,
    has_unpriced_tokens: bool,
    /// The tokens of the replies that came, and the time that they took.
    timed_tokens: u64,
    timed: Duration,
}

impl Account {
    pub fn add(&mut self, spend: Spend, price: Option<Price>) {
        let sum = &mut self.spent;
        sum.prompt_tokens = sum.prompt_tokens.saturating_add(spend.prompt_tokens);
        let cached_tokens = spend.cached_tokens.min(spend.prompt_tokens);
        sum.cached_tokens = sum.cached_tokens.saturating_add(cached_tokens);
        sum.completion_tokens = sum
            .completion_tokens
            .saturating_add(spend.completion_tokens);
        sum.estimated |= spend.estimated;
        match spend.cost(price) {
            Some(usd) => sum.cost_usd = Some(sum.cost_usd.unwrap_or(0.0) + usd),
            None => {
                self.has_unpriced_tokens |= spend.prompt_tokens > 0 || spend.completion_tokens > 0;
            }
        }
    }

    pub fn time_reply(&mut self, tokens: u64, took: Duration) {
        self.timed_tokens = self.timed_tokens.saturating_add(tokens);
        self.timed += took;
    }

    /// How many tokens a call writes in `time`, at the speed of the replies so far.
    pub fn tokens_written_in(&self, time: Duration) -> u64 {
        let speed = match self.timed_tokens {
            0 => USUAL_SPEED,
            tokens => (tokens as f64 / self.timed.as_secs_f64()).min(TOP_SPEED),
        };
        (speed * time.as_secs_f64()) as u64
    }

    pub fn tokens(&self) -> u64 {
        let spent = &self.spent;
        spent.prompt_tokens.saturating_add(spent.completion_tokens)
    }

    /// The cost of the calls whose price is known.
    pub fn usd(&self) -> f64 {
        self.spent.cost_usd.unwrap_or(0.0)
    }

    pub fn usage(&self) -> ModelUsage {
        let cost_usd = self.spent.cost_usd.filter(|_| !self.has_unpriced_tokens);
        ModelUsage {
            calls: self.calls,
            prompt_tokens: self.spent.prompt_tokens,
            cached_tokens: self.spent.cached_tokens,
            completion_tokens: self.spent.completion_tokens,
            // Rounding removes the floating-point noise of summed prices.
            cost_usd: cost_usd.map(|usd| (usd * 1e12).round() / 1e12),
            estimated: self.spent.estimated,
        }
    }
}
