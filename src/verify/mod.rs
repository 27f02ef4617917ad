//! Verifiers: each says whether a reply passes, and why not. Feedback never reveals an expected
//! answer.

mod factory;
mod json_schema;
mod outline;
mod pattern;
mod rubric;
mod spec;
#[cfg(test)]
mod tests;
mod verdict;
mod verifiers;
mod violation;
mod webhook;

pub use factory::{Author, VerifierFactory};
pub use spec::VerifierSpec;
pub use verdict::{Subject, Verdict};
pub use verifiers::Verifiers;
pub use webhook::Webhook;
