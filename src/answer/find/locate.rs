//! Decides where a reply gives its final answer. The last mark that can be read stands, and a reply
//! that has none is read from its conclusion.

use super::announcement::{self, Prominence};
use super::known;
use super::mark::{Enclosure, Mark, marks};
use super::refusal::is_refusal;
use super::{aside, supposition, tag, unmarked, working, yes_no};
use crate::answer::compare::{Answer, Kind};
use crate::answer::language::WORDS;
use crate::answer::parse::literal::Comma;
use crate::answer::parse::notation::plain;
use crate::answer::parse::options::{self, Expecting, List};
use crate::answer::parse::short_text;
use crate::answer::parse::{json, math, phrase};
use crate::answer::text::sentence;
use crate::answer::text::spacing::respace;

/// The most text between two boxes that give one answer.
const MAX_GAP_BYTES: usize = 60;

pub fn final_answer(reply: &str, kind: Kind) -> Option<Answer> {
    if kind == Kind::Json {
        return known::read(reply, kind);
    }
    if let Some(number) = bare_number(reply, kind) {
        return Some(number);
    }
    let reply = respace(tag::unwrapped(reply));
    let reply = aside::trim(&reply);
    let mut marks = marks(reply).peekable();
    // An announcement that goes on as a sentence may only be a remark on an answer given before
    // it, so what is read from it is used only if no earlier mark gives an answer.
    let mut fallback = None;
    let mut is_declined = false;
    while let Some(mark) = marks.next() {
        match mark {
            Mark::Field(text) => return read_enclosed(&respace(&json::field_value(text)?), kind),
            Mark::Enclosed(last) => {
                let earlier_boxes = listed_before(reply, &last, marks);
                return read_boxes(reply, &last, &earlier_boxes, kind);
            }
            Mark::Announced { text, start } => {
                if text.len() > sentence::MAX_BYTES {
                    return None;
                }
                let (before, onwards) = reply.split_at(start);
                if kind == Kind::Auto && ends_inside_code(before) {
                    continue;
                }
                if supposition::is_counterfactual(before) && marks.peek().is_some() {
                    continue;
                }
                if let Some(after) = onwards.strip_prefix(text)
                    && let Some(correction) = supposition::after_retraction(after)
                {
                    return fallback.or_else(|| unmarked::read(correction, kind));
                }
                let may_be_worked = matches!(kind, Kind::Auto | Kind::Number | Kind::Math);
                if may_be_worked
                    && fallback.is_none()
                    && !is_declined
                    && working::follows(before, onwards)
                {
                    return phrase::narrow_to_kind(working::result(onwards)?, kind);
                }
                match listed_options(onwards, kind) {
                    Some(List::Chosen(letters)) => return Some(Answer::from_letters(letters)),
                    Some(List::Undecided) => return None,
                    None => {}
                }
                if let Some(answer) = announcement::read_opening(text, kind) {
                    return Some(answer);
                }
                if fallback.is_some() {
                    continue;
                }
                is_declined |= announcement::declines(text, kind);
                let is_preamble = may_be_worked && working::is_introduced(onwards);
                if !is_declined && !is_preamble {
                    let prominence = Prominence::between(before, onwards);
                    fallback = announcement::read_sentence(text, kind, prominence);
                }
            }
        }
    }
    if fallback.is_some() || is_declined {
        return fallback;
    }
    unmarked::read(reply, kind)
}

/// A reply that is a number and nothing else is common, and has no words to search.
fn bare_number(reply: &str, kind: Kind) -> Option<Answer> {
    let unsigned = reply.strip_prefix('-').unwrap_or(reply);
    let is_bare = matches!(kind, Kind::Auto | Kind::Number | Kind::Math)
        && unsigned.len() <= sentence::MAX_FORMULA_BYTES
        && unsigned
            .bytes()
            .all(|byte| byte.is_ascii_digit() || byte == b'.');
    if !is_bare {
        return None;
    }
    phrase::narrow_to_kind(math::read(reply, Comma::GroupOrDecimal)?, kind)
}

/// A list of options may run over several sentences or lines.
fn listed_options(onwards: &str, kind: Kind) -> Option<List> {
    match kind {
        Kind::Auto => options::read(onwards, Expecting::Anything),
        Kind::Choice => options::read(onwards, Expecting::Choice),
        _ => None,
    }
}

/// The words that a reply gives as its answer, whatever they say: its last mark, or all of it.
pub fn literal_answer(reply: &str) -> Option<Answer> {
    let reply = &*respace(reply);
    match marks(reply).next() {
        Some(Mark::Field(text)) => short_text::read(&json::field_value(text)?),
        Some(Mark::Enclosed(last)) => short_text::read(last.inside),
        Some(Mark::Announced { text, start }) => {
            // Whatever follows may take it back.
            short_text::read(text).filter(|_| reply[start..].trim() == text || is_refusal(text))
        }
        None => short_text::read(reply),
    }
}

fn ends_inside_code(text: &str) -> bool {
    text.matches("```").count() % 2 == 1
}

/// The boxes that form one list with `last`, as in "x = \boxed{1} or x = \boxed{2}", nearest first.
fn listed_before<'a>(
    reply: &str,
    last: &Enclosure,
    earlier_marks: impl Iterator<Item = Mark<'a>>,
) -> Vec<Enclosure<'a>> {
    let mut boxes = Vec::new();
    let mut list_start = last.span.start;
    for mark in earlier_marks {
        let Mark::Enclosed(earlier) = mark else {
            break;
        };
        let gap = reply.get(earlier.span.end..list_start);
        if !gap.is_some_and(joins_boxes) {
            break;
        }
        list_start = earlier.span.start;
        boxes.push(earlier);
    }
    boxes
}

/// Whether the text between two boxes does no more than list them.
fn joins_boxes(gap: &str) -> bool {
    if gap.len() > MAX_GAP_BYTES {
        return false;
    }
    let joint = split_variable(gap).map_or(gap, |(joint, _)| joint);
    let joint = plain(joint.trim_end_matches('\\'));
    let words: Vec<_> = joint
        .split([' ', ',', ';', '(', ')'])
        .filter(|word| !word.is_empty())
        .collect();
    match words[..] {
        [] => !gap.contains('\n'),
        [joint] => WORDS.ands.has(joint) || WORDS.ors.has(joint),
        [_, joint] => WORDS.ors.has(joint),
        _ => false,
    }
}

/// Reads a list of boxes as one answer, leaving out any box that repeats a later one.
fn read_boxes(reply: &str, last: &Enclosure, earlier: &[Enclosure], kind: Kind) -> Option<Answer> {
    let mut items = vec![with_variable(reply, last)];
    for enclosure in earlier {
        let item = with_variable(reply, enclosure);
        if !items.iter().any(|later| same_value(later, &item, kind)) {
            items.push(item);
        }
    }
    if items.len() == 1 {
        return read_enclosed(last.inside, kind);
    }
    items.reverse();
    let answer = read_enclosed(&items.join(", "), kind)?;
    // "Or" lists the solutions of an equation, but only hedges between options.
    let listing = &reply[earlier.last()?.span.end..last.span.start];
    let is_hedge = answer.value.kind() == Kind::Choice && WORDS.ors.occurs_in(listing);
    (!is_hedge).then_some(answer)
}

fn same_value(first: &str, second: &str, kind: Kind) -> bool {
    match (read_enclosed(first, kind), read_enclosed(second, kind)) {
        (Some(first), Some(second)) => first.value.same(&second.value),
        _ => false,
    }
}

/// The inside of a box, preceded by `x =` if the reply gives it as the value of `x`.
fn with_variable(reply: &str, enclosure: &Enclosure) -> String {
    match split_variable(&reply[..enclosure.span.start]) {
        Some((_, name)) => format!("{name} = {}", enclosure.inside),
        None => enclosure.inside.to_owned(),
    }
}

/// Splits text that ends with `x =` or `x_1 =` into what precedes the variable, and the variable.
fn split_variable(before_box: &str) -> Option<(&str, &str)> {
    let left = before_box
        .trim_end_matches(['\\', ' ', '$'])
        .strip_suffix('=')?
        .trim_end();
    let rest =
        left.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '{' | '}'));
    let name = &left[rest.len()..];
    match name.as_bytes() {
        [letter] | [letter, b'_', ..] if letter.is_ascii_alphabetic() => Some((rest, name)),
        _ => None,
    }
}

/// Reads the inside of a box, a tag or a field, which may be a whole sentence.
fn read_enclosed(text: &str, kind: Kind) -> Option<Answer> {
    if !matches!(kind, Kind::Auto | Kind::Math) || text.len() > sentence::MAX_BYTES {
        return known::read(text, kind);
    }
    if kind == Kind::Auto
        && let Some(answer) = yes_no::read_opening(text)
    {
        return Some(answer);
    }
    phrase::read_structured(text, phrase::comma_for(kind))
        .or_else(|| announcement::read_sentence(text, kind, Prominence::StandsOut))
}
