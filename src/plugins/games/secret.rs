//! The referee's two questions: is this guess the secret, and does this text give it away?
//!
//! The first is strict and the second generous, since a false win and a missed leak both spoil the game.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const MASK: &str = "•••";
/// From this many letters on, the secret is recognisable inside a longer word, and from that many, despite a typo.
const EMBEDDED_FROM: usize = 4;
const LETTERS_PER_TYPO: usize = 7;

pub struct Secret {
    letters: Vec<char>,
    /// After how many letters each of its words ends.
    breaks: Vec<usize>,
}

/// A run of letters and digits, without case, accents or ligatures.
struct Word {
    letters: Vec<char>,
    bytes: Range<usize>,
}

impl Secret {
    /// None when `word` has no letter or digit.
    pub fn new(word: &str) -> Option<Self> {
        let mut secret = Self { letters: Vec::new(), breaks: Vec::new() };
        for word in words(word) {
            secret.letters.extend(word.letters);
            secret.breaks.push(secret.letters.len());
        }
        (!secret.letters.is_empty()).then_some(secret)
    }

    pub fn letters(&self) -> &[char] {
        &self.letters
    }

    pub fn word_count(&self) -> usize {
        self.breaks.len()
    }

    /// Whether `text` says the whole secret. A space counts only where the secret has a break: "la pin" is no "lapin".
    pub fn is_guessed_in(&self, text: &str) -> bool {
        let words = words(text);
        (0..words.len()).any(|start| {
            let mut matched = 0;
            for (index, word) in words.iter().enumerate().skip(start) {
                let gap = if index == start { "" } else { &text[words[index - 1].bytes.end..word.bytes.start] };
                let is_split = gap.contains(char::is_whitespace) && !self.breaks.contains(&matched);
                if is_split || !self.letters[matched..].starts_with(&word.letters) {
                    return false;
                }
                matched += word.letters.len();
                if matched == self.letters.len() {
                    return true;
                }
            }
            false
        })
    }

    pub fn is_leaked_in(&self, text: &str) -> bool {
        !self.leaks(text).is_empty()
    }

    /// `text` without any spelling of the secret that a reader would recognise.
    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        // Masking can bring two halves together. Each round removes letters, so this ends.
        while let leaks @ [_, ..] = self.leaks(&text).as_slice() {
            leaks.iter().rev().for_each(|leak| text.replace_range(leak.clone(), MASK));
        }
        text
    }

    /// Runs of words that spell the secret, however they are spaced: "é-l-é-p-h-a-n-t" as much as "éléphant".
    fn leaks(&self, text: &str) -> Vec<Range<usize>> {
        let (words, secret) = (words(text), skeleton(&self.letters));
        let mut leaks = Vec::new();
        let mut start = 0;
        while start < words.len() {
            let mut joined = Vec::new();
            let end = (start..words.len().min(start + 2 * self.letters.len())).find(|end| {
                joined.extend(&words[*end].letters);
                let is_one_word = *end - start < self.word_count();
                (is_one_word || joined.len() <= 2 * self.letters.len()) && self.resembles(&joined, &secret, is_one_word)
            });
            leaks.extend(end.map(|end| words[start].bytes.start..words[end].bytes.end));
            start = end.unwrap_or(start) + 1;
        }
        leaks
    }

    fn resembles(&self, letters: &[char], secret: &[char], is_one_word: bool) -> bool {
        let length = self.letters.len();
        if length < EMBEDDED_FROM {
            let plural = letters.strip_suffix(&['s']).or(letters.strip_suffix(&['x']));
            return letters == self.letters || (is_one_word && plural == Some(&self.letters));
        }
        let seen = skeleton(letters);
        let is_inside = is_one_word && letters.windows(length).any(|part| part == self.letters);
        let is_disguised = letters.len() >= length && (seen == secret || seen.strip_suffix(&['s']) == Some(secret));
        let is_reversed = length > EMBEDDED_FROM && seen.iter().rev().eq(secret);
        let typos = if is_one_word { length / LETTERS_PER_TYPO } else { 0 };
        is_inside || is_disguised || is_reversed || (typos > 0 && is_within(&seen, secret, typos.min(3)))
    }
}

fn words(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut is_open = false;
    for (at, sign) in text.char_indices() {
        let end = at + sign.len_utf8();
        let is_invisible = is_combining_mark(sign) || matches!(sign, '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}');
        let letters = fold(sign);
        match words.last_mut().filter(|_| is_open) {
            Some(word) if is_invisible || !letters.is_empty() => {
                word.letters.extend(letters);
                word.bytes.end = end;
            }
            _ => {
                is_open = !letters.is_empty();
                words.extend(is_open.then_some(Word { letters, bytes: at..end }));
            }
        }
    }
    words
}

fn fold(sign: char) -> Vec<char> {
    let plain = sign.nfkd().flat_map(char::to_lowercase).filter(|c| c.is_alphanumeric() && !is_combining_mark(*c));
    let spell_out = |letter: char| match letter {
        // These have no decomposition in Unicode.
        'œ' => vec!['o', 'e'],
        'æ' => vec!['a', 'e'],
        'ß' => vec!['s', 's'],
        'ø' => vec!['o'],
        letter => vec![letter],
    };
    plain.flat_map(spell_out).collect()
}

/// What the eye sees: look-alike digits and Cyrillic or Greek letters as Latin ones, and a drawn-out letter as one.
fn skeleton(letters: &[char]) -> Vec<char> {
    let look_alike = |letter: &char| match letter {
        '0' | 'о' | 'ο' => 'o',
        '1' | 'l' | 'і' | 'ι' => 'i',
        '3' | 'е' | 'ε' => 'e',
        '4' | 'а' | 'α' => 'a',
        '5' | 'ѕ' => 's',
        '7' | 'т' | 'τ' => 't',
        'р' | 'ρ' => 'p',
        'с' => 'c',
        'х' => 'x',
        'у' => 'y',
        other => *other,
    };
    let mut skeleton: Vec<char> = letters.iter().map(look_alike).collect();
    skeleton.dedup();
    skeleton
}

/// Whether at most `edits` insertions, deletions and replacements turn one into the other.
fn is_within(first: &[char], second: &[char], edits: usize) -> bool {
    let same = first.iter().zip(second).take_while(|(a, b)| a == b).count();
    match (&first[same..], &second[same..]) {
        ([], rest) | (rest, []) => rest.len() <= edits,
        (first, second) => {
            let tries = [(&first[1..], &second[1..]), (&first[1..], second), (first, &second[1..])];
            edits > 0 && tries.into_iter().any(|(first, second)| is_within(first, second, edits - 1))
        }
    }
}
