//! Trims a player's reply to what the player may say.

use std::ops::Range;

use super::secret::Secret;
use crate::llm::{Completion, whole_sentences};
use crate::run::excerpt;

const MAX_TURN_CHARS: usize = 1000;
const ROLES: [&str; 4] = ["Host", "Guesser", "Referee", "Arbitre"];
/// A right guess ends the game before the host hears it, so praise from the host is always wrong.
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
/// The guesser is asked to start with one of these. They must not win when the secret is "it" or
/// "est".
const GUESS_PREFIXES: [&str; 2] = ["is it", "est-ce"];

/// The reply up to where it starts to speak for someone else, without a speaker's name in front or
/// a broken last sentence.
pub fn own_lines(reply: &Completion, own_name: &str, other_name: &str) -> String {
    let whole = reply.visible_text();
    let kept = excerpt(whole, MAX_TURN_CHARS);
    let is_cut_off = reply.is_cut_off() || kept.len() != whole.len();

    let mut other_labels = speaker_labels(&kept, other_name);
    for role in ROLES {
        other_labels.extend(speaker_labels(&kept, role));
    }
    let own_labels = speaker_labels(&kept, own_name);
    let leading_label = other_labels
        .iter()
        .chain(&own_labels)
        .find(|label| !kept[..label.start].contains(char::is_alphanumeric));
    let start = leading_label.map_or(0, |label| label.end);
    let next_speaker = other_labels
        .iter()
        .map(|label| label.start)
        .filter(|position| *position >= start && *position > 0)
        .min();

    let end = next_speaker.unwrap_or(kept.len());
    let mut text = &kept[start..end];
    if leading_label.is_some() {
        // These close a label in bold.
        text = text.trim_start_matches('*');
    }
    if next_speaker.is_some() {
        text = text.trim_end_matches(['*', '-', ' ', '\n', '\r']);
    } else if is_cut_off {
        text = whole_sentences(text).unwrap_or(text);
    }
    or_ellipsis(text)
}

/// The bytes of each "NAME:" or "NAME says:", however the name is cased or accented.
fn speaker_labels(text: &str, name: &str) -> Vec<Range<usize>> {
    // A name is found by the same rules as a guess of the secret.
    let Some(name) = Secret::new(name) else {
        return Vec::new();
    };
    let mut labels = Vec::new();
    for found in name.find_exact(text) {
        let after_name = text[found.end..].trim_start_matches(['*', ' ', '\u{a0}']);
        let after_verb = after_name
            .strip_prefix("says")
            .or(after_name.strip_prefix("dit"))
            .unwrap_or(after_name);
        if let Some(after_colon) = after_verb.trim_start().strip_prefix(':') {
            labels.push(found.start..text.len() - after_colon.len());
        }
    }
    labels
}

pub fn has_praise(text: &str) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    PRAISE.iter().any(|praise| text.contains(praise))
}

pub fn without_praise(text: &str) -> String {
    let sentences = text.split_inclusive(['.', '!', '?', '\n']);
    let kept: String = sentences.filter(|sentence| !has_praise(sentence)).collect();
    or_ellipsis(&kept)
}

pub fn without_guess_prefix(guess: &str) -> &str {
    for prefix in GUESS_PREFIXES {
        if let Some((start, rest)) = guess.split_at_checked(prefix.len())
            && start.eq_ignore_ascii_case(prefix)
            && rest.starts_with(' ')
        {
            return rest;
        }
    }
    guess
}

/// Providers refuse an empty message.
fn or_ellipsis(text: &str) -> String {
    match text.trim() {
        "" => "…".into(),
        text => text.into(),
    }
}
