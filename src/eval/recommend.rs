//! Recommends the cheapest strategy that is not measurably worse than the best.
//!
//! The best of several looks better than it is on the questions that chose it. So half of the
//! questions make the choice, and the other half are held out to test it.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::stats::{Estimate, difference, mean};

/// With fewer questions, each half is too small for an interval to mean much.
const MIN_QUESTIONS: usize = 20;
/// A choice is confirmed only when the held-out half rules out a larger loss of accuracy than this.
const MAX_POSSIBLE_LOSS: f64 = 0.05;

/// How one contender did.
pub struct Measurement<'a> {
    pub name: &'a str,
    pub is_one_call: bool,
    pub cost: f64,
    /// One for each question.
    pub scores: &'a [f64],
    pub profile: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Confirmed,
    OneCallIsEnough,
    /// The choice lost on the held-out half, so its rival is recommended.
    NotConfirmed,
    TooFewQuestions,
    NothingToCompare,
}

#[derive(Debug, Serialize)]
pub struct Recommendation {
    #[serde(rename = "verdict")]
    pub conclusion: Conclusion,
    /// It is provisional when there are too few questions.
    pub strategy: Option<String>,
    pub reason: String,
    /// TOML for the settings file.
    pub profile: Option<String>,
}

/// `questions` are the texts that the scores belong to. `tolerance` is the accuracy that may be
/// given up for a lower cost.
pub fn recommend(
    measurements: &[Measurement],
    questions: &[&str],
    tolerance: f64,
) -> Recommendation {
    if measurements.len() < 2 {
        let reason = "A recommendation needs two strategies that ran in full.";
        return Recommendation::none(Conclusion::NothingToCompare, reason.into());
    }
    let split = Split::new(questions);
    if split.selection.len().min(split.held_out.len()) < MIN_QUESTIONS / 2 {
        let reason = format!(
            "Too few questions to tell: it takes {MIN_QUESTIONS} different ones, and often \
             hundreds."
        );
        return Recommendation::none(Conclusion::TooFewQuestions, reason);
    }

    let mut by_cost: Vec<&Measurement> = measurements.iter().collect();
    by_cost.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    let test = choose(&by_cost, &split, tolerance);
    let gain = test.choice.gain_over(test.rival, &split.held_out);
    let conclusion = test.conclude(gain);
    let recommended = match conclusion {
        Conclusion::NotConfirmed => test.rival,
        _ => test.choice,
    };
    Recommendation {
        conclusion,
        strategy: Some(recommended.name.into()),
        reason: test.explain(conclusion, gain, &split),
        profile: recommended.profile.clone(),
    }
}

impl Recommendation {
    fn none(conclusion: Conclusion, reason: String) -> Self {
        Self {
            conclusion,
            strategy: None,
            reason,
            profile: None,
        }
    }
}

/// The indexes of the questions, in two halves.
pub(super) struct Split {
    pub selection: Vec<usize>,
    pub held_out: Vec<usize>,
}

impl Split {
    /// Splits by a hash of the text, so that the file's order plays no part, and so that copies of
    /// a question stay together.
    pub fn new(questions: &[&str]) -> Self {
        let mut order: Vec<usize> = (0..questions.len()).collect();
        order.sort_by_cached_key(|index| <[u8; 32]>::from(Sha256::digest(questions[*index])));
        let mut middle = (order.len() / 2).max(1).min(order.len());
        while middle < order.len() && questions[order[middle - 1]] == questions[order[middle]] {
            middle += 1;
        }
        let held_out = order.split_off(middle);
        Self {
            selection: order,
            held_out,
        }
    }
}

impl Measurement<'_> {
    fn accuracy(&self, questions: &[usize]) -> f64 {
        mean(questions.iter().map(|index| self.scores[*index]))
    }

    fn gain_over(&self, other: &Self, questions: &[usize]) -> Estimate {
        difference(
            questions
                .iter()
                .map(|index| (self.scores[*index], other.scores[*index])),
        )
    }

    /// On few questions even a large loss is not measurable, so the loss that is seen must also be
    /// within `tolerance`.
    fn keeps_up_with(&self, best: &Self, questions: &[usize], tolerance: f64) -> bool {
        let gain = self.gain_over(best, questions);
        gain.high >= 0.0 && gain.mean >= -tolerance
    }
}

/// A choice, and what it has to show on the held-out half.
struct HeldOutTest<'a> {
    choice: &'a Measurement<'a>,
    rival: &'a Measurement<'a>,
    /// The whole interval of the choice's gain over its rival must lie above this.
    required_gain: f64,
}

/// Chooses on the selection half. `by_cost` holds at least two measurements, cheapest first.
fn choose<'a>(by_cost: &[&'a Measurement<'a>], split: &Split, tolerance: f64) -> HeldOutTest<'a> {
    let best_index = most_accurate(by_cost, &split.selection);
    let best = by_cost[best_index];

    // A cheaper strategy that keeps up must show that it loses little against the best.
    for &cheaper in &by_cost[..best_index] {
        if cheaper.keeps_up_with(best, &split.selection, tolerance) {
            return HeldOutTest {
                choice: cheaper,
                rival: best,
                required_gain: -MAX_POSSIBLE_LOSS,
            };
        }
    }
    // Otherwise the best is chosen, and it must earn its cost by beating the cheapest.
    if best_index > 0 {
        return HeldOutTest {
            choice: best,
            rival: by_cost[0],
            required_gain: 0.0,
        };
    }
    // The best is also the cheapest, so it only has to lose little against any other.
    HeldOutTest {
        choice: best,
        rival: strongest_rival(best, &by_cost[1..], &split.held_out),
        required_gain: -MAX_POSSIBLE_LOSS,
    }
}

/// Returns an index into `by_cost`. The cheaper wins a tie.
fn most_accurate(by_cost: &[&Measurement], questions: &[usize]) -> usize {
    let mut best = 0;
    for (index, measurement) in by_cost.iter().enumerate() {
        if measurement.accuracy(questions) > by_cost[best].accuracy(questions) {
            best = index;
        }
    }
    best
}

/// Returns the one of `others` that gains most over `choice`. The later wins a tie.
fn strongest_rival<'a>(
    choice: &Measurement<'a>,
    others: &[&'a Measurement<'a>],
    questions: &[usize],
) -> &'a Measurement<'a> {
    let mut strongest = others[0];
    for &other in others {
        if other.gain_over(choice, questions).mean >= strongest.gain_over(choice, questions).mean {
            strongest = other;
        }
    }
    strongest
}

impl HeldOutTest<'_> {
    /// `gain` is that of the choice over its rival, on the held-out half.
    fn conclude(&self, gain: Estimate) -> Conclusion {
        if gain.high < 0.0 {
            Conclusion::NotConfirmed
        } else if gain.low <= self.required_gain {
            Conclusion::TooFewQuestions
        } else if self.choice.is_one_call {
            Conclusion::OneCallIsEnough
        } else {
            Conclusion::Confirmed
        }
    }

    fn explain(&self, conclusion: Conclusion, gain: Estimate, split: &Split) -> String {
        let choice = self.choice.name;
        let rival = self.rival.name;
        let headline = match conclusion {
            Conclusion::Confirmed => format!("Use {choice}."),
            Conclusion::OneCallIsEnough => "One call is enough.".into(),
            Conclusion::NotConfirmed => format!("Use {rival}: the first choice did not hold up."),
            _ => "Too few questions to tell, so this is provisional.".into(),
        };
        let subject = match conclusion {
            Conclusion::Confirmed => "it",
            _ => choice,
        };
        let selection_size = split.selection.len();
        let held_out_size = split.held_out.len();
        let Estimate { mean, low, high } = gain.in_percentage_points();
        let cost = describe_cost_ratio(self.choice.cost / self.rival.cost);
        format!(
            "{headline} On {selection_size} questions, {subject} was the cheapest setting to keep \
             up with the best. On the other {held_out_size}, it scored {mean:+.1} points (95% \
             interval {low:+.1} to {high:+.1}) against {rival}{cost}."
        )
    }
}

/// Says nothing when either cost is zero.
fn describe_cost_ratio(ratio: f64) -> String {
    if !ratio.is_finite() || ratio <= 0.0 {
        String::new()
    } else if ratio >= 1.0 {
        format!(", at {ratio:.1} times the cost")
    } else {
        format!(", at {:.0}% of the cost", 100.0 * ratio)
    }
}
