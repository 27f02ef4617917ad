//! The router's judgements on a result. `router/solve` and the process `solve_and_learn` both go by them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::strategy::Outcome;

/// Below this cosine similarity a lesson is about something else, and would only distract.
const MIN_RELEVANCE: f64 = 0.15;
/// The most `lessons` that a strategy takes.
const MAX_LESSONS: usize = 32;

/// What any strategy returns.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// From Reflexion: the reflection that led to a pass.
    #[serde(default)]
    #[schema(required)]
    pub lesson: Option<String>,
}

impl From<Outcome> for Attempt {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            lesson: None,
        }
    }
}

/// A recalled lesson.
#[derive(Deserialize)]
pub struct Hit {
    pub lesson: String,
    pub score: f64,
}

/// Gives a strategy the relevant lessons, after any that the caller gave it.
pub fn add_lessons(arguments: &mut Map<String, Value>, hits: impl IntoIterator<Item = Hit>) {
    if let Value::Array(lessons) = arguments.entry("lessons").or_insert(json!([])) {
        let relevant = hits.into_iter().filter(|hit| hit.score >= MIN_RELEVANCE);
        lessons.extend(
            relevant
                .take(MAX_LESSONS.saturating_sub(lessons.len()))
                .map(|hit| hit.lesson.into()),
        );
    }
}

impl Attempt {
    /// Whether a stronger model is worth paying.
    pub fn is_doubtful(&self) -> bool {
        match self.outcome.verified {
            Some(verified) => !verified,
            None => self
                .outcome
                .agreement
                .is_some_and(|agreement| agreement <= 0.5),
        }
    }

    /// The stronger model's result, unless it lost the answer, with the candidates of both.
    pub fn escalated(mut self, mut stronger: Self) -> Self {
        let mut candidates = std::mem::take(&mut self.outcome.candidates);
        candidates.append(&mut stronger.outcome.candidates);
        let is_worse = stronger.outcome.verified != Some(true)
            && stronger.outcome.answer.is_none()
            && self.outcome.answer.is_some();
        let (stop, warnings) = (stronger.outcome.stop, stronger.outcome.warnings.clone());
        let best = if is_worse { self } else { stronger };
        Self {
            outcome: Outcome {
                candidates,
                stop,
                warnings,
                ..best.outcome
            },
            lesson: best.lesson,
        }
    }

    /// Only a recovery that real verifiers confirmed teaches anything.
    pub fn lesson_to_keep(&self) -> Option<&str> {
        self.lesson
            .as_deref()
            .filter(|_| self.outcome.verified == Some(true))
    }
}
