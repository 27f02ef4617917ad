//! The report of an evaluation.
//!
//! `findings` holds it as data, which is also its JSON form. `terminal` and `page` only present it.

mod breakdown;
mod findings;
mod misses;
mod page;
mod sections;
mod summary;
mod tables;
mod terminal;

pub use self::findings::Report;
