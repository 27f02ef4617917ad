//! Reads a yes or a no. A figure that comes with it is kept, so that "yes, it is 91" is not "yes, it is 92".

use super::mention::Role;
use super::sentence::{self, clause, is_any};
use super::value::Value;
use super::{Answer, prose};

pub fn alone(word: &str) -> Option<Value> {
    let yes = is_any(word, &["yes", "oui"]);
    (yes || is_any(word, &["no", "non"])).then_some(Value::Verdict { yes, figure: None })
}

/// The yes or no that opens `text`, and what follows it. "No one", "No, wait" and "Yes, I can help" are no verdict.
pub fn split(text: &str) -> Option<(&str, &str)> {
    const CHATTER: [&str; 9] = [
        "wait", "let", "let's", "I can", "I'd", "here", "attendez", "je peux", "voici",
    ];
    let text = text.trim_start_matches(['*', ' ']);
    let (word, after) = text.split_at(
        text.find(|c: char| !c.is_alphabetic())
            .unwrap_or(text.len()),
    );
    alone(word)?;
    let is_break = |c| matches!(c, ',' | '.' | '!' | ':' | ';' | '—' | '–' | '\n' | '\r');
    let closed = after.trim_start_matches(['*', ' ', '\u{a0}', '\u{202f}']);
    let rest = closed.trim_start_matches(|c: char| is_break(c) || c.is_whitespace());
    let rest = rest
        .strip_prefix("** ")
        .or_else(|| rest.strip_prefix("**\n"))
        .unwrap_or(rest)
        .trim_start();
    let is_closed = closed.is_empty() || closed.starts_with(is_break) || closed.starts_with("- ");
    (is_closed && !sentence::opens_with(rest, &CHATTER)).then_some((word, rest))
}

pub fn opening(text: &str) -> Option<Answer> {
    let (word, rest) = split(text).filter(|_| !text.contains("```"))?;
    let is_one_word = rest.split_whitespace().count() == 1;
    let asserted = prose::quantity(clause(sentence::first(rest)), "")
        .filter(|found| is_one_word || matches!(found.role, Role::Predicate | Role::Bold));
    match (alone(word)?, asserted) {
        (Value::Verdict { yes, .. }, Some(prose::Quantity { answer, .. })) => {
            let figure = Some(Box::new(answer.value));
            Some(Answer::new(
                format!("{word}, {}", answer.canonical),
                Value::Verdict { yes, figure },
            ))
        }
        // "No, Lyon" is a short text.
        (verdict, _) => (!is_one_word).then(|| Answer::new(word, verdict)),
    }
}

/// The verdict that a reply concludes with ("So yes, it is"), or else opens with.
pub fn of_reply(reply: &str) -> Option<Answer> {
    let concluding = sentence::backwards(reply)
        .next()
        .and_then(|last| last.split_once(' '));
    let concluding =
        concluding.filter(|(word, _)| sentence::opens_with(word, &sentence::CONCLUSIONS));
    concluding
        .and_then(|(_, rest)| opening(rest))
        .or_else(|| opening(reply))
}
