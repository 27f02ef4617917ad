//! Reads a few words as an answer. Case, spacing and a leading article do not count in words. In a
//! formula that could not be evaluated, only spacing does not count.

use unicode_normalization::UnicodeNormalization;

use super::date;
use super::notation::plain;
use crate::answer::compare::Answer;
use crate::answer::compare::value::Value;
use crate::answer::language::WORDS;
use crate::answer::text::markup::strip_markup;
use crate::answer::text::spacing::unspace;

pub const MAX_BYTES: usize = 2000;

pub fn read(text: &str) -> Option<Answer> {
    let text = strip_markup(text);
    if text.len() > MAX_BYTES {
        return None;
    }
    let text = unspace(presented_name(text).unwrap_or(text));
    let text = WORDS
        .closings
        .strip_from_end(&text)
        .filter(|rest| !rest.is_empty())
        .map_or(&*text, strip_markup);
    if let Some(yes) = yes_or_no(text.trim_end_matches(['!', ' '])) {
        return Some(Answer::new(text, Value::YesNo { yes, figure: None }));
    }
    let key = if let Some(key) = date::key(text) {
        key
    } else if text.contains(['\\', '^', '=']) {
        plain(text).replace(' ', "")
    } else {
        words_key(text)
    };
    if key.is_empty() {
        return None;
    }
    Some(Answer::new(text, Value::Text(key)))
}

/// Returns `true` for a yes, `false` for a no, and `None` for any other word.
pub fn yes_or_no(word: &str) -> Option<bool> {
    if WORDS.yes.has(word) {
        Some(true)
    } else if WORDS.no.has(word) {
        Some(false)
    } else {
        None
    }
}

/// The form in which words are compared.
fn words_key(text: &str) -> String {
    let composed: String = text.nfc().collect();
    let mut folded = composed.to_lowercase().replace('’', "'").replace('œ', "oe");
    // After a word "!" is an exclamation, but after a number it may be a factorial.
    if let Some(rest) = folded.strip_suffix('!')
        && rest.trim_end().ends_with(char::is_alphabetic)
    {
        folded.pop();
    }
    let words: Vec<_> = folded.split_whitespace().collect();
    let phrase = words.join(" ");
    let phrase = without_article(&phrase);
    // Capitals often go without their accent: "Egypte".
    if let Some(rest) = phrase.strip_prefix('é') {
        return format!("e{rest}");
    }
    if let Some(rest) = phrase.strip_prefix('î') {
        return format!("i{rest}");
    }
    WORDS.truths.of(phrase).unwrap_or(phrase).to_owned()
}

fn without_article(text: &str) -> &str {
    let Some(rest) = WORDS.articles.strip_from(text) else {
        return text;
    };
    let is_elided = text[..text.len() - rest.len()].ends_with(['\'', '’']);
    if is_elided && rest.len() > 1 {
        return rest;
    }
    rest.strip_prefix(' ')
        .filter(|noun| noun.split(' ').next().is_some_and(|word| word.len() > 2))
        .unwrap_or(text)
}

/// The name in "It was Ada Lovelace" or "C'est Zola qui l'a écrit".
pub fn presented_name(text: &str) -> Option<&str> {
    as_name(WORDS.presentatives.strip_from(text)?)
}

/// The name that is all there is to a predicate. "Written by" may come
/// before it, and a relative clause after it.
pub fn as_name(predicate: &str) -> Option<&str> {
    let predicate = without_afterthought(predicate.trim_start());
    let predicate = without_adverb(predicate);
    let mut relatives = WORDS.relatives.find_in(predicate);
    let relative = relatives.find(|found| predicate[found.start..].starts_with(char::is_lowercase));
    let mut name =
        strip_markup(&predicate[..relative.map_or(predicate.len(), |found| found.start)]);
    if let Some((participle, rest)) = name.split_once(' ')
        && participle.starts_with(char::is_lowercase)
        && !WORDS.negations.has(participle)
        && let Some(agent) = WORDS.agents.strip_from(rest)
    {
        name = strip_markup(agent);
    }
    let is_capitalised = without_article(name).starts_with(char::is_uppercase)
        && name
            .rsplit(' ')
            .next()
            .is_some_and(|last| last.contains(|c: char| c.is_uppercase() || c.is_numeric()));
    is_capitalised.then_some(name)
}

/// The "Lyon" of "probably Lyon" and "therefore Lyon".
pub fn without_adverb(predicate: &str) -> &str {
    let rest = [&WORDS.guesses, &WORDS.conclusions]
        .iter()
        .find_map(|adverbs| adverbs.strip_from(predicate)?.strip_prefix(' '));
    rest.filter(|_| predicate.starts_with(char::is_lowercase))
        .unwrap_or(predicate)
}

/// The "Lyon" of "Lyon, not Paris" and "Lyon, in 1903".
fn without_afterthought(predicate: &str) -> &str {
    let Some((name, rest)) = predicate.split_once(", ") else {
        return predicate;
    };
    let after_preposition = WORDS.prepositions.strip_from(rest).unwrap_or("");
    let is_dated = after_preposition.trim_start().starts_with(char::is_numeric);
    if is_dated || WORDS.denials.opens(rest) {
        name
    } else {
        predicate
    }
}

/// Whether the words that lead to a name or a pick deny it, or leave it to others: "I doubt it",
/// "many would".
pub fn is_disowned(lead_in: &str) -> bool {
    let clause = lead_in.rsplit([',', ';']).next().unwrap_or(lead_in);
    WORDS.negations.occurs_in(clause) || WORDS.doubting.occurs_in(clause)
}
