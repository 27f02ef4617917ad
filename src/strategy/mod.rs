//! What strategies are made of. A [`Strategy`] gets a [`Job`], which is a task made ready to run,
//! and works in four steps: it draws samples, each is read and verified, a [`Tally`] weighs their
//! answers, and it decides.
//!
//! Every decision is made on samples in launch order, so the speed of a reply never changes a
//! result.

mod catalog;
mod decide;
mod definition;
mod dialogue;
mod draw;
mod grouping;
mod job;
mod labels;
mod logprob;
mod merged;
mod models;
mod outcome;
mod panel;
mod read;
mod sample;
mod stopping;
mod stragglers;
mod tally;
mod task;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod vote_tests;
pub mod weights;

pub use crate::ballot::Reading;
pub use catalog::{ConfiguredStrategy, Strategies};
pub use decide::{ClosedVote, decide};
pub use definition::Strategy;
pub use dialogue::{Dialogue, Seat};
pub use draw::{Draw, Sampler, main_cause};
pub use job::Job;
pub use logprob::answer_logprob;
pub use models::{SampleCounts, check_names, count_turns};
pub use outcome::{Decision, Outcome, OutcomeWithLesson, Stop, WinningReply, is_in_doubt};
pub use read::read;
pub use sample::{Sample, latest_best};
pub use stopping::{DEFAULT_CONFIDENCE, Leads, StoppingRule};
pub use tally::{Method, Select, Standing, Tally};
pub use task::{SampleRequest, Task};
