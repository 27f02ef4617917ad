//! A PostgreSQL database, for replicas. The process keeps nothing but connections.

use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{Connection, Executor, PgConnection, PgPool, Result, Transaction, query, query_scalar};
use tokio::sync::OnceCell;

use super::error::{DatabaseError, Incompatibility, Outage};
use super::format::{MIGRATIONS, known_format};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// An advisory lock's key. Any number does, if every version uses the same.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"thinktwi");
/// A replica that vanishes in a transaction must not keep its locks from the others.
const BEGIN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'";

pub struct Postgres {
    pool: PgPool,
    /// Set once the tables that need pgvector are known to be there.
    pub(super) has_lessons: OnceCell<()>,
}

impl Postgres {
    pub async fn open(options: &PgConnectOptions) -> Result<Self, DatabaseError> {
        // The first connection bypasses the pool, which would retry a refused connection and then
        // report only a timeout.
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, PgConnection::connect_with(options));
        let mut connection = connecting.await.map_err(|_| Outage::NoConnection)??;
        migrate(&mut connection).await?;
        connection.close().await?;
        // The pool tests a connection before it lends it, so it survives a database restart.
        Ok(Self {
            pool: PgPoolOptions::new()
                .acquire_timeout(CONNECT_TIMEOUT)
                .connect_lazy_with(options.clone()),
            has_lessons: OnceCell::new(),
        })
    }

    pub async fn format(&self) -> Result<i32> {
        query_scalar("SELECT version FROM thinktwice_format")
            .fetch_one(&self.pool)
            .await
    }

    pub fn reader(&self) -> &PgPool {
        &self.pool
    }

    pub fn writer(&self) -> &PgPool {
        &self.pool
    }

    /// A transaction that writes.
    pub async fn begin(&self) -> Result<Transaction<'static, sqlx::Postgres>> {
        self.pool.begin_with(BEGIN).await
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

async fn migrate(connection: &mut PgConnection) -> Result<(), DatabaseError> {
    let mut transaction = connection.begin_with(BEGIN).await?;
    lock_schema(&mut transaction).await?;
    let mut applied = 0;
    if has_table(&mut transaction, "thinktwice_format").await? {
        let found = query_scalar("SELECT version FROM thinktwice_format");
        applied = known_format(found.fetch_one(&mut *transaction).await?)?;
    }
    for migration in &MIGRATIONS[applied..] {
        let next_format = "UPDATE thinktwice_format SET version = version + 1";
        for sql in [migration.postgres, migration.both, next_format] {
            let done = transaction.execute(sql).await;
            done.map_err(|error| lacking(error, |cause| Incompatibility::CannotSetUp { cause }))?;
        }
    }
    Ok(transaction.commit().await?)
}

/// Waits until no other replica is making tables. It holds until the transaction ends.
pub async fn lock_schema(connection: &mut PgConnection) -> Result<()> {
    let lock = query("SELECT pg_advisory_xact_lock($1)").bind(MIGRATION_LOCK);
    lock.execute(connection).await.map(drop)
}

pub async fn has_table(connection: &mut PgConnection, name: &str) -> Result<bool> {
    // This reads the catalogue itself, which shows what the last holder of the lock created. The
    // connection's cache of the catalogue may not.
    let sql = "SELECT EXISTS (SELECT FROM pg_class \
               WHERE relname = $1 AND pg_table_is_visible(oid))";
    query_scalar(sql).bind(name).fetch_one(connection).await
}

/// `refusal` with the database's words, if `error` is for want of a right or an extension.
pub fn lacking(error: sqlx::Error, refusal: fn(String) -> Incompatibility) -> DatabaseError {
    const INSUFFICIENT_PRIVILEGE: &str = "42501";
    // A missing extension gives one of these two, depending on the version of PostgreSQL.
    const FEATURE_NOT_SUPPORTED: &str = "0A000";
    const UNDEFINED_FILE: &str = "58P01";
    if let Some(cause) = error.as_database_error()
        && let Some(INSUFFICIENT_PRIVILEGE | FEATURE_NOT_SUPPORTED | UNDEFINED_FILE) =
            cause.code().as_deref()
    {
        return refusal(cause.message().to_owned()).into();
    }
    error.into()
}
