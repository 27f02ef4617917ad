//! Reads the letter of a multiple-choice option. The article "A", the pronoun "I" and a hedge
//! between two options are not choices.

use crate::answer::compare::Answer;
use crate::answer::language::WORDS;

use super::notation::plain;
pub use super::options::Expecting;
use super::options::{self, List, is_decoration, offers_another, skip_lead_in};
use super::short_text::is_disowned;
use crate::answer::text::words::ends_with_any;

/// The text in plain notation, in which bold marks are not taken for a power.
pub fn plain_text(text: &str) -> String {
    plain(&text.replace("**", ""))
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
    match options::read(text, expecting) {
        Some(List::Chosen(letters)) => return Some(Answer::from_letters(letters)),
        Some(List::Undecided) => return None,
        None => {}
    }
    let (rest, has_lead_in) = skip_lead_in(text);
    let is_expected = expecting == Expecting::Choice || has_lead_in;
    let letter = rest.chars().next().filter(char::is_ascii_alphabetic)?;
    let after = rest[1..].trim_start_matches(['*', '$', '_']);
    let is_option = match letter {
        'A'..='J' if sets_letter_apart(after) => true,
        'A'..='J' => {
            (is_expected || after.starts_with(" ("))
                && continues_as_prose(after)
                && !is_english_word(letter, after)
        }
        // `c)`, `(c)` and `(c) iron` are options, while `(c) + 1` is a formula.
        'a'..='j' if after.starts_with(')') && !is_expected => {
            let word = after[1..].split_whitespace().next().unwrap_or("");
            let has_text = after.starts_with(") ")
                && word.len() > 2
                && word.starts_with(char::is_alphanumeric);
            has_text || after == ")" || (!text.starts_with('(') && sets_letter_apart(after))
        }
        'a'..='j' => is_expected && (sets_letter_apart(after) || gives_reason(after)),
        _ => false,
    };
    if !is_option || WORDS.rejections.opens(after) || offers_another(after) {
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

fn gives_reason(after: &str) -> bool {
    after.starts_with(' ') && WORDS.reasons.opens(after) && after.split_whitespace().count() > 1
}

/// Whether a space follows a letter, and no operator that would make it a variable.
fn continues_as_prose(after: &str) -> bool {
    const OPERATORS: [char; 6] = ['=', '+', '*', '/', '<', '>'];
    after.starts_with([' ', '\n']) && !after.trim_start().starts_with(OPERATORS)
}

/// Tells "A cat" and "I think" from "A is right" and "A because".
fn is_english_word(letter: char, after: &str) -> bool {
    let next_word = after.split_whitespace().next().unwrap_or("");
    matches!(letter, 'A' | 'I')
        && next_word.starts_with(char::is_lowercase)
        && !WORDS.copulas.has(next_word)
        && !WORDS.reasons.has(next_word)
        && !WORDS.comments.has(next_word)
}

/// Reads the options that a sentence chooses, unless it rules any out.
pub fn named_in(sentence: &str) -> Option<Answer> {
    let spoilers = [&WORDS.denials, &WORDS.wrong, &WORDS.also_right];
    if spoilers.iter().any(|row| row.occurs_in(sentence)) {
        return None;
    }
    let words: Vec<&str> = sentence.split_whitespace().collect();
    let mut found = None;
    for (index, written) in words.iter().enumerate() {
        let before = &words[..index];
        let Some(letter) = letter_of(written, before) else {
            continue;
        };
        let previous = before.last().map_or("", |word| undecorated(word));
        let is_joined = WORDS.ands.has(previous) || WORDS.ors.has(previous);
        if letter != 'I' && (is_joined || found.is_some_and(|first| first != letter)) {
            return listed_in(sentence, &words);
        }
        let is_marked = written.contains([')', '*']) || is_introduced(before);
        // Any punctuation is enough for a letter that is not also an English word.
        let is_set_apart = written.len() > 1 && !matches!(letter, 'A' | 'I');
        if found.is_none() && (is_marked || is_set_apart) {
            found = Some(letter);
        }
    }
    // "I would never pick C" and "many would pick C" choose nothing.
    let last_pick = WORDS.picking.find_in(sentence).next_back();
    let is_refused = last_pick.is_some_and(|verb| is_disowned(&sentence[..verb.start]));
    Some(answer(found.filter(|_| !is_refused)?))
}

/// The option that a word may be, in capitals. In lower case it must be like `c)`, "option c" or
/// "I pick c".
fn letter_of(written: &str, before: &[&str]) -> Option<char> {
    match *undecorated(written).as_bytes() {
        [letter @ b'A'..=b'J'] => Some(char::from(letter)),
        [letter @ b'a'..=b'j'] => {
            let is_named = letter != b'a'
                && (ends_with_any(before, &WORDS.option_nouns)
                    || ends_with_any(before, &WORDS.picking));
            let is_bracketed = written.contains(')') && is_introduced(before);
            (is_named || is_bracketed).then_some(char::from(letter).to_ascii_uppercase())
        }
        _ => None,
    }
}

/// Whether the words before a letter put it forward: "option", "is", "I would pick".
fn is_introduced(before: &[&str]) -> bool {
    let rows = [
        &WORDS.option_nouns,
        &WORDS.copulas,
        &WORDS.presentatives,
        &WORDS.picking,
    ];
    let follows_article = before
        .last()
        .is_some_and(|word| word.len() > 1 && WORDS.articles.has(word));
    follows_article || rows.iter().any(|row| ends_with_any(before, row))
}

/// The list in a sentence, if it holds every letter that the sentence names.
fn listed_in(sentence: &str, words: &[&str]) -> Option<Answer> {
    let List::Chosen(listed) = options::first_in(sentence)? else {
        return None;
    };
    let answer = Answer::from_letters(listed);
    let mut letters = words.iter().filter_map(|word| letter_of(word, &[]));
    let is_whole = letters.all(|letter| letter == 'I' || answer.canonical.contains(letter));
    let weighs_them = WORDS.weighing.occurs_in(sentence);
    (is_whole && !weighs_them).then_some(answer)
}

fn answer(letter: char) -> Answer {
    Answer::from_letters([letter])
}

fn undecorated(word: &str) -> &str {
    word.trim_matches(|c| is_decoration(c) || matches!(c, ',' | '!' | ';'))
}
