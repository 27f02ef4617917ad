//! Reads a few words as an answer. Case, spacing and a leading article do not count in words. In a
//! formula that could not be evaluated, only spacing does not count.

use unicode_normalization::UnicodeNormalization;

use super::markup::strip_markup;
use super::notation::plain;
use super::sentence::is_any;
use super::value::Value;
use super::{Answer, date};

pub const MAX_BYTES: usize = 2000;

pub fn read(text: &str) -> Option<Answer> {
    let text = strip_markup(text);
    if text.len() > MAX_BYTES {
        return None;
    }
    if let Some(yes) = yes_or_no(text.trim_end_matches(['!', ' '])) {
        return Some(Answer::new(text, Value::YesNo { yes, figure: None }));
    }
    let key = if let Some(key) = date::key(text) {
        key
    } else if text.contains(['\\', '^', '=']) {
        plain(text).replace(' ', "")
    } else {
        words_key(text)
    };
    if key.is_empty() {
        return None;
    }
    Some(Answer::new(text, Value::Text(key)))
}

/// Returns `true` for a yes, `false` for a no, and `None` for any other word.
pub fn yes_or_no(word: &str) -> Option<bool> {
    if is_any(word, &["yes", "oui"]) {
        Some(true)
    } else if is_any(word, &["no", "non"]) {
        Some(false)
    } else {
        None
    }
}

/// The form in which words are compared.
fn words_key(text: &str) -> String {
    let composed: String = text.nfc().collect();
    let mut folded = composed.to_lowercase().replace('’', "'");
    // After a word "!" is an exclamation, but after a number it may be a factorial.
    if let Some(rest) = folded.strip_suffix('!')
        && rest.trim_end().ends_with(char::is_alphabetic)
    {
        folded.pop();
    }
    let words: Vec<_> = folded.split_whitespace().collect();
    match words[..] {
        ["the" | "a" | "an" | "le" | "la" | "les", noun, ..] if noun.len() > 2 => {
            words[1..].join(" ")
        }
        _ => words.join(" "),
    }
}
