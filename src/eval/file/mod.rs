//! Reads a file, as people save it, into rows of named cells.
//!
//! What is ambiguous is refused with its line, and never guessed.

mod columns;
mod decimals;
mod delimited;
mod json;
mod layout;
mod read;
mod row;
mod shown;
mod source;
mod table;
mod workbook;

pub use self::columns::{Column, DuplicateColumn, normalise_name, position_of_name};
pub use self::layout::Layout;
pub use self::read::{Form, Rows, read};
pub use self::row::{Original, Row, cell_text, invalid_line, non_null_fields, quote_names};
pub use self::workbook::UNCALCULATED;
