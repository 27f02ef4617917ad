//! Turns the graded trials into the report's data. The fields' names and order are its JSON form.
//!
//! A failed run counts as wrong, and a note says so.

use serde::Serialize;

use super::misses::{MissedQuestion, missed_questions};
use super::summary::{Costs, Summary};
use crate::eval::contender::Contender;
use crate::eval::options::Options;
use crate::eval::recommend::{Measurement, Recommendation, recommend};
use crate::eval::results::{QuestionResult, Trial, score};
use crate::eval::stats::{mean, pass_at};
use crate::run::{Error, Result, Usage};

/// A strategy that failed or was cut short on a larger share of the questions has no part in the
/// recommendation.
const MAX_SHARE_TROUBLED: f64 = 0.05;

#[derive(Debug, Serialize)]
pub struct Report {
    pub questions: usize,
    pub strategies: Vec<Summary>,
    /// How many samples of each question stand behind `single` and `pass_at_k`.
    pub baseline_samples: usize,
    pub pass_at_k: Vec<PassAt>,
    pub recommendation: Recommendation,
    /// What this evaluation really spent. Shared and recorded samples make it less than the sum
    /// over the strategies.
    pub spent: Usage,
    pub file: String,
    /// None under replay.
    pub model: Option<String>,
    pub notes: Vec<String>,
    /// The questions that any strategy missed, those of the recommended one first.
    pub missed: Vec<MissedQuestion>,
    /// Why the command fails although it has a report.
    #[serde(skip)]
    pub failure: Option<Error>,
}

#[derive(Debug, Serialize)]
pub struct PassAt {
    pub k: usize,
    pub rate: f64,
}

/// For each question in turn, the trials that make up one contender's score on it.
pub(super) type TrialsByQuestion<'a> = Vec<&'a [Trial]>;

impl Report {
    /// `results` must not be empty. Fails if no run at all gave a reply.
    pub(in crate::eval) fn new(
        options: &Options,
        model: Option<String>,
        contenders: &[Contender],
        results: &[QuestionResult],
        mut notes: Vec<String>,
        spent: Usage,
    ) -> Result<Self> {
        ensure_some_run_succeeded(results)?;
        let baseline = Baseline::new(results);
        let baseline_scores = baseline.scores();

        let mut trials_by_contender = Vec::new();
        let mut strategies = Vec::new();
        for (index, contender) in contenders.iter().enumerate() {
            let trials = trials_of(index, results, &baseline);
            let compared_with = if contender.is_plain() {
                None
            } else {
                baseline_scores.as_deref()
            };
            let summary = Summary::new(contender, results, &trials, compared_with);
            notes.extend(summary.notes(options));
            strategies.push(summary);
            trials_by_contender.push(trials);
        }
        if strategies.iter().all(|summary| summary.accuracy == 0.0) {
            notes.push(
                "No reply was right. If that is a surprise, check the questions and gold answers \
                 among the misses: --template and --gold choose their columns."
                    .into(),
            );
        }
        if let Some(note) = note_on_shown_verifiers(results) {
            notes.push(note);
        }

        let recommendation = recommendation(options, contenders, &strategies, results);
        let is_recommended = |it: &Summary| Some(&it.name) == recommendation.strategy.as_ref();
        let recommended = strategies.iter().position(is_recommended);
        Ok(Self {
            questions: results.len(),
            baseline_samples: baseline.sample_count,
            pass_at_k: baseline.pass_at_k(),
            recommendation,
            strategies,
            spent,
            file: options.file_name(),
            model,
            notes,
            missed: missed_questions(results, &trials_by_contender, recommended),
            failure: None,
        })
    }
}

fn ensure_some_run_succeeded(results: &[QuestionResult]) -> Result<()> {
    let mut first_cause = None;
    for result in results {
        for trial in result
            .trials
            .iter()
            .flatten()
            .chain(&result.baseline_trials)
        {
            let Some(cause) = trial.failure() else {
                return Ok(());
            };
            first_cause.get_or_insert(cause);
        }
    }
    match first_cause {
        Some(cause) => Err(Error::upstream(format!("every run failed: {cause}"))),
        None => Ok(()),
    }
}

/// The trials of one plain call, cut to the same number for every question. Early stopping draws
/// more samples where they disagree, so a mean over all of them would be biased.
struct Baseline<'a> {
    /// The fewest samples of any question that got a reply, or 0 if none did.
    sample_count: usize,
    trials: TrialsByQuestion<'a>,
}

impl<'a> Baseline<'a> {
    fn new(results: &'a [QuestionResult]) -> Self {
        // A cascade may ask the default model only the hard questions.
        let is_on_all = results.iter().all(|it| !it.baseline_trials.is_empty());
        let sample_count = results
            .iter()
            .map(|result| &result.baseline_trials)
            .filter(|trials| trials.iter().any(|trial| trial.failure().is_none()))
            .map(Vec::len)
            .min()
            .filter(|_| is_on_all)
            .unwrap_or(0);
        let mut trials = Vec::new();
        for result in results {
            // Even if every call failed, one trial is kept, so that the failure is reported.
            let kept = result.baseline_trials.len().min(sample_count.max(1));
            trials.push(&result.baseline_trials[..kept]);
        }
        Self {
            sample_count,
            trials,
        }
    }

    fn scores(&self) -> Option<Vec<f64>> {
        if self.sample_count == 0 {
            return None;
        }
        Some(self.trials.iter().copied().map(score).collect())
    }

    /// Gives pass@k for each power of two below the number of samples, and for that number.
    fn pass_at_k(&self) -> Vec<PassAt> {
        let mut rates = Vec::new();
        let mut k = 1;
        while k < self.sample_count {
            rates.push(self.pass_at(k));
            k *= 2;
        }
        if self.sample_count > 0 {
            rates.push(self.pass_at(self.sample_count));
        }
        rates
    }

    fn pass_at(&self, k: usize) -> PassAt {
        let mut chances = Vec::new();
        for trials in &self.trials {
            let right = trials.iter().filter(|trial| trial.is_right()).count();
            chances.push(pass_at(k, self.sample_count, right));
        }
        PassAt {
            k,
            rate: mean(chances),
        }
    }
}

fn trials_of<'a>(
    contender_index: usize,
    results: &'a [QuestionResult],
    baseline: &Baseline<'a>,
) -> TrialsByQuestion<'a> {
    let mut trials = Vec::new();
    for (result, baseline_trials) in results.iter().zip(&baseline.trials) {
        match &result.trials[contender_index] {
            Some(trial) => trials.push(std::slice::from_ref(trial)),
            None => trials.push(baseline_trials),
        }
    }
    trials
}

fn recommendation(
    options: &Options,
    contenders: &[Contender],
    strategies: &[Summary],
    results: &[QuestionResult],
) -> Recommendation {
    let shared_arguments = options.profile_arguments(results.iter().map(|it| it.question.kind));
    let costs = Costs::new(strategies);
    let mut measurements = Vec::new();
    for (index, summary) in strategies.iter().enumerate() {
        if !ran_in_full(summary, strategies) {
            continue;
        }
        let contender = &contenders[index];
        measurements.push(Measurement {
            name: &summary.name,
            is_one_call: contender.is_one_call(),
            other_model: contender
                .spec
                .arguments
                .get("model")
                .and_then(|it| it.as_str()),
            cost: costs.amounts[index],
            mean_calls: summary.mean_calls,
            mean_cost_usd: summary.mean_cost_usd,
            scores: &summary.scores,
            profile: contender.profile(&shared_arguments),
        });
    }
    let questions: Vec<&str> = results
        .iter()
        .map(|result| result.question.text.as_str())
        .collect();
    recommend(&measurements, &questions, options.tolerance)
}

/// Whether a contender's figures are what its profile would give, and not those of its troubles. A
/// question on which every contender failed, as on a filtered prompt, counts against none.
fn ran_in_full(summary: &Summary, strategies: &[Summary]) -> bool {
    let fewest_failures = strategies.iter().map(|it| it.failed).min().unwrap_or(0);
    let troubled = summary.cut_short.max(summary.failed - fewest_failures);
    troubled as f64 <= MAX_SHARE_TROUBLED * summary.scores.len() as f64
}

fn note_on_shown_verifiers(results: &[QuestionResult]) -> Option<String> {
    let count = results
        .iter()
        .filter(|result| result.question.shows_whole_key())
        .count();
    if count == 0 {
        return None;
    }
    Some(format!(
        "On {count} questions the strategies were given the very verifiers that grade them, so \
         accuracy there means passing those. To hold some back, use `hidden_verifiers` or \
         --hide-verifiers."
    ))
}
