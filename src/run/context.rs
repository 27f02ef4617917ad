//! The handle that a function gets on its run. Clones share one ledger, one deadline and one event stream.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout_at};

use super::ledger::{Claim, Ledger, Reservation};
use super::{Budget, Error, ErrorKind, Result, Usage};

const LONGEST_RUN: Duration = Duration::from_secs(30 * 24 * 3600);
/// Past this backlog a slow listener gets no more `delta` events; the whole text still follows.
const MAX_BACKLOG: usize = 1024;
const MAX_WARNINGS: usize = 64;

#[derive(Clone)]
pub struct Ctx {
    run: Arc<Run>,
    function: Arc<str>,
}

struct Run {
    id: String,
    ledger: Ledger,
    started: Instant,
    deadline: Instant,
    shortage: OnceLock<Shortage>,
    warnings: Mutex<Vec<String>>,
    listener: OnceLock<Listener>,
}

struct Listener {
    events: mpsc::UnboundedSender<Event>,
    backlog: Arc<AtomicUsize>,
    has_started: AtomicBool,
    interest: Interest,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    Progress,
    /// Progress, and each candidate's text as it is written.
    Deltas,
}

/// What a run ran out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    Budget,
    Deadline,
}

#[derive(Debug)]
pub struct Event {
    pub name: &'static str,
    /// One JSON object, on one line.
    pub data: String,
}

pub struct Events {
    events: mpsc::UnboundedReceiver<Event>,
    backlog: Arc<AtomicUsize>,
}

impl Ctx {
    pub fn new(function: Arc<str>, budget: Budget) -> Self {
        let started = Instant::now();
        let run = Run {
            id: format!("{:032x}", fastrand::u128(..)),
            ledger: Ledger::new(budget),
            started,
            deadline: started
                + budget
                    .timeout_ms
                    .map_or(LONGEST_RUN, Duration::from_millis)
                    .min(LONGEST_RUN),
            shortage: OnceLock::new(),
            warnings: Mutex::default(),
            listener: OnceLock::new(),
        };
        Self {
            run: Arc::new(run),
            function,
        }
    }

    /// The same run, as seen by a function that this one invokes.
    pub fn child(&self, function: Arc<str>) -> Self {
        Self {
            run: self.run.clone(),
            function,
        }
    }

    pub fn run_id(&self) -> &str {
        &self.run.id
    }

    pub fn function(&self) -> &Arc<str> {
        &self.function
    }

    pub fn budget(&self) -> Budget {
        self.run.ledger.budget()
    }

    pub fn usage(&self) -> Usage {
        self.run.ledger.usage()
    }

    pub fn calls_left(&self) -> u64 {
        self.budget()
            .max_calls
            .map_or(u64::MAX, |max| max.saturating_sub(self.usage().calls))
    }

    pub fn elapsed(&self) -> Duration {
        self.run.started.elapsed()
    }

    pub fn deadline(&self) -> Instant {
        self.run.deadline
    }

    pub fn add_embedding_tokens(&self, tokens: u64) {
        self.run.ledger.add_embedding_tokens(tokens);
    }

    pub async fn reserve(&self, claim: Claim) -> Result<Reservation<'_>> {
        self.run
            .ledger
            .reserve(claim)
            .await
            .inspect_err(|_| self.run_short(Shortage::Budget))
    }

    /// Runs `work` unless the deadline comes first. Work is never begun after it.
    pub async fn within_deadline<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.check_deadline()?;
        timeout_at(self.run.deadline, work)
            .await
            .map_err(|_| self.deadline_exceeded())
    }

    pub fn check_deadline(&self) -> Result<()> {
        if Instant::now() < self.run.deadline {
            Ok(())
        } else {
            Err(self.deadline_exceeded())
        }
    }

    pub fn deadline_exceeded(&self) -> Error {
        self.run_short(Shortage::Deadline);
        let allowed = (self.run.deadline - self.run.started).as_millis();
        ErrorKind::DeadlineExceeded
            .because(format!("the budget's timeout_ms of {allowed} has passed"))
    }

    /// Notes that work was left undone for want of budget or time. The first cause stands.
    pub fn run_short(&self, shortage: Shortage) {
        self.run.shortage.get_or_init(|| shortage);
    }

    pub fn shortage(&self) -> Option<Shortage> {
        self.run.shortage.get().copied()
    }

    /// Records a degradation, once, for the outcome's `warnings`.
    pub fn warn(&self, warning: impl Into<String>) {
        let warning = warning.into();
        let mut warnings = self
            .run
            .warnings
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub fn warnings(&self) -> Vec<String> {
        if self.run.ledger.is_overdrawn() {
            self.warn(
                "The budget was exceeded: the provider counted a longer prompt, ignored the token limit or charged \
                 more than the configured price.",
            );
        }
        self.run
            .warnings
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// Subscribes the run's one listener.
    pub fn listen(&self, interest: Interest) -> Events {
        let (sender, events) = mpsc::unbounded_channel();
        let backlog = Arc::<AtomicUsize>::default();
        self.run.listener.get_or_init(|| Listener {
            events: sender,
            backlog: backlog.clone(),
            has_started: false.into(),
            interest,
        });
        Events { events, backlog }
    }

    pub fn wants_deltas(&self) -> bool {
        self.run
            .listener
            .get()
            .is_some_and(|listener| listener.interest == Interest::Deltas)
    }

    pub fn is_yet_to_begin(&self) -> bool {
        self.run
            .listener
            .get()
            .is_some_and(|listener| !listener.has_started.load(Relaxed))
    }

    /// Sends `started`, once. It waits for the first piece of work, so that bad input can still be refused plainly.
    pub fn begin(&self) {
        if let Some(listener) = self.run.listener.get()
            && !listener.has_started.swap(true, Relaxed)
        {
            listener.send(
                "started",
                &json!({"run_id": self.run.id, "function": self.function}),
            );
        }
    }

    /// Sends a progress event, stamped with its function and the usage so far. `data` runs only if someone listens.
    pub fn emit(&self, name: &'static str, data: impl FnOnce() -> Value) {
        let Some(listener) = self.run.listener.get() else {
            return;
        };
        self.begin();
        let mut data = data();
        if let Some(fields) = data.as_object_mut() {
            fields
                .entry("function")
                .or_insert_with(|| json!(self.function));
            fields.insert("usage".into(), json!(self.usage()));
        }
        listener.send(name, &data);
    }

    /// Sends a piece of the text of candidate `index`, if the listener is keeping up.
    pub fn emit_delta(&self, index: usize, text: &str) {
        if let Some(listener) = self.run.listener.get()
            && listener.interest == Interest::Deltas
            && listener.backlog.load(Relaxed) < MAX_BACKLOG
        {
            listener.send(
                "delta",
                &json!({"index": index, "text": text, "function": self.function}),
            );
        }
    }
}

impl Listener {
    fn send(&self, name: &'static str, data: &Value) {
        self.backlog.fetch_add(1, Relaxed);
        // A listener that has left is about to drop the run.
        let _ = self.events.send(Event {
            name,
            data: data.to_string(),
        });
    }
}

impl Events {
    pub async fn next(&mut self) -> Option<Event> {
        self.events.recv().await.inspect(|_| self.taken())
    }

    /// The next event that is already waiting.
    pub fn next_waiting(&mut self) -> Option<Event> {
        self.events.try_recv().ok().inspect(|_| self.taken())
    }

    fn taken(&self) {
        self.backlog.fetch_sub(1, Relaxed);
    }
}
