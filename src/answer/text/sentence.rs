//! Cuts text into sentences and words, never inside a number or delimited mathematics.

use std::ops::Range;

use crate::answer::language::WORDS;

/// The longest formula that is read.
pub const MAX_FORMULA_BYTES: usize = 2000;
/// The most words in a sentence that is read.
pub const MAX_WORDS: usize = 400;
/// The longest sentence, box or field that is read.
pub const MAX_BYTES: usize = 64 << 10;

pub fn starts_with_ignoring_case(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

/// Whether `word` is in `list`, whatever its ASCII case.
pub fn is_any(word: &str, list: &[&str]) -> bool {
    list.iter().any(|known| known.eq_ignore_ascii_case(word))
}

pub fn has_at_most_words(text: &str, count: usize) -> bool {
    text.split_whitespace().nth(count).is_none()
}

/// The words of `text`, without any punctuation.
pub fn alphanumeric_words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

/// Splits at spaces, keeping delimited mathematics in one piece. Returns `None` for a sentence that
/// is too long to be read.
pub fn word_ranges(sentence: &str) -> Option<Vec<Range<usize>>> {
    if sentence.len() > MAX_BYTES {
        return None;
    }
    let mut ranges: Vec<Range<usize>> = Vec::with_capacity(24);
    let mut rest = sentence.trim_start();
    while !rest.is_empty() {
        let start = sentence.len() - rest.len();
        // The dollar of "5 $ each" opens no formula.
        let is_currency =
            rest.starts_with("$ ") && sentence[..start].trim_end().ends_with(is_digit);
        let maths_length = if is_currency {
            0
        } else {
            delimited_length(rest).unwrap_or(0)
        };
        let length = match rest[maths_length..].find(char::is_whitespace) {
            Some(space) => maths_length + space,
            None => rest.len(),
        };
        ranges.push(start..start + length);
        rest = rest[length..].trim_start();
        if ranges.len() > MAX_WORDS {
            return None;
        }
    }
    Some(ranges)
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

/// The length of the `$...$`, `\(...\)` or `\[...\]` that opens `text`.
fn delimited_length(text: &str) -> Option<usize> {
    const DELIMITERS: [(&str, &str); 4] =
        [("$$", "$$"), ("$", "$"), ("\\(", "\\)"), ("\\[", "\\]")];
    let start = text.trim_start_matches('*');
    if !start.starts_with(['$', '\\']) {
        return None;
    }
    let (open, close) = DELIMITERS
        .into_iter()
        .find(|(open, _)| start.starts_with(open))?;
    let body = &start[open.len()..];
    let (inside, _) = body[..body.floor_char_boundary(MAX_FORMULA_BYTES)].split_once(close)?;
    let after = &body[inside.len() + close.len()..];
    // The dollars of "$5 and $6" are not a pair.
    let looks_like_prices =
        after.starts_with(is_digit) || (inside.starts_with(is_digit) && inside.ends_with(' '));
    if close == "$" && looks_like_prices {
        return None;
    }
    Some(text.len() - after.len())
}

/// Whether the byte at `at` ends a sentence.
#[inline]
fn ends_sentence(text: &str, at: usize) -> bool {
    match text.as_bytes()[at] {
        b'\n' => true,
        b'.' | b'!' | b'?' => is_final_punctuation(text, at),
        _ => false,
    }
}

/// Tells the end of a sentence from a decimal point, a factorial or an abbreviation.
fn is_final_punctuation(text: &str, at: usize) -> bool {
    let (before, bytes) = (&text[..at], text.as_bytes());
    let next = bytes[at + 1..]
        .iter()
        .take(4)
        .find(|byte| !is_closing_markup(byte));
    if next.is_some_and(|byte| !byte.is_ascii_whitespace()) {
        return false;
    }
    match bytes[at] {
        b'!' => !before.ends_with(is_digit),
        b'.' => !ends_with_abbreviation(before),
        _ => true,
    }
}

fn ends_with_abbreviation(text: &str) -> bool {
    let last_bytes = text.bytes().rev().take(8);
    let letters = last_bytes.take_while(u8::is_ascii_alphabetic).count();
    let word = &text[text.len() - letters..];
    WORDS.abbreviations.iter().any(|known| known == word)
}

fn is_closing_markup(byte: &u8) -> bool {
    matches!(byte, b'*' | b'$' | b'"' | b'\'')
}

/// The offset after the sentence whose final punctuation is at `at`, closing markup included.
fn sentence_end(text: &str, at: usize) -> usize {
    if text.as_bytes()[at] == b'\n' {
        return at + 1;
    }
    at + 1 + text[at + 1..].bytes().take_while(is_closing_markup).count()
}

pub fn first(text: &str) -> &str {
    let start = delimited_length(text).unwrap_or(0);
    let end = match (start..text.len()).find(|at| ends_sentence(text, *at)) {
        Some(at) => sentence_end(text, at),
        None => text.len(),
    };
    text[..end].trim()
}

/// The last sentence that has a letter or a digit.
pub fn last(text: &str) -> Option<&str> {
    backwards(text).next()
}

/// The sentences that have a letter or a digit, last first.
pub fn backwards(text: &str) -> impl Iterator<Item = &str> {
    let mut unseen = text.as_bytes();
    let punctuation = std::iter::from_fn(move || {
        let at = unseen
            .iter()
            .rposition(|byte| matches!(byte, b'\n' | b'.' | b'!' | b'?'))?;
        unseen = &unseen[..at];
        Some(at)
    });
    let starts = punctuation
        .filter(|at| ends_sentence(text, *at))
        .map(|at| sentence_end(text, at))
        .chain([0]);
    let mut end = text.len();
    let sentences = starts.map_while(move |start| {
        let sentence = text.get(start..end)?;
        end = start;
        Some(sentence.trim())
    });
    sentences.filter(|sentence| sentence.contains(char::is_alphanumeric))
}

/// Where `sentence` starts in `text`, of which it must be a slice.
pub fn offset_in(text: &str, sentence: &str) -> usize {
    sentence.as_ptr().addr() - text.as_ptr().addr()
}

/// The `50` of "50 (45 + 5)" or "50!". Outside LaTeX, those brackets hold a remark and not a
/// factor, and "!" is an exclamation and not a factorial. Other text is unchanged.
pub fn without_remark(text: &str) -> &str {
    let amount = match text.split_once(" (") {
        Some((amount, remark)) if is_one_remark(remark) => amount,
        _ => text.strip_suffix('!').unwrap_or(text),
    };
    if amount.ends_with(is_digit) && !amount.contains(['\\', '+', '/', '=']) {
        amount
    } else {
        text
    }
}

/// Whether the text after an opening bracket closes it at the very end, and opens no other.
fn is_one_remark(text: &str) -> bool {
    text.trim_end_matches('.').ends_with(')') && !text.contains('(')
}

/// The text up to "because", ", which" or the like.
pub fn without_explanation(text: &str) -> &str {
    let reason = WORDS
        .reasons
        .find_in(text)
        .map(|found| found.start)
        .find(|start| {
            // "Since 1990" and "the car" explain nothing.
            let before = text[..*start].trim_end();
            let is_comment = WORDS.comments.opens(&text[*start..]);
            let last_word = before.rsplit(' ').next().unwrap_or(before);
            text[*start..].starts_with(|c: char| !c.is_uppercase())
                && !before.is_empty()
                && !is_comment
                && !WORDS.articles.has(last_word)
        });
    let comment = text
        .match_indices(", ")
        .map(|(at, _)| at)
        .find(|at| WORDS.comments.opens(&text[at + 1..]));
    let end = reason.into_iter().chain(comment).min();
    text[..end.unwrap_or(text.len())].trim_end_matches(' ')
}
