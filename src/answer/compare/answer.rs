//! An answer: its value, its unit and direction, and the text that people are shown.

use std::borrow::Cow;

use serde_json::Value as Json;

use super::kind::Kind;
use super::unit::Unit;
use super::value::Value;

/// The directions that a bare number already suggests, which are therefore not shown.
const IMPLIED_DIRECTIONS: [&str; 2] = ["increase", "profit"];

/// A final answer, ready to be compared.
#[derive(Clone, Debug)]
pub struct Answer {
    pub(in crate::answer) canonical: String,
    pub(in crate::answer) value: Value,
    pub(in crate::answer) unit: Option<Unit>,
    /// Which way a number goes, such as the "decrease" of "20% decrease".
    pub(in crate::answer) direction: Option<&'static str>,
}

impl Answer {
    pub(in crate::answer) fn new(canonical: impl Into<String>, value: Value) -> Self {
        Self {
            canonical: canonical.into(),
            value,
            unit: None,
            direction: None,
        }
    }

    /// One or more options, whatever their case and order.
    pub(in crate::answer) fn from_letters(letters: impl IntoIterator<Item = char>) -> Self {
        let mut letters: Vec<String> = letters
            .into_iter()
            .map(|c| c.to_ascii_uppercase().into())
            .collect();
        letters.sort();
        Self::new(letters.join(", "), Value::Choice(letters.concat()))
    }

    /// A JSON value, compared whatever its key order and with `1` equal to `1.0`.
    pub fn from_json(value: &Json) -> Answer {
        let canonical = normalised(value).to_string();
        Self::new(canonical.clone(), Value::Json(canonical))
    }

    /// The answer as people are shown it: `50`, `0.5`, `1/3`, `B`.
    pub fn canonical(&self) -> &str {
        &self.canonical
    }

    /// The canonical text with any unit. Answers that share a key are the [same](Self::same), so a
    /// tally needs to compare only one of them.
    pub fn key(&self) -> Cow<'_, str> {
        match self.unit {
            Some(unit) => format!("{} [{unit}]", self.canonical).into(),
            None => self.canonical.as_str().into(),
        }
    }

    /// Whether it is a few words, as opposed to a number, a formula, a choice or JSON.
    pub fn is_text(&self) -> bool {
        matches!(self.value, Value::Text(_) | Value::YesNo { .. })
    }

    /// Whether two answers count as one in a vote. The relation is reflexive and symmetric, but not
    /// transitive: `25%` is the same as both `25` and `0.25`, and `5` as both `5 km` and `5 miles`.
    pub fn same(&self, other: &Answer) -> bool {
        if !self.agrees_in_unit(other) {
            return false;
        }
        // Beside option B, a lone `b` is that option and not a variable.
        let has_option =
            matches!(self.value, Value::Choice(_)) || matches!(other.value, Value::Choice(_));
        if self.canonical == other.canonical
            || (has_option && self.canonical.eq_ignore_ascii_case(&other.canonical))
        {
            return true;
        }
        self.shown_direction() == other.shown_direction() && self.value.same(&other.value)
    }

    /// Units count only when both answers give one.
    pub(in crate::answer) fn agrees_in_unit(&self, other: &Answer) -> bool {
        match (self.unit, other.unit) {
            (Some(ours), Some(theirs)) => ours.agrees(theirs),
            _ => true,
        }
    }

    /// Gives a direction to a number that has none. Any other answer is returned as it is.
    pub(in crate::answer) fn with_direction(mut self, direction: Option<&'static str>) -> Self {
        if self.direction.is_some() || self.value.kind() != Kind::Number {
            return self;
        }
        self.direction = direction;
        if let Some(name) = self.shown_direction()
            && !self.canonical.contains(name)
        {
            self.canonical = format!("{} {name}", self.canonical);
        }
        self
    }

    fn shown_direction(&self) -> Option<&'static str> {
        self.direction
            .filter(|name| !IMPLIED_DIRECTIONS.contains(name))
    }
}

/// The value with its keys sorted and its whole numbers written as integers.
fn normalised(value: &Json) -> Json {
    match value {
        Json::Array(items) => items.iter().map(normalised).collect(),
        Json::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| *key);
            fields
                .into_iter()
                .map(|(key, value)| (key.clone(), normalised(value)))
                .collect()
        }
        Json::Number(number) if number.is_f64() => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < i64::MAX as f64 => {
                Json::from(float as i64)
            }
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}
