//! Ends the calls that have been in flight for too long, once nothing depends on them. A call that
//! is waiting for its turn or for another attempt is not in flight.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::fault::{Bill, Fault, Remedy};

/// Clones are the same cutoff.
#[derive(Clone, Default)]
pub struct Cutoff(Arc<State>);

#[derive(Default)]
struct State {
    /// None while every call is needed.
    time_allowed: watch::Sender<Option<Duration>>,
    abandoned: AtomicUsize,
}

impl Cutoff {
    /// From now on, an attempt may be in flight for this long.
    pub fn allow(&self, time: Duration) {
        self.0.time_allowed.send_replace(Some(time));
    }

    /// How many calls it has ended.
    pub fn abandoned(&self) -> usize {
        self.0.abandoned.load(Relaxed)
    }

    /// Ends when the attempt that left at `sent_at` is to be abandoned.
    pub(super) async fn passed(&self, sent_at: Instant) -> Fault {
        let mut changes = self.0.time_allowed.subscribe();
        loop {
            let allowed = *changes.borrow_and_update();
            // `changed` cannot fail, since `self` holds the sender.
            let Some(allowed) = allowed else {
                let _ = changes.changed().await;
                continue;
            };
            // Boxed, so that the many calls that never get here carry no timer.
            let change = Box::pin(timeout_at(sent_at + allowed, changes.changed()));
            if change.await.is_err() {
                break;
            }
        }
        self.0.abandoned.fetch_add(1, Relaxed);
        let cause = format!(
            "the call was abandoned after {:.1} s, as it could no longer change the winner \
             (limits.straggler_ms)",
            sent_at.elapsed().as_secs_f64()
        );
        Fault::upstream(cause, Remedy::None, Bill::UNKNOWN)
    }
}
