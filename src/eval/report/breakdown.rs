//! Where one strategy goes wrong: in which fields, between which labels, and whether review would
//! have caught it.
//!
//! Every question weighs the same, so a count is fractional where a question has several trials.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::eval::results::Trial;

/// The values of `review_below` that the report tries.
pub const REVIEW_THRESHOLDS: [f64; 4] = [0.4, 0.6, 0.8, 1.0];

#[derive(Debug, Serialize)]
pub struct FieldAccuracy {
    /// The share of a gold answer's values that were given, as a mean over the questions.
    pub accuracy: f64,
    /// The share of replies with values that the gold answer lacks.
    pub with_extra: f64,
    /// The items of a list are counted together, under `*`.
    pub fields: BTreeMap<String, Field>,
}

#[derive(Debug, Default, Serialize)]
pub struct Field {
    pub values: f64,
    pub accuracy: f64,
}

#[derive(Debug, Serialize)]
pub struct Confusion {
    pub labels: Vec<String>,
    /// A row for each gold label, with a column for each label given, and a last one for none.
    pub counts: Vec<Vec<f64>>,
}

/// What one setting sends to a person, and how good the other answers are.
#[derive(Debug, Serialize)]
pub struct ReviewPoint {
    /// None for the strategy's own `needs_review`.
    review_below: Option<f64>,
    pub share_reviewed: f64,
    /// None when everything is reviewed.
    pub accuracy_of_rest: Option<f64>,
}

fn weighted<'a>(trials_by_question: &[&'a [Trial]]) -> impl Iterator<Item = (&'a Trial, f64)> {
    trials_by_question.iter().flat_map(|trials| {
        let weight = 1.0 / trials.len() as f64;
        trials.iter().map(move |trial| (trial, weight))
    })
}

/// A weighted mean of yeses and noes.
#[derive(Default)]
struct Share {
    part: f64,
    whole: f64,
}

impl Share {
    fn add(&mut self, is_yes: bool, weight: f64) {
        self.part += f64::from(is_yes) * weight;
        self.whole += weight;
    }

    fn get(&self) -> Option<f64> {
        (self.whole > 0.0).then(|| self.part / self.whole)
    }
}

/// None if no gold answer has fields.
pub fn by_field(trials_by_question: &[&[Trial]]) -> Option<FieldAccuracy> {
    let mut all = Share::default();
    let mut with_extra = Share::default();
    let mut by_pointer: BTreeMap<String, Share> = BTreeMap::new();
    for (trial, weight) in weighted(trials_by_question) {
        let comparison = &trial.comparison;
        for (pointer, is_right) in &comparison.fields {
            all.add(*is_right, weight / comparison.fields.len() as f64);
            let field = by_pointer.entry(with_any_index(pointer)).or_default();
            field.add(*is_right, weight);
        }
        if !comparison.fields.is_empty() {
            with_extra.add(comparison.has_extra_fields, weight);
        }
    }
    let mut fields = BTreeMap::new();
    for (pointer, share) in by_pointer {
        let field = Field {
            values: rounded(share.whole),
            accuracy: share.get()?,
        };
        fields.insert(pointer, field);
    }
    Some(FieldAccuracy {
        accuracy: all.get()?,
        with_extra: with_extra.get()?,
        fields,
    })
}

/// Turns `/lines/2/price` into `/lines/*/price`.
fn with_any_index(pointer: &str) -> String {
    let steps = pointer.split('/');
    let steps = steps.map(|step| step.parse::<u32>().map_or(step, |_| "*"));
    steps.collect::<Vec<_>>().join("/")
}

/// None without labels.
pub fn confusion(labels: Option<&[String]>, trials_by_question: &[&[Trial]]) -> Option<Confusion> {
    let labels = labels?;
    let position = |name: &Option<String>| labels.iter().position(|it| Some(it) == name.as_ref());
    let mut counts = vec![vec![0.0; labels.len() + 1]; labels.len()];
    for (trial, weight) in weighted(trials_by_question) {
        if let Some(gold) = position(&trial.comparison.gold_label) {
            let given = position(&trial.comparison.answer).unwrap_or(labels.len());
            counts[gold][given] += weight;
        }
    }
    for count in counts.iter_mut().flatten() {
        *count = rounded(*count);
    }
    Some(Confusion {
        labels: labels.to_vec(),
        counts,
    })
}

/// Hides the error of adding up thirds.
fn rounded(count: f64) -> f64 {
    (count * 1000.0).round() / 1000.0
}

/// The strategy as it ran, then at each threshold. Empty for one call with no `chance`, since its
/// support says nothing.
pub fn by_review(trials_by_question: &[&[Trial]]) -> Vec<ReviewPoint> {
    if weighted(trials_by_question).all(|(trial, _)| trial.usage.calls <= 1 && !trial.has_chance) {
        return Vec::new();
    }
    let mut points = Vec::new();
    for review_below in [None].into_iter().chain(REVIEW_THRESHOLDS.map(Some)) {
        let mut reviewed = Share::default();
        let mut right = Share::default();
        for (trial, weight) in weighted(trials_by_question) {
            let is_reviewed = trial.is_reviewed(review_below);
            reviewed.add(is_reviewed, weight);
            if !is_reviewed {
                right.add(trial.is_right(), weight);
            }
        }
        points.push(ReviewPoint {
            review_below,
            share_reviewed: reviewed.get().unwrap_or_default(),
            accuracy_of_rest: right.get(),
        });
    }
    points
}
