//! When a vote is settled: the Beta rule of Adaptive-Consistency (Aggarwal et al., 2023), drawn in
//! waves.
//!
//! Each wave is the fewest samples that could settle the vote. So it stops on the very sample that
//! drawing one at a time would, in far fewer rounds.

/// Four votes to none pass it, and three do not.
pub const DEFAULT_CONFIDENCE: f64 = 0.95;

/// The votes for the two most frequent answers.
#[derive(Clone, Copy, Debug)]
pub struct Lead {
    pub leader: usize,
    pub runner_up: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct StoppingRule {
    pub confidence: f64,
}

impl StoppingRule {
    pub fn is_confident(self, lead: Lead) -> bool {
        lead.leader > lead.runner_up && lead.probability() >= self.confidence
    }

    /// Whether the leader is likely enough to be the most frequent answer, or cannot be caught by
    /// the samples that are `remaining`.
    pub fn is_settled(self, lead: Lead, remaining: usize) -> bool {
        lead.leader > lead.runner_up + remaining || self.is_confident(lead)
    }

    /// The fewest further samples that would settle the vote if they all went to the leader.
    pub fn next_wave(self, lead: Lead, remaining: usize) -> usize {
        for size in 1..remaining {
            let best_case = Lead {
                leader: lead.leader + size,
                ..lead
            };
            if self.is_settled(best_case, remaining - size) {
                return size;
            }
        }
        remaining
    }
}

impl Lead {
    /// The probability, from a uniform prior, that the leader is truly more frequent than the
    /// runner-up. For whole counts, the Beta integral equals the probability of at most `leader`
    /// heads in `leader + runner_up + 1` fair tosses.
    pub(super) fn probability(self) -> f64 {
        let tosses = (self.leader + self.runner_up + 1) as f64;
        // In logarithms, since 2 to the power of -tosses underflows for large votes.
        let mut log_term = -tosses * std::f64::consts::LN_2;
        let mut other_tail = 0.0;
        for tails in 0..=self.runner_up {
            other_tail += log_term.exp();
            log_term += ((tosses - tails as f64) / (tails + 1) as f64).ln();
        }
        // Rounding must not decide a probability that is exactly the threshold, such as 0.875.
        1.0 - other_tail + 1e-12
    }
}
