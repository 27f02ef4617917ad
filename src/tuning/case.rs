//! One question's samples, as figures.

use crate::strategy::weights::{Evidence, Leader, Weights};

/// The most calls in a cascade.
pub const MAX_CALLS: usize = 4;

pub struct Case {
    /// By model, in launch order. A model has as many in every case.
    pub samples: Vec<Vec<Observation>>,
}

#[derive(Clone, Copy)]
pub struct Observation {
    /// None for a call that failed.
    pub evidence: Option<Evidence>,
    pub is_right: bool,
    /// In dollars.
    pub cost: f64,
}

/// A model's sample number `repeat`, from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub model: usize,
    pub repeat: usize,
}

/// What a cascade would answer if it stopped after some calls.
#[derive(Clone, Copy)]
pub struct Best {
    pub leader: Option<Leader>,
    pub is_right: bool,
}

impl Case {
    pub fn sample(&self, call: Call) -> &Observation {
        &self.samples[call.model][call.repeat]
    }

    pub fn best_after(&self, calls: &[Call], weights: &Weights) -> Best {
        let (evidence, are_right) = self.evidence_of(calls);
        let leader = weights.leader(&evidence);
        let is_right = match leader {
            Some(leader) => are_right[leader.sample],
            None => are_right.last() == Some(&true),
        };
        Best { leader, is_right }
    }

    /// The samples that these calls gave, and whether each is right.
    pub fn evidence_of(&self, calls: &[Call]) -> (Vec<Evidence>, Vec<bool>) {
        let samples = calls.iter().map(|call| self.sample(*call));
        samples
            .filter_map(|sample| Some((sample.evidence?, sample.is_right)))
            .unzip()
    }
}

impl Best {
    /// Before calibration.
    pub fn probability(&self) -> f64 {
        self.leader.map_or(0.0, |leader| leader.probability)
    }
}
