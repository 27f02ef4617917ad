//! Looks for the phrases of the language table in a sentence that has been cut into words.

use super::markup::strip_markup;
use crate::answer::language::Words;

/// Whether the last of `words`, without their markup, are an entry of `row`.
pub fn ends_with_any(words: &[&str], row: &Words) -> bool {
    before_phrase(words, row).is_some()
}

/// The words before the entry of `row` that ends `words`.
pub fn before_phrase<'a>(words: &'a [&'a str], row: &Words) -> Option<&'a [&'a str]> {
    // The last byte rules out most entries cheaply.
    let last_byte = strip_markup(words.last()?)
        .bytes()
        .last()?
        .to_ascii_lowercase();
    let mut likely = row
        .iter()
        .filter(|entry| entry.as_bytes().last() == Some(&last_byte));
    likely.find_map(|entry| {
        let mut rest = words;
        for expected in entry.rsplit(' ') {
            let (word, earlier) = rest.split_last()?;
            if !strip_markup(word)
                .trim_start_matches("l'")
                .eq_ignore_ascii_case(expected)
            {
                return None;
            }
            rest = earlier;
        }
        Some(rest)
    })
}
