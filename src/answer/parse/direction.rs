//! Which way a number goes: up or down, or towards a point of the compass.

use super::unit;
use crate::answer::language::WORDS;
use crate::answer::text::markup::strip_markup;

/// The direction that follows a number and its unit: "20% decrease", "5 km to the north".
pub fn after<'a>(words: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    let word = words.take(6).find(|word| {
        !word.is_empty() && !WORDS.direction_links.has(word) && !unit::describes(word)
    })?;
    direction(strip_markup(word))
}

/// The direction that leads to a number: "a loss of 5", "fell by 20%", "une baisse de 20 %".
/// "North of 5" has none, since it does not describe the 5.
pub fn before(words: &[&str]) -> Option<&'static str> {
    let [.., word, link] = words else {
        return None;
    };
    if !WORDS.amount_links.has(link) {
        return None;
    }
    direction(strip_markup(word))
        .filter(|name| matches!(*name, "increase" | "decrease" | "profit" | "loss"))
}

fn direction(word: &str) -> Option<&'static str> {
    let word = word.to_lowercase().replace('’', "'").replace('-', "");
    WORDS.directions.of(word.trim_start_matches("d'"))
}
