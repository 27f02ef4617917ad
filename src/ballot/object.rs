//! A JSON object as a list of leaves, each ready to be compared with the same field of another.

use serde_json::Value;

use super::pointer::{IgnoredFields, leaves};
use super::{code, text};
use crate::answer::Answer;

/// A string of more words than this is prose, which two samples never word alike.
const MAX_VALUE_WORDS: usize = 12;

#[derive(Debug)]
pub struct Object {
    pub(super) canonical: String,
    pub leaves: Vec<Leaf>,
}

#[derive(Debug)]
pub struct Leaf {
    pub pointer: String,
    pub value: Value,
    /// Shared by the values that count as the same.
    pub key: String,
    pub is_prose: bool,
    pub is_ignored: bool,
}

impl Object {
    /// `root` is where `value` stands in its reply's JSON.
    pub(super) fn new(value: &Value, root: &str, ignored: &IgnoredFields) -> Self {
        let leaves = leaves(value, root).into_iter().map(|(pointer, leaf)| Leaf {
            key: key_of(leaf),
            is_prose: leaf.as_str().is_some_and(is_prose),
            is_ignored: ignored.contains(&pointer, leaf),
            value: leaf.clone(),
            pointer,
        });
        Self {
            canonical: Answer::from_json(value).canonical().into(),
            leaves: leaves.collect(),
        }
    }

    /// Several objects as the items of one list.
    pub(super) fn list_of(items: Vec<Self>) -> Self {
        let canonical: Vec<&str> = items.iter().map(|item| &*item.canonical).collect();
        let canonical = format!("[{}]", canonical.join(","));
        let mut leaves = Vec::new();
        for (index, item) in items.into_iter().enumerate() {
            leaves.extend(item.leaves.into_iter().map(|leaf| Leaf {
                pointer: format!("/{index}{}", leaf.pointer),
                ..leaf
            }));
        }
        Self { canonical, leaves }
    }

    /// Puts objects in an order that their spelling, key order and prose do not change.
    pub(super) fn sort_key(&self) -> Vec<(String, String)> {
        let mut values: Vec<_> = self
            .counted_leaves()
            .map(|leaf| (leaf.pointer.clone(), leaf.key.clone()))
            .collect();
        values.sort();
        values
    }

    /// The strings that count, as written, in an order that the order of keys does not change.
    pub(super) fn spelling(&self) -> Vec<(&str, &str)> {
        let mut strings: Vec<_> = self
            .counted_leaves()
            .filter_map(|leaf| Some((leaf.pointer.as_str(), leaf.value.as_str()?)))
            .collect();
        strings.sort_unstable();
        strings
    }

    fn counted_leaves(&self) -> impl Iterator<Item = &Leaf> {
        self.leaves
            .iter()
            .filter(|leaf| !leaf.is_ignored && !leaf.is_prose)
    }

    /// Whether its strings come to no more than a sentence or two.
    pub fn is_short_text(&self) -> bool {
        let leaves = self.leaves.iter().filter(|leaf| !leaf.is_ignored);
        let strings: Vec<&str> = leaves.filter_map(|leaf| leaf.value.as_str()).collect();
        text::is_short(&strings.join(" "))
    }
}

/// A string's key opens with a quote, so that `"1"` is not `1`.
pub(super) fn key_of(leaf: &Value) -> String {
    match leaf {
        Value::String(text) => format!("\"{}", code::compacted(text::folded(text))),
        other => Answer::from_json(other).canonical().into(),
    }
}

fn is_prose(text: &str) -> bool {
    text.split_whitespace().nth(MAX_VALUE_WORDS).is_some() && !code::is_code(text)
}
