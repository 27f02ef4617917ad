//! Writes one of this replica's runs to the store: when it begins, and when it ends.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::StoredRuns;
use super::stored_run::{self, Idempotency};
use crate::kernel::execution::{Envelope, Failure};
use crate::run::{Ctx, Error, ErrorKind, Result, Usage};
use crate::store::{NewRun, RunEnd};
use crate::sync::lock;

/// A reply waits this long for its run's end to be written, so that whoever looks next finds it.
const TIME_TO_WRITE: Duration = Duration::from_secs(1);
/// The same for a caller who did not ask for the run to be stored.
const TIME_TO_WRITE_ASIDE: Duration = Duration::from_millis(100);
/// An end is kept in memory through an outage of five minutes or more.
const ATTEMPTS_TO_WRITE: usize = 300;
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_secs(1);

/// What the heartbeat knows of a run.
pub struct LiveRun {
    pub cx: Ctx,
    pub deleted: CancellationToken,
    /// As the store last had it. None until the run is in the store.
    pub stored_usage: Option<Usage>,
}

/// Keeps a run among the live ones until it is dropped.
struct Registration {
    runs: Arc<StoredRuns>,
    cx: Ctx,
    deleted: CancellationToken,
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock(&self.runs.live).remove(self.cx.run_id());
    }
}

/// A run's own handle on its row. Dropped before its end, it leaves the run as interrupted.
pub struct Record {
    /// In milliseconds since 1970. None when the run was not asked to be stored, and so does not
    /// wait for that.
    pub created_at: Option<i64>,
    cx: Ctx,
    deleted: CancellationToken,
    end: oneshot::Sender<RunEnd>,
    /// Closes after the first attempt to write the end.
    written: oneshot::Receiver<()>,
}

impl StoredRuns {
    /// Stores a run whose caller asked for that. None if another run has its idempotency key.
    pub(in crate::kernel) async fn begin(
        self: &Arc<Self>,
        cx: &Ctx,
        idempotency: Option<&Idempotency>,
    ) -> Result<Option<Record>> {
        let run = self.register(cx);
        let Some(created_at) = run.insert(idempotency).await? else {
            return Ok(None);
        };
        Ok(Some(run.into_record(Some(created_at))))
    }

    /// Stores a run for the operator's sake, which begins at once and does not fail with the store.
    pub(in crate::kernel) fn begin_aside(self: &Arc<Self>, cx: &Ctx) -> Record {
        self.register(cx).into_record(None)
    }

    fn register(self: &Arc<Self>, cx: &Ctx) -> Registration {
        self.start_upkeep();
        let deleted = CancellationToken::new();
        let live = LiveRun {
            cx: cx.clone(),
            deleted: deleted.clone(),
            stored_usage: None,
        };
        lock(&self.live).insert(cx.run_id().into(), live);
        Registration {
            runs: self.clone(),
            cx: cx.clone(),
            deleted,
        }
    }
}

impl Registration {
    async fn insert(&self, idempotency: Option<&Idempotency>) -> Result<Option<i64>> {
        let (runs, cx, usage) = (&self.runs, &self.cx, Usage::default());
        let run = NewRun {
            id: cx.run_id(),
            owner: cx.caller().owner(),
            function: cx.function(),
            replica: &runs.replica,
            idempotency_key: idempotency.map(|it| &*it.key),
            fingerprint: idempotency.map(|it| &*it.fingerprint),
            usage: &stored_run::write(&usage),
        };
        let created_at = runs.store.insert_run(&run, runs.storage.retention).await?;
        if let Some(live) = lock(&runs.live).get_mut(cx.run_id()) {
            live.stored_usage = Some(usage);
        }
        Ok(created_at)
    }

    fn into_record(self, created_at: Option<i64>) -> Record {
        let (end, ended) = oneshot::channel();
        let (has_tried, written) = oneshot::channel();
        let record = Record {
            created_at,
            cx: self.cx.clone(),
            deleted: self.deleted.clone(),
            end,
            written,
        };
        let runs = self.runs.clone();
        runs.tasks.spawn(async move {
            if let Err(error) = self.write(created_at.is_some(), ended, has_tried).await {
                let run_id = self.cx.run_id();
                tracing::warn!(run_id, "a run was not stored: {error}");
            }
        });
        record
    }

    async fn write(
        &self,
        is_inserted: bool,
        ended: oneshot::Receiver<RunEnd>,
        has_tried: oneshot::Sender<()>,
    ) -> Result<()> {
        if !is_inserted {
            self.insert(None).await?;
        }
        let end = ended.await.unwrap_or_else(|_| {
            let error = ErrorKind::Interrupted.because("its caller left, which cancelled it");
            stored_run::failed(&error, &self.cx.usage())
        });
        let write = || self.runs.store.end_run(self.cx.run_id(), &end);
        let mut result = write().await;
        drop(has_tried);
        for _ in 1..ATTEMPTS_TO_WRITE {
            if result.is_ok() {
                break;
            }
            sleep(PAUSE_BETWEEN_ATTEMPTS).await;
            result = write().await;
        }
        Ok(result?)
    }
}

impl Record {
    /// Ends once someone has deleted the run.
    pub async fn deletion(&self) -> Error {
        self.deleted.cancelled().await;
        deleted()
    }

    pub fn end<T: Serialize>(
        self,
        result: &Result<Envelope<T>, Failure>,
    ) -> impl Future<Output = ()> + use<T> {
        // Sending fails only when the run could not be inserted, and that has been logged.
        let _ = self.end.send(match result {
            Ok(envelope) => stored_run::succeeded(envelope),
            Err(failure) => stored_run::failed(&failure.error, &self.cx.usage()),
        });
        let patience = self
            .created_at
            .map_or(TIME_TO_WRITE_ASIDE, |_| TIME_TO_WRITE);
        async move { drop(timeout(patience, self.written).await) }
    }
}

pub fn deleted() -> Error {
    ErrorKind::Interrupted.because("the run was deleted")
}
