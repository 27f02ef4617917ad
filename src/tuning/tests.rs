use proptest::prelude::*;

use super::regression::{self, Example, Outcome, Prior};
use super::review::{binomial_cdf, learn_then_test};
use super::*;
use crate::strategy::weights::Evidence;
use crate::testing::seeded;

const GOAL: Goal = Goal {
    reference: 1,
    cost_ratio: 0.5,
    max_error: None,
    max_calls: 256,
    has_gold: true,
};

fn models() -> [String; 2] {
    ["cheap".into(), "strong".into()]
}

/// Two samples each of a cheap model and of one that costs twenty times as much. Answer 0 is right.
fn cases(count: usize, seed: u64, accuracies: [f64; 2], is_telling: bool) -> Vec<Case> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut sample = |model: usize| {
        let is_right = random.f64() < accuracies[model];
        let hint = f64::from(is_right && is_telling) * 3.0;
        Observation {
            evidence: Some(Evidence {
                model,
                answer: Some(if is_right { 0 } else { random.usize(1..20) }),
                confidence: (model == 0).then(|| hint + random.f64()),
            }),
            is_right,
            cost: [1.0, 20.0][model],
        }
    };
    let case = |_| Case {
        samples: [0, 1]
            .map(|model| vec![sample(model), sample(model)])
            .into(),
    };
    (0..count).map(case).collect()
}

fn fit_on(cases: &[Case], goal: Goal) -> Policy {
    fit(&models(), &cases.iter().collect::<Vec<_>>(), goal)
}

fn mean_of(served: &[Served], figure: fn(&Served) -> f64) -> f64 {
    served.iter().map(figure).sum::<f64>() / served.len() as f64
}

#[test]
fn a_cascade_keeps_the_accuracy_and_the_promises_on_new_cases() {
    let goal = Goal {
        max_error: Some(0.05),
        ..GOAL
    };
    let policy = fit_on(&cases(400, 1, [0.75, 0.95], false), goal);
    let unseen = cases(2000, 2, [0.75, 0.95], false);
    let mut served: Vec<Served> = unseen.iter().map(|case| policy.serve(case)).collect();
    let accuracy = mean_of(&served, |it| it.is_right.into());
    assert!(accuracy > 0.94, "{accuracy}");
    assert!(mean_of(&served, |it| it.cost) < 0.55 * 20.0);
    assert!((mean_of(&served, |it| it.chance) - accuracy).abs() < 0.02);
    served.retain(|it| !it.needs_review);
    assert!(served.len() > 1500 && mean_of(&served, |it| it.is_right.into()) > 0.95);
}

#[test]
fn log_probabilities_are_asked_for_only_when_they_tell() {
    for is_telling in [true, false] {
        let policy = fit_on(&cases(400, 3, [0.7, 0.95], is_telling), GOAL);
        assert_eq!(
            policy.profile_weights().uses_logprobs_of("cheap"),
            is_telling
        );
    }
}

#[test]
fn nothing_is_spent_where_the_cheap_model_is_always_right() {
    let policy = fit_on(&cases(100, 4, [1.0, 1.0], false), GOAL);
    assert!(!policy.profile_weights().calls.contains(&"strong".into()));
}

#[test]
fn a_cascade_keeps_to_the_server_s_limit_on_samples() {
    let cases = cases(100, 7, [0.6, 0.8], false);
    let calls = |max_calls| {
        let goal = Goal {
            cost_ratio: 5.0,
            max_calls,
            ..GOAL
        };
        fit_on(&cases, goal).profile_weights().calls.len()
    };
    assert_eq!((calls(256), calls(2)), (4, 2));
}

#[test]
fn no_case_is_served_by_a_fit_that_saw_it() {
    // Each half is perfect on the model that is useless on the other half.
    let mut all = cases(40, 5, [1.0, 0.0], false);
    all.extend(cases(40, 6, [0.0, 1.0], false));
    let folds: Vec<usize> = (0..80).map(|index| index / 40).collect();
    let goal = Goal {
        cost_ratio: 3.0,
        ..GOAL
    };
    let served = cross_validate(&models(), &all, &folds, goal);
    assert_eq!(mean_of(&served, |it| it.is_right.into()), 0.0);
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_cost_stays_within_the_goal(seed in 0..1000u64, cheap in 0.0..1.0, cost_ratio in 0.05..2.0) {
        let cases = cases(60, seed, [cheap, 0.9], seed % 2 == 0);
        let policy = fit_on(&cases, Goal { cost_ratio, ..GOAL });
        let served: Vec<Served> = cases.iter().map(|case| policy.serve(case)).collect();
        prop_assert!(mean_of(&served, |it| it.cost) <= 20.0 * cost_ratio + 1e-6);
        prop_assert!(served.iter().all(|it| (0.0..1.0).contains(&it.chance)));
    }
}

#[test]
fn the_regression_finds_the_log_odds() {
    let example = |is_true: bool| Example {
        outcomes: vec![
            Outcome {
                features: vec![(0, 1.0)],
                is_true,
            },
            Outcome {
                features: Vec::new(),
                is_true: !is_true,
            },
        ],
        weight: 1.0,
    };
    let flat = Prior {
        mean: 0.0,
        precision: 1e-9,
    };
    let weights = regression::fit(&[true, true, true, false].map(example), &[flat]);
    assert!((weights[0] - 3_f64.ln()).abs() < 1e-6);
}

#[test]
fn the_binomial_sum_holds_for_long_series() {
    assert!((binomial_cdf(1, 4, 0.5) - 5.0 / 16.0).abs() < 1e-12);
    assert!((binomial_cdf(10_000, 20_001, 0.5) - 0.5).abs() < 1e-6);
}

#[test]
fn review_begins_where_the_promise_can_no_longer_be_shown() {
    // Each level is a chance, a number of answers, and how many of them are wrong.
    let review = |levels: &[(f64, usize, usize)]| {
        let mut served = Vec::new();
        for &(chance, count, wrong) in levels {
            served.extend((0..count).map(|index| Served {
                is_right: index >= wrong,
                chance,
                needs_review: false,
                cost: 0.0,
                calls: 1,
                step: 0,
            }));
        }
        learn_then_test(&served, 0.1)
    };
    assert_eq!(
        review(&[(0.9, 100, 2), (0.8, 50, 5), (0.5, 50, 25)]),
        Review::Below(0.8)
    );
    assert_eq!(
        review(&[(0.9, 30, 0)]),
        Review::Everything(Shortfall::MoreQuestions(22))
    );
    assert_eq!(
        review(&[(0.9, 100, 20)]),
        Review::Everything(Shortfall::TooManyErrors(0.2))
    );
}
