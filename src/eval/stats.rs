//! Estimates with 95% intervals, over scores from 0 to 1 with one score to a question.

use serde::Serialize;

const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

/// Zero for no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0_usize), |(sum, count), value| {
            (sum + value, count + 1)
        });
    sum / count.max(1) as f64
}

/// Wilson's interval. For scores between 0 and 1 it errs wide, since they vary less than right-or-wrong ones.
pub fn accuracy(scores: &[f64]) -> Estimate {
    let (mean, n) = (mean(scores.iter().copied()), scores.len() as f64);
    let centre = (n * mean + Z * Z / 2.0) / (n + Z * Z);
    let reach = Z * (n * mean * (1.0 - mean) + Z * Z / 4.0).sqrt() / (n + Z * Z);
    Estimate {
        mean,
        low: (centre - reach).clamp(0.0, mean),
        high: (centre + reach).clamp(mean, 1.0),
    }
}

/// The mean of `ours - theirs` on the same questions, with the interval of Agresti and Min (2005). It adds half a
/// question to each of the four ways that a pair can fall, so that a few questions with no difference prove nothing.
pub fn difference(pairs: impl IntoIterator<Item = (f64, f64)>) -> Estimate {
    let gaps: Vec<f64> = pairs
        .into_iter()
        .map(|(ours, theirs)| ours - theirs)
        .collect();
    let n = gaps.len() as f64 + 2.0;
    let centre = gaps.iter().sum::<f64>() / n;
    let variance = (gaps.iter().map(|gap| gap * gap).sum::<f64>() + 1.0) / n - centre * centre;
    let reach = Z * (variance / n).sqrt();
    Estimate {
        mean: mean(gaps),
        low: (centre - reach).max(-1.0),
        high: (centre + reach).min(1.0),
    }
}

/// The chance that `k` of `n` samples, of which `right` are right, include a right one (Chen et al., 2021).
pub fn pass_at(k: usize, n: usize, right: usize) -> f64 {
    1.0 - (0..k)
        .map(|drawn| (n - right).saturating_sub(drawn) as f64 / (n - drawn) as f64)
        .product::<f64>()
}
