//! What a strategy or a process gave for a question.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::contender::Contender;
use super::file::cell_text;
use crate::answer::Kind;
use crate::llm::Completion;
use crate::run::{Error, Result};
use crate::strategy::{Stop, read};

/// The part of a strategy's outcome that the commands use.
#[derive(Deserialize)]
pub struct Reply {
    pub text: String,
    pub answer: Option<String>,
    pub stop: Stop,
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub assurance: Assurance,
}

/// How far a reply can be trusted. A process that ends in plain text says nothing of this.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Assurance {
    pub cut_off: bool,
    pub refused: bool,
    pub declined: bool,
    pub verified: Option<bool>,
    pub unchecked: bool,
    pub agreement: Option<f64>,
    pub support: Option<f64>,
    pub chance: Option<f64>,
    pub needs_review: bool,
}

impl Assurance {
    /// Its `chance` or, without one, its `support`.
    pub fn certainty(&self) -> Option<f64> {
        self.chance.or(self.support)
    }

    /// Whether it needs review at any `review_below`.
    pub fn is_always_reviewed(&self) -> bool {
        self.declined || self.unchecked || self.verified == Some(false)
    }
}

#[derive(Deserialize)]
struct ProcessOutput {
    result: Value,
    stop: Stop,
    warnings: Vec<String>,
}

impl Reply {
    /// A process's result is either some strategy's outcome, or else the reply itself.
    pub async fn new(output: &RawValue, contender: &Contender, kind: Kind) -> Result<Self> {
        if contender.plan.is_some() {
            return serde_json::from_str(output.get()).map_err(Error::internal);
        }
        let ProcessOutput {
            result,
            stop,
            warnings,
        } = serde_json::from_str(output.get()).map_err(Error::internal)?;
        if let Ok(outcome) = Self::deserialize(&result) {
            return Ok(Self {
                stop,
                warnings,
                ..outcome
            });
        }
        let reply = Completion {
            text: cell_text(&result).into(),
            ..Completion::default()
        };
        let ballot = read(contender.reader(kind), &reply).await?;
        Ok(Self {
            text: reply.text,
            answer: ballot.answer().map(Into::into),
            stop,
            warnings,
            assurance: Assurance::default(),
        })
    }
}
