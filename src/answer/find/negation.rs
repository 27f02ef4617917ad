//! Tells whether a text denies something that it mentions.

use std::ops::Range;

use crate::answer::language::WORDS;
use crate::answer::text::sentence::has_at_most_words;

/// How many words may stand between a negation and what it denies: "not really about a refund".
const MAX_WORDS_BETWEEN: usize = 4;
const MAX_LOOK_BACK_BYTES: usize = 80;
const CLAUSE_BREAKS: [char; 17] = [
    '.', ',', ';', ':', '!', '?', '\n', '(', ')', '—', '–', '→', '>', '。', '，', '、', '：',
];

/// Whether `text` denies the words at the byte range `mention`, as "billing, not a refund" and
/// "refund does not apply" deny "refund". The work does not grow with the length of the text.
pub fn is_negated(text: &str, mention: Range<usize>) -> bool {
    let (Some(before), Some(after)) = (text.get(..mention.start), text.get(mention.end..)) else {
        return false;
    };
    let after = after.trim_start_matches([' ', '*', '`', '"', '\'', '”', '’', '»', ')', '」']);
    ends_negated(before) || WORDS.rejections.opens(after)
}

fn ends_negated(before: &str) -> bool {
    let start = before.ceil_char_boundary(before.len().saturating_sub(MAX_LOOK_BACK_BYTES));
    let near = &before[start..];
    let clause = near.rsplit(CLAUSE_BREAKS).next().unwrap_or(near);
    let clause = clause.rsplit(" - ").next().unwrap_or(clause);
    let Some(negation) = WORDS.negations.find_in(clause).next_back() else {
        return false;
    };
    let between = &clause[negation.end..];
    let ends_its_reach = [&WORDS.contrasts, &WORDS.conclusions, &WORDS.reasons];
    has_at_most_words(between, MAX_WORDS_BETWEEN)
        && !WORDS.false_negations.opens(&clause[negation.start..])
        && !ends_its_reach.iter().any(|row| row.occurs_in(between))
}
