//! The handle that an invocation gets on its run.
//!
//! All invocations of a run share its ledger, deadline and listener. Each has a scope of its own.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep_until};
use tracing::{Span, info_span};

use super::budget::{Budget, Usage};
use super::buffers::{Buffers, Lease};
use super::caller::Caller;
use super::error::{Error, ErrorKind, Result};
use super::event::Event;
use super::keys::{Hold, Key, Want};
use super::ledger::{Claim, Ledger, Reservation};
use super::listener::{self, Events, Interest, Listener, StampedEvent};
use super::scope::{Scope, Shortage};
use crate::sync::lock;
use crate::telemetry;

/// Stands in for "no deadline", since adding a much longer time to an `Instant` can overflow.
const LONGEST_RUN: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Clone)]
pub struct Ctx {
    run: Arc<Run>,
    scope: Arc<Scope>,
    is_dry_run: bool,
}

struct Run {
    id: String,
    /// The function that the caller asked for.
    function: Arc<str>,
    caller: Caller,
    ledger: Arc<Ledger>,
    started: Instant,
    deadline: Instant,
    /// Set when the server shuts down, which counts as the deadline.
    cut_short: SetOnce<()>,
    /// Covers the replies that the run has received.
    replies: Mutex<Lease>,
    /// How many invocations have been nested in the first, which is number 0.
    nested_invocations: AtomicU32,
    listener: OnceLock<Listener>,
}

impl Ctx {
    /// Starts a run, and gives the context of its first invocation.
    pub fn new(function: Arc<str>, caller: Caller, budget: Budget) -> Self {
        Self::within(&Buffers::new(usize::MAX), function, caller, budget)
    }

    /// The same, for a run whose replies must fit in `buffers`.
    pub fn within(buffers: &Buffers, function: Arc<str>, caller: Caller, budget: Budget) -> Self {
        let started = Instant::now();
        let time_allowed = budget.timeout_ms.map_or(LONGEST_RUN, Duration::from_millis);
        let run = Run {
            id: format!("{:032x}", fastrand::u128(..)),
            function: function.clone(),
            caller,
            ledger: Arc::new(Ledger::new(budget)),
            started,
            deadline: started + time_allowed.min(LONGEST_RUN),
            cut_short: SetOnce::new(),
            replies: Mutex::new(buffers.lease()),
            nested_invocations: AtomicU32::new(0),
            listener: OnceLock::new(),
        };
        let span = info_span!("run", run_id = run.id, function = &*function, caller = %run.caller);
        telemetry::describe_invocation(&span, &function);
        Self {
            run: Arc::new(run),
            scope: Scope::new(0, function, span, None),
            is_dry_run: false,
        }
    }

    /// The context of a function that this one invokes: the same run, in a new scope.
    pub fn child(&self, function: Arc<str>) -> Self {
        let id = self.run.nested_invocations.fetch_add(1, Relaxed) + 1;
        let span = info_span!(parent: self.span(), "invocation", id, function = &*function);
        telemetry::describe_invocation(&span, &function);
        Self {
            run: self.run.clone(),
            scope: Scope::new(id, function, span, Some(self.scope.clone())),
            is_dry_run: self.is_dry_run,
        }
    }

    /// This context for a dry run: what is invoked with it leaves no warning or shortage here.
    pub fn detached(&self) -> Self {
        Self {
            run: self.run.clone(),
            scope: Scope::new(
                self.invocation(),
                self.function().clone(),
                self.span().clone(),
                None,
            ),
            is_dry_run: true,
        }
    }

    pub fn is_dry_run(&self) -> bool {
        self.is_dry_run
    }

    pub fn caller(&self) -> &Caller {
        &self.run.caller
    }

    pub fn run_id(&self) -> &str {
        &self.run.id
    }

    /// The number of this invocation within its run, from 0.
    pub fn invocation(&self) -> u32 {
        self.scope.id
    }

    /// The function of this invocation, as `plugin/function`.
    pub fn function(&self) -> &Arc<str> {
        &self.scope.function
    }

    pub fn span(&self) -> &Span {
        &self.scope.span
    }

    pub fn budget(&self) -> Budget {
        self.run.ledger.budget()
    }

    pub fn usage(&self) -> Usage {
        self.run.ledger.usage()
    }

    pub fn calls_left(&self) -> u64 {
        match self.budget().max_calls {
            Some(max_calls) => max_calls.saturating_sub(self.run.ledger.calls()),
            None => u64::MAX,
        }
    }

    pub fn add_embedding_tokens(&self, tokens: u64) {
        self.run.ledger.add_embedding_tokens(tokens);
    }

    pub async fn reserve(&self, claim: Claim) -> Result<Reservation> {
        let reservation = self.run.ledger.reserve(claim).await;
        let mut reservation = reservation.inspect_err(|_| self.ran_out_of(Shortage::Budget))?;
        if let Some(key) = self.caller().key() {
            // Boxed, so that other callers' calls do not carry this future.
            reservation.add_hold(Box::pin(self.hold(key, reservation.want())).await?);
        }
        Ok(reservation)
    }

    /// Room in the quota of `key`, which is the caller's. To meet its end is like meeting the
    /// budget's.
    pub async fn hold(&self, key: &Key, want: Want) -> Result<Hold> {
        let hold = key.hold(want).await.inspect_err(|error| {
            if error.kind == ErrorKind::QuotaExceeded {
                self.ran_out_of(Shortage::Budget);
            }
        })?;
        if hold.token_limit().is_some() {
            self.warn("The key's monthly_usd is nearly spent, so replies were limited in length.");
        }
        Ok(hold)
    }

    /// An empty lease on the server's buffers.
    pub fn lease(&self) -> Lease {
        lock(&self.run.replies).sibling()
    }

    /// Holds the lease on a reply for as long as the run lives.
    pub fn keep(&self, lease: Lease) {
        lock(&self.run.replies).absorb(lease);
    }

    pub fn elapsed(&self) -> Duration {
        self.run.started.elapsed()
    }

    pub fn deadline(&self) -> Instant {
        self.run.deadline
    }

    /// Runs `work` unless the deadline comes first. Work is never begun after it.
    pub async fn within_deadline<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.check_deadline()?;
        tokio::select! {
            biased;
            output = work => return Ok(output),
            () = sleep_until(self.run.deadline) => {}
            _ = self.run.cut_short.wait() => {}
        }
        Err(self.deadline_exceeded())
    }

    /// Makes the deadline pass now, because the server is shutting down.
    pub fn cut_short(&self) {
        // It fails only when the run has been cut short already.
        let _ = self.run.cut_short.set(());
    }

    pub fn check_deadline(&self) -> Result<()> {
        if Instant::now() >= self.run.deadline || self.run.cut_short.initialized() {
            return Err(self.deadline_exceeded());
        }
        Ok(())
    }

    pub fn deadline_exceeded(&self) -> Error {
        self.ran_out_of(Shortage::Deadline);
        if self.run.cut_short.initialized() {
            return ErrorKind::DeadlineExceeded.because("the server is shutting down");
        }
        let allowed = (self.run.deadline - self.run.started).as_millis();
        let detail = format!("the budget's timeout_ms of {allowed} has passed");
        ErrorKind::DeadlineExceeded.because(detail)
    }

    /// Notes that this invocation left work undone for want of budget or time.
    pub fn ran_out_of(&self, shortage: Shortage) {
        self.scope.add_shortage(shortage);
    }

    /// What this invocation, or one inside it, first ran out of.
    pub fn shortage(&self) -> Option<Shortage> {
        self.scope.shortage()
    }

    /// Records a degradation for the output's `warnings`. A repeated warning is kept once.
    pub fn warn(&self, warning: impl Into<String>) {
        self.scope.add_warning(warning.into());
    }

    /// The warnings of this invocation and of those inside it.
    pub fn warnings(&self) -> Vec<String> {
        if self.run.ledger.is_overdrawn() {
            self.warn(
                "The budget was exceeded: the provider counted a longer prompt, ignored the token \
                 limit or charged more than the configured price.",
            );
        }
        self.scope.warnings()
    }

    /// Subscribes the run's one listener.
    pub fn listen(&self, interest: Interest) -> Events {
        let (listener, events) = listener::channel(interest);
        self.run.listener.get_or_init(|| listener);
        events
    }

    pub fn has_listener_for(&self, interest: Interest) -> bool {
        let listener = self.run.listener.get();
        listener.is_some_and(|listener| listener.interest >= interest)
    }

    /// Whether a front is waiting for `started` before it opens its stream.
    pub fn is_start_awaited(&self) -> bool {
        let listener = self.run.listener.get();
        listener.is_some_and(|listener| !listener.has_started())
    }

    /// Sends `started`, once. It is put off until the first piece of work, so that bad input is
    /// still refused with a plain error and not inside a stream.
    pub fn announce_start(&self) {
        if let Some(listener) = self.run.listener.get()
            && listener.mark_started()
        {
            let run_id = self.run.id.clone();
            listener.send(StampedEvent {
                event: Event::Started { run_id },
                function: self.run.function.clone(),
                invocation: None,
                usage: None,
            });
        }
    }

    /// Sends a progress event. `event` is called only if someone listens.
    pub fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(listener) = self.run.listener.get() {
            self.announce_start();
            listener.send(self.stamp(event(), Some(self.usage())));
        }
    }

    /// The same, for an event that only a live view needs.
    pub fn emit_detail(&self, event: impl FnOnce() -> Event) {
        if self.has_listener_for(Interest::Details) {
            self.emit(event);
        }
    }

    /// Sends a piece of the text of candidate `index`, if the listener is keeping up.
    pub fn emit_delta(&self, index: usize, text: &str) {
        if let Some(listener) = self.run.listener.get()
            && listener.interest >= Interest::Deltas
            && listener.is_keeping_up()
        {
            let text = text.to_owned();
            listener.send(self.stamp(Event::Delta { index, text }, None));
        }
    }

    fn stamp(&self, event: Event, usage: Option<Usage>) -> StampedEvent {
        let wants_details = self.has_listener_for(Interest::Details);
        StampedEvent {
            event,
            function: self.function().clone(),
            invocation: wants_details.then_some(self.invocation()),
            usage,
        }
    }
}
