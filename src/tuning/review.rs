//! Finds the chance under which answers must be reviewed, for the others to keep to an error rate.
//!
//! This is Learn-then-Test (Angelopoulos et al., 2021) with a fixed sequence of binomial tests.

use super::policy::Served;

/// How often a threshold that does not keep the promise may pass its test.
const RISK: f64 = 0.1;
/// The first test takes as many answers as would pass it with this many errors. Fewer would let one
/// unlucky error end the sequence.
const ERRORS_IN_FIRST_TEST: usize = 2;
/// More questions than this are not worth suggesting.
const MOST_QUESTIONS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Review {
    Below(f64),
    /// No threshold could be shown to keep the promise.
    Everything(Shortfall),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shortfall {
    /// About this many more questions would show it.
    MoreQuestions(usize),
    /// Even the surest answers are wrong this often, so more questions would not help.
    TooManyErrors(f64),
}

pub fn learn_then_test(served: &[Served], max_error: f64) -> Review {
    let mut by_chance = served.to_vec();
    by_chance.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    let passes = |errors, answered| binomial_cdf(errors, answered, max_error) <= RISK;
    let first_size = (1..MOST_QUESTIONS).find(|size| passes(ERRORS_IN_FIRST_TEST, *size));
    let first_size = first_size.unwrap_or(MOST_QUESTIONS);

    let (mut answered, mut errors, mut threshold) = (0, 0, None);
    // A threshold cannot part answers with the same chance.
    for level in by_chance.chunk_by(|a, b| a.chance == b.chance) {
        // With a chance of zero there is no answer to accept.
        if level[0].chance == 0.0 {
            break;
        }
        answered += level.len();
        errors += level.iter().filter(|it| !it.is_right).count();
        if answered < first_size {
            continue;
        }
        if !passes(errors, answered) {
            break;
        }
        threshold = Some(level[0].chance);
    }
    match threshold {
        Some(least) => Review::Below(least),
        None => Review::Everything(shortfall(
            errors,
            answered,
            served.len(),
            max_error,
            first_size,
        )),
    }
}

/// Supposes that further questions would give as many sure answers, wrong as often.
fn shortfall(
    errors: usize,
    answered: usize,
    questions: usize,
    max_error: f64,
    first_size: usize,
) -> Shortfall {
    let rate = if answered == 0 {
        1.0
    } else {
        errors as f64 / answered as f64
    };
    let mut needed = first_size.max(answered + 1);
    while rate < max_error && needed < MOST_QUESTIONS {
        let expected_errors = (rate * needed as f64).ceil() as usize;
        if binomial_cdf(expected_errors, needed, max_error) <= RISK {
            return Shortfall::MoreQuestions((needed * questions).div_ceil(answered) - questions);
        }
        needed += needed.div_ceil(20);
    }
    Shortfall::TooManyErrors(rate)
}

/// The probability of at most `successes` in `trials`, each of probability `rate`.
pub(super) fn binomial_cdf(successes: usize, trials: usize, rate: f64) -> f64 {
    // In logarithms, since the first term of a long series is too small for a float.
    let mut log_term = trials as f64 * (1.0 - rate).ln();
    let mut sum = log_term.exp();
    for count in 0..successes.min(trials) {
        log_term += ((trials - count) as f64 / (count + 1) as f64 * rate / (1.0 - rate)).ln();
        sum += log_term.exp();
    }
    sum
}
