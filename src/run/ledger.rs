//! Keeps a run within its budget: a call reserves the most that it could cost, and settles for what
//! it used. What is spent plus what is reserved never exceeds the budget, so parallel calls cannot
//! overshoot it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::account::{Account, Spend};
use super::budget::{Budget, Price, Usage};
use super::error::{ErrorKind, Result};
use super::keys::{Hold, Want};
use crate::sync::lock;

/// A call is not made for a reply of fewer tokens than this, which would not be worth its prompt.
pub(super) const SHORTEST_REPLY: u64 = 16;
/// The highest token limit that is given to a call with none of its own. Many models refuse more.
pub(super) const MAX_DEFAULT_LIMIT: u64 = 4096;
/// The lowest such limit before any reply has come. A call whose share of the budget is smaller
/// takes this much anyway and makes its peers wait, so that replies are not cut off.
const FIRST_DEFAULT_LIMIT: u64 = 1024;
/// The lowest such limit once replies have proved to be short.
const MIN_DEFAULT_LIMIT: u64 = 256;
/// The most tokens that a cancelled call with no limit is taken to have written. One that ran for
/// longer has more likely stalled.
const LONGEST_UNSEEN_REPLY: u64 = 16_384;

/// One call that is about to be made.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Our name for the model.
    pub model: Arc<str>,
    pub prompt_tokens: u64,
    pub max_tokens: Option<u64>,
    pub price: Option<Price>,
    /// How many calls start together, this one included.
    pub peers: u64,
}

pub struct Ledger {
    budget: Budget,
    totals: Mutex<Totals>,
    released: Notify,
}

#[derive(Default)]
struct Totals {
    spent: Account,
    by_model: BTreeMap<Arc<str>, Account>,
    embedding_tokens: Option<u64>,
    /// In tokens.
    longest_reply: u64,
    open_reservations: u64,
    /// Reservations whose calls are not yet counted as spent.
    unsent_reservations: u64,
    reserved: Amount,
}

#[derive(Clone, Copy, Default)]
struct Amount {
    tokens: u64,
    usd: f64,
}

/// The longest reply that what is left of a budget can pay for.
struct Headroom {
    tokens: u64,
    /// The field of the budget that allows no more.
    limited_by: &'static str,
}

impl Ledger {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            totals: Mutex::default(),
            released: Notify::new(),
        }
    }

    pub fn budget(&self) -> Budget {
        self.budget
    }

    pub fn calls(&self) -> u64 {
        self.totals().spent.calls
    }

    pub fn usage(&self) -> Usage {
        let totals = self.totals();
        let whole = totals.spent.usage();
        let called = totals.by_model.iter().filter(|(_, spent)| spent.calls > 0);
        Usage {
            calls: whole.calls,
            prompt_tokens: whole.prompt_tokens,
            cached_tokens: whole.cached_tokens,
            completion_tokens: whole.completion_tokens,
            cost_usd: whole.cost_usd,
            estimated: whole.estimated,
            embedding_tokens: totals.embedding_tokens,
            models: called
                .map(|(model, spent)| (model.clone(), spent.usage()))
                .collect(),
        }
    }

    /// Whether calls used more than they had reserved, and so more than the budget.
    pub fn is_overdrawn(&self) -> bool {
        let totals = self.totals();
        let (tokens, usd) = (totals.spent.tokens(), totals.spent.usd());
        self.budget.max_total_tokens.is_some_and(|max| tokens > max)
            || self
                .budget
                .max_cost_usd
                .is_some_and(|max| usd > max + 1e-12)
    }

    pub fn add_embedding_tokens(&self, tokens: u64) {
        let total = &mut self.totals().embedding_tokens;
        *total = Some(total.unwrap_or(0).saturating_add(tokens));
    }

    /// Waits while only open reservations are in the way. Fails when the call could never fit.
    pub async fn reserve(self: &Arc<Self>, claim: Claim) -> Result<Reservation> {
        loop {
            let released = self.released.notified();
            if let Some(reservation) = self.try_reserve(&claim)? {
                return Ok(reservation);
            }
            released.await;
        }
    }

    /// None when the call has to wait.
    fn try_reserve(self: &Arc<Self>, claim: &Claim) -> Result<Option<Reservation>> {
        let mut totals = self.totals();
        let max_calls = self.budget.max_calls.unwrap_or(u64::MAX);
        if totals.spent.calls >= max_calls {
            let detail = format!("the budget's max_calls of {max_calls} is spent");
            return Err(ErrorKind::BudgetExhausted.because(detail));
        }
        let mut token_limit = claim.max_tokens;
        let mut amount = Amount::default();
        if self.budget.max_total_tokens.is_some() || self.budget.max_cost_usd.is_some() {
            let limit = self.token_limit(&totals, claim)?;
            if self.headroom(&totals, claim, totals.reserved, 1).tokens < limit {
                return Ok(None);
            }
            token_limit = Some(limit);
            let price = claim.price.unwrap_or_default();
            amount = Amount {
                tokens: claim.prompt_tokens.saturating_add(limit),
                usd: price.at_most(claim.prompt_tokens, limit),
            };
        }
        if totals.spent.calls + totals.unsent_reservations >= max_calls {
            return Ok(None);
        }
        totals.hold(amount);
        Ok(Some(Reservation {
            ledger: self.clone(),
            claim: claim.clone(),
            token_limit,
            amount,
            sent_at: None,
            spend: None,
            hold: None,
        }))
    }

    /// The call's own limit or else its share of the budget, lowered to what the budget can pay.
    fn token_limit(&self, totals: &Totals, claim: &Claim) -> Result<u64> {
        let headroom = self.headroom(totals, claim, Amount::default(), 1);
        // A reply that must be shorter than those seen so far would only be cut off.
        let likely_length = totals.longest_reply.max(SHORTEST_REPLY);
        if headroom.tokens < likely_length.min(claim.max_tokens.unwrap_or(u64::MAX)) {
            return Err(ErrorKind::BudgetExhausted.because(format!(
                "the budget's {} leaves no room for a call with a prompt of about {} tokens",
                headroom.limited_by, claim.prompt_tokens
            )));
        }
        let limit = claim
            .max_tokens
            .unwrap_or_else(|| self.default_limit(totals, claim));
        Ok(limit.min(headroom.tokens))
    }

    fn default_limit(&self, totals: &Totals, claim: &Claim) -> u64 {
        let lowest = match totals.longest_reply {
            0 => FIRST_DEFAULT_LIMIT,
            longest => longest
                .saturating_mul(2)
                .clamp(MIN_DEFAULT_LIMIT, MAX_DEFAULT_LIMIT),
        };
        let share = self.headroom(totals, claim, Amount::default(), claim.peers);
        share.tokens.clamp(lowest, MAX_DEFAULT_LIMIT)
    }

    /// Takes what is spent and `reserved` from the budget, and splits the rest in equal `shares`.
    fn headroom(&self, totals: &Totals, claim: &Claim, reserved: Amount, shares: u64) -> Headroom {
        let by_tokens = self.budget.max_total_tokens.map_or(u64::MAX, |max| {
            let used = totals.spent.tokens().saturating_add(reserved.tokens);
            (max.saturating_sub(used) / shares).saturating_sub(claim.prompt_tokens)
        });
        let by_cost = self.budget.max_cost_usd.map_or(u64::MAX, |max| {
            let left = max - totals.spent.usd() - reserved.usd;
            let price = claim.price.unwrap_or_default();
            price.longest_reply_for(claim.prompt_tokens, left / shares as f64)
        });
        Headroom {
            tokens: by_tokens.min(by_cost),
            limited_by: if by_tokens < by_cost {
                "max_total_tokens"
            } else {
                "max_cost_usd"
            },
        }
    }

    fn totals(&self) -> MutexGuard<'_, Totals> {
        lock(&self.totals)
    }
}

/// Room for one call. Dropped before [`Self::mark_sent`] it costs nothing. Dropped after, without
/// being settled, it costs an estimate from how long it ran.
pub struct Reservation {
    ledger: Arc<Ledger>,
    claim: Claim,
    token_limit: Option<u64>,
    amount: Amount,
    sent_at: Option<Instant>,
    spend: Option<Spend>,
    /// The same room in the quota of the caller's key.
    hold: Option<Box<Hold>>,
}

impl Reservation {
    /// The limit that the call must carry for the reservation to hold.
    pub fn token_limit(&self) -> Option<u64> {
        self.token_limit
    }

    /// What the call needs of a quota, within the limit that the budget has set.
    pub(super) fn want(&self) -> Want {
        Want {
            is_a_call: true,
            prompt_tokens: self.claim.prompt_tokens,
            max_tokens: self.token_limit,
            price: self.claim.price,
        }
    }

    pub(super) fn add_hold(&mut self, hold: Hold) {
        self.token_limit = hold.token_limit().or(self.token_limit);
        self.hold = Some(Box::new(hold));
    }

    pub fn mark_sent(&mut self) {
        if let Some(hold) = &mut self.hold {
            hold.mark_sent();
        }
        let mut totals = self.ledger.totals();
        totals.unsent_reservations -= 1;
        for account in totals.accounts(&self.claim) {
            account.calls += 1;
        }
        self.sent_at = Some(Instant::now());
    }

    pub fn settle(mut self, spend: Spend) {
        self.spend = Some(spend);
    }

    /// Takes back a call that turned out never to have reached the provider.
    pub fn refund(mut self) {
        if let Some(hold) = &mut self.hold {
            hold.refund();
        }
        let mut totals = self.ledger.totals();
        totals.unsent_reservations += 1;
        for account in totals.accounts(&self.claim) {
            account.calls -= 1;
        }
        self.sent_at = None;
    }

    /// The spend of a call that wrote about `written` tokens, and that the provider did not count.
    pub fn estimate(&self, written: u64) -> Spend {
        Spend {
            prompt_tokens: self.claim.prompt_tokens,
            completion_tokens: written.min(self.token_limit.unwrap_or(u64::MAX)),
            estimated: true,
            ..Spend::default()
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut totals = self.ledger.totals();
        totals.release(self.amount);
        let spend = match (self.sent_at, self.spend) {
            (None, _) => None,
            (Some(sent_at), Some(spend)) => {
                totals.learn_from(spend, sent_at.elapsed(), &self.claim);
                Some(spend)
            }
            (Some(sent_at), None) => {
                let [_, of_model] = totals.accounts(&self.claim);
                let written = of_model.tokens_written_in(sent_at.elapsed());
                let most = self.token_limit.unwrap_or(LONGEST_UNSEEN_REPLY);
                Some(self.estimate(written.min(most)))
            }
        };
        match spend {
            Some(spend) => totals.record(spend, &self.claim),
            None => totals.unsent_reservations -= 1,
        }
        drop(totals);
        if let (Some(hold), Some(spend)) = (&mut self.hold, spend) {
            hold.charge(spend);
        }
        self.ledger.released.notify_waiters();
    }
}

impl Totals {
    fn hold(&mut self, amount: Amount) {
        self.open_reservations += 1;
        self.unsent_reservations += 1;
        self.reserved.tokens = self.reserved.tokens.saturating_add(amount.tokens);
        self.reserved.usd += amount.usd;
    }

    fn release(&mut self, amount: Amount) {
        self.open_reservations -= 1;
        self.reserved.tokens = self.reserved.tokens.saturating_sub(amount.tokens);
        self.reserved.usd -= amount.usd;
        // A rounding error left in the dollars could make a call wait with nothing to wait for.
        if self.open_reservations == 0 {
            self.reserved = Amount::default();
        }
    }

    /// Notes how long and how fast replies are. A refusal says nothing of either.
    fn learn_from(&mut self, spend: Spend, took: Duration, claim: &Claim) {
        if spend.completion_tokens > 0 {
            self.longest_reply = self.longest_reply.max(spend.completion_tokens);
            let [_, of_model] = self.accounts(claim);
            of_model.time_reply(spend.completion_tokens, took);
        }
    }

    fn record(&mut self, spend: Spend, claim: &Claim) {
        for account in self.accounts(claim) {
            account.add(spend, claim.price);
        }
    }

    /// The run's account and the model's.
    fn accounts(&mut self, claim: &Claim) -> [&mut Account; 2] {
        let of_model = self.by_model.entry(claim.model.clone()).or_default();
        [&mut self.spent, of_model]
    }
}
