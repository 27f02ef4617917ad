//! Tells an answer that a reply asserts from one that it only supposes or takes back.

use crate::answer::language::WORDS;
use crate::answer::text::sentence::{self, alphanumeric_words};

/// How far back the start of a sentence is looked for.
const MAX_LOOK_BACK_BYTES: usize = 240;

/// Whether the word "answer" is only supposed, given the text `before` it: "if the",
/// "the intuitive", "many think the".
pub fn is_supposed(before: &str) -> bool {
    let sentence = unfinished_sentence(before);
    let clause = sentence.rsplit([',', ';', ':']).next().unwrap_or("");
    if let Some(nearest) = alphanumeric_words(clause).rfind(|word| !WORDS.before_answer.has(word))
        && WORDS.supposing.has(nearest)
    {
        return true;
    }
    presents_misconception(clause)
}

/// Whether a sentence does no more than give an answer that it does not hold: "The wrong answer is 5."
pub fn only_supposes(sentence: &str) -> bool {
    let Some(noun) = WORDS.answer_nouns.find_in(sentence).next() else {
        return false;
    };
    let (before, after) = (&sentence[..noun.start], &sentence[noun.end..]);
    let goes_on = after.contains([',', ';', '=']) || WORDS.contrasts.occurs_in(after);
    !goes_on && (is_supposed(before) || WORDS.wrong.opens(after))
}

/// Whether a clause presents the answer that people wrongly give.
pub fn presents_misconception(clause: &str) -> bool {
    let mut previous = "";
    for word in alphanumeric_words(clause) {
        if WORDS.misconceptions.has(word)
            || (WORDS.people.has(previous) && WORDS.believing.has(word))
        {
            return true;
        }
        previous = word;
    }
    false
}

/// Whether the text `before` an answer presents it as what the answer would be in another case.
pub fn is_counterfactual(before: &str) -> bool {
    let sentence = unfinished_sentence(before);
    alphanumeric_words(sentence).any(|word| WORDS.conditions.has(word))
        && alphanumeric_words(sentence).any(|word| WORDS.conditionals.has(word))
}

/// The part of a sentence that `text` ends with.
fn unfinished_sentence(text: &str) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_LOOK_BACK_BYTES));
    let near = &text[start..];
    near.rsplit(['.', '?', '\n']).next().unwrap_or(near)
}

/// If the text `after` an answer opens by taking that answer back, returns what follows.
pub fn after_retraction(after: &str) -> Option<&str> {
    let after = after.trim_start();
    let next_sentence = sentence::first(after);
    let statement = match next_sentence.split_once(' ') {
        Some((first_word, rest)) if WORDS.turns.opens(first_word) => rest,
        _ => next_sentence,
    };
    if !WORDS.retractions.opens(statement) {
        return None;
    }
    Some(after[next_sentence.len()..].trim_start())
}
