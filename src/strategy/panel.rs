//! A judge picks the best of several replies.
//!
//! Judges favour a position. So duplicates are removed, the order does not follow the launch order,
//! and each group is judged twice with every reply in a different place.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use futures_util::future::{join, join_all};
use minijinja::context;

use super::job::Job;
use super::sample::Sample;
use crate::ballot::collapse_spacing;
use crate::judge::{Judge, conclusion};
use crate::llm::render;
use crate::run::{Ctx, Error, Result};

/// More replies than this meet in rounds, to keep each prompt within a model's reach.
const GROUP_SIZE: usize = 8;

struct Entrant {
    /// Its place in the order of preference.
    index: usize,
    text: String,
}

/// The best of the samples at `indexes`. Where the judge is no help, an earlier one in that list is
/// preferred.
pub async fn choose(cx: &Ctx, job: &Job, samples: &[Sample], indexes: &[usize]) -> usize {
    let mut entrants = distinct_entrants(samples, indexes);
    // Shuffled by content, so that a run with a seed stays repeatable.
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    entrants.sort_by_cached_key(|entrant| hasher.hash_one(&entrant.text));
    while entrants.len() > 1 {
        let groups = entrants.chunks(GROUP_SIZE);
        let round = Round {
            cx,
            job,
            judge: job.judge().among(2 * groups.len()),
        };
        let winners = join_all(groups.map(|group| round.winner_of(group))).await;
        entrants.retain(|entrant| winners.contains(&entrant.index));
    }
    indexes[entrants[0].index]
}

/// Of replies that differ only in their spacing, the earliest stands for all.
fn distinct_entrants(samples: &[Sample], indexes: &[usize]) -> Vec<Entrant> {
    let mut seen = HashSet::new();
    let mut entrants = Vec::new();
    for (index, &sample) in indexes.iter().enumerate() {
        let text = samples[sample].as_text();
        if seen.insert(collapse_spacing(&text)) {
            entrants.push(Entrant { index, text });
        }
    }
    entrants
}

struct Round<'a> {
    cx: &'a Ctx,
    job: &'a Job,
    judge: Judge,
}

impl Round<'_> {
    async fn winner_of(&self, group: &[Entrant]) -> usize {
        let earliest = group
            .iter()
            .map(|entrant| entrant.index)
            .min()
            .unwrap_or_default();
        if group.len() == 1 {
            return earliest;
        }
        let order: Vec<&Entrant> = group.iter().collect();
        let mut rotated = order.clone();
        rotated.rotate_left(group.len() / 2);
        match join(self.ask(&order), self.ask(&rotated)).await {
            (Ok(first), Ok(second)) if first == second => first,
            (Ok(first), Ok(second)) => {
                self.cx
                    .warn("The judge's choice changed with the order, so its earlier pick wins.");
                first.min(second)
            }
            (Ok(only), Err(error)) | (Err(error), Ok(only)) => {
                self.cx.warn(format!(
                    "One of the judge's two readings failed, so the other decides: {error}"
                ));
                only
            }
            (Err(error), Err(_)) => {
                self.cx.warn(format!(
                    "The judge failed, so the most frequent answer or else the earliest sample wins: {error}"
                ));
                earliest
            }
        }
    }

    /// The index of the entrant that the judge picks when it sees them in this order.
    async fn ask(&self, order: &[&Entrant]) -> Result<usize> {
        let replies: Vec<String> = order.iter().map(|entrant| entrant.text.clone()).collect();
        let request = |task: &str| {
            render(
                include_str!("panel.txt"),
                context! { task, replies => replies.clone() },
            )
        };
        let task = &self.job.task_text;
        let opinion = self
            .judge
            .ask_about(self.cx, task, request, conclusion::best)
            .await?;
        // The replies are numbered from 1.
        match opinion
            .conclusion
            .and_then(|number| order.get(number.checked_sub(1)?))
        {
            Some(chosen) => Ok(chosen.index),
            None => Err(Error::upstream("its verdict could not be read")),
        }
    }
}
