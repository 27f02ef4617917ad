//! The words that change what a number says: a sign, a bound or an operation. None of them
//! may be dropped silently.

use super::role::{Role, role_after};
use crate::answer::language::WORDS;
use crate::answer::text::markup::strip_markup;
use crate::answer::text::words::{before_phrase, ends_with_any};

/// Whether the words `before` a number end with a spelt minus sign.
pub fn ends_with_minus(before: &[&str]) -> bool {
    ends_with_any(before, &WORDS.minus) && !ends_with_any(before, &WORDS.false_minus)
}

/// Whether the words around a number make it only a bound or an operand, as in "at least 5",
/// "5 or more" and "the square root of 2".
pub fn is_bound_or_operand(before: &[&str], after: &[&str]) -> bool {
    let is_limit = ends_with_any(before, &WORDS.limits)
        && !before.iter().any(|word| WORDS.requirements.has(word));
    is_limit
        || ends_with_bounding_preposition(before)
        || opens_with_bound_or_power(after)
        || ends_with_any(before, &WORDS.bounds)
        || ends_with_any(before, &WORDS.operations)
}

/// "Is over 5" is a bound, while "over 5 days" and "adds up to 5" are not.
fn ends_with_bounding_preposition(before: &[&str]) -> bool {
    before_phrase(before, &WORDS.bounding_prepositions)
        .is_some_and(|earlier| earlier.is_empty() || role_after(earlier) == Role::Predicate)
}

/// Whether the words `after` a number are like "or more" or "au carré".
fn opens_with_bound_or_power(after: &[&str]) -> bool {
    let nearest: Vec<_> = after
        .iter()
        .take(2)
        .map(|word| strip_markup(word))
        .collect();
    WORDS.trailing_bounds.opens(&nearest.join(" "))
}
