//! What every strategy returns.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Job, Sample};
use crate::llm::ToolCall;
use crate::run::{Ctx, Shortage};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Outcome {
    /// The winning reply.
    pub text: String,
    /// Its final answer in canonical form, such as "50", "1/3" or "B".
    #[schema(required)]
    pub answer: Option<String>,
    /// Whether it passed all verifiers; null when there were none.
    #[schema(required)]
    pub verified: Option<bool>,
    /// The share of readable samples that give its answer; null without a vote. Not the chance of being right.
    #[schema(required)]
    pub agreement: Option<f64>,
    pub stop: Stop,
    /// In launch order. A failed call is a warning, not a candidate.
    pub candidates: Vec<Candidate>,
    /// Most first.
    pub votes: Vec<Vote>,
    /// Every degradation, in plain words.
    pub warnings: Vec<String>,
    /// The winning reply's tool calls, when `extra_body` offered tools and it made some.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// With `tool_calls`: the reply's other fields, such as its reasoning, which some providers want back.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = Object)]
    pub message: Map<String, Value>,
    /// Present when the token limit ended even the winning reply.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_off: bool,
}

/// Why the run ended.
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

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub text: String,
    #[schema(required)]
    pub answer: Option<String>,
    /// Null when it was not verified.
    #[schema(required)]
    pub passed: Option<bool>,
    /// The verifiers' score, from 0 to 1.
    #[schema(required)]
    pub score: Option<f64>,
    /// Why it failed, or what the critic said of it.
    #[schema(required)]
    pub feedback: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Vote {
    pub answer: String,
    pub count: usize,
}

impl Outcome {
    /// The outcome in which `samples[winner]` wins, without a vote.
    pub fn new(cx: &Ctx, job: &Job, samples: Vec<Sample>, winner: usize, stop: Stop) -> Self {
        let best = &samples[winner];
        Self {
            text: best.completion.text.clone(),
            answer: best.answer.as_ref().map(|answer| answer.canonical().into()),
            verified: (!job.checks.is_empty()).then(|| best.has_passed()),
            agreement: None,
            stop: stop.unless_short(cx),
            tool_calls: best.completion.tool_calls.clone(),
            message: if best.completion.tool_calls.is_empty() {
                Map::new()
            } else {
                best.completion.other.clone()
            },
            cut_off: best.completion.cut_off,
            candidates: samples.into_iter().map(Candidate::from).collect(),
            votes: Vec::new(),
            warnings: cx.warnings(),
        }
    }

    /// Takes in what has happened in the run since the outcome was made.
    pub fn catch_up(&mut self, cx: &Ctx) {
        self.stop = self.stop.unless_short(cx);
        self.warnings = cx.warnings();
    }
}

impl Stop {
    /// Running out is the reason, unless the strategy reached its goal all the same.
    fn unless_short(self, cx: &Ctx) -> Self {
        match (self, cx.shortage()) {
            (Self::Completed | Self::Exhausted, Some(Shortage::Budget)) => Self::Budget,
            (Self::Completed | Self::Exhausted, Some(Shortage::Deadline)) => Self::Deadline,
            (stop, _) => stop,
        }
    }
}

impl From<Sample> for Candidate {
    fn from(
        Sample {
            completion,
            answer,
            verdict,
        }: Sample,
    ) -> Self {
        Self {
            text: completion.text,
            answer: answer.map(|answer| answer.canonical().into()),
            passed: verdict.as_ref().map(|verdict| verdict.passed),
            score: verdict.as_ref().map(|verdict| verdict.score),
            feedback: verdict
                .map(|verdict| verdict.feedback)
                .filter(|feedback| !feedback.is_empty()),
        }
    }
}
