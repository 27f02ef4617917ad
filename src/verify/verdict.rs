//! What a verifier is given, and what it gives back.

use std::fmt::Display;

use serde::Serialize;
use utoipa::ToSchema;

use crate::ballot::Ballot;
use crate::judge::TaskText;

/// A reply that is being verified.
pub struct Subject<'a> {
    pub task: &'a TaskText,
    pub text: &'a str,
    /// What the text was read as. A verifier that knows what to look for may find an answer where
    /// there was none, and a webhook may give one of its own.
    pub ballot: Ballot,
    /// The candidate's number.
    pub index: usize,
    /// How many replies are being verified at once.
    pub peers: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Verdict {
    /// Whether the text passed every verifier.
    pub passed: bool,
    /// From 0 to 1: the mean of the verifiers' scores.
    pub score: f64,
    /// Why the text failed; empty when it passed.
    pub feedback: String,
}

impl Verdict {
    pub(super) const PASS: Self = Self {
        passed: true,
        score: 1.0,
        feedback: String::new(),
    };

    pub fn fail(feedback: impl Display) -> Self {
        Self {
            passed: false,
            score: 0.0,
            feedback: feedback.to_string(),
        }
    }
}
