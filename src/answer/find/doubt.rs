//! Spots a number that is not the value of its sentence, as in "not 5", "5 or 6" and
//! "2 hours 30 minutes". Such a sentence is not read at all.

use std::ops::Range;

use super::mention::{Mention, OPERATORS, is_year};
use super::qualifier;
use super::role::{Role, role_after};
use crate::answer::language::{WORDS, is_unspaced};
use crate::answer::parse::unit::{self, Suffix};
use crate::answer::text::markup::strip_markup;
use crate::answer::text::words::ends_with_any;

/// The longest joint between two numbers is "with a remainder of".
const MAX_JOINT_WORDS: usize = 4;
/// Enough for "hours and three quarters", and to see whether anything follows.
const MAX_ADDED_WORDS: usize = 5;

/// Whether the words around the mention at `span` keep it from being the sentence's value.
pub fn is_doubtful(words: &[&str], span: &Range<usize>, mentions: &[Mention]) -> bool {
    let (before, after) = (&words[..span.start], &words[span.end..]);
    is_denied(before)
        || is_subtracted(before)
        || qualifier::is_bound_or_operand(before, after)
        || goes_on_in_words(after)
        || is_paired_with_neighbour(words, span, mentions)
}

fn is_denied(before: &[&str]) -> bool {
    let nearest = before.iter().rposition(|word| !WORDS.equalling.has(word));
    nearest.is_some_and(|at| {
        let word = before[at];
        // Chinese has no space before its negation, and "no" denies only with a verb: "no es 5".
        WORDS.denials.strip_from_end(word).is_some()
            || (at + 1 < before.len() && ends_with_any(&before[..=at], &WORDS.negations))
    })
}

/// "Minus" is a sign where a value is due, and otherwise a subtraction.
fn is_subtracted(before: &[&str]) -> bool {
    let Some((last, earlier)) = before.split_last() else {
        return false;
    };
    qualifier::ends_with_minus(before)
        && *last != "negative"
        && !earlier.is_empty()
        && role_after(earlier) != Role::Predicate
}

/// Whether the number goes on in words: "and a half".
fn goes_on_in_words(after: &[&str]) -> bool {
    let is_joint = |word: &&str| WORDS.ands.has(word) || WORDS.minus.has(word);
    let follows_unit = after.len() > 1 && is_unit(after[0]);
    if !follows_unit && !after.iter().take(2).any(is_joint) {
        return false;
    }
    let phrase: Vec<_> = after
        .iter()
        .take(MAX_ADDED_WORDS)
        .map(|word| strip_markup(word))
        .collect();
    unit::continues_number(&phrase.join(" "))
}

fn is_paired_with_neighbour(words: &[&str], span: &Range<usize>, mentions: &[Mention]) -> bool {
    mentions.windows(2).any(|pair| {
        let (first, second) = (&pair[0].span, &pair[1].span);
        (first == span || second == span)
            && (are_paired(words, first, second) || is_second_half(words, &pair[0], &pair[1]))
    })
}

/// Whether a number only completes the one before it: "3 min 20", "3 over 7", "14点30分". No list
/// of such joints could be complete, so any one word is taken for one.
fn is_second_half(words: &[&str], first: &Mention, second: &Mention) -> bool {
    let (start, end) = (second.span.start, second.span.end);
    let is_bare = words[start].starts_with(char::is_numeric) && !is_year(words[start]);
    let has_break = words[first.span.end - 1..start]
        .iter()
        .any(|word| word.ends_with([',', ';', ':']));
    if !is_bare || has_break || !matches!(second.role, Role::Plain | Role::Circumstance) {
        return false;
    }
    match words[first.span.end..start] {
        [] => is_unit(words[start - 1]) && words.get(end).is_some_and(|word| is_unit(word)),
        [joint] if joint.starts_with(is_unspaced) => joint.chars().count() <= 2,
        [_] => end == words.len(),
        [unit, minus] => is_unit(unit) && WORDS.minus.has(minus) && end == words.len(),
        _ => false,
    }
}

/// Whether two mentions in a row make sense only together.
fn are_paired(words: &[&str], first: &Range<usize>, second: &Range<usize>) -> bool {
    if words[second.start].starts_with(OPERATORS) {
        return false;
    }
    let comma_separates = words[first.end - 1].ends_with(',');
    let after_second = words.get(second.end).copied();
    let between = &words[first.end..second.start];
    if between.len() > MAX_JOINT_WORDS {
        return false;
    }
    let joint = between.join(" ");
    // A range, a list or a ratio: "5 to 6", "5 out of 8".
    if WORDS.ranges.has(&joint) || WORDS.ands.has(&joint) {
        return !comma_separates && !words[second.clone()].contains(&"=");
    }
    if WORDS.out_of.has(&joint) || WORDS.ratios.has(&joint) {
        return !comma_separates;
    }
    match *between {
        _ if WORDS.remainders.has(&joint) => true,
        // A hedge: "5 or 6", "5 cats or 6 cats". "0.5 or 50%" only says the same thing twice.
        [or] if WORDS.ors.has(or) => !comma_separates && !words[second.end - 1].contains('%'),
        [noun, or] if WORDS.ors.has(or) => {
            after_second.is_some_and(|word| strip_markup(word) == noun)
        }
        // One measure in two units: "2 hours 30 minutes".
        [unit] | [unit, _] if between[1..].iter().all(|and| WORDS.ands.has(and)) => {
            is_unit(unit)
                && !unit.ends_with(',')
                && after_second.is_some_and(is_unit)
                && !words[second.start].starts_with('(')
        }
        _ => false,
    }
}

fn is_unit(word: &str) -> bool {
    matches!(unit::suffix(strip_markup(word)), Some(Suffix::Unit(_)))
}
