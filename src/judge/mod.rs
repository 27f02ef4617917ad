//! Asks a model about a task in place of answering it: to pass a reply, pick one, score a step or
//! write a critique.

mod ask;
pub mod conclusion;
mod task_text;
#[cfg(test)]
mod tests;

pub use ask::Judge;
pub use task_text::TaskText;
