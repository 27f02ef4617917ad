//! This process's account of one key in one month. What it has used plus what its calls hold never
//! passes what the store has granted it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::Key;
use super::hold::{Fit, Hold, Quota, Want};
use super::month::Month;
use super::reporting::Reporting;
use crate::run::error::{Error, ErrorKind, Result};
use crate::store::{Amount, Store, Used};
use crate::sync::lock;

/// A call is refused without asking the store again only if it was asked this lately.
const FRESH_FOR: Duration = Duration::from_secs(1);

pub struct Account {
    pub key: Arc<str>,
    pub month: Month,
    /// Tells this process's slice from those of others.
    pub replica: String,
    pub quota: Quota,
    pub store: Arc<Store>,
    pub state: Mutex<State>,
    /// Wakes the calls that wait.
    pub changed: Notify,
    pub reporting: Reporting,
}

#[derive(Default)]
pub struct State {
    pub used: Used,
    pub held: Amount,
    /// What `used` and `held` together may reach.
    pub granted: Amount,
    /// What `used` could reach if no other process used any more.
    pub ceiling: Amount,
    /// What each waiting call needs, by its ticket.
    pub waiting: HashMap<u64, Amount>,
    next_ticket: u64,
    /// The most that calls have held at once since the last report, and the most that one has.
    pub peak_held: Amount,
    pub largest_hold: Amount,
    /// When the last report ended, and its error if it failed.
    pub answered_at: Option<Instant>,
    pub outage: Option<Error>,
    /// Whether a task is sending reports.
    pub has_reporter: bool,
}

impl State {
    pub fn available(&self) -> Amount {
        self.granted - self.used.amount - self.held
    }
}

/// A call's place among those that wait. It leaves when this is dropped.
struct Ticket<'a> {
    account: &'a Account,
    number: u64,
    taken_at: Instant,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        lock(&self.account.state).waiting.remove(&self.number);
    }
}

impl Account {
    pub fn new(key: &Key, month: Month) -> Arc<Self> {
        let state = State {
            ceiling: key.quota.amount(),
            ..State::default()
        };
        Arc::new(Self {
            key: key.name.clone(),
            month,
            replica: uuid::Uuid::new_v4().simple().to_string(),
            quota: key.quota,
            store: key.store.clone(),
            state: Mutex::new(state),
            changed: Notify::new(),
            reporting: Reporting::default(),
        })
    }

    pub async fn hold(self: Arc<Self>, want: Want) -> Result<Hold> {
        let mut ticket = None;
        loop {
            let changed = self.changed.notified();
            if let Some(fit) = self.try_hold(want, &mut ticket)? {
                return Ok(Hold::new(self.clone(), want, fit));
            }
            changed.await;
        }
    }

    /// None when the call has to wait, for which it is given a ticket.
    fn try_hold<'a>(
        self: &'a Arc<Self>,
        want: Want,
        ticket: &mut Option<Ticket<'a>>,
    ) -> Result<Option<Fit>> {
        let mut state = lock(&self.state);
        let fit = self.quota.fit(want, state.ceiling - state.used.amount);
        let is_fresh = |since: Instant| state.answered_at.is_some_and(|at| at >= since);
        let outage = state.outage.as_ref().filter(|_| !self.quota.is_unlimited());
        match (&fit, outage) {
            (_, Some(error)) if ticket.as_ref().is_some_and(|it| is_fresh(it.taken_at)) => {
                return Err(self.unavailable(error));
            }
            (Err(setting), None) if state.answered_at.is_some_and(is_recent) => {
                return Err(self.exceeded(setting));
            }
            (Ok(fit), None) if state.available().covers(fit.amount) => {
                state.held = state.held + fit.amount;
                state.peak_held = state.peak_held.max(state.held);
                state.largest_hold = state.largest_hold.max(fit.amount);
                self.keep_reporting(&mut state);
                return Ok(Some(*fit));
            }
            _ => {}
        }
        let ticket = ticket.get_or_insert_with(|| {
            state.next_ticket += 1;
            self.reporting.hurry();
            Ticket {
                account: self,
                number: state.next_ticket,
                taken_at: Instant::now(),
            }
        });
        let needed = fit.unwrap_or_default().amount;
        state.waiting.insert(ticket.number, needed);
        self.keep_reporting(&mut state);
        Ok(None)
    }

    /// Gives back `held`, and adds `used`.
    pub fn settle(self: &Arc<Self>, held: Amount, used: Used) {
        let mut state = lock(&self.state);
        state.held = state.held - held;
        state.used.amount = state.used.amount + used.amount;
        state.used.unpriced_calls += used.unpriced_calls;
        state.used.prompt_tokens += used.prompt_tokens;
        state.used.completion_tokens += used.completion_tokens;
        self.keep_reporting(&mut state);
        if !state.waiting.is_empty() {
            self.changed.notify_waiters();
        }
    }

    fn exceeded(&self, setting: &str) -> Error {
        ErrorKind::QuotaExceeded.because(format!(
            "the {setting} of the key `{}` leaves no room for this call in {} (UTC): /usage \
             shows what is used and reserved",
            self.key, self.month.name
        ))
    }

    fn unavailable(&self, outage: &Error) -> Error {
        let place = format!("the quota of the key `{}` cannot be kept", self.key);
        outage.clone().at(place)
    }
}

fn is_recent(time: Instant) -> bool {
    time.elapsed() < FRESH_FOR
}
