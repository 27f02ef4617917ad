//! Weighs the samples of several models together, and gives the chance that the best answer is
//! right.
//!
//! Each distinct answer gets a score from its votes, and so does the case that none is right. The
//! softmax of the scores is their probability, which a calibration turns into a chance. `tune` fits
//! the figures with this same code, so a profile serves as it was measured.

use serde::{Deserialize, Serialize};

/// No answer is ever certain, so a threshold of 1 is never reached.
const HIGHEST_CHANCE: f64 = 0.9999;
/// How many standard deviations of a model's usual confidence can count.
const CONFIDENCE_CLIP: f64 = 3.0;

/// These fields are a format: profiles in users' settings files hold them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Weights {
    /// The model of each call of the cascade, in order. The calibration holds for these alone.
    pub calls: Vec<String>,
    pub models: Vec<ModelWeight>,
    pub none_right: NoneRight,
    pub calibration: Calibration,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelWeight {
    pub model: String,
    /// What its first vote for an answer adds to that answer's score.
    pub vote: f64,
    /// Absent for a model that is not asked for log-probabilities.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confidence: Option<ConfidenceWeight>,
}

/// How a model's [`confidence`] usually runs, and what a standard deviation of it adds to a vote.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfidenceWeight {
    pub mean: f64,
    pub deviation: f64,
    pub weight: f64,
}

/// The score of the case that no sample is right.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoneRight {
    pub base: f64,
    /// The weight of the logarithm of the number of samples.
    pub samples: f64,
    /// The weight of the logarithm of the number of distinct answers.
    pub answers: f64,
}

/// A straight line from the log-odds of the probability to those of the chance.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    pub intercept: f64,
    pub slope: f64,
}

/// What one sample contributes.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// An index into the weights' models.
    pub model: usize,
    /// A number that it shares with the samples that agree with it. None when it gives no answer.
    pub answer: Option<usize>,
    pub confidence: Option<f64>,
}

/// One model's votes for one answer.
pub struct ModelVotes {
    /// The index of the first of those samples.
    pub sample: usize,
    pub model: usize,
    pub answer: usize,
    /// 1 for one vote. A model tends to repeat its mistakes, so each further vote adds less.
    pub strength: f64,
    /// The votes' mean confidence, in standard deviations from the model's usual.
    pub confidence: f64,
}

/// The answer with the highest score.
#[derive(Clone, Copy)]
pub struct Leader {
    /// The index of the sample that speaks for it, which is from its most trusted model.
    pub sample: usize,
    /// Before calibration.
    pub probability: f64,
}

/// A scale for log-probabilities on which 99% and 99.99% are as far apart as 50% and 99%.
pub fn confidence(logprob: f64) -> f64 {
    -(-logprob).clamp(1e-7, 50.0).ln()
}

impl Weights {
    pub fn index_of(&self, model: &str) -> Option<usize> {
        self.models.iter().position(|it| it.model == model)
    }

    pub fn uses_logprobs_of(&self, model: &str) -> bool {
        self.index_of(model)
            .is_some_and(|index| self.models[index].confidence.is_some())
    }

    /// None when no sample gives an answer. Ties go to the earliest launched.
    pub fn leader(&self, samples: &[Evidence]) -> Option<Leader> {
        let mut answers: Vec<ScoredAnswer> = Vec::with_capacity(samples.len());
        for votes in self.votes(samples) {
            let model = &self.models[votes.model];
            let bonus = model.confidence.map_or(0.0, |it| it.weight) * votes.confidence;
            let own = ScoredAnswer {
                answer: votes.answer,
                score: votes.strength * (model.vote + bonus),
                speaker: votes.sample,
                speakers_vote: model.vote,
            };
            match answers.iter_mut().find(|it| it.answer == own.answer) {
                Some(known) => known.join(own),
                None => answers.push(own),
            }
        }
        let best = answers
            .iter()
            .reduce(|best, next| if next.score > best.score { next } else { best })?;
        let none_right = self.none_right.score(samples.len(), answers.len());
        let scores = answers.iter().map(|it| it.score).chain([none_right]);
        Some(Leader {
            sample: best.speaker,
            probability: 1.0 / scores.map(|score| (score - best.score).exp()).sum::<f64>(),
        })
    }

    /// The samples' votes, by model and answer, in launch order.
    pub fn votes(&self, samples: &[Evidence]) -> impl Iterator<Item = ModelVotes> {
        samples.iter().enumerate().filter_map(|(index, sample)| {
            let is_alike = |it: &&Evidence| it.model == sample.model && it.answer == sample.answer;
            if samples[..index].iter().any(|earlier| is_alike(&earlier)) {
                return None;
            }
            let (mut votes, mut confidence) = (0.0_f64, 0.0);
            for alike in samples[index..].iter().filter(is_alike) {
                votes += 1.0;
                confidence += self.standardised(alike).unwrap_or(0.0);
            }
            Some(ModelVotes {
                sample: index,
                model: sample.model,
                answer: sample.answer?,
                strength: (1.0 + votes).log2(),
                confidence: confidence / votes,
            })
        })
    }

    fn standardised(&self, sample: &Evidence) -> Option<f64> {
        let usual = self.models[sample.model].confidence?;
        let deviations = (sample.confidence? - usual.mean) / usual.deviation;
        Some(deviations.clamp(-CONFIDENCE_CLIP, CONFIDENCE_CLIP))
    }
}

struct ScoredAnswer {
    answer: usize,
    score: f64,
    speaker: usize,
    speakers_vote: f64,
}

impl ScoredAnswer {
    fn join(&mut self, other: Self) {
        self.score += other.score;
        if other.speakers_vote > self.speakers_vote {
            (self.speaker, self.speakers_vote) = (other.speaker, other.speakers_vote);
        }
    }
}

impl NoneRight {
    fn score(self, samples: usize, answers: usize) -> f64 {
        self.base + self.samples * (samples as f64).ln() + self.answers * (answers as f64).ln()
    }
}

impl Calibration {
    /// To four decimal places, as thresholds are written.
    pub fn chance(self, probability: f64) -> f64 {
        let log_odds = self.intercept + self.slope * log_odds(probability);
        let chance = 1.0 / (1.0 + (-log_odds).exp());
        ((chance * 1e4).round() / 1e4).min(HIGHEST_CHANCE)
    }

    /// With no answer, there is no chance of a right one.
    pub fn chance_of(self, leader: Option<Leader>) -> f64 {
        leader.map_or(0.0, |leader| self.chance(leader.probability))
    }
}

pub fn log_odds(probability: f64) -> f64 {
    let probability = probability.clamp(1e-9, 1.0 - 1e-9);
    (probability / (1.0 - probability)).ln()
}
