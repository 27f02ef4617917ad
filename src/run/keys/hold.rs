//! What one call needs of a quota, and its hold on that until it has been paid for.

use std::sync::Arc;

use super::account::Account;
use crate::run::account::Spend;
use crate::run::budget::Price;
use crate::run::ledger::{MAX_DEFAULT_LIMIT, SHORTEST_REPLY};
use crate::store::{Amount, Used};

/// What a call with no token limit is taken to write at most.
const GENEROUS_REPLY: u64 = 32_768;
const NANOS_IN_A_DOLLAR: f64 = 1e9;

/// The most that a key may use in a month.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quota {
    pub calls: Option<u64>,
    pub usd: Option<f64>,
}

/// One call that is about to be made.
#[derive(Clone, Copy)]
pub struct Want {
    /// False for the embedding of a lesson, which counts only in dollars.
    pub is_a_call: bool,
    pub prompt_tokens: u64,
    /// 0 for an embedding.
    pub max_tokens: Option<u64>,
    pub price: Option<Price>,
}

/// How a call fits in what is left of a quota.
#[derive(Clone, Copy, Default)]
pub(super) struct Fit {
    pub amount: Amount,
    /// Set when the call must be limited more than it is.
    pub token_limit: Option<u64>,
}

pub fn in_dollars(nano_usd: i64) -> f64 {
    nano_usd as f64 / NANOS_IN_A_DOLLAR
}

fn in_nanos(usd: f64) -> i64 {
    (usd * NANOS_IN_A_DOLLAR).round() as i64
}

impl Quota {
    pub(super) fn is_unlimited(self) -> bool {
        self == Self::default()
    }

    pub(super) fn amount(self) -> Amount {
        let calls = self.calls.and_then(|calls| calls.try_into().ok());
        Amount {
            calls: calls.unwrap_or(i64::MAX),
            nano_usd: self.usd.map_or(i64::MAX, in_nanos),
        }
    }

    /// Only the parts of `amount` that this quota limits.
    pub(super) fn limited(self, amount: Amount) -> Amount {
        Amount {
            calls: self.calls.map_or(0, |_| amount.calls),
            nano_usd: self.usd.map_or(0, |_| amount.nano_usd),
        }
    }

    /// The error is the setting that leaves no room, with its value.
    pub(super) fn fit(self, want: Want, left: Amount) -> Result<Fit, String> {
        let price = want.price.unwrap_or_default();
        let amount_for = |tokens| {
            // A free call needs a little too, so that it is refused once the dollars are gone.
            let least = i64::from(want.is_a_call);
            self.limited(Amount {
                calls: least,
                nano_usd: in_nanos(price.at_most(want.prompt_tokens, tokens)).max(least),
            })
        };
        let longest = want.max_tokens.unwrap_or(GENEROUS_REPLY);
        let amount = amount_for(longest);
        if amount.calls > left.calls {
            return Err(format!("monthly_calls of {}", self.amount().calls));
        }
        if left.covers(amount) {
            let token_limit = None;
            return Ok(Fit {
                amount,
                token_limit,
            });
        }
        let affordable = price.longest_reply_for(want.prompt_tokens, in_dollars(left.nano_usd));
        // A call that needed all that is left would wait until no other was running.
        let share = (affordable / 2).max(MAX_DEFAULT_LIMIT).min(affordable);
        let limit = share.min(want.max_tokens.unwrap_or(MAX_DEFAULT_LIMIT));
        if limit < SHORTEST_REPLY || !left.covers(amount_for(limit)) {
            return Err(format!("monthly_usd of {}", self.usd.unwrap_or(0.0)));
        }
        Ok(Fit {
            amount: amount_for(limit),
            token_limit: Some(limit),
        })
    }
}

/// Room in a key's quota for one call. Dropping it gives back whatever has not been charged.
pub struct Hold {
    account: Arc<Account>,
    want: Want,
    /// What it still holds.
    fit: Fit,
    /// Added to the account when it is dropped.
    charge: Used,
}

impl Hold {
    pub(super) fn new(account: Arc<Account>, want: Want, fit: Fit) -> Self {
        Self {
            account,
            want,
            fit,
            charge: Used::default(),
        }
    }

    /// A limit that the call must carry, because the quota could not pay for a longer reply.
    pub fn token_limit(&self) -> Option<u64> {
        self.fit.token_limit
    }

    /// The call counts at once, so that nobody waits for it to be given back.
    pub fn mark_sent(&mut self) {
        let calls = std::mem::take(&mut self.fit.amount.calls);
        let mut used = Used::default();
        used.amount.calls = self.want.is_a_call.into();
        self.account.settle(Amount { calls, nano_usd: 0 }, used);
    }

    /// Takes back a call that turned out never to have reached the provider.
    pub fn refund(&mut self) {
        self.charge.amount.calls = -i64::from(self.want.is_a_call);
    }

    pub fn charge(&mut self, spend: Spend) {
        let cost = spend.cost(self.want.price);
        self.charge.amount.nano_usd = cost.map_or(0, in_nanos);
        if self.want.is_a_call {
            // A count that no call could reach must not overflow the month's total.
            let count = |tokens: u64| tokens.min(u32::MAX.into()) as i64;
            let has_tokens = spend.prompt_tokens > 0 || spend.completion_tokens > 0;
            self.charge.unpriced_calls = (cost.is_none() && has_tokens).into();
            self.charge.prompt_tokens = count(spend.prompt_tokens);
            self.charge.completion_tokens = count(spend.completion_tokens);
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.account.settle(self.fit.amount, self.charge);
    }
}
