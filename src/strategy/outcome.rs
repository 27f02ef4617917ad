//! What a strategy decides, and the outcome that the caller gets from that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::job::Job;
use super::sample::Sample;
use crate::llm::{Completion, FinishReason, ToolCall};
use crate::run::event::{Candidate, Vote};
use crate::run::{Ctx, Event, Shortage};

/// What a strategy returns.
pub struct Decision {
    /// In launch order, and never empty.
    pub samples: Vec<Sample>,
    /// An index into `samples`.
    pub winner: usize,
    /// A reply put together from the samples, which is returned in the winner's place.
    pub merged: Option<Box<Sample>>,
    /// Whether the winner refuses, as most of the samples that it was chosen among do.
    pub is_declined: bool,
    pub stop: Stop,
    /// The stage of a cascade that decided.
    pub stage: Option<usize>,
    pub backing: Backing,
    pub lesson: Option<String>,
}

/// How far the samples back the winner. It is empty when there was no vote.
#[derive(Default)]
pub struct Backing {
    pub votes: Vec<Vote>,
    pub agreement: Option<f64>,
    pub support: Option<f64>,
    pub chance: Option<f64>,
    pub fields: Option<BTreeMap<String, Field>>,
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
    /// The share of all samples that back it, and for an object that of its weakest field. Null
    /// when nothing was compared.
    #[serde(default)]
    #[schema(required)]
    pub support: Option<f64>,
    /// The calibrated chance that the answer is right. Null unless a profile from `tune` ran.
    #[serde(default)]
    #[schema(required)]
    pub chance: Option<f64>,
    /// Whether most samples refused, or said that they cannot tell. `text` is then one of those.
    #[serde(default)]
    #[schema(required)]
    pub declined: bool,
    /// Whether a person should look: it failed or missed its checks, was declined, or has too
    /// little `chance` or, without one, `support`.
    #[serde(default)]
    #[schema(required)]
    pub needs_review: bool,
    /// For a JSON object or one tool call's arguments: each value, by its JSON pointer.
    #[serde(default)]
    #[schema(required)]
    pub fields: Option<BTreeMap<String, Field>>,
    pub stop: Stop,
    /// From a cascade: the stage that decided, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<usize>,
    /// In launch order. A failed call is a warning, not a candidate.
    pub candidates: Vec<Candidate>,
    /// Most first.
    pub votes: Vec<Vote>,
    /// Every degradation, in plain words.
    pub warnings: Vec<String>,
}

/// One value of the winning object.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Field {
    pub value: Value,
    /// The share of all samples that give this value.
    pub support: f64,
    /// What other samples give, most frequent first.
    pub alternatives: Vec<Alternative>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Alternative {
    pub value: Value,
    pub count: usize,
}

// The part of an outcome that is the model's own message.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WinningReply {
    /// The winning reply.
    pub text: String,
    /// The winning reply's tool calls, when `extra_body` offered tools and it made some.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The reply's other fields, such as its reasoning, which some providers want back with
    /// `tool_calls`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = Object)]
    pub message: Map<String, Value>,
    /// Present when the token limit ended even the winning reply.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
    /// Present when the provider marked it as a refusal.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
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
            is_declined: samples[winner].declines() && are_mostly_refusals(&samples),
            samples,
            winner,
            stop,
            stage: None,
            merged: None,
            backing: Backing::default(),
            lesson: None,
        }
    }

    /// Called once, when the invocation has done all its work.
    pub fn into_outcome(self, cx: &Ctx, job: &Job) -> OutcomeWithLesson {
        let winner = self.merged.as_deref().unwrap_or(&self.samples[self.winner]);
        if let Some(index) = winner.index {
            cx.emit_detail(|| Event::Winner { index });
        }
        let verified = match &winner.verdict {
            _ if !job.has_verifiers() => None,
            Some(verdict) => Some(verdict.passed),
            None if winner.is_cut_off() => Some(false),
            None => None,
        };
        let unchecked = job.has_verifiers() && verified.is_none();
        let declined = self.is_declined;
        let certainty = self.backing.chance.or(self.backing.support);
        let is_in_doubt = is_in_doubt(certainty, verified, job.review_below);
        let outcome = Outcome {
            reply: WinningReply::from(&winner.completion),
            answer: winner.canonical_answer(),
            verified,
            unchecked,
            agreement: self.backing.agreement,
            support: self.backing.support,
            chance: self.backing.chance,
            declined,
            needs_review: verified == Some(false) || unchecked || declined || is_in_doubt,
            fields: self.backing.fields,
            stop: self.stop.or_shortage(cx),
            stage: self.stage,
            candidates: self.samples.into_iter().map(Candidate::from).collect(),
            votes: self.backing.votes,
            warnings: cx.warnings(),
        };
        OutcomeWithLesson {
            outcome,
            lesson: self.lesson,
        }
    }
}

/// Whether a `certainty`, which is a chance or else a support, is too low to go without review.
pub fn is_in_doubt(
    certainty: Option<f64>,
    verified: Option<bool>,
    review_below: Option<f64>,
) -> bool {
    certainty.is_some_and(|certainty| match review_below {
        Some(least) => certainty < least,
        None => certainty <= 0.5 && verified != Some(true),
    })
}

/// A sample that passes the verifiers outweighs any number of refusals.
fn are_mostly_refusals(samples: &[Sample]) -> bool {
    let refusals = samples.iter().filter(|sample| sample.declines()).count();
    2 * refusals > samples.len() && !samples.iter().any(Sample::has_passed)
}

impl From<OutcomeWithLesson> for Outcome {
    fn from(result: OutcomeWithLesson) -> Self {
        result.outcome
    }
}

impl From<&Completion> for WinningReply {
    fn from(completion: &Completion) -> Self {
        Self {
            text: completion.text.clone(),
            tool_calls: completion.tool_calls.clone(),
            message: completion.rest.clone(),
            cut_off: completion.is_cut_off(),
            refused: completion.is_refusal(),
        }
    }
}

impl From<WinningReply> for Completion {
    fn from(reply: WinningReply) -> Self {
        Self {
            text: reply.text,
            tool_calls: reply.tool_calls,
            rest: reply.message,
            finish_reason: FinishReason::from_cut_off(reply.cut_off).or_refusal(reply.refused),
            ..Self::default()
        }
    }
}
