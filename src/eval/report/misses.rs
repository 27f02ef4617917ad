//! The questions that a strategy missed, each with the reply and what was wrong with it.

use serde::Serialize;

use super::findings::TrialsByQuestion;
use crate::eval::results::{Cause, QuestionResult, Trial, first_failure, is_miss, score};
use crate::run::excerpt;

const MAX_QUESTION_CHARS: usize = 2000;
const MAX_ANSWER_CHARS: usize = 80;
const MAX_GOLD_CHARS: usize = 200;
const MAX_FEEDBACK_CHARS: usize = 1000;

#[derive(Debug, Serialize)]
pub struct MissedQuestion {
    number: usize,
    pub line: usize,
    id: Option<String>,
    pub question: String,
    pub gold: Option<String>,
    /// One for each strategy.
    pub results: Vec<StrategyResult>,
}

/// How one strategy did on one question. Of several samples, the first that missed is shown.
#[derive(Debug, Serialize)]
pub struct StrategyResult {
    score: f64,
    /// None if the answer was unreadable, or if the score is a mean over several answers.
    answer: Option<String>,
    error: Option<String>,
    /// None when it was right.
    cause: Option<Cause>,
    /// The cause in words.
    pub why: Option<String>,
    /// The reply that missed, without its middle if it is long.
    reply: Option<String>,
}

/// `recommended` is an index into the contenders. Its misses come first.
pub(super) fn missed_questions(
    results: &[QuestionResult],
    trials_by_contender: &[TrialsByQuestion],
    recommended: Option<usize>,
) -> Vec<MissedQuestion> {
    let mut missed = Vec::new();
    for (index, QuestionResult { question, .. }) in results.iter().enumerate() {
        let strategy_results: Vec<StrategyResult> = trials_by_contender
            .iter()
            .map(|trials| StrategyResult::new(trials[index]))
            .collect();
        if !strategy_results.iter().any(StrategyResult::is_miss) {
            continue;
        }
        let gold = question.answer_key.shown_gold();
        missed.push(MissedQuestion {
            number: question.number,
            line: question.line,
            id: question.id.clone(),
            question: excerpt(&question.text, MAX_QUESTION_CHARS).into(),
            gold: gold.map(|gold| excerpt(&gold, MAX_GOLD_CHARS).into()),
            results: strategy_results,
        });
    }
    if let Some(recommended) = recommended {
        missed.sort_by_key(|question| !question.results[recommended].is_miss());
    }
    missed
}

impl StrategyResult {
    fn new(trials: &[Trial]) -> Self {
        let answer = match trials {
            [only] => shown_answer(only),
            _ => None,
        };
        let missed = trials.iter().find(|trial| !trial.is_right());
        let miss = missed.and_then(|trial| trial.miss.as_ref());
        Self {
            score: score(trials),
            answer,
            error: first_failure(trials).map(String::from),
            cause: miss.map(|miss| miss.cause),
            why: missed.and_then(why_missed),
            reply: miss.and_then(|miss| miss.reply.clone()),
        }
    }

    pub fn is_miss(&self) -> bool {
        is_miss(self.score)
    }
}

fn shown_answer(trial: &Trial) -> Option<String> {
    let answer = trial.comparison.answer.as_deref()?;
    Some(excerpt(answer, MAX_ANSWER_CHARS).into())
}

fn why_missed(trial: &Trial) -> Option<String> {
    let miss = trial.miss.as_ref()?;
    let detail = excerpt(
        miss.detail.as_deref().unwrap_or_default(),
        MAX_FEEDBACK_CHARS,
    );
    Some(match miss.cause {
        Cause::Wrong => format!("Wrong answer: {}", shown_answer(trial)?),
        Cause::Unreadable => "Unreadable: no final answer was found".into(),
        Cause::CutOff => "Cut off by the token limit".into(),
        Cause::Declined => "Declined to answer".into(),
        Cause::Verifier => format!("Did not pass a verifier: {detail}"),
        Cause::Failed => format!("The call failed: {detail}"),
    })
}
