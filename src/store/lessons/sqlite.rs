//! Lessons in SQLite.
//!
//! Recall scans a cache of the vectors in memory, but the file decides: each recall first reads the
//! lessons that are new, and returns only those that still exist.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::TryStreamExt;
use sqlx::{Result, Row, query, query_as, query_scalar};
use tokio::sync::Mutex;

use super::embedding::EmbedderInfo;
use super::lesson::{Listed, Namespace, NewLesson, Recalled};
use super::vectors::{self, Vectors};
use crate::store::page::Cursor;
use crate::store::sqlite::Sqlite;

/// The vectors of each namespace that has been recalled from.
#[derive(Default)]
pub struct VectorCache(Mutex<HashMap<CacheKey, Arc<Mutex<Vectors>>>>);

type CacheKey = [String; 2];

fn cache_key(namespace: Namespace) -> CacheKey {
    [namespace.owner.into(), namespace.name.into()]
}

impl Sqlite {
    pub async fn embedder(&self) -> Result<Option<EmbedderInfo>> {
        let row = query_as("SELECT name, dimension FROM embedder")
            .fetch_optional(self.reader())
            .await?;
        Ok(row.map(|(name, dimension)| EmbedderInfo { name, dimension }))
    }

    /// Records the embedder unless another came first, and returns the one that did.
    pub async fn adopt(&self, embedder: &EmbedderInfo) -> Result<EmbedderInfo> {
        query("INSERT INTO embedder VALUES (1, ?, ?) ON CONFLICT DO NOTHING")
            .bind(&embedder.name)
            .bind(embedder.dimension)
            .execute(self.writer())
            .await?;
        self.embedder().await?.ok_or(sqlx::Error::RowNotFound)
    }

    pub async fn count(&self) -> Result<i64> {
        query_scalar("SELECT count(*) FROM lessons")
            .fetch_one(self.reader())
            .await
    }

    pub async fn is_empty(&self, namespace: Namespace<'_>) -> Result<bool> {
        query_scalar("SELECT NOT EXISTS (SELECT 1 FROM lessons WHERE namespace = ? AND owner = ?)")
            .bind(namespace.name)
            .bind(namespace.owner)
            .fetch_one(self.reader())
            .await
    }

    pub async fn insert(&self, lesson: &NewLesson<'_>) -> Result<()> {
        let sql = "INSERT INTO lessons (id, namespace, owner, lesson, embedding) \
                   VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        query(sql)
            .bind(lesson.id)
            .bind(lesson.namespace.name)
            .bind(lesson.namespace.owner)
            .bind(lesson.text)
            .bind(vectors::encode(lesson.unit_vector))
            .execute(self.writer())
            .await?;
        Ok(())
    }

    pub async fn list(
        &self,
        namespace: Namespace<'_>,
        after: &Cursor,
        most: i64,
    ) -> Result<Vec<Listed>> {
        let sql = "SELECT id, lesson, serial FROM lessons \
                   WHERE namespace = ? AND owner = ? AND serial < ? ORDER BY serial DESC LIMIT ?";
        let rows = query_as(sql)
            .bind(namespace.name)
            .bind(namespace.owner)
            .bind(after.position)
            .bind(most)
            .fetch_all(self.reader())
            .await?;
        let listed = rows.into_iter().map(|(id, lesson, position)| Listed {
            id,
            lesson,
            position,
        });
        Ok(listed.collect())
    }

    pub async fn delete(&self, namespace: Namespace<'_>, id: &str) -> Result<bool> {
        let sql =
            "DELETE FROM lessons WHERE namespace = ? AND owner = ? AND id = ? RETURNING serial";
        // SQLite commits only after the last row has been read, so all rows are fetched.
        let deleted: Vec<i64> = query_scalar(sql)
            .bind(namespace.name)
            .bind(namespace.owner)
            .bind(id)
            .fetch_all(self.writer())
            .await?;
        let Some(&serial) = deleted.last() else {
            return Ok(false);
        };
        let cache = self
            .vectors
            .0
            .lock()
            .await
            .get(&cache_key(namespace))
            .cloned();
        if let Some(cache) = cache {
            cache.lock().await.remove(serial);
        }
        Ok(true)
    }

    pub async fn nearest(
        &self,
        namespace: Namespace<'_>,
        unit_vector: Vec<f32>,
        k: usize,
    ) -> Result<Vec<Recalled>> {
        if self.is_empty(namespace).await? {
            self.vectors.0.lock().await.remove(&cache_key(namespace));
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
            match select
                .bind(next.serial)
                .fetch_optional(self.reader())
                .await?
            {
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

    async fn cache_for(&self, namespace: Namespace<'_>) -> Arc<Mutex<Vectors>> {
        let mut namespaces = self.vectors.0.lock().await;
        namespaces.entry(cache_key(namespace)).or_default().clone()
    }

    /// Adds the lessons that are newer than the cache. They are read in order, so if a recall is
    /// cancelled halfway, the next one carries on from there.
    async fn catch_up(
        &self,
        namespace: Namespace<'_>,
        cache: &mut Vectors,
        dimension: usize,
    ) -> Result<()> {
        let select = query(
            "SELECT serial, embedding FROM lessons WHERE namespace = ? AND owner = ? \
             AND serial > ? ORDER BY serial",
        );
        let mut rows = select
            .bind(namespace.name)
            .bind(namespace.owner)
            .bind(cache.newest())
            .fetch(self.reader());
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
