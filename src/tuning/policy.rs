//! A fitted cascade, and what it does with a case. This follows `router/cascade` step for step.

use super::case::{Call, Case};
use super::review::Review;
use super::search::Choice;
use crate::strategy::is_in_doubt;
use crate::strategy::weights::Weights;

/// No chance is as high as this.
const NEVER: f64 = 1.0;

pub struct Policy {
    /// Of all the models, whether or not it calls them.
    weights: Weights,
    pub steps: Vec<Step>,
    /// None when no error rate was asked for.
    pub review: Option<Review>,
}

/// A stage: calls that are made together.
pub struct Step {
    calls: Vec<Call>,
    /// The chance at which the cascade stops here. None for the last step.
    pub accept: Option<f64>,
}

/// What a cascade gave for one case.
#[derive(Clone, Copy)]
pub struct Served {
    pub is_right: bool,
    pub chance: f64,
    pub needs_review: bool,
    /// In dollars.
    pub cost: f64,
    pub calls: usize,
    /// The index of the step that it stopped at.
    pub step: usize,
}

impl Policy {
    /// `weights` are calibrated. Calls after which none of the `cases` stops are made together with
    /// the next, which saves a wait and costs the same.
    pub(super) fn new(weights: Weights, choice: &Choice, cases: &[&Case]) -> Self {
        let accepts = choice.thresholds.iter();
        let mut accepts = accepts.map(|threshold| weights.calibration.chance(*threshold));
        let step = |call: &Call| Step {
            calls: vec![*call],
            accept: accepts.next(),
        };
        let mut policy = Self {
            steps: choice.calls.iter().map(step).collect(),
            weights,
            review: None,
        };
        let stops: Vec<usize> = cases.iter().map(|case| policy.serve(case).step).collect();
        let mut waiting = Vec::new();
        for (index, mut step) in std::mem::take(&mut policy.steps).into_iter().enumerate() {
            waiting.append(&mut step.calls);
            if step.accept.is_none() || stops.contains(&index) {
                step.calls = std::mem::take(&mut waiting);
                policy.steps.push(step);
            }
        }
        policy
    }

    pub fn serve(&self, case: &Case) -> Served {
        let mut calls = Vec::new();
        let mut index = 0;
        let (best, chance) = loop {
            let step = &self.steps[index];
            calls.extend_from_slice(&step.calls);
            let best = case.best_after(&calls, &self.weights);
            let chance = self.weights.calibration.chance_of(best.leader);
            let is_sure = |accept: f64| best.leader.is_some() && chance >= accept;
            if step.accept.is_none_or(is_sure) {
                break (best, chance);
            }
            index += 1;
        };
        Served {
            is_right: best.is_right,
            chance,
            needs_review: is_in_doubt(Some(chance), None, self.review_below()),
            cost: calls.iter().map(|call| case.sample(*call).cost).sum(),
            calls: calls.len(),
            step: index,
        }
    }

    pub fn review_below(&self) -> Option<f64> {
        Some(match self.review? {
            Review::Below(least) => least,
            Review::Everything(_) => NEVER,
        })
    }

    /// The model of each of a step's calls.
    pub fn models_of(&self, step: &Step) -> Vec<&str> {
        let models = step.calls.iter().map(|it| &self.weights.models[it.model]);
        models.map(|weight| weight.model.as_str()).collect()
    }

    /// As a profile holds them: for its own calls and models alone.
    pub fn profile_weights(&self) -> Weights {
        let mut weights = self.weights.clone();
        let calls = self.steps.iter().flat_map(|step| self.models_of(step));
        weights.calls = calls.map(String::from).collect();
        weights
            .models
            .retain(|it| weights.calls.contains(&it.model));
        weights
    }
}
