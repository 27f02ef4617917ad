//! The commands that work on a file of questions: `eval` compares strategies, `tune` fits a cascade,
//! and `batch` answers every row.
//!
//! Strategies run through the registry and the admission, as they do for any front. They never see
//! a gold answer, and whatever can be refused is refused before the first call.
//!
//! Start at `evaluate`, `tune` or `batch`, which share these steps:
//! 1. `load` turns the rows that `file` reads into questions.
//! 2. `runner` puts each question to a `contender`. For `eval` and `tune`, the `evaluator` then
//!    grades the reply.
//! 3. Meanwhile `backend` answers their calls, from the question's sample `cache` where it can,
//!    and saves new samples as they arrive.
//! 4. For `eval`, `report` sums the results up, and asks `recommend` which strategy to use.

mod backend;
mod batch;
mod cache;
mod contender;
mod evaluate;
mod evaluator;
mod file;
mod format;
mod grade;
mod html;
mod journal;
mod lineup;
mod load;
mod options;
mod question;
mod reading;
mod recommend;
mod record;
mod reply;
mod report;
mod results;
mod runner;
mod sample;
mod spec;
mod stats;
#[cfg(test)]
mod tests;
mod tune;
mod view;
mod warnings;

pub use self::batch::{BatchOptions, batch};
pub use self::evaluate::evaluate;
pub use self::load::parse_kind;
pub use self::options::{ColumnOptions, GoldForm, KeyUse, Options, SamplingOptions};
pub use self::reading::ReadingOptions;
pub use self::tune::{TuneOptions, tune};
