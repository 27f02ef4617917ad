//! Reserve, then settle. What is spent plus what is reserved never exceeds the budget, so parallel calls cannot
//! overshoot it.

use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use super::{Budget, ErrorKind, Price, Result, Usage};

/// Below this a reply is not worth paying its prompt for.
const SHORTEST_REPLY: u64 = 16;
/// A call with no token limit of its own gets its share of the budget. Many models refuse more than the largest, and
/// calls wait for each other rather than risk being cut off by less than the smallest, which falls once replies have
/// proved short.
const LARGEST_SHARE: u64 = 4096;
const SMALLEST_SHARE: RangeInclusive<u64> = 256..=1024;

/// One call that is about to be made.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub prompt_tokens: u64,
    pub max_tokens: Option<u64>,
    pub price: Option<Price>,
    /// How many calls start together, this one included.
    pub peers: u64,
}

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

pub struct Ledger {
    budget: Budget,
    books: Mutex<Books>,
    changed: Notify,
}

#[derive(Default)]
struct Books {
    usage: Usage,
    has_unpriced_tokens: bool,
    longest_reply: u64,
    open: u64,
    unsent: u64,
    held: Amount,
}

#[derive(Clone, Copy, Default)]
struct Amount {
    tokens: u64,
    usd: f64,
}

impl Ledger {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            books: Mutex::default(),
            changed: Notify::new(),
        }
    }

    pub fn budget(&self) -> Budget {
        self.budget
    }

    pub fn usage(&self) -> Usage {
        let books = self.books();
        // Sums of prices gather binary noise; no bill is finer than this.
        let cost_usd = books.usage.cost_usd.map(|usd| (usd * 1e12).round() / 1e12);
        Usage {
            cost_usd: cost_usd.filter(|_| !books.has_unpriced_tokens),
            ..books.usage
        }
    }

    /// Whether calls used more than they had reserved, and so more than the budget.
    pub fn is_overdrawn(&self) -> bool {
        let (usage, budget) = (self.books().usage, self.budget);
        budget
            .max_total_tokens
            .is_some_and(|max| usage.prompt_tokens.saturating_add(usage.completion_tokens) > max)
            || budget
                .max_cost_usd
                .is_some_and(|max| usage.cost_usd.unwrap_or(0.0) > max + 1e-12)
    }

    pub fn add_embedding_tokens(&self, tokens: u64) {
        let total = &mut self.books().usage.embedding_tokens;
        *total = Some(total.unwrap_or(0).saturating_add(tokens));
    }

    /// Waits while only open reservations are in the way; fails when the call could never fit.
    pub async fn reserve(&self, claim: Claim) -> Result<Reservation<'_>> {
        loop {
            let changed = self.changed.notified();
            if let Some(reservation) = self.try_reserve(claim)? {
                return Ok(reservation);
            }
            changed.await;
        }
    }

    fn try_reserve(&self, claim: Claim) -> Result<Option<Reservation<'_>>> {
        let mut books = self.books();
        let max_calls = self.budget.max_calls.unwrap_or(u64::MAX);
        if books.usage.calls >= max_calls {
            return Err(ErrorKind::BudgetExhausted
                .because(format!("the budget's max_calls of {max_calls} is spent")));
        }
        let mut token_limit = claim.max_tokens;
        let mut held = Amount::default();
        if self.budget.max_total_tokens.is_some() || self.budget.max_cost_usd.is_some() {
            let limit = self.token_limit(&books, &claim)?;
            if self.room(&books, &claim, books.held, 1).0 < limit {
                return Ok(None);
            }
            token_limit = Some(limit);
            let usd = claim
                .price
                .unwrap_or_default()
                .of(claim.prompt_tokens, 0, limit);
            held = Amount {
                tokens: claim.prompt_tokens.saturating_add(limit),
                usd,
            };
        }
        if books.usage.calls + books.unsent >= max_calls {
            return Ok(None);
        }
        books.open += 1;
        books.unsent += 1;
        books.held = Amount {
            tokens: books.held.tokens.saturating_add(held.tokens),
            usd: books.held.usd + held.usd,
        };
        Ok(Some(Reservation {
            ledger: self,
            claim,
            token_limit,
            held,
            sent: false,
            spend: None,
        }))
    }

    fn token_limit(&self, books: &Books, claim: &Claim) -> Result<u64> {
        let (room, bound) = self.room(books, claim, Amount::default(), 1);
        // A reply that must be shorter than those seen so far would only be cut off.
        let needed = books
            .longest_reply
            .max(SHORTEST_REPLY)
            .min(claim.max_tokens.unwrap_or(u64::MAX));
        if room < needed {
            let prompt = claim.prompt_tokens;
            return Err(ErrorKind::BudgetExhausted.because(format!(
                "the budget's {bound} leaves no room for a call with a prompt of about {prompt} tokens"
            )));
        }
        let smallest = match books.longest_reply {
            0 => *SMALLEST_SHARE.end(),
            longest => longest
                .saturating_mul(2)
                .clamp(*SMALLEST_SHARE.start(), LARGEST_SHARE),
        };
        let share = || {
            self.room(books, claim, Amount::default(), claim.peers)
                .0
                .clamp(smallest, LARGEST_SHARE)
        };
        Ok(claim.max_tokens.unwrap_or_else(share).min(room))
    }

    /// The longest reply that one of `ways` equal shares of the remainder pays for, and the limit that bounds it.
    fn room(&self, books: &Books, claim: &Claim, held: Amount, ways: u64) -> (u64, &'static str) {
        let usage = &books.usage;
        let by_tokens = self.budget.max_total_tokens.map_or(u64::MAX, |max| {
            let used = usage
                .prompt_tokens
                .saturating_add(usage.completion_tokens)
                .saturating_add(held.tokens);
            (max.saturating_sub(used) / ways).saturating_sub(claim.prompt_tokens)
        });
        let by_cost = self.budget.max_cost_usd.map_or(u64::MAX, |max| {
            let price = claim.price.unwrap_or_default();
            let left = (max - usage.cost_usd.unwrap_or(0.0) - held.usd) / ways as f64;
            match left - price.of(claim.prompt_tokens, 0, 0) {
                left if left < 0.0 => 0,
                _ if price.output == 0.0 => u64::MAX,
                left => (left * 1e6 / price.output) as u64,
            }
        });
        (by_tokens, "max_total_tokens").min((by_cost, "max_cost_usd"))
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Room for one call. Dropped before [`Self::mark_sent`] it costs nothing; dropped after, it costs an estimate.
pub struct Reservation<'a> {
    ledger: &'a Ledger,
    claim: Claim,
    token_limit: Option<u64>,
    held: Amount,
    sent: bool,
    spend: Option<Spend>,
}

impl Reservation<'_> {
    /// The limit that the call must carry for the reservation to hold.
    pub fn token_limit(&self) -> Option<u64> {
        self.token_limit
    }

    pub fn mark_sent(&mut self) {
        let mut books = self.ledger.books();
        books.unsent -= 1;
        books.usage.calls += 1;
        self.sent = true;
    }

    pub fn settle(mut self, spend: Spend) {
        self.spend = Some(spend);
    }

    /// Takes back a call that turned out never to have reached the provider.
    pub fn refund(mut self) {
        let mut books = self.ledger.books();
        books.unsent += 1;
        books.usage.calls -= 1;
        self.sent = false;
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut books = self.ledger.books();
        books.open -= 1;
        // Resetting keeps rounding residue from blocking a call that has nothing left to wait for.
        books.held = match books.open {
            0 => Amount::default(),
            _ => Amount {
                tokens: books.held.tokens.saturating_sub(self.held.tokens),
                usd: books.held.usd - self.held.usd,
            },
        };
        if self.sent {
            let spend = self.spend.unwrap_or(Spend {
                prompt_tokens: self.claim.prompt_tokens,
                completion_tokens: books
                    .longest_reply
                    .min(self.token_limit.unwrap_or(u64::MAX)),
                estimated: true,
                ..Spend::default()
            });
            books.record(spend, self.claim.price);
        } else {
            books.unsent -= 1;
        }
        drop(books);
        self.ledger.changed.notify_waiters();
    }
}

impl Books {
    fn record(&mut self, spend: Spend, price: Option<Price>) {
        let usage = &mut self.usage;
        usage.prompt_tokens = usage.prompt_tokens.saturating_add(spend.prompt_tokens);
        usage.completion_tokens = usage
            .completion_tokens
            .saturating_add(spend.completion_tokens);
        usage.estimated |= spend.estimated;
        self.longest_reply = self.longest_reply.max(spend.completion_tokens);
        let priced = price.map(|price| {
            price.of(
                spend.prompt_tokens,
                spend.cached_tokens,
                spend.completion_tokens,
            )
        });
        match spend.cost_usd.or(priced) {
            Some(usd) => usage.cost_usd = Some(usage.cost_usd.unwrap_or(0.0) + usd),
            None => {
                self.has_unpriced_tokens |= spend.prompt_tokens > 0 || spend.completion_tokens > 0
            }
        }
    }
}
