//! Recognises times and lengths of time, so that "14 h 30" is one answer and is never taken for 14.

use super::compound::split_unit;
use super::literal::split_digits;
use super::unit::{self, Suffix};
use crate::answer::language::WORDS;
use crate::answer::text::markup::strip_markup;

/// The most words that a time takes: "14 h 30 min".
const MAX_WORDS: usize = 4;

/// The time that opens `words`, as `14:30`, and how many words it takes.
pub fn leading(words: &[&str]) -> Option<(String, usize)> {
    let (hours, rest) = split_digits(strip_markup(words.first()?));
    let next = if rest.is_empty() { words.get(1)? } else { rest };
    if hours.is_empty() || !next.starts_with([':', 'h', 'H']) {
        return None;
    }
    (1..=words.len().min(MAX_WORDS)).rev().find_map(|count| {
        let key = key(strip_markup(&words[..count].join(" ")))?;
        Some((key, count))
    })
}

fn key(text: &str) -> Option<String> {
    let (hours, rest) = split_digits(text);
    let hours: u8 = hours.parse().ok()?;
    let after_colon = rest.strip_prefix(':');
    let (minutes, ending) = split_digits(after_colon.or_else(|| after_hours(rest))?);
    let ending = ending.trim().to_ascii_lowercase().replace('.', "");
    let says_minutes = unit::suffix(&ending) == Some(Suffix::Unit("min"));
    // "14 h 00" is the number 14, as "14 h" is.
    let is_whole = after_colon.is_none() && minutes == "00";
    if is_whole || !(minutes.len() == 2 || (minutes.len() == 1 && says_minutes)) {
        return None;
    }
    let minutes: u8 = minutes.parse().ok().filter(|minutes| *minutes < 60)?;
    let hours = match ending.as_str() {
        "am" if hours <= 12 => hours % 12,
        "pm" if hours <= 12 => hours % 12 + 12,
        _ if ending.is_empty() || says_minutes => hours,
        _ => return None,
    };
    Some(format!("{hours}:{minutes:02}"))
}

fn after_hours(text: &str) -> Option<&str> {
    let (name, rest) = split_unit(text)?;
    (WORDS.splitting_units.of(&name.to_lowercase())? == "h").then(|| rest.trim_start())
}
