//! Carries an admitted run to its end, whole or as a stream.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::task::JoinError;
use tokio::time::{sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::registry::{Invocation, Json};
use super::reporter::{OK, Reporter};
use super::stored::{Idempotency, Keep, Record, StoredRuns};
use crate::run::{Ctx, Error, ErrorKind, Events, Interest, Lease, Result, StampedEvent, Usage};

/// How long after the deadline a function has to hand in its best candidate.
pub const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// A run's output, with what it cost.
#[derive(Debug, Serialize, Deserialize)]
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

impl Failure {
    pub(super) fn of_run(error: Error, run_id: String, usage: Usage) -> Self {
        let has_spent = usage.calls > 0 || usage.embedding_tokens.is_some();
        Self {
            error,
            run_id: Some(run_id),
            usage: has_spent.then(|| Box::new(usage)),
        }
    }
}

/// A run that holds a slot and has not started. It does nothing until it is finished or streamed.
pub struct AdmittedRun<T = Json> {
    pub(super) invocation: Invocation<T>,
    pub(super) reporter: Reporter,
    /// Cancelled when the server can wait for its runs no longer.
    pub(super) closed: CancellationToken,
    pub(super) stored_runs: Arc<StoredRuns>,
    /// Set once it is stored at its caller's wish, from when it goes on without that caller.
    pub(super) record: Option<Box<Record>>,
}

impl<T: Serialize + Send + 'static> AdmittedRun<T> {
    pub fn id(&self) -> &str {
        self.reporter.cx.run_id()
    }

    pub fn function(&self) -> &str {
        self.reporter.cx.function()
    }

    /// When it was stored, in milliseconds since 1970.
    pub fn stored_at(&self) -> Option<i64> {
        self.record.as_ref()?.created_at
    }

    /// The same run, with its result passed through `convert`.
    pub fn map<U: 'static>(self, convert: fn(Result<T>) -> Result<U>) -> AdmittedRun<U> {
        let invocation = self.invocation;
        AdmittedRun {
            invocation: Box::pin(async move { convert(invocation.await) }),
            reporter: self.reporter,
            closed: self.closed,
            stored_runs: self.stored_runs,
            record: self.record,
        }
    }

    /// Stores the run, so that it goes on if its caller leaves. `request` covers the bytes that it
    /// then still holds. None if another run has taken its idempotency key.
    pub async fn keep(
        self,
        idempotency: Option<Idempotency>,
        request: Lease,
    ) -> Result<Option<Self>> {
        self.reporter.cx.keep(request);
        let (hand_over, stored) = oneshot::channel();
        // On a task of its own, because the caller may leave while the run is being written.
        self.stored_runs.tasks.clone().spawn(async move {
            if let Err(Ok(Some(run))) = hand_over.send(self.store(idempotency).await) {
                let _ = run.run_to_end().await;
            }
        });
        stored.await.map_err(Error::internal)?
    }

    async fn store(mut self, idempotency: Option<Idempotency>) -> Result<Option<Self>> {
        let result = self.reporter.result.take();
        let beginning = self
            .stored_runs
            .begin(&self.reporter.cx, idempotency.as_ref());
        let Some(record) = beginning.await? else {
            return Ok(None);
        };
        (self.record, self.reporter.result) = (Some(Box::new(record)), result);
        Ok(Some(self))
    }

    pub async fn finish(self) -> Result<Envelope<T>, Failure> {
        if self.record.is_none() {
            return self.run_to_end().await;
        }
        let stored_runs = self.stored_runs.clone();
        joined(stored_runs.tasks.spawn(self.run_to_end()).await)
    }

    /// Starts the run and waits until it has begun its work, so that bad input fails here and not
    /// in the stream.
    pub async fn stream(self, interest: Interest) -> Result<RunStream<T>, Failure> {
        let mut stream = self.start(interest);
        match stream.next().await {
            Some(Progress::End(Err(failure))) => Err(failure),
            peeked => Ok(RunStream { peeked, ..stream }),
        }
    }

    /// On a task of its own, the run frees its provider's slots even if nobody reads its events.
    pub fn start(self, interest: Interest) -> RunStream<T> {
        let cx = self.reporter.cx.clone();
        let (events, run) = (cx.listen(interest), cx.clone());
        let tasks = self.record.as_ref().map(|_| self.stored_runs.tasks.clone());
        let work = async move {
            let envelope = self.run_to_end().await?;
            // A function that made no call and sent no event has not announced it yet.
            cx.announce_start();
            Ok(envelope)
        };
        let task: BoxFuture<_> = match tasks {
            Some(tasks) => Box::pin(tasks.spawn(work)),
            None => Box::pin(AbortOnDropHandle::new(tokio::spawn(work))),
        };
        RunStream {
            events,
            task: Some(task),
            end: None,
            peeked: None,
            _run: run,
        }
    }

    async fn run_to_end(self) -> Result<Envelope<T>, Failure> {
        let Self {
            invocation,
            mut reporter,
            closed,
            stored_runs,
            mut record,
        } = self;
        let cx = reporter.cx.clone();
        if record.is_none() && stored_runs.storage.keep == Keep::All {
            record = Some(Box::new(stored_runs.begin_aside(&cx)));
        }
        // Nothing has run yet, so the only warnings are those of a budget that the server lowered.
        let lowered_limits = cx.warnings();
        let work = invocation.instrument(cx.span().clone());
        let result = tokio::select! {
            biased;
            result = work => result,
            () = end_of_grace(&cx, &closed) => Err(cx.deadline_exceeded()),
            error = deletion(record.as_deref()) => Err(error),
        };
        reporter.result = Some(
            result
                .as_ref()
                .map_or_else(|error| error.kind.code(), |_| OK),
        );
        let end = conclude(&cx, result, &lowered_limits);
        if let Some(record) = record {
            Box::pin(record.end(&end)).await;
        }
        end
    }
}

fn conclude<T>(
    cx: &Ctx,
    result: Result<T>,
    lowered_limits: &[String],
) -> Result<Envelope<T>, Failure> {
    let (run_id, usage) = (cx.run_id().to_owned(), cx.usage());
    match result {
        Ok(output) => Ok(Envelope {
            run_id,
            output,
            usage,
            elapsed_ms: cx.elapsed().as_millis() as u64,
        }),
        Err(mut error) => {
            let has_run_out = matches!(
                error.kind,
                ErrorKind::BudgetExhausted | ErrorKind::DeadlineExceeded
            );
            if has_run_out && !lowered_limits.is_empty() {
                error.detail = format!("{}. {}", error.detail, lowered_limits.join(" "));
            }
            // A provider's message may quote the prompt, so the cause is not logged by default.
            cx.span()
                .in_scope(|| tracing::debug!(cause = error.detail, "run failed"));
            Err(Failure::of_run(error, run_id, usage))
        }
    }
}

type Joined<T> = Result<Result<Envelope<T>, Failure>, JoinError>;

fn joined<T>(result: Joined<T>) -> Result<Envelope<T>, Failure> {
    result.unwrap_or_else(|panic| Err(Error::internal(panic).into()))
}

async fn deletion(record: Option<&Record>) -> Error {
    match record {
        Some(record) => Box::pin(record.deletion()).await,
        None => std::future::pending().await,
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

/// A run's events, then its end. Dropping the stream cancels the run, unless that is kept.
pub struct RunStream<T = Json> {
    events: Events,
    /// None once the run has ended.
    task: Option<BoxFuture<'static, Joined<T>>>,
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
            let result = tokio::select! {
                biased;
                Some(event) = self.events.next() => return Some(Progress::Event(event)),
                result = task => result,
            };
            self.end = Some(joined(result));
            self.task = None;
        }
        match self.events.try_next() {
            Some(event) => Some(Progress::Event(event)),
            None => self.end.take().map(Progress::End),
        }
    }
}
