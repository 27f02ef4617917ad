//! Finds, waits for and deletes a caller's stored runs, on whichever replica they run.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};

use super::StoredRuns;
use super::record::deleted;
use super::stored_run::{Idempotency, StoredRun};
use crate::kernel::execution::{Envelope, Failure};
use crate::run::{Caller, Error, ErrorKind, Result, excerpt};
use crate::store::{Cursor, Page, RunRow, SILENCE_OF_THE_DEAD, StoreError, is_an_id};
use crate::sync::lock;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

impl StoredRuns {
    /// Another caller's run is not found, just as one that never was.
    pub async fn find(self: &Arc<Self>, caller: &Caller, id: &str) -> Result<StoredRun> {
        self.start_upkeep();
        let mut row = None;
        if is_an_id(id) {
            let (owner, retention) = (caller.owner(), self.storage.retention);
            let found = self.read(|| self.store.run_by_id(owner, id, retention));
            row = found.await?.pop();
        }
        let id = excerpt(id, 40);
        let missing = format!(
            "there is no stored run `{id}`. A run is stored if it is sent with `Prefer: \
             respond-async` or an `Idempotency-Key`, until it expires or is deleted"
        );
        row.ok_or(ErrorKind::NotFound.because(missing))?.try_into()
    }

    /// The run that a request repeats, if it repeats one.
    pub async fn find_earlier(
        &self,
        caller: &Caller,
        request: &Idempotency,
    ) -> Result<Option<StoredRun>> {
        let (owner, retention) = (caller.owner(), self.storage.retention);
        let found = self.read(|| self.store.run_by_key(owner, &request.key, retention));
        match found.await?.pop() {
            Some(row) if row.fingerprint.as_ref() != Some(&request.fingerprint) => {
                Err(Error::invalid(
                    "Idempotency-Key: was first sent with another request: use a new key for each",
                ))
            }
            row => row.map(StoredRun::try_from).transpose(),
        }
    }

    /// Newest first, and the cursor of the next page if there is one.
    pub async fn list(
        self: &Arc<Self>,
        caller: &Caller,
        cursor: Option<&str>,
        limit: u32,
    ) -> Result<(Vec<StoredRun>, Option<String>)> {
        self.start_upkeep();
        let after = Cursor::parse(cursor).map_err(Error::invalid)?;
        let (owner, retention) = (caller.owner(), self.storage.retention);
        let rows = self.read(|| self.store.list_runs(owner, &after, limit + 1, retention));
        let page = Page::new(rows.await?, limit, |run| (run.created_at, &run.id));
        let runs: Result<_> = page.rows.into_iter().map(StoredRun::try_from).collect();
        Ok((runs?, page.next))
    }

    pub async fn delete(self: &Arc<Self>, caller: &Caller, id: &str) -> Result<()> {
        self.find(caller, id).await?;
        self.store.delete_run(caller.owner(), id).await?;
        if let Some(run) = lock(&self.live).get(id) {
            run.deleted.cancel();
        }
        Ok(())
    }

    /// The rows that `select` finds, of which none is left running by a replica that has died.
    async fn read<Rows, Selecting>(&self, select: impl Fn() -> Selecting) -> Result<Vec<RunRow>>
    where
        Rows: IntoIterator<Item = RunRow>,
        Selecting: Future<Output = Result<Rows, StoreError>>,
    {
        let rows = Vec::from_iter(select().await?);
        match self.end_runs_of_the_dead(&rows).await? {
            true => Ok(Vec::from_iter(select().await?)),
            false => Ok(rows),
        }
    }

    /// What the run's first caller gets. A short outage of the store is waited out.
    pub async fn wait_for<T: DeserializeOwned>(
        self: Arc<Self>,
        caller: Caller,
        mut run: StoredRun,
    ) -> Result<Envelope<T>, Failure> {
        let (mut pause, mut last_read) = (FIRST_PAUSE, Instant::now());
        loop {
            if let Some(end) = run.end() {
                return end;
            }
            sleep(pause).await;
            pause = pause.mul_f64(1.5).min(LONGEST_PAUSE);
            match self.find(&caller, &run.id).await {
                Ok(newer) => (run, last_read) = (newer, Instant::now()),
                Err(error) if error.kind == ErrorKind::NotFound => {
                    return Err(run.failure(deleted()));
                }
                Err(error) if last_read.elapsed() > SILENCE_OF_THE_DEAD => return Err(error.into()),
                Err(_) => {}
            }
        }
    }
}
