//! The lesson store: text by namespace, ranked by cosine similarity, in SQLite or PostgreSQL.
//!
//! A store holds the vectors of one embedder, in one format. Any other is refused before anything
//! is written. The rules are in `store`, so that both databases behave alike. `sqlite` and
//! `postgres` only run queries.

mod embedding;
mod error;
mod format;
mod lesson;
mod location;
mod postgres;
mod sqlite;
mod store;
#[cfg(test)]
mod tests;
mod vectors;

pub use embedding::Embedding;
pub use error::StoreError;
pub use lesson::Recalled;
pub use location::Location;
pub use store::Store;
