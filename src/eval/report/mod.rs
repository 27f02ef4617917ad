//! The report of an evaluation.
//!
//! `findings` holds it as data, which is also its JSON form. `terminal` and `page` only present it.

mod breakdown;
mod chart;
mod findings;
mod format;
mod page;
mod sections;
mod summary;
mod tables;
mod terminal;

pub use self::findings::Report;
pub use self::terminal::without_control_characters;
