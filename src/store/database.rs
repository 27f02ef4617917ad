//! Opens the database when it is needed, and runs each operation within a time limit.

use std::sync::Arc;
use std::time::Duration;

use sqlx::Result;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::error::{DatabaseError, Outage, StoreError};
use super::format::{FORMAT, known_format};
use super::location::Location;
use super::postgres::Postgres;
use super::sqlite::Sqlite;

/// A database that accepts a query and never answers must not hold up a run.
const OPERATION_TIMEOUT: Duration = Duration::from_secs(10);
const CLOSING_TIMEOUT: Duration = Duration::from_secs(2);

pub enum Database {
    Sqlite(Sqlite),
    Postgres(Postgres),
}

/// Compiles `$body` for each kind of database, which `$name` then is. So SQL that both understand
/// is written once.
macro_rules! on_either {
    ($database:expr, |$name:ident| $body:expr) => {
        match &*$database {
            Database::Sqlite($name) => $body,
            Database::Postgres($name) => $body,
        }
    };
}

pub struct Store {
    pub(super) location: Location,
    /// Locked while it is being opened, so that only one operation does that.
    database: Mutex<Option<Arc<Database>>>,
}

impl Store {
    /// Does no I/O. The database is opened and migrated on first use, and again if that fails.
    pub fn new(location: Location) -> Self {
        Self {
            location,
            database: Mutex::default(),
        }
    }

    /// False only for a SQLite file that has yet to be made.
    pub fn may_exist(&self) -> bool {
        match &self.location {
            Location::Sqlite(path) => path.is_file(),
            Location::Postgres(_) => true,
        }
    }

    /// Opens the store, and describes it in a few words.
    pub async fn check(&self) -> Result<String, StoreError> {
        self.run(|_| async { Ok(()) }).await?;
        Ok(format!("{}, format {FORMAT}", self.location))
    }

    /// Leaves everything in SQLite's one file, so that a copy of it is whole.
    pub async fn close(&self) {
        let closing = async {
            if let Some(database) = self.database.lock().await.take() {
                on_either!(database, |database| database.close().await);
            }
        };
        // Whatever was acknowledged is on disk already.
        let _ = timeout(CLOSING_TIMEOUT, closing).await;
    }

    /// Runs `operation`, and once more if its connection was at fault. So it must be one that can be
    /// repeated, whether or not the first attempt took effect.
    pub(super) async fn run<T, Work>(
        &self,
        operation: impl Fn(Arc<Database>) -> Work,
    ) -> Result<T, StoreError>
    where
        Work: Future<Output = Result<T, DatabaseError>>,
    {
        let attempts = async {
            match self.attempt(&operation).await {
                Err(error) if error.needs_new_connection() => self.attempt(&operation).await,
                result => result,
            }
        };
        let error = match timeout(OPERATION_TIMEOUT, Box::pin(attempts)).await {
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

    async fn attempt<T, Work>(
        &self,
        operation: &impl Fn(Arc<Database>) -> Work,
    ) -> Result<T, DatabaseError>
    where
        Work: Future<Output = Result<T, DatabaseError>>,
    {
        let database = self.open().await?;
        // The format is checked every time, because a newer replica may migrate the database while
        // this one is running.
        known_format(on_either!(database, |database| database.format().await)?)?;
        let result = operation(database.clone()).await;
        if let (Database::Sqlite(_), Err(error)) = (&*database, &result)
            && error.needs_new_connection()
        {
            self.discard(database).await;
        }
        result
    }

    async fn open(&self) -> Result<Arc<Database>, DatabaseError> {
        let mut held = self.database.lock().await;
        if let Some(database) = &*held {
            return Ok(database.clone());
        }
        let database = match &self.location {
            Location::Sqlite(path) => Database::Sqlite(Sqlite::open(path).await?),
            Location::Postgres(options) => Database::Postgres(Postgres::open(options).await?),
        };
        Ok(held.insert(database.into()).clone())
    }

    /// A connection to a file that was read-only stays so, and shares that with every other that
    /// the process opens beside it.
    async fn discard(&self, database: Arc<Database>) {
        let mut held = self.database.lock().await;
        if held.take_if(|held| Arc::ptr_eq(held, &database)).is_some() {
            on_either!(database, |database| database.close().await);
        }
    }
}
