//! Easy mode's hints. The server computes them, because a model miscounts letters.

use unicode_normalization::UnicodeNormalization;

use super::prompts::Language;
use super::secret::Secret;

/// The hint for the host's turn number `round`, counted from 0. All the hints together never show
/// more than half of the letters.
pub fn hint(word: &str, secret: &Secret, round: usize, language: Language) -> Option<String> {
    let letters = capital_letters(secret);
    if round > letters.len() / 2 {
        return None;
    }
    Some(match round {
        0 => length_hint(count_words(word), letters.len(), language),
        1 => start_hint(&letters[0], language),
        2 => end_hint(&letters[letters.len() - 1], language),
        _ => start_hint(&letters[..round - 1].concat(), language),
    })
}

fn capital_letters(secret: &Secret) -> Vec<String> {
    // Composing makes a Hangul syllable one letter again.
    let letters = secret.letters().iter().copied().nfc();
    letters
        .map(|letter| letter.to_uppercase().collect())
        .collect()
}

fn count_words(text: &str) -> usize {
    text.split_whitespace()
        .filter(|part| part.contains(char::is_alphanumeric))
        .count()
}

fn length_hint(words: usize, letters: usize, language: Language) -> String {
    match language {
        Language::En if words > 1 => format!("Hint: {words} words, {letters} letters in all."),
        Language::Fr if words > 1 => format!("Indice : {words} mots, {letters} lettres en tout."),
        Language::En => format!("Hint: it has {letters} letters."),
        Language::Fr => format!("Indice : il a {letters} lettres."),
    }
}

fn start_hint(start: &str, language: Language) -> String {
    match language {
        Language::En => format!("Hint: it starts with {start}."),
        Language::Fr => format!("Indice : il commence par {start}."),
    }
}

fn end_hint(end: &str, language: Language) -> String {
    match language {
        Language::En => format!("Hint: it ends with {end}."),
        Language::Fr => format!("Indice : il finit par {end}."),
    }
}
