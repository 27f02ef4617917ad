//! Text as the referee reads it: words without case, accents or ligatures, each with its place in the text.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

pub struct Word {
    pub letters: Vec<char>,
    pub bytes: Range<usize>,
    /// Whether white space, and not punctuation alone, comes between it and the word before.
    pub follows_space: bool,
}

pub fn words(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let (mut is_open, mut follows_space) = (false, false);
    for (at, sign) in text.char_indices() {
        let end = at + sign.len_utf8();
        let is_invisible = is_combining_mark(sign)
            || matches!(sign, '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}');
        let letters = fold(sign);
        match words.last_mut().filter(|_| is_open && !stands_alone(sign)) {
            Some(word) if is_invisible || !letters.is_empty() => {
                word.letters.extend(letters);
                word.bytes.end = end;
            }
            _ if letters.is_empty() => {
                (is_open, follows_space) = (false, follows_space || sign.is_whitespace())
            }
            _ => {
                words.push(Word {
                    letters,
                    bytes: at..end,
                    follows_space,
                });
                (is_open, follows_space) = (!stands_alone(sign), false);
            }
        }
    }
    words
}

/// Thai, kana, Han and Hangul put no space around a word, so any of their characters may start or end one.
fn stands_alone(sign: char) -> bool {
    matches!(sign, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
        && !is_combining_mark(sign)
}

fn fold(sign: char) -> Vec<char> {
    let plain = sign
        .nfkd()
        .flat_map(char::to_lowercase)
        .filter(|c| c.is_alphanumeric() && !is_combining_mark(*c));
    let spell_out = |letter: char| match letter {
        // These have no decomposition in Unicode.
        'œ' => vec!['o', 'e'],
        'æ' => vec!['a', 'e'],
        'ß' => vec!['s', 's'],
        'ø' => vec!['o'],
        'ł' => vec!['l'],
        'đ' => vec!['d'],
        'ı' => vec!['i'],
        'ς' => vec!['σ'],
        letter => vec![letter],
    };
    plain.flat_map(spell_out).collect()
}
