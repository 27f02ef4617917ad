//! The log-probabilities of a reply's tokens.
//!
//! They are kept in OpenAI's form, `{"content": [{"token", "logprob", "bytes"}]}`, since a client of
//! the OpenAI front gets them unchanged.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Logprobs(pub(super) Value);

/// What the tokens spell, and how likely each was.
pub struct ScoredText {
    /// A token may end inside a character, so this is in bytes.
    pub bytes: Vec<u8>,
    /// Each token's place in `bytes`, and its log-probability.
    tokens: Vec<(Range<usize>, f64)>,
}

impl Logprobs {
    /// For a reply of which only one figure is known.
    pub fn of_one_token(text: &str, logprob: f64) -> Self {
        Self(json!({"content": [{"token": text, "logprob": logprob}]}))
    }

    /// Adds the tokens of a later piece of a stream.
    pub(super) fn extend(&mut self, more: &Self) {
        let Some(more_tokens) = more.0["content"].as_array() else {
            return;
        };
        match self.0.get_mut("content") {
            Some(Value::Array(tokens)) => tokens.extend_from_slice(more_tokens),
            _ => *self = more.clone(),
        }
    }

    /// None unless every token has its text and its figure.
    pub fn scored_text(&self) -> Option<ScoredText> {
        let mut bytes = Vec::new();
        let mut tokens = Vec::new();
        for token in self.0["content"].as_array()? {
            let start = bytes.len();
            match Vec::<u8>::deserialize(&token["bytes"]) {
                Ok(exact) if !exact.is_empty() => bytes.extend(exact),
                _ => bytes.extend(token["token"].as_str()?.as_bytes()),
            }
            tokens.push((start..bytes.len(), token["logprob"].as_f64()?));
        }
        (!tokens.is_empty()).then_some(ScoredText { bytes, tokens })
    }
}

impl ScoredText {
    pub fn token_count(&self) -> usize {
        self.tokens.len()
    }

    /// The log-probability of the tokens that spell any part of `span`.
    pub fn logprob_of(&self, span: Range<usize>) -> f64 {
        let tokens = self.tokens.iter();
        let inside = tokens.filter(|(token, _)| token.start < span.end && span.start < token.end);
        inside.map(|(_, logprob)| logprob).sum()
    }
}
