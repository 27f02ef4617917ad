//! Picks, among the quantities in a sentence, the one that the sentence asserts.

use std::ops::Range;

use super::literal::Comma;
use super::mention::{OPERATORS, Role, has_value, mentions};
use super::sentence::{MAX_WORDS, is_any, word_ranges};
use super::unit::{self, Suffix};
use super::{Answer, phrase};

pub struct Quantity<'a> {
    pub answer: Answer,
    pub role: Role,
    pub written: &'a str,
    /// Whether the sentence opens with it.
    pub leads: bool,
    /// Whether the sentence has no other.
    pub alone: bool,
}

/// The quantity that a sentence asserts, given the text `before` it; `None` if it denies it or offers another.
pub fn quantity<'a>(sentence: &'a str, before: &str) -> Option<Quantity<'a>> {
    let (opening, sentence) = main_clause(sentence);
    let ranges = word_ranges(sentence)?;
    let words: Vec<&str> = ranges.iter().map(|range| &sentence[range.clone()]).collect();
    let mut mentions = mentions(&words);
    if let Some((_, result)) = before.rsplit_once('=').filter(|_| mentions.len() > 1) {
        let result = result.split_whitespace().next().map(figures);
        let repeats = |span: &Range<usize>| span.len() == 1 && Some(figures(words[span.start])) == result;
        for (_, role) in mentions.iter_mut().filter(|(span, role)| *role > Role::Aside && repeats(span)) {
            *role = Role::Computed.max(*role);
        }
    }
    // A calculation ends with its result, while a statement makes its point before its details.
    let rank = |(span, role): &&(Range<usize>, Role)| {
        (*role, if *role >= Role::Predicate || *role == Role::Aside { span.start } else { MAX_WORDS - span.start })
    };
    let (span, role) = mentions.iter().max_by_key(rank)?;
    if is_doubtful(&words, span, &mentions) {
        return None;
    }
    let describes = |word: &&&str| unit::suffix(phrase::bare(word)).is_some() && !words[span.end - 1].ends_with(',');
    let end = span.end + usize::from(words.get(span.end).filter(describes).is_some());
    let written = &sentence[ranges[span.start].start..ranges[end - 1].end];
    let cleaned = if written.contains('*') { &written.replace("**", "") } else { written };
    let cleaned = unbracketed(phrase::bare(cleaned.trim_end_matches(['?', '!'])));
    // Outside LaTeX, the letter of 42g is a unit and not a variable.
    let amount = cleaned.trim_end_matches(char::is_alphabetic);
    let has_unit = !written.contains(['$', '\\'])
        && amount.ends_with(char::is_numeric)
        && unit::suffix(&cleaned[amount.len()..]).is_some();
    let sign = if words[..span.start].last() == Some(&"negative") && !amount.starts_with('-') { "-" } else { "" };
    let formula = [sign, amount, if has_unit { " " } else { "" }, &cleaned[amount.len()..]].concat();
    let answer = phrase::mathematics(&formula, Comma::GroupOrDecimal)?;
    Some(Quantity {
        answer,
        role: *role,
        written,
        leads: opening.is_empty() && span.start == 0,
        alone: mentions.len() == 1 && !opening.contains(char::is_numeric),
    })
}

/// Splits off a heading in bold, or the premise before ", so".
fn main_clause(sentence: &str) -> (&str, &str) {
    let joints = sentence.rmatch_indices([',', ':']).filter_map(|(at, _)| {
        [":**", ", so ", ", donc "]
            .iter()
            .find(|joint| sentence[at..].starts_with(**joint))
            .map(|joint| at + joint.len())
    });
    sentence.split_at(joints.take(2).find(|at| has_value(&sentence[*at..])).unwrap_or(0))
}

fn figures(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_ascii_digit())
}

/// "Not 5", "5 or 6", and "2 hours 30 minutes", of which neither number is the value.
fn is_doubtful(words: &[&str], span: &Range<usize>, mentions: &[(Range<usize>, Role)]) -> bool {
    let previous = words[..span.start].iter().rev().find(|word| !matches!(**word, "be" | "equal" | "to" | "exactly"));
    let denied = previous.is_some_and(|word| is_any(word, &["not", "isn't", "cannot", "pas"]));
    let is_unit = |word: &str| matches!(unit::suffix(phrase::bare(word)), Some(Suffix::Unit(_)));
    let paired = |first: &Range<usize>, second: &Range<usize>| {
        let next_is_unit = words.get(second.end).is_some_and(|word| is_unit(word));
        match words[first.end..second.start] {
            _ if words[second.start].starts_with(OPERATORS) => false,
            ["to" | "à" | "and" | "et"] => {
                !words[first.end - 1].ends_with(',') && !words[second.clone()].contains(&"=")
            }
            ["or" | "ou"] => !words[first.end - 1].ends_with(',') && !words[second.end - 1].contains('%'),
            [noun, "or" | "ou"] => words.get(second.end).is_some_and(|word| phrase::bare(word) == noun),
            [unit] | [unit, "and" | "et"] => {
                is_unit(unit) && !unit.ends_with(',') && next_is_unit && !words[second.start].starts_with('(')
            }
            _ => false,
        }
    };
    let mut following = words[span.end..].windows(2).take(3).filter(|pair| pair[0].len() <= 2);
    let and_a_half =
        following.any(|pair| matches!((pair[0], phrase::bare(pair[1])), ("a", "half") | ("et", "demi" | "demie")));
    let bounded = matches!(words[..span.start], [.., "less" | "more" | "greater" | "fewer", "than"]);
    denied
        || bounded
        || and_a_half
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
