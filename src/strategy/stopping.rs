//! When a vote is settled: the Beta rule of Adaptive-Consistency (Aggarwal et al., 2023), drawn in
//! waves.
//!
//! Each wave is the fewest samples that could settle the vote. So it stops on the very sample that
//! drawing one at a time would, in far fewer rounds.

use std::collections::BTreeMap;

/// Four votes to none pass it, and three do not.
pub const DEFAULT_CONFIDENCE: f64 = 0.95;

/// The votes for the two most frequent answers.
#[derive(Clone, Copy, Debug)]
pub struct Lead {
    pub leader: usize,
    pub runner_up: usize,
}

/// Every vote that must be settled: on what to do, on the answer, and on each field that counts.
#[derive(Default)]
pub struct Leads {
    /// For each size of runner-up, the smallest leader, which is the only one that can hold it up.
    leaders: BTreeMap<usize, usize>,
    /// How many samples gave no answer. A consensus must be ahead of them too.
    abstentions: usize,
}

impl Leads {
    pub(super) fn new(abstentions: usize) -> Self {
        Self {
            abstentions,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, lead: Lead) {
        let leader = self.leaders.entry(lead.runner_up).or_insert(lead.leader);
        *leader = lead.leader.min(*leader);
    }

    /// With nothing left to draw any lead is safe, but only a confident one is a consensus.
    pub fn are_settled(&self, rule: StoppingRule, remaining: usize) -> bool {
        self.iter().all(|lead| {
            lead.leader > self.abstentions
                && match remaining {
                    0 => rule.is_confident(lead),
                    _ => rule.is_settled(lead, remaining),
                }
        })
    }

    /// Whether no runner-up could draw level, even with all the samples that are `outstanding`.
    pub(super) fn are_out_of_reach(&self, outstanding: usize) -> bool {
        self.iter().all(|lead| lead.is_out_of_reach(outstanding))
    }

    /// The fewest further samples that could settle them all.
    pub fn next_wave(&self, rule: StoppingRule, remaining: usize) -> usize {
        let waves = self.iter().map(|lead| {
            let to_pass_abstentions = (self.abstentions + 1).saturating_sub(lead.leader);
            rule.next_wave(lead, remaining).max(to_pass_abstentions)
        });
        waves.max().unwrap_or(remaining).min(remaining)
    }

    /// Before any sample there is still one vote to settle, of none to none.
    fn iter(&self) -> impl Iterator<Item = Lead> {
        let opening = self.leaders.is_empty().then_some((&0, &0));
        let leads = self.leaders.iter().chain(opening);
        leads.map(|(&runner_up, &leader)| Lead { leader, runner_up })
    }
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
        lead.is_out_of_reach(remaining) || self.is_confident(lead)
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
    /// The two largest of these counts.
    pub(super) fn among(counts: impl IntoIterator<Item = usize>) -> Self {
        let (mut leader, mut runner_up) = (0, 0);
        for count in counts {
            runner_up = runner_up.max(count.min(leader));
            leader = leader.max(count);
        }
        Self { leader, runner_up }
    }

    fn is_out_of_reach(self, further_votes: usize) -> bool {
        self.leader > self.runner_up + further_votes
    }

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
