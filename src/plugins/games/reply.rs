//! Trims an agent's reply to what it may say.

use std::ops::Range;

use super::secret::Secret;
use crate::llm::{Completion, whole_sentences};
use crate::run::excerpt;

const MAX_TURN_CHARS: usize = 1000;
const ROLES: [&str; 4] = ["Host", "Guesser", "Referee", "Arbitre"];
/// The host never hears a right guess, so these are always false.
const PRAISE: [&str; 14] = [
    "bravo",
    "congratulations",
    "well done",
    "you guessed",
    "you've guessed",
    "you found it",
    "you've found it",
    "you got it",
    "you win",
    "félicitations",
    "c'est gagné",
    "tu as gagné",
    "tu as trouvé",
    "vous avez trouvé",
];
/// How the referee asks for a guess to start, which must not win when the secret is "it" or "est".
const OPENINGS: [&str; 2] = ["is it", "est-ce"];

/// The reply up to where it starts to speak for someone else, without a name in front or a broken last sentence.
pub fn own_lines(reply: &Completion, own_name: &str, other_name: &str) -> String {
    let whole = reply.visible_text();
    let kept = excerpt(whole, MAX_TURN_CHARS);
    let is_leading = |label: &Range<usize>| !kept[..label.start].contains(char::is_alphanumeric);
    let others = || {
        [other_name]
            .into_iter()
            .chain(ROLES)
            .flat_map(|name| labels(&kept, name))
    };
    let start = others()
        .chain(labels(&kept, own_name))
        .find(is_leading)
        .map_or(0, |label| label.end);
    let handover = others()
        .map(|label| label.start)
        .filter(|at| *at >= start && *at > 0)
        .min();
    let text = kept[start..handover.unwrap_or(kept.len())].trim_start_matches(['*', ' ']);
    let text = match handover {
        Some(_) => text.trim_end_matches(['*', '-', ' ', '\n', '\r']),
        None if reply.is_cut_off() || kept.len() != whole.len() => {
            whole_sentences(text).unwrap_or(text)
        }
        None => text,
    };
    or_silence(text)
}

/// Each "NAME:" or "NAME says:", however the name is cased or accented.
fn labels(text: &str, name: &str) -> Vec<Range<usize>> {
    let with_colon = |name: Range<usize>| {
        let rest = text[name.end..].trim_start_matches(['*', ' ', '\u{a0}']);
        let rest = rest
            .strip_prefix("says")
            .or(rest.strip_prefix("dit"))
            .unwrap_or(rest);
        Some(name.start..text.len() - rest.trim_start().strip_prefix(':')?.len())
    };
    Secret::new(name)
        .into_iter()
        .flat_map(|name| name.said_in(text))
        .filter_map(with_colon)
        .collect()
}

pub fn praises(text: &str) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    PRAISE.iter().any(|praise| text.contains(praise))
}

pub fn without_praise(text: &str) -> String {
    or_silence(
        &text
            .split_inclusive(['.', '!', '?', '\n'])
            .filter(|sentence| !praises(sentence))
            .collect::<String>(),
    )
}

pub fn without_opening(guess: &str) -> &str {
    let opened = |opening: &&&str| {
        guess
            .get(..opening.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(opening))
    };
    let rest = OPENINGS
        .iter()
        .find(opened)
        .map(|opening| &guess[opening.len()..]);
    rest.filter(|rest| rest.starts_with(' ')).unwrap_or(guess)
}

/// Providers refuse an empty message.
fn or_silence(text: &str) -> String {
    if text.trim().is_empty() {
        "…"
    } else {
        text.trim()
    }
    .into()
}
