//! Finds the final answer in a reply and compares answers by value.
//!
//! The module is pure, and its work is linear in the length of the reply, or capped. Calling two
//! different answers equal is worse than missing that two are equal. So what cannot be evaluated
//! safely is compared as written, and what is ambiguous is not read at all.
//!
//! A [`Reader`] drops the model's `reasoning`, then `locate` finds the phrase that holds the
//! answer, and `phrase` parses it into a `value`, which is what gets compared.

mod announcement;
mod arithmetic;
mod aside;
mod choice;
mod complex;
mod conclusion;
mod date;
mod doubt;
mod expected;
mod expression;
mod function;
mod json;
mod literal;
mod locate;
mod mark;
mod markup;
mod math;
mod mention;
mod notation;
mod phrase;
mod prose;
mod qualifier;
mod reader;
mod reasoning;
mod role;
mod scalar;
mod sentence;
mod short_text;
mod statement;
mod structure;
mod supposition;
mod unit;
mod unmarked;
mod value;
mod yes_no;

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod wording_tests;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use arithmetic::Arithmetic;
pub use expected::Expected;
pub use json::json_in;
pub use reader::Reader;
pub use reasoning::visible;
use value::Value;

/// What sort of final answer to look for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Whatever the reply gives as its final answer; free text has none.
    #[default]
    Auto,
    /// One number, with or without a unit.
    Number,
    /// A number, expression, equation, tuple, interval, set or matrix, in LaTeX or plain text.
    Math,
    /// The letter of a multiple-choice option.
    Choice,
    /// A short text, whatever its case and spacing.
    Text,
    /// A JSON value, whatever its key order and spacing.
    Json,
}

/// A final answer, ready to be compared.
#[derive(Clone, Debug)]
pub struct Answer {
    canonical: String,
    value: Value,
    unit: Option<unit::Unit>,
    /// Which way a number goes, such as the "decrease" of "20% decrease".
    direction: Option<&'static str>,
}

impl Answer {
    fn new(canonical: impl Into<String>, value: Value) -> Self {
        Self {
            canonical: canonical.into(),
            value,
            unit: None,
            direction: None,
        }
    }

    /// A JSON value, compared whatever its key order and with `1` equal to `1.0`.
    pub fn from_json(value: &serde_json::Value) -> Answer {
        let canonical = json::normalised(value).to_string();
        Self::new(canonical.clone(), Value::Json(canonical))
    }

    /// The answer as people are shown it: `50`, `0.5`, `1/3`, `B`.
    pub fn canonical(&self) -> &str {
        &self.canonical
    }

    /// Whether it is a few words, as opposed to a number, a formula, a choice or JSON.
    pub fn is_text(&self) -> bool {
        matches!(self.value, Value::Text(_) | Value::YesNo { .. })
    }

    /// Whether two answers count as one in a vote. The relation is reflexive and symmetric, but not
    /// transitive: `25%` is the same as both `25` and `0.25`.
    pub fn same(&self, other: &Answer) -> bool {
        if self.canonical == other.canonical {
            return true;
        }
        self.shown_direction() == other.shown_direction() && self.value.same(&other.value)
    }

    /// Gives a direction to a number that has none. Any other answer is returned as it is.
    fn with_direction(mut self, direction: Option<&'static str>) -> Self {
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
            .filter(|name| !qualifier::IMPLIED_DIRECTIONS.contains(name))
    }
}
