//! Reads the text that follows an announcement such as "the answer is".

use super::known;
use super::refusal::is_refusal;
use super::{prose, yes_no};
use crate::answer::compare::{Answer, Kind};
use crate::answer::language::WORDS;
use crate::answer::parse::choice::{self, Expecting};
use crate::answer::parse::literal::Comma;
use crate::answer::parse::{math, phrase, short_text};
use crate::answer::parse::{spelt, unit};
use crate::answer::text::markup::{only_bold_passage, strip_markup};
use crate::answer::text::sentence::{self, has_at_most_words, without_explanation};

/// The longest announced text that is taken for an answer.
const MAX_ANNOUNCED_WORDS: usize = 8;

/// Where an announcement sits. In the middle of an essay, "the answer is complicated" is no answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Prominence {
    /// It is in the reply's first sentence, on its last line, or in a box.
    StandsOut,
    Buried,
}

impl Prominence {
    /// `before` and `onwards` are the reply, split where the announced text starts.
    pub fn between(before: &str, onwards: &str) -> Self {
        let is_on_last_line = !onwards.trim_end().contains('\n');
        if is_on_last_line || !before.trim_end().contains(['.', '?', '\n']) {
            Self::StandsOut
        } else {
            Self::Buried
        }
    }
}

/// Reads an announcement whose text is the answer, or opens with it.
pub fn read_opening(text: &str, kind: Kind) -> Option<Answer> {
    match kind {
        Kind::Auto => yes_no::read_opening(text).or_else(|| opening_value(text, kind)),
        Kind::Math | Kind::Number => opening_value(text, kind),
        Kind::Choice => choice::leading(choice::plain_text(text).trim(), Expecting::Choice)
            .or_else(|| choice::alone(text)),
        Kind::Text => yes_no::read_opening(text),
        Kind::Json => None,
    }
}

fn opening_value(text: &str, kind: Kind) -> Option<Answer> {
    let is_latex = kind == Kind::Math && text.starts_with(['$', '\\']);
    let comma = if is_latex {
        Comma::Group
    } else {
        Comma::GroupOrDecimal
    };
    let value = sentence::without_remark(without_wordy_comment(text));
    let answer = phrase::read_structured(value, comma)
        .or_else(|| leading_quantity(text))
        .or_else(|| leading_quantity(before_comment(text)?))
        .or_else(|| spelt_count(text))?;
    phrase::narrow_to_kind(answer, kind)
}

/// The `42` of "42, as expected", which would otherwise be a list whose second item is `a * s`.
fn without_wordy_comment(text: &str) -> &str {
    let is_comment = |rest: &str| {
        rest.starts_with(char::is_lowercase)
            && WORDS.comments.opens(rest)
            && !WORDS.ands.opens(rest)
            && !rest.contains(char::is_numeric)
    };
    text.rsplit_once(", ")
        .filter(|(_, rest)| is_comment(rest))
        .map_or(text, |(value, _)| value)
}

fn leading_quantity(text: &str) -> Option<Answer> {
    let quantity = prose::asserted_quantity(text, "")?;
    quantity.opens_sentence.then_some(quantity.answer)
}

/// The `42 crates` of "42 crates, which is 3 more", unless what follows is a list or a calculation.
fn before_comment(text: &str) -> Option<&str> {
    let (opening, comment) = text.split_once(", ")?;
    let continues_list = WORDS.ands.opens(comment) || WORDS.ors.opens(comment);
    let is_prose = comment.starts_with(char::is_alphabetic) && !comment.contains('=');
    (is_prose && !continues_list).then_some(opening)
}

/// Reads "fifty passengers" and "two thirds of the class". "One" and "un" are left out, because
/// they are too often not a count.
pub fn spelt_count(text: &str) -> Option<Answer> {
    let (count, rest) = spelt::leading(strip_markup(without_explanation(text)))?;
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    // "Half a million", "a third of an hour".
    let whole = WORDS
        .partitives
        .strip_from(rest)
        .unwrap_or(rest)
        .trim_start();
    let rest = match whole.split_once(' ') {
        Some((article, noun))
            if !count.is_integer() && WORDS.articles.has(article) && unit::describes(noun) =>
        {
            noun
        }
        _ => rest,
    };
    let words: Vec<&str> = rest.split_whitespace().collect();
    let is_prose = rest
        .chars()
        .all(|c| c.is_lowercase() || " '’%€".contains(c));
    let has_number = words
        .iter()
        .any(|word| spelt::leading(word).is_some() && !unit::describes(word));
    let has_unit = words.iter().take(2).any(|word| unit::describes(word));
    let is_counted =
        (words.len() == 1 || WORDS.percent.has(rest)) && count.is_integer() && count != 1.into();
    let is_part = !count.is_integer() && (WORDS.partitives.opens(rest) || has_unit);
    if !is_prose || has_number || !(words.is_empty() || is_counted || is_part) {
        return None;
    }
    let described = if is_part && !has_unit { "" } else { rest };
    math::read(&format!("({count}) {described}"), Comma::Group)
}

/// Whether an announcement that [`read_opening`] could not read shows that there is no answer to
/// find: it refuses, it denies, or it gives a formula where one number is wanted.
pub fn declines(text: &str, kind: Kind) -> bool {
    is_refusal(text)
        || is_denial(text)
        || (kind == Kind::Number && math::read(text, Comma::GroupOrDecimal).is_some())
}

/// "Not Lisbon" denies, while "No Man's Land" and "no solution" may be answers.
fn is_denial(text: &str) -> bool {
    let first_word = text.split(' ').next().unwrap_or(text);
    text.starts_with(char::is_lowercase) && WORDS.denials.has(first_word) && text.contains(' ')
}

/// Reads the answer from anywhere within a sentence that was announced as one.
pub fn read_sentence(text: &str, kind: Kind, prominence: Prominence) -> Option<Answer> {
    match kind {
        Kind::Choice => choice::named_in(text),
        Kind::Number => quantity_in(text, kind),
        Kind::Text | Kind::Json => short_text::read(main_point(text)),
        Kind::Auto | Kind::Math => {
            if !is_name_or_formula(text)
                && let Some(answer) = quantity_in(text, kind)
            {
                return Some(answer);
            }
            if prominence == Prominence::Buried || is_refusal(text) || text.ends_with(':') {
                return None;
            }
            let point = main_point(text);
            if !has_at_most_words(point, MAX_ANNOUNCED_WORDS) && !text.contains('\\') {
                return None;
            }
            known::read(point, kind)
        }
    }
}

fn quantity_in(text: &str, kind: Kind) -> Option<Answer> {
    let quantity = prose::asserted_quantity(without_explanation(text), "")?;
    phrase::narrow_to_kind(quantity.answer, kind)
}

fn main_point(text: &str) -> &str {
    only_bold_passage(text).unwrap_or_else(|| without_explanation(text))
}

/// The name "Apollo 11" does not stand for 11, nor does a formula that could not be evaluated stand
/// for one of its numbers.
fn is_name_or_formula(text: &str) -> bool {
    let is_name =
        has_at_most_words(text, 2) && text.starts_with(char::is_uppercase) && !text.contains(':');
    let is_formula = strip_markup(text).starts_with('\\') && !text.contains("\\text");
    is_name || is_formula
}
