//! The lesson store: text by namespace, ranked by cosine similarity, in SQLite or PostgreSQL.
//!
//! A store holds the vectors of one embedder, in one format. Any other is refused before anything is written.
//! The rules live here, so that both databases behave alike; `sqlite` and `postgres` only run queries.

mod location;
mod postgres;
mod sqlite;
#[cfg(test)]
mod tests;
mod vectors;

use std::time::Duration;

use serde::Serialize;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use utoipa::ToSchema;

pub use location::Location;
use postgres::Postgres;
use sqlite::Sqlite;

/// The format that this version writes: the number of migrations of each database.
const FORMAT: usize = 1;
/// pgvector's limit, applied to both databases.
const MAX_DIMENSION: usize = 16_000;
/// Well under the size of an entry in a PostgreSQL index.
const MAX_NAMESPACE_BYTES: usize = 1024;
/// A database that accepts a query and never answers must not hold a run.
const OPERATION_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The database could not be reached or failed. A later call may succeed.
    #[error("{0}")]
    Unavailable(String),
    /// Trying again will not help. The message gives the cure.
    #[error("{0}")]
    Refused(String),
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Unavailable(match error {
            sqlx::Error::PoolTimedOut => "no connection could be made in time".into(),
            sqlx::Error::Database(error) => error.message().into(),
            error => error.to_string(),
        })
    }
}

/// A text's vector, of any length, and the name of the model that made it.
pub struct Embedded {
    pub embedder: String,
    pub vector: Vec<f32>,
}

/// A stored lesson and how close it is to the query.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Recalled {
    /// The lesson's id, which `memory/forget` takes.
    pub id: String,
    /// The lesson, exactly as it was added.
    pub lesson: String,
    /// Cosine similarity to the query, from -1 to 1. Higher is closer.
    pub score: f64,
}

/// What a store records about the vectors that it holds.
#[derive(PartialEq)]
struct Embedder {
    name: String,
    dimension: i64,
}

/// A lesson on its way into a database.
struct Lesson<'a> {
    id: &'a str,
    namespace: &'a str,
    text: &'a str,
    unit: &'a [f32],
}

enum Database {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

/// Calls a method that both databases have.
macro_rules! either {
    ($database:expr, $method:ident($($argument:expr),*)) => {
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
    /// Does no I/O: the database is opened and migrated on first use, and again after a failure to do so.
    pub fn new(location: Location) -> Self {
        Self {
            location,
            database: OnceCell::new(),
        }
    }

    /// Describes the store in one line, or says why it cannot serve this embedder.
    pub async fn check(&self, embedder: &str) -> Result<String, StoreError> {
        self.bounded(async {
            let database = self.open().await?;
            let contents = match either!(database, embedder())? {
                None => "no lessons yet".into(),
                Some(held) if held.name != embedder => return Err(held.refuse(embedder)),
                Some(held) => {
                    let count = either!(database, count())?;
                    format!(
                        "{count} lesson{} of {} dimensions",
                        if count == 1 { "" } else { "s" },
                        held.dimension
                    )
                }
            };
            Ok(format!("{}, format {FORMAT}, {contents}", self.location))
        })
        .await
    }

    pub async fn is_empty(&self, namespace: &str) -> Result<bool, StoreError> {
        check_namespace(namespace)?;
        self.bounded(async { Ok(either!(self.open().await?, is_empty(namespace))?) })
            .await
    }

    /// Returns the lesson's id once it is on disk. The id follows from the namespace and the text.
    pub async fn add(
        &self,
        namespace: &str,
        lesson: &str,
        embedded: &Embedded,
    ) -> Result<String, StoreError> {
        check_namespace(namespace)?;
        let (offered, unit) = embedded.normalise()?;
        let id = lesson_id(namespace, lesson);
        self.bounded(async {
            let database = self.open().await?;
            let held = match either!(database, embedder())? {
                Some(held) => held,
                None => either!(database, adopt(&offered))?,
            };
            held.accept(&offered)?;
            Ok(either!(
                database,
                insert(&Lesson {
                    id: &id,
                    namespace,
                    text: lesson,
                    unit: &unit
                })
            )?)
        })
        .await?;
        Ok(id)
    }

    /// The `k` nearest lessons of the namespace, nearest first.
    pub async fn recall(
        &self,
        namespace: &str,
        embedded: &Embedded,
        k: usize,
    ) -> Result<Vec<Recalled>, StoreError> {
        check_namespace(namespace)?;
        let (offered, unit) = embedded.normalise()?;
        self.bounded(async {
            let database = self.open().await?;
            let Some(held) = either!(database, embedder())? else {
                return Ok(Vec::new());
            };
            held.accept(&offered)?;
            let mut lessons = either!(database, nearest(namespace, unit, k))?;
            // Rounding can leave a vector's product with itself just over 1.
            lessons
                .iter_mut()
                .for_each(|lesson| lesson.score = lesson.score.clamp(-1.0, 1.0));
            lessons.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| a.id.cmp(&b.id)));
            lessons.truncate(k);
            Ok(lessons)
        })
        .await
    }

    /// Whether the namespace held that lesson.
    pub async fn forget(&self, namespace: &str, id: &str) -> Result<bool, StoreError> {
        check_namespace(namespace)?;
        self.bounded(async {
            let database = self.open().await?;
            // No id holds a NUL, and PostgreSQL would fail on one.
            Ok(!id.contains('\0') && either!(database, delete(namespace, id))?)
        })
        .await
    }

    async fn open(&self) -> Result<&Database, StoreError> {
        let connect = || async {
            Ok::<_, StoreError>(match &self.location {
                Location::Sqlite(path) => Database::Sqlite(Sqlite::open(path).await?),
                Location::Postgres(options) => Database::Postgres(Postgres::open(options).await?),
            })
        };
        let database = self.database.get_or_try_init(connect).await?;
        // Asked every time, because a newer replica may migrate the database under this one.
        known_format(either!(database, format())?)?;
        Ok(database)
    }

    /// Limits an operation's time, and names the store in its error.
    async fn bounded<T>(
        &self,
        operation: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let store = format!("the lesson store at {}", self.location);
        let cause = match tokio::time::timeout(OPERATION_TIMEOUT, Box::pin(operation)).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(StoreError::Refused(reason))) => {
                return Err(StoreError::Refused(format!("{store} {reason}")));
            }
            Ok(Err(StoreError::Unavailable(cause))) => cause,
            Err(_) => format!("no answer in {OPERATION_TIMEOUT:?}"),
        };
        Err(StoreError::Unavailable(format!(
            "{store} is unavailable ({cause}): check the database, or THINKTWICE_DATABASE_URL"
        )))
    }
}

impl Embedded {
    /// Scales the vector to length 1, so that a dot product is a cosine. The zero vector stays: it is near nothing.
    fn normalise(&self) -> Result<(Embedder, Vec<f32>), StoreError> {
        let length = self
            .vector
            .iter()
            .map(|&x| f64::from(x).powi(2))
            .sum::<f64>()
            .sqrt();
        if !length.is_finite() || !(1..=MAX_DIMENSION).contains(&self.vector.len()) {
            return Err(StoreError::Refused(format!(
                "{} gave a vector that is not 1 to {MAX_DIMENSION} finite numbers: use another embedding model",
                self.embedder
            )));
        }
        let unit = self
            .vector
            .iter()
            .map(|&x| (f64::from(x) / length.max(f64::MIN_POSITIVE)) as f32)
            .collect();
        Ok((
            Embedder {
                name: self.embedder.clone(),
                dimension: self.vector.len() as i64,
            },
            unit,
        ))
    }
}

impl Embedder {
    fn accept(&self, offered: &Self) -> Result<(), StoreError> {
        if self == offered {
            return Ok(());
        }
        Err(self.refuse(&format!(
            "{} ({} dimensions)",
            offered.name, offered.dimension
        )))
    }

    fn refuse(&self, offered: &str) -> StoreError {
        StoreError::Refused(format!(
            "holds vectors from {} ({} dimensions), which cannot be compared with those of {offered}: go back to \
             that embedder (THINKTWICE_EMBEDDING_MODEL), or point THINKTWICE_DATABASE_URL at a new database. \
             Nothing was changed",
            self.name, self.dimension
        ))
    }
}

/// The number of migrations that a database has had, unless it is more than this version knows.
fn known_format(found: i32) -> Result<usize, StoreError> {
    usize::try_from(found).ok().filter(|&format| format <= FORMAT).ok_or_else(|| {
        StoreError::Refused(format!(
            "has format {found}, newer than this version's {FORMAT}: upgrade thinktwice, or point \
             THINKTWICE_DATABASE_URL at another database. Nothing was changed"
        ))
    })
}

fn check_namespace(namespace: &str) -> Result<(), StoreError> {
    if namespace.len() > MAX_NAMESPACE_BYTES {
        return Err(StoreError::Refused(format!(
            "a namespace has at most {MAX_NAMESPACE_BYTES} bytes: shorten it"
        )));
    }
    Ok(())
}

/// Part of the format: replicas agree on an id without talking, and a repeated lesson meets its first copy.
fn lesson_id(namespace: &str, lesson: &str) -> String {
    let digest = Sha256::digest(format!("{}:{namespace}{lesson}", namespace.len()));
    digest
        .iter()
        .take(16)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
