//! Lessons in PostgreSQL with pgvector, for replicas. Nothing is kept in the process but connections.
//!
//! A small namespace is scanned exactly and a large one through an HNSW index. The index never shortens an answer:
//! when it finds too few lessons of the namespace, the scan takes over.

use std::time::Duration;

use pgvector::Vector;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{
    AssertSqlSafe, Connection, Executor, PgConnection, PgPool, Result, query, query_as,
    query_scalar,
};

use super::{Embedder, FORMAT, Lesson, Recalled, StoreError, known_format};

const MIGRATIONS: [&str; FORMAT] = [include_str!("migrations/postgres_1.sql")];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// An advisory lock's key. Any number does, if every version uses the same.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"thinktwi");
/// The most that HNSW takes, at half precision.
const MAX_INDEXED_DIMENSION: usize = 4000;
/// Up to this many lessons, an exact scan takes about as long as the index.
pub const MAX_SCANNED_LESSONS: i64 = 5000;

pub struct Postgres {
    pool: PgPool,
}

impl Postgres {
    pub async fn open(options: &PgConnectOptions) -> Result<Self, StoreError> {
        // Not through the pool, which retries a refused connection and then reports only a timeout.
        let connecting = tokio::time::timeout(CONNECT_TIMEOUT, PgConnection::connect_with(options));
        let mut connection = connecting.await.map_err(|_| sqlx::Error::PoolTimedOut)??;
        migrate(&mut connection).await?;
        connection.close().await?;
        // The pool tests a connection before it lends it, so it outlives a restart of the database.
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

    pub async fn embedder(&self) -> Result<Option<Embedder>> {
        let row = query_as("SELECT name, dimension FROM thinktwice_embedder")
            .fetch_optional(&self.pool)
            .await?;
        Ok(row.map(|(name, dimension)| Embedder { name, dimension }))
    }

    /// Records the embedder and makes its index, unless another came first. Returns the one that did.
    pub async fn adopt(&self, embedder: &Embedder) -> Result<Embedder> {
        let Embedder { name, dimension } = embedder;
        let mut transaction = self.pool.begin().await?;
        let insert = query(
            "INSERT INTO thinktwice_embedder (name, dimension) VALUES ($1, $2) ON CONFLICT DO NOTHING",
        );
        let first = insert
            .bind(name)
            .bind(dimension)
            .execute(&mut *transaction)
            .await?
            .rows_affected()
            == 1;
        if first && *dimension <= MAX_INDEXED_DIMENSION as i64 {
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
        // Planned afresh: a plan that suits a large namespace reads the whole table to find a small one.
        select
            .bind(namespace.as_bytes())
            .bind(count)
            .persistent(false)
            .fetch_one(&self.pool)
            .await
    }

    pub async fn insert(&self, lesson: &Lesson<'_>) -> Result<()> {
        query(
            "INSERT INTO thinktwice_lessons (id, namespace, lesson, embedding) VALUES ($1, $2, $3, $4)
             ON CONFLICT DO NOTHING",
        )
        .bind(lesson.id)
        .bind(lesson.namespace.as_bytes())
        .bind(lesson.text.as_bytes())
        .bind(Vector::from(lesson.unit.to_vec()))
        .execute(&self.pool)
        .await
        .map(drop)
    }

    pub async fn delete(&self, namespace: &str, id: &str) -> Result<bool> {
        let delete = query("DELETE FROM thinktwice_lessons WHERE namespace = $1 AND id = $2");
        Ok(delete
            .bind(namespace.as_bytes())
            .bind(id)
            .execute(&self.pool)
            .await?
            .rows_affected()
            > 0)
    }

    /// In no particular order.
    pub async fn nearest(
        &self,
        namespace: &str,
        unit: Vec<f32>,
        k: usize,
    ) -> Result<Vec<Recalled>> {
        let dimension = unit.len();
        let search = Search {
            namespace,
            unit: Vector::from(unit),
            k,
        };
        if dimension <= MAX_INDEXED_DIMENSION
            && self.holds_more_than(MAX_SCANNED_LESSONS, namespace).await?
        {
            // The index covers all namespaces, and an iterative scan goes on until enough rows pass the filter.
            // With sorting off, stale statistics cannot talk the planner out of the index.
            let begin = "BEGIN; SET LOCAL hnsw.iterative_scan = relaxed_order; SET LOCAL hnsw.ef_search = 200;
                         SET LOCAL enable_sort = off";
            let mut transaction = self.pool.begin_with(begin).await?;
            let indexed = format!("embedding::halfvec({dimension}) <#> $2::halfvec({dimension})");
            let lessons = search.ordered_by(&indexed, &mut transaction).await?;
            transaction.commit().await?;
            if lessons.len() == k {
                return Ok(lessons);
            }
        }
        search
            .ordered_by("embedding <#> $2", &mut *self.pool.acquire().await?)
            .await
    }
}

struct Search<'a> {
    namespace: &'a str,
    unit: Vector,
    k: usize,
}

impl Search<'_> {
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
            .bind(&self.unit)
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

async fn migrate(connection: &mut PgConnection) -> Result<(), StoreError> {
    let mut transaction = connection
        .begin_with("BEGIN ISOLATION LEVEL READ COMMITTED")
        .await?;
    query("SELECT pg_advisory_xact_lock($1)")
        .bind(MIGRATION_LOCK)
        .execute(&mut *transaction)
        .await?;
    // Read from the catalogue itself, which shows what the last holder of the lock created. Its cache may not.
    let exists = query_scalar(
        "SELECT EXISTS (SELECT FROM pg_class WHERE relname = 'thinktwice_format' AND pg_table_is_visible(oid))",
    );
    let applied = if exists.fetch_one(&mut *transaction).await? {
        known_format(
            query_scalar("SELECT version FROM thinktwice_format")
                .fetch_one(&mut *transaction)
                .await?,
        )?
    } else {
        0
    };
    for &migration in &MIGRATIONS[applied..] {
        transaction
            .execute(migration)
            .await
            .map_err(explain_migration)?;
        transaction
            .execute("UPDATE thinktwice_format SET version = version + 1")
            .await?;
    }
    let recent = query_scalar(
        "SELECT EXISTS (SELECT FROM pg_extension
                        WHERE extname = 'vector' AND string_to_array(extversion, '.')::int[] >= '{0,8}')",
    );
    let recent: bool = recent.fetch_one(&mut *transaction).await?;
    if !recent {
        return Err(StoreError::Refused(
            "needs pgvector 0.8 or later: install it, then run ALTER EXTENSION vector UPDATE"
                .into(),
        ));
    }
    Ok(transaction.commit().await?)
}

fn explain_migration(error: sqlx::Error) -> StoreError {
    match error.as_database_error() {
        // Insufficient privilege, and the two codes that versions give for a missing extension.
        Some(cause) if matches!(cause.code().as_deref(), Some("42501" | "0A000" | "58P01")) => {
            StoreError::Refused(format!(
                "cannot be set up ({}): install pgvector, run CREATE EXTENSION vector as a superuser, and let this \
                 role create tables",
                cause.message()
            ))
        }
        _ => error.into(),
    }
}
