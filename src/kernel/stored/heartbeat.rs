//! The upkeep of stored runs: this replica's heartbeat, the ending of runs whose replica has none,
//! and the deletion of runs that have expired.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::{StoredRuns, stored_run};
use crate::run::{ErrorKind, Usage};
use crate::store::{RunRow, StoreError};
use crate::sync::lock;

/// Also the longest that a run goes on after it was deleted through another replica.
const BEAT_INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_SWEEP_INTERVAL: Duration = Duration::from_secs(600);

impl StoredRuns {
    /// Runs that an earlier process stored must expire even if this one stores none.
    pub fn resume_upkeep(self: &Arc<Self>) {
        if self.store.may_exist() {
            self.start_upkeep();
        }
    }

    pub(super) fn start_upkeep(self: &Arc<Self>) {
        self.has_upkeep.call_once(|| {
            tokio::spawn(self.clone().beat_forever());
            tokio::spawn(self.clone().sweep_forever());
        });
    }

    async fn beat_forever(self: Arc<Self>) {
        let mut was_failing = false;
        loop {
            sleep(BEAT_INTERVAL).await;
            if lock(&self.live).is_empty() {
                continue;
            }
            let result = self.beat().await;
            if let (Err(error), false) = (&result, was_failing) {
                tracing::warn!("stored runs have no heartbeat for now: {error}");
            }
            was_failing = result.is_err();
        }
    }

    async fn beat(&self) -> Result<(), StoreError> {
        let (mut stored, mut changed) = (Vec::new(), Vec::new());
        for (id, run) in lock(&self.live).iter() {
            let Some(stored_usage) = &run.stored_usage else {
                continue;
            };
            let usage = run.cx.usage();
            if usage != *stored_usage {
                changed.push((id.clone(), stored_run::write(&usage)));
            }
            stored.push((id.clone(), usage));
        }
        let open = self.store.beat(&self.replica, &changed).await?;
        // The start of each of these reached the store though that seemed to fail, or its end
        // never did.
        for id in self.match_with(stored, open.into_iter().collect()) {
            let error = ErrorKind::Interrupted.because("the store was down when it was needed");
            let end = stored_run::failed(&error, &Usage::default());
            self.store.end_run(&id, &end).await?;
        }
        Ok(())
    }

    /// Cancels the runs that were `stored` and are no longer `open` in the store. Returns those that
    /// are open there and unknown here.
    fn match_with(
        &self,
        stored: Vec<(String, Usage)>,
        mut open: HashSet<String>,
    ) -> HashSet<String> {
        let mut live = lock(&self.live);
        for (id, usage) in stored {
            match live.get_mut(&id) {
                Some(run) if open.contains(&id) => run.stored_usage = Some(usage),
                Some(run) => run.deleted.cancel(),
                None => {}
            }
        }
        open.retain(|id| !live.contains_key(id));
        open
    }

    /// Ends those of `rows` whose replica has died. Returns whether any may have changed.
    ///
    /// Every replica is silent while the store is down. So this one first shows that the store takes
    /// a heartbeat, and gives the other time for its own.
    pub(super) async fn end_runs_of_the_dead(&self, rows: &[RunRow]) -> Result<bool, StoreError> {
        let is_suspect = |row: &&RunRow| row.is_silent && !lock(&self.live).contains_key(&row.id);
        let suspects: Vec<_> = rows.iter().filter(is_suspect).collect();
        if suspects.is_empty() {
            return Ok(false);
        }
        self.beat().await?;
        sleep(2 * BEAT_INTERVAL).await;
        let error = ErrorKind::Interrupted.because("the server that ran it has stopped answering");
        let failure = stored_run::failed(&error, &Usage::default()).outcome;
        for row in suspects {
            self.store.end_silent_run(&row.id, &failure).await?;
        }
        Ok(true)
    }

    async fn sweep_forever(self: Arc<Self>) {
        let retention = self.storage.retention;
        loop {
            // An expired run is never read, so one that a failure leaves can wait for the next sweep.
            while let Ok(true) = self.store.delete_expired_runs(retention).await {}
            sleep(retention.clamp(BEAT_INTERVAL, LONGEST_SWEEP_INTERVAL)).await;
        }
    }
}
