//! Finds out which strategy is worth its cost on a file of questions.
//!
//! Strategies run through the registry and the admission, as they do for any front. They never see
//! a gold answer, and whatever can be refused is refused before the first call.
//!
//! Start at `evaluate`, which takes these steps:
//! 1. `load` turns the rows that `file` reads into questions.
//! 2. `evaluator` runs each `contender` on each question, and `grade` marks the replies.
//! 3. Meanwhile `backend` answers their calls, from the question's sample `cache` where it can,
//!    and saves new samples in the `record`.
//! 4. `report` sums the results up, and asks `recommend` which strategy to use.

mod backend;
mod cache;
mod contender;
mod evaluate;
mod evaluator;
mod file;
mod grade;
mod journal;
mod load;
mod options;
mod question;
mod reading;
mod recommend;
mod record;
mod report;
mod results;
mod sample;
mod spec;
mod stats;
#[cfg(test)]
mod tests;

pub use self::evaluate::evaluate;
pub use self::load::parse_kind;
pub use self::options::{ColumnOptions, GoldForm, Options, SamplingOptions};
pub use self::reading::ReadingOptions;
pub use self::report::Report;
