//! The one database, in SQLite or PostgreSQL: lessons, the usage of named keys, and stored runs.
//!
//! It is opened on first use, so a server that needs none of those never makes one. A database that
//! a newer version has migrated is refused before anything is written.

#[macro_use]
mod database;
mod error;
mod format;
mod lessons;
mod location;
mod page;
mod postgres;
mod runs;
mod sqlite;
#[cfg(test)]
mod tests;
mod usage;

pub use database::Store;
pub use error::StoreError;
pub use lessons::{Embedding, Listed, Namespace, Recalled};
pub use location::Location;
pub use page::{Cursor, Page, is_an_id};
pub use runs::{NewRun, RunEnd, RunRow, SILENCE_OF_THE_DEAD};
pub use usage::{Amount, KeyUsage, Report, Used};
