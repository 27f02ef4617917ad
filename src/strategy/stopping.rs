//! When a vote is settled: the Beta rule of Adaptive-Consistency (Aggarwal et al., 2023), drawn in waves.
//!
//! Each wave is the fewest samples that could settle the vote, so it stops on the very sample that drawing one at a
//! time would, in far fewer rounds.

/// Four votes to none pass it; three do not.
pub const DEFAULT_CONFIDENCE: f64 = 0.95;

#[derive(Clone, Copy, Debug)]
pub struct StoppingRule {
    pub confidence: f64,
}

impl StoppingRule {
    /// `remaining` is how many samples may still be drawn.
    pub fn is_settled(self, (leader, runner_up): (usize, usize), remaining: usize) -> bool {
        leader > runner_up
            && (leader - runner_up > remaining
                || chance_of_lead(leader, runner_up) >= self.confidence)
    }

    pub fn next_wave(self, (leader, runner_up): (usize, usize), remaining: usize) -> usize {
        (1..remaining)
            .find(|more| self.is_settled((leader + more, runner_up), remaining - more))
            .unwrap_or(remaining)
    }
}

/// The chance, from a uniform prior, that the leader is truly more frequent than the runner-up. For whole counts
/// the Beta integral equals the chance of at most `leader` heads in `leader + runner_up + 1` fair tosses.
pub(super) fn chance_of_lead(leader: usize, runner_up: usize) -> f64 {
    let tosses = (leader + runner_up + 1) as f64;
    // In logarithms, since 2 to the power of -tosses underflows for large votes.
    let mut log_term = -tosses * std::f64::consts::LN_2;
    let mut other_tail = 0.0;
    for tails in 0..=runner_up {
        other_tail += log_term.exp();
        log_term += ((tosses - tails as f64) / (tails + 1) as f64).ln();
    }
    // Rounding must not decide a chance that is exactly the threshold, such as 0.875.
    1.0 - other_tail + 1e-12
}
