//! Reads a yes or a no. A figure that comes with it is kept, so that "yes, it is 91" differs from
//! "yes, it is 92".

use super::prose;
use super::role::Role;
use crate::answer::compare::Answer;
use crate::answer::compare::value::Value;
use crate::answer::language::WORDS;
use crate::answer::parse::short_text;
use crate::answer::text::sentence::{self, without_explanation};

/// A text that opens with a yes or a no.
pub struct Opening<'a> {
    /// The yes or no as it is written.
    word: &'a str,
    yes: bool,
    pub rest: &'a str,
}

/// Splits off the yes or no that opens `text`. "No one", "No, wait" and "Yes, I can help" have none
/// that answers the question.
pub fn split(text: &str) -> Option<Opening<'_>> {
    let text = text.trim_start_matches(['*', ' ']);
    let after = text.trim_start_matches(char::is_alphabetic);
    let word = &text[..text.len() - after.len()];
    let yes = short_text::yes_or_no(word)?;

    let after = after.trim_start_matches(['*', ' ', '\u{a0}', '\u{202f}']);
    let stands_apart = after.is_empty() || after.starts_with(is_break) || after.starts_with("- ");
    let mut rest = after.trim_start_matches(|c: char| is_break(c) || c.is_whitespace());
    if let Some(after_bold) = rest.strip_prefix("**")
        && after_bold.starts_with([' ', '\n'])
    {
        rest = after_bold.trim_start();
    }
    if !stands_apart || WORDS.chatter.opens(rest) {
        return None;
    }
    Some(Opening { word, yes, rest })
}

fn is_break(c: char) -> bool {
    matches!(c, ',' | '.' | '!' | ':' | ';' | '—' | '–' | '\n' | '\r')
}

/// Reads the yes or no that opens `text`, with the figure that its sentence asserts.
pub fn read_opening(text: &str) -> Option<Answer> {
    let Opening { word, yes, rest } = split(text)?;
    if text.contains("```") {
        return None;
    }
    let one_word_follows = rest.split_whitespace().count() == 1;
    let statement = without_explanation(sentence::first(rest));
    if let Some(quantity) = prose::asserted_quantity(statement, "")
        && (one_word_follows || matches!(quantity.role, Role::Predicate | Role::Bold))
    {
        let canonical = format!("{word}, {}", quantity.answer.canonical);
        let figure = Some(Box::new(quantity.answer.value));
        return Some(Answer::new(canonical, Value::YesNo { yes, figure }));
    }
    // "No, Lyon" is a short text.
    if one_word_follows {
        return None;
    }
    Some(Answer::new(word, Value::YesNo { yes, figure: None }))
}

/// Reads the yes or no that a reply concludes with ("So yes, it is"), or else opens with.
pub fn read_reply(reply: &str) -> Option<Answer> {
    if let Some(last) = sentence::last(reply)
        && let Some(rest) = WORDS
            .conclusions
            .strip_from(last.trim_start_matches(['*', '#', ' ']))
        && let Some(answer) = read_opening(rest.trim_start_matches([',', ':', '*']))
    {
        return Some(answer);
    }
    read_opening(reply)
}
