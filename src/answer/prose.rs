//! Picks, among the quantities in a sentence, the one that the sentence asserts.

use std::ops::Range;

use super::expression::{MAX_FORMULA_BYTES, is_function};
use super::literal::{self, Comma};
use super::unit::{self, Suffix};
use super::{Answer, phrase};

const MAX_WORDS: usize = 400;
const OPERATORS: [char; 16] = ['+', '-', '−', '–', '*', '×', '·', '/', '÷', '^', '=', '≈', '<', '>', '≤', '≥'];

/// How a sentence presents a quantity, from the weakest claim to be its point to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// In brackets, or in a subordinate clause: "if he works 7 days".
    Aside,
    /// After a preposition: "in 3 days".
    Circumstance,
    Plain,
    /// After "is" or the like.
    Predicate,
    /// After an equals sign.
    Result,
    Bold,
}

pub struct Quantity<'a> {
    pub answer: Answer,
    pub role: Role,
    pub written: &'a str,
    /// Whether the sentence opens with it.
    pub leads: bool,
    /// Whether the sentence has no other.
    pub alone: bool,
}

/// The quantity that a sentence asserts; `None` if it denies it or offers another.
pub fn quantity(sentence: &str) -> Option<Quantity<'_>> {
    let ranges = word_ranges(sentence)?;
    let words: Vec<&str> = ranges.iter().map(|range| &sentence[range.clone()]).collect();
    let mentions = mentions(&words);
    // A calculation ends with its result, while a statement makes its point before its details.
    let rank = |(span, role): &&(Range<usize>, Role)| {
        (*role, if *role >= Role::Predicate || *role == Role::Aside { span.start } else { MAX_WORDS - span.start })
    };
    let (span, role) = mentions.iter().max_by_key(rank)?;
    if is_doubtful(&words, span, &mentions) {
        return None;
    }
    let describes = |word: &&&str| unit::suffix(phrase::bare(word)).is_some() && !words[span.end - 1].ends_with(',');
    let half =
        words[span.end..].iter().take(4).position(|word| matches!(phrase::bare(word), "half" | "demi" | "demie"));
    let end = span.end + half.map_or(usize::from(words.get(span.end).filter(describes).is_some()), |at| at + 1);
    let written = &sentence[ranges[span.start].start..ranges[end - 1].end];
    let cleaned = written.replace("**", "");
    let cleaned = unbracketed(phrase::bare(cleaned.trim_end_matches(['?', '!'])));
    let answer = phrase::mathematics(cleaned, Comma::GroupOrDecimal)?;
    Some(Quantity { answer, role: *role, written, leads: span.start == 0, alone: mentions.len() == 1 })
}

/// Splits at spaces, keeping delimited mathematics in one piece.
fn word_ranges(sentence: &str) -> Option<Vec<Range<usize>>> {
    let mut ranges: Vec<Range<usize>> = Vec::with_capacity(24);
    let mut rest = sentence.trim_start();
    while !rest.is_empty() {
        let start = sentence.len() - rest.len();
        let after_number = sentence[..start].trim_end().ends_with(|c: char| c.is_ascii_digit());
        let maths = if after_number && rest.starts_with("$ ") { 0 } else { delimited_length(rest).unwrap_or(0) };
        let length = rest[maths..].find(char::is_whitespace).map_or(rest.len(), |at| maths + at);
        ranges.push(start..start + length);
        rest = rest[length..].trim_start();
        if ranges.len() > MAX_WORDS {
            return None;
        }
    }
    Some(ranges)
}

/// The length of the `$...$`, `\(...\)` or `\[...\]` that opens `text`. The dollars of two prices are not a pair.
pub fn delimited_length(text: &str) -> Option<usize> {
    let opened = text.trim_start_matches('*');
    let pairs = [("$$", "$$"), ("$", "$"), ("\\(", "\\)"), ("\\[", "\\]")];
    let (body, close) = pairs.into_iter().find_map(|(open, close)| Some((opened.strip_prefix(open)?, close)))?;
    let (inside, _) = body[..body.floor_char_boundary(MAX_FORMULA_BYTES)].split_once(close)?;
    let after = &body[inside.len() + close.len()..];
    let is_digit = |c: char| c.is_ascii_digit();
    let prices = close == "$" && (after.starts_with(is_digit) || inside.starts_with(is_digit) && inside.ends_with(' '));
    (!prices).then_some(text.len() - after.len())
}

fn is_operator(word: &str) -> bool {
    matches!(word, "x" | "\\times" | "\\cdot" | "\\div" | "\\approx")
        || word.len() <= 3 && word != "**" && word.chars().all(|c| OPERATORS.contains(&c))
}

fn has_value(word: &str) -> bool {
    word.contains(|c: char| c.is_numeric() || matches!(c, 'π' | '∞'))
        || word.contains("\\pi")
        || word.contains("\\infty")
}

/// "3rd", "#4", "7-day" and "CO2" hold digits but state no quantity.
fn is_label(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric() && !matches!(c, '#' | '\\' | '$'));
    let tail = literal::split_digits(word).1;
    let named = word.bytes().take_while(u8::is_ascii_alphabetic).count() > 1 && !word.contains(['=', '(']);
    named
        || word.starts_with('#')
        || tail.len() < word.len() && matches!(tail, "st" | "nd" | "rd" | "th" | "er" | "ème")
        || tail.strip_prefix('-').is_some_and(|noun| noun.len() > 2 && noun.chars().all(char::is_alphabetic))
}

/// Each run of words that forms one quantity, with its role.
fn mentions(words: &[&str]) -> Vec<(Range<usize>, Role)> {
    let mut mentions = Vec::new();
    let (mut at, mut brackets, mut bold, mut subordinate) = (0, 0_usize, false, false);
    while at < words.len() {
        let start = at;
        let opens = has_value(words[at]) && !is_label(words[at])
            || matches!(words[at], "=" | "≈")
            || words[at].len() == 1 && words.get(at + 1).is_some_and(|next| is_operator(next) && *next != "x");
        at += 1;
        while opens && at < words.len() && joins(&words[start..at], words[at]) {
            at += 1;
        }
        let run = &words[start..at];
        let before = start.checked_sub(1).map_or("", |previous| words[previous]);
        if opens && run.iter().any(|word| has_value(word)) {
            let role = if (bold || run.iter().any(|word| word.contains("**")))
                && !is_any(before.trim_matches('*'), &["step", "étape"])
            {
                Role::Bold
            } else if brackets > 0 || subordinate && !mentions.is_empty() {
                Role::Aside
            } else if run.iter().any(|word| word.contains(['=', '≈'])) {
                Role::Result
            } else {
                role_after(&words[..start])
            };
            mentions.push((start..at, role));
        }
        for word in run {
            bold ^= word.contains("**") && word.matches("**").count() == 1;
            for byte in word.bytes() {
                brackets = (brackets + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
            }
            subordinate = is_any(word, &SUBORDINATORS) || subordinate && !word.ends_with(',');
        }
    }
    mentions
}

const SUBORDINATORS: [&str; 10] =
    ["if", "since", "because", "when", "assuming", "given", "si", "car", "puisque", "lorsque"];

fn joins(run: &[&str], next: &str) -> bool {
    let last = run[run.len() - 1];
    let count = |brackets: [char; 2]| run.iter().map(|word| word.matches(brackets).count()).sum::<usize>();
    let is_term = has_value(next)
        || next.starts_with('\\')
        || phrase::bare(next).chars().count() == 1 && next != "a" && next != "à";
    if last.ends_with([',', ';']) {
        return is_term && count(['(', '[']) > count([')', ']']);
    }
    let after_operator = is_operator(last) || last.ends_with(['=', '+', '/', '^']);
    let digits_meet = last.ends_with(|c: char| c.is_ascii_digit()) && next.starts_with(|c: char| c.is_ascii_digit());
    let continues_number = digits_meet && (literal::split_digits(next).0.len() == 3 || next.contains('/'));
    after_operator && is_term
        || is_operator(next)
        || continues_number
        || next.starts_with('\\')
        || is_function(phrase::bare(next))
}

pub fn is_any(word: &str, list: &[&str]) -> bool {
    list.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn role_after(before: &[&str]) -> Role {
    const HEDGES: [&str; 9] =
        ["approximately", "about", "roughly", "around", "exactly", "only", "just", "environ", "exactement"];
    const COPULAS: [&str; 12] =
        ["is", "are", "was", "were", "be", "equals", "est", "sont", "sera", "vaut", "reste", "soit"];
    const PREPOSITIONS: [&str; 27] = [
        "after", "before", "in", "for", "of", "per", "on", "than", "by", "with", "from", "over", "to", "at", "all",
        "the", "each", "every", "first", "step", "après", "avant", "en", "pour", "dans", "sur", "les",
    ];
    let mut words = before.iter().rev().filter(|word| !is_any(word, &HEDGES));
    let (last, earlier) = (words.next().map_or("", |word| word), words.next().map_or("", |word| word));
    let completes =
        is_any(last, &["of", "de", "to", "à"]) && is_any(earlier, &["total", "equal", "égal", "égale", "est", "sera"]);
    if is_any(last, &COPULAS) || last.ends_with(':') || completes {
        Role::Predicate
    } else if is_any(last, &PREPOSITIONS) {
        Role::Circumstance
    } else {
        Role::Plain
    }
}

/// "Not 5", "5 or 6", and "2 hours 30 minutes", of which neither number is the value.
fn is_doubtful(words: &[&str], span: &Range<usize>, mentions: &[(Range<usize>, Role)]) -> bool {
    let denied = words[..span.start].iter().rev().take(2).any(|word| is_any(word, &["not", "isn't", "cannot", "pas"]));
    let is_unit = |word: &str| matches!(unit::suffix(phrase::bare(word)), Some(Suffix::Unit(_)));
    let paired = |first: &Range<usize>, second: &Range<usize>| {
        let next_is_unit = words.get(second.end).is_some_and(|word| is_unit(word));
        match words[first.end..second.start] {
            ["or" | "ou"] => true,
            [noun, "or" | "ou"] => words.get(second.end).is_some_and(|word| phrase::bare(word) == noun),
            [unit] | [unit, "and" | "et"] => is_unit(unit) && !unit.ends_with(',') && next_is_unit,
            _ => false,
        }
    };
    denied
        || mentions.windows(2).any(|pair| (pair[0].0 == *span || pair[1].0 == *span) && paired(&pair[0].0, &pair[1].0))
}

/// Drops a bracket whose partner is elsewhere in the sentence.
fn unbracketed(text: &str) -> &str {
    match text.matches(['(', '[']).count().cmp(&text.matches([')', ']']).count()) {
        std::cmp::Ordering::Greater => text.strip_prefix('(').unwrap_or(text),
        std::cmp::Ordering::Less => text.strip_suffix(')').unwrap_or(text),
        std::cmp::Ordering::Equal => text,
    }
}

/// Whether the byte at `at` ends a sentence.
fn ends_sentence(text: &str, at: usize) -> bool {
    match text.as_bytes()[at] {
        b'\n' => true,
        mark @ (b'.' | b'!' | b'?') => {
            let after = text.as_bytes()[at + 1..].iter().take(4).find(|byte| !matches!(byte, b'*' | b'$' | b'"'));
            let word = &text[at - text[..at].bytes().rev().take(8).take_while(u8::is_ascii_alphabetic).count()..at];
            let factorial = mark == b'!' && text[..at].ends_with(|c: char| c.is_ascii_digit());
            let abbreviation =
                matches!(word, "Mr" | "Mrs" | "Ms" | "Dr" | "St" | "M" | "Rs" | "approx" | "vs" | "right");
            after.is_none_or(u8::is_ascii_whitespace) && !factorial && !(abbreviation && mark == b'.')
        }
        _ => false,
    }
}

/// Where the sentence whose last mark is at `at` stops, closing emphasis included.
fn sentence_end(text: &str, at: usize) -> usize {
    let closing = text[at + 1..].bytes().take_while(|byte| matches!(byte, b'*' | b'$' | b'"')).count();
    at + 1 + if text.as_bytes()[at] == b'\n' { 0 } else { closing }
}

pub fn first_sentence(text: &str) -> &str {
    let start = delimited_length(text).unwrap_or(0);
    let end = (start..text.len()).find(|at| ends_sentence(text, *at));
    text[..end.map_or(text.len(), |at| sentence_end(text, at))].trim()
}

/// The sentences that say something, last first.
pub fn sentences_backwards(text: &str) -> impl Iterator<Item = &str> {
    let starts =
        (0..text.len()).rev().filter(|at| ends_sentence(text, *at)).map(|at| sentence_end(text, at)).chain([0]);
    let sentences = starts.scan(text.len(), |end, start| Some(text.get(start..std::mem::replace(end, start))?.trim()));
    sentences.filter(|sentence| sentence.contains(char::is_alphanumeric))
}
