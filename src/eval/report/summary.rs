//! One strategy's figures. Means are per question.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{is_miss, score};
use crate::eval::bench::{Marks, Trial};
use crate::eval::stats::{self, Estimate, mean};

/// Each band's name, and the highest agreement in it.
pub const BANDS: [(&str, f64); 4] = [
    ("up to 50%", 0.5),
    ("over 50%, up to 75%", 0.75),
    ("over 75%", 1.0 - f64::EPSILON),
    ("unanimous", 1.0),
];
const MAX_WARNINGS: usize = 5;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub name: String,
    pub accuracy: f64,
    pub accuracy_low: f64,
    pub accuracy_high: f64,
    /// The paired difference from one plain call.
    pub gain: Option<Estimate>,
    pub mean_calls: f64,
    pub mean_tokens: f64,
    pub tokens_estimated: bool,
    pub mean_cost_usd: Option<f64>,
    pub mean_elapsed_ms: Option<f64>,
    /// Questions on which a run failed or could not be graded.
    pub failed: usize,
    pub first_failure: Option<String>,
    /// Questions on which a run wanted a call that it could not have.
    pub cut_short: usize,
    /// Empty for a strategy that holds no vote.
    pub by_agreement: Vec<Band>,
    /// The most frequent.
    pub warnings: Vec<Warning>,
    /// The numbers of the questions, from 1.
    pub missed: Vec<usize>,
    #[serde(skip)]
    pub scores: Vec<f64>,
}

#[derive(Debug, Serialize)]
pub struct Band {
    agreement: &'static str,
    pub questions: usize,
    pub accuracy: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct Warning {
    pub text: String,
    pub runs: usize,
}

impl Summary {
    /// `column` holds the strategy's trials on each of the questions in `marks`.
    pub(super) fn new(
        name: &str,
        marks: &[Marks],
        column: &[&[Trial]],
        baseline: Option<&[f64]>,
    ) -> Self {
        let scores: Vec<f64> = column.iter().map(|trials| score(trials)).collect();
        let accuracy = stats::accuracy(&scores);
        let trials = || column.iter().copied().flatten();
        let per_question = |figure: fn(&Trial) -> f64| {
            mean(column.iter().map(|trials| mean(trials.iter().map(figure))))
        };
        let if_known = |figure: fn(&Trial) -> Option<f64>| {
            let known: Option<Vec<f64>> = trials()
                .filter(|trial| trial.failure.is_none())
                .map(figure)
                .collect();
            known.filter(|known| !known.is_empty()).map(mean)
        };
        let failures = marks.iter().zip(column).filter_map(|(marks, trials)| {
            Some(format!(
                "line {}: {}",
                marks.question.line,
                trials.iter().find_map(|trial| trial.failure.as_ref())?
            ))
        });
        let missed = marks
            .iter()
            .zip(&scores)
            .filter(|(_, score)| is_miss(**score));
        Self {
            name: name.into(),
            accuracy: accuracy.mean,
            accuracy_low: accuracy.low,
            accuracy_high: accuracy.high,
            gain: baseline.map(|baseline| {
                stats::difference(scores.iter().copied().zip(baseline.iter().copied()))
            }),
            mean_calls: per_question(|trial| trial.usage.calls as f64),
            mean_tokens: per_question(|trial| {
                trial.usage.prompt_tokens as f64 + trial.usage.completion_tokens as f64
            }),
            tokens_estimated: trials().any(|trial| trial.usage.estimated),
            mean_cost_usd: if_known(|trial| trial.usage.cost_usd),
            mean_elapsed_ms: if_known(|trial| Some(trial.elapsed_ms? as f64)),
            failed: failures.clone().count(),
            first_failure: failures.clone().next(),
            cut_short: column
                .iter()
                .filter(|trials| trials.iter().any(|trial| trial.is_cut_short))
                .count(),
            by_agreement: if trials().any(|trial| trial.usage.calls > 1) {
                by_agreement(trials())
            } else {
                Vec::new()
            },
            warnings: most_frequent(
                trials()
                    .flat_map(|trial| &trial.warnings)
                    .map(|text| (&**text, 1)),
            ),
            missed: missed.map(|(marks, _)| marks.question.number).collect(),
            scores,
        }
    }

    /// What a reader must know before trusting the figures.
    pub(super) fn notes(&self, is_replay: bool) -> impl Iterator<Item = String> {
        let Self {
            name,
            failed,
            cut_short,
            ..
        } = self;
        let total = self.scores.len();
        let failure = (self.first_failure.as_ref()).map(|first| {
            format!("{name} failed on {failed} of {total} questions, which count as wrong. First at {first}")
        });
        let shortage = match is_replay {
            true => "wanted more samples than were recorded, or a judge,",
            false => "ran into the budget or the timeout of one run",
        };
        let shortage = (*cut_short > 0)
            .then(|| format!("{name} {shortage} on {cut_short} of {total} questions, and answered from what it had."));
        failure.into_iter().chain(shortage)
    }
}

fn by_agreement<'a>(trials: impl Iterator<Item = &'a Trial>) -> Vec<Band> {
    let mut scores = BANDS.map(|_| Vec::new());
    for trial in trials {
        if let Some(band) = trial
            .agreement
            .and_then(|share| BANDS.iter().position(|(_, highest)| share <= *highest))
        {
            scores[band].push(f64::from(trial.is_right));
        }
    }
    if scores.iter().all(Vec::is_empty) {
        return Vec::new();
    }
    let band = |((agreement, _), scores): ((&'static str, f64), Vec<f64>)| Band {
        agreement,
        questions: scores.len(),
        accuracy: (!scores.is_empty()).then(|| mean(scores)),
    };
    BANDS.into_iter().zip(scores).map(band).collect()
}

/// Adds up the runs of warnings that differ only in their numbers, and keeps the first as an example.
pub fn most_frequent<'a>(counted: impl Iterator<Item = (&'a str, usize)>) -> Vec<Warning> {
    let mut by_wording: BTreeMap<String, Warning> = BTreeMap::new();
    for (text, runs) in counted {
        let wording = text.replace(|letter: char| letter.is_ascii_digit(), "");
        by_wording
            .entry(wording)
            .or_insert_with(|| Warning {
                text: text.into(),
                runs: 0,
            })
            .runs += runs;
    }
    let mut warnings: Vec<Warning> = by_wording.into_values().collect();
    warnings.sort_by_key(|warning| Reverse(warning.runs));
    warnings.truncate(MAX_WARNINGS);
    warnings
}
