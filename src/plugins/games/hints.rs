//! Easy mode's hints. The server computes them, because a model miscounts letters.

use unicode_normalization::UnicodeNormalization;

use super::script::Language;
use super::secret::Secret;

/// The hint for the host's turn number `round`, from 0. Together they never show more than half of the letters.
pub fn hint(word: &str, secret: &Secret, round: usize, language: Language) -> Option<String> {
    // Composing makes a Hangul syllable one letter again.
    let letters: Vec<String> = secret
        .letters()
        .iter()
        .copied()
        .nfc()
        .map(|sign| sign.to_uppercase().collect())
        .collect();
    let (length, words) = (
        letters.len(),
        word.split_whitespace()
            .filter(|part| part.contains(char::is_alphanumeric))
            .count(),
    );
    if round > length / 2 {
        return None;
    }
    let start = || letters[..round - 1].concat();
    Some(match (round, language) {
        (0, Language::En) if words > 1 => format!("Hint: {words} words, {length} letters in all."),
        (0, Language::Fr) if words > 1 => {
            format!("Indice : {words} mots, {length} lettres en tout.")
        }
        (0, Language::En) => format!("Hint: it has {length} letters."),
        (0, Language::Fr) => format!("Indice : il a {length} lettres."),
        (1, Language::En) => format!("Hint: it starts with {}.", letters[0]),
        (1, Language::Fr) => format!("Indice : il commence par {}.", letters[0]),
        (2, Language::En) => format!("Hint: it ends with {}.", letters[length - 1]),
        (2, Language::Fr) => format!("Indice : il finit par {}.", letters[length - 1]),
        (_, Language::En) => format!("Hint: it starts with {}.", start()),
        (_, Language::Fr) => format!("Indice : il commence par {}.", start()),
    })
}
