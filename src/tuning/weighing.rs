//! Learns the [`Weights`] of several models' votes, and their calibration.

use super::case::{Best, Call, Case, MAX_CALLS};
use super::regression::{self, Example, Outcome, Prior};
use crate::strategy::weights::{
    Calibration, ConfidenceWeight, ModelWeight, NoneRight, Weights, log_odds,
};

/// The weights must suit any short list of calls, so each case is seen through this many random ones.
const SUBSETS: usize = 24;
const SEED: u64 = 1;
/// Log-probabilities that count for less may be noise, and are not worth asking for.
const LEAST_CONFIDENCE_WEIGHT: f64 = 0.2;
/// A model whose confidence varies less says nothing by it.
const LEAST_DEVIATION: f64 = 0.01;
/// A calibration must keep surer answers above less sure ones.
const LEAST_SLOPE: f64 = 0.05;

// The places of the weights in the regression. Each model's difference from `VOTE` follows.
const VOTE: usize = 0;
const CONFIDENCE: usize = 1;
const NONE_BASE: usize = 2;
const NONE_SAMPLES: usize = 3;
const NONE_ANSWERS: usize = 4;
const FIRST_MODEL: usize = 5;

const SHARED_PRIORS: [Prior; FIRST_MODEL] = [
    prior(1.0, 0.25),
    prior(0.0, 1.0),
    prior(0.0, 0.25),
    prior(0.0, 0.5),
    prior(0.0, 0.5),
];
const MODEL_PRIOR: Prior = prior(0.0, 2.0);
/// For the intercept and the slope.
const CALIBRATION_PRIORS: [Prior; 2] = [prior(0.0, 0.5), prior(1.0, 2.0)];

const fn prior(mean: f64, precision: f64) -> Prior {
    Prior { mean, precision }
}

/// The weights of all the models, with no calls and no calibration yet.
pub fn fit_weights(models: &[String], cases: &[&Case]) -> Weights {
    let unweighed = |(index, model): (usize, &String)| ModelWeight {
        model: model.clone(),
        vote: 0.0,
        confidence: usual_confidence(index, cases),
    };
    let mut weights = Weights {
        calls: Vec::new(),
        models: models.iter().enumerate().map(unweighed).collect(),
        none_right: NoneRight::default(),
        calibration: Calibration {
            intercept: 0.0,
            slope: 1.0,
        },
    };
    let mut priors = SHARED_PRIORS.to_vec();
    priors.resize(FIRST_MODEL + models.len(), MODEL_PRIOR);
    let fitted = regression::fit(&examples(&weights, cases), &priors);

    for (index, model) in weights.models.iter_mut().enumerate() {
        model.vote = rounded(fitted[VOTE] + fitted[FIRST_MODEL + index]);
        let weight = rounded(fitted[CONFIDENCE]);
        let usual = model
            .confidence
            .filter(|_| weight >= LEAST_CONFIDENCE_WEIGHT);
        model.confidence = usual.map(|usual| ConfidenceWeight { weight, ..usual });
    }
    weights.none_right = NoneRight {
        base: rounded(fitted[NONE_BASE]),
        samples: rounded(fitted[NONE_SAMPLES]),
        answers: rounded(fitted[NONE_ANSWERS]),
    };
    weights
}

/// None for a model that gave log-probabilities with fewer than half of its answers.
fn usual_confidence(model: usize, cases: &[&Case]) -> Option<ConfidenceWeight> {
    let samples = cases.iter().flat_map(|case| &case.samples[model]);
    let answers = samples.filter_map(|sample| sample.evidence.filter(|it| it.answer.is_some()));
    let figures: Vec<f64> = answers.clone().filter_map(|it| it.confidence).collect();
    let count = figures.len() as f64;
    let mean = figures.iter().sum::<f64>() / count;
    let variance = figures.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / count;
    let is_usual = 2 * figures.len() > answers.count();
    (is_usual && variance.sqrt() >= LEAST_DEVIATION).then(|| ConfidenceWeight {
        mean: rounded(mean),
        deviation: rounded(variance.sqrt()),
        weight: 0.0,
    })
}

fn examples(weights: &Weights, cases: &[&Case]) -> Vec<Example> {
    let mut calls = Vec::new();
    for (model, samples) in cases[0].samples.iter().enumerate() {
        calls.extend((0..samples.len()).map(|repeat| Call { model, repeat }));
    }
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut examples = Vec::new();
    for case in cases {
        for subset in 0..SUBSETS {
            random.shuffle(&mut calls);
            let size = 1 + subset % MAX_CALLS.min(calls.len());
            examples.extend(example(weights, case, &calls[..size]));
        }
    }
    examples
}

/// The choice among the answers that these calls gave, and that none is right. Its features are the
/// terms that [`Weights::leader`] adds up. None when the calls gave no answer.
fn example(weights: &Weights, case: &Case, calls: &[Call]) -> Option<Example> {
    let (evidence, are_right) = case.evidence_of(calls);
    let mut answers: Vec<(usize, Outcome)> = Vec::new();
    for votes in weights.votes(&evidence) {
        let known = answers.iter().position(|(it, _)| *it == votes.answer);
        let position = known.unwrap_or_else(|| {
            answers.push((votes.answer, Outcome::default()));
            answers.len() - 1
        });
        let outcome = &mut answers[position].1;
        outcome.is_true |= are_right[votes.sample];
        outcome.features.push((VOTE, votes.strength));
        outcome
            .features
            .push((FIRST_MODEL + votes.model, votes.strength));
        if votes.confidence != 0.0 {
            outcome
                .features
                .push((CONFIDENCE, votes.strength * votes.confidence));
        }
    }
    if answers.is_empty() {
        return None;
    }
    let mut outcomes: Vec<Outcome> = answers.into_iter().map(|(_, it)| it).collect();
    outcomes.push(Outcome {
        features: vec![
            (NONE_BASE, 1.0),
            (NONE_SAMPLES, (evidence.len() as f64).ln()),
            (NONE_ANSWERS, (outcomes.len() as f64).ln()),
        ],
        is_true: !outcomes.iter().any(|outcome| outcome.is_true),
    });
    Some(Example {
        outcomes,
        weight: 1.0 / SUBSETS as f64,
    })
}

/// Fits the chance of the answers at which a cascade stopped.
pub fn calibrate(stopped: &[Best]) -> Calibration {
    let mut examples = Vec::new();
    for best in stopped.iter().filter(|best| best.leader.is_some()) {
        let right = Outcome {
            features: vec![(0, 1.0), (1, log_odds(best.probability()))],
            is_true: best.is_right,
        };
        let wrong = Outcome {
            features: Vec::new(),
            is_true: !best.is_right,
        };
        examples.push(Example {
            outcomes: vec![right, wrong],
            weight: 1.0,
        });
    }
    let fitted = regression::fit(&examples, &CALIBRATION_PRIORS);
    Calibration {
        intercept: rounded(fitted[0]),
        slope: rounded(fitted[1]).max(LEAST_SLOPE),
    }
}

/// As a profile has it.
fn rounded(weight: f64) -> f64 {
    (weight * 1e4).round() / 1e4
}
