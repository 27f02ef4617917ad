//! Whether the samples can be voted on as they are, or need a model's help.

use serde::Deserialize;
use utoipa::ToSchema;

use super::count::Sort;
use crate::answer::Kind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Select {
    #[default]
    Auto,
    Vote,
    Judge,
    Fields,
}

/// How the winner is to be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Vote,
    /// One call groups short texts by meaning, and the groups vote.
    Group,
    Judge,
    /// Most samples refuse, so one of those is the result.
    Decline,
}

/// What the caller has said that bears on the vote.
#[derive(Clone, Copy)]
pub struct Rules {
    pub select: Select,
    pub kind: Kind,
    pub has_verifiers: bool,
}

/// The samples that may win, in figures.
pub struct Contest {
    /// The sort of each, the favourite's first.
    pub sorts: Vec<Sort>,
    /// How many of them vote with the favourite. None of them do when it abstains.
    pub leader: usize,
    /// How many different things they vote for.
    pub groups: usize,
    /// Whether any group holds more than half of all samples.
    pub has_majority: bool,
    pub have_passed: bool,
}

impl Rules {
    /// How `select: "auto"` would find the winner.
    pub fn automatic_method(self, contest: &Contest) -> Method {
        let may_group = !self.has_verifiers || contest.have_passed;
        let may_be_paraphrases = contest
            .sorts
            .iter()
            .any(|sort| matches!(sort, Sort::Words | Sort::Sentence));
        if may_group
            && may_be_paraphrases
            && are_short_texts(&contest.sorts)
            && !contest.has_majority
            && contest.groups > 1
        {
            Method::Group
        } else if !self.has_verifiers && self.is_free_text(contest) {
            // With verifiers they have been judged already.
            Method::Judge
        } else {
            Method::Vote
        }
    }

    /// Whether the samples have no answers that a vote could compare.
    fn is_free_text(self, contest: &Contest) -> bool {
        match (contest.leader, contest.sorts.first()) {
            (0, _) => contest.sorts.iter().any(|sort| sort.is_writing()),
            // Slogans that all differ can be read but not compared.
            (1, Some(Sort::Phrase | Sort::Words | Sort::YesOrNo)) if self.kind == Kind::Auto => {
                true
            }
            // One essay among many may happen to end on a number.
            (1, _) => are_essays(&contest.sorts),
            _ => false,
        }
    }

    /// Whether sentences that are worded alike vote together. Beside real answers they are only
    /// samples that could not be read, unless a model may say what they mean.
    pub fn sentences_vote(self, sorts: &[Sort]) -> bool {
        let is_answer = |sort: &Sort| {
            !matches!(
                sort,
                Sort::Sentence | Sort::Essay | Sort::Refusal | Sort::Nothing
            )
        };
        are_short_texts(sorts) && (self.select != Select::Vote || !sorts.iter().any(is_answer))
    }
}

/// Whether most of the replies that try to answer are a few words, or a sentence or two.
fn are_short_texts(sorts: &[Sort]) -> bool {
    let short = sorts
        .iter()
        .filter(|sort| matches!(sort, Sort::Words | Sort::YesOrNo | Sort::Sentence));
    2 * short.count() > sorts.iter().filter(|sort| **sort != Sort::Refusal).count()
}

/// Whether most of the replies are writing or programs, with no final answer.
pub fn are_essays(sorts: &[Sort]) -> bool {
    let essays = sorts.iter().filter(|sort| sort.is_writing());
    2 * essays.count() > sorts.len()
}
