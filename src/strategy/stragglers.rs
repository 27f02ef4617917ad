//! Leaves behind the calls of a wave that are far slower than the rest, but only once they cannot
//! change the winner. To count replies as they come would favour short, fast, wrong ones.

use std::time::Duration;

use tokio::time::Instant;

use super::job::Job;
use super::sample::Sample;
use super::tally::{Select, Tally};
use crate::llm::Cutoff;
use crate::run::{Ctx, Result};

/// Watches one wave.
pub struct Stragglers {
    pub cutoff: Cutoff,
    began: Instant,
    /// The operator's wait, or twice the slowest reply so far if that is longer.
    time_allowed: Duration,
    /// Whether the vote has been looked at since the last call ended.
    is_reviewed: bool,
    is_decided: bool,
    /// Filled only once a call is late, which is rare. It is in the order of arrival.
    tally: Tally,
    /// Which of the samples, by their places, have been given to the tally.
    is_counted: Vec<bool>,
    has_verifiers: bool,
}

impl Stragglers {
    /// None where every call is waited for.
    pub fn watch(job: &Job, select: Select, earlier: &[Sample]) -> Option<Self> {
        let mut stragglers = Self {
            cutoff: Cutoff::default(),
            began: Instant::now(),
            time_allowed: job.services.straggler_wait?,
            is_reviewed: false,
            is_decided: false,
            tally: Tally::new(job, select),
            is_counted: Vec::new(),
            has_verifiers: job.has_verifiers(),
        };
        for sample in earlier {
            stragglers.call_ended(Some(sample));
        }
        Some(stragglers)
    }

    /// `sample` is None for a call that failed.
    pub fn call_ended(&mut self, sample: Option<&Sample>) {
        if let Some(sample) = sample {
            self.time_allowed = self.time_allowed.max(2 * sample.completion.took);
        }
        if self.is_decided {
            self.cutoff.allow(self.time_allowed);
        }
        self.is_reviewed = self.is_decided;
    }

    /// When to call [`Self::review`], unless another call ends first.
    pub fn next_review(&self) -> Option<Instant> {
        (!self.is_reviewed).then_some(self.began + self.time_allowed)
    }

    /// `places` has one for every sample asked for, in launch order, and None for any that has not
    /// come. `outstanding` of those may yet come.
    pub async fn review(
        &mut self,
        cx: &Ctx,
        places: Vec<Option<&Sample>>,
        outstanding: usize,
    ) -> Result<()> {
        self.is_counted.resize(places.len(), false);
        for (place, is_counted) in places.into_iter().zip(&mut self.is_counted) {
            let Some(sample) = place.filter(|_| !*is_counted) else {
                continue;
            };
            *is_counted = true;
            // A sample that is still out could outrank any other.
            if !self.has_verifiers || sample.has_top_marks() {
                self.tally.add(cx, sample).await?;
            }
        }
        self.is_reviewed = true;
        self.is_decided = self.tally.standing().await?.is_decided(outstanding);
        if self.is_decided {
            self.cutoff.allow(self.time_allowed);
        }
        Ok(())
    }
}
