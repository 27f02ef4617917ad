//! Spots a number that is not the value of its sentence, as in "not 5", "5 or 6" and
//! "2 hours 30 minutes". Such a sentence is not read at all.

use std::ops::Range;

use super::markup::strip_markup;
use super::mention::{Mention, OPERATORS};
use super::qualifier;
use super::role::{Role, role_after};
use super::sentence::is_any;
use super::unit::{self, Suffix};

/// Whether the words around the mention at `span` keep it from being the sentence's value.
pub fn is_doubtful(words: &[&str], span: &Range<usize>, mentions: &[Mention]) -> bool {
    let (before, after) = (&words[..span.start], &words[span.end..]);
    is_denied(before)
        || is_subtracted(before)
        || qualifier::is_bound_or_operand(before, after)
        || adds_a_half(after)
        || is_paired_with_neighbour(words, span, mentions)
}

fn is_denied(before: &[&str]) -> bool {
    before
        .iter()
        .rfind(|word| !matches!(**word, "be" | "equal" | "to" | "exactly"))
        .is_some_and(|word| is_any(word, &["not", "isn't", "cannot", "pas"]))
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

/// Whether "and a half" follows closely.
fn adds_a_half(after: &[&str]) -> bool {
    after.windows(2).take(3).any(|pair| match pair[0] {
        "a" => strip_markup(pair[1]) == "half",
        "et" => matches!(strip_markup(pair[1]), "demi" | "demie"),
        _ => false,
    })
}

fn is_paired_with_neighbour(words: &[&str], span: &Range<usize>, mentions: &[Mention]) -> bool {
    mentions.windows(2).any(|pair| {
        let (first, second) = (&pair[0].span, &pair[1].span);
        (first == span || second == span) && are_paired(words, first, second)
    })
}

/// Whether two mentions in a row make sense only together.
fn are_paired(words: &[&str], first: &Range<usize>, second: &Range<usize>) -> bool {
    if words[second.start].starts_with(OPERATORS) {
        return false;
    }
    let comma_separates = words[first.end - 1].ends_with(',');
    let after_second = words.get(second.end).copied();
    match words[first.end..second.start] {
        // A range or a list: "5 to 6".
        ["to" | "à" | "and" | "et"] => !comma_separates && !words[second.clone()].contains(&"="),
        // A ratio or a division: "5 out of 8", "5 remainder 2".
        ["out", "of"] | ["sur" | "reste" | "R" | "r"] | ["chance" | "chances", "sur" | "in"] => {
            !comma_separates
        }
        ["remainder"]
        | ["with", "remainder"]
        | ["with", "a", "remainder", "of"]
        | ["avec", "un", "reste", "de"] => true,
        // A hedge: "5 or 6", "5 cats or 6 cats". "0.5 or 50%" only says the same thing twice.
        ["or" | "ou"] => !comma_separates && !words[second.end - 1].contains('%'),
        [noun, "or" | "ou"] => after_second.is_some_and(|word| strip_markup(word) == noun),
        // One measure in two units: "2 hours 30 minutes".
        [unit] | [unit, "and" | "et"] => {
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
