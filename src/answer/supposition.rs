//! Tells an answer that a reply asserts from one that it only supposes or takes back.

use super::sentence::{self, alphanumeric_words, is_any, opens_with};

/// How far back the start of a sentence is looked for.
const MAX_LOOK_BACK_BYTES: usize = 240;

/// Whether the word "answer" is only supposed, given the text `before` it: "if the",
/// "the intuitive", "many think the".
pub fn is_supposed(before: &str) -> bool {
    const SKIPPED: [&str; 6] = ["the", "that", "la", "que", "correct", "bonne"];
    const SUPPOSING: [&str; 8] = [
        "if",
        "whether",
        "suppose",
        "assume",
        "assuming",
        "si",
        "supposons",
        "admettons",
    ];
    const REJECTING: [&str; 3] = ["wrong", "incorrect", "mauvaise"];
    let sentence = unfinished_sentence(before);
    let clause = sentence.rsplit([',', ';', ':']).next().unwrap_or("");
    if let Some(nearest) = alphanumeric_words(clause).rfind(|word| !is_any(word, &SKIPPED))
        && (is_any(nearest, &SUPPOSING) || is_any(nearest, &REJECTING))
    {
        return true;
    }
    presents_misconception(clause)
}

/// Whether a clause presents the answer that people wrongly give.
pub fn presents_misconception(clause: &str) -> bool {
    const TEMPTING: [&str; 6] = [
        "intuitive",
        "naive",
        "naïve",
        "tempting",
        "tentante",
        "instinctive",
    ];
    const PEOPLE: [&str; 7] = [
        "many", "people", "might", "some", "beaucoup", "gens", "pourrait",
    ];
    const BELIEVING: [&str; 8] = [
        "think", "say", "believe", "guess", "pensent", "croient", "penser", "croire",
    ];
    let mut previous = "";
    for word in alphanumeric_words(clause) {
        if is_any(word, &TEMPTING) || (is_any(previous, &PEOPLE) && is_any(word, &BELIEVING)) {
            return true;
        }
        previous = word;
    }
    false
}

/// Whether the text `before` an answer presents it as what the answer would be in another case.
pub fn is_counterfactual(before: &str) -> bool {
    const CONDITIONS: [&str; 7] = ["if", "had", "otherwise", "without", "si", "sinon", "sans"];
    let sentence = unfinished_sentence(before);
    alphanumeric_words(sentence).any(|word| is_any(word, &CONDITIONS))
        && alphanumeric_words(sentence).any(|word| is_any(word, &["would", "serait"]))
}

/// The part of a sentence that `text` ends with.
fn unfinished_sentence(text: &str) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_LOOK_BACK_BYTES));
    let near = &text[start..];
    near.rsplit(['.', '?', '\n']).next().unwrap_or(near)
}

/// If the text `after` an answer opens by taking that answer back, returns what follows.
pub fn after_retraction(after: &str) -> Option<&str> {
    const TURNS: [&str; 8] = [
        "however",
        "but",
        "wait",
        "no",
        "mais",
        "cependant",
        "attendez",
        "non",
    ];
    const RETRACTIONS: [&str; 13] = [
        "that is wrong",
        "that's wrong",
        "this is wrong",
        "that is incorrect",
        "that's incorrect",
        "this is incorrect",
        "that's not right",
        "I forgot",
        "I made a mistake",
        "c'est faux",
        "c'est une erreur",
        "j'ai oublié",
        "je me suis trompé",
    ];
    let after = after.trim_start();
    let next_sentence = sentence::first(after);
    let statement = match next_sentence.split_once(' ') {
        Some((first_word, rest)) if opens_with(first_word, &TURNS) => rest,
        _ => next_sentence,
    };
    if !opens_with(statement, &RETRACTIONS) {
        return None;
    }
    Some(after[next_sentence.len()..].trim_start())
}
