//! Text as the referee reads it: words without case, accents or ligatures, each with its place in
//! the text.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub struct Word {
    pub letters: Vec<char>,
    pub bytes: Range<usize>,
    /// Whether white space, and not punctuation alone, comes between it and the word before.
    pub follows_space: bool,
}

impl Word {
    /// Its letter or digit, if it has only one.
    pub fn single_letter(&self) -> Option<char> {
        match self.letters[..] {
            [letter] => Some(letter),
            _ => None,
        }
    }
}

pub fn words(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut is_in_word = false;
    let mut follows_space = false;
    for (start, character) in text.char_indices() {
        let end = start + character.len_utf8();
        let letters = plain_letters(character);
        let can_continue_word =
            !stands_alone(character) && (!letters.is_empty() || is_invisible(character));
        if is_in_word
            && can_continue_word
            && let Some(word) = words.last_mut()
        {
            word.letters.extend(letters);
            word.bytes.end = end;
        } else if letters.is_empty() {
            is_in_word = false;
            follows_space |= character.is_whitespace();
        } else {
            words.push(Word {
                letters,
                bytes: start..end,
                follows_space,
            });
            is_in_word = !stands_alone(character);
            follows_space = false;
        }
    }
    words
}

/// An accent, a soft hyphen or a character of no width. None of these ends a word.
fn is_invisible(character: char) -> bool {
    is_combining_mark(character)
        || matches!(character, '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}')
}

/// Thai, kana, Han and Hangul put no space around a word, so any of their characters may start or
/// end one.
fn stands_alone(character: char) -> bool {
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
        && !is_combining_mark(character)
}

/// The letters and digits that `character` stands for, in lower case and without accents.
fn plain_letters(character: char) -> Vec<char> {
    let mut letters = Vec::new();
    for letter in character.nfkd().flat_map(char::to_lowercase) {
        match letter {
            // These have no decomposition in Unicode.
            'œ' => letters.extend(['o', 'e']),
            'æ' => letters.extend(['a', 'e']),
            'ß' => letters.extend(['s', 's']),
            'ø' => letters.push('o'),
            'ł' => letters.push('l'),
            'đ' => letters.push('d'),
            'ı' => letters.push('i'),
            'ς' => letters.push('σ'),
            _ if letter.is_alphanumeric() && !is_combining_mark(letter) => letters.push(letter),
            _ => {}
        }
    }
    letters
}
