//! Lessons in a SQLite file, which several processes may share.
//!
//! A write is synced before it is acknowledged. Recall scans a cache of the vectors in memory, but
//! the file decides: each recall first reads the lessons that are new, and returns only those that
//! still exist.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, Executor, Result, Row, SqlitePool, query, query_as, query_scalar};
use tokio::sync::Mutex;

use super::embedding::EmbedderInfo;
use super::error::{DatabaseError, Outage};
use super::format::{FORMAT, known_format};
use super::lesson::{NewLesson, Recalled};
use super::vectors::{self, Vectors};

const MIGRATIONS: [&str; FORMAT] = [include_str!("migrations/sqlite_1.sql")];
const SQLITE_BUSY: &str = "5";

pub struct Sqlite {
    pool: SqlitePool,
    /// The cached vectors of each namespace that has been recalled from.
    namespaces: Mutex<HashMap<String, Arc<Mutex<Vectors>>>>,
}

impl Sqlite {
    pub async fn open(path: &Path) -> Result<Self, DatabaseError> {
        if let Some(folder) = path.parent() {
            tokio::fs::create_dir_all(folder)
                .await
                .map_err(Outage::NoFolder)?;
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

    /// Lets readers work beside a writer. SQLite does not wait for the lock that this switch needs,
    /// so the waiting is done here.
    async fn use_write_ahead_log(&self) -> Result<()> {
        loop {
            match self.pool.execute("PRAGMA journal_mode = WAL").await {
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
        let mut transaction = self.pool.begin_with("BEGIN IMMEDIATE").await?;
        // The format is read again under the lock, because another process may have come first.
        let found = query_scalar("PRAGMA user_version")
            .fetch_one(&mut *transaction)
            .await?;
        let applied = known_format(found)?;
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

    pub async fn embedder(&self) -> Result<Option<EmbedderInfo>> {
        let row = query_as("SELECT name, dimension FROM embedder")
            .fetch_optional(&self.pool)
            .await?;
        Ok(row.map(|(name, dimension)| EmbedderInfo { name, dimension }))
    }

    /// Records the embedder unless another came first, and returns the one that did.
    pub async fn adopt(&self, embedder: &EmbedderInfo) -> Result<EmbedderInfo> {
        query("INSERT INTO embedder VALUES (1, ?, ?) ON CONFLICT DO NOTHING")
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
        query_scalar("SELECT NOT EXISTS (SELECT 1 FROM lessons WHERE namespace = ?)")
            .bind(namespace)
            .fetch_one(&self.pool)
            .await
    }

    pub async fn insert(&self, lesson: &NewLesson<'_>) -> Result<()> {
        let sql = "INSERT INTO lessons (id, namespace, lesson, embedding) VALUES (?, ?, ?, ?) \
                   ON CONFLICT DO NOTHING";
        query(sql)
            .bind(lesson.id)
            .bind(lesson.namespace)
            .bind(lesson.text)
            .bind(vectors::encode(lesson.unit_vector))
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    pub async fn delete(&self, namespace: &str, id: &str) -> Result<bool> {
        // SQLite commits only after the last row has been read, so all rows are fetched.
        let deleted: Vec<i64> =
            query_scalar("DELETE FROM lessons WHERE namespace = ? AND id = ? RETURNING serial")
                .bind(namespace)
                .bind(id)
                .fetch_all(&self.pool)
                .await?;
        let Some(&serial) = deleted.last() else {
            return Ok(false);
        };
        let cache = self.namespaces.lock().await.get(namespace).cloned();
        if let Some(cache) = cache {
            cache.lock().await.remove(serial);
        }
        Ok(true)
    }

    pub async fn nearest(
        &self,
        namespace: &str,
        unit_vector: Vec<f32>,
        k: usize,
    ) -> Result<Vec<Recalled>> {
        if self.is_empty(namespace).await? {
            self.namespaces.lock().await.remove(namespace);
            return Ok(Vec::new());
        }
        let mut cache = self.cache_for(namespace).await.lock_owned().await;
        self.catch_up(namespace, &mut cache, unit_vector.len())
            .await?;
        let scan = tokio::task::spawn_blocking(move || (cache.rank(&unit_vector), cache));
        let (mut ranking, mut cache) = scan.await.map_err(std::io::Error::other)?;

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
                // Another process has deleted this lesson.
                None => cache.remove(next.serial),
            }
        }
        Ok(lessons)
    }

    async fn cache_for(&self, namespace: &str) -> Arc<Mutex<Vectors>> {
        let mut namespaces = self.namespaces.lock().await;
        namespaces.entry(namespace.into()).or_default().clone()
    }

    /// Adds the lessons that are newer than the cache. They are read in order, so if a recall is
    /// cancelled halfway, the next one carries on from there.
    async fn catch_up(&self, namespace: &str, cache: &mut Vectors, dimension: usize) -> Result<()> {
        let select = query(
            "SELECT serial, embedding FROM lessons WHERE namespace = ? AND serial > ? \
             ORDER BY serial",
        );
        let mut rows = select
            .bind(namespace)
            .bind(cache.newest())
            .fetch(&self.pool);
        while let Some(row) = rows.try_next().await? {
            let serial: i64 = row.try_get(0)?;
            let encoded: &[u8] = row.try_get(1)?;
            if encoded.len() != dimension * size_of::<f32>() {
                return Err(sqlx::Error::Decode(
                    format!("the vector of lesson number {serial} is damaged").into(),
                ));
            }
            cache.push(serial, encoded);
        }
        Ok(())
    }
}
