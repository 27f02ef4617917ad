//! Reads the letter of a multiple-choice option. The article "A", the pronoun "I" and a hedge
//! between two options are not choices.

use super::Answer;
use super::sentence::is_any;
use super::value::Value;

const LEAD_INS: [&str; 9] = [
    "option", "choice", "letter", "choix", "lettre", "l'option", "la", "le", "the",
];
const DENIALS: [&str; 7] = [
    "not",
    "incorrect",
    "wrong",
    "false",
    "pas",
    "faux",
    "fausse",
];

/// What a text is known to hold before it is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Expecting {
    /// `B cells` is option B.
    Choice,
    /// `B cells` is a phrase.
    Anything,
}

/// Reads a letter and nothing else: `B`, `(B)`, `**b.**`.
pub fn alone(text: &str) -> Option<Answer> {
    match text.trim_matches(is_decoration).as_bytes() {
        [letter] if letter.is_ascii_alphabetic() => Some(answer(char::from(*letter))),
        _ => None,
    }
}

/// Reads the option that opens `text`: `B`, `(B) 48`, `option B, since`.
pub fn leading(text: &str, expecting: Expecting) -> Option<Answer> {
    let mut rest = text.trim_start_matches(is_decoration);
    let mut is_expected = expecting == Expecting::Choice;
    while let Some((word, after)) = rest.split_once(' ')
        && is_any(word, &LEAD_INS)
    {
        rest = after.trim_start_matches(is_decoration);
        is_expected = true;
    }
    let letter = rest.chars().next().filter(char::is_ascii_alphabetic)?;
    let after = rest[1..].trim_start_matches(['*', '$', '_']);
    let is_option = match letter {
        'A'..='J' if sets_letter_apart(after) => true,
        'A'..='J' => {
            (is_expected || after.starts_with(" ("))
                && continues_as_prose(after)
                && !is_english_word(letter, after)
        }
        'a'..='j' => is_expected && sets_letter_apart(after),
        _ => false,
    };
    if !is_option || rules_out(after) || offers_another(after) {
        return None;
    }
    Some(answer(letter))
}

/// Whether a bracket, punctuation or nothing follows a letter. `(a)^2` and `a.m.` do not count.
fn sets_letter_apart(after: &str) -> bool {
    if let Some(rest) = after.strip_prefix([')', ']']) {
        return !rest.starts_with(['^', '(', '/']);
    }
    if let Some(rest) = after.strip_prefix(['.', ':', ',', '"']) {
        return !rest.starts_with(char::is_alphanumeric);
    }
    after.is_empty()
}

/// Whether a space follows a letter, and no operator that would make it a variable.
fn continues_as_prose(after: &str) -> bool {
    const OPERATORS: [char; 6] = ['=', '+', '*', '/', '<', '>'];
    after.starts_with([' ', '\n']) && !after.trim_start().starts_with(OPERATORS)
}

/// Tells "A cat" and "I think" from "A is right" and "A because".
fn is_english_word(letter: char, after: &str) -> bool {
    const AFTER_OPTION: [&str; 6] = ["is", "because", "since", "as", "est", "car"];
    let next_word = after.split_whitespace().next().unwrap_or("");
    matches!(letter, 'A' | 'I')
        && next_word.starts_with(char::is_lowercase)
        && !AFTER_OPTION.contains(&next_word)
}

/// Whether a letter is followed by "is wrong" or the like.
fn rules_out(after: &str) -> bool {
    let predicate = after
        .strip_prefix(" is ")
        .or_else(|| after.strip_prefix(" est "));
    predicate.is_some_and(|predicate| DENIALS.iter().any(|denial| predicate.starts_with(denial)))
}

/// Whether another option follows, as in `A or B` and `A, C`.
fn offers_another(after: &str) -> bool {
    const JOINTS: [&str; 7] = ["or ", "and ", "ou ", "et ", ",", "/", "&"];
    let after = after.trim_start_matches([')', ']', ' ']);
    let Some(rest) = JOINTS.iter().find_map(|joint| after.strip_prefix(joint)) else {
        return false;
    };
    let next_word = rest.split_whitespace().next().unwrap_or("");
    matches!(undecorated(next_word).as_bytes(), [b'A'..=b'H'])
}

/// Reads the one option that a sentence names, unless the sentence rules it out.
pub fn named_in(sentence: &str) -> Option<Answer> {
    let mut found = None;
    let mut previous = "";
    for written in sentence.split_whitespace() {
        let word = undecorated(written);
        if DENIALS.contains(&word) {
            return None;
        }
        if let [letter @ b'A'..=b'J'] = *word.as_bytes() {
            let is_second_option = matches!(previous, "or" | "and" | "ou" | "et")
                || found.is_some_and(|first| first != letter);
            if is_second_option && letter != b'I' {
                return None;
            }
            let is_marked = written.contains([')', '*'])
                || is_any(previous, &LEAD_INS)
                || matches!(previous, "is" | "be" | "est" | "c'est");
            // Any punctuation is enough for a letter that is not also an English word.
            let is_set_apart = written != word && !matches!(letter, b'A' | b'I');
            if found.is_none() && (is_marked || is_set_apart) {
                found = Some(letter);
            }
        }
        previous = word;
    }
    Some(answer(char::from(found?)))
}

fn answer(letter: char) -> Answer {
    let letter = letter.to_ascii_uppercase();
    Answer::new(letter, Value::Choice(letter))
}

fn undecorated(word: &str) -> &str {
    word.trim_matches(|c| is_decoration(c) || c == ',')
}

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || "*_`$\"'“”«»()[]{}.:".contains(c)
}
