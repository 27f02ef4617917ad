//! Keeps a batch's answers in a SQLite file beside its output, so that none is paid for twice and
//! none has to stay in memory. One command at a time can have the file open.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteLockingMode, SqliteSynchronous};
use sqlx::{Connection, SqliteConnection, query, query_as, query_scalar, raw_sql};
use tokio::sync::Mutex;

use super::answer::RowAnswer;
use crate::eval::cache::{SampleKey, SampleStore};
use crate::eval::sample::Sample;
use crate::run::{Error, Result};

const FORMAT: i64 = 1;
const SQLITE_BUSY: &str = "5";
/// As `progress.sql` has it.
const EARLIER_FAILURE: i64 = 2;

#[derive(Clone)]
pub struct RowKey(Vec<u8>);

#[derive(Clone)]
pub struct Progress {
    path: PathBuf,
    connection: Arc<Mutex<SqliteConnection>>,
}

impl Progress {
    pub fn path_for(output: &Path) -> PathBuf {
        output.with_added_extension("progress")
    }

    pub async fn open(output: &Path) -> Result<Self> {
        let path = Self::path_for(output);
        let options = SqliteConnectOptions::new()
            .filename(&path)
            .create_if_missing(true)
            .locking_mode(SqliteLockingMode::Exclusive)
            .journal_mode(SqliteJournalMode::Wal)
            // A kill loses nothing. A power cut may lose the last answers, but not the file.
            .synchronous(SqliteSynchronous::Normal)
            .busy_timeout(Duration::from_secs(1));
        let unusable = |cause| unusable(&path, cause);
        let connection = SqliteConnection::connect_with(&options).await;
        let mut connection = connection.map_err(unusable)?;
        let format = query_scalar("PRAGMA user_version").fetch_one(&mut connection);
        let format: i64 = format.await.map_err(unusable)?;
        if format > FORMAT {
            let error = Error::invalid("was written by a later version of thinktwice");
            return Err(error.at(path.display()));
        }
        let tables = raw_sql(include_str!("progress.sql")).execute(&mut connection);
        tables.await.map_err(unusable)?;
        Ok(Self {
            path,
            connection: Arc::new(Mutex::new(connection)),
        })
    }

    /// Leaves everything in the one file, with no log beside it.
    pub async fn close(&self) -> Result<()> {
        self.run("PRAGMA journal_mode = DELETE").await
    }

    /// Begins a pass over the input.
    pub async fn rewind(&self) -> Result<()> {
        self.run("DELETE FROM seen").await
    }

    /// The key of the pass's next row, and its answer if it has one. Rows that ask the same each
    /// have their own.
    pub async fn next_row(&self, hash: &[u8]) -> Result<(RowKey, Option<RowAnswer>)> {
        let connection = &mut *self.connection.lock().await;
        let count = "INSERT INTO seen VALUES (?, 0) \
                     ON CONFLICT DO UPDATE SET copies = copies + 1 RETURNING copies";
        let copies = query_scalar(count).bind(hash).fetch_one(&mut *connection);
        let copies: i64 = self.checked(copies.await)?;
        let key = RowKey([hash, &copies.to_be_bytes()].concat());
        let found = query_as("SELECT answer, failure FROM answers WHERE row = ?").bind(&key.0);
        let found: Option<(String, i64)> = self.checked(found.fetch_optional(connection).await)?;
        let Some((answer, failure)) = found else {
            return Ok((key, None));
        };
        let mut answer: RowAnswer = serde_json::from_str(&answer).map_err(Error::internal)?;
        answer.is_earlier_failure = failure == EARLIER_FAILURE;
        Ok((key, Some(answer)))
    }

    pub async fn has_earlier_failures(&self) -> Result<bool> {
        let any = query_scalar("SELECT EXISTS (SELECT 1 FROM answers WHERE failure = ?)");
        let connection = &mut *self.connection.lock().await;
        self.checked(any.bind(EARLIER_FAILURE).fetch_one(connection).await)
    }

    pub async fn save_answer(&self, row: &RowKey, answer: &RowAnswer) -> Result<()> {
        let save = query("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)")
            .bind(&row.0)
            .bind(serde_json::to_string(answer).map_err(Error::internal)?)
            .bind(answer.columns.error.is_some());
        let connection = &mut *self.connection.lock().await;
        self.checked(save.execute(connection).await).map(drop)
    }

    pub async fn drop_samples(&self, row: &RowKey) -> Result<()> {
        let delete = query("DELETE FROM samples WHERE row = ?").bind(&row.0);
        let connection = &mut *self.connection.lock().await;
        self.checked(delete.execute(connection).await).map(drop)
    }

    /// Those that came before the row was interrupted.
    pub async fn samples(&self, row: &RowKey) -> Result<Vec<(SampleKey, Sample)>> {
        let select =
            query_as("SELECT model, sampling, position, sample FROM samples WHERE row = ?");
        let connection = &mut *self.connection.lock().await;
        let found: Vec<(String, String, u32, String)> =
            self.checked(select.bind(&row.0).fetch_all(connection).await)?;
        let mut samples = Vec::new();
        for (model, sampling_key, index, sample) in found {
            let key = SampleKey {
                model: model.into(),
                sampling_key: sampling_key.into(),
                index: index as usize,
            };
            samples.push((key, serde_json::from_str(&sample).map_err(Error::internal)?));
        }
        Ok(samples)
    }

    pub fn samples_store(&self, row: &RowKey) -> Box<dyn SampleStore> {
        Box::new(RowSamples {
            progress: self.clone(),
            row: row.clone(),
        })
    }

    /// Notes the hash of an output that is written, or of settings that rows are answered under.
    pub async fn add_hash(&self, hash: &[u8]) -> Result<()> {
        let add = query("INSERT OR IGNORE INTO hashes VALUES (?)").bind(hash);
        let connection = &mut *self.connection.lock().await;
        self.checked(add.execute(connection).await).map(drop)
    }

    pub async fn has_hash(&self, hash: &[u8]) -> Result<bool> {
        let any = query_scalar("SELECT EXISTS (SELECT 1 FROM hashes WHERE hash = ?)").bind(hash);
        let connection = &mut *self.connection.lock().await;
        self.checked(any.fetch_one(connection).await)
    }

    pub async fn has_answers(&self) -> Result<bool> {
        let any = query_scalar("SELECT EXISTS (SELECT 1 FROM answers WHERE failure = 0)");
        let connection = &mut *self.connection.lock().await;
        self.checked(any.fetch_one(connection).await)
    }

    async fn run(&self, statement: &'static str) -> Result<()> {
        let connection = &mut *self.connection.lock().await;
        self.checked(query(statement).execute(connection).await)
            .map(drop)
    }

    fn checked<T>(&self, result: sqlx::Result<T>) -> Result<T> {
        result.map_err(|cause| unusable(&self.path, cause))
    }
}

struct RowSamples {
    progress: Progress,
    row: RowKey,
}

impl SampleStore for RowSamples {
    fn save<'a>(&'a self, key: &'a SampleKey, sample: &'a Sample) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let save = query("INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?)")
                .bind(&self.row.0)
                .bind(&*key.model)
                .bind(&*key.sampling_key)
                .bind(key.index as i64)
                .bind(serde_json::to_string(sample).map_err(Error::internal)?);
            let connection = &mut *self.progress.connection.lock().await;
            self.progress
                .checked(save.execute(connection).await)
                .map(drop)
        })
    }
}

fn unusable(path: &Path, cause: sqlx::Error) -> Error {
    let code = cause.as_database_error().and_then(|error| error.code());
    let error = match code.as_deref() {
        Some(SQLITE_BUSY) => Error::invalid("another batch is writing this output: let it end"),
        _ => Error::invalid(format!("cannot keep the batch's progress: {cause}")),
    };
    error.at(path.display())
}
