//! The router's judgements on a result. `router/solve` goes by them, and process templates can call
//! them.

use std::mem::take;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::run::Ctx;
use crate::strategy::{Outcome, OutcomeWithLesson};

/// Below this cosine similarity a lesson is about something else, and would only distract.
const MIN_RELEVANCE: f64 = 0.15;
/// The most `lessons` that a strategy takes.
const MAX_LESSONS: usize = 32;

#[derive(Deserialize)]
pub struct RecalledLesson {
    pub lesson: String,
    pub score: f64,
}

/// Adds the relevant lessons after those that the caller gave.
pub fn add_lessons<T: From<String>>(
    lessons: &mut Vec<T>,
    recalled: impl IntoIterator<Item = RecalledLesson>,
) {
    for RecalledLesson { lesson, score } in recalled {
        if score >= MIN_RELEVANCE && lessons.len() < MAX_LESSONS {
            lessons.push(lesson.into());
        }
    }
}

/// Whether a stronger model is worth paying. A verifier's outage is no reason for that.
pub fn is_doubtful(outcome: &Outcome) -> bool {
    outcome.needs_review && !outcome.unchecked
}

/// Makes a strategy's arguments name `model` alone.
pub fn move_to_model(arguments: &mut Map<String, Value>, model: &str) {
    arguments.shift_remove("models");
    arguments.insert("model".into(), model.into());
}

/// The stronger model's result, unless it lost the answer, with the candidates and warnings of
/// both.
pub fn escalated(
    mut first: OutcomeWithLesson,
    mut stronger: OutcomeWithLesson,
) -> OutcomeWithLesson {
    let mut candidates = take(&mut first.outcome.candidates);
    candidates.append(&mut stronger.outcome.candidates);
    let mut warnings = take(&mut first.outcome.warnings);
    for warning in take(&mut stronger.outcome.warnings) {
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    let stop = stronger.outcome.stop;
    let best = if has_lost_answer(&first.outcome, &stronger.outcome) {
        first
    } else {
        stronger
    };
    OutcomeWithLesson {
        outcome: Outcome {
            candidates,
            stop,
            warnings,
            ..best.outcome
        },
        lesson: best.lesson,
    }
}

fn has_lost_answer(first: &Outcome, stronger: &Outcome) -> bool {
    // Code and sentences have no `answer`, but samples back them.
    let is_backed = |outcome: &Outcome| outcome.answer.is_some() || outcome.support > Some(0.0);
    if stronger.verified == Some(true) || is_backed(stronger) {
        return false;
    }
    first.answer.is_some() || (is_backed(first) && stronger.support.is_some())
}

/// Only a recovery that real verifiers confirmed teaches anything.
pub fn lesson_to_keep(result: &OutcomeWithLesson) -> Option<&str> {
    result
        .lesson
        .as_deref()
        .filter(|_| result.outcome.verified == Some(true))
}

/// A strategy's result as that of the enclosing invocation `cx`, with its warnings and shortage.
pub fn concluded(cx: &Ctx, result: OutcomeWithLesson) -> OutcomeWithLesson {
    let outcome = Outcome {
        stop: result.outcome.stop.or_shortage(cx),
        warnings: cx.warnings(),
        ..result.outcome
    };
    OutcomeWithLesson {
        outcome,
        lesson: result.lesson,
    }
}
