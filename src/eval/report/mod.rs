//! The report of an evaluation.
//!
//! `findings` holds it as data, which is also its JSON form. `terminal` and `page` only present it.

mod chart;
mod findings;
mod format;
mod page;
mod summary;
mod tables;
mod terminal;

pub use self::findings::Report;
