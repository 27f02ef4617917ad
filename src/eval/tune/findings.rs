//! Fits the cascade and measures it. The fields' names and order are the report's JSON form.
//!
//! Every figure of the cascade comes from questions that the fit behind it did not see.

use serde::Serialize;
use serde_json::{Map, Value};

use super::dataset::Dataset;
use super::profile::profile;
use super::{TuneOptions, wording};
use crate::config::profile_table;
use crate::eval::options::Options;
use crate::eval::stats::{Estimate, accuracy, difference, mean};
use crate::run::Usage;
use crate::tuning::{self, Policy, Served};

/// With fewer, a cascade and its chances change much from one set of questions to the next.
const ENOUGH_QUESTIONS: usize = 100;
/// A loss of accuracy that a saving is taken to be worth.
const SMALL_LOSS: f64 = 0.02;
const CALIBRATION_BINS: usize = 10;
/// Closer chances are one point of the curve. A fold whose errors were held out gets slightly higher
/// chances, so among near ties the errors would come first.
const CURVE_STEP: f64 = 0.03;
/// The error rate of fewer answers is mostly noise.
const FEWEST_ON_CURVE: usize = 20;

#[derive(Debug, Serialize)]
pub struct TuneReport {
    pub verdict: Verdict,
    /// The verdict and its figures, in words.
    pub reason: String,
    /// What the cascade does, a sentence for each stage.
    pub stages: Vec<String>,
    pub name: String,
    /// TOML for the settings file.
    pub profile: String,
    pub questions: usize,
    /// False when accuracy and chance mean agreement with the reference.
    pub has_gold: bool,
    /// The cascade's figures.
    #[serde(flatten)]
    pub cascade: Figures,
    pub mean_calls: f64,
    pub reference: String,
    pub reference_accuracy: f64,
    /// The mean gap between the chance promised and the share that was right.
    pub calibration_error: f64,
    pub review: ReviewFigures,
    /// One call to each, cheapest first.
    pub models: Vec<SingleModel>,
    pub calibration: Vec<CalibrationBin>,
    /// The errors among the surest answers, as more and more of them are taken.
    pub errors_by_share: Vec<CurvePoint>,
    pub notes: Vec<String>,
    /// What this command really spent.
    pub spent: Usage,
    pub file: String,
    #[serde(skip)]
    pub profile_arguments: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Cascade,
    /// One call to a model other than the reference is best.
    OneModel,
    /// No cascade was found that keeps the reference's accuracy for less.
    ReferenceAlone,
    TooFewQuestions,
}

#[derive(Debug, Serialize)]
pub struct Figures {
    pub accuracy: f64,
    pub accuracy_low: f64,
    pub accuracy_high: f64,
    /// The paired difference from one call to the reference.
    pub gain: Estimate,
    /// The mean cost, as a share of that of one call to the reference.
    pub cost_ratio: f64,
    pub mean_cost_usd: f64,
}

#[derive(Debug, Serialize)]
pub struct SingleModel {
    pub model: String,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Serialize)]
pub struct ReviewFigures {
    pub max_error: Option<f64>,
    pub review_below: Option<f64>,
    pub share_reviewed: f64,
    /// None when everything is reviewed.
    pub error_of_rest: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct CalibrationBin {
    pub questions: usize,
    pub chance: f64,
    pub accuracy: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CurvePoint {
    pub share_answered: f64,
    pub error: f64,
}

/// A setting's score and cost on each question.
struct Results {
    scores: Vec<f64>,
    mean_cost: f64,
}

impl TuneReport {
    pub fn new(
        dataset: &Dataset,
        options: &Options,
        tuning: &TuneOptions,
        notes: Vec<String>,
        spent: Usage,
    ) -> Self {
        let Dataset {
            models,
            cases,
            goal,
            ..
        } = dataset;
        let policy = tuning::fit(models, &cases.iter().collect::<Vec<_>>(), *goal);
        let served = tuning::cross_validate(models, cases, &dataset.folds, *goal);
        let reference = Results::of_model(dataset, goal.reference);
        let cascade = Results::of_cascade(&served).beside(&reference);
        let task = options.profile_arguments(dataset.kinds.iter().copied());
        let profile_arguments = profile(&policy, task);
        let calibration = calibration(&served);
        let gaps = calibration
            .iter()
            .map(|it| it.questions as f64 * (it.chance - it.accuracy).abs());

        let mut report = Self {
            verdict: verdict(&policy, dataset, &cascade),
            reason: String::new(),
            stages: wording::stages(&policy),
            name: tuning.name.clone(),
            profile: profile_table(&tuning.name, &profile_arguments),
            questions: cases.len(),
            has_gold: goal.has_gold,
            cascade,
            mean_calls: mean(served.iter().map(|it| it.calls as f64)),
            reference: models[goal.reference].clone(),
            reference_accuracy: mean(reference.scores.iter().copied()),
            calibration_error: gaps.sum::<f64>() / served.len() as f64,
            review: review(&policy, &served, goal.max_error),
            models: single_models(dataset, &reference),
            calibration,
            errors_by_share: errors_by_share(&served),
            notes,
            spent,
            file: options.file_name(),
            profile_arguments,
        };
        report.reason = wording::reason(&report, &policy);
        report.notes.extend(wording::notes(&report, &policy, *goal));
        report
    }
}

impl Results {
    /// One call, by the sample that a cascade would get first, so that the two are compared fairly.
    fn of_model(dataset: &Dataset, model: usize) -> Self {
        let samples = || dataset.cases.iter().map(|case| case.samples[model][0]);
        Self {
            scores: samples().map(|it| f64::from(it.is_right)).collect(),
            mean_cost: mean(samples().map(|it| it.cost)),
        }
    }

    fn of_cascade(served: &[Served]) -> Self {
        Self {
            scores: served.iter().map(|it| f64::from(it.is_right)).collect(),
            mean_cost: mean(served.iter().map(|it| it.cost)),
        }
    }

    fn beside(&self, reference: &Self) -> Figures {
        let accuracy = accuracy(&self.scores);
        let pairs = self
            .scores
            .iter()
            .copied()
            .zip(reference.scores.iter().copied());
        Figures {
            accuracy: accuracy.mean,
            accuracy_low: accuracy.low,
            accuracy_high: accuracy.high,
            gain: difference(pairs),
            cost_ratio: self.mean_cost / reference.mean_cost,
            mean_cost_usd: self.mean_cost,
        }
    }
}

fn single_models(dataset: &Dataset, reference: &Results) -> Vec<SingleModel> {
    let single = |(index, model): (usize, &String)| SingleModel {
        model: model.clone(),
        figures: Results::of_model(dataset, index).beside(reference),
    };
    let mut models: Vec<SingleModel> = dataset.models.iter().enumerate().map(single).collect();
    models.sort_by(|a, b| a.figures.cost_ratio.total_cmp(&b.figures.cost_ratio));
    models
}

fn verdict(policy: &Policy, dataset: &Dataset, cascade: &Figures) -> Verdict {
    let calls = policy.profile_weights().calls;
    let is_reference = calls == [dataset.models[dataset.goal.reference].as_str()];
    let gains_nothing = cascade.cost_ratio >= 1.0 && cascade.gain.mean <= 0.0;
    let loses_much = cascade.gain.mean < -SMALL_LOSS;
    if dataset.cases.len() < ENOUGH_QUESTIONS {
        Verdict::TooFewQuestions
    } else if is_reference || gains_nothing || loses_much {
        Verdict::ReferenceAlone
    } else if calls.len() == 1 {
        Verdict::OneModel
    } else {
        Verdict::Cascade
    }
}

fn review(policy: &Policy, served: &[Served], max_error: Option<f64>) -> ReviewFigures {
    // The figures must not promise answers from a profile that sends them all to review.
    let reviews_all = policy.review_below() == Some(1.0);
    let is_kept = |it: &&Served| !it.needs_review && !reviews_all;
    let rest: Vec<&Served> = served.iter().filter(is_kept).collect();
    let errors = rest.iter().map(|it| f64::from(!it.is_right));
    ReviewFigures {
        max_error,
        review_below: policy.review_below(),
        share_reviewed: 1.0 - rest.len() as f64 / served.len() as f64,
        error_of_rest: (!rest.is_empty()).then(|| mean(errors)),
    }
}

/// The bins are of equal width, and empty ones are left out.
fn calibration(served: &[Served]) -> Vec<CalibrationBin> {
    let mut bins = vec![Vec::new(); CALIBRATION_BINS];
    for one in served {
        bins[(one.chance * CALIBRATION_BINS as f64) as usize].push(one);
    }
    let filled = bins.iter().filter(|bin| !bin.is_empty());
    filled
        .map(|bin| CalibrationBin {
            questions: bin.len(),
            chance: mean(bin.iter().map(|it| it.chance)),
            accuracy: mean(bin.iter().map(|it| f64::from(it.is_right))),
        })
        .collect()
}

fn errors_by_share(served: &[Served]) -> Vec<CurvePoint> {
    let mut by_chance = served.to_vec();
    by_chance.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    let (mut points, mut answered, mut errors) = (Vec::new(), 0, 0);
    while let Some(surest) = by_chance.get(answered) {
        let rest = &by_chance[answered..];
        let level = &rest[..rest.partition_point(|it| it.chance > surest.chance - CURVE_STEP)];
        answered += level.len();
        errors += level.iter().filter(|it| !it.is_right).count();
        if answered >= FEWEST_ON_CURVE.min(served.len()) {
            points.push(CurvePoint {
                share_answered: answered as f64 / served.len() as f64,
                error: errors as f64 / answered as f64,
            });
        }
    }
    points
}
