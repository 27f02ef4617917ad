//! What a run reports while it works. The names and fields here are the published ones.
//!
//! Outputs reuse some of these types, so that a candidate reads the same in an event as in an
//! outcome.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// A run's progress. More kinds may be added, so ignore those that you do not know.
#[derive(Debug, Serialize, ToSchema, strum::IntoStaticStr)]
#[serde(tag = "event", content = "data", rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    /// The run has begun its work. Always the first event.
    Started { run_id: String },
    /// The embedded model is not ready yet, and the run waits for it.
    Loading {
        /// How far its download or loading has come.
        detail: String,
    },
    /// The budget has room for a candidate, which now waits for its model. Sent again after a
    /// `retry`. Only with `Prefer: detailed-events`.
    Sampling {
        /// The candidate's number, from 0.
        index: usize,
        model: String,
    },
    /// A request has left for a model, and is counted in `usage`. Only with
    /// `Prefer: detailed-events`.
    Call { model: String },
    /// A piece of a candidate's text. Skipped for a listener that falls behind.
    Delta {
        /// The candidate's number, from 0.
        index: usize,
        text: String,
    },
    /// A call failed, and its candidate starts again: discard its pieces so far.
    Retry {
        /// The candidate's number, from 0.
        index: usize,
        cause: String,
    },
    /// A candidate has been written, read and verified.
    Candidate(NumberedCandidate),
    /// The winner has been chosen.
    Verdict {
        /// Most first.
        votes: Vec<Vote>,
        /// The winner's final answer.
        #[schema(required)]
        answer: Option<String>,
    },
    /// A strategy returns this candidate. Not sent for a reply that was merged from several.
    /// Only with `Prefer: detailed-events`.
    Winner {
        /// The candidate's number, from 0.
        index: usize,
    },
    /// The model has worked out why an attempt failed.
    Reflection {
        /// The attempt's number, from 0.
        index: usize,
        text: String,
    },
    /// A draft has been reviewed.
    Critique {
        /// The draft's number, from 0.
        index: usize,
        text: String,
        approved: bool,
    },
    /// A step of a tree search, an agent or a process has ended.
    Step(Step),
    /// The result was in doubt, so the strategy runs again on a stronger model.
    Escalation { model: String },
    /// A stage of a cascade has ended.
    Stage(Stage),
    /// An agent of the riddle game has spoken.
    Turn(Turn),
}

impl Event {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// The text that best sums the event up for a person.
    pub fn summary(&self) -> Option<&str> {
        match self {
            Self::Started { .. }
            | Self::Sampling { .. }
            | Self::Call { .. }
            | Self::Winner { .. }
            | Self::Stage(_) => None,
            Self::Loading { detail: text }
            | Self::Delta { text, .. }
            | Self::Retry { cause: text, .. }
            | Self::Reflection { text, .. }
            | Self::Critique { text, .. }
            | Self::Escalation { model: text }
            | Self::Step(Step::Search(SearchStep { text, .. }))
            | Self::Step(Step::Process(ProcessStep { id: text, .. }))
            | Self::Turn(Turn { text, .. }) => Some(text),
            Self::Step(Step::Agent(step)) => Some(&step.function),
            Self::Candidate(NumberedCandidate { candidate, .. }) => {
                Some(candidate.answer.as_ref().unwrap_or(&candidate.text))
            }
            Self::Verdict { answer, .. } => answer.as_deref(),
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct NumberedCandidate {
    #[serde(flatten)]
    pub candidate: Candidate,
    /// Its number in launch order, from 0.
    pub index: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub text: String,
    /// The model that wrote it.
    #[serde(default)]
    #[schema(value_type = String, required)]
    pub model: Arc<str>,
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

#[derive(Debug, Serialize, ToSchema)]
pub struct Stage {
    /// Its number, from 0.
    pub index: usize,
    /// The models that it asked.
    pub models: Vec<String>,
    /// The support of the stage's own favourite. Null with weights, or when nothing was compared.
    #[schema(required)]
    pub support: Option<f64>,
    /// With weights: the chance of the best answer so far.
    #[schema(required)]
    pub chance: Option<f64>,
    /// Whether the cascade stops here.
    pub accepted: bool,
    /// Why it gave no sample.
    #[schema(required)]
    pub error: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Step {
    Search(SearchStep),
    // Boxed, or every `delta` that waits for a slow listener would be as large as this.
    Agent(Box<AgentStep>),
    Process(ProcessStep),
}

/// A step of reasoning that a tree search proposed.
#[derive(Debug, Serialize, ToSchema)]
pub struct SearchStep {
    /// Its level, from 1.
    pub depth: usize,
    pub text: String,
    /// From 0 to 10; null when it was not scored.
    #[schema(required)]
    pub score: Option<f64>,
    /// Whether the search goes on from it.
    pub kept: bool,
}

/// One call that the model made.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AgentStep {
    /// As `plugin/function`, or as the model wrote it when there is no such tool.
    pub function: String,
    /// As the model wrote them: a string when they were not JSON.
    pub arguments: Value,
    /// What the function returned, unless it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// Why it failed. The model is told, and may try again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A step that a process ran.
#[derive(Debug, Serialize, ToSchema)]
pub struct ProcessStep {
    /// How many steps ran before it.
    pub index: usize,
    pub id: String,
    /// The function that it called.
    pub call: String,
    /// Why an optional step failed.
    #[schema(required)]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Turn {
    /// From 1.
    pub index: usize,
    pub role: Player,
    pub name: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = Role)]
pub enum Player {
    Host,
    Guesser,
}
