//! Why the lesson store could not do something. Each message gives the cure.

use std::io;
use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The database could not be reached or failed. A later call may succeed.
    #[error(
        "the lesson store at {location} is unavailable ({cause}): check the database, or \
         THINKTWICE_DATABASE_URL"
    )]
    Unavailable { location: String, cause: Outage },
    /// The database cannot serve this server as it is. Trying again will not help.
    #[error("the lesson store at {location} {cause}")]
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

/// Why a database cannot be used. Each message continues "the lesson store at LOCATION".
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
    #[error("needs pgvector 0.8 or later: install it, then run ALTER EXTENSION vector UPDATE")]
    OldPgvector,
    #[error(
        "cannot be set up ({cause}): install pgvector, run CREATE EXTENSION vector as a \
         superuser, and let this role create tables"
    )]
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

impl From<sqlx::Error> for DatabaseError {
    fn from(error: sqlx::Error) -> Self {
        Self::Unavailable(match error {
            sqlx::Error::PoolTimedOut => Outage::NoConnection,
            sqlx::Error::Database(error) => Outage::Rejected(error),
            error => Outage::Driver(error),
        })
    }
}
