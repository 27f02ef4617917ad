//! Picks, among the quantities in a sentence, the one that the sentence asserts.

use std::cmp::Ordering;

use super::mention::{Mention, has_value, mentions};
use super::role::Role;
use super::{doubt, qualifier, supposition};
use crate::answer::compare::Answer;
use crate::answer::language::WORDS;
use crate::answer::parse::compound;
use crate::answer::parse::direction;
use crate::answer::parse::literal::Comma;
use crate::answer::parse::unit::{self, Suffix};
use crate::answer::parse::{date, math, short_text};
use crate::answer::text::markup::strip_markup;
use crate::answer::text::sentence::{MAX_WORDS, word_ranges};

/// How many of the words after a number may belong to it, as in "5 square metres".
const MAX_UNIT_WORDS: usize = 2;
/// The longest first clause that is searched for a tempting wrong answer.
const MAX_MISCONCEPTION_BYTES: usize = 200;

pub struct Quantity<'a> {
    pub answer: Answer,
    pub role: Role,
    /// The number and its unit, as they stand in the sentence.
    pub written: &'a str,
    pub opens_sentence: bool,
    /// Whether the sentence mentions no other quantity.
    pub is_only_one: bool,
}

/// The quantity that a sentence asserts, given the text `before` the sentence. Returns `None` if
/// the sentence denies that quantity or offers another one as well.
pub fn asserted_quantity<'a>(sentence: &'a str, before: &str) -> Option<Quantity<'a>> {
    let (lead_in, clause) = sentence.split_at(main_clause_start(sentence));
    let ranges = word_ranges(clause)?;
    let words: Vec<&str> = ranges.iter().map(|range| &clause[range.clone()]).collect();
    let mut mentions = mentions(&words);
    if mentions.len() > 1 {
        promote_computed(&mut mentions, &words, before);
    }
    let Mention { span, role } = mentions.iter().max_by_key(|mention| rank(mention))?;
    if doubt::is_doubtful(&words, span, &mentions) {
        return None;
    }

    let end = unit_end(&words, span.end, &[before, lead_in, clause]);
    let written = &clause[ranges[span.start].start..ranges[end - 1].end];
    let (preceding, following) = (&words[..span.start], &words[span.end..]);
    let reading = read_written(written, preceding, following)?;
    Some(Quantity {
        answer: reading.answer,
        role: *role,
        written,
        opens_sentence: lead_in.is_empty() && span.start == reading.sign_words,
        is_only_one: mentions.len() == 1 && !lead_in.contains(char::is_numeric),
    })
}

/// Where the main clause starts: after a heading in bold, after the premise before ", so", after the
/// formula before "So", or after the tempting answer before ", but". Only the last two such joints
/// are tried.
fn main_clause_start(sentence: &str) -> usize {
    sentence
        .rmatch_indices([',', ':', '$', ')', ']'])
        .filter_map(|(at, _)| after_joint(sentence, at))
        .take(2)
        .find(|clause| has_value(clause))
        .map_or(0, |clause| sentence.len() - clause.len())
}

/// What follows the joint between two clauses, if one starts at `at`.
fn after_joint(sentence: &str, at: usize) -> Option<&str> {
    let (sign, rest) = sentence[at..].split_at(1);
    if sign == ":" {
        return rest.strip_prefix("**");
    }
    let rest = rest.strip_prefix(' ')?;
    if sign != "," {
        let clause = WORDS.conclusions.strip_from(rest)?;
        return rest
            .starts_with(char::is_uppercase)
            .then(|| clause.trim_start_matches(','));
    }
    let clause = WORDS.conclusions.strip_from(rest).or_else(|| {
        WORDS
            .contrasts
            .strip_from(rest)
            .filter(|_| opens_with_misconception(sentence))
    })?;
    clause.strip_prefix(' ')
}

fn opens_with_misconception(sentence: &str) -> bool {
    let first = sentence.split(',').next().unwrap_or(sentence);
    first.len() < MAX_MISCONCEPTION_BYTES && supposition::presents_misconception(first)
}

/// Raises the role of each mention that repeats the result of the last calculation in `before`.
fn promote_computed(mentions: &mut [Mention], words: &[&str], before: &str) {
    let Some((_, right_side)) = before.rsplit_once('=') else {
        return;
    };
    let Some(result) = right_side.split_whitespace().next().map(trim_to_digits) else {
        return;
    };
    for Mention { span, role } in mentions {
        if *role != Role::Aside && span.len() == 1 && trim_to_digits(words[span.start]) == result {
            *role = Role::Computed.max(*role);
        }
    }
}

fn trim_to_digits(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_ascii_digit())
}

/// Orders mentions by role, then by position. A calculation ends with its result, so the later one
/// wins, while a plain statement makes its point before its details, so the earlier one wins.
fn rank(mention: &Mention) -> (Role, usize) {
    let position = match mention.role {
        Role::Plain | Role::Circumstance => MAX_WORDS - mention.span.start,
        _ => mention.span.start,
    };
    (mention.role, position)
}

/// The index after the last word that describes the number which ends at `number_end`.
/// `context` is the reply up to the end of this sentence, in pieces.
fn unit_end(words: &[&str], number_end: usize, context: &[&str]) -> usize {
    let limit = words.len().min(number_end + MAX_UNIT_WORDS);
    for at in number_end..limit {
        let word = strip_markup(words[at]);
        let next = words.get(at + 1).map_or("", |next| strip_markup(next));
        let describes = unit::describes(word) || compound::scales_currency(word, next);
        if !describes || counts_dozens(word, context) || words[at - 1].ends_with(',') {
            return at;
        }
    }
    limit
}

/// A reply that divides by 12 is counting dozens, so its "5 dozen" means 5 and not 60.
fn counts_dozens(word: &str, context: &[&str]) -> bool {
    word.starts_with("do")
        && unit::suffix(word) == Some(Suffix::Scale(12))
        && context.iter().any(|text| divides_by_twelve(text))
}

fn divides_by_twelve(text: &str) -> bool {
    ["/12", "/ 12", "÷ 12", "by 12", "par 12"]
        .iter()
        .any(|division| text.contains(division))
}

struct Reading {
    answer: Answer,
    /// How many of the preceding words were read as its sign: 1 for "minus 5", otherwise 0.
    sign_words: usize,
}

/// Reads a quantity or a date, with the sign and the direction that the words around it give.
fn read_written(written: &str, preceding: &[&str], following: &[&str]) -> Option<Reading> {
    let without_bold = written.replace("**", "");
    let text = strip_markup(without_bold.trim_end_matches(['?', '!']));
    let text = without_unpaired_bracket(text);

    let amount = text.trim_end_matches(char::is_alphabetic);
    let letters = &text[amount.len()..];
    // Outside LaTeX, the letter of 42g is a unit and not a variable.
    let has_unit = !written.contains(['$', '\\'])
        && amount.ends_with(|c: char| c.is_ascii_digit())
        && unit::suffix(letters).is_some();
    let is_negated = qualifier::ends_with_minus(preceding) && !amount.starts_with('-');
    let sign = if is_negated { "-" } else { "" };
    let space = if has_unit { " " } else { "" };
    let formula = [sign, amount, space, letters].concat();

    let answer = if let Some(answer) = math::read(&formula, Comma::GroupOrDecimal) {
        let direction =
            direction::after(following.iter().copied()).or_else(|| direction::before(preceding));
        answer.with_direction(direction)
    } else if date::key(text).is_some() {
        short_text::read(text)?
    } else {
        return None;
    };
    Some(Reading {
        answer,
        sign_words: usize::from(is_negated),
    })
}

/// Drops a bracket whose partner is elsewhere in the sentence.
fn without_unpaired_bracket(text: &str) -> &str {
    let opened = text.matches(['(', '[']).count();
    let closed = text.matches([')', ']']).count();
    match opened.cmp(&closed) {
        Ordering::Greater => text.strip_prefix('(').unwrap_or(text),
        Ordering::Less => text.strip_suffix(')').unwrap_or(text),
        Ordering::Equal => text,
    }
}
