//! Finds the final answer in a reply and compares answers by value.
//!
//! The module is pure, and its work is linear in the reply or capped. A false "equal" is worse than a missed one, so
//! what cannot be evaluated safely is compared as written, and what is ambiguous is not read at all.

mod arithmetic;
mod aside;
mod choice;
mod date;
mod expression;
mod function;
mod json;
mod literal;
mod locate;
mod mention;
mod notation;
mod phrase;
mod prose;
mod qualifier;
mod reasoning;
mod scalar;
mod sentence;
mod structure;
mod unit;
mod unmarked;
mod value;
mod verdict;

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod wording_tests;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use arithmetic::Arithmetic;
pub use json::json_in;
pub use reasoning::visible;
use value::Value;

const MAX_PATTERN_BYTES: usize = 1000;
const MAX_COMPILED_PATTERN_BYTES: usize = 1 << 20;
/// Listing a regex's matches is quadratic at worst, so a caller's pattern sees only the end of a reply.
const PATTERN_WINDOW_BYTES: usize = 8 << 10;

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

/// Reads the final answer out of replies.
#[derive(Clone, Debug)]
pub struct Reader {
    kind: Kind,
    pattern: Option<Regex>,
}

impl Reader {
    /// With a `pattern`, the answer is the one group of its last match.
    pub fn new(kind: Kind, pattern: Option<&str>) -> Result<Self, String> {
        Ok(Self {
            kind,
            pattern: pattern.map(compile).transpose()?,
        })
    }

    /// `None` when the reply has no comparable final answer.
    pub fn read(&self, reply: &str) -> Option<Answer> {
        self.read_as(self.kind, reply)
    }

    fn read_as(&self, kind: Kind, reply: &str) -> Option<Answer> {
        let reply = visible(reply);
        let Some(pattern) = &self.pattern else {
            return locate::final_answer(reply, kind);
        };
        let mut window = reply.ceil_char_boundary(reply.len().saturating_sub(PATTERN_WINDOW_BYTES));
        if window > 0 {
            // Starting inside a word could turn the tail of a number into an answer.
            window += reply[window..].find(char::is_whitespace)?;
        }
        let group = pattern
            .captures_iter(&reply[window..])
            .last()?
            .get(1)?
            .as_str();
        phrase::isolated(group, kind)
    }
}

fn compile(pattern: &str) -> Result<Regex, String> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(format!(
            "the pattern is longer than {MAX_PATTERN_BYTES} bytes; shorten it"
        ));
    }
    let regex = RegexBuilder::new(pattern)
        .size_limit(MAX_COMPILED_PATTERN_BYTES)
        .build()
        .map_err(|error| format!("the pattern is not a usable regex: {error}"))?;
    match regex.captures_len() - 1 {
        1 => Ok(regex),
        groups => Err(format!(
            "the pattern needs exactly one group around the answer, not {groups}; others can be (?:...)"
        )),
    }
}

/// A final answer, ready to be compared.
#[derive(Clone, Debug)]
pub struct Answer {
    canonical: String,
    value: Value,
    unit: Option<unit::Unit>,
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

    /// A number with its direction, as in "20% decrease".
    fn directed(mut self, direction: Option<&'static str>) -> Self {
        if self.direction.is_none() && self.value.kind() == Kind::Number {
            self.direction = direction;
            if let Some(name) = self
                .shown_direction()
                .filter(|name| !self.canonical.contains(name))
            {
                self.canonical = format!("{} {name}", self.canonical);
            }
        }
        self
    }

    fn shown_direction(&self) -> Option<&'static str> {
        self.direction
            .filter(|name| !qualifier::RISES.contains(name))
    }

    /// The answer as people are shown it: `50`, `0.5`, `1/3`, `B`.
    pub fn canonical(&self) -> &str {
        &self.canonical
    }

    /// Whether it is a few words, as opposed to a number, a formula, a choice or JSON.
    pub fn is_text(&self) -> bool {
        matches!(self.value, Value::Text(_) | Value::Verdict { .. })
    }

    /// Whether two answers count as one in a vote. Reflexive and symmetric, but not transitive: `25%` is the same as
    /// both `25` and `0.25`.
    pub fn same(&self, other: &Answer) -> bool {
        self.canonical == other.canonical
            || self.shown_direction() == other.shown_direction() && self.value.same(&other.value)
    }

    /// A JSON value, compared whatever its key order and with `1` equal to `1.0`.
    pub fn from_json(value: &serde_json::Value) -> Answer {
        let canonical = json::by_value(value).to_string();
        Self::new(canonical.clone(), Value::Json(canonical))
    }
}

/// A known right answer.
#[derive(Clone, Debug)]
pub struct Expected {
    answer: Answer,
    kind: Kind,
}

impl Expected {
    /// The error never quotes `expected`, which must not leak.
    pub fn new(expected: &str, kind: Kind) -> Result<Self, String> {
        let answer = phrase::isolated(expected, kind).ok_or_else(|| {
            let wanted = match kind {
                Kind::Number => "one number, such as 50, 0.5 or 1/3",
                Kind::Choice => "one option letter, such as B",
                Kind::Json => "valid JSON",
                Kind::Auto | Kind::Math | Kind::Text => "a number, a formula or a short text",
            };
            format!("the expected answer cannot be read as {wanted}; correct it or choose another answer kind")
        })?;
        let kind = if kind == Kind::Auto {
            answer.value.kind()
        } else {
            kind
        };
        Ok(Self { answer, kind })
    }

    /// Whether the reply's final answer is this one, and what was read. A reader of [`Kind::Auto`] that finds nothing,
    /// or another sort of answer, reads again for the sort that is expected.
    pub fn check(&self, reader: &Reader, reply: &str) -> (bool, Option<Answer>) {
        let mut found = reader.read(reply);
        let settled = |answer: &Answer| answer.value.kind() == self.kind || self.matches(answer);
        if reader.kind == Kind::Auto && !found.as_ref().is_some_and(settled) {
            found = reader.read_as(self.kind, reply).or(found);
        }
        let is_verdict = |answer: &Answer| matches!(answer.value, Value::Verdict { .. });
        if !is_verdict(&self.answer)
            && found
                .as_ref()
                .is_some_and(|answer| is_verdict(answer) && !self.matches(answer))
            && let Some((_, rest)) = verdict::split(visible(reply))
        {
            // "Yes, the capital is Paris" also gives Paris.
            found = reader.read_as(self.kind, rest).or(found);
        }
        (
            found.as_ref().is_some_and(|answer| self.matches(answer)),
            found,
        )
    }

    /// A unit, a direction or a variable's name must agree when both sides give one.
    fn matches(&self, answer: &Answer) -> bool {
        let units_agree = self
            .answer
            .unit
            .zip(answer.unit)
            .is_none_or(|(ours, theirs)| ours.agrees(theirs));
        let directions_agree = self
            .answer
            .direction
            .zip(answer.direction)
            .is_none_or(|(ours, theirs)| ours == theirs);
        let both_named = matches!(
            (&self.answer.value, &answer.value),
            (Value::Named { .. }, Value::Named { .. })
        );
        let written_alike = !both_named && self.answer.canonical == answer.canonical;
        units_agree && directions_agree && (written_alike || self.answer.value.same(&answer.value))
    }
}
