//! Reads what a provider says that a call used and cost.

use serde::Deserialize;
use serde_json::Value;

use crate::run::Spend;

/// xAI counts money in these.
const TICKS_IN_A_DOLLAR: f64 = 1e10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    prompt_tokens: Amount,
    completion_tokens: Amount,
    total_tokens: Amount,
    prompt_tokens_details: Option<PromptDetails>,
    prompt_cache_hit_tokens: Amount,
    cost: Amount,
    /// Whether OpenRouter made the call with the user's own key for the provider.
    is_byok: Option<bool>,
    cost_details: Option<Box<Value>>,
    cost_in_usd_ticks: Amount,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PromptDetails {
    cached_tokens: Amount,
    cache_write_tokens: Amount,
}

/// None for anything but a number of 0 or more, since an odd count must not cost a good reply.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Value")]
struct Amount(Option<f64>);

impl From<Value> for Amount {
    fn from(value: Value) -> Self {
        Self(value.as_f64().filter(|amount| *amount >= 0.0))
    }
}

impl Amount {
    fn at(usage: &Value, name: &str) -> Self {
        usage[name].clone().into()
    }

    fn count(self) -> Option<u64> {
        self.0.map(|count| count as u64)
    }
}

impl Usage {
    /// In the Responses format, which only has other names for the same counts.
    pub fn of_responses(usage: &Value) -> Self {
        let details = PromptDetails::deserialize(&usage["input_tokens_details"]);
        Self {
            prompt_tokens: Amount::at(usage, "input_tokens"),
            completion_tokens: Amount::at(usage, "output_tokens"),
            prompt_tokens_details: details.ok(),
            ..Self::deserialize(usage).unwrap_or_default()
        }
    }

    /// In Anthropic's format, where `input_tokens` leaves out those read from or written to a cache.
    pub fn of_anthropic(usage: &Value) -> Self {
        let read = Amount::at(usage, "cache_read_input_tokens");
        let written = Amount::at(usage, "cache_creation_input_tokens");
        let cached = read.0.unwrap_or(0.0) + written.0.unwrap_or(0.0);
        let uncached = Amount::at(usage, "input_tokens").0;
        Self {
            prompt_tokens: Amount(uncached.map(|tokens| tokens + cached)),
            completion_tokens: Amount::at(usage, "output_tokens"),
            prompt_tokens_details: Some(PromptDetails {
                cached_tokens: read,
                cache_write_tokens: written,
            }),
            ..Self::deserialize(usage).unwrap_or_default()
        }
    }

    /// None for the zeros that some servers send in place of a count.
    pub fn into_spend(self) -> Option<Spend> {
        let prompt_tokens = self.prompt_tokens.count()?;
        // Some providers count reasoning in the total alone.
        let by_total = self
            .total_tokens
            .count()
            .map(|total| total.saturating_sub(prompt_tokens));
        let completion_tokens = self.completion_tokens.count().max(by_total)?;
        if prompt_tokens == 0 && completion_tokens == 0 {
            return None;
        }
        let cost_usd = self.cost_usd();
        let details = self.prompt_tokens_details.unwrap_or_default();
        let cached_tokens = details
            .cached_tokens
            .count()
            .or(self.prompt_cache_hit_tokens.count());
        Some(Spend {
            prompt_tokens,
            completion_tokens,
            cached_tokens: cached_tokens.unwrap_or(0),
            cache_write_tokens: details.cache_write_tokens.count().unwrap_or(0),
            cost_usd,
            estimated: false,
        })
    }

    /// None unless the whole cost is given.
    fn cost_usd(&self) -> Option<f64> {
        if self.is_byok == Some(true) {
            // Then `cost` is only the gateway's fee, and the provider sends its own bill.
            let providers_bill = self.cost_details.as_ref()?["upstream_inference_cost"].clone();
            return Some(Amount::from(providers_bill).0? + self.cost.0.unwrap_or(0.0));
        }
        let ticks = self.cost_in_usd_ticks.0;
        self.cost.0.or(ticks.map(|ticks| ticks / TICKS_IN_A_DOLLAR))
    }
}
