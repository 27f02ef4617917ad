//! When to try a call again: passing faults only, with jitter, never sooner than asked and never past the deadline.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use metrics::Counter;
use serde_json::json;
use tokio::time::{Instant, Sleep, sleep};
use tower::retry::Policy;

use super::backend::Remedy;
use super::{Call, Completion, Fault};
use crate::run::{Ctx, ErrorKind};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A caller is better served by an error than by a longer wait.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const MAX_RESENDS: u32 = 8;

/// The wait before another attempt; as an error when the run has no time for it.
pub fn backoff(cx: &Ctx, retried: u32, asked: Option<Duration>) -> Result<Duration, Duration> {
    let half = FIRST_BACKOFF
        .saturating_mul(1 << retried.min(16))
        .min(LONGEST_BACKOFF)
        / 2;
    let wait = asked
        .unwrap_or(half)
        .saturating_add(half.mul_f64(fastrand::f64()));
    if wait > LONGEST_WAIT || Instant::now() + wait >= cx.deadline() {
        Err(wait)
    } else {
        Ok(wait)
    }
}

/// Cloned for each call, so the counts are that call's own.
#[derive(Clone)]
pub struct Retries {
    allowed: u32,
    retried: u32,
    resent: u32,
    last_fault: Option<Box<Fault>>,
    counter: Counter,
}

impl Retries {
    pub fn new(allowed: u32, provider: &str) -> Self {
        let counter = metrics::counter!("thinktwice_upstream_retries_total", "provider" => provider.to_owned());
        Self {
            allowed,
            retried: 0,
            resent: 0,
            last_fault: None,
            counter,
        }
    }

    fn wait(&mut self, call: &Call, fault: &mut Fault) -> Option<Duration> {
        match fault.remedy {
            Remedy::Resend if self.resent < MAX_RESENDS => {
                self.resent += 1;
                Some(Duration::ZERO)
            }
            Remedy::Retry(asked) if self.retried < self.allowed => {
                let wait = backoff(&call.cx, self.retried, asked).inspect_err(|wait| {
                    let seconds = wait.as_secs_f64();
                    fault.error.detail +=
                        &format!(" (not tried again: no time for a wait of {seconds:.1} s)");
                });
                self.retried += 1;
                wait.ok()
            }
            Remedy::Retry(_) if self.retried > 0 => {
                fault.error.detail += &format!(" (tried {} times)", self.retried + 1);
                None
            }
            _ => None,
        }
    }
}

impl Policy<Call, Completion, Fault> for Retries {
    type Future = Sleep;

    fn retry(&mut self, call: &mut Call, result: &mut Result<Completion, Fault>) -> Option<Sleep> {
        let fault = result.as_mut().err()?;
        if fault.error.kind == ErrorKind::BudgetExhausted
            && let Some(cause) = self.last_fault.take()
        {
            // The provider's fault is the cause; the budget only ended the attempts.
            fault.error = cause.error.kind.because(format!(
                "{} (not tried again: {})",
                cause.error, fault.error
            ));
            return None;
        }
        if call
            .has_relayed
            .as_ref()
            .is_some_and(|has_relayed| has_relayed.load(Relaxed))
        {
            return None;
        }
        let wait = self.wait(call, fault)?;
        self.counter.increment(1);
        tracing::debug!(
            cause = fault.error.detail,
            wait_ms = wait.as_millis() as u64,
            "trying a call again"
        );
        if let Some(index) = call.chat.candidate {
            call.cx.emit(
                "retry",
                || json!({"index": index, "cause": fault.error.detail}),
            );
        }
        self.last_fault = Some(Box::new(fault.clone()));
        Some(sleep(wait))
    }

    fn clone_request(&mut self, call: &Call) -> Option<Call> {
        Some(call.clone())
    }
}
