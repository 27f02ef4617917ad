//! A question: what strategies may see and, kept apart from that, what grades their replies.

use serde::Serialize;
use serde_json::Value;

use super::sample::Slot;
use crate::answer::Kind;
use crate::ballot::Gold;
use crate::llm::Message;

/// The fields in which a record keeps [`AnswerKey::option_text`] and [`AnswerKey::rule`].
pub const OPTION_FIELD: &str = "gold_option";
pub const RULE_FIELD: &str = "gold_rule";

pub struct Question {
    /// Its position among the file's questions, from 1.
    pub number: usize,
    pub line: usize,
    pub id: Option<String>,
    pub prompt: Prompt,
    /// The prompt as people and judges read it.
    pub text: String,
    /// As the file or the command line gives it. A kind that was inferred from the gold answer
    /// would tell strategies something about that answer.
    pub kind: Kind,
    /// The verifiers that strategies are given.
    pub shown_verifiers: Vec<Value>,
    pub answer_key: AnswerKey,
    /// The recorded samples.
    pub samples: Vec<Slot>,
}

/// What the model is sent.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Prompt {
    Text(String),
    Chat(Vec<Message>),
}

/// A reply is right when it gives one of the `expected` answers, if there are any, and passes both
/// lists of verifiers.
#[derive(Default)]
pub struct AnswerKey {
    /// Each of these answers is right.
    pub gold: Vec<String>,
    /// The parsed gold answers. It is empty where the gold answer is only one solution among many.
    pub expected: Vec<Gold>,
    /// The words of the right option, where the gold answer is its letter.
    pub option_text: Option<String>,
    /// The gold cell as it was written, where it was a rule and became hidden verifiers.
    pub rule: Option<String>,
    pub verifiers: Vec<Value>,
    pub hidden_verifiers: Vec<Value>,
}

impl Question {
    /// Whether strategies are given everything that will grade them.
    pub fn shows_whole_key(&self) -> bool {
        self.answer_key.expected.is_empty()
            && self.shown_verifiers.len() == self.answer_key.all_verifiers().len()
    }
}

impl Prompt {
    /// The argument of a strategy that takes it.
    pub fn argument_name(&self) -> &'static str {
        match self {
            Self::Text(_) => "prompt",
            Self::Chat(_) => "messages",
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Chat(messages) => transcript(messages),
        }
    }

    /// The text of each message that is no instruction.
    pub fn turns(&self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text.clone()],
            Self::Chat(messages) => {
                let turns = messages.iter().filter(|message| !message.is_instruction());
                turns.map(|message| message.text().into()).collect()
            }
        }
    }
}

pub fn transcript(messages: &[Message]) -> String {
    let lines: Vec<String> = messages
        .iter()
        .map(|message| format!("{}: {}", <&str>::from(&message.role), message.text()))
        .collect();
    lines.join("\n")
}

impl AnswerKey {
    /// Whether it has nothing to grade with.
    pub fn is_empty(&self) -> bool {
        self.gold.is_empty() && self.all_verifiers().is_empty()
    }

    pub fn all_verifiers(&self) -> Vec<&Value> {
        self.verifiers
            .iter()
            .chain(&self.hidden_verifiers)
            .collect()
    }

    /// Beside these verifiers, the gold answer is only an example, and replies need not match it.
    pub fn accepts_many_solutions(&self) -> bool {
        let mut verifiers = self.all_verifiers().into_iter();
        verifiers.any(|verifier| verifier["type"] == "tests" || verifier["type"] == "expression")
    }

    /// The gold answer as people are shown it.
    pub fn shown_gold(&self) -> Option<String> {
        if self.gold.is_empty() {
            return self.rule.clone();
        }
        let answers = self.gold.join(" or ");
        Some(match &self.option_text {
            Some(text) => format!("{answers} ({text})"),
            None => answers,
        })
    }
}
