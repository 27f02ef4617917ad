//! Chooses the winner: the best by the verifiers, then a vote or a judge among those.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{Job, Outcome, Sample, Stop, Tally, panel};
use crate::answer::{Answer, Kind};
use crate::run::Ctx;

/// In bytes. A shorter reply without an answer is more likely a refusal.
const SHORTEST_ESSAY: usize = 80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Select {
    #[default]
    Auto,
    Vote,
    Judge,
}

impl Select {
    /// Whether these samples go to a judge. With verifiers they have been judged already.
    pub fn calls_for_judge(self, job: &Job, samples: &[Sample], tally: &Tally) -> bool {
        let is_free_text = || match (job.kind, tally.leader()) {
            (Kind::Auto | Kind::Text, None) => true,
            // Slogans that all differ can be read but not compared, and one essay among many may end on a number.
            (Kind::Auto, Some(leader)) if tally.top_two().0 == 1 => {
                let is_essay = |sample: &&Sample| {
                    sample.answer.is_none()
                        && !sample.completion.cut_off
                        && sample.completion.text.len() > SHORTEST_ESSAY
                };
                samples[leader].answer.as_ref().is_some_and(Answer::is_text)
                    || 2 * samples.iter().filter(is_essay).count() > samples.len()
            }
            _ => false,
        };
        let has_whole_reply = samples.iter().any(|sample| !sample.completion.cut_off);
        self == Self::Judge
            || (self == Self::Auto && job.checks.is_empty() && has_whole_reply && is_free_text())
    }
}

/// `samples` must not be empty.
pub async fn select(cx: &Ctx, job: &Job, samples: Vec<Sample>, how: Select, stop: Stop) -> Outcome {
    let top = samples[latest_best(&samples)].rank();
    let best: Vec<usize> = (0..samples.len())
        .filter(|index| samples[*index].rank() == top)
        .collect();
    let tally = Tally::of(&samples);
    let is_judged = how.calls_for_judge(job, &samples, &tally);
    let leader = match best.len() == samples.len() {
        true => tally.leader(),
        false => Tally::among(&samples, best.iter().copied()).leader(),
    };
    let winner = match leader {
        _ if is_judged => Box::pin(panel::choose(cx, job, &samples, &best)).await,
        Some(leader) => leader,
        None => best[0],
    };
    let unreadable = samples
        .iter()
        .filter(|sample| sample.answer.is_none() && !sample.completion.cut_off)
        .count();
    if unreadable > 0 && !is_judged && (leader.is_some() || job.checks.is_empty()) {
        let result = if leader.is_some() {
            "they did not vote"
        } else {
            "the earliest is returned"
        };
        cx.warn(format!(
            "No final answer could be read in {unreadable} of {} samples, so {result}.",
            samples.len()
        ));
    }
    let (votes, agreement) = (
        tally.votes(),
        tally.agreement(winner).filter(|_| !is_judged),
    );
    cx.emit("verdict", || json!({"votes": votes, "answer": samples[winner].answer.as_ref().map(Answer::canonical)}));
    Outcome {
        votes,
        agreement,
        ..Outcome::new(cx, job, samples, winner, stop)
    }
}

/// The best by the verifiers; among equals the latest, which had the most feedback to go on.
pub fn latest_best(samples: &[Sample]) -> usize {
    (1..samples.len()).fold(0, |best, index| {
        if samples[index].rank() >= samples[best].rank() {
            index
        } else {
            best
        }
    })
}
