//! Cuts text into sentences and words, never inside a number or delimited mathematics.

use std::ops::Range;

use super::expression::MAX_FORMULA_BYTES;

pub const MAX_WORDS: usize = 400;
/// The longest sentence, box or field that is read.
pub const MAX_BYTES: usize = 64 << 10;

pub const CONCLUSIONS: [&str; 6] = ["so", "therefore", "thus", "hence", "donc", "ainsi"];

/// Whether the first words of `text` are one of `openings`.
pub fn opens_with(text: &str, openings: &[&str]) -> bool {
    let text = text.trim_start_matches(['*', '#', ' ']);
    let mut splits = openings
        .iter()
        .filter_map(|opening| Some((opening, text.split_at_checked(opening.len())?)));
    splits.any(|(opening, (start, rest))| {
        start.eq_ignore_ascii_case(opening) && !rest.starts_with(char::is_alphabetic)
    })
}

pub fn is_any(word: &str, list: &[&str]) -> bool {
    list.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Splits at spaces, keeping delimited mathematics in one piece.
pub fn word_ranges(sentence: &str) -> Option<Vec<Range<usize>>> {
    if sentence.len() > MAX_BYTES {
        return None;
    }
    let mut ranges: Vec<Range<usize>> = Vec::with_capacity(24);
    let mut rest = sentence.trim_start();
    while !rest.is_empty() {
        let start = sentence.len() - rest.len();
        let is_currency = rest.starts_with("$ ")
            && sentence[..start]
                .trim_end()
                .ends_with(|c: char| c.is_ascii_digit());
        let maths = if is_currency {
            0
        } else {
            delimited_length(rest).unwrap_or(0)
        };
        let length = rest[maths..]
            .find(char::is_whitespace)
            .map_or(rest.len(), |at| maths + at);
        ranges.push(start..start + length);
        rest = rest[length..].trim_start();
        if ranges.len() > MAX_WORDS {
            return None;
        }
    }
    Some(ranges)
}

/// The length of the `$...$`, `\(...\)` or `\[...\]` that opens `text`. The dollars of two prices are not a pair.
fn delimited_length(text: &str) -> Option<usize> {
    let opened =
        Some(text.trim_start_matches('*')).filter(|opened| opened.starts_with(['$', '\\']))?;
    let pairs = [("$$", "$$"), ("$", "$"), ("\\(", "\\)"), ("\\[", "\\]")];
    let (body, close) = pairs
        .into_iter()
        .find_map(|(open, close)| Some((opened.strip_prefix(open)?, close)))?;
    let (inside, _) = body[..body.floor_char_boundary(MAX_FORMULA_BYTES)].split_once(close)?;
    let after = &body[inside.len() + close.len()..];
    let is_digit = |c: char| c.is_ascii_digit();
    let prices = close == "$"
        && (after.starts_with(is_digit) || inside.starts_with(is_digit) && inside.ends_with(' '));
    (!prices).then_some(text.len() - after.len())
}

/// Whether the byte at `at` ends a sentence.
#[inline]
fn ends_sentence(text: &str, at: usize) -> bool {
    let byte = text.as_bytes()[at];
    byte == b'\n' || matches!(byte, b'.' | b'!' | b'?') && is_final_mark(text, at)
}

fn is_final_mark(text: &str, at: usize) -> bool {
    let (before, mark) = (&text[..at], text.as_bytes()[at]);
    let after = text.as_bytes()[at + 1..]
        .iter()
        .take(4)
        .find(|byte| !matches!(byte, b'*' | b'$' | b'"'));
    let word = &before[at
        - before
            .bytes()
            .rev()
            .take(8)
            .take_while(u8::is_ascii_alphabetic)
            .count()..];
    let factorial = mark == b'!' && before.ends_with(|c: char| c.is_ascii_digit());
    let abbreviation = matches!(
        word,
        "Mr" | "Mrs" | "Ms" | "Dr" | "St" | "M" | "Rs" | "approx" | "vs"
    );
    after.is_none_or(u8::is_ascii_whitespace) && !factorial && !(abbreviation && mark == b'.')
}

/// Where the sentence whose last mark is at `at` stops, closing emphasis included.
fn sentence_end(text: &str, at: usize) -> usize {
    let closing = text[at + 1..]
        .bytes()
        .take_while(|byte| matches!(byte, b'*' | b'$' | b'"'))
        .count();
    at + 1
        + if text.as_bytes()[at] == b'\n' {
            0
        } else {
            closing
        }
}

pub fn first(text: &str) -> &str {
    let start = delimited_length(text).unwrap_or(0);
    let end = (start..text.len()).find(|at| ends_sentence(text, *at));
    text[..end.map_or(text.len(), |at| sentence_end(text, at))].trim()
}

/// The sentences that say something, last first.
pub fn backwards(text: &str) -> impl Iterator<Item = &str> {
    let starts = (0..text.len())
        .rev()
        .filter(|at| ends_sentence(text, *at))
        .map(|at| sentence_end(text, at))
        .chain([0]);
    let sentences = starts.scan(text.len(), |end, start| {
        Some(text.get(start..std::mem::replace(end, start))?.trim())
    });
    sentences.filter(|sentence| sentence.contains(char::is_alphanumeric))
}

/// The one passage in bold, if there is exactly one.
pub fn emphasised(text: &str) -> Option<&str> {
    let mut pieces = text.split("**");
    pieces
        .nth(1)
        .filter(|_| pieces.next().is_some() && pieces.next().is_none())
}

/// Outside LaTeX, "50!" is an exclamation and the brackets of "50 (45 + 5)" hold a remark, not a factor.
pub fn statement(text: &str) -> &str {
    let is_amount = |text: &str| {
        text.ends_with(|c: char| c.is_ascii_digit()) && !text.contains(['\\', '+', '/', '='])
    };
    let remarked = text.split_once(" (").filter(|(_, remark)| {
        remark.trim_end_matches('.').ends_with(')') && remark.matches('(').next().is_none()
    });
    remarked
        .map(|(amount, _)| amount)
        .or(text.strip_suffix('!'))
        .filter(|amount| is_amount(amount))
        .unwrap_or(text)
}

/// The text up to its explanation.
pub fn clause(text: &str) -> &str {
    let joints = [
        " because ",
        ", since ",
        ", as ",
        ", which ",
        " car ",
        " parce que ",
    ];
    &text[..joints
        .iter()
        .filter_map(|joint| text.find(joint))
        .min()
        .unwrap_or(text.len())]
}

pub fn is_refusal(text: &str) -> bool {
    const OPENINGS: [&str; 19] = [
        "sorry",
        "i'm sorry",
        "i am sorry",
        "i cannot",
        "i can't",
        "i don't",
        "i do not",
        "i'm not",
        "i am not",
        "i'm unable",
        "i am unable",
        "cannot",
        "not sure",
        "not enough",
        "no idea",
        "unknown",
        "désolé",
        "je ne ",
        "aucune idée",
    ];
    let text = text
        .trim_start_matches("Unfortunately, ")
        .trim_start_matches("Malheureusement, ");
    let opening = text[..text.floor_char_boundary(16)].replace('’', "'");
    OPENINGS.iter().any(|known| {
        opening
            .get(..known.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(known))
    })
}
