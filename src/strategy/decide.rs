//! The step that chooses among independent samples: the best by the verifiers, then a vote or a
//! judge among those.

use serde::Deserialize;
use utoipa::ToSchema;

use super::job::Job;
use super::outcome::{Decision, Stop};
use super::panel;
use super::sample::{Sample, latest_best};
use super::tally::Tally;
use crate::answer::{Answer, Kind};
use crate::run::{Ctx, Event};

/// In bytes. A shorter reply without an answer is more likely a refusal.
const SHORTEST_ESSAY: usize = 80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Select {
    #[default]
    Auto,
    Vote,
    Judge,
}

impl Select {
    /// Whether these samples go to a judge.
    pub fn needs_judge(self, job: &Job, samples: &[Sample], tally: &Tally) -> bool {
        match self {
            Self::Judge => true,
            Self::Vote => false,
            // With verifiers they have been judged already.
            Self::Auto => {
                !job.has_verifiers()
                    && !samples.iter().all(Sample::is_cut_off)
                    && is_free_text(job.answer_kind, samples, tally)
            }
        }
    }
}

/// Whether the samples have no answers that a vote could compare.
fn is_free_text(kind: Kind, samples: &[Sample], tally: &Tally) -> bool {
    let Some(leader) = tally.leader() else {
        return matches!(kind, Kind::Auto | Kind::Text);
    };
    if kind != Kind::Auto || tally.lead().leader > 1 {
        return false;
    }
    // Slogans that all differ can be read but not compared, and one essay among many may happen to
    // end on a number.
    let essays = samples.iter().filter(|sample| is_essay(sample)).count();
    samples[leader].answer.as_ref().is_some_and(Answer::is_text) || 2 * essays > samples.len()
}

fn is_essay(sample: &Sample) -> bool {
    sample.is_unreadable() && sample.completion.text.len() > SHORTEST_ESSAY
}

/// `samples` must not be empty, and `tally` must have counted them all.
pub async fn decide(
    cx: &Ctx,
    job: &Job,
    samples: Vec<Sample>,
    tally: &Tally,
    select: Select,
    stop: Stop,
) -> Decision {
    let top_rank = samples[latest_best(&samples)].rank();
    let best: Vec<usize> = (0..samples.len())
        .filter(|&i| samples[i].rank() == top_rank)
        .collect();
    let (winner, agreement) = if select.needs_judge(job, &samples, tally) {
        (
            Box::pin(panel::choose(cx, job, &samples, &best)).await,
            None,
        )
    } else {
        let winner = vote(cx, job, &samples, tally, &best);
        (winner, tally.agreement(winner))
    };
    let votes = tally.votes();
    cx.emit(|| Event::Verdict {
        votes: votes.clone(),
        answer: samples[winner].canonical_answer(),
    });
    Decision {
        votes,
        agreement,
        ..Decision::new(samples, winner, stop)
    }
}

/// The winner among `voters`, which is the earliest when none of them has an answer.
fn vote(cx: &Ctx, job: &Job, samples: &[Sample], tally: &Tally, voters: &[usize]) -> usize {
    let leader = tally.leader_among(voters);
    let consequence = match leader {
        Some(_) => "they did not vote",
        // What verifiers check, such as code, need have no final answer.
        None if job.has_verifiers() => return voters[0],
        None => "the earliest is returned",
    };
    let unreadable = samples
        .iter()
        .filter(|sample| sample.is_unreadable())
        .count();
    if unreadable > 0 {
        let all = samples.len();
        cx.warn(format!(
            "No final answer could be read in {unreadable} of {all} samples, so {consequence}."
        ));
    }
    leader.unwrap_or(voters[0])
}
