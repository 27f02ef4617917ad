//! Tells the label that a reply settles on from those that it only talks about.
//!
//! Words are listed as tokens have them: in lower case, without accents or apostrophes.

use std::ops::Range;

use super::token::tokens;
use super::wording::is_joint;
use crate::answer::starts_with_ignoring_case;

const MAX_LOOK_BACK_BYTES: usize = 100;
/// What may stand between a verb and its label, as in "is really about a refund".
const FILLERS: &str = ", a an the about also really clearly mainly mostly primarily definitely \
    probably un une le la l de d du probleme question aussi plutot bien surtout";
/// What leads straight to a label at the end of a sentence, as in "so, billing."
const CONCLUSIONS: &str = "so therefore thus hence overall actually no donc finalement fait non";
/// How the verbs of "I classify it as" and "it falls under" begin.
const SORTING_VERBS: &str = "class categor label fall";
const CORRECTIONS: [&str; 6] = [
    "wait",
    "actually",
    "correction",
    "on second thought",
    "en fait",
    "finalement",
];
/// After one of these, a label is part of a reason.
const REASONS: &str = "because since although despite car parce malgre";
/// After one of these, a label competes with the one before it.
const ALTERNATIVES: &str = "or but also plus well however maybe perhaps possibly could might \
    ou mais aussi ainsi voire peut";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// Whether the words before the mention assert it: "it is", "I would classify this as", "so".
pub fn is_stated(text: &str, span: &Range<usize>) -> bool {
    let start = text.ceil_char_boundary(span.start.saturating_sub(MAX_LOOK_BACK_BYTES));
    let sentence = text[start..span.start].rsplit(['.', '\n']).next();
    let mut words: Vec<String> = tokens(sentence.unwrap_or_default())
        .map(|token| token.text)
        .collect();
    while words.pop_if(|word| is_among(FILLERS, word)).is_some() {}
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words.as_slice() {
        [.., "there", "is"] => false,
        [.., "is" | "est" | "agit"] | [.., "it" | "that", "s"] | [.., "give" | "rate", "it"] => {
            true
        }
        [earlier @ .., "as" | "under" | "en" | "comme" | "dans"] => {
            earlier.last() != Some(&",") && earlier.iter().any(|word| is_sorting_verb(word))
        }
        [.., last] if is_among(CONCLUSIONS, last) => tokens(&text[span.end..])
            .next()
            .is_none_or(|next| is_among(". !", &next.text)),
        _ => false,
    }
}

fn is_sorting_verb(word: &str) -> bool {
    SORTING_VERBS.split(' ').any(|stem| word.starts_with(stem))
}

/// Whether the text between a stated label and a later one puts the later one forward too.
pub fn offers_another(gap: &str) -> bool {
    let mut is_same_sentence = true;
    for word in tokens(gap).map(|token| token.text) {
        if is_among(REASONS, &word) {
            return false;
        }
        if is_among(ALTERNATIVES, &word) || (is_same_sentence && is_among("and et", &word)) {
            return true;
        }
        is_same_sentence &= word != ".";
    }
    is_joint(gap) || tokens(gap).next().is_none()
}

/// Where the last sentence starts that takes back the earlier ones, as "Wait, it is billing" does.
pub fn last_correction(text: &str) -> Option<usize> {
    text.rmatch_indices(['.', '!', '?', '\n'])
        .map(|(at, _)| text.len() - text[at + 1..].trim_start_matches(' ').len())
        .find(|&start| {
            let sentence = &text[start..];
            let sentence = sentence.strip_prefix("No, ").unwrap_or(sentence);
            CORRECTIONS.iter().any(|words| {
                starts_with_ignoring_case(sentence, words)
                    && !sentence[words.len()..].starts_with(char::is_alphabetic)
            })
        })
}
