//! Lessons: text by namespace, ranked by cosine similarity.
//!
//! A store holds the vectors of one embedder, and any other is refused before anything is written.
//! The rules are here, so that both databases behave alike. `sqlite` and `postgres` only run queries.

mod embedding;
mod lesson;
pub(super) mod postgres;
mod sqlite;
mod vectors;

use std::sync::Arc;

pub use self::embedding::Embedding;
pub use self::lesson::{Listed, Namespace, Recalled};
use self::lesson::{NewLesson, lesson_id};
pub(super) use self::sqlite::VectorCache;
use super::database::{Database, Store};
use super::error::{DatabaseError, Incompatibility, StoreError};
use super::page::{Cursor, Page};

/// Well under the size of an entry in a PostgreSQL index.
const MAX_NAMESPACE_BYTES: usize = 1024;

impl Store {
    /// Describes the lessons in a few words, or says why they cannot serve this embedder.
    pub async fn check_lessons(&self, embedder: &str) -> Result<String, StoreError> {
        self.run_on_lessons(|database| describe_lessons(database, embedder))
            .await
    }

    pub async fn is_empty(&self, namespace: impl Into<Namespace<'_>>) -> Result<bool, StoreError> {
        let namespace = checked(namespace.into())?;
        self.run_on_lessons(|database| async move {
            Ok(on_either!(database, |it| it.is_empty(namespace).await)?)
        })
        .await
    }

    /// Returns the lesson's id once it is on disk. The id follows from the namespace and the text.
    pub async fn add(
        &self,
        namespace: impl Into<Namespace<'_>>,
        lesson: &str,
        embedded: &Embedding,
    ) -> Result<String, StoreError> {
        let namespace = checked(namespace.into())?;
        let offered = &embedded.embedder_info();
        let id = lesson_id(namespace, lesson);
        let lesson = &NewLesson {
            id: &id,
            namespace,
            text: lesson,
            unit_vector: &embedded.unit_vector()?,
        };
        self.run_on_lessons(|database| async move {
            let held = match on_either!(database, |it| it.embedder().await)? {
                Some(held) => held,
                None => on_either!(database, |it| it.adopt(offered).await)?,
            };
            held.require_same(offered)?;
            Ok(on_either!(database, |it| it.insert(lesson).await)?)
        })
        .await?;
        Ok(id)
    }

    /// The `k` nearest lessons of the namespace, nearest first.
    pub async fn recall(
        &self,
        namespace: impl Into<Namespace<'_>>,
        embedded: &Embedding,
        k: usize,
    ) -> Result<Vec<Recalled>, StoreError> {
        let namespace = checked(namespace.into())?;
        let unit_vector = &embedded.unit_vector()?;
        let nearest = self.run_on_lessons(|database| async move {
            let Some(held) = on_either!(database, |it| it.embedder().await)? else {
                return Ok(Vec::new());
            };
            held.require_same(&embedded.embedder_info())?;
            let query = unit_vector.clone();
            Ok(on_either!(database, |it| it
                .nearest(namespace, query, k)
                .await)?)
        });
        let mut lessons = nearest.await?;
        for lesson in &mut lessons {
            // Rounding can leave a vector's product with itself just over 1.
            lesson.score = lesson.score.clamp(-1.0, 1.0);
        }
        lessons.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.id.cmp(&b.id)));
        lessons.truncate(k);
        Ok(lessons)
    }

    /// The namespace's lessons, newest first.
    pub async fn list_lessons(
        &self,
        namespace: Namespace<'_>,
        after: &Cursor,
        limit: u32,
    ) -> Result<Page<Listed>, StoreError> {
        let (namespace, most) = (checked(namespace)?, i64::from(limit) + 1);
        let rows = self.run_on_lessons(|database| async move {
            Ok(on_either!(database, |it| it
                .list(namespace, after, most)
                .await)?)
        });
        Ok(Page::new(rows.await?, limit, |row| (row.position, &row.id)))
    }

    /// Deletes a lesson. Returns whether the namespace held it.
    pub async fn forget(
        &self,
        namespace: impl Into<Namespace<'_>>,
        id: &str,
    ) -> Result<bool, StoreError> {
        let namespace = checked(namespace.into())?;
        self.run_on_lessons(|database| async move {
            // No id holds a NUL, and PostgreSQL would fail on one.
            if id.contains('\0') {
                return Ok(false);
            }
            Ok(on_either!(database, |it| it.delete(namespace, id).await)?)
        })
        .await
    }

    async fn run_on_lessons<T, Work>(
        &self,
        operation: impl Fn(Arc<Database>) -> Work,
    ) -> Result<T, StoreError>
    where
        Work: Future<Output = Result<T, DatabaseError>>,
    {
        let operation = &operation;
        self.run(|database| async move {
            if let Database::Postgres(postgres) = &*database {
                postgres.set_up_lessons().await?;
            }
            operation(database).await
        })
        .await
    }
}

async fn describe_lessons(
    database: Arc<Database>,
    embedder: &str,
) -> Result<String, DatabaseError> {
    let Some(held) = on_either!(database, |it| it.embedder().await)? else {
        return Ok("no lessons yet".into());
    };
    if held.name != embedder {
        let mismatch = Incompatibility::OtherEmbedder {
            held: held.to_string(),
            offered: embedder.into(),
        };
        return Err(mismatch.into());
    }
    let count = on_either!(database, |it| it.count().await)?;
    let lessons = if count == 1 { "lesson" } else { "lessons" };
    Ok(format!(
        "{count} {lessons} of {} dimensions",
        held.dimension
    ))
}

fn checked(namespace: Namespace) -> Result<Namespace, StoreError> {
    if namespace.name.len() > MAX_NAMESPACE_BYTES {
        return Err(StoreError::NamespaceTooLong {
            max_bytes: MAX_NAMESPACE_BYTES,
        });
    }
    Ok(namespace)
}
