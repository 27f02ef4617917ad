//! Estimates with 95% intervals, over scores from 0 to 1, with one score for each question.

use serde::Serialize;
use sha2::{Digest, Sha256};

/// The normal distribution's quantile for a two-sided 95% interval.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    pub fn in_percentage_points(self) -> Self {
        Self {
            mean: 100.0 * self.mean,
            low: 100.0 * self.low,
            high: 100.0 * self.high,
        }
    }
}

/// Returns zero for no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut sum = 0.0;
    let mut count: usize = 0;
    for value in values {
        sum += value;
        count += 1;
    }
    sum / count.max(1) as f64
}

/// The mean score, with Wilson's interval. For scores between 0 and 1 the interval errs on the
/// wide side, since they vary less than scores that are only right or wrong.
pub fn accuracy(scores: &[f64]) -> Estimate {
    let mean = mean(scores.iter().copied());
    let n = scores.len() as f64;
    let centre = (n * mean + Z * Z / 2.0) / (n + Z * Z);
    let margin = Z * (n * mean * (1.0 - mean) + Z * Z / 4.0).sqrt() / (n + Z * Z);
    Estimate {
        mean,
        low: (centre - margin).clamp(0.0, mean),
        high: (centre + margin).clamp(mean, 1.0),
    }
}

/// The mean of `ours - theirs` over pairs of scores on the same questions.
///
/// The interval is that of Agresti and Min (2005). It adds half a question to each of the four
/// ways that a pair can fall, so that a few questions with no difference prove nothing.
pub fn difference(pairs: impl IntoIterator<Item = (f64, f64)>) -> Estimate {
    let gaps: Vec<f64> = pairs
        .into_iter()
        .map(|(ours, theirs)| ours - theirs)
        .collect();
    let n = gaps.len() as f64 + 2.0;
    let centre = gaps.iter().sum::<f64>() / n;
    let variance = (gaps.iter().map(|gap| gap * gap).sum::<f64>() + 1.0) / n - centre * centre;
    let margin = Z * (variance / n).sqrt();
    Estimate {
        mean: mean(gaps),
        low: (centre - margin).max(-1.0),
        high: (centre + margin).min(1.0),
    }
}

/// The chance that `k` of `n` samples include a right one, when `right` of the `n` are right
/// (Chen et al., 2021).
pub fn pass_at(k: usize, n: usize, right: usize) -> f64 {
    let wrong = n - right;
    let mut all_wrong = 1.0;
    for drawn in 0..k {
        all_wrong *= wrong.saturating_sub(drawn) as f64 / (n - drawn) as f64;
    }
    1.0 - all_wrong
}

/// The indexes of the texts in the order of their hashes. The file's order plays no part in it, and
/// copies of a question are side by side.
pub fn shuffled_by_text(texts: &[&str]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..texts.len()).collect();
    order.sort_by_cached_key(|index| <[u8; 32]>::from(Sha256::digest(texts[*index])));
    order
}
