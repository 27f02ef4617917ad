//! Adds up what calls have used, for a whole run or for one of its models.

use super::budget::{ModelUsage, Price};

/// What one call used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spend {
    pub prompt_tokens: u64,
    pub cached_tokens: u64,
    pub completion_tokens: u64,
    /// The provider's own figure, which wins over the configured price.
    pub cost_usd: Option<f64>,
    pub estimated: bool,
}

impl Spend {
    /// In dollars, if the provider or `price` tells.
    pub fn cost(&self, price: Option<Price>) -> Option<f64> {
        let at_price = price.map(|price| {
            price.of(
                self.prompt_tokens,
                self.cached_tokens,
                self.completion_tokens,
            )
        });
        self.cost_usd.or(at_price)
    }
}

#[derive(Default)]
pub struct Account {
    pub calls: u64,
    /// Its cost is that of the calls whose price is known.
    spent: Spend,
    has_unpriced_tokens: bool,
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
