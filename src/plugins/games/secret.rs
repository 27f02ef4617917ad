//! The referee's two questions: is this guess the secret, and does this text give it away?
//!
//! The first is strict and the second generous, since a false win and a missed leak both spoil the game.

use std::ops::Range;

use super::words::{Word, words};

pub const MAX_LETTERS: usize = 100;
const MASK: &str = "•••";
/// From these lengths on, a reader knows the secret with an ending added, anywhere inside a word, and despite a typo.
const STEM_FROM: usize = 4;
const INSIDE_FROM: usize = 6;
const LETTERS_PER_TYPO: usize = 7;
/// English and French plurals, as the ending that is replaced and its replacement.
const PLURALS: [(&str, &str); 7] = [
    ("", "s"),
    ("", "x"),
    ("", "es"),
    ("y", "ies"),
    ("f", "ves"),
    ("fe", "ves"),
    ("al", "aux"),
];

pub struct Secret {
    letters: Vec<char>,
    /// After how many letters each of its words ends.
    breaks: Vec<usize>,
    /// The letters, and their plurals.
    forms: Vec<Vec<char>>,
}

impl Secret {
    /// None unless `word` has from one to [`MAX_LETTERS`] letters or digits.
    pub fn new(word: &str) -> Option<Self> {
        let (mut letters, mut breaks) = (Vec::new(), Vec::new());
        for word in words(word) {
            letters.extend(word.letters);
            breaks.push(letters.len());
        }
        let singular: String = letters.iter().collect();
        let plurals = PLURALS
            .iter()
            .filter_map(|(old, new)| Some(format!("{}{new}", singular.strip_suffix(old)?)));
        let forms = plurals
            .map(|plural| plural.chars().collect())
            .chain([letters.clone()])
            .collect();
        (1..=MAX_LETTERS).contains(&letters.len()).then_some(Self {
            letters,
            breaks,
            forms,
        })
    }

    pub fn letters(&self) -> &[char] {
        &self.letters
    }

    /// Each place where `text` says it whole. A space counts only where it has a break: "la pin" is no "lapin".
    pub fn said_in(&self, text: &str) -> Vec<Range<usize>> {
        let words = words(text);
        let said_from = |start: usize| {
            let mut matched = 0;
            for word in &words[start..] {
                let is_split = matched > 0 && word.follows_space && !self.breaks.contains(&matched);
                if is_split || !self.letters[matched..].starts_with(&word.letters) {
                    return None;
                }
                matched += word.letters.len();
                if matched == self.letters.len() {
                    return Some(words[start].bytes.start..word.bytes.end);
                }
            }
            None
        };
        (0..words.len()).filter_map(said_from).collect()
    }

    pub fn is_guessed_in(&self, text: &str) -> bool {
        !self.said_in(text).is_empty()
    }

    pub fn is_leaked_in(&self, text: &str) -> bool {
        self.first_leak(&words(text)).is_some()
    }

    /// `text` without any spelling of the secret that a reader would recognise.
    pub fn mask(&self, text: &str) -> String {
        let (mut text, mut words) = (text.to_owned(), words(text));
        let mut masked: Vec<Range<usize>> = Vec::new();
        // Taking a leak out can bring two halves together, so the search starts again each time.
        while let Some(leak) = self.first_leak(&words) {
            let bytes = words[leak.start].bytes.start..words[leak.end - 1].bytes.end;
            masked.retain(|inner| !bytes.contains(&inner.start));
            masked.push(bytes);
            words.drain(leak);
        }
        masked.sort_by_key(|bytes| bytes.start);
        masked
            .into_iter()
            .rev()
            .for_each(|bytes| text.replace_range(bytes, MASK));
        text
    }

    /// The shortest run of words, among those that end first, that spells the secret however it is spaced.
    fn first_leak(&self, words: &[Word]) -> Option<Range<usize>> {
        let ending_at = |end: usize| {
            let (mut joined, mut spaces) = (Vec::new(), 0);
            for start in (0..=end).rev() {
                joined.splice(..0, words[start].letters.iter().copied());
                if start < end && joined.len() > self.letters.len() + 8 {
                    break;
                }
                if self.resembles(&joined, spaces < self.breaks.len()) {
                    return Some(start..end + 1);
                }
                spaces += usize::from(words[start].follows_space);
            }
            None
        };
        let Some(mut leak) = (0..words.len()).find_map(ending_at) else {
            return self.spelt_out(words);
        };
        // "é-l-é-p-h-a-n" is near enough already, but its last letter must go too.
        let is_loose_letter = |next: &&Word| {
            !next.follows_space && matches!(next.letters[..], [letter] if letter.is_ascii())
        };
        leak.end += words[leak.end..].iter().take_while(is_loose_letter).count();
        Some(leak)
    }

    /// `is_unbroken` is false for letters gathered across more spaces than the secret has, which must match closely.
    fn resembles(&self, letters: &[char], is_unbroken: bool) -> bool {
        let (secret, length) = (self.letters.as_slice(), self.letters.len());
        if letters.len() + 4 < length || !is_unbroken {
            return letters == secret;
        }
        let typos = (length / LETTERS_PER_TYPO).min(3);
        let is_disguise = |form: &Vec<char>| {
            form.len() == letters.len() && letters.iter().zip(form).all(looks_like)
        };
        self.forms.iter().any(is_disguise)
            || (length >= STEM_FROM && letters.starts_with(secret) && letters.len() <= length + 2)
            || (length >= STEM_FROM && letters.len() > length && sounds(letters) == sounds(secret))
            || (length >= INSIDE_FROM && letters.windows(length).any(|part| part == secret))
            || (length >= INSIDE_FROM && letters.iter().rev().eq(secret))
            || (typos > 0
                && (is_within(letters, secret, typos)
                    || is_within(&sounds(letters), &sounds(secret), typos)))
    }

    /// Lone letters that spell the secret between other words, as in "1. C 2. H 3. A 4. T".
    fn spelt_out(&self, words: &[Word]) -> Option<Range<usize>> {
        let is_lone =
            |index: &usize| matches!(words[*index].letters[..], [letter] if letter.is_alphabetic());
        let lone: Vec<usize> = (0..words.len()).filter(is_lone).collect();
        let spells = |run: &&[usize]| {
            run.iter()
                .map(|index| &words[*index].letters[0])
                .eq(&self.letters)
        };
        let run = lone
            .windows(self.letters.len())
            .find(spells)
            .filter(|run| run.len() >= 3)?;
        Some(run[0]..run[run.len() - 1] + 1)
    }
}

/// Whether the eye takes the first for the second: itself, a digit, or a Cyrillic or Greek look-alike.
fn looks_like((seen, meant): (&char, &char)) -> bool {
    let look_alikes = match meant {
        'a' => "4аα",
        'c' => "с",
        'e' => "3еε",
        'i' => "1іι",
        'l' => "1",
        'o' => "0оο",
        'p' => "рρ",
        's' => "5ѕ",
        't' => "7тτ",
        'x' => "х",
        'y' => "у",
        _ => "",
    };
    seen == meant || look_alikes.contains(*seen)
}

/// What the ear hears: "ph" as "f", and a doubled or drawn-out letter as one.
fn sounds(letters: &[char]) -> Vec<char> {
    let mut sounds: Vec<char> = letters
        .iter()
        .collect::<String>()
        .replace("ph", "f")
        .chars()
        .collect();
    sounds.dedup();
    sounds
}

/// Whether at most `edits` insertions, deletions, replacements and swaps turn one into the other.
fn is_within(seen: &[char], meant: &[char], edits: usize) -> bool {
    let same = seen
        .iter()
        .zip(meant)
        .take_while(|pair| looks_like(*pair))
        .count();
    match (&seen[same..], &meant[same..]) {
        _ if seen.len().abs_diff(meant.len()) > edits => false,
        ([], _) | (_, []) => true,
        _ if edits == 0 => false,
        ([a, b, seen @ ..], [c, d, meant @ ..])
            if (a, b) == (d, c) && is_within(seen, meant, edits - 1) =>
        {
            true
        }
        (seen, meant) => [
            (&seen[1..], &meant[1..]),
            (&seen[1..], meant),
            (seen, &meant[1..]),
        ]
        .into_iter()
        .any(|(seen, meant)| is_within(seen, meant, edits - 1)),
    }
}
