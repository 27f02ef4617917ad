//! Why the store could not do something. Each message gives the cure.

use std::io;
use std::time::Duration;

use sqlx::sqlite::SqliteError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The database could not be reached or failed. A later call may succeed.
    #[error(
        "the store at {location} is unavailable ({cause}): check the database, or \
         THINKTWICE_DATABASE_URL"
    )]
    Unavailable { location: String, cause: Outage },
    /// The database cannot serve this server as it is. Trying again will not help.
    #[error("the store at {location} {cause}")]
    Incompatible {
        location: String,
        cause: Incompatibility,
    },
    #[error(
        "{embedder} gave a vector that is not 1 to {max_dimension} finite numbers: use another \
         embedding model"
    )]
    InvalidVector {
        embedder: String,
        max_dimension: usize,
    },
    #[error("a namespace has at most {max_bytes} bytes: shorten it")]
    NamespaceTooLong { max_bytes: usize },
}

impl StoreError {
    /// Whether all but lessons would work.
    pub fn is_lack_of_pgvector(&self) -> bool {
        matches!(
            self,
            Self::Incompatible {
                cause: Incompatibility::NoPgvector { .. },
                ..
            }
        )
    }
}

/// Why a database is unavailable.
#[derive(Debug, thiserror::Error)]
pub enum Outage {
    #[error("cannot create its folder: {0}")]
    NoFolder(io::Error),
    #[error("no connection could be made in time")]
    NoConnection,
    #[error("no answer in {0:?}")]
    NoAnswer(Duration),
    /// The database answered with an error.
    #[error("{}", .0.message())]
    Rejected(Box<dyn sqlx::error::DatabaseError>),
    #[error(transparent)]
    Driver(sqlx::Error),
}

/// Why a database cannot be used. Each message continues "the store at LOCATION".
#[derive(Debug, thiserror::Error)]
pub enum Incompatibility {
    #[error(
        "holds vectors from {held}, which cannot be compared with those of {offered}: go back to \
         that embedder (THINKTWICE_EMBEDDING_MODEL), or point THINKTWICE_DATABASE_URL at a new \
         database. Nothing was changed"
    )]
    OtherEmbedder { held: String, offered: String },
    #[error(
        "has format {found}, newer than this version's {known}: upgrade thinktwice, or point \
         THINKTWICE_DATABASE_URL at another database. Nothing was changed"
    )]
    NewerFormat { found: i32, known: usize },
    #[error(
        "cannot hold lessons ({cause}): install pgvector 0.8 or later, run CREATE EXTENSION vector \
         as a superuser, and let this role create tables"
    )]
    NoPgvector { cause: String },
    #[error("cannot be set up ({cause}): let this role create and alter its tables")]
    CannotSetUp { cause: String },
}

/// A database's error, before the store adds its location to make a [`StoreError`].
#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    #[error(transparent)]
    Unavailable(#[from] Outage),
    #[error(transparent)]
    Incompatible(#[from] Incompatibility),
}

impl DatabaseError {
    /// Whether the connection is at fault, so that a new one may succeed.
    pub fn needs_new_connection(&self) -> bool {
        /// SQLite's file is read-only, or cannot be opened. An extended code ends in these bits.
        const OF_THE_FILE: [u32; 2] = [8, 14];
        /// PostgreSQL is shutting down, has crashed, or is a standby after a failover.
        const OF_THE_SERVER: [&str; 3] = ["57P01", "57P02", "25006"];
        match self {
            Self::Unavailable(Outage::Rejected(error)) => {
                let code = error.code().unwrap_or_default();
                if error.try_downcast_ref::<SqliteError>().is_some() {
                    let code = code.parse::<u32>().unwrap_or(0);
                    return OF_THE_FILE.contains(&(code & 0xff));
                }
                OF_THE_SERVER.contains(&&*code)
            }
            Self::Unavailable(Outage::Driver(error)) => {
                matches!(error, sqlx::Error::Io(_) | sqlx::Error::PoolClosed)
            }
            _ => false,
        }
    }
}

impl From<sqlx::Error> for DatabaseError {
    fn from(error: sqlx::Error) -> Self {
        Self::Unavailable(match error {
            sqlx::Error::PoolTimedOut => Outage::NoConnection,
            sqlx::Error::Database(error) => Outage::Rejected(error),
            error => Outage::Driver(error),
        })
    }
}
