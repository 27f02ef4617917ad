//! Recommends the cheapest strategy that is not measurably worse than the best.
//!
//! The best of several looks better than it is on the questions that chose it. So half of the
//! questions make the choice, and the other half are held out to test it.

use serde::Serialize;

use super::format::{dollars, multiple, percent};
use super::stats::{Estimate, difference, mean, shuffled_by_text};

/// With fewer questions, each half is too small for an interval to mean much.
const MIN_QUESTIONS: usize = 20;
/// A choice is confirmed only when the held-out half rules out a larger loss of accuracy than this.
const MAX_POSSIBLE_LOSS: f64 = 0.05;
/// Below this, a strategy that is never right would pass as losing little against the best.
const LOWEST_ACCURACY: f64 = MAX_POSSIBLE_LOSS;

/// How one contender did.
pub struct Measurement<'a> {
    pub name: &'a str,
    pub is_one_call: bool,
    /// The model that it asks in place of the default one.
    pub other_model: Option<&'a str>,
    /// In a unit that all the contenders have.
    pub cost: f64,
    pub mean_calls: f64,
    pub mean_cost_usd: Option<f64>,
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
    /// The recommended strategy's own figures, on all the questions.
    pub accuracy: Option<f64>,
    pub mean_calls: Option<f64>,
    pub mean_cost_usd: Option<f64>,
}

/// `questions` are the texts that the scores belong to. `tolerance` is the accuracy that may be
/// given up for a lower cost.
pub fn recommend(
    measurements: &[Measurement],
    questions: &[&str],
    tolerance: f64,
) -> Recommendation {
    if measurements.len() < 2 {
        let reason = "A recommendation needs two strategies that ran in full, with few failures.";
        return Recommendation::none(Conclusion::NothingToCompare, reason.into());
    }
    if measurements
        .iter()
        .all(|it| it.overall_accuracy() < LOWEST_ACCURACY)
    {
        let reason = "No strategy is recommended, because none was right on as many as one question \
                      in twenty.";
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
    // Calls to a free model still take time.
    by_cost.sort_by(|a, b| (a.cost.total_cmp(&b.cost)).then(a.mean_calls.total_cmp(&b.mean_calls)));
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
        reason: format!(
            "{} {} {}",
            test.headline(conclusion, recommended),
            recommended.describe(),
            test.explain(conclusion, gain, &split)
        ),
        profile: recommended.profile.clone(),
        accuracy: Some(recommended.overall_accuracy()),
        mean_calls: Some(recommended.mean_calls),
        mean_cost_usd: recommended.mean_cost_usd,
    }
}

impl Recommendation {
    fn none(conclusion: Conclusion, reason: String) -> Self {
        Self {
            conclusion,
            strategy: None,
            reason,
            profile: None,
            accuracy: None,
            mean_calls: None,
            mean_cost_usd: None,
        }
    }
}

/// The indexes of the questions, in two halves.
pub(super) struct Split {
    pub selection: Vec<usize>,
    pub held_out: Vec<usize>,
}

impl Split {
    /// Copies of a question stay together.
    pub fn new(questions: &[&str]) -> Self {
        let mut order = shuffled_by_text(questions);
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
    fn overall_accuracy(&self) -> f64 {
        mean(self.scores.iter().copied())
    }

    fn describe(&self) -> String {
        let cost = self
            .mean_cost_usd
            .map(|usd| format!(" and {}", dollars(usd)));
        format!(
            "On all {} questions, {} scored {}, for {:.1} calls{} a question.",
            self.scores.len(),
            self.name,
            percent(self.overall_accuracy()),
            self.mean_calls,
            cost.unwrap_or_default()
        )
    }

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

    fn headline(&self, conclusion: Conclusion, recommended: &Measurement) -> String {
        let name = recommended.name;
        let headline = match conclusion {
            Conclusion::Confirmed => format!("Use {name}."),
            Conclusion::OneCallIsEnough if recommended.other_model.is_some() => {
                format!("Use {name}.")
            }
            Conclusion::OneCallIsEnough => "One call is enough.".into(),
            Conclusion::NotConfirmed => {
                format!(
                    "Use {name}: the first choice, {}, did not hold up.",
                    self.choice.name
                )
            }
            _ => format!("Too few questions to tell, so the choice of {name} is provisional."),
        };
        match recommended.other_model {
            Some(model) => format!("{headline} This changes the model to `{model}`."),
            None => headline,
        }
    }

    /// It follows a sentence about the recommended setting, which need not be the choice.
    fn explain(&self, conclusion: Conclusion, gain: Estimate, split: &Split) -> String {
        let choice = match conclusion {
            Conclusion::NotConfirmed => self.choice.name,
            _ => "it",
        };
        let rival = self.rival.name;
        let selection_size = split.selection.len();
        let held_out_size = split.held_out.len();
        let Estimate { mean, low, high } = gain.in_percentage_points();
        let cost = describe_cost_ratio(self.choice.cost / self.rival.cost);
        format!(
            "On {selection_size} of them, {choice} was the cheapest setting to keep up with the \
             best. On the other {held_out_size}, {choice} scored {mean:+.1} points (95% interval \
             {low:+.1} to {high:+.1}) against {rival}{cost}."
        )
    }
}

/// Says nothing when either cost is zero.
fn describe_cost_ratio(ratio: f64) -> String {
    if ratio.is_finite() && ratio > 0.0 {
        format!(", at {} the cost", multiple(ratio))
    } else {
        String::new()
    }
}
