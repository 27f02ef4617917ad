//! Counts equivalent answers. Samples without one abstain: left in, they would vote as a bloc.

use std::cmp::Reverse;

use super::Sample;
use super::outcome::Vote;
use crate::answer::Answer;

/// Groups of equivalent answers, most first; among equals, the earliest launched first.
pub struct Tally<'a>(Vec<Group<'a>>);

struct Group<'a> {
    /// The distinct ways in which its members wrote the answer.
    forms: Vec<&'a Answer>,
    members: Vec<usize>,
}

impl<'a> Tally<'a> {
    pub fn of(samples: &'a [Sample]) -> Self {
        Self::among(samples, 0..samples.len())
    }

    /// `voters` are indexes into `samples`, in launch order.
    pub fn among(samples: &'a [Sample], voters: impl IntoIterator<Item = usize>) -> Self {
        let mut groups: Vec<Group> = Vec::new();
        for (index, answer) in voters
            .into_iter()
            .filter_map(|index| Some((index, samples[index].answer.as_ref()?)))
        {
            // "0.5%" equals both 0.5 and 0.005, which must not vote together because of it.
            match groups
                .iter_mut()
                .find(|group| group.forms.iter().all(|form| form.same(answer)))
            {
                Some(group) => {
                    group.members.push(index);
                    if group
                        .forms
                        .iter()
                        .all(|form| form.canonical() != answer.canonical())
                    {
                        group.forms.push(answer);
                    }
                }
                None => groups.push(Group {
                    forms: vec![answer],
                    members: vec![index],
                }),
            }
        }
        groups.sort_by_key(|group| Reverse(group.members.len()));
        Self(groups)
    }

    /// The earliest sample that gives the leading answer.
    pub fn leader(&self) -> Option<usize> {
        Some(self.0.first()?.members[0])
    }

    /// The counts of the leading answer and of the runner-up.
    pub fn top_two(&self) -> (usize, usize) {
        let count = |place: usize| self.0.get(place).map_or(0, |group| group.members.len());
        (count(0), count(1))
    }

    /// The share of the votes that agree with sample `index`, if it voted.
    pub fn agreement(&self, index: usize) -> Option<f64> {
        let own = self.0.iter().find(|group| group.members.contains(&index))?;
        Some(
            own.members.len() as f64
                / self
                    .0
                    .iter()
                    .map(|group| group.members.len())
                    .sum::<usize>() as f64,
        )
    }

    pub fn votes(&self) -> Vec<Vote> {
        self.0
            .iter()
            .map(|group| Vote {
                answer: group.forms[0].canonical().into(),
                count: group.members.len(),
            })
            .collect()
    }
}
