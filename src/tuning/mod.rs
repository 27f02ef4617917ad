//! Finds the most accurate cascade within a cost, from samples that several models have given.
//!
//! The module is pure and repeatable. [`fit`] takes four steps:
//! 1. `weighing` learns how far each model's vote can be trusted.
//! 2. `search` tries every short list of calls, each with a range of thresholds.
//! 3. `weighing` calibrates the chance of the answers at which that cascade stops.
//! 4. `review` finds the chance under which an answer should go to a person.
//!
//! A fit flatters itself on its own cases, so every figure comes from [`cross_validate`].

mod case;
mod policy;
mod regression;
mod review;
mod search;
#[cfg(test)]
mod tests;
mod weighing;

pub use self::case::{Case, Observation};
pub use self::policy::{Policy, Served, Step};
pub use self::review::{Review, Shortfall};

/// What the user wants of a cascade.
#[derive(Clone, Copy)]
pub struct Goal {
    /// An index into the models.
    pub reference: usize,
    /// The highest mean cost, as a share of one call to the reference.
    pub cost_ratio: f64,
    /// How often the answers that are not sent to review may be wrong.
    pub max_error: Option<f64>,
    /// The most samples that the server lets one run draw.
    pub max_calls: usize,
    /// False when "right" means that it agrees with the reference.
    pub has_gold: bool,
}

/// `cases` must not be empty, and each must have samples of all the `models`.
pub fn fit(models: &[String], cases: &[&Case], goal: Goal) -> Policy {
    let mut weights = weighing::fit_weights(models, cases);
    let choice = search::best_cascade(&weights, cases, goal);
    weights.calibration = weighing::calibrate(&choice.stopped(&weights, cases));
    let mut policy = Policy::new(weights, &choice, cases);
    if let Some(max_error) = goal.max_error {
        let served: Vec<Served> = cases.iter().map(|case| policy.serve(case)).collect();
        policy.review = Some(review::learn_then_test(&served, max_error));
    }
    policy
}

/// Serves each case with a cascade that was fitted without the cases of its fold. `folds` gives each
/// case's fold, of which there must be two or more.
pub fn cross_validate(
    models: &[String],
    cases: &[Case],
    folds: &[usize],
    goal: Goal,
) -> Vec<Served> {
    let fit_without = |fold: usize| {
        let others = cases.iter().zip(folds).filter(|(_, own)| **own != fold);
        let others: Vec<&Case> = others.map(|(case, _)| case).collect();
        fit(models, &others, goal)
    };
    let fold_count = folds.iter().max().map_or(0, |last| last + 1);
    let policies: Vec<Policy> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..fold_count)
            .map(|fold| scope.spawn(move || fit_without(fold)))
            .collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let pairs = cases.iter().zip(folds);
    pairs
        .map(|(case, fold)| policies[*fold].serve(case))
        .collect()
}
