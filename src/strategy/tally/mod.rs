//! The step that weighs answers: it takes one sample at a time, and says how the vote stands.
//!
//! Samples first vote on what to do, which is to reply in text or to call certain tools. Those that
//! do the same are then compared: answers in `groups`, and objects in a table of `fields`. A sample
//! without an answer abstains, since such samples would otherwise vote as a bloc.

mod count;
mod fields;
mod groups;
mod method;
mod standing;

use std::sync::Arc;

use self::count::Count;
pub(super) use self::fields::FieldReport;
use self::method::Rules;
pub use self::method::{Method, Select};
pub use self::standing::Standing;
use super::job::Job;
use super::sample::Sample;
use crate::answer::Kind;
use crate::ballot::{Content, Object};
use crate::offload::off_thread;
use crate::run::{Ctx, Result};

/// Comparing answers of this many bytes in all takes less time than a change of thread.
const LIGHT_BYTES: usize = 2048;
/// So does counting this many fields.
const LIGHT_LEAVES: usize = 512;

pub struct Tally {
    rules: Rules,
    count: Count,
    /// Of all the objects so far.
    leaves: usize,
}

impl Tally {
    pub fn new(job: &Job, select: Select) -> Self {
        Self::with_rules(select, job.reader.kind(), job.has_verifiers())
    }

    pub fn with_rules(select: Select, kind: Kind, has_verifiers: bool) -> Self {
        Self {
            rules: Rules {
                select,
                kind,
                has_verifiers,
            },
            count: Count::default(),
            leaves: 0,
        }
    }

    /// Counts the next sample. Samples are known by the order in which they were added.
    pub async fn add(&mut self, cx: &Ctx, sample: &Sample) -> Result<()> {
        let (ballot, rank) = (&sample.ballot, sample.rank());
        let is_heavy = match &ballot.content {
            Content::Object(object) => {
                self.leaves += object.leaves.len();
                object.leaves.len() > LIGHT_LEAVES
            }
            Content::Value(answer) | Content::Words(answer) => {
                let is_heavy = self.count.bytes_to_compare(answer) > LIGHT_BYTES;
                if is_heavy && cx.check_deadline().is_err() {
                    cx.warn(
                        "Time ran out during the vote, so some answers were compared only as \
                         written.",
                    );
                    self.count.add_as_written(ballot, rank);
                    return Ok(());
                }
                is_heavy
            }
            _ => false,
        };
        if is_heavy {
            let ballot = ballot.clone();
            return self.off_thread(move |count| count.add(&ballot, rank)).await;
        }
        self.count.add(ballot, rank);
        Ok(())
    }

    /// Counts samples that were not waited for. They back nothing, and so lower the support.
    pub fn count_abandoned(&mut self, samples: usize) {
        self.count.abandoned += samples;
    }

    /// How the vote stands after the samples so far.
    pub async fn standing(&mut self) -> Result<Standing> {
        let rules = self.rules;
        self.examine(move |count| Standing::new(count, rules)).await
    }

    /// For each sample so far, the earliest one that gives the same answer, word for word if it is a
    /// sentence or a program. None for a sample with no answer.
    pub async fn groups(&mut self) -> Result<Vec<Option<usize>>> {
        self.examine(|count| count.groups(true)).await
    }

    /// How far the samples that call these `tools`, or none, back each field of `object`.
    pub(super) async fn report(
        &mut self,
        tools: Vec<String>,
        object: Arc<Object>,
    ) -> Result<FieldReport> {
        self.examine(move |count| count.report(&tools, &object))
            .await
    }

    pub(super) fn select(&self) -> Select {
        self.rules.select
    }

    /// Runs work that reads every field, on another thread when there are many.
    async fn examine<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Count) -> T + Send + 'static,
    ) -> Result<T> {
        if self.leaves <= LIGHT_LEAVES {
            return Ok(work(&self.count));
        }
        self.off_thread(|count| work(count)).await
    }

    async fn off_thread<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut Count) -> T + Send + 'static,
    ) -> Result<T> {
        let mut count = std::mem::take(&mut self.count);
        let (result, count) = off_thread(move || (work(&mut count), count)).await?;
        self.count = count;
        Ok(result)
    }
}
