//! What a strategy decides, and the outcome that the caller gets from that.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::job::Job;
use super::sample::Sample;
use crate::llm::{Completion, FinishReason, ToolCall};
use crate::run::event::{Candidate, Vote};
use crate::run::{Ctx, Shortage};

/// What a strategy returns.
pub struct Decision {
    /// In launch order, and never empty.
    pub samples: Vec<Sample>,
    /// An index into `samples`.
    pub winner: usize,
    pub stop: Stop,
    pub votes: Vec<Vote>,
    pub agreement: Option<f64>,
    pub lesson: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    #[serde(flatten)]
    pub reply: WinningReply,
    /// Its final answer in canonical form, such as "50", "1/3" or "B".
    #[schema(required)]
    pub answer: Option<String>,
    /// Whether it passed all verifiers; null when there were none, or one could not do its work.
    #[schema(required)]
    pub verified: Option<bool>,
    /// Present when `verified` is null because a verifier could not do its work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchecked: bool,
    /// The share of readable samples that give its answer; null without a vote. Not the chance of
    /// being right.
    #[schema(required)]
    pub agreement: Option<f64>,
    pub stop: Stop,
    /// In launch order. A failed call is a warning, not a candidate.
    pub candidates: Vec<Candidate>,
    /// Most first.
    pub votes: Vec<Vote>,
    /// Every degradation, in plain words.
    pub warnings: Vec<String>,
}

// The part of an outcome that is the model's own message.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WinningReply {
    /// The winning reply.
    pub text: String,
    /// The winning reply's tool calls, when `extra_body` offered tools and it made some.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// With `tool_calls`: the reply's other fields, such as its reasoning, which some providers
    /// want back.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = Object)]
    pub message: Map<String, Value>,
    /// Present when the token limit ended even the winning reply.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct OutcomeWithLesson {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// From Reflexion: the reflection that led to a pass.
    #[serde(default)]
    #[schema(required)]
    pub lesson: Option<String>,
}

/// Why the run ended.
///
/// - `completed`: it made the calls that it was asked to.
/// - `consensus`: the vote was settled, so sampling stopped early.
/// - `verified`: a sample passed the verifiers.
/// - `approved`: a critic, or the model as its own judge, accepted a reply.
/// - `exhausted`: it used all its samples, attempts or steps, or could not go on, without reaching
///   its goal.
/// - `budget`: the budget ran out, and this is the best so far. A larger one may help.
/// - `deadline`: the time ran out, and this is the best so far. A larger `timeout_ms` may help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Completed,
    Consensus,
    Verified,
    Approved,
    Exhausted,
    Budget,
    Deadline,
}

impl Stop {
    /// A shortage in `cx` is the reason for stopping, unless the goal was reached all the same.
    pub fn or_shortage(self, cx: &Ctx) -> Self {
        match (self, cx.shortage()) {
            (Self::Completed | Self::Exhausted, Some(Shortage::Budget)) => Self::Budget,
            (Self::Completed | Self::Exhausted, Some(Shortage::Deadline)) => Self::Deadline,
            (stop, _) => stop,
        }
    }
}

impl Decision {
    /// The decision for `samples[winner]`, without a vote.
    pub fn new(samples: Vec<Sample>, winner: usize, stop: Stop) -> Self {
        Self {
            samples,
            winner,
            stop,
            votes: Vec::new(),
            agreement: None,
            lesson: None,
        }
    }

    /// Called once, when the invocation has done all its work.
    pub fn into_outcome(self, cx: &Ctx, job: &Job) -> OutcomeWithLesson {
        let winner = &self.samples[self.winner];
        let verified = match &winner.verdict {
            _ if !job.has_verifiers() => None,
            Some(verdict) => Some(verdict.passed),
            None if winner.is_cut_off() => Some(false),
            None => None,
        };
        let outcome = Outcome {
            reply: WinningReply::from(&winner.completion),
            answer: winner.canonical_answer(),
            verified,
            unchecked: job.has_verifiers() && verified.is_none(),
            agreement: self.agreement,
            stop: self.stop.or_shortage(cx),
            candidates: self.samples.into_iter().map(Candidate::from).collect(),
            votes: self.votes,
            warnings: cx.warnings(),
        };
        OutcomeWithLesson {
            outcome,
            lesson: self.lesson,
        }
    }
}

impl From<OutcomeWithLesson> for Outcome {
    fn from(result: OutcomeWithLesson) -> Self {
        result.outcome
    }
}

impl From<&Completion> for WinningReply {
    fn from(completion: &Completion) -> Self {
        let has_calls = !completion.tool_calls.is_empty();
        Self {
            text: completion.text.clone(),
            tool_calls: completion.tool_calls.clone(),
            message: if has_calls {
                completion.rest.clone()
            } else {
                Map::new()
            },
            cut_off: completion.is_cut_off(),
        }
    }
}

impl From<WinningReply> for Completion {
    fn from(reply: WinningReply) -> Self {
        Self {
            text: reply.text,
            tool_calls: reply.tool_calls,
            rest: reply.message,
            finish_reason: FinishReason::from_cut_off(reply.cut_off),
            ..Self::default()
        }
    }
}
