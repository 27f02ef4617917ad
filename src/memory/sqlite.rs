//! Lessons in a SQLite file, which several processes may share.
//!
//! A write is synced before it is acknowledged. Recall scans a copy of the vectors in memory, but the file decides:
//! each recall first reads the lessons that are new, and returns only those that still exist.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, Executor, Result, Row, SqlitePool, query, query_as, query_scalar};
use tokio::sync::Mutex;

use super::vectors::{self, Vectors};
use super::{Embedder, FORMAT, Lesson, Recalled, StoreError, known_format};

const MIGRATIONS: [&str; FORMAT] = [include_str!("migrations/sqlite_1.sql")];
const SQLITE_BUSY: &str = "5";

pub struct Sqlite {
    pool: SqlitePool,
    namespaces: Mutex<HashMap<String, Arc<Mutex<Vectors>>>>,
}

impl Sqlite {
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        if let Some(folder) = path.parent() {
            let created = tokio::fs::create_dir_all(folder).await;
            created.map_err(|error| {
                StoreError::Unavailable(format!("cannot create its folder: {error}"))
            })?;
        }
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .synchronous(SqliteSynchronous::Full)
            .row_buffer_size(1024);
        let pool = SqlitePoolOptions::new()
            .max_connections(4)
            .test_before_acquire(false)
            .connect_with(options)
            .await?;
        let database = Self {
            pool,
            namespaces: Mutex::default(),
        };
        if known_format(database.format().await?)? < FORMAT {
            database.use_write_ahead_log().await?;
            database.migrate().await?;
        }
        Ok(database)
    }

    /// Lets readers work beside a writer. SQLite does not wait for the lock that this switch needs.
    async fn use_write_ahead_log(&self) -> Result<()> {
        loop {
            match self.pool.execute("PRAGMA journal_mode = WAL").await {
                Err(sqlx::Error::Database(error))
                    if error.code().as_deref() == Some(SQLITE_BUSY) =>
                {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                outcome => return outcome.map(drop),
            }
        }
    }

    async fn migrate(&self) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        // Read again under the lock: another process may have come first.
        let applied = known_format(
            query_scalar("PRAGMA user_version")
                .fetch_one(&mut *transaction)
                .await?,
        )?;
        for &migration in &MIGRATIONS[applied..] {
            transaction.execute(migration).await?;
        }
        transaction
            .execute(AssertSqlSafe(format!("PRAGMA user_version = {FORMAT}")))
            .await?;
        Ok(transaction.commit().await?)
    }

    pub async fn format(&self) -> Result<i32> {
        query_scalar("PRAGMA user_version")
            .fetch_one(&self.pool)
            .await
    }

    pub async fn embedder(&self) -> Result<Option<Embedder>> {
        let row = query_as("SELECT name, dimension FROM embedder")
            .fetch_optional(&self.pool)
            .await?;
        Ok(row.map(|(name, dimension)| Embedder { name, dimension }))
    }

    /// Records the embedder unless another came first, and returns the one that did.
    pub async fn adopt(&self, embedder: &Embedder) -> Result<Embedder> {
        let insert = query("INSERT INTO embedder VALUES (1, ?, ?) ON CONFLICT DO NOTHING");
        insert
            .bind(&embedder.name)
            .bind(embedder.dimension)
            .execute(&self.pool)
            .await?;
        self.embedder().await?.ok_or(sqlx::Error::RowNotFound)
    }

    pub async fn count(&self) -> Result<i64> {
        query_scalar("SELECT count(*) FROM lessons")
            .fetch_one(&self.pool)
            .await
    }

    pub async fn is_empty(&self, namespace: &str) -> Result<bool> {
        let select = query_scalar("SELECT NOT EXISTS (SELECT 1 FROM lessons WHERE namespace = ?)");
        select.bind(namespace).fetch_one(&self.pool).await
    }

    pub async fn insert(&self, lesson: &Lesson<'_>) -> Result<()> {
        query("INSERT INTO lessons (id, namespace, lesson, embedding) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING")
            .bind(lesson.id)
            .bind(lesson.namespace)
            .bind(lesson.text)
            .bind(vectors::encode(lesson.unit))
            .execute(&self.pool)
            .await
            .map(drop)
    }

    pub async fn delete(&self, namespace: &str, id: &str) -> Result<bool> {
        let delete =
            query_scalar("DELETE FROM lessons WHERE namespace = ? AND id = ? RETURNING serial");
        // The commit comes after the last row, so read them all.
        let Some(serial) = delete
            .bind(namespace)
            .bind(id)
            .fetch_all(&self.pool)
            .await?
            .pop()
        else {
            return Ok(false);
        };
        let copy = self.namespaces.lock().await.get(namespace).cloned();
        if let Some(copy) = copy {
            copy.lock().await.remove(serial);
        }
        Ok(true)
    }

    pub async fn nearest(
        &self,
        namespace: &str,
        unit: Vec<f32>,
        k: usize,
    ) -> Result<Vec<Recalled>> {
        if self.is_empty(namespace).await? {
            self.namespaces.lock().await.remove(namespace);
            return Ok(Vec::new());
        }
        let copy = self
            .namespaces
            .lock()
            .await
            .entry(namespace.into())
            .or_default()
            .clone();
        let mut copy = copy.lock_owned().await;
        self.catch_up(namespace, &mut copy, unit.len()).await?;
        let scan = tokio::task::spawn_blocking(move || (copy.rank(&unit), copy));
        let (mut ranking, mut copy) = scan.await.map_err(std::io::Error::other)?;

        let mut lessons = Vec::new();
        while lessons.len() < k
            && let Some(next) = ranking.pop()
        {
            let select = query_as("SELECT id, lesson FROM lessons WHERE serial = ?");
            match select.bind(next.serial).fetch_optional(&self.pool).await? {
                Some((id, lesson)) => lessons.push(Recalled {
                    id,
                    lesson,
                    score: next.score(),
                }),
                None => copy.remove(next.serial),
            }
        }
        Ok(lessons)
    }

    /// Copies in order, so a recall that is cancelled halfway leaves a copy that the next one completes.
    async fn catch_up(&self, namespace: &str, copy: &mut Vectors, dimension: usize) -> Result<()> {
        let select = query(
            "SELECT serial, embedding FROM lessons WHERE namespace = ? AND serial > ? ORDER BY serial",
        );
        let mut rows = select.bind(namespace).bind(copy.newest()).fetch(&self.pool);
        while let Some(row) = rows.try_next().await? {
            let (serial, encoded): (i64, &[u8]) = (row.try_get(0)?, row.try_get(1)?);
            if encoded.len() != dimension * size_of::<f32>() {
                return Err(sqlx::Error::Decode(
                    format!("the vector of lesson number {serial} is damaged").into(),
                ));
            }
            copy.push(serial, encoded);
        }
        Ok(())
    }
}
