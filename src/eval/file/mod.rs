//! Reads a file, as people save it, into rows of named cells.
//!
//! What is ambiguous is refused with its line, and never guessed.

mod columns;
mod decimals;
mod json;
mod read;
mod row;
mod table;
#[cfg(test)]
mod tests;

pub use self::columns::{Column, DuplicateColumn, normalise_name, normalise_names};
pub use self::read::read;
pub use self::row::{Row, invalid_line, non_null_fields};
