//! Stored runs. A run lives on the replica that accepted it, and the database holds its state.
//!
//! Each replica has one heartbeat for all its runs. Whoever reads a run whose replica has gone
//! silent can end it.

use std::time::Duration;

use sqlx::{query, query_as, query_scalar};

use super::database::{Database, Store};
use super::error::StoreError;
use super::page::Cursor;

/// A replica that has been silent for this long may have died.
pub const SILENCE_OF_THE_DEAD: Duration = Duration::from_secs(20);
const DEAD_MS: i64 = SILENCE_OF_THE_DEAD.as_millis() as i64;
/// So that deleting a backlog never holds the database for long.
const DELETED_AT_ONCE: i64 = 1000;

pub struct NewRun<'a> {
    pub id: &'a str,
    /// A named key, or empty for what other callers share.
    pub owner: &'a str,
    pub function: &'a str,
    pub replica: &'a str,
    pub idempotency_key: Option<&'a str>,
    pub fingerprint: Option<&'a str>,
    /// JSON.
    pub usage: &'a str,
}

/// How a run ended. Both texts are JSON.
pub struct RunEnd {
    pub has_failed: bool,
    pub usage: String,
    pub outcome: String,
}

#[derive(Debug)]
pub struct RunRow {
    pub id: String,
    pub function: String,
    pub fingerprint: Option<String>,
    /// In milliseconds since 1970.
    pub created_at: i64,
    pub usage: String,
    pub has_failed: bool,
    /// None until the run has ended.
    pub outcome: Option<String>,
    /// Whether its replica went silent before its end.
    pub is_silent: bool,
}

type Columns = (
    String,
    String,
    Option<String>,
    i64,
    String,
    bool,
    Option<String>,
    i64,
);

impl From<Columns> for RunRow {
    fn from(columns: Columns) -> Self {
        let (id, function, fingerprint, created_at, usage, has_failed, outcome, silent_for) =
            columns;
        Self {
            id,
            function,
            fingerprint,
            created_at,
            usage,
            has_failed,
            is_silent: outcome.is_none() && silent_for > DEAD_MS,
            outcome,
        }
    }
}

/// The runs of the owner `$1` that have not expired after `$2` ms, then `$condition`.
macro_rules! select_runs {
    ($outcome:literal, $condition:literal) => {
        concat!(
            "SELECT id, function_id, fingerprint, created_at, usage, has_failed, ",
            $outcome,
            ", silent_for FROM thinktwice_run_states
             WHERE owner = $1 AND (silent_for <= $2 OR (ended_at IS NULL AND silent_for <= $3))
             AND ",
            $condition
        )
    };
}
const BY_ID: &str = select_runs!("outcome", "id = $4");
const BY_KEY: &str = select_runs!("outcome", "idempotency_key = $4");
const PAGE: &str = select_runs!(
    "CASE WHEN has_failed THEN outcome WHEN ended_at IS NOT NULL THEN '' END",
    "(created_at, id) < ($4, $5) ORDER BY created_at DESC, id DESC LIMIT $6"
);

/// Of a run that has expired.
const FREE_KEY: &str = "
    UPDATE thinktwice_runs SET idempotency_key = NULL WHERE id IN (
        SELECT id FROM thinktwice_run_states WHERE owner = $1 AND idempotency_key = $2
        AND silent_for > $4 AND (ended_at IS NOT NULL OR silent_for > $3))";
const INSERT: &str = "
    INSERT INTO thinktwice_runs
        (id, owner, function_id, replica, idempotency_key, fingerprint, usage, created_at)
    VALUES ($1, $2, $3, $4, $5, $6, $7, (SELECT now FROM thinktwice_clock))
    ON CONFLICT DO NOTHING";
const CREATED_AT: &str = "SELECT created_at FROM thinktwice_runs WHERE id = $1";
const END: &str = "
    UPDATE thinktwice_runs SET
        ended_at = (SELECT now FROM thinktwice_clock), has_failed = $2, usage = $3, outcome = $4,
        idempotency_key = CASE WHEN $2 THEN NULL ELSE idempotency_key END
    WHERE id = $1 AND ended_at IS NULL";
const END_SILENT: &str = "
    UPDATE thinktwice_runs SET
        ended_at = (SELECT now FROM thinktwice_clock), has_failed = TRUE, outcome = $2,
        idempotency_key = NULL
    WHERE id = $1 AND ended_at IS NULL
    AND (SELECT silent_for FROM thinktwice_run_states WHERE id = $1) > $3";
const BEAT: &str = "
    INSERT INTO thinktwice_replicas VALUES ($1, (SELECT now FROM thinktwice_clock))
    ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at";
const SET_USAGE: &str = "UPDATE thinktwice_runs SET usage = $2 WHERE id = $1 AND ended_at IS NULL";
const OPEN_RUNS: &str = "SELECT id FROM thinktwice_runs WHERE replica = $1 AND ended_at IS NULL";
const DELETE_EXPIRED: &str = "
    DELETE FROM thinktwice_runs WHERE id IN (
        SELECT id FROM thinktwice_run_states
        WHERE created_at < (SELECT now FROM thinktwice_clock) - $1
        AND silent_for > $1 AND (ended_at IS NOT NULL OR silent_for > $2) LIMIT $3)";
const DELETE_OLD_REPLICAS: &str =
    "DELETE FROM thinktwice_replicas WHERE seen_at < (SELECT now FROM thinktwice_clock) - $1";

impl Store {
    /// Returns when the run was created, or None if another has its idempotency key.
    pub async fn insert_run(
        &self,
        run: &NewRun<'_>,
        retention: Duration,
    ) -> Result<Option<i64>, StoreError> {
        self.run(|database| async move {
            on_either!(database, |database| {
                let mut transaction = database.begin().await?;
                if let Some(key) = run.idempotency_key {
                    let free = query(FREE_KEY).bind(run.owner).bind(key).bind(DEAD_MS);
                    let free = free.bind(milliseconds(retention));
                    free.execute(&mut *transaction).await?;
                }
                query(INSERT)
                    .bind(run.id)
                    .bind(run.owner)
                    .bind(run.function)
                    .bind(run.replica)
                    .bind(run.idempotency_key)
                    .bind(run.fingerprint)
                    .bind(run.usage)
                    .execute(&mut *transaction)
                    .await?;
                let created_at = query_scalar(CREATED_AT).bind(run.id);
                let created_at = created_at.fetch_optional(&mut *transaction).await?;
                transaction.commit().await?;
                Ok(created_at)
            })
        })
        .await
    }

    /// Does nothing to a run that has ended or been deleted.
    pub async fn end_run(&self, id: &str, end: &RunEnd) -> Result<(), StoreError> {
        self.run(|database| async move {
            on_either!(database, |database| {
                let update = query(END).bind(id).bind(end.has_failed);
                let update = update.bind(&end.usage).bind(&end.outcome);
                update.execute(database.writer()).await?;
            });
            Ok(())
        })
        .await
    }

    /// Ends a run with `failure`, unless its replica has been heard from.
    pub async fn end_silent_run(&self, id: &str, failure: &str) -> Result<(), StoreError> {
        self.run(|database| async move {
            on_either!(database, |database| {
                let update = query(END_SILENT).bind(id).bind(failure).bind(DEAD_MS);
                update.execute(database.writer()).await?;
            });
            Ok(())
        })
        .await
    }

    /// Shows that `replica` is alive, and notes the usage of some of its runs, each after its id.
    /// Returns the ids of its runs that have neither ended nor been deleted.
    pub async fn beat(
        &self,
        replica: &str,
        usages: &[(String, String)],
    ) -> Result<Vec<String>, StoreError> {
        self.run(|database| async move {
            on_either!(database, |database| {
                let mut transaction = database.begin().await?;
                query(BEAT).bind(replica).execute(&mut *transaction).await?;
                for (id, usage) in usages {
                    let update = query(SET_USAGE).bind(id).bind(usage);
                    update.execute(&mut *transaction).await?;
                }
                let open = query_scalar(OPEN_RUNS).bind(replica);
                let open = open.fetch_all(&mut *transaction).await?;
                transaction.commit().await?;
                Ok(open)
            })
        })
        .await
    }

    pub async fn run_by_id(
        &self,
        owner: &str,
        id: &str,
        retention: Duration,
    ) -> Result<Option<RunRow>, StoreError> {
        self.find_run(BY_ID, owner, id, retention).await
    }

    /// The run that holds an idempotency key. One that failed holds none.
    pub async fn run_by_key(
        &self,
        owner: &str,
        key: &str,
        retention: Duration,
    ) -> Result<Option<RunRow>, StoreError> {
        self.find_run(BY_KEY, owner, key, retention).await
    }

    async fn find_run(
        &self,
        select: &'static str,
        owner: &str,
        wanted: &str,
        retention: Duration,
    ) -> Result<Option<RunRow>, StoreError> {
        self.run(|database| async move {
            let found: Option<Columns> = on_either!(database, |database| {
                let select = query_as(select).bind(owner).bind(milliseconds(retention));
                let select = select.bind(DEAD_MS).bind(wanted);
                select.fetch_optional(database.reader()).await?
            });
            Ok(found.map(RunRow::from))
        })
        .await
    }

    /// Newest first. The outcome of a run that succeeded is left empty.
    pub async fn list_runs(
        &self,
        owner: &str,
        after: &Cursor,
        limit: u32,
        retention: Duration,
    ) -> Result<Vec<RunRow>, StoreError> {
        self.run(|database| async move {
            let rows: Vec<Columns> = on_either!(database, |database| {
                let select = query_as(PAGE).bind(owner).bind(milliseconds(retention));
                let select = select.bind(DEAD_MS).bind(after.position).bind(&after.id);
                let select = select.bind(i64::from(limit));
                select.fetch_all(database.reader()).await?
            });
            Ok(rows.into_iter().map(RunRow::from).collect())
        })
        .await
    }

    pub async fn delete_run(&self, owner: &str, id: &str) -> Result<(), StoreError> {
        self.run(|database| async move {
            on_either!(database, |database| {
                let delete = query("DELETE FROM thinktwice_runs WHERE owner = $1 AND id = $2");
                let delete = delete.bind(owner).bind(id);
                delete.execute(database.writer()).await?;
            });
            Ok(())
        })
        .await
    }

    /// Deletes some of the runs that have expired. Returns whether there may be more.
    pub async fn delete_expired_runs(&self, retention: Duration) -> Result<bool, StoreError> {
        let retention = milliseconds(retention);
        self.run(|database| async move {
            on_either!(database, |database| {
                let replicas = query(DELETE_OLD_REPLICAS).bind(retention.max(DEAD_MS));
                replicas.execute(database.writer()).await?;
                let runs = query(DELETE_EXPIRED).bind(retention).bind(DEAD_MS);
                let deleted = runs
                    .bind(DELETED_AT_ONCE)
                    .execute(database.writer())
                    .await?;
                Ok(deleted.rows_affected() == DELETED_AT_ONCE as u64)
            })
        })
        .await
    }
}

fn milliseconds(time: Duration) -> i64 {
    time.as_millis() as i64
}
