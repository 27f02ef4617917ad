//! Compares a reply's final answer with a question's gold answers, as a whole and field by field.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::question::AnswerKey;
use crate::answer::Answer;
use crate::ballot::{BallotReader, Gold, Reading};

#[derive(Default)]
pub struct Comparison {
    pub is_match: bool,
    /// What the reply was read as.
    pub answer: Option<String>,
    /// The right label, where there are labels.
    pub gold_label: Option<String>,
    /// Each value of a gold answer that is JSON, by its pointer, and whether the reply has it.
    pub fields: Vec<(String, bool)>,
    /// Whether the reply has values that such a gold answer lacks.
    pub has_extra_fields: bool,
}

/// `reader` is the strategy's own. A key with no answer to compare matches any reply.
pub fn compare(key: &AnswerKey, reader: &BallotReader, reply: &str) -> Comparison {
    let mut comparisons = Vec::new();
    for (text, as_loaded) in key.gold.iter().zip(&key.expected) {
        // A strategy's own kind of answer may not suit every question of the file.
        let own = Gold::new(text, reader).ok();
        let gold = own.as_ref().unwrap_or(as_loaded);
        let grade = gold.grade(reply);
        let mut comparison = Comparison {
            is_match: grade.is_right,
            answer: grade.found.answer().map(Into::into),
            gold_label: gold.label().map(Into::into),
            ..Comparison::default()
        };
        comparison.compare_fields(text, reader, reply);
        if comparison.is_match {
            return comparison;
        }
        comparisons.push(comparison);
    }
    match comparisons.into_iter().next() {
        Some(mut first) => {
            first.is_match = reader.labels().is_none() && gives_option_text(key, &first, reply);
            first
        }
        None => Comparison {
            is_match: true,
            ..Comparison::default()
        },
    }
}

/// A reply may name the right option by its words. One that gives a letter is held to that letter,
/// whatever else it mentions.
fn gives_option_text(key: &AnswerKey, by_letter: &Comparison, reply: &str) -> bool {
    let Some(text) = &key.option_text else {
        return false;
    };
    if by_letter.answer.as_deref().is_some_and(is_letters) {
        return false;
    }
    let gold = Reading::default()
        .reader()
        .and_then(|it| Gold::new(text, &it));
    gold.is_ok_and(|gold| gold.grade(reply).is_right)
}

/// Matches `B` and `B, D`.
fn is_letters(answer: &str) -> bool {
    let mut items = answer.split(", ");
    items.all(|item| matches!(item.as_bytes(), [b'A'..=b'Z']))
}

impl Comparison {
    fn compare_fields(&mut self, gold: &str, reader: &BallotReader, reply: &str) {
        let Some(expected) = gold_leaves(gold, reader) else {
            return;
        };
        let given = reader.graded_leaves(reply).unwrap_or_default();
        let mut given: HashMap<String, Value> = given.into_iter().collect();
        for (pointer, value) in expected {
            let is_same = given
                .remove(&pointer)
                .is_some_and(|it| Answer::from_json(&it).same(&Answer::from_json(&value)));
            self.fields.push((pointer, is_same || self.is_match));
        }
        self.has_extra_fields = !given.is_empty() && !self.is_match;
    }
}

/// None unless what is graded is a JSON object, or a list of them.
fn gold_leaves(gold: &str, reader: &BallotReader) -> Option<Vec<(String, Value)>> {
    let mut document: Value = serde_json::from_str(gold).ok()?;
    let path = reader.answer_path().unwrap_or_default();
    if document.pointer(path).is_none() {
        // The gold answer is the field's value alone, so it is put where a reply has it.
        for name in path.rsplit('/').take(path.matches('/').count()) {
            document = json!({ name.replace("~1", "/").replace("~0", "~"): document });
        }
    }
    let graded = document.pointer(path)?;
    let has_fields = graded.is_object() || graded[0].is_object();
    has_fields.then(|| reader.graded_leaves(&document.to_string()))?
}
