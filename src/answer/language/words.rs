//! A list of words and phrases, and the ways of looking for them in a text. Case never counts, a
//! match never starts or ends inside a word, and no search allocates.

use std::ops::Range;

use serde::Deserialize;

/// Written in the table as one string, with `|` between the entries.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Words {
    /// In the order of their [`initial`], and longest first among those that share one.
    entries: Vec<Box<str>>,
    /// The initial of each entry, kept apart so that searching them is quick.
    initials: Vec<u8>,
    /// In bytes. Most texts that are looked up are longer, and need no search.
    longest: usize,
}

impl From<String> for Words {
    fn from(row: String) -> Self {
        let mut entries: Vec<Box<str>> = entries(&row).flat_map(spellings).collect();
        entries.sort_by_key(|entry| (initial(entry), std::cmp::Reverse(entry.len())));
        entries.dedup();
        let initials = entries.iter().map(|entry| initial(entry)).collect();
        let longest = entries.iter().map(|entry| entry.len()).max().unwrap_or(0);
        Self {
            entries,
            initials,
            longest,
        }
    }
}

/// The entries of a row, in the order in which they are written.
pub fn entries(row: &str) -> impl Iterator<Item = &str> {
    row.split(['|', '\n'])
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
}

/// Searches ignore only ASCII case, so an accented capital and a curly apostrophe are listed too.
fn spellings(entry: &str) -> Vec<Box<str>> {
    let mut spellings = vec![entry.to_owned()];
    if !entry.is_ascii() {
        let (first, rest) = entry.split_at(entry.ceil_char_boundary(1));
        spellings.extend([first.to_uppercase() + rest, entry.to_uppercase()]);
    }
    if entry.contains('\'') {
        let curly: Vec<_> = spellings.iter().map(|s| s.replace('\'', "’")).collect();
        spellings.extend(curly);
    }
    spellings.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
    spellings.into_iter().map(Box::from).collect()
}

fn initial(text: &str) -> u8 {
    text.bytes().next().unwrap_or(0).to_ascii_lowercase()
}

impl Words {
    /// Whether the whole text is an entry.
    pub fn has(&self, text: &str) -> bool {
        text.len() <= self.longest
            && self
                .starting_like(text)
                .any(|entry| entry.eq_ignore_ascii_case(text))
    }

    /// What follows the longest entry that opens `text`.
    pub fn strip_from<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.starting_like(text).find_map(|entry| {
            let (start, rest) = text.split_at_checked(entry.len())?;
            (start.eq_ignore_ascii_case(entry) && !splits_word(start, rest)).then_some(rest)
        })
    }

    /// Whether `text` opens with an entry, after any Markdown.
    pub fn opens(&self, text: &str) -> bool {
        self.strip_from(text.trim_start_matches(['*', '#', ' ']))
            .is_some()
    }

    /// What precedes the entry that ends `text`.
    pub fn strip_from_end<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.iter().find_map(|entry| {
            let (rest, end) = text.split_at_checked(text.len().checked_sub(entry.len())?)?;
            (end.eq_ignore_ascii_case(entry) && !splits_word(rest, end)).then_some(rest)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| &**entry)
    }

    pub fn occurs_in(&self, text: &str) -> bool {
        self.find_in(text).next().is_some()
    }

    /// Where entries occur in `text`, in order. They may overlap.
    pub fn find_in(&self, text: &str) -> impl DoubleEndedIterator<Item = Range<usize>> {
        text.char_indices()
            .filter(|(at, c)| *c != ' ' && !splits_word(&text[..*at], &text[*at..]))
            .filter_map(|(at, _)| Some(at..text.len() - self.strip_from(&text[at..])?.len()))
    }

    fn starting_like(&self, text: &str) -> impl Iterator<Item = &str> {
        let wanted = initial(text);
        let first = self.initials.partition_point(|known| *known < wanted);
        let onwards = self.entries[first..].iter().map(|entry| &**entry);
        onwards.take_while(move |entry| initial(entry) == wanted)
    }
}

fn splits_word(before: &str, after: &str) -> bool {
    before.ends_with(is_spaced_letter) && after.starts_with(is_spaced_letter)
}

fn is_spaced_letter(c: char) -> bool {
    c.is_alphabetic() && !is_unspaced(c)
}

/// Whether a character is of Chinese or Japanese, which put no spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{9fff}')
}
