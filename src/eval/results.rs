//! The graded results of the runs, from which the report is made.

use super::question::Question;
use super::stats::mean;
use crate::run::Usage;

/// One run of one contender on one question.
#[derive(Default)]
pub struct Trial {
    pub is_right: bool,
    pub answer: Option<String>,
    pub agreement: Option<f64>,
    pub usage: Usage,
    /// The time that the run would have taken with no cached samples, if that is known.
    pub elapsed_ms: Option<u64>,
    /// Why there is no graded reply.
    pub failure: Option<String>,
    /// Whether the run wanted a call that its budget, its deadline or the record denied it.
    pub is_cut_short: bool,
    pub warnings: Vec<String>,
}

/// All the trials on one question.
pub struct QuestionResult {
    pub question: Question,
    /// One for each contender. The baseline has None here, because its trials are the next field.
    pub trials: Vec<Option<Trial>>,
    /// The baseline is one plain call. It is tried on each of the question's samples in turn.
    pub baseline_trials: Vec<Trial>,
}

/// The share of the trials that were right.
pub fn score(trials: &[Trial]) -> f64 {
    mean(trials.iter().map(|trial| f64::from(trial.is_right)))
}

pub fn is_miss(score: f64) -> bool {
    score < 0.5
}

pub fn first_failure(trials: &[Trial]) -> Option<&str> {
    trials.iter().find_map(|trial| trial.failure.as_deref())
}
