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
mod job;
mod outcome;
mod panel;
mod read;
mod sample;
mod stopping;
mod tally;
mod task;
#[cfg(test)]
mod tests;

pub use catalog::{ConfiguredStrategy, Strategies};
pub use decide::{Select, decide};
pub use definition::Strategy;
pub use dialogue::{Dialogue, Seat};
pub use draw::{Draw, Sampler};
pub use job::Job;
pub use outcome::{Decision, Outcome, OutcomeWithLesson, Stop, WinningReply};
pub use read::{Reading, read};
pub use sample::{Sample, latest_best};
pub use stopping::{DEFAULT_CONFIDENCE, StoppingRule};
pub use tally::Tally;
pub use task::{SampleRequest, Task};
