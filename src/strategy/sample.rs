//! A reply that has been read and verified, and how such replies rank.

use serde_json::Value;

use crate::ballot::{Ballot, Content};
use crate::llm::{Completion, ToolCall};
use crate::run::event::Candidate;
use crate::verify::Verdict;

#[derive(Clone, Debug)]
pub struct Sample {
    pub completion: Completion,
    pub ballot: Ballot,
    /// None without verifiers, or when one could not do its work.
    pub verdict: Option<Verdict>,
    /// What a critic said of it.
    pub critique: Option<String>,
    /// Its number in events. None for a reply that no event announced.
    pub index: Option<usize>,
}

/// How good a sample is by its verifiers. Fields compare in this order, and higher is better.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) struct Rank {
    pub has_passed: bool,
    /// A sample that could not be checked may be right, unlike one that failed.
    is_unchecked: bool,
    score: f64,
    pub is_whole: bool,
}

impl Sample {
    /// A sample that has been neither read nor verified.
    pub fn unread(completion: Completion) -> Self {
        Self {
            completion,
            ballot: Ballot::default(),
            verdict: None,
            critique: None,
            index: None,
        }
    }

    pub fn has_passed(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.passed)
    }

    /// Whether its verifiers could rank no sample higher.
    pub(super) fn has_top_marks(&self) -> bool {
        let verdict = self.verdict.as_ref();
        verdict.is_some_and(|verdict| verdict.passed && verdict.score >= 1.0)
    }

    /// Why it failed its verifiers, if it did.
    pub fn failure(&self) -> Option<&str> {
        let verdict = self.verdict.as_ref().filter(|verdict| !verdict.passed)?;
        Some(&verdict.feedback)
    }

    pub fn is_cut_off(&self) -> bool {
        self.completion.is_cut_off()
    }

    pub fn declines(&self) -> bool {
        matches!(self.ballot.content, Content::Refusal)
    }

    pub fn canonical_answer(&self) -> Option<String> {
        self.ballot.answer().map(String::from)
    }

    /// The reply as text alone, to quote to a model. Reasoning is left out, and tool calls are
    /// written out, since a real one would have to be followed by its result.
    pub fn as_text(&self) -> String {
        let mut text = self.completion.visible_text().to_owned();
        for call in &self.completion.tool_calls {
            text += &format!("\nTool call: {}", call.by_value());
        }
        text
    }

    /// What verifiers see of a reply that calls tools: one call, or a list of several.
    pub(super) fn tool_calls_as_json(&self) -> Option<String> {
        let json: Value = match self.completion.tool_calls.as_slice() {
            [] => return None,
            [only] => only.by_value(),
            several => several.iter().map(ToolCall::by_value).collect(),
        };
        Some(json.to_string())
    }

    pub(super) fn rank(&self) -> Rank {
        Rank {
            has_passed: self.has_passed(),
            is_unchecked: self.verdict.is_none(),
            score: self.verdict.as_ref().map_or(0.0, |verdict| verdict.score),
            is_whole: !self.is_cut_off(),
        }
    }
}

/// The index of the best sample by the verifiers. Among equals it is the latest, which had the most
/// feedback to go on.
pub fn latest_best(samples: &[Sample]) -> usize {
    let mut best = 0;
    for (index, sample) in samples.iter().enumerate() {
        if sample.rank() >= samples[best].rank() {
            best = index;
        }
    }
    best
}

impl From<Sample> for Candidate {
    fn from(sample: Sample) -> Self {
        let failure = sample
            .failure()
            .filter(|feedback| !feedback.is_empty())
            .map(String::from);
        Self {
            answer: sample.canonical_answer(),
            passed: sample.verdict.as_ref().map(|verdict| verdict.passed),
            score: sample.verdict.as_ref().map(|verdict| verdict.score),
            feedback: sample.critique.or(failure),
            text: sample.completion.text,
            model: sample.completion.model,
        }
    }
}
