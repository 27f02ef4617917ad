//! Turns a phrase that is an answer, and nothing else, into a value.

use super::choice::{self, Expecting};
use super::literal::{Comma, is_all_digits};
use super::{date, json, math, short_text};
use crate::answer::compare::value::Value;
use crate::answer::compare::{Answer, Kind};
use crate::answer::text::markup::strip_markup;

/// In a mathematical answer `3,5` is a list of two numbers. Elsewhere it is a French decimal.
pub fn comma_for(kind: Kind) -> Comma {
    if kind == Kind::Math {
        Comma::Group
    } else {
        Comma::GroupOrDecimal
    }
}

/// Reads an option, a formula, a date or a JSON document that takes up the whole text.
pub fn read_structured(text: &str, comma: Comma) -> Option<Answer> {
    read_option(text)
        .or_else(|| math::read(text, comma))
        .or_else(|| read_date(text))
        .or_else(|| read_document(text))
}

fn read_option(text: &str) -> Option<Answer> {
    if text.starts_with(|c: char| c.is_ascii_digit()) || text.len() > short_text::MAX_BYTES {
        return None;
    }
    choice::leading(
        choice::plain_text(strip_markup(text)).trim(),
        Expecting::Anything,
    )
}

fn read_date(text: &str) -> Option<Answer> {
    date::key(strip_markup(text))?;
    short_text::read(text)
}

/// Reads a JSON object or array that takes up the whole text.
pub fn read_document(text: &str) -> Option<Answer> {
    Some(Answer::from_json(&json::document(text)?))
}

/// Where one number is wanted, `x = 5` is 5 and anything that is not a number is unreadable.
/// The other kinds take any answer.
pub fn narrow_to_kind(mut answer: Answer, kind: Kind) -> Option<Answer> {
    if kind != Kind::Number {
        return Some(answer);
    }
    if let Value::Named { value, .. } = answer.value {
        answer.canonical = math::canonical_text(&value).unwrap_or(answer.canonical);
        answer.value = *value;
    }
    let is_number = answer.value.kind() == Kind::Number || is_long_integer(&answer.value);
    is_number.then_some(answer)
}

/// An integer that is too long for arithmetic is kept as text.
fn is_long_integer(value: &Value) -> bool {
    matches!(value, Value::Text(text) if is_all_digits(text.trim_start_matches('-')))
}
