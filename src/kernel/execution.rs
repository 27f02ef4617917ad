//! Carries an admitted run to its end, whole or as a stream, and reports it once in the log and the
//! metrics.

use std::time::Duration;

use metrics::{counter, gauge, histogram};
use serde::Serialize;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::registry::{Invocation, Json};
use crate::run::{Ctx, Error, ErrorKind, Events, Interest, Result, StampedEvent, Usage};

/// How long after the deadline a function has to hand in its best candidate.
pub const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// A run's output, with what it cost.
#[derive(Debug, Serialize)]
pub struct Envelope<T = Json> {
    pub run_id: String,
    pub output: T,
    pub usage: Usage,
    pub elapsed_ms: u64,
}

/// An error, with what the run had spent by then.
#[derive(Debug)]
pub struct Failure {
    pub error: Error,
    pub run_id: Option<String>,
    pub usage: Option<Box<Usage>>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            error,
            run_id: None,
            usage: None,
        }
    }
}

/// A run that holds a slot and has not started. It does nothing until it is finished or streamed.
pub struct AdmittedRun<T = Json> {
    invocation: Invocation<T>,
    reporter: Reporter,
    /// Cancelled when the server can wait for its runs no longer.
    closed: CancellationToken,
}

impl<T> AdmittedRun<T> {
    pub(super) fn new(
        cx: Ctx,
        slot: OwnedSemaphorePermit,
        closed: CancellationToken,
        invocation: Invocation<T>,
    ) -> Self {
        let reporter = Reporter {
            cx,
            result: "cancelled",
            _slot: slot,
        };
        Self {
            invocation,
            reporter,
            closed,
        }
    }
}

impl<T: Send + 'static> AdmittedRun<T> {
    pub fn id(&self) -> &str {
        self.reporter.cx.run_id()
    }

    /// The same run, with its result passed through `convert`.
    pub fn map<U: 'static>(self, convert: fn(Result<T>) -> Result<U>) -> AdmittedRun<U> {
        let Self {
            invocation,
            reporter,
            closed,
        } = self;
        let invocation = Box::pin(async move { convert(invocation.await) });
        AdmittedRun {
            invocation,
            reporter,
            closed,
        }
    }

    pub async fn finish(self) -> Result<Envelope<T>, Failure> {
        let Self {
            invocation,
            mut reporter,
            closed,
        } = self;
        let cx = reporter.cx.clone();
        // Nothing has run yet, so the only warnings are those of a budget that the server lowered.
        let lowered_limits = cx.warnings();
        let work = invocation.instrument(cx.span().clone());
        let result = tokio::select! {
            biased;
            result = work => result,
            () = end_of_grace(&cx, &closed) => Err(cx.deadline_exceeded()),
        };
        let (run_id, usage) = (cx.run_id().to_owned(), cx.usage());
        match result {
            Ok(output) => {
                reporter.result = "ok";
                let elapsed_ms = cx.elapsed().as_millis() as u64;
                Ok(Envelope {
                    run_id,
                    output,
                    usage,
                    elapsed_ms,
                })
            }
            Err(mut error) => {
                let has_run_out = matches!(
                    error.kind,
                    ErrorKind::BudgetExhausted | ErrorKind::DeadlineExceeded
                );
                if has_run_out && !lowered_limits.is_empty() {
                    error.detail = format!("{}. {}", error.detail, lowered_limits.join(" "));
                }
                reporter.result = error.kind.code();
                // A provider's message may quote the prompt, so the cause is not logged by default.
                cx.span()
                    .in_scope(|| tracing::debug!(cause = error.detail, "run failed"));
                let has_spent = usage.calls > 0 || usage.embedding_tokens.is_some();
                Err(Failure {
                    error,
                    run_id: Some(run_id),
                    usage: has_spent.then(|| Box::new(usage)),
                })
            }
        }
    }

    /// Starts the run and waits until it has begun its work, so that bad input fails here and not
    /// in the stream.
    pub async fn stream(self, interest: Interest) -> Result<RunStream<T>, Failure> {
        let cx = self.reporter.cx.clone();
        let events = cx.listen(interest);
        let run = cx.clone();
        // On a task of its own, the run frees its provider's slots even if nobody reads its events.
        let task = tokio::spawn(async move {
            let envelope = self.finish().await?;
            // A function that made no call and sent no event has not announced it yet.
            cx.announce_start();
            Ok(envelope)
        });
        let mut stream = RunStream {
            events,
            task: Some(AbortOnDropHandle::new(task)),
            end: None,
            peeked: None,
            _run: run,
        };
        match stream.next().await {
            Some(Progress::End(Err(failure))) => Err(failure),
            peeked => Ok(RunStream { peeked, ..stream }),
        }
    }
}

/// Waits for the deadline, or brings it forward if the server closes first, and then for the grace
/// period.
async fn end_of_grace(cx: &Ctx, closed: &CancellationToken) {
    tokio::select! {
        () = sleep_until(cx.deadline()) => {}
        () = closed.cancelled() => cx.cut_short(),
    }
    sleep(GRACE_PERIOD).await;
}

pub enum Progress<T = Json> {
    Event(StampedEvent),
    End(Result<Envelope<T>, Failure>),
}

/// A run's events, then its end. Dropping the stream cancels the run.
pub struct RunStream<T = Json> {
    events: Events,
    /// None once the run has ended.
    task: Option<AbortOnDropHandle<Result<Envelope<T>, Failure>>>,
    /// Held back until the run's last events have been read.
    end: Option<Result<Envelope<T>, Failure>>,
    peeked: Option<Progress<T>>,
    /// Keeps the run's replies in the count of buffered bytes while its events are unread.
    _run: Ctx,
}

impl<T> RunStream<T> {
    /// Skips the events.
    pub async fn end(mut self) -> Result<Envelope<T>, Failure> {
        while let Some(progress) = self.next().await {
            if let Progress::End(end) = progress {
                return end;
            }
        }
        Err(Error::internal("the run's end was already taken").into())
    }

    /// Safe to cancel: no event is lost.
    pub async fn next(&mut self) -> Option<Progress<T>> {
        if let Some(progress) = self.peeked.take() {
            return Some(progress);
        }
        if let Some(task) = &mut self.task {
            let joined = tokio::select! {
                biased;
                Some(event) = self.events.next() => return Some(Progress::Event(event)),
                joined = task => joined,
            };
            self.end = Some(joined.unwrap_or_else(|panic| Err(Error::internal(panic).into())));
            self.task = None;
        }
        match self.events.try_next() {
            Some(event) => Some(Progress::Event(event)),
            None => self.end.take().map(Progress::End),
        }
    }
}

/// Reports the run when it is dropped, so that a cancelled run and its spending are counted too.
struct Reporter {
    cx: Ctx,
    /// `ok`, `cancelled` or an error's code.
    result: &'static str,
    _slot: OwnedSemaphorePermit,
}

impl Drop for Reporter {
    fn drop(&mut self) {
        let (usage, elapsed) = (self.cx.usage(), self.cx.elapsed());
        let (function, result) = (self.cx.function(), self.result);
        counter!("thinktwice_runs_total", "function" => function.clone(), "result" => result)
            .increment(1);
        histogram!("thinktwice_run_duration_seconds", "function" => function.clone())
            .record(elapsed);
        counter!("thinktwice_tokens_total", "kind" => "prompt").increment(usage.prompt_tokens);
        counter!("thinktwice_tokens_total", "kind" => "completion")
            .increment(usage.completion_tokens);
        // Counters are whole numbers, so dollars are a gauge that only rises.
        gauge!("thinktwice_cost_usd").increment(usage.cost_usd.unwrap_or(0.0));
        let _entered = self.cx.span().enter();
        tracing::info!(
            result,
            calls = usage.calls,
            tokens = usage.total_tokens(),
            cost_usd = usage.cost_usd,
            elapsed_ms = elapsed.as_millis() as u64,
            "run ended"
        );
    }
}
