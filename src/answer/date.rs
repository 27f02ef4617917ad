//! Recognises dates, in English and French, so that a date is one answer and never one of its numbers.

use std::sync::LazyLock;

use super::literal::split_digits;
use super::phrase::bare;
use super::sentence::is_any;

const MONTHS: [&str; 12] = [
    "january janvier jan",
    "february février fevrier feb",
    "march mars mar",
    "april avril apr",
    "may mai",
    "june juin jun",
    "july juillet jul",
    "august août aout aug",
    "september septembre sep sept",
    "october octobre oct",
    "november novembre nov",
    "december décembre decembre dec",
];
/// The most words that are looked at: "the 8th of May 1945", and one to see that nothing follows.
const MAX_WORDS: usize = 7;

/// The date that opens `words`: how many of them it takes, and a key that is the same however it is written.
pub fn opening(words: &[&str]) -> Option<(usize, String)> {
    let word = |index: usize| words.get(index).map_or("", |word| bare(word));
    // A word that runs on from the one before it, with no punctuation between them.
    let next = |index: usize| {
        if words[index - 1].ends_with(char::is_alphanumeric) {
            word(index)
        } else {
            ""
        }
    };
    let first = word(0);
    let (day, month, length) = if first.starts_with(|c: char| c.is_ascii_digit()) {
        let Some(day) = day(first) else {
            return Some((1, numeric(first)?));
        };
        let at = if next(1) == "of" { 2 } else { 1 };
        let month = month(next(at))?;
        // "5 may be left", "5 Mars bars".
        if matches!(word(at), "may" | "march" | "Mars")
            && next(at + 1).starts_with(char::is_alphabetic)
        {
            return None;
        }
        (day, month, at + 1)
    } else {
        let month = month(first)?;
        if is_year(next(1)) {
            return Some((2, key(0, month, word(1))));
        }
        let day =
            day(next(1)).filter(|_| first.starts_with(char::is_uppercase) || words.len() <= 3)?;
        // "He gives April 5 apples".
        if next(2).len() > 3 && next(2).ends_with('s') {
            return None;
        }
        (day, month, 2)
    };
    let year = Some(word(length)).filter(|year| is_year(year));
    Some((
        length + usize::from(year.is_some()),
        key(day, month, year.unwrap_or("")),
    ))
}

/// The key of a text that is a date and nothing else.
pub fn whole(text: &str) -> Option<String> {
    let words = first_words(text);
    let words = &words[usize::from(is_any(words.first()?, &["le", "the", "on"]))..];
    opening(words)
        .filter(|(length, _)| *length == words.len())
        .map(|(_, key)| key)
}

pub fn opens(text: &str) -> bool {
    opening(&first_words(text)).is_some()
}

fn first_words(text: &str) -> Vec<&str> {
    text.split_whitespace().take(MAX_WORDS).collect()
}

fn key(day: u8, month: usize, year: &str) -> String {
    format!("{year}-{month:02}-{day:02}")
}

fn day(word: &str) -> Option<u8> {
    let (digits, ordinal) = split_digits(word);
    digits.parse().ok().filter(|day| {
        (1..=31).contains(day) && matches!(ordinal, "" | "st" | "nd" | "rd" | "th" | "er")
    })
}

fn month(word: &str) -> Option<usize> {
    static NAMES: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
        MONTHS
            .iter()
            .zip(1..)
            .flat_map(|(names, month)| names.split(' ').map(move |name| (name, month)))
            .collect()
    });
    NAMES
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(word))
        .map(|(_, month)| *month)
}

fn is_year(word: &str) -> bool {
    word.len() == 4 && split_digits(word).1.is_empty()
}

/// `2024-03-05` is its own key. `5/3/2024` is kept as written, since either number may be the month.
fn numeric(word: &str) -> Option<String> {
    let mut parts = word.split(if word.contains('/') { '/' } else { '-' });
    let (first, middle, last) = (parts.next()?, parts.next()?, parts.next()?);
    let year_ends = is_year(last) || last.len() == 2 && split_digits(last).1.is_empty();
    let has_ends = is_year(first) && day(last).is_some() || day(first).is_some() && year_ends;
    (has_ends && day(middle).is_some() && parts.next().is_none()).then(|| word.to_owned())
}
