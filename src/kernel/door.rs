//! Where every run begins and ends: admission, the budget's ceiling, and the one log line and set of metrics.

use std::sync::Arc;
use std::time::Duration;

use metrics::{counter, gauge, histogram};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, Span};

use super::registry::Invocation;
use super::{Arguments, Entry, input_schema};
use crate::run::{Budget, Ctx, Error, ErrorKind, Event, Events, Interest, Result, Usage};

/// How long after the deadline a function has to hand in its best candidate.
const WIND_DOWN: Duration = Duration::from_secs(2);

pub struct Door {
    slots: Arc<Semaphore>,
    max_runs: usize,
    ceiling: Budget,
    budget: Arguments,
}

#[derive(Debug, Serialize)]
pub struct Envelope {
    pub run_id: String,
    pub output: Box<RawValue>,
    pub usage: Usage,
    pub elapsed_ms: u64,
}

/// An error, with what the run had spent by then.
#[derive(Debug)]
pub struct Failure {
    pub error: Error,
    pub run_id: Option<String>,
    pub usage: Option<Usage>,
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

/// An admitted run that has not started. It does nothing until it is finished or streamed.
pub struct Run {
    invocation: Invocation,
    record: Record,
}

impl Door {
    pub fn new(max_runs: usize, ceiling: Budget) -> Self {
        let budget = Arguments::new(input_schema::<Budget>());
        Self {
            slots: Arc::new(Semaphore::new(max_runs)),
            max_runs,
            ceiling,
            budget,
        }
    }

    pub fn runs_in_flight(&self) -> usize {
        self.max_runs - self.slots.available_permits()
    }

    /// Admits a call whose `input` is the function's arguments with an optional `budget` beside them.
    pub fn admit(&self, function: &Entry, mut input: Value) -> Result<Run> {
        let budget = input
            .as_object_mut()
            .and_then(|fields| fields.remove("budget"));
        self.admit_work(function.id.clone(), budget, |cx| function.bind(cx, input))
    }

    /// Admits work that is not a registered function. `name` labels its metrics, so it must come from a fixed set.
    pub fn admit_work(
        &self,
        name: Arc<str>,
        budget: Option<Value>,
        bind: impl FnOnce(Ctx) -> Result<Invocation>,
    ) -> Result<Run> {
        let slot = self.slots.clone().try_acquire_owned().map_err(|_| {
            counter!("thinktwice_runs_refused_total").increment(1);
            let limit = self.max_runs;
            ErrorKind::Overloaded.because(format!(
                "all {limit} runs are in use (THINKTWICE_MAX_RUNS); try again shortly"
            ))
        })?;
        let budget = match budget.filter(|budget| !budget.is_null()) {
            Some(mut budget) => self
                .budget
                .check(&mut budget)
                .and_then(|()| Arguments::typed(budget)),
            None => Ok(Budget::default()),
        };
        let cx = Ctx::new(
            name,
            budget
                .map_err(|error| error.at("budget"))?
                .within(self.ceiling),
        );
        let invocation = bind(cx.clone())?;
        let span = tracing::info_span!("run", run_id = cx.run_id(), function = &**cx.function());
        Ok(Run {
            invocation,
            record: Record {
                cx,
                span,
                result: "cancelled",
                _slot: slot,
            },
        })
    }
}

impl Run {
    pub fn id(&self) -> &str {
        self.record.cx.run_id()
    }

    pub async fn finish(self) -> Result<Envelope, Failure> {
        let Self {
            invocation,
            mut record,
        } = self;
        let cx = record.cx.clone();
        let work = tokio::time::timeout_at(
            cx.deadline() + WIND_DOWN,
            invocation.instrument(record.span.clone()),
        );
        let output = work.await.unwrap_or_else(|_| Err(cx.deadline_exceeded()));
        let (run_id, usage) = (cx.run_id().to_owned(), cx.usage());
        record.result = output
            .as_ref()
            .map_or_else(|error| error.kind.code(), |_| "ok");
        match output {
            Ok(output) => Ok(Envelope {
                run_id,
                output,
                usage,
                elapsed_ms: cx.elapsed().as_millis() as u64,
            }),
            Err(error) => {
                // A provider's message may quote the prompt, so the cause is not logged by default.
                record
                    .span
                    .in_scope(|| tracing::debug!(cause = error.detail, "run failed"));
                let has_spent = usage.calls > 0 || usage.embedding_tokens.is_some();
                Err(Failure {
                    error,
                    run_id: Some(run_id),
                    usage: has_spent.then_some(usage),
                })
            }
        }
    }

    /// Starts the run and waits until it has begun its work, so that bad input fails here and not in the stream.
    pub async fn stream(self) -> Result<RunStream, Failure> {
        let events = self.record.cx.listen(Interest::Deltas);
        self.start(events).await
    }

    /// As [`Self::stream`], without `delta` events, so that samples need not be streamed from the provider.
    pub async fn stream_quietly(self) -> Result<RunStream, Failure> {
        let events = self.record.cx.listen(Interest::Progress);
        self.start(events).await
    }

    async fn start(self, events: Events) -> Result<RunStream, Failure> {
        let cx = self.record.cx.clone();
        // On its own task, the run frees its provider slots on time even if the listener stops reading.
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            self.finish().await.inspect(|_| cx.begin())
        }));
        let mut stream = RunStream {
            events,
            task: Some(task),
            end: None,
            first: None,
        };
        match stream.next().await {
            Some(Progress::End(Err(failure))) => Err(failure),
            first => Ok(RunStream { first, ..stream }),
        }
    }
}

pub enum Progress {
    Event(Event),
    End(Result<Envelope, Failure>),
}

/// A run's events, then its end. Dropping the stream cancels the run.
pub struct RunStream {
    events: Events,
    task: Option<AbortOnDropHandle<Result<Envelope, Failure>>>,
    end: Option<Result<Envelope, Failure>>,
    first: Option<Progress>,
}

impl RunStream {
    /// Skips the events.
    pub async fn end(mut self) -> Result<Envelope, Failure> {
        loop {
            match self.next().await {
                Some(Progress::Event(_)) => {}
                Some(Progress::End(end)) => return end,
                None => return Err(Error::internal("the run's end was already taken").into()),
            }
        }
    }

    /// Safe to cancel: no event is lost.
    pub async fn next(&mut self) -> Option<Progress> {
        if let Some(first) = self.first.take() {
            return Some(first);
        }
        if let Some(task) = &mut self.task {
            tokio::select! {
                biased;
                Some(event) = self.events.next() => return Some(Progress::Event(event)),
                end = task => self.end = Some(end.unwrap_or_else(|panic| Err(Error::internal(panic).into()))),
            }
            self.task = None;
        }
        self.events
            .next_waiting()
            .map(Progress::Event)
            .or_else(|| self.end.take().map(Progress::End))
    }
}

/// Reports on drop, so that a cancelled run and its spending are counted too.
struct Record {
    cx: Ctx,
    span: Span,
    result: &'static str,
    _slot: OwnedSemaphorePermit,
}

impl Drop for Record {
    fn drop(&mut self) {
        let (usage, elapsed, function) = (self.cx.usage(), self.cx.elapsed(), self.cx.function());
        counter!("thinktwice_runs_total", "function" => function.clone(), "result" => self.result)
            .increment(1);
        histogram!("thinktwice_run_duration_seconds", "function" => function.clone())
            .record(elapsed);
        counter!("thinktwice_tokens_total", "kind" => "prompt").increment(usage.prompt_tokens);
        counter!("thinktwice_tokens_total", "kind" => "completion")
            .increment(usage.completion_tokens);
        // Counters are whole numbers, so dollars are a gauge that only rises.
        gauge!("thinktwice_cost_usd").increment(usage.cost_usd.unwrap_or(0.0));
        let _entered = self.span.enter();
        tracing::info!(
            result = self.result,
            calls = usage.calls,
            tokens = usage.prompt_tokens.saturating_add(usage.completion_tokens),
            cost_usd = usage.cost_usd,
            elapsed_ms = elapsed.as_millis() as u64,
            "run ended"
        );
    }
}
