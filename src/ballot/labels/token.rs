//! Splits text into the words and signs by which labels are matched. Case, accents, markup and the
//! spaces, hyphens and underscores between words are lost. Other signs stay, so C is not C++.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::answer::is_unspaced;

const SKIPPED: [char; 12] = ['\\', '_', '*', '`', '"', '\'', '’', '‘', '“', '”', '«', '»'];

pub struct Token {
    pub text: String,
    pub span: Range<usize>,
}

#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a str,
    at: usize,
}

pub fn tokens(text: &str) -> Tokens<'_> {
    Tokens { text, at: 0 }
}

/// What every spelling of a label has in common. A label of markup alone, such as `***`, is its own
/// key.
pub fn key_of(label: &str) -> String {
    let mut key = String::new();
    for token in tokens(label) {
        push_token(&mut key, &token.text);
    }
    if key.is_empty() {
        label.trim().into()
    } else {
        key
    }
}

/// Words are run together, so that "NotSpam" is "not spam". Numbers are kept apart.
pub fn push_token(key: &mut String, token: &str) {
    if key.ends_with(char::is_numeric) && token.starts_with(char::is_numeric) {
        key.push(' ');
    }
    key.push_str(token);
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        loop {
            let start = self.at;
            let rest = &self.text[start..];
            let first = rest.chars().next()?;
            self.at += match is_in_word(first) {
                true => rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()),
                false => first.len_utf8(),
            };
            let span = start..self.at;
            if !(first.is_whitespace() || SKIPPED.contains(&first) || self.is_hyphen(&span)) {
                let text = folded(&self.text[span.clone()]);
                return Some(Token { text, span });
            }
        }
    }
}

impl Tokens<'_> {
    /// A dash between two words or two spaces, as opposed to the minus of "-1" or "A-".
    fn is_hyphen(&self, span: &Range<usize>) -> bool {
        &self.text[span.clone()] == "-"
            && self.text[..span.start].ends_with(is_in_word)
                == self.text[span.end..].starts_with(is_in_word)
    }
}

/// Chinese and Japanese put no spaces between words, so each of their characters is a token.
fn is_in_word(c: char) -> bool {
    (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c)
}

fn folded(word: &str) -> String {
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    word.to_lowercase()
        .nfd()
        .filter(|c| !is_accent(c))
        .collect()
}
