//! What a tally keeps of each sample.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::fields::{Cell, FieldReport, FieldTable};
use super::groups::Groups;
use crate::answer::Answer;
use crate::ballot::{Ballot, Content, Object};
use crate::strategy::sample::Rank;

#[derive(Default)]
pub struct Count {
    /// One for each sample, in launch order.
    pub entries: Vec<Entry>,
    /// In the order of their first samples.
    pub actions: Vec<Action>,
    /// Samples that were not waited for, and have no entry.
    pub abandoned: usize,
}

/// The samples that do the same thing: reply in text, or call the same tools.
#[derive(Default)]
pub struct Action {
    tools: Vec<String>,
    groups: Groups,
    pub fields: FieldTable,
}

pub struct Entry {
    pub rank: Rank,
    /// An index into the actions.
    pub action: usize,
    pub sort: Sort,
    /// Its row in the action's fields if it is an object, or else its group in the action.
    pub place: Option<usize>,
    pub spelling: Option<u64>,
}

/// What sort of reply a sample is, as far as that decides how it is weighed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    /// A number, a formula, a choice, a label or anything else that has one spelling.
    Value,
    /// A few words that answer a long reply.
    Phrase,
    /// A few words that answer a short reply.
    Words,
    /// A bare yes or no, which has one meaning however short the reply.
    YesOrNo,
    Sentence,
    Object {
        is_short_text: bool,
    },
    Program,
    Essay,
    Refusal,
    Nothing,
}

impl Sort {
    /// Whether it is text or code that has no final answer.
    pub fn is_writing(self) -> bool {
        matches!(self, Self::Essay | Self::Sentence | Self::Program)
    }
}

/// What the samples of one group have in common, within their action.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Group(usize),
    Fields(Vec<Cell>),
}

impl Count {
    pub fn add(&mut self, ballot: &Ballot, rank: Rank) {
        self.add_with(ballot, rank, Groups::of_answer);
    }

    pub fn add_as_written(&mut self, ballot: &Ballot, rank: Rank) {
        self.add_with(ballot, rank, Groups::of_answer_as_written);
    }

    fn add_with(&mut self, ballot: &Ballot, rank: Rank, group: fn(&mut Groups, &Answer) -> usize) {
        let action = self.find_action(ballot.tools()).unwrap_or_else(|| {
            self.actions.push(Action {
                tools: ballot.tools().into(),
                ..Action::default()
            });
            self.actions.len() - 1
        });
        let Action { groups, fields, .. } = &mut self.actions[action];
        let (sort, place) = match &ballot.content {
            Content::Value(answer) if answer.is_text() => {
                (Sort::Phrase, Some(group(groups, answer)))
            }
            Content::Value(answer) => (Sort::Value, Some(group(groups, answer))),
            Content::Words(answer) if is_yes_or_no(answer) => {
                (Sort::YesOrNo, Some(group(groups, answer)))
            }
            Content::Words(answer) => (Sort::Words, Some(group(groups, answer))),
            Content::Exact(form) => (Sort::Value, Some(groups.of_text(&form.key))),
            Content::Code(form) => (Sort::Program, Some(groups.of_text(&form.key))),
            Content::Sentence(form) => (Sort::Sentence, Some(groups.of_text(&form.key))),
            Content::Object(object) => {
                let is_short_text = object.is_short_text();
                (Sort::Object { is_short_text }, Some(fields.add(object)))
            }
            Content::Essay => (Sort::Essay, None),
            Content::Refusal => (Sort::Refusal, None),
            Content::Nothing => (Sort::Nothing, None),
        };
        self.entries.push(Entry {
            rank,
            action,
            sort,
            place,
            spelling: ballot.content.spelling(),
        });
    }

    pub fn bytes_to_compare(&self, answer: &Answer) -> usize {
        let actions = self.actions.iter();
        actions
            .map(|action| action.groups.bytes_to_compare(answer))
            .sum()
    }

    pub fn report(&self, tools: &[String], object: &Object) -> FieldReport {
        let table = self
            .find_action(tools)
            .map(|action| &self.actions[action].fields);
        table
            .unwrap_or(&FieldTable::default())
            .report(object, self.entries.len() + self.abandoned)
    }

    /// The sort that an entry is weighed as. Objects in which no field counts are text.
    pub fn sort_of(&self, entry: &Entry) -> Sort {
        match entry.sort {
            Sort::Object { .. } if self.actions[entry.action].fields.has_counted_field() => {
                entry.sort
            }
            Sort::Object {
                is_short_text: true,
            } => Sort::Words,
            Sort::Object { .. } => Sort::Program,
            other => other,
        }
    }

    pub fn calls_tools(&self, sample: usize) -> bool {
        !self.actions[self.entries[sample].action].tools.is_empty()
    }

    /// Of the samples that the verifiers rank best, those that do what most of them do, in launch
    /// order.
    pub fn contenders(&self) -> Vec<usize> {
        let ranks = self.entries.iter().map(|entry| entry.rank);
        let top_rank = ranks.reduce(|best, rank| if rank > best { rank } else { best });
        let mut best: Vec<usize> = (0..self.entries.len()).collect();
        best.retain(|&sample| Some(self.entries[sample].rank) == top_rank);
        let sizes = self.action_sizes(best.iter().copied());
        let actions = best.iter().map(|&sample| self.entries[sample].action);
        let chosen = actions.min_by_key(|&action| Reverse(sizes[action]));
        best.retain(|&sample| Some(self.entries[sample].action) == chosen);
        best
    }

    /// How many of these samples take each action. What a reply that was cut off would have done is
    /// not known.
    pub fn action_sizes(&self, samples: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut sizes = vec![0; self.actions.len()];
        for entry in samples.map(|sample| &self.entries[sample]) {
            sizes[entry.action] += usize::from(entry.rank.is_whole);
        }
        sizes
    }

    /// For each sample, the earliest one that votes with it. None when it abstains.
    pub fn groups(&self, sentences_vote: bool) -> Vec<Option<usize>> {
        let mut earliest = HashMap::new();
        let mut group_of = vec![None; self.entries.len()];
        for (sample, entry) in self.entries.iter().enumerate() {
            let likeness = match (entry.sort, entry.place) {
                (_, None) => continue,
                (Sort::Sentence, _) if !sentences_vote => continue,
                (Sort::Object { .. }, Some(row)) => {
                    Likeness::Fields(self.actions[entry.action].fields.signature(row))
                }
                (_, Some(group)) => Likeness::Group(group),
            };
            group_of[sample] = Some(*earliest.entry((entry.action, likeness)).or_insert(sample));
        }
        group_of
    }

    fn find_action(&self, tools: &[String]) -> Option<usize> {
        self.actions.iter().position(|action| action.tools == tools)
    }
}

fn is_yes_or_no(answer: &Answer) -> bool {
    const WORDS: [&str; 8] = ["yes", "no", "true", "false", "oui", "non", "vrai", "faux"];
    WORDS
        .iter()
        .any(|word| answer.canonical().eq_ignore_ascii_case(word))
}
