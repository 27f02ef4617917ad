//! The words that change what a number says: a sign, a bound, an operation or a direction. None of
//! them may be dropped silently.

use super::markup::strip_markup;
use super::role::{Role, role_after};
use super::sentence::is_any;
use super::unit;

/// The directions that a bare number already suggests, which are therefore not shown.
pub const IMPLIED_DIRECTIONS: [&str; 2] = ["increase", "profit"];

const COMPARISONS: &[&str] = &[
    "less than",
    "more than",
    "greater than",
    "fewer than",
    "larger than",
    "smaller than",
    "bigger than",
    "higher than",
    "lower than",
    "or equal to",
    "exceeds",
    "plus de",
    "moins de",
    "supérieur à",
    "supérieure à",
    "inférieur à",
    "inférieure à",
    "ou égal à",
    "ou égale à",
    "plus grand que",
    "plus grande que",
    "plus petit que",
    "plus petite que",
];
const OPERATIONS: &[&str] = &[
    "root of",
    "square of",
    "cube of",
    "log of",
    "logarithm of",
    "factorial of",
    "reciprocal of",
    "inverse of",
    "half of",
    "twice",
    "racine de",
    "carrée de",
    "cubique de",
    "carré de",
    "cube de",
    "logarithme de",
    "factorielle de",
    "inverse de",
    "moitié de",
    "double de",
];
const LIMITS: &[&str] = &["at least", "at most", "au moins", "au plus"];
/// After one of these a limit is the answer: "she needs at least 5" gives the minimum asked for.
const REQUIREMENTS: &[&str] = &[
    "need", "needs", "needed", "must", "should", "require", "requires", "can", "could", "take",
    "takes", "faut", "faudra", "doit", "devra", "besoin", "peut", "pourra",
];

/// Whether the words `before` a number end with a spelt minus sign.
pub fn ends_with_minus(before: &[&str]) -> bool {
    match before {
        [.., "au" | "Au" | "du", "moins"] | [] => false,
        [.., last] => is_any(strip_markup(last), &["negative", "minus", "moins"]),
    }
}

/// Whether the words around a number make it only a bound or an operand, as in "at least 5",
/// "5 or more" and "the square root of 2".
pub fn is_bound_or_operand(before: &[&str], after: &[&str]) -> bool {
    let is_limit =
        ends_with_any(before, LIMITS) && !before.iter().any(|word| REQUIREMENTS.contains(word));
    is_limit
        || ends_with_bounding_preposition(before)
        || opens_with_bound_or_power(after)
        || ends_with_any(before, COMPARISONS)
        || ends_with_any(before, OPERATIONS)
}

fn ends_with_any(words: &[&str], phrases: &[&str]) -> bool {
    // The last byte rules out most phrases cheaply.
    let last_word = words.last().map_or("", |word| strip_markup(word));
    phrases
        .iter()
        .filter(|phrase| phrase.as_bytes().last() == last_word.as_bytes().last())
        .any(|phrase| ends_with_phrase(words, phrase))
}

fn ends_with_phrase(words: &[&str], phrase: &str) -> bool {
    let mut words = words.iter().rev();
    for expected in phrase.rsplit(' ') {
        let Some(word) = words.next() else {
            return false;
        };
        let word = strip_markup(word).trim_start_matches("l'");
        if !word.eq_ignore_ascii_case(expected) {
            return false;
        }
    }
    true
}

/// "Is over 5" is a bound, while "over 5 days" and "adds up to 5" are not.
fn ends_with_bounding_preposition(before: &[&str]) -> bool {
    const PREPOSITIONS: [&str; 7] = [
        "over", "Over", "under", "Under", "above", "below", "jusqu'à",
    ];
    let earlier = match before {
        [earlier @ .., "up", "to"] => earlier,
        [earlier @ .., last] if PREPOSITIONS.contains(last) => earlier,
        _ => return false,
    };
    earlier.is_empty() || role_after(earlier) == Role::Predicate
}

/// Whether the words `after` a number are like "or more" or "au carré".
fn opens_with_bound_or_power(after: &[&str]) -> bool {
    let [joint @ ("or" | "ou" | "au"), word, ..] = after else {
        return false;
    };
    match strip_markup(word) {
        "more" | "less" | "fewer" | "plus" | "moins" => true,
        "carré" | "cube" => *joint == "au",
        _ => false,
    }
}

/// The direction that follows a number and its unit: "20% decrease", "5 km to the north".
pub fn direction_after<'a>(words: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    const LINKS: [&str; 9] = ["", "to", "the", "due", "de", "au", "à", "vers", "le"];
    let word = words
        .take(6)
        .find(|word| !LINKS.contains(word) && !unit::describes(word))?;
    direction(strip_markup(word))
}

/// The direction that leads to a number: "a loss of 5", "fell by 20%", "une baisse de 20 %".
/// "North of 5" has none, since it does not describe the 5.
pub fn direction_before(words: &[&str]) -> Option<&'static str> {
    let [.., word, "of" | "by" | "de"] = words else {
        return None;
    };
    direction(strip_markup(word))
        .filter(|name| matches!(*name, "increase" | "decrease" | "profit" | "loss"))
}

fn direction(word: &str) -> Option<&'static str> {
    let word = word.to_lowercase().replace('’', "'").replace('-', "");
    let name = match word.trim_start_matches("d'") {
        "increase" | "increased" | "increases" | "rise" | "rose" | "hausse" | "augmentation"
        | "augmente" | "augmenté" => "increase",
        "decrease" | "decreased" | "decreases" | "fell" | "dropped" | "decline" | "baisse"
        | "baissé" | "diminution" | "diminue" | "diminué" => "decrease",
        "profit" | "gain" | "bénéfice" => "profit",
        "loss" | "perte" => "loss",
        "north" | "nord" => "north",
        "south" | "sud" => "south",
        "east" | "l'est" => "east",
        "west" | "ouest" | "l'ouest" => "west",
        "northeast" | "nordest" => "northeast",
        "northwest" | "nordouest" => "northwest",
        "southeast" | "sudest" => "southeast",
        "southwest" | "sudouest" => "southwest",
        _ => return None,
    };
    Some(name)
}
