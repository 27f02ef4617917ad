//! Fits the weights of a softmax by Newton's method, with a Gaussian prior on each.

const MAX_STEPS: usize = 50;
/// Weights are written to four decimal places, so a smaller step changes nothing.
const SMALLEST_STEP: f64 = 1e-5;
/// Far from the best weights, a whole Newton step can overshoot.
const LONGEST_STEP: f64 = 1.0;

#[derive(Clone, Copy)]
pub struct Prior {
    pub mean: f64,
    pub precision: f64,
}

/// A choice among outcomes, of which at least one is true.
pub struct Example {
    pub outcomes: Vec<Outcome>,
    /// How much it counts.
    pub weight: f64,
}

#[derive(Default)]
pub struct Outcome {
    /// Its score is the sum of these values, each times the weight at its index.
    pub features: Vec<(usize, f64)>,
    pub is_true: bool,
}

/// The most probable weights, one for each prior.
pub fn fit(examples: &[Example], priors: &[Prior]) -> Vec<f64> {
    let mut weights: Vec<f64> = priors.iter().map(|prior| prior.mean).collect();
    for _ in 0..MAX_STEPS {
        let mut system = System::of_priors(priors, &weights);
        for example in examples {
            system.add(example, &weights);
        }
        let step = system.solve();
        let length = step.iter().fold(0.0, |longest, it| it.abs().max(longest));
        let scale = LONGEST_STEP / length.max(LONGEST_STEP);
        for (weight, change) in weights.iter_mut().zip(step) {
            *weight += scale * change;
        }
        if length < SMALLEST_STEP {
            break;
        }
    }
    weights
}

/// The slope and the curvature of the log-probability of the weights.
struct System {
    gradient: Vec<f64>,
    /// Negated, so that it is positive definite.
    curvature: Vec<Vec<f64>>,
}

impl System {
    fn of_priors(priors: &[Prior], weights: &[f64]) -> Self {
        let mut gradient = Vec::new();
        let mut curvature = vec![vec![0.0; priors.len()]; priors.len()];
        for (index, prior) in priors.iter().enumerate() {
            gradient.push(prior.precision * (prior.mean - weights[index]));
            curvature[index][index] = prior.precision;
        }
        Self {
            gradient,
            curvature,
        }
    }

    fn add(&mut self, example: &Example, weights: &[f64]) {
        let outcomes = &example.outcomes;
        let probabilities = softmax(outcomes, weights);
        let pairs = || outcomes.iter().zip(&probabilities);
        let true_ones = pairs().filter(|(outcome, _)| outcome.is_true);
        let of_truth: f64 = true_ones.map(|(_, probability)| probability).sum();

        let mut mean: Vec<(usize, f64)> = Vec::new();
        for (outcome, probability) in pairs() {
            let target = f64::from(outcome.is_true) * probability / of_truth;
            for &(index, value) in &outcome.features {
                self.gradient[index] += example.weight * (target - probability) * value;
                match mean.iter_mut().find(|(known, _)| *known == index) {
                    Some((_, sum)) => *sum += probability * value,
                    None => mean.push((index, probability * value)),
                }
            }
            self.add_square(&outcome.features, example.weight * probability);
        }
        // The curvature is the covariance of the features.
        self.add_square(&mean, -example.weight);
    }

    fn add_square(&mut self, features: &[(usize, f64)], factor: f64) {
        for &(row, first) in features {
            for &(column, second) in features {
                self.curvature[row][column] += factor * first * second;
            }
        }
    }

    /// Gauss-Jordan elimination, which needs no pivoting on a positive definite matrix.
    fn solve(self) -> Vec<f64> {
        let (mut matrix, mut step) = (self.curvature, self.gradient);
        for pivot in 0..step.len() {
            let pivot_row = matrix[pivot].clone();
            for row in (0..step.len()).filter(|row| *row != pivot) {
                let factor = matrix[row][pivot] / pivot_row[pivot];
                step[row] -= factor * step[pivot];
                for (cell, above) in matrix[row].iter_mut().zip(&pivot_row) {
                    *cell -= factor * above;
                }
            }
        }
        (0..step.len())
            .map(|index| step[index] / matrix[index][index])
            .collect()
    }
}

fn softmax(outcomes: &[Outcome], weights: &[f64]) -> Vec<f64> {
    let score = |outcome: &Outcome| {
        let terms = outcome.features.iter();
        terms.map(|(index, value)| weights[*index] * value).sum()
    };
    let mut values: Vec<f64> = outcomes.iter().map(score).collect();
    let highest = values.iter().copied().fold(f64::MIN, f64::max);
    values.iter_mut().for_each(|it| *it = (*it - highest).exp());
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|it| *it /= total);
    values
}
