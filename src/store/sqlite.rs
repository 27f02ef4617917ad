//! A SQLite file, which several processes may share. A write is synced before it is acknowledged.

use std::path::Path;
use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, Executor, Result, SqlitePool, Transaction, query_scalar};

use super::error::{DatabaseError, Outage};
use super::format::{FORMAT, MIGRATIONS, known_format};
use super::lessons::VectorCache;

const SQLITE_BUSY: &str = "5";
const READERS: u32 = 4;

pub struct Sqlite {
    readers: SqlitePool,
    /// SQLite has one writer at a time. Writers queue for this one connection, in order, and so keep
    /// none from the readers.
    writer: SqlitePool,
    pub(super) vectors: VectorCache,
}

impl Sqlite {
    pub async fn open(path: &Path) -> Result<Self, DatabaseError> {
        if let Some(folder) = path.parent() {
            tokio::fs::create_dir_all(folder)
                .await
                .map_err(Outage::NoFolder)?;
        }
        unlock_side_files(path).await;
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .synchronous(SqliteSynchronous::Full)
            .row_buffer_size(1024);
        let pool = SqlitePoolOptions::new().test_before_acquire(false);
        let writer = pool.clone().max_connections(1);
        let database = Self {
            writer: writer.connect_with(options.clone()).await?,
            readers: pool.max_connections(READERS).connect_lazy_with(options),
            vectors: VectorCache::default(),
        };
        if let Err(error) = database.bring_up_to_date().await {
            database.close().await;
            return Err(error);
        }
        Ok(database)
    }

    pub fn reader(&self) -> &SqlitePool {
        &self.readers
    }

    pub fn writer(&self) -> &SqlitePool {
        &self.writer
    }

    /// A transaction that writes.
    pub async fn begin(&self) -> Result<Transaction<'static, sqlx::Sqlite>> {
        self.writer.begin_with("BEGIN IMMEDIATE").await
    }

    pub async fn format(&self) -> Result<i32> {
        query_scalar("PRAGMA user_version")
            .fetch_one(&self.readers)
            .await
    }

    pub async fn close(&self) {
        self.readers.close().await;
        // The last connection to close does this too, but another process may still have one.
        let _ = self.writer.execute("PRAGMA wal_checkpoint(PASSIVE)").await;
        self.writer.close().await;
    }

    async fn bring_up_to_date(&self) -> Result<(), DatabaseError> {
        if known_format(self.format().await?)? < FORMAT {
            self.use_write_ahead_log().await?;
            self.migrate().await?;
        }
        Ok(())
    }

    /// Lets readers work beside a writer. SQLite does not wait for the lock that this switch needs,
    /// so the waiting is done here.
    async fn use_write_ahead_log(&self) -> Result<()> {
        loop {
            match self.writer.execute("PRAGMA journal_mode = WAL").await {
                Err(sqlx::Error::Database(error))
                    if error.code().as_deref() == Some(SQLITE_BUSY) =>
                {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                Err(error) => return Err(error),
                Ok(_) => return Ok(()),
            }
        }
    }

    async fn migrate(&self) -> Result<(), DatabaseError> {
        let mut transaction = self.begin().await?;
        // The format is read again under the lock, because another process may have come first.
        let found = query_scalar("PRAGMA user_version")
            .fetch_one(&mut *transaction)
            .await?;
        let applied = known_format(found)?;
        for migration in &MIGRATIONS[applied..] {
            for sql in [migration.sqlite, migration.both] {
                transaction.execute(sql).await?;
            }
        }
        transaction
            .execute(AssertSqlSafe(format!("PRAGMA user_version = {FORMAT}")))
            .await?;
        Ok(transaction.commit().await?)
    }
}

/// SQLite gives its log and that log's index the permissions of the database, and leaves them behind
/// if those were read-only. Whoever mends the database's is not likely to know of them.
async fn unlock_side_files(path: &Path) {
    let permissions = match tokio::fs::metadata(path).await {
        Ok(database) if !database.permissions().readonly() => database.permissions(),
        _ => return,
    };
    for suffix in ["-wal", "-shm"] {
        let mut name = path.as_os_str().to_owned();
        name.push(suffix);
        let side_file = tokio::fs::metadata(&name).await;
        if side_file.is_ok_and(|file| file.permissions().readonly()) {
            // If this fails, the write that needs it reports the cause.
            let _ = tokio::fs::set_permissions(&name, permissions.clone()).await;
        }
    }
}
