//! Sums up one strategy's trials. Means are per question.

use serde::Serialize;

use super::breakdown::{self, Confusion, FieldAccuracy, ReviewPoint};
use crate::eval::contender::Contender;
use crate::eval::html::CostUnit;
use crate::eval::options::Options;
use crate::eval::results::{QuestionResult, Trial, first_failure, is_miss, score};
use crate::eval::stats::{self, Estimate, mean};
use crate::eval::warnings::{Warning, Warnings};

pub struct AgreementRange {
    pub label: &'static str,
    highest: f64,
}

pub const AGREEMENT_RANGES: [AgreementRange; 4] = [
    AgreementRange {
        label: "up to 50%",
        highest: 0.5,
    },
    AgreementRange {
        label: "over 50%, up to 75%",
        highest: 0.75,
    },
    AgreementRange {
        label: "over 75%",
        highest: 1.0 - f64::EPSILON,
    },
    AgreementRange {
        label: "unanimous",
        highest: 1.0,
    },
];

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
    /// Questions on which a replay held a plain vote, for want of a call to group or judge.
    pub ungrouped: usize,
    /// Empty for a strategy that holds no vote.
    pub by_agreement: Vec<Band>,
    pub by_review: Vec<ReviewPoint>,
    pub by_field: Option<FieldAccuracy>,
    pub confusion: Option<Confusion>,
    /// The most frequent warnings.
    pub warnings: Vec<Warning>,
    /// The numbers of the missed questions, from 1.
    pub missed: Vec<usize>,
    /// The score on each question.
    #[serde(skip)]
    pub scores: Vec<f64>,
}

/// The accuracy of the votes whose agreement fell in one range.
#[derive(Debug, Serialize)]
pub struct Band {
    agreement: &'static str,
    pub questions: usize,
    pub accuracy: Option<f64>,
}

impl Summary {
    /// `trials_by_question` and `baseline_scores` have one entry for each of the `results`.
    pub(super) fn new(
        contender: &Contender,
        results: &[QuestionResult],
        trials_by_question: &[&[Trial]],
        baseline_scores: Option<&[f64]>,
    ) -> Self {
        let mut scores = Vec::new();
        let mut missed = Vec::new();
        let mut failures = Vec::new();
        let mut cut_short = 0;
        for (QuestionResult { question, .. }, trials) in results.iter().zip(trials_by_question) {
            let score = score(trials);
            scores.push(score);
            if is_miss(score) {
                missed.push(question.number);
            }
            if let Some(cause) = first_failure(trials) {
                failures.push(format!("line {}: {cause}", question.line));
            }
            if trials.iter().any(|trial| trial.is_cut_short) {
                cut_short += 1;
            }
        }
        let accuracy = stats::accuracy(&scores);
        let all_trials: Vec<&Trial> = trials_by_question.iter().copied().flatten().collect();
        Self {
            name: contender.name.clone(),
            accuracy: accuracy.mean,
            accuracy_low: accuracy.low,
            accuracy_high: accuracy.high,
            gain: baseline_scores.map(|baseline| gain(&scores, baseline)),
            mean_calls: mean_per_question(trials_by_question, |trial| trial.usage.calls as f64),
            mean_tokens: mean_per_question(trials_by_question, tokens),
            tokens_estimated: all_trials.iter().any(|trial| trial.usage.estimated),
            mean_cost_usd: mean_if_known(&all_trials, |trial| trial.usage.cost_usd),
            mean_elapsed_ms: mean_if_known(&all_trials, |trial| Some(trial.elapsed_ms? as f64)),
            failed: failures.len(),
            first_failure: failures.into_iter().next(),
            cut_short,
            ungrouped: all_trials.iter().filter(|trial| trial.lacked_judge).count(),
            by_agreement: by_agreement(&all_trials),
            by_review: breakdown::by_review(trials_by_question),
            by_field: breakdown::by_field(trials_by_question),
            confusion: breakdown::confusion(contender.labels(), trials_by_question),
            warnings: warnings_of(&all_trials),
            missed,
            scores,
        }
    }

    /// Says what a reader must know before trusting the figures.
    pub(super) fn notes(&self, options: &Options) -> Vec<String> {
        let name = &self.name;
        let total = self.scores.len();
        let mut notes = Vec::new();
        if let Some(first) = &self.first_failure {
            notes.push(format!(
                "{name} failed on {} of {total} questions, which count as wrong. First at {first}",
                self.failed
            ));
        }
        if self.cut_short > 0 {
            let shortage = if options.is_replay {
                "wanted more samples than were recorded, or a judge,"
            } else {
                "ran into the budget or the timeout of one run"
            };
            notes.push(format!(
                "{name} {shortage} on {} of {total} questions, and answered from what it had.",
                self.cut_short
            ));
        }
        if self.ungrouped > 0 {
            notes.push(format!(
                "{name} would ask a model to group or judge its samples on {} of {total} \
                 questions. A replay cannot, so a plain vote stood in: live, expect more calls.",
                self.ungrouped
            ));
        }
        notes
    }
}

fn gain(scores: &[f64], baseline: &[f64]) -> Estimate {
    stats::difference(scores.iter().copied().zip(baseline.iter().copied()))
}

fn tokens(trial: &Trial) -> f64 {
    trial.usage.prompt_tokens as f64 + trial.usage.completion_tokens as f64
}

/// Gives every question the same weight, however many trials it has.
fn mean_per_question(trials_by_question: &[&[Trial]], figure: fn(&Trial) -> f64) -> f64 {
    mean(
        trials_by_question
            .iter()
            .map(|trials| mean(trials.iter().map(figure))),
    )
}

/// The mean over the trials that did not fail, if every one of them has the figure.
fn mean_if_known(trials: &[&Trial], figure: fn(&Trial) -> Option<f64>) -> Option<f64> {
    let mut values = Vec::new();
    for trial in trials {
        if trial.failure().is_none() {
            values.push(figure(trial)?);
        }
    }
    (!values.is_empty()).then(|| mean(values))
}

fn by_agreement(trials: &[&Trial]) -> Vec<Band> {
    let has_vote = trials.iter().any(|trial| trial.usage.calls > 1);
    let has_agreement = trials
        .iter()
        .any(|trial| agreement_range_index(trial).is_some());
    if !has_vote || !has_agreement {
        return Vec::new();
    }
    let mut bands = Vec::new();
    for (index, range) in AGREEMENT_RANGES.iter().enumerate() {
        let scores: Vec<f64> = trials
            .iter()
            .filter(|trial| agreement_range_index(trial) == Some(index))
            .map(|trial| f64::from(trial.is_right()))
            .collect();
        bands.push(Band {
            agreement: range.label,
            questions: scores.len(),
            accuracy: (!scores.is_empty()).then(|| mean(scores)),
        });
    }
    bands
}

fn agreement_range_index(trial: &Trial) -> Option<usize> {
    let agreement = trial.agreement?;
    AGREEMENT_RANGES
        .iter()
        .position(|range| agreement <= range.highest)
}

fn warnings_of(trials: &[&Trial]) -> Vec<Warning> {
    let mut warnings = Warnings::default();
    for text in trials.iter().flat_map(|trial| &trial.warnings) {
        warnings.add(text, 1);
    }
    warnings.most_frequent()
}

/// Each strategy's mean cost, in a unit that all of them have.
pub struct Costs {
    pub amounts: Vec<f64>,
    pub unit: CostUnit,
}

impl Costs {
    /// Uses dollars if every strategy that gave a reply has a price and some are not free, and calls
    /// otherwise.
    pub fn new(strategies: &[Summary]) -> Self {
        let usd = |summary: &Summary| {
            let has_only_failed = summary.failed == summary.scores.len();
            summary.mean_cost_usd.or(has_only_failed.then_some(0.0))
        };
        let dollars: Option<Vec<f64>> = strategies.iter().map(usd).collect();
        match dollars.filter(|amounts| amounts.iter().any(|usd| *usd > 0.0)) {
            Some(amounts) => Self {
                amounts,
                unit: CostUnit::Dollars,
            },
            None => Self {
                amounts: strategies
                    .iter()
                    .map(|summary| summary.mean_calls)
                    .collect(),
                unit: CostUnit::Calls,
            },
        }
    }
}
