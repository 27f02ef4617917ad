//! Builds the JSON value that has each field's majority.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::object::key_of;

/// A field or an item is kept when most of the values have it. Every tie goes to the first value,
/// and `values` must not be empty.
pub fn merge(values: &[&Value]) -> Value {
    let shapes: Vec<&str> = values.iter().map(|value| shape_of(value)).collect();
    let shape = shapes[most_frequent(&shapes)];
    let alike = values.iter().filter(|value| shape_of(value) == shape);
    let alike: Vec<&Value> = alike.copied().collect();
    match alike[0] {
        Value::Object(_) => merge_fields(&alike).into(),
        Value::Array(_) => (0..).map_while(|i| merge_child(&alike, i)).collect(),
        _ => {
            let keys: Vec<String> = alike.iter().map(|value| key_of(value)).collect();
            let winning_key = &keys[most_frequent(&keys)];
            let winners = alike
                .iter()
                .zip(&keys)
                .filter(|(_, key)| *key == winning_key);
            let winners: Vec<&Value> = winners.map(|(value, _)| *value).collect();
            let spellings: Vec<&str> = winners
                .iter()
                .map(|value| value.as_str().unwrap_or_default())
                .collect();
            winners[most_frequent(&spellings)].clone()
        }
    }
}

fn shape_of(value: &Value) -> &'static str {
    match value {
        Value::Object(_) => "object",
        Value::Array(_) => "list",
        _ => "scalar",
    }
}

fn merge_fields(objects: &[&Value]) -> Map<String, Value> {
    let mut seen = HashSet::new();
    let names = objects
        .iter()
        .filter_map(|object| object.as_object())
        .flat_map(Map::keys);
    names
        .filter(|name| seen.insert(*name))
        .filter_map(|name| Some((name.clone(), merge_child(objects, name)?)))
        .collect()
}

/// None when most of the `parents` have nothing at `place`.
fn merge_child(parents: &[&Value], place: impl serde_json::value::Index) -> Option<Value> {
    let children: Vec<&Value> = parents
        .iter()
        .filter_map(|parent| parent.get(&place))
        .collect();
    let tie_break = usize::from(parents[0].get(&place).is_some());
    (2 * children.len() + tie_break > parents.len()).then(|| merge(&children))
}

/// The index of the first among the most frequent keys.
fn most_frequent(keys: &[impl AsRef<str>]) -> usize {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for key in keys {
        *counts.entry(key.as_ref()).or_default() += 1;
    }
    (0..keys.len())
        .min_by_key(|&index| Reverse(counts[keys[index].as_ref()]))
        .unwrap_or_default()
}
