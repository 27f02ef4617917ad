//! The referee's two questions: is this guess the secret, and does this text give it away?
//!
//! The first is strict and the second generous, since a false win and a missed leak both spoil the
//! game.

use std::ops::Range;

use super::spelling::{is_within_edits, looks_the_same, phonetic, plurals};
use super::words::{Word, words};

pub const MAX_LETTERS: usize = 100;
const MASK: &str = "•••";
/// A secret of this many letters is recognised with a short ending added, or drawn out.
const MIN_LETTERS_AS_STEM: usize = 4;
const MAX_ENDING_LETTERS: usize = 2;
/// A secret of this many letters is recognised inside another word, or backwards.
const MIN_LETTERS_WHEN_HIDDEN: usize = 6;
/// A secret of this many letters is recognised when its letters are scattered among other words.
const MIN_LETTERS_WHEN_SCATTERED: usize = 3;
const LETTERS_PER_TYPO: usize = 7;
const MAX_TYPOS: usize = 3;
/// How much shorter than the secret a leak can be.
const MAX_MISSING_LETTERS: usize = 4;
/// How much longer than the secret a leak of several words can be.
const MAX_EXTRA_LETTERS: usize = 8;

pub struct Secret {
    letters: Vec<char>,
    /// After how many letters each of its words ends.
    word_ends: Vec<usize>,
    /// The letters, and their plurals.
    forms: Vec<Vec<char>>,
}

impl Secret {
    /// None unless `text` has from one to [`MAX_LETTERS`] letters or digits.
    pub fn new(text: &str) -> Option<Self> {
        let mut letters = Vec::new();
        let mut word_ends = Vec::new();
        for word in words(text) {
            letters.extend(word.letters);
            word_ends.push(letters.len());
        }
        if !(1..=MAX_LETTERS).contains(&letters.len()) {
            return None;
        }
        let mut forms = plurals(&letters);
        forms.push(letters.clone());
        Some(Self {
            letters,
            word_ends,
            forms,
        })
    }

    pub fn letters(&self) -> &[char] {
        &self.letters
    }

    pub fn is_guessed_in(&self, text: &str) -> bool {
        !self.find_exact(text).is_empty()
    }

    pub fn is_leaked_in(&self, text: &str) -> bool {
        self.first_leak(&words(text)).is_some()
    }

    /// The bytes of each place where `text` says the whole secret. A space is allowed only between
    /// the secret's own words, so "la pin" is not "lapin".
    pub fn find_exact(&self, text: &str) -> Vec<Range<usize>> {
        let words = words(text);
        (0..words.len())
            .filter_map(|start| self.exact_match_at_start(&words[start..]))
            .collect()
    }

    fn exact_match_at_start(&self, words: &[Word]) -> Option<Range<usize>> {
        let mut matched = 0;
        for word in words {
            let is_split = matched > 0 && word.follows_space && !self.word_ends.contains(&matched);
            if is_split || !self.letters[matched..].starts_with(&word.letters) {
                return None;
            }
            matched += word.letters.len();
            if matched == self.letters.len() {
                return Some(words[0].bytes.start..word.bytes.end);
            }
        }
        None
    }

    /// `text` without any spelling of the secret that a reader would recognise.
    pub fn mask(&self, text: &str) -> String {
        let mut words = words(text);
        let mut to_mask: Vec<Range<usize>> = Vec::new();
        // Taking a leak out can bring two halves together, so the search starts again each time.
        while let Some(leak) = self.first_leak(&words) {
            let bytes = words[leak.start].bytes.start..words[leak.end - 1].bytes.end;
            to_mask.retain(|inner| !bytes.contains(&inner.start));
            to_mask.push(bytes);
            words.drain(leak);
        }
        // Replacing from the end keeps the earlier positions valid.
        to_mask.sort_by_key(|bytes| bytes.start);
        let mut text = text.to_owned();
        for bytes in to_mask.into_iter().rev() {
            text.replace_range(bytes, MASK);
        }
        text
    }

    /// The indexes of the words in the leak that ends first.
    fn first_leak(&self, words: &[Word]) -> Option<Range<usize>> {
        let Some(mut leak) = (1..=words.len()).find_map(|end| self.leak_at_end(&words[..end]))
        else {
            return self.scattered_leak(words);
        };
        // "é-l-é-p-h-a-n" is near enough already, but the "t" that follows must go too.
        while let Some(next) = words.get(leak.end)
            && !next.follows_space
            && next.single_letter().is_some_and(|letter| letter.is_ascii())
        {
            leak.end += 1;
        }
        Some(leak)
    }

    /// The fewest words at the end of `words` that spell the secret, however they are spaced.
    fn leak_at_end(&self, words: &[Word]) -> Option<Range<usize>> {
        let mut joined = Vec::new();
        let mut spaces = 0;
        for (start, word) in words.iter().enumerate().rev() {
            joined.splice(..0, word.letters.iter().copied());
            let is_several_words = start + 1 < words.len();
            if is_several_words && joined.len() > self.letters.len() + MAX_EXTRA_LETTERS {
                break;
            }
            // Letters that are gathered across more spaces than the secret has must match exactly.
            let is_leak = if spaces < self.word_ends.len() {
                self.resembles(&joined)
            } else {
                joined == self.letters
            };
            if is_leak {
                return Some(start..words.len());
            }
            if word.follows_space {
                spaces += 1;
            }
        }
        None
    }

    /// Whether a reader would recognise the secret in `letters`.
    fn resembles(&self, letters: &[char]) -> bool {
        if letters.len() + MAX_MISSING_LETTERS < self.letters.len() {
            return false;
        }
        self.forms.iter().any(|form| looks_the_same(letters, form))
            || self.is_lengthened_in(letters)
            || self.is_hidden_in(letters)
            || self.is_misspelt_in(letters)
    }

    /// As "chat" is in "chaton" and in "chaaat".
    fn is_lengthened_in(&self, letters: &[char]) -> bool {
        let secret = self.letters();
        if secret.len() < MIN_LETTERS_AS_STEM {
            return false;
        }
        let has_ending =
            letters.starts_with(secret) && letters.len() <= secret.len() + MAX_ENDING_LETTERS;
        has_ending || (letters.len() > secret.len() && phonetic(letters) == phonetic(secret))
    }

    /// As "elephant" is in "elephanteau" and in "tnahpele".
    fn is_hidden_in(&self, letters: &[char]) -> bool {
        let secret = self.letters();
        if secret.len() < MIN_LETTERS_WHEN_HIDDEN {
            return false;
        }
        let is_inside = letters.windows(secret.len()).any(|part| part == secret);
        is_inside || letters.iter().rev().eq(secret)
    }

    /// As "elephant" is in "elpehant" and in "elefent".
    fn is_misspelt_in(&self, letters: &[char]) -> bool {
        let secret = self.letters();
        let typos = (secret.len() / LETTERS_PER_TYPO).min(MAX_TYPOS);
        if typos == 0 {
            return false;
        }
        is_within_edits(letters, secret, typos)
            || is_within_edits(&phonetic(letters), &phonetic(secret), typos)
    }

    /// Single letters that spell the secret between other words, as in "1. C 2. H 3. A 4. T".
    fn scattered_leak(&self, words: &[Word]) -> Option<Range<usize>> {
        let length = self.letters.len();
        if length < MIN_LETTERS_WHEN_SCATTERED {
            return None;
        }
        let mut letters = Vec::new();
        let mut word_indexes = Vec::new();
        for (index, word) in words.iter().enumerate() {
            if let Some(letter) = word.single_letter()
                && letter.is_alphabetic()
            {
                letters.push(letter);
                word_indexes.push(index);
            }
        }
        let first = letters
            .windows(length)
            .position(|part| part == self.letters)?;
        let last = first + length - 1;
        Some(word_indexes[first]..word_indexes[last] + 1)
    }
}
