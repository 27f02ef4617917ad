//! The step that weighs answers: it takes one sample at a time, and groups those that agree.
//!
//! A sample without an answer abstains, since such samples would otherwise vote as a bloc. No two
//! answers are compared twice.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::sample::Sample;
use super::stopping::Lead;
use crate::answer::Answer;
use crate::run::event::Vote;
use crate::run::{Ctx, Result};
use crate::verify::off_thread;

/// Comparing answers of this many bytes in all takes less time than a change of thread.
const LIGHT_BYTES: usize = 2048;

#[derive(Default)]
pub struct Tally {
    /// In the order of their first samples.
    groups: Vec<Group>,
    /// The group of each sample so far, unless it abstains.
    group_of_sample: Vec<Option<usize>>,
    /// The group of each distinct answer, by its canonical form.
    group_of_form: HashMap<String, usize>,
}

#[derive(Default)]
struct Group {
    /// The distinct ways in which its members wrote the answer.
    forms: Vec<Answer>,
    /// Its samples, in launch order.
    members: Vec<usize>,
}

impl Tally {
    /// Counts the next sample. Samples are known by the order in which they were added.
    pub async fn add(&mut self, cx: &Ctx, sample: &Sample) -> Result<()> {
        let Some(answer) = &sample.answer else {
            self.group_of_sample.push(None);
            return Ok(());
        };
        let group = match self.group_of_form.get(answer.canonical()) {
            Some(group) => *group,
            None => self.add_form(cx, answer).await?,
        };
        self.groups[group].members.push(self.group_of_sample.len());
        self.group_of_sample.push(Some(group));
        Ok(())
    }

    /// Puts an answer that has not been seen in the group that it agrees with, or in a new one.
    async fn add_form(&mut self, cx: &Ctx, answer: &Answer) -> Result<usize> {
        let group = self.find_group(cx, answer).await?.unwrap_or_else(|| {
            self.groups.push(Group::default());
            self.groups.len() - 1
        });
        self.groups[group].forms.push(answer.clone());
        self.group_of_form.insert(answer.canonical().into(), group);
        Ok(group)
    }

    async fn find_group(&mut self, cx: &Ctx, answer: &Answer) -> Result<Option<usize>> {
        let sizes = self
            .group_of_form
            .keys()
            .map(|form| form.len() + answer.canonical().len());
        if sizes.sum::<usize>() <= LIGHT_BYTES {
            return Ok(matching_group(&self.groups, answer));
        }
        if cx.check_deadline().is_err() {
            cx.warn("Time ran out during the vote, so some answers were compared only as written.");
            return Ok(None);
        }
        let (groups, answer) = (std::mem::take(&mut self.groups), answer.clone());
        let (found, groups) =
            off_thread(move || (matching_group(&groups, &answer), groups)).await?;
        self.groups = groups;
        Ok(found)
    }

    /// The earliest sample that gives the leading answer.
    pub fn leader(&self) -> Option<usize> {
        Some(self.ranked().first()?.members[0])
    }

    /// As [`Self::leader`], were only these samples to vote. They must be in launch order.
    pub fn leader_among(&self, voters: &[usize]) -> Option<usize> {
        let mut counts = vec![0; self.groups.len()];
        for group in voters
            .iter()
            .filter_map(|voter| self.group_of_sample[*voter])
        {
            counts[group] += 1;
        }
        let most = *counts.iter().max()?;
        voters
            .iter()
            .copied()
            .find(|voter| self.group_of_sample[*voter].is_some_and(|group| counts[group] == most))
    }

    pub fn lead(&self) -> Lead {
        let ranked = self.ranked();
        let mut counts = ranked.iter().map(|group| group.members.len());
        Lead {
            leader: counts.next().unwrap_or(0),
            runner_up: counts.next().unwrap_or(0),
        }
    }

    /// The share of the votes that agree with `sample`, if it voted.
    pub fn agreement(&self, sample: usize) -> Option<f64> {
        let group = &self.groups[self.group_of_sample[sample]?];
        let votes = self.group_of_sample.iter().flatten().count();
        Some(group.members.len() as f64 / votes as f64)
    }

    pub fn votes(&self) -> Vec<Vote> {
        let votes = self.ranked().into_iter().map(|group| Vote {
            answer: group.forms[0].canonical().into(),
            count: group.members.len(),
        });
        votes.collect()
    }

    /// Most votes first, and among equals the earliest launched.
    fn ranked(&self) -> Vec<&Group> {
        let mut groups: Vec<&Group> = self.groups.iter().collect();
        groups.sort_by_key(|group| Reverse(group.members.len()));
        groups
    }
}

/// An answer must agree with every form in a group. "0.5%" equals both 0.5 and 0.005, which must
/// not vote together because of it.
fn matching_group(groups: &[Group], answer: &Answer) -> Option<usize> {
    groups
        .iter()
        .position(|group| group.forms.iter().all(|form| form.same(answer)))
}
