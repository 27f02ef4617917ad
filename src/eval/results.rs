//! The graded results of the runs, from which the report is made.

use serde::Serialize;

use super::format::without_middle;
use super::grade::Comparison;
use super::question::Question;
use super::stats::mean;
use crate::run::Usage;
use crate::strategy::is_in_doubt;

/// One run of one contender on one question.
#[derive(Default)]
pub struct Trial {
    /// None when it was right.
    pub miss: Option<Miss>,
    pub comparison: Comparison,
    /// As the strategy read it, which may not be as it is graded.
    pub answer: Option<String>,
    pub agreement: Option<f64>,
    /// Its `chance` or, without one, its `support`.
    pub certainty: Option<f64>,
    pub has_chance: bool,
    pub needs_review: bool,
    /// Whether it needs review at any `review_below`: it declined, or did not pass its verifiers.
    pub is_always_reviewed: bool,
    pub usage: Usage,
    /// The time that the run would have taken with no cached samples, if that is known.
    pub elapsed_ms: Option<u64>,
    /// Whether the run wanted a call that its budget, its deadline or the record denied it.
    pub is_cut_short: bool,
    /// Whether a plain vote stood in for a call to group or judge, which a replay cannot make.
    pub lacked_judge: bool,
    pub warnings: Vec<String>,
}

/// Why a trial was not right.
#[derive(Clone, Debug)]
pub struct Miss {
    pub cause: Cause,
    /// A verifier's feedback, or why the run failed.
    pub detail: Option<String>,
    /// None when the run gave none.
    pub reply: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Wrong,
    Unreadable,
    CutOff,
    Declined,
    Verifier,
    /// There is no graded reply.
    Failed,
}

impl Miss {
    pub fn new(cause: Cause, detail: Option<String>, reply: &str) -> Self {
        Self {
            cause,
            detail,
            reply: Some(without_middle(reply)),
        }
    }

    pub fn failed(detail: String) -> Self {
        Self {
            cause: Cause::Failed,
            detail: Some(detail),
            reply: None,
        }
    }
}

impl Trial {
    pub fn is_right(&self) -> bool {
        self.miss.is_none()
    }

    /// Why there is no graded reply, if there is none.
    pub fn failure(&self) -> Option<&str> {
        let miss = self.miss.as_ref();
        miss.filter(|miss| miss.cause == Cause::Failed)?
            .detail
            .as_deref()
    }

    /// Whether a person would get it at this `review_below`, or else as the strategy ran.
    pub fn is_reviewed(&self, review_below: Option<f64>) -> bool {
        match review_below {
            Some(_) => self.is_always_reviewed || is_in_doubt(self.certainty, None, review_below),
            None => self.needs_review,
        }
    }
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
    mean(trials.iter().map(|trial| f64::from(trial.is_right())))
}

pub fn is_miss(score: f64) -> bool {
    score < 0.5
}

pub fn first_failure(trials: &[Trial]) -> Option<&str> {
    trials.iter().find_map(Trial::failure)
}
