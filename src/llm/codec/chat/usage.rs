//! Reads what a provider says that a call used and cost.

use serde::Deserialize;
use serde_json::Value;

use crate::run::Spend;

/// xAI counts money in these.
const TICKS_IN_A_DOLLAR: f64 = 1e10;

/// Read loosely, since an odd count must not cost a good reply.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Usage {
    prompt_tokens: Value,
    completion_tokens: Value,
    total_tokens: Value,
    prompt_tokens_details: Option<PromptDetails>,
    prompt_cache_hit_tokens: Value,
    cost: Value,
    /// Whether OpenRouter made the call with the user's own key for the provider.
    is_byok: Value,
    cost_details: Value,
    cost_in_usd_ticks: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PromptDetails {
    cached_tokens: Value,
    cache_write_tokens: Value,
}

impl Usage {
    /// None for the zeros that some servers send in place of a count.
    pub fn into_spend(self) -> Option<Spend> {
        let prompt_tokens = count(&self.prompt_tokens)?;
        // Some providers count reasoning in the total alone.
        let by_total = count(&self.total_tokens).map(|total| total.saturating_sub(prompt_tokens));
        let completion_tokens = count(&self.completion_tokens).max(by_total)?;
        if prompt_tokens == 0 && completion_tokens == 0 {
            return None;
        }
        let cost_usd = self.cost_usd();
        let details = self.prompt_tokens_details.unwrap_or_default();
        let cached_tokens = count(&details.cached_tokens).or(count(&self.prompt_cache_hit_tokens));
        Some(Spend {
            prompt_tokens,
            completion_tokens,
            cached_tokens: cached_tokens.unwrap_or(0),
            cache_write_tokens: count(&details.cache_write_tokens).unwrap_or(0),
            cost_usd,
            estimated: false,
        })
    }

    /// None unless the whole cost is given.
    fn cost_usd(&self) -> Option<f64> {
        if self.is_byok == true {
            // Then `cost` is only the gateway's fee, and the provider sends its own bill.
            let providers_bill = amount(&self.cost_details["upstream_inference_cost"])?;
            return Some(providers_bill + amount(&self.cost).unwrap_or(0.0));
        }
        let ticks = amount(&self.cost_in_usd_ticks);
        amount(&self.cost).or(ticks.map(|ticks| ticks / TICKS_IN_A_DOLLAR))
    }
}

fn amount(value: &Value) -> Option<f64> {
    value.as_f64().filter(|amount| *amount >= 0.0)
}

fn count(value: &Value) -> Option<u64> {
    amount(value).map(|count| count as u64)
}
