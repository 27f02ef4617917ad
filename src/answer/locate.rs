//! Decides where a reply gives its final answer. The last mark that can be read stands, and a reply
//! that has none is read from its conclusion.

use super::announcement::{self, Prominence};
use super::mark::{Enclosure, Mark, marks};
use super::notation::plain;
use super::{Answer, Kind, aside, json, phrase, sentence, supposition, unmarked, yes_no};

/// The most text between two boxes that give one answer.
const MAX_GAP_BYTES: usize = 60;

pub fn final_answer(reply: &str, kind: Kind) -> Option<Answer> {
    if kind == Kind::Json {
        return phrase::read(reply, kind);
    }
    let reply = aside::trim(reply);
    let mut marks = marks(reply).peekable();
    // An announcement that goes on as a sentence may only be a remark on an answer given before
    // it, so what is read from it is used only if no earlier mark gives an answer.
    let mut fallback = None;
    let mut is_declined = false;
    while let Some(mark) = marks.next() {
        match mark {
            Mark::Field(text) => return read_enclosed(&json::field_value(text)?, kind),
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
                if let Some(answer) = announcement::read_opening(text, kind) {
                    return Some(answer);
                }
                if fallback.is_some() {
                    continue;
                }
                is_declined |= announcement::declines(text, kind);
                if !is_declined {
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
        ["and" | "or" | "et" | "ou"] | [_, "or" | "ou"] => true,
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
    read_enclosed(&items.join(", "), kind)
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
        return phrase::read(text, kind);
    }
    if kind == Kind::Auto
        && let Some(answer) = yes_no::read_opening(text)
    {
        return Some(answer);
    }
    phrase::read_structured(text, phrase::comma_for(kind))
        .or_else(|| announcement::read_sentence(text, kind, Prominence::StandsOut))
}
