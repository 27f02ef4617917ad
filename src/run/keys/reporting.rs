//! Reports an account to the store, for as long as it has something to say or holds a slice.

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::{Mutex, Notify};
use tokio::time::{Instant, timeout};

use super::account::{Account, State};
use crate::run::error::{Error, Result};
use crate::store::{Amount, Report, Used};
use crate::sync::lock;

const INTERVAL: Duration = Duration::from_secs(1);
/// While calls wait for another replica to give back its slice.
const INTERVAL_WHILE_WAITING: Duration = Duration::from_millis(200);
/// A slice has room for at least this many calls like the last.
const SPARE_CALLS: i64 = 8;

#[derive(Default)]
pub struct Reporting {
    is_urgent: Notify,
    /// Locked during a report, since each builds on the one before.
    last: Mutex<LastReport>,
}

#[derive(Default)]
struct LastReport {
    used: Used,
    /// False only when the store is known to hold no slice for this account.
    may_hold_a_slice: bool,
    /// Whether the store had too little for any of the calls that waited.
    was_short: bool,
}

impl Reporting {
    pub fn hurry(&self) {
        self.is_urgent.notify_one();
    }
}

impl Account {
    /// `state` is this account's, locked.
    pub fn keep_reporting(self: &Arc<Self>, state: &mut State) {
        // A call may be dropped after the runtime has gone.
        if !state.has_reporter
            && let Ok(runtime) = Handle::try_current()
        {
            state.has_reporter = true;
            runtime.spawn(self.clone().report_until_settled());
        }
    }

    pub async fn flush(&self) -> Result<()> {
        let mut last = self.reporting.last.lock().await;
        if last.is_settled(&lock(&self.state)) {
            return Ok(());
        }
        self.report(&mut last, false).await
    }

    async fn report_until_settled(self: Arc<Self>) {
        loop {
            let is_awaited = !lock(&self.state).waiting.is_empty();
            let interval = match is_awaited {
                true => INTERVAL_WHILE_WAITING,
                false => INTERVAL,
            };
            let _ = timeout(interval, self.reporting.is_urgent.notified()).await;
            let mut last = self.reporting.last.lock().await;
            {
                let mut state = lock(&self.state);
                if last.is_settled(&state) {
                    state.has_reporter = false;
                    return;
                }
            }
            // The calls that wait are told of an error, and the next report makes up for it.
            let _ = self.report(&mut last, true).await;
        }
    }

    async fn report(&self, last: &mut LastReport, wants_spare: bool) -> Result<()> {
        let report = self.draw_up(&mut lock(&self.state), last, wants_spare);
        // The store may grant a slice and then fail to say so.
        last.may_hold_a_slice = true;
        let grant = self.store.report(&report).await;

        let mut state = lock(&self.state);
        state.answered_at = Some(Instant::now());
        self.changed.notify_waiters();
        let grant = grant.map_err(Error::from);
        let last_outage = std::mem::replace(&mut state.outage, grant.as_ref().err().cloned());
        if let (Some(error), None) = (&state.outage, last_outage) {
            let key = &*self.key;
            tracing::warn!(key, "usage cannot be recorded for now: {error}");
        }
        let grant = grant?;
        state.granted = report.used.amount + grant.slice;
        state.ceiling = report.used.amount + grant.left;
        *last = LastReport {
            used: report.used,
            may_hold_a_slice: grant.slice != Amount::default(),
            was_short: !grant.slice.covers(report.least),
        };
        Ok(())
    }

    /// Gives up, here and now, whatever the report does not keep. The store may hand that to
    /// another replica before it answers.
    fn draw_up(&self, state: &mut State, last: &LastReport, wants_spare: bool) -> Report<'_> {
        let needs = || state.waiting.values().copied();
        let awaited = needs().fold(Amount::default(), |sum, need| sum + need);
        let least_awaited = needs().reduce(Amount::min).unwrap_or_default();
        let largest = needs().fold(state.largest_hold, Amount::max);

        let mut spare = Amount::default();
        if wants_spare && largest != Amount::default() {
            let used = self.quota.limited(state.used.amount - last.used.amount);
            spare = used.times(2) + state.peak_held.max(largest.times(SPARE_CALLS));
        }
        // Replicas that each kept too little to use would wait for each other for ever.
        let idle = match last.was_short {
            true => Amount::default(),
            false => state.available().min(awaited + spare),
        };
        let kept = state.held + idle;
        state.granted = state.granted.min(state.used.amount + kept);
        (state.peak_held, state.largest_hold) = Default::default();
        Report {
            key: &self.key,
            month: &self.month.name,
            replica: &self.replica,
            quota: self.quota.amount(),
            used: state.used,
            kept,
            least: state.held + least_awaited,
            needed: state.held + awaited,
            spare,
        }
    }
}

impl LastReport {
    fn is_settled(&self, state: &State) -> bool {
        !self.may_hold_a_slice && self.used == state.used && state.waiting.is_empty()
    }
}
