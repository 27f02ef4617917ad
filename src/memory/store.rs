//! The store's operations, and the rules that hold whichever database is behind it.

use std::time::Duration;

use tokio::sync::OnceCell;

use super::embedding::Embedding;
use super::error::{DatabaseError, Incompatibility, Outage, StoreError};
use super::format::{FORMAT, known_format};
use super::lesson::{NewLesson, Recalled, lesson_id};
use super::location::Location;
use super::postgres::Postgres;
use super::sqlite::Sqlite;

/// Well under the size of an entry in a PostgreSQL index.
const MAX_NAMESPACE_BYTES: usize = 1024;
/// A database that accepts a query and never answers must not hold up a run.
const OPERATION_TIMEOUT: Duration = Duration::from_secs(10);

enum Database {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

impl Database {
    async fn open(location: &Location) -> Result<Self, DatabaseError> {
        Ok(match location {
            Location::Sqlite(path) => Self::Sqlite(Sqlite::open(path).await?),
            Location::Postgres(options) => Self::Postgres(Postgres::open(options).await?),
        })
    }
}

/// Calls and awaits a method that both databases have: `dispatch!(database.count())`.
macro_rules! dispatch {
    ($database:ident.$method:ident($($argument:expr),*)) => {
        match $database {
            Database::Sqlite(database) => database.$method($($argument),*).await,
            Database::Postgres(database) => database.$method($($argument),*).await,
        }
    };
}

pub struct Store {
    location: Location,
    database: OnceCell<Database>,
}

impl Store {
    /// Does no I/O. The database is opened and migrated on first use, and again if that fails.
    pub fn new(location: Location) -> Self {
        Self {
            location,
            database: OnceCell::new(),
        }
    }

    /// Describes the store in one line, or says why it cannot serve this embedder.
    pub async fn check(&self, embedder: &str) -> Result<String, StoreError> {
        let contents = self.with_timeout(self.describe_contents(embedder)).await?;
        Ok(format!("{}, format {FORMAT}, {contents}", self.location))
    }

    async fn describe_contents(&self, embedder: &str) -> Result<String, DatabaseError> {
        let database = self.database().await?;
        let Some(held) = dispatch!(database.embedder())? else {
            return Ok("no lessons yet".into());
        };
        if held.name != embedder {
            let mismatch = Incompatibility::OtherEmbedder {
                held: held.to_string(),
                offered: embedder.into(),
            };
            return Err(mismatch.into());
        }
        let count = dispatch!(database.count())?;
        let lessons = if count == 1 { "lesson" } else { "lessons" };
        Ok(format!(
            "{count} {lessons} of {} dimensions",
            held.dimension
        ))
    }

    pub async fn is_empty(&self, namespace: &str) -> Result<bool, StoreError> {
        check_namespace(namespace)?;
        self.with_timeout(async {
            let database = self.database().await?;
            Ok(dispatch!(database.is_empty(namespace))?)
        })
        .await
    }

    /// Returns the lesson's id once it is on disk. The id follows from the namespace and the text.
    pub async fn add(
        &self,
        namespace: &str,
        lesson: &str,
        embedded: &Embedding,
    ) -> Result<String, StoreError> {
        check_namespace(namespace)?;
        let offered = embedded.embedder_info();
        let id = lesson_id(namespace, lesson);
        let lesson = NewLesson {
            id: &id,
            namespace,
            text: lesson,
            unit_vector: &embedded.unit_vector()?,
        };
        self.with_timeout(async {
            let database = self.database().await?;
            let held = match dispatch!(database.embedder())? {
                Some(held) => held,
                None => dispatch!(database.adopt(&offered))?,
            };
            held.require_same(&offered)?;
            Ok(dispatch!(database.insert(&lesson))?)
        })
        .await?;
        Ok(id)
    }

    /// The `k` nearest lessons of the namespace, nearest first.
    pub async fn recall(
        &self,
        namespace: &str,
        embedded: &Embedding,
        k: usize,
    ) -> Result<Vec<Recalled>, StoreError> {
        check_namespace(namespace)?;
        let unit_vector = embedded.unit_vector()?;
        self.with_timeout(async {
            let database = self.database().await?;
            let Some(held) = dispatch!(database.embedder())? else {
                return Ok(Vec::new());
            };
            held.require_same(&embedded.embedder_info())?;
            let mut lessons = dispatch!(database.nearest(namespace, unit_vector, k))?;
            for lesson in &mut lessons {
                // Rounding can leave a vector's product with itself just over 1.
                lesson.score = lesson.score.clamp(-1.0, 1.0);
            }
            lessons.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.id.cmp(&b.id)));
            lessons.truncate(k);
            Ok(lessons)
        })
        .await
    }

    /// Deletes a lesson. Returns whether the namespace held it.
    pub async fn forget(&self, namespace: &str, id: &str) -> Result<bool, StoreError> {
        check_namespace(namespace)?;
        self.with_timeout(async {
            let database = self.database().await?;
            // No id holds a NUL, and PostgreSQL would fail on one.
            if id.contains('\0') {
                return Ok(false);
            }
            Ok(dispatch!(database.delete(namespace, id))?)
        })
        .await
    }

    async fn database(&self) -> Result<&Database, DatabaseError> {
        let database = self
            .database
            .get_or_try_init(|| Database::open(&self.location))
            .await?;
        // The format is checked every time, because a newer replica may migrate the database while
        // this one is running.
        known_format(dispatch!(database.format())?)?;
        Ok(database)
    }

    /// Limits an operation's time, and adds the store's location to its error.
    async fn with_timeout<T>(
        &self,
        operation: impl Future<Output = Result<T, DatabaseError>>,
    ) -> Result<T, StoreError> {
        let error = match tokio::time::timeout(OPERATION_TIMEOUT, Box::pin(operation)).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => error,
            Err(_) => Outage::NoAnswer(OPERATION_TIMEOUT).into(),
        };
        let location = self.location.to_string();
        Err(match error {
            DatabaseError::Unavailable(cause) => StoreError::Unavailable { location, cause },
            DatabaseError::Incompatible(cause) => StoreError::Incompatible { location, cause },
        })
    }
}

fn check_namespace(namespace: &str) -> Result<(), StoreError> {
    if namespace.len() > MAX_NAMESPACE_BYTES {
        return Err(StoreError::NamespaceTooLong {
            max_bytes: MAX_NAMESPACE_BYTES,
        });
    }
    Ok(())
}
