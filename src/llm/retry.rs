//! When to try a call again: after transient faults only, with jitter, never sooner than the
//! provider asked and never past the deadline. When the provider pushes back, the scheduler decides
//! how soon the call leaves and when to give up, so those attempts are not counted here.

use std::time::Duration;

use metrics::{Counter, counter};
use tokio::time::{Instant, Sleep, sleep};
use tower::retry::Policy;

use super::backend::{Call, EmbeddingCall};
use super::chat::Relay;
use super::fault::{Bill, Fault, Remedy};
use crate::run::{Ctx, Event};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A caller is better served by an error than by a longer wait.
pub const LONGEST_WAIT: Duration = Duration::from_secs(120);
const MAX_RESENDS: u32 = 8;

/// A request that the policy can repeat.
pub trait Retryable: Clone {
    fn cx(&self) -> &Ctx;

    fn can_repeat(&self) -> bool {
        true
    }

    fn announce_retry(&self, _cause: &Fault) {}

    fn avoid_pooled_connections(&mut self);
}

impl Retryable for Box<Call> {
    fn cx(&self) -> &Ctx {
        &self.cx
    }

    /// Once text has gone out to a client, a second attempt would send it twice.
    fn can_repeat(&self) -> bool {
        !self.chat.relay.as_ref().is_some_and(Relay::has_sent)
    }

    fn announce_retry(&self, cause: &Fault) {
        if let Some(index) = self.chat.candidate {
            let cause = cause.to_string();
            self.cx.emit(|| Event::Retry { index, cause });
        }
    }

    fn avoid_pooled_connections(&mut self) {
        self.needs_new_connection = true;
    }
}

impl Retryable for EmbeddingCall {
    fn cx(&self) -> &Ctx {
        &self.cx
    }

    fn avoid_pooled_connections(&mut self) {
        self.needs_new_connection = true;
    }
}

/// Cloned for each call, so the counts are that call's own.
#[derive(Clone)]
pub struct RetryPolicy {
    max_retries: u32,
    retries: u32,
    resends: u32,
    last_fault: Option<Box<Fault>>,
    counter: Counter,
}

impl RetryPolicy {
    pub fn new(max_retries: u32, provider: &str) -> Self {
        let labels = [("provider", provider.to_owned())];
        Self {
            max_retries,
            retries: 0,
            resends: 0,
            last_fault: None,
            counter: counter!("thinktwice_upstream_retries_total", &labels),
        }
    }

    /// The wait before another attempt. When there will be none, the fault's message may say why.
    fn next_wait(&mut self, cx: &Ctx, fault: &mut Fault) -> Option<Duration> {
        let wait = match fault.remedy {
            Remedy::Resend if self.resends < MAX_RESENDS => {
                self.resends += 1;
                return Some(Duration::ZERO);
            }
            Remedy::None | Remedy::Resend => return None,
            _ if self.max_retries == 0 => return None,
            Remedy::SlowDown(asked) => backoff(0, asked),
            Remedy::TakeTurns => backoff(0, None),
            _ if self.retries == self.max_retries => {
                fault.error.detail += &format!(" (tried {} times)", self.retries + 1);
                return None;
            }
            Remedy::Retry(asked) => self.count_retry(asked),
            Remedy::Reconnect => self.count_retry(None),
        };
        if wait > LONGEST_WAIT || Instant::now() + wait >= cx.deadline() {
            let seconds = wait.as_secs_f64();
            fault.give_up(format_args!("no time for a wait of {seconds:.1} s"));
            return None;
        }
        Some(wait)
    }

    fn count_retry(&mut self, asked: Option<Duration>) -> Duration {
        self.retries += 1;
        backoff(self.retries - 1, asked)
    }
}

/// Exponential backoff with equal jitter. The wait that the provider asked for replaces its fixed
/// half.
fn backoff(retries: u32, asked: Option<Duration>) -> Duration {
    let whole = FIRST_BACKOFF.saturating_mul(1 << retries.min(16));
    let half = whole.min(LONGEST_BACKOFF) / 2;
    let jitter = half.mul_f64(fastrand::f64());
    asked.unwrap_or(half).saturating_add(jitter)
}

impl<Request: Retryable, Response> Policy<Request, Response, Fault> for RetryPolicy {
    type Future = Sleep;

    fn retry(&mut self, call: &mut Request, result: &mut Result<Response, Fault>) -> Option<Sleep> {
        let fault = result.as_mut().err()?;
        if matches!((fault.bill, fault.remedy), (Bill::Unsent, Remedy::None))
            && let Some(cause) = self.last_fault.take()
        {
            // The provider's fault is the cause. The budget or the scheduler only ended the attempts.
            let detail = format!("{cause} (not tried again: {fault})");
            fault.error = cause.error.reworded(detail);
            return None;
        }
        if !call.can_repeat() {
            return None;
        }
        let wait = self.next_wait(call.cx(), fault)?;
        if fault.remedy == Remedy::Reconnect {
            call.avoid_pooled_connections();
        }
        self.counter.increment(1);
        let wait_ms = wait.as_millis() as u64;
        tracing::debug!(cause = fault.error.detail, wait_ms, "trying a call again");
        call.announce_retry(fault);
        self.last_fault = Some(Box::new(fault.clone()));
        Some(sleep(wait))
    }

    fn clone_request(&mut self, call: &Request) -> Option<Request> {
        Some(call.clone())
    }
}
