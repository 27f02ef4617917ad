//! Lessons in PostgreSQL with pgvector.
//!
//! A small namespace is scanned exactly, and a large one is searched through an HNSW index. When
//! the index finds too few lessons of the namespace, the exact scan takes over.

use pgvector::Vector;
use sqlx::{AssertSqlSafe, Executor, PgConnection, Result, query, query_as, query_scalar};

use super::embedding::EmbedderInfo;
use super::lesson::{Listed, Namespace, NewLesson, Recalled};
use crate::store::error::{DatabaseError, Incompatibility};
use crate::store::page::Cursor;
use crate::store::postgres::{Postgres, has_table, lacking, lock_schema};

const TABLES: &str = include_str!("../migrations/postgres_lessons.sql");
/// The most dimensions that an HNSW index takes, at half precision.
const MAX_INDEXED_DIMENSION: usize = 4000;
/// Up to this many lessons, an exact scan takes about as long as the index.
pub const MAX_SCANNED_LESSONS: i64 = 5000;

impl Postgres {
    /// Not a migration, since the rest of the store must work without pgvector.
    pub async fn set_up_lessons(&self) -> Result<(), DatabaseError> {
        let set_up = self.has_lessons.get_or_try_init(|| self.make_tables());
        set_up.await.copied()
    }

    async fn make_tables(&self) -> Result<(), DatabaseError> {
        let no_pgvector = |cause| Incompatibility::NoPgvector { cause };
        let mut transaction = self.begin().await?;
        lock_schema(&mut transaction).await?;
        if !has_table(&mut transaction, "thinktwice_lessons").await? {
            let made = transaction.execute(TABLES).await;
            made.map_err(|error| lacking(error, no_pgvector))?;
        }
        if !has_recent_pgvector(&mut transaction).await? {
            let cause = "its pgvector is older: run ALTER EXTENSION vector UPDATE after installing";
            return Err(no_pgvector(cause.into()).into());
        }
        Ok(transaction.commit().await?)
    }

    pub async fn embedder(&self) -> Result<Option<EmbedderInfo>> {
        let row = query_as("SELECT name, dimension FROM thinktwice_embedder")
            .fetch_optional(self.reader())
            .await?;
        Ok(row.map(|(name, dimension)| EmbedderInfo { name, dimension }))
    }

    /// Records the embedder and makes its index, unless another came first. Returns the embedder
    /// that the database then holds.
    pub async fn adopt(&self, embedder: &EmbedderInfo) -> Result<EmbedderInfo> {
        let EmbedderInfo { name, dimension } = embedder;
        let mut transaction = self.begin().await?;
        let sql = "INSERT INTO thinktwice_embedder (name, dimension) VALUES ($1, $2) \
                   ON CONFLICT DO NOTHING";
        let inserted = query(sql)
            .bind(name)
            .bind(dimension)
            .execute(&mut *transaction)
            .await?;
        let came_first = inserted.rows_affected() == 1;
        if came_first && *dimension <= MAX_INDEXED_DIMENSION as i64 {
            let index = format!(
                "CREATE INDEX thinktwice_lessons_by_embedding ON thinktwice_lessons
                 USING hnsw ((embedding::halfvec({dimension})) halfvec_ip_ops)"
            );
            transaction.execute(AssertSqlSafe(index)).await?;
        }
        transaction.commit().await?;
        self.embedder().await?.ok_or(sqlx::Error::RowNotFound)
    }

    pub async fn count(&self) -> Result<i64> {
        query_scalar("SELECT count(*) FROM thinktwice_lessons")
            .fetch_one(self.reader())
            .await
    }

    pub async fn is_empty(&self, namespace: Namespace<'_>) -> Result<bool> {
        Ok(!self.holds_more_than(0, namespace).await?)
    }

    async fn holds_more_than(&self, count: i64, namespace: Namespace<'_>) -> Result<bool> {
        let select = query_scalar(
            "SELECT EXISTS (SELECT FROM thinktwice_lessons \
             WHERE namespace = $1 AND owner = $3 OFFSET $2)",
        );
        // The query is planned afresh each time. A cached plan that suits a large namespace would
        // read the whole table to find a small one.
        select
            .bind(namespace.name.as_bytes())
            .bind(count)
            .bind(namespace.owner)
            .persistent(false)
            .fetch_one(self.reader())
            .await
    }

    pub async fn insert(&self, lesson: &NewLesson<'_>) -> Result<()> {
        query(
            "INSERT INTO thinktwice_lessons (id, namespace, lesson, embedding, owner) \
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT DO NOTHING",
        )
        .bind(lesson.id)
        .bind(lesson.namespace.name.as_bytes())
        .bind(lesson.text.as_bytes())
        .bind(Vector::from(lesson.unit_vector.to_vec()))
        .bind(lesson.namespace.owner)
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
        let sql = "SELECT id, lesson, micros FROM thinktwice_lessons,
                       CAST(extract(epoch FROM created_at) * 1000000 AS bigint) AS micros
                   WHERE namespace = $1 AND owner = $2 AND (micros, id) < ($3, $4)
                   ORDER BY micros DESC, id DESC LIMIT $5";
        let rows: Vec<(String, Vec<u8>, i64)> = query_as(sql)
            .bind(namespace.name.as_bytes())
            .bind(namespace.owner)
            .bind(after.position)
            .bind(&after.id)
            .bind(most)
            .fetch_all(self.reader())
            .await?;
        let listed = rows.into_iter().map(|(id, lesson, position)| Listed {
            id,
            lesson: String::from_utf8_lossy(&lesson).into_owned(),
            position,
        });
        Ok(listed.collect())
    }

    pub async fn delete(&self, namespace: Namespace<'_>, id: &str) -> Result<bool> {
        let sql = "DELETE FROM thinktwice_lessons WHERE namespace = $1 AND id = $2 AND owner = $3";
        let deleted = query(sql)
            .bind(namespace.name.as_bytes())
            .bind(id)
            .bind(namespace.owner)
            .execute(self.writer())
            .await?;
        Ok(deleted.rows_affected() > 0)
    }

    /// The `k` nearest lessons, in no particular order.
    pub async fn nearest(
        &self,
        namespace: Namespace<'_>,
        unit_vector: Vec<f32>,
        k: usize,
    ) -> Result<Vec<Recalled>> {
        let dimension = unit_vector.len();
        let search = Search {
            namespace,
            unit_vector: Vector::from(unit_vector),
            k,
        };
        if dimension <= MAX_INDEXED_DIMENSION
            && self.holds_more_than(MAX_SCANNED_LESSONS, namespace).await?
        {
            let lessons = self.search_index(&search, dimension).await?;
            if lessons.len() == k {
                return Ok(lessons);
            }
        }
        let mut connection = self.reader().acquire().await?;
        search.ordered_by("embedding <#> $2", &mut connection).await
    }

    async fn search_index(&self, search: &Search<'_>, dimension: usize) -> Result<Vec<Recalled>> {
        // The index covers all namespaces, so an iterative scan is needed: it goes on until enough
        // rows pass the filter. With sorting off, the planner uses the index even when its
        // statistics are stale.
        let begin = "BEGIN; SET LOCAL hnsw.iterative_scan = relaxed_order; \
                     SET LOCAL hnsw.ef_search = 200; SET LOCAL enable_sort = off";
        let mut transaction = self.reader().begin_with(begin).await?;
        let distance = format!("embedding::halfvec({dimension}) <#> $2::halfvec({dimension})");
        let lessons = search.ordered_by(&distance, &mut transaction).await?;
        transaction.commit().await?;
        Ok(lessons)
    }
}

struct Search<'a> {
    namespace: Namespace<'a>,
    unit_vector: Vector,
    k: usize,
}

impl Search<'_> {
    /// `distance` is an SQL expression, in which `$2` is the query's vector.
    async fn ordered_by(
        &self,
        distance: &str,
        connection: &mut PgConnection,
    ) -> Result<Vec<Recalled>> {
        // `<#>` is the dot product, negated.
        let select = format!(
            "SELECT id, lesson, -(embedding <#> $2) FROM thinktwice_lessons
             WHERE namespace = $1 AND owner = $4 ORDER BY {distance} LIMIT $3"
        );
        let rows: Vec<(String, Vec<u8>, f64)> = query_as(AssertSqlSafe(select))
            .bind(self.namespace.name.as_bytes())
            .bind(&self.unit_vector)
            .bind(i64::try_from(self.k).unwrap_or(i64::MAX))
            .bind(self.namespace.owner)
            .persistent(false)
            .fetch_all(connection)
            .await?;
        let recalled = rows.into_iter().map(|(id, lesson, score)| Recalled {
            id,
            lesson: String::from_utf8_lossy(&lesson).into_owned(),
            score,
        });
        Ok(recalled.collect())
    }
}

/// Iterative index scans came with pgvector 0.8.
async fn has_recent_pgvector(connection: &mut PgConnection) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'vector' \
               AND string_to_array(extversion, '.')::int[] >= '{0,8}')";
    query_scalar(sql).fetch_one(connection).await
}
