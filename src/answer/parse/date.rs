//! Recognises dates and times, so that each is one answer and is never taken for one of its numbers.

use super::clock;
use super::literal::{is_all_digits, split_digits};
use crate::answer::language::WORDS;
use crate::answer::text::markup::strip_markup;

/// The most words that are looked at: "the 8th of May 1945", and one to see that nothing follows.
const MAX_WORDS: usize = 7;

pub struct Date {
    pub word_count: usize,
    /// Whether it is a time of day or a length of time.
    pub is_time: bool,
    /// The same text for the same date, however it is written.
    key: String,
}

/// The date that opens `words`.
pub fn leading(words: &[&str]) -> Option<Date> {
    let first = word_at(words, 0);
    if !first.starts_with(|c: char| c.is_ascii_digit()) {
        return month_first(words);
    }
    if let Some((key, word_count)) = clock::leading(words) {
        return Some(Date {
            word_count,
            is_time: true,
            key,
        });
    }
    if let Some(day) = day(first) {
        return day_first(words, day);
    }
    // `2024-03-05` is its own key. So is `5/3/2024`, since either number may be the month.
    is_numeric_date(first).then(|| Date {
        word_count: 1,
        is_time: false,
        key: first.to_owned(),
    })
}

/// The key by which a date is compared, if the text is a date and nothing else.
pub fn key(text: &str) -> Option<String> {
    let words = first_words(text);
    let words = match &words[..] {
        [first, rest @ ..] if WORDS.before_dates.has(first) => rest,
        words => words,
    };
    let date = leading(words)?;
    (date.word_count == words.len()).then_some(date.key)
}

pub fn starts_with_date(text: &str) -> bool {
    leading(&first_words(text)).is_some()
}

fn first_words(text: &str) -> Vec<&str> {
    text.split_whitespace().take(MAX_WORDS).collect()
}

/// Reads "8 May" or "8th of May", with any year.
fn day_first(words: &[&str], day: u8) -> Option<Date> {
    let at = if joined_word_at(words, 1) == "of" {
        2
    } else {
        1
    };
    let name = joined_word_at(words, at);
    let month = month(name)?;
    // "5 may be left" and "5 Mars bars" are not dates.
    if matches!(name, "may" | "march" | "Mars")
        && joined_word_at(words, at + 1).starts_with(char::is_alphabetic)
    {
        return None;
    }
    Some(with_any_year(words, at + 1, month, day))
}

/// Reads "May 1945", or "May 8" with any year.
fn month_first(words: &[&str]) -> Option<Date> {
    let name = word_at(words, 0);
    let month = month(name)?;
    let number = joined_word_at(words, 1);
    if is_year(number) {
        return Some(Date {
            word_count: 2,
            is_time: false,
            key: format_key(number, month, 0),
        });
    }
    let day = day(number)?;
    // Within a sentence, a month in lower case is more likely an ordinary word.
    if !name.starts_with(char::is_uppercase) && words.len() > 3 {
        return None;
    }
    // A plural after the number makes it a count: "He gives April 5 apples".
    let next = joined_word_at(words, 2);
    if next.len() > 3 && next.ends_with('s') {
        return None;
    }
    Some(with_any_year(words, 2, month, day))
}

/// The date whose day and month take `word_count` words, with the year that follows, if one does.
fn with_any_year(words: &[&str], mut word_count: usize, month: u64, day: u8) -> Date {
    let mut year = "";
    if is_year(word_at(words, word_count)) {
        year = word_at(words, word_count);
        word_count += 1;
    }
    let key = format_key(year, month, day);
    Date {
        word_count,
        is_time: false,
        key,
    }
}

fn format_key(year: &str, month: u64, day: u8) -> String {
    format!("{year}-{month:02}-{day:02}")
}

/// The word at `index` without its markup, or "" if there is none.
fn word_at<'a>(words: &[&'a str], index: usize) -> &'a str {
    words.get(index).map_or("", |word| strip_markup(word))
}

/// The word at `index`, or "" if punctuation separates it from the one before.
fn joined_word_at<'a>(words: &[&'a str], index: usize) -> &'a str {
    if words[index - 1].ends_with(char::is_alphanumeric) {
        word_at(words, index)
    } else {
        ""
    }
}

fn day(word: &str) -> Option<u8> {
    let (digits, ending) = split_digits(word);
    let day = digits.parse().ok()?;
    let is_day =
        (1..=31).contains(&day) && (ending.is_empty() || WORDS.ordinal_endings.has(ending));
    is_day.then_some(day)
}

/// The number of a month, from 1 to 12.
fn month(word: &str) -> Option<u64> {
    WORDS.months.number(&word.to_lowercase())
}

fn is_year(word: &str) -> bool {
    word.len() == 4 && is_all_digits(word)
}

/// Whether a word is like `2024-03-05`, `5/3/2024` or `5/3/24`.
fn is_numeric_date(word: &str) -> bool {
    let mut parts = word.split(if word.contains('/') { '/' } else { '-' });
    let (Some(first), Some(middle), Some(last), None) =
        (parts.next(), parts.next(), parts.next(), parts.next())
    else {
        return false;
    };
    let is_year_first = is_year(first) && day(last).is_some();
    let is_year_last = day(first).is_some() && matches!(last.len(), 2 | 4) && is_all_digits(last);
    day(middle).is_some() && (is_year_first || is_year_last)
}
