//! What a reply stands for.

use std::borrow::Cow;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use serde_json::Value;

use super::object::Object;
use super::text::collapse_spacing;
use crate::answer::Answer;

#[derive(Clone, Debug, Default)]
pub struct Ballot {
    /// None for a reply in text.
    pub action: Option<Box<Action>>,
    /// What the text says, or what the tools are given.
    pub content: Content,
}

/// The tool calls of one reply.
#[derive(Clone, Debug)]
pub struct Action {
    /// The tools' names, sorted, since parallel calls are the same action in any order.
    pub tools: Vec<String>,
    /// The calls with their arguments, in canonical form.
    pub(super) calls: String,
}

#[derive(Clone, Debug, Default)]
pub enum Content {
    /// A final answer that is compared by value, such as a number, a formula or a choice.
    Value(Answer),
    /// A short reply whose answer is a few words, which another reply may put differently.
    Words(Answer),
    /// A label, one field of a reply's JSON, or what a webhook says that the reply does.
    Exact(Form),
    Object(Arc<Object>),
    /// A program or a query.
    Code(Form),
    /// A sentence or two in which no final answer stands out.
    Sentence(Form),
    /// Longer text without a final answer.
    Essay,
    /// The reply refuses, or says that it cannot tell.
    Refusal,
    /// The reply was cut off, or does not hold the kind of answer that was asked for.
    #[default]
    Nothing,
}

/// A text, and the key that it shares with the texts that count as the same.
#[derive(Clone, Debug)]
pub struct Form {
    pub shown: String,
    pub key: String,
}

impl Ballot {
    /// An answer that a verifier worked out, such as the rows that a query returns.
    pub fn reported(answer: &Value) -> Self {
        let shown = match answer {
            Value::String(text) => text.clone(),
            other => Answer::from_json(other).canonical().into(),
        };
        let key = collapse_spacing(&shown);
        Content::Exact(Form { shown, key }).into()
    }

    /// The final answer in canonical form. Code and free text have none.
    pub fn answer(&self) -> Option<&str> {
        match (&self.action, &self.content) {
            (Some(action), Content::Object(_)) => Some(&action.calls),
            _ => self.content.answer(),
        }
    }

    /// How a vote for it is shown: as its answer, or else as its code or its sentence.
    pub fn shown(&self) -> &str {
        match &self.content {
            Content::Code(form) | Content::Sentence(form) => &form.shown,
            _ => self.answer().unwrap_or_default(),
        }
    }

    /// The answer with its unit, which is all that may tell it from another.
    pub fn shown_with_unit(&self) -> Cow<'_, str> {
        match &self.content {
            Content::Value(answer) => answer.key(),
            _ => self.shown().into(),
        }
    }

    /// Empty for a reply in text.
    pub fn tools(&self) -> &[String] {
        self.action.as_ref().map_or(&[], |action| &action.tools)
    }
}

impl Content {
    /// A hash that tells apart the spellings of a field or an object that vote together.
    pub fn spelling(&self) -> Option<u64> {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        match self {
            Self::Exact(form) => Some(hasher.hash_one(&form.shown)),
            Self::Object(object) => Some(hasher.hash_one(object.spelling())),
            _ => None,
        }
    }

    pub fn answer(&self) -> Option<&str> {
        match self {
            Self::Value(answer) | Self::Words(answer) => Some(answer.canonical()),
            Self::Exact(form) => Some(&form.shown),
            Self::Object(object) => Some(&object.canonical),
            Self::Code(_) | Self::Sentence(_) | Self::Essay | Self::Refusal | Self::Nothing => None,
        }
    }
}

impl From<Content> for Ballot {
    fn from(content: Content) -> Self {
        Self {
            action: None,
            content,
        }
    }
}
