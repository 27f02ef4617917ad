//! Tests of the intervals, and of the recommendation that rests on them.

use crate::eval::recommend::{Conclusion, Measurement, Recommendation, Split, recommend};
use crate::eval::stats::{Estimate, accuracy, difference, pass_at};

fn assert_interval(found: Estimate, low: f64, high: f64) {
    assert!(
        (found.low - low).abs() < 1e-4 && (found.high - high).abs() < 1e-4,
        "{found:?}"
    );
}

#[test]
fn accuracy_has_wilsons_interval() {
    // The bounds are those of SciPy's `binomtest(right, n).proportion_ci(method="wilson")`.
    for (right, n, low, high) in [
        (81, 263, 0.2553, 0.3662),
        (15, 148, 0.0624, 0.1605),
        (0, 20, 0.0, 0.1611),
        (1, 29, 0.0061, 0.1718),
    ] {
        assert_interval(
            accuracy(
                &(0..n)
                    .map(|index| f64::from(index < right))
                    .collect::<Vec<_>>(),
            ),
            low,
            high,
        );
    }
}

#[test]
fn a_paired_difference_has_agresti_and_mins_interval() {
    // The bounds were computed apart from this code, by the closed form for a table of pairs.
    let cells = [
        ((1.0, 1.0), 1),
        ((1.0, 0.0), 1),
        ((0.0, 1.0), 7),
        ((0.0, 0.0), 12),
    ];
    let found = difference(
        cells
            .into_iter()
            .flat_map(|(pair, count)| std::iter::repeat_n(pair, count)),
    );
    assert_eq!(found.mean, -6.0 / 21.0);
    assert_interval(found, -0.4932, -0.0285);
    assert!(
        difference([(1.0, 1.0); 5]).low < -0.25,
        "five ties do not show that there is no difference"
    );
}

#[test]
fn pass_at_k_is_the_share_of_subsets_with_a_right_sample() {
    for (k, right) in (1..=8).flat_map(|k| (0..=8).map(move |right| (k, right))) {
        let subsets: Vec<u32> = (0..256_u32)
            .filter(|subset| subset.count_ones() as usize == k)
            .collect();
        let hits = subsets
            .iter()
            .filter(|subset| *subset & ((1 << right) - 1) != 0)
            .count();
        assert!(
            (pass_at(k, 8, right) - hits as f64 / subsets.len() as f64).abs() < 1e-12,
            "{k} {right}"
        );
    }
}

/// Each strategy is given by its name and its accuracy in percent on the two halves, and costs more
/// than the one before.
fn advise(questions: usize, measurements: &[(&str, [usize; 2])]) -> (Conclusion, Option<String>) {
    let texts: Vec<String> = (0..questions).map(|number| number.to_string()).collect();
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let Split {
        selection,
        held_out,
    } = Split::new(&texts);
    let scores_of = |(_, percents): &(&str, [usize; 2])| {
        let mut scores = vec![0.0; questions];
        for (half, percent) in [&selection, &held_out].into_iter().zip(percents) {
            half[..half.len() * percent / 100]
                .iter()
                .for_each(|index| scores[*index] = 1.0);
        }
        scores
    };
    let scores: Vec<Vec<f64>> = measurements.iter().map(scores_of).collect();
    let measurements: Vec<Measurement> = (measurements.iter().zip(&scores).zip(1..))
        .map(|(((name, _), scores), cost)| Measurement {
            name,
            is_one_call: cost == 1,
            other_model: None,
            cost: cost.into(),
            mean_calls: cost.into(),
            mean_cost_usd: None,
            scores,
            profile: None,
        })
        .collect();
    let Recommendation {
        conclusion,
        strategy,
        ..
    } = recommend(&measurements, &texts, 0.015);
    (conclusion, strategy)
}

#[test]
fn the_cheapest_setting_that_keeps_up_is_recommended() {
    let named = |conclusion, name: &str| (conclusion, Some(name.to_owned()));
    let (one, full) = (("one", [70, 70]), ("full", [91, 90]));
    assert_eq!(
        advise(400, &[one, ("early", [90, 90]), full]),
        named(Conclusion::Confirmed, "early")
    );
    assert_eq!(
        advise(400, &[one, full]),
        named(Conclusion::Confirmed, "full")
    );
    assert_eq!(
        advise(400, &[("one", [91, 90]), full]),
        named(Conclusion::OneCallIsEnough, "one")
    );
    assert_eq!(
        advise(400, &[one, ("lucky", [90, 75]), full]),
        named(Conclusion::NotConfirmed, "full")
    );
    assert_eq!(
        advise(400, &[("one", [95, 70]), full]),
        named(Conclusion::NotConfirmed, "full")
    );
    assert_eq!(
        advise(400, &[one, ("near", [89, 90]), full]),
        named(Conclusion::Confirmed, "full")
    );
    assert_eq!(
        advise(30, &[one, full]),
        named(Conclusion::TooFewQuestions, "full")
    );
    assert_eq!(
        advise(30, &[("one", [91, 90]), full]),
        named(Conclusion::TooFewQuestions, "one")
    );
    assert_eq!(
        advise(19, &[one, full]),
        (Conclusion::TooFewQuestions, None)
    );
    assert_eq!(advise(400, &[full]), (Conclusion::NothingToCompare, None));
}

#[test]
fn copies_of_a_question_stay_in_one_half() {
    let texts = ["a", "b", "c", "a", "b", "c"];
    let Split {
        selection,
        held_out,
    } = Split::new(&texts);
    assert_eq!((selection.len(), held_out.len()), (4, 2));
    assert_eq!(texts[held_out[0]], texts[held_out[1]]);
}
