//! Tries every list of up to four calls, cheapest first, with each of a range of thresholds.
//!
//! One number, the tolerance, sets all the thresholds of a list: a cascade stops when its doubt is at
//! most the tolerance times the square root of the next call's share of the reference's price. A
//! threshold of its own for each call would have more ways to fit the noise.

use super::Goal;
use super::case::{Best, Call, Case, MAX_CALLS};
use crate::strategy::weights::Weights;

/// Highest first, so a question that goes on under one goes on under all the later ones.
const TOLERANCES: [f64; 12] = [3.0, 2.0, 1.4, 1.0, 0.7, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05];
/// The accuracy that a whole call to the reference must buy. It keeps the search from spending what
/// it may on gains too small to measure.
const WORTH_OF_COST: f64 = 0.002;
/// Sums of the same figures differ by this much, by the order in which they are added.
const NOISE: f64 = 1e-9;

/// A list of calls, and when to stop.
#[derive(Clone)]
pub struct Choice {
    pub calls: Vec<Call>,
    /// For each call but the last, the probability at which the cascade stops after it.
    pub thresholds: Vec<f64>,
}

impl Choice {
    fn one_call(model: usize) -> Self {
        Self {
            calls: vec![Call { model, repeat: 0 }],
            thresholds: Vec::new(),
        }
    }

    fn right_count(&self, weights: &Weights, cases: &[&Case]) -> usize {
        let stopped = self.stopped(weights, cases);
        stopped.iter().filter(|best| best.is_right).count()
    }

    /// The answer at which each case stops.
    pub fn stopped(&self, weights: &Weights, cases: &[&Case]) -> Vec<Best> {
        let stop = |case: &&Case| {
            for (index, threshold) in self.thresholds.iter().enumerate() {
                let best = case.best_after(&self.calls[..=index], weights);
                if best.probability() >= *threshold {
                    return best;
                }
            }
            case.best_after(&self.calls, weights)
        };
        cases.iter().map(stop).collect()
    }
}

/// The best within the goal's cost or, if none is, one call to the cheapest model.
pub fn best_cascade(weights: &Weights, cases: &[&Case], goal: Goal) -> Choice {
    let prices = prices(cases, goal.reference);
    let mut by_price: Vec<usize> = (0..prices.shares.len()).collect();
    by_price.sort_by(|a, b| prices.shares[*a].total_cmp(&prices.shares[*b]));
    let mut search = Search {
        weights,
        cases,
        goal,
        best: Choice::one_call(by_price[0]),
        best_score: f64::MIN,
        prices,
        by_price,
        calls: Vec::new(),
    };
    search.extend(&Progress::start(cases.len()), 0);

    // The weights are shy of trusting any one model, so they underrate the reference alone. A cascade
    // that loses to it even on the cases that chose it is kept only for its chances, which one call
    // cannot tell apart.
    let alone = Choice::one_call(goal.reference);
    let is_better = alone.right_count(weights, cases) > search.best.right_count(weights, cases);
    if is_better && goal.cost_ratio >= 1.0 && goal.max_error.is_none() {
        return alone;
    }
    search.best
}

struct Prices {
    /// The mean cost of one call to the reference, in dollars.
    reference: f64,
    /// That of each model, as a share of it.
    shares: Vec<f64>,
}

fn prices(cases: &[&Case], reference: usize) -> Prices {
    let mean_cost = |model: usize| {
        let costs = cases.iter().map(|case| case.samples[model][0].cost);
        costs.sum::<f64>() / cases.len() as f64
    };
    let reference = mean_cost(reference).max(f64::MIN_POSITIVE);
    let models = 0..cases[0].samples.len();
    Prices {
        reference,
        shares: models.map(|model| mean_cost(model) / reference).collect(),
    }
}

struct Search<'a> {
    weights: &'a Weights,
    cases: &'a [&'a Case],
    goal: Goal,
    prices: Prices,
    by_price: Vec<usize>,
    /// The list that is being tried.
    calls: Vec<Call>,
    best: Choice,
    best_score: f64,
}

/// How the cases stand after a list of calls, under all the tolerances at once. Lists that begin
/// alike share this work.
struct Progress {
    /// The cases that reached the last call under some tolerance.
    open: Vec<OpenCase>,
    /// For each tolerance, the summed merit of the cases that stopped before that call.
    stopped_merit: [f64; TOLERANCES.len()],
    /// For each tolerance, in dollars.
    cost: [f64; TOLERANCES.len()],
}

struct OpenCase {
    index: usize,
    /// It has come this far under this tolerance and all the later ones.
    first_tolerance: usize,
    probability: f64,
    merit: f64,
}

impl Progress {
    fn start(case_count: usize) -> Self {
        let unasked = |index| OpenCase {
            index,
            first_tolerance: 0,
            // No threshold is this low, so every case has the first call.
            probability: f64::MIN,
            merit: 0.0,
        };
        Self {
            open: (0..case_count).map(unasked).collect(),
            stopped_merit: Default::default(),
            cost: Default::default(),
        }
    }
}

impl Search<'_> {
    /// Tries each next call whose model is at `cheapest` or later in the order of price.
    fn extend(&mut self, progress: &Progress, cheapest: usize) {
        for rank in cheapest..self.by_price.len() {
            let model = self.by_price[rank];
            let repeat = self.calls.iter().filter(|it| it.model == model).count();
            if repeat == self.cases[0].samples[model].len() {
                continue;
            }
            let call = Call { model, repeat };
            self.calls.push(call);
            let mut next = self.pay_for(call, progress);
            // More calls can only cost more.
            if next.cost.iter().any(|cost| self.is_affordable(*cost)) {
                self.weigh(&mut next);
                self.consider(&next);
                if self.calls.len() < MAX_CALLS.min(self.goal.max_calls) {
                    self.extend(&next, rank);
                }
            }
            self.calls.pop();
        }
    }

    /// Stops the cases that are sure enough, and charges the others for `call`.
    fn pay_for(&self, call: Call, before: &Progress) -> Progress {
        let thresholds = TOLERANCES.map(|tolerance| self.threshold_before(call, tolerance));
        let mut next = Progress {
            open: Vec::with_capacity(before.open.len()),
            ..*before
        };
        for case in &before.open {
            let mut tolerance = case.first_tolerance;
            while thresholds
                .get(tolerance)
                .is_some_and(|it| case.probability >= *it)
            {
                next.stopped_merit[tolerance] += case.merit;
                tolerance += 1;
            }
            if tolerance < TOLERANCES.len() {
                let cost = self.cases[case.index].sample(call).cost;
                next.cost[tolerance..].iter_mut().for_each(|it| *it += cost);
                next.open.push(OpenCase {
                    first_tolerance: tolerance,
                    ..*case
                });
            }
        }
        next
    }

    fn weigh(&self, progress: &mut Progress) {
        for case in &mut progress.open {
            let best = self.cases[case.index].best_after(&self.calls, self.weights);
            case.probability = best.probability();
            case.merit = f64::from(best.is_right);
            // Being right is a noisy measure on few questions, and the probability steadies it.
            if self.goal.has_gold {
                case.merit = f64::midpoint(case.merit, case.probability);
            }
        }
    }

    /// Keeps the list as it stands, if under some tolerance it is the best so far.
    fn consider(&mut self, progress: &Progress) {
        let mut joining = [0.0; TOLERANCES.len()];
        for case in &progress.open {
            joining[case.first_tolerance] += case.merit;
        }
        let mut open_merit = 0.0;
        for (index, tolerance) in TOLERANCES.into_iter().enumerate() {
            open_merit += joining[index];
            let cost = progress.cost[index];
            let merit = (progress.stopped_merit[index] + open_merit) / self.cases.len() as f64;
            let score = merit - WORTH_OF_COST * self.cost_ratio(cost);
            if self.is_affordable(cost) && score > self.best_score + NOISE {
                let later_calls = self.calls[1..].iter();
                let thresholds = later_calls.map(|call| self.threshold_before(*call, tolerance));
                self.best = Choice {
                    calls: self.calls.clone(),
                    thresholds: thresholds.collect(),
                };
                self.best_score = score;
            }
        }
    }

    fn threshold_before(&self, call: Call, tolerance: f64) -> f64 {
        1.0 - tolerance * self.prices.shares[call.model].sqrt()
    }

    /// `cost` is that of all the cases.
    fn cost_ratio(&self, cost: f64) -> f64 {
        cost / self.cases.len() as f64 / self.prices.reference
    }

    fn is_affordable(&self, cost: f64) -> bool {
        self.cost_ratio(cost) <= self.goal.cost_ratio + NOISE
    }
}
