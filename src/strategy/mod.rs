//! What strategies share: the task, sampling, the vote, the stopping rule, the choice of a winner and the outcome.
//!
//! Every decision is made on samples in launch order, so the speed of a reply never changes a result.

mod dialogue;
mod job;
mod outcome;
mod panel;
mod select;
mod stopping;
mod task;
#[cfg(test)]
mod tests;
mod vote;

pub use dialogue::{Dialogue, Seat};
pub use job::{Job, Sample};
pub use outcome::{Candidate, Outcome, Stop};
pub use select::{Select, latest_best, select};
pub use stopping::{DEFAULT_CONFIDENCE, StoppingRule};
pub use task::Task;
pub use vote::Tally;
