//! The cheapest setting that is not measurably worse than the best.
//!
//! The best of several looks better than it is on the questions that chose it, so half the questions choose and the
//! other half only confirm.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::stats::{Estimate, difference, mean};

/// Below this, each half is too small for an interval to mean much.
const FEWEST_QUESTIONS: usize = 20;
/// A choice is confirmed only when the second half rules out a loss larger than this.
const LARGEST_DOUBT: f64 = 0.05;

pub struct Entrant<'a> {
    pub name: &'a str,
    pub is_one_call: bool,
    pub cost: f64,
    pub scores: &'a [f64],
    pub profile: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Confirmed,
    OneCallIsEnough,
    /// The cheaper choice failed on the second half, so the best is named.
    NotConfirmed,
    TooFewQuestions,
    NothingToCompare,
}

#[derive(Debug, Serialize)]
pub struct Recommendation {
    pub verdict: Verdict,
    /// Provisional when there are too few questions.
    pub strategy: Option<String>,
    pub reason: String,
    /// TOML for the settings file.
    pub profile: Option<String>,
}

/// `questions` are the texts that the scores belong to. On few questions even a large loss is not measurable, so the
/// loss that is seen must also be within `tolerance`.
pub fn recommend(entrants: &[Entrant], questions: &[&str], tolerance: f64) -> Recommendation {
    let none = |verdict, reason: String| Recommendation {
        verdict,
        strategy: None,
        reason,
        profile: None,
    };
    let mut by_cost: Vec<&Entrant> = entrants.iter().collect();
    by_cost.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    let [cheapest, _, ..] = by_cost[..] else {
        return none(
            Verdict::NothingToCompare,
            "A recommendation needs two strategies that ran in full.".into(),
        );
    };
    let (choosing, confirming) = halves(questions);
    if choosing.len().min(confirming.len()) < FEWEST_QUESTIONS / 2 {
        let reason = format!(
            "Too few questions to tell: it takes {FEWEST_QUESTIONS} different ones, and often hundreds."
        );
        return none(Verdict::TooFewQuestions, reason);
    }
    let gap = |ours: &Entrant, theirs: &Entrant, half: &[usize]| {
        difference(
            half.iter()
                .map(|index| (ours.scores[*index], theirs.scores[*index])),
        )
    };
    let accuracy = |entrant: &Entrant| mean(choosing.iter().map(|index| entrant.scores[*index]));
    let best = by_cost.iter().fold(cheapest, |best, next| {
        if accuracy(next) > accuracy(best) {
            next
        } else {
            best
        }
    });
    let keeps_up = |gap: Estimate| gap.high >= 0.0 && gap.mean >= -tolerance;
    let choice = by_cost
        .iter()
        .copied()
        .find(|entrant| keeps_up(gap(entrant, best, &choosing)))
        .unwrap_or(best);

    // A choice that is itself the best must earn its cost against the cheapest, or, being that too, hold its own
    // against whichever does best on the second half.
    let is_best = std::ptr::eq(choice, best);
    let must_gain = is_best && !std::ptr::eq(choice, cheapest);
    let lead = |rival: &Entrant| gap(rival, choice, &confirming).mean;
    let rival = match (is_best, must_gain) {
        (false, _) => best,
        (true, true) => cheapest,
        (true, false) => by_cost[1..]
            .iter()
            .copied()
            .max_by(|a, b| lead(a).total_cmp(&lead(b)))
            .unwrap_or(best),
    };
    let held_out = gap(choice, rival, &confirming);
    let (verdict, named, headline) = match held_out {
        Estimate { high, .. } if high < 0.0 => (
            Verdict::NotConfirmed,
            rival,
            format!("Use {}: the first choice did not hold up.", rival.name),
        ),
        Estimate { low, .. } if low <= if must_gain { 0.0 } else { -LARGEST_DOUBT } => (
            Verdict::TooFewQuestions,
            choice,
            "Too few questions to tell, so this is provisional.".into(),
        ),
        _ if choice.is_one_call => (
            Verdict::OneCallIsEnough,
            choice,
            "One call is enough.".into(),
        ),
        _ => (Verdict::Confirmed, choice, format!("Use {}.", choice.name)),
    };
    let [points, low, high] =
        [held_out.mean, held_out.low, held_out.high].map(|share| 100.0 * share);
    let cost = match choice.cost / rival.cost {
        ratio if ratio >= 1.0 && ratio.is_finite() => format!(", at {ratio:.1} times the cost"),
        ratio if ratio > 0.0 && ratio < 1.0 => format!(", at {:.0}% of the cost", 100.0 * ratio),
        _ => String::new(),
    };
    let subject = if matches!(verdict, Verdict::Confirmed) {
        "it"
    } else {
        choice.name
    };
    let reason = format!(
        "{headline} On {} questions, {subject} was the cheapest setting to keep up with the best. On the other {}, it \
         scored {points:+.1} points (95% interval {low:+.1} to {high:+.1}) against {}{cost}.",
        choosing.len(),
        confirming.len(),
        rival.name,
    );
    Recommendation {
        verdict,
        strategy: Some(named.name.into()),
        reason,
        profile: named.profile.clone(),
    }
}

/// Split by a hash of the text, so that the file's order plays no part and copies of a question stay together.
pub(super) fn halves(questions: &[&str]) -> (Vec<usize>, Vec<usize>) {
    let mut order: Vec<usize> = (0..questions.len()).collect();
    order.sort_by_cached_key(|index| <[u8; 32]>::from(Sha256::digest(questions[*index])));
    let is_boundary = |at: &usize| questions[order[at - 1]] != questions[order[*at]];
    let middle = ((order.len() / 2).max(1)..order.len())
        .find(is_boundary)
        .unwrap_or(order.len());
    let second = order.split_off(middle);
    (order, second)
}
