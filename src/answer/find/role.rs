//! How strongly a sentence puts a quantity forward, judged from the words before it.

use crate::answer::language::WORDS;
use crate::answer::text::words::ends_with_any;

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

/// The role that the words `before` a quantity give it.
pub fn role_after(before: &[&str]) -> Role {
    let cue_end = before.iter().rposition(|word| !WORDS.fillers.has(word));
    let cues = &before[..cue_end.map_or(0, |at| at + 1)];
    let last = cues.last().copied().unwrap_or("");
    let is_interrupted = last.ends_with(',');

    let introduces_value = WORDS.copulas.has(last)
        || (!is_interrupted && ends_with_any(cues, &WORDS.yielding))
        || last.ends_with(':')
        || (last == "with" && speaks_of_leaving(before));
    if introduces_value {
        Role::Predicate
    } else if WORDS.prepositions.has(last) {
        Role::Circumstance
    } else {
        Role::Plain
    }
}

/// Whether the last few words are like "leaves her with" or "is left with".
fn speaks_of_leaving(before: &[&str]) -> bool {
    let mut nearest = before.iter().rev().take(4);
    nearest.any(|word| WORDS.leaving.has(word))
}
