//! Counts the warnings of many runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

const MAX_SHOWN: usize = 5;
/// A warning may quote a reply or a provider, so there can be as many wordings as runs.
const MAX_WORDINGS: usize = 1000;

#[derive(Clone, Debug, Serialize)]
pub struct Warning {
    pub text: String,
    pub runs: usize,
}

/// Adds up the warnings that differ only in their numbers, and keeps the first as an example.
#[derive(Default)]
pub struct Warnings(BTreeMap<String, Warning>);

impl Warnings {
    pub fn add(&mut self, text: &str, runs: usize) {
        let wording = text.replace(|letter: char| letter.is_ascii_digit(), "");
        if let Some(known) = self.0.get_mut(&wording) {
            known.runs += runs;
        } else if self.0.len() < MAX_WORDINGS {
            let text = text.into();
            self.0.insert(wording, Warning { text, runs });
        }
    }

    pub fn most_frequent(&self) -> Vec<Warning> {
        let mut all: Vec<&Warning> = self.0.values().collect();
        all.sort_by_key(|warning| Reverse(warning.runs));
        all.into_iter().take(MAX_SHOWN).cloned().collect()
    }

    /// For a terminal.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let line =
            |it: Warning| format!("Warning in {} of the runs, such as: {}", it.runs, it.text);
        self.most_frequent().into_iter().map(line)
    }
}
