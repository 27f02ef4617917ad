//! A question: what strategies may see and, kept apart from that, what grades their replies.

use serde_json::Value;

use super::sample::Sample;
use crate::answer::{Expected, Kind};

pub struct Question {
    /// Its position among the file's questions, from 1.
    pub number: usize,
    pub line: usize,
    pub id: Option<String>,
    pub text: String,
    /// As the file or the command line gives it. A kind that was inferred from the gold answer
    /// would tell strategies something about that answer.
    pub kind: Kind,
    /// The verifiers that strategies are given.
    pub shown_verifiers: Vec<Value>,
    pub answer_key: AnswerKey,
    /// The recorded samples in launch order, with None where a call failed.
    pub samples: Vec<Option<Sample>>,
}

/// A reply is right when it gives `expected`, if there is one, and passes both lists of verifiers.
pub struct AnswerKey {
    pub gold: Option<String>,
    /// The parsed gold answer. It is None where the gold answer is only one solution among many.
    pub expected: Option<Expected>,
    pub verifiers: Vec<Value>,
    pub hidden_verifiers: Vec<Value>,
}

impl Question {
    /// Whether strategies are given everything that will grade them.
    pub fn shows_whole_key(&self) -> bool {
        self.answer_key.expected.is_none()
            && self.shown_verifiers.len() == self.answer_key.all_verifiers().len()
    }
}

impl AnswerKey {
    pub fn all_verifiers(&self) -> Vec<&Value> {
        self.verifiers
            .iter()
            .chain(&self.hidden_verifiers)
            .collect()
    }
}
