//! How strongly a sentence puts a quantity forward, judged from a few English and French cue words.

use super::sentence::is_any;

/// How a sentence presents a quantity, from the weakest claim to be its point to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// In brackets, or in a subordinate clause: "if he works 7 days".
    Aside,
    /// After a preposition: "in 3 days".
    Circumstance,
    Plain,
    /// After "is" or the like.
    Predicate,
    /// The result of the last calculation before the sentence.
    Computed,
    /// After an equals sign.
    Result,
    Bold,
}

/// Words that may stand between a cue and its number, as in "is about 5".
const FILLERS: [&str; 11] = [
    "approximately",
    "about",
    "roughly",
    "around",
    "exactly",
    "only",
    "just",
    "environ",
    "exactement",
    "actually",
    "negative",
];
const COPULAS: [&str; 15] = [
    "it's", "that's", "c'est", "is", "are", "was", "were", "be", "equals", "est", "sont", "sera",
    "vaut", "reste", "soit",
];
const YIELDING_VERBS: [&str; 8] = [
    "get", "gives", "totals", "leaves", "leaving", "obtient", "donne", "fait",
];
/// Words that state a value when "of" or "to" follows, as in "a total of" and "comes to".
const TOTALLING: [&str; 10] = [
    "total",
    "average",
    "comes",
    "amounts",
    "simplifies",
    "equal",
    "égal",
    "égale",
    "est",
    "sera",
];
const PREPOSITIONS: [&str; 26] = [
    "after", "before", "in", "for", "of", "per", "on", "than", "by", "with", "from", "over", "to",
    "at", "all", "the", "each", "every", "first", "après", "avant", "en", "pour", "dans", "sur",
    "les",
];

/// The role that the words `before` a quantity give it.
pub fn role_after(before: &[&str]) -> Role {
    let mut cues = before.iter().rev().filter(|word| !is_any(word, &FILLERS));
    let last = cues.next().copied().unwrap_or("");
    let second_last = cues.next().copied().unwrap_or("");

    let introduces_value = is_any(last, &COPULAS)
        || is_any(last, &YIELDING_VERBS)
        || last.ends_with(':')
        || (is_any(last, &["of", "de", "to", "à"]) && is_any(second_last, &TOTALLING))
        || (is_any(last, &["us", "in"]) && is_any(second_last, &["gives", "results", "resulting"]))
        || (last == "with" && speaks_of_leaving(before));
    if introduces_value {
        Role::Predicate
    } else if is_any(last, &PREPOSITIONS) {
        Role::Circumstance
    } else {
        Role::Plain
    }
}

/// Whether the last few words are like "leaves her with" or "is left with".
fn speaks_of_leaving(before: &[&str]) -> bool {
    let mut nearest = before.iter().rev().take(4);
    nearest.any(|word| matches!(*word, "leaving" | "leaves" | "left"))
}
