//! Lessons in PostgreSQL with pgvector, for replicas. The process keeps nothing but connections.
//!
//! A small namespace is scanned exactly, and a large one is searched through an HNSW index. When
//! the index finds too few lessons of the namespace, the exact scan takes over.

use std::time::Duration;

use pgvector::Vector;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{
    AssertSqlSafe, Connection, Executor, PgConnection, PgPool, Result, query, query_as,
    query_scalar,
};

use super::embedding::EmbedderInfo;
use super::error::{DatabaseError, Incompatibility, Outage};
use super::format::{FORMAT, known_format};
use super::lesson::{NewLesson, Recalled};

const MIGRATIONS: [&str; FORMAT] = [include_str!("migrations/postgres_1.sql")];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// An advisory lock's key. Any number does, if every version uses the same.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"thinktwi");
/// The most dimensions that an HNSW index takes, at half precision.
const MAX_INDEXED_DIMENSION: usize = 4000;
/// Up to this many lessons, an exact scan takes about as long as the index.
pub const MAX_SCANNED_LESSONS: i64 = 5000;

pub struct Postgres {
    pool: PgPool,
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
        })
    }

    pub async fn format(&self) -> Result<i32> {
        query_scalar("SELECT version FROM thinktwice_format")
            .fetch_one(&self.pool)
            .await
    }

    pub async fn embedder(&self) -> Result<Option<EmbedderInfo>> {
        let row = query_as("SELECT name, dimension FROM thinktwice_embedder")
            .fetch_optional(&self.pool)
            .await?;
        Ok(row.map(|(name, dimension)| EmbedderInfo { name, dimension }))
    }

    /// Records the embedder and makes its index, unless another came first. Returns the embedder
    /// that the database then holds.
    pub async fn adopt(&self, embedder: &EmbedderInfo) -> Result<EmbedderInfo> {
        let EmbedderInfo { name, dimension } = embedder;
        let mut transaction = self.pool.begin().await?;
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
            .fetch_one(&self.pool)
            .await
    }

    pub async fn is_empty(&self, namespace: &str) -> Result<bool> {
        Ok(!self.holds_more_than(0, namespace).await?)
    }

    async fn holds_more_than(&self, count: i64, namespace: &str) -> Result<bool> {
        let select = query_scalar(
            "SELECT EXISTS (SELECT FROM thinktwice_lessons WHERE namespace = $1 OFFSET $2)",
        );
        // The query is planned afresh each time. A cached plan that suits a large namespace would
        // read the whole table to find a small one.
        select
            .bind(namespace.as_bytes())
            .bind(count)
            .persistent(false)
            .fetch_one(&self.pool)
            .await
    }

    pub async fn insert(&self, lesson: &NewLesson<'_>) -> Result<()> {
        query(
            "INSERT INTO thinktwice_lessons (id, namespace, lesson, embedding) \
             VALUES ($1, $2, $3, $4)
             ON CONFLICT DO NOTHING",
        )
        .bind(lesson.id)
        .bind(lesson.namespace.as_bytes())
        .bind(lesson.text.as_bytes())
        .bind(Vector::from(lesson.unit_vector.to_vec()))
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn delete(&self, namespace: &str, id: &str) -> Result<bool> {
        let deleted = query("DELETE FROM thinktwice_lessons WHERE namespace = $1 AND id = $2")
            .bind(namespace.as_bytes())
            .bind(id)
            .execute(&self.pool)
            .await?;
        Ok(deleted.rows_affected() > 0)
    }

    /// The `k` nearest lessons, in no particular order.
    pub async fn nearest(
        &self,
        namespace: &str,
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
        let mut connection = self.pool.acquire().await?;
        search.ordered_by("embedding <#> $2", &mut connection).await
    }

    async fn search_index(&self, search: &Search<'_>, dimension: usize) -> Result<Vec<Recalled>> {
        // The index covers all namespaces, so an iterative scan is needed: it goes on until enough
        // rows pass the filter. With sorting off, the planner uses the index even when its
        // statistics are stale.
        let begin = "BEGIN; SET LOCAL hnsw.iterative_scan = relaxed_order; \
                     SET LOCAL hnsw.ef_search = 200; SET LOCAL enable_sort = off";
        let mut transaction = self.pool.begin_with(begin).await?;
        let distance = format!("embedding::halfvec({dimension}) <#> $2::halfvec({dimension})");
        let lessons = search.ordered_by(&distance, &mut transaction).await?;
        transaction.commit().await?;
        Ok(lessons)
    }
}

struct Search<'a> {
    namespace: &'a str,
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
             WHERE namespace = $1 ORDER BY {distance} LIMIT $3"
        );
        let rows: Vec<(String, Vec<u8>, f64)> = query_as(AssertSqlSafe(select))
            .bind(self.namespace.as_bytes())
            .bind(&self.unit_vector)
            .bind(i64::try_from(self.k).unwrap_or(i64::MAX))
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

async fn migrate(connection: &mut PgConnection) -> Result<(), DatabaseError> {
    let mut transaction = connection
        .begin_with("BEGIN ISOLATION LEVEL READ COMMITTED")
        .await?;
    query("SELECT pg_advisory_xact_lock($1)")
        .bind(MIGRATION_LOCK)
        .execute(&mut *transaction)
        .await?;
    let applied = known_format(stored_format(&mut transaction).await?)?;
    for &migration in &MIGRATIONS[applied..] {
        transaction
            .execute(migration)
            .await
            .map_err(migration_error)?;
        transaction
            .execute("UPDATE thinktwice_format SET version = version + 1")
            .await?;
    }
    if !has_recent_pgvector(&mut transaction).await? {
        return Err(Incompatibility::OldPgvector.into());
    }
    Ok(transaction.commit().await?)
}

/// The database's format, which is 0 before the first migration.
async fn stored_format(connection: &mut PgConnection) -> Result<i32> {
    // This reads the catalogue itself, which shows what the last holder of the lock created. The
    // connection's cache of the catalogue may not.
    let sql = "SELECT EXISTS (SELECT FROM pg_class \
               WHERE relname = 'thinktwice_format' AND pg_table_is_visible(oid))";
    let table_exists: bool = query_scalar(sql).fetch_one(&mut *connection).await?;
    if !table_exists {
        return Ok(0);
    }
    query_scalar("SELECT version FROM thinktwice_format")
        .fetch_one(connection)
        .await
}

/// Iterative index scans came with pgvector 0.8.
async fn has_recent_pgvector(connection: &mut PgConnection) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT FROM pg_extension WHERE extname = 'vector' \
               AND string_to_array(extversion, '.')::int[] >= '{0,8}')";
    query_scalar(sql).fetch_one(connection).await
}

fn migration_error(error: sqlx::Error) -> DatabaseError {
    const INSUFFICIENT_PRIVILEGE: &str = "42501";
    // A missing extension gives one of these two, depending on the version of PostgreSQL.
    const FEATURE_NOT_SUPPORTED: &str = "0A000";
    const UNDEFINED_FILE: &str = "58P01";
    if let Some(cause) = error.as_database_error()
        && let Some(INSUFFICIENT_PRIVILEGE | FEATURE_NOT_SUPPORTED | UNDEFINED_FILE) =
            cause.code().as_deref()
    {
        let cause = cause.message().to_owned();
        return Incompatibility::CannotSetUp { cause }.into();
    }
    error.into()
}
