//! Words that each stand for something, such as a number or a unit.

use std::collections::HashMap;

use serde::Deserialize;

use super::words::entries;

/// Written in the table as `meaning: word, word | meaning: word`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Meanings(HashMap<Box<str>, Box<str>>);

impl TryFrom<String> for Meanings {
    type Error = String;

    fn try_from(row: String) -> Result<Self, String> {
        let mut meanings = HashMap::new();
        for entry in entries(&row) {
            let Some((meaning, words)) = entry.split_once(": ") else {
                return Err(format!("`{entry}` must be like `meaning: word, word`"));
            };
            meanings.extend(words.split(", ").map(|word| (word.into(), meaning.into())));
        }
        Ok(Self(meanings))
    }
}

impl Meanings {
    /// What a word stands for. Its case counts.
    pub fn of(&self, word: &str) -> Option<&str> {
        self.0.get(word).map(|meaning| &**meaning)
    }

    /// The whole number that a word stands for.
    pub fn number(&self, word: &str) -> Option<u64> {
        self.of(word)?.parse().ok()
    }
}
