//! Picks, among the quantities in a sentence, the one that the sentence asserts.

use std::ops::Range;

use super::literal::Comma;
use super::mention::{OPERATORS, Role, has_value, mentions, role_after};
use super::sentence::{MAX_WORDS, is_any, word_ranges};
use super::unit::{self, Suffix};
use super::{Answer, aside, date, phrase, qualifier};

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
    let words: Vec<&str> = ranges
        .iter()
        .map(|range| &sentence[range.clone()])
        .collect();
    let mut mentions = mentions(&words);
    if let Some((_, result)) = before.rsplit_once('=').filter(|_| mentions.len() > 1) {
        let result = result.split_whitespace().next().map(figures);
        let repeats =
            |span: &Range<usize>| span.len() == 1 && Some(figures(words[span.start])) == result;
        for (_, role) in mentions
            .iter_mut()
            .filter(|(span, role)| *role > Role::Aside && repeats(span))
        {
            *role = Role::Computed.max(*role);
        }
    }
    // A calculation ends with its result, while a statement makes its point before its details.
    let rank = |(span, role): &&(Range<usize>, Role)| {
        (
            *role,
            if *role >= Role::Predicate || *role == Role::Aside {
                span.start
            } else {
                MAX_WORDS - span.start
            },
        )
    };
    let (span, role) = mentions.iter().max_by_key(rank)?;
    if is_doubtful(&words, span, &mentions) {
        return None;
    }
    let (preceding, following) = (&words[..span.start], &words[span.end..]);
    // A reply that divides by 12 is counting dozens.
    let counts_dozens = |word: &str| {
        word.starts_with("do")
            && unit::suffix(word) == Some(Suffix::Scale(12))
            && ["/12", "/ 12", "÷ 12", "by 12", "par 12"].iter().any(|by| {
                [before, opening, sentence]
                    .iter()
                    .any(|text| text.contains(by))
            })
    };
    let describes = |at: &usize| {
        let word = phrase::bare(words[*at]);
        unit::describes(word) && !counts_dozens(word) && !words[at - 1].ends_with(',')
    };
    let end = span.end
        + (span.end..words.len())
            .take(2)
            .take_while(describes)
            .count();
    let written = &sentence[ranges[span.start].start..ranges[end - 1].end];
    let cleaned = if written.contains('*') {
        &written.replace("**", "")
    } else {
        written
    };
    let cleaned = unbracketed(phrase::bare(cleaned.trim_end_matches(['?', '!'])));
    // Outside LaTeX, the letter of 42g is a unit and not a variable.
    let amount = cleaned.trim_end_matches(char::is_alphabetic);
    let has_unit = !written.contains(['$', '\\'])
        && amount.ends_with(char::is_numeric)
        && unit::suffix(&cleaned[amount.len()..]).is_some();
    let is_negated = qualifier::negates(preceding) && !amount.starts_with('-');
    let sign = if is_negated { "-" } else { "" };
    let formula = [
        sign,
        amount,
        if has_unit { " " } else { "" },
        &cleaned[amount.len()..],
    ]
    .concat();
    let direction = qualifier::direction_after(following.iter().copied())
        .or_else(|| qualifier::direction_before(preceding));
    let answer = match phrase::mathematics(&formula, Comma::GroupOrDecimal) {
        Some(answer) => answer.directed(direction),
        None => date::whole(cleaned).and_then(|_| phrase::words(cleaned))?,
    };
    Some(Quantity {
        answer,
        role: *role,
        written,
        leads: opening.is_empty() && span.start == usize::from(is_negated),
        alone: mentions.len() == 1 && !opening.contains(char::is_numeric),
    })
}

/// Splits off a heading in bold, the premise before ", so", or the tempting answer before ", but".
fn main_clause(sentence: &str) -> (&str, &str) {
    let is_lure = || {
        sentence
            .split(',')
            .next()
            .is_some_and(|first| first.len() < 200 && aside::lures(first))
    };
    let joints = sentence.rmatch_indices([',', ':']).filter_map(|(at, _)| {
        [":**", ", so ", ", donc ", ", but ", ", mais "]
            .iter()
            .find(|joint| sentence[at..].starts_with(**joint))
            .filter(|joint| !matches!(**joint, ", but " | ", mais ") || is_lure())
            .map(|joint| at + joint.len())
    });
    sentence.split_at(
        joints
            .take(2)
            .find(|at| has_value(&sentence[*at..]))
            .unwrap_or(0),
    )
}

fn figures(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_ascii_digit())
}

/// "Not 5", "5 or 6", and "2 hours 30 minutes", of which neither number is the value.
fn is_doubtful(words: &[&str], span: &Range<usize>, mentions: &[(Range<usize>, Role)]) -> bool {
    let previous = words[..span.start]
        .iter()
        .rev()
        .find(|word| !matches!(**word, "be" | "equal" | "to" | "exactly"));
    let denied = previous.is_some_and(|word| is_any(word, &["not", "isn't", "cannot", "pas"]));
    let is_unit = |word: &str| matches!(unit::suffix(phrase::bare(word)), Some(Suffix::Unit(_)));
    let paired = |first: &Range<usize>, second: &Range<usize>| {
        let next_is_unit = words.get(second.end).is_some_and(|word| is_unit(word));
        match words[first.end..second.start] {
            _ if words[second.start].starts_with(OPERATORS) => false,
            ["to" | "à" | "and" | "et"] => {
                !words[first.end - 1].ends_with(',') && !words[second.clone()].contains(&"=")
            }
            ["out", "of"]
            | ["sur" | "remainder" | "reste" | "R" | "r"]
            | ["chance" | "chances", "sur" | "in"] => {
                !words[first.end - 1].ends_with(',') || words[first.end] == "remainder"
            }
            ["with", "remainder"]
            | ["with", "a", "remainder", "of"]
            | ["avec", "un", "reste", "de"] => true,
            ["or" | "ou"] => {
                !words[first.end - 1].ends_with(',') && !words[second.end - 1].contains('%')
            }
            [noun, "or" | "ou"] => words
                .get(second.end)
                .is_some_and(|word| phrase::bare(word) == noun),
            [unit] | [unit, "and" | "et"] => {
                is_unit(unit)
                    && !unit.ends_with(',')
                    && next_is_unit
                    && !words[second.start].starts_with('(')
            }
            _ => false,
        }
    };
    let mut following = words[span.end..]
        .windows(2)
        .take(3)
        .filter(|pair| pair[0].len() <= 2);
    let and_a_half = following.any(|pair| {
        matches!(
            (pair[0], phrase::bare(pair[1])),
            ("a", "half") | ("et", "demi" | "demie")
        )
    });
    let before = &words[..span.start];
    // "Minus" is a sign where a value is due, and otherwise a subtraction.
    let is_subtracted = qualifier::negates(before)
        && before.split_last().is_some_and(|(sign, rest)| {
            *sign != "negative" && !rest.is_empty() && role_after(rest) != Role::Predicate
        });
    denied
        || is_subtracted
        || qualifier::alters(before, &words[span.end..])
        || and_a_half
        || mentions.windows(2).any(|pair| {
            (pair[0].0 == *span || pair[1].0 == *span) && paired(&pair[0].0, &pair[1].0)
        })
}

/// Drops a bracket whose partner is elsewhere in the sentence.
fn unbracketed(text: &str) -> &str {
    match text
        .matches(['(', '['])
        .count()
        .cmp(&text.matches([')', ']']).count())
    {
        std::cmp::Ordering::Greater => text.strip_prefix('(').unwrap_or(text),
        std::cmp::Ordering::Less => text.strip_suffix(')').unwrap_or(text),
        std::cmp::Ordering::Equal => text,
    }
}
