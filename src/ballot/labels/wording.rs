//! What the words around a label say of it: that it is announced, stands out, or is one of several.

use std::ops::Range;

use super::token::tokens;

/// What a reply calls its label, in a sentence or as a JSON key.
const CUES: [&str; 7] = [
    "answer",
    "label",
    "category",
    "classification",
    "reponse",
    "etiquette",
    "categorie",
];
/// These may as well introduce something else that the reply reports.
const WEAK_CUES: [&str; 9] = [
    "class",
    "intent",
    "sentiment",
    "verdict",
    "rating",
    "conclusion",
    "result",
    "classe",
    "intention",
];
const LINKS: [&str; 7] = [":", "=", ">", "is", "est", "be", "serait"];
/// Only a reply's last few announcements are read, which bounds the work.
const MAX_ANNOUNCEMENTS: usize = 8;
/// What may stand between two labels that are offered together.
const JOINTS: [&str; 12] = [
    ",", ";", "vs", "/", "|", "&", "+", "or", "and", "ou", "et", "maybe",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    Sure,
    Weak,
}

pub fn cue(word: &str) -> Option<Cue> {
    let is_in = |cues: &[&str]| {
        cues.contains(&word)
            || word
                .strip_suffix('s')
                .is_some_and(|one| cues.contains(&one))
    };
    if is_in(&CUES) {
        return Some(Cue::Sure);
    }
    is_in(&WEAK_CUES).then_some(Cue::Weak)
}

/// The rest of the sentence after each "Label:" or "the category is", the last first.
pub fn announcements(text: &str) -> impl Iterator<Item = (Cue, Range<usize>)> {
    let mut starts = Vec::new();
    let mut open_cue = None;
    for token in tokens(text) {
        if let Some(cue) = open_cue.filter(|_| LINKS.contains(&&*token.text)) {
            starts.push((cue, token.span.end));
        }
        if !["would", "should"].contains(&&*token.text) {
            let is_closing_tag = text[..token.span.start].ends_with("</");
            open_cue = cue(&token.text).filter(|_| !is_closing_tag);
        }
    }
    let latest = starts.into_iter().rev().take(MAX_ANNOUNCEMENTS);
    latest.map(|(cue, start)| {
        let onwards = text[start..].trim_start_matches([' ', ':', '*', '\n', '\r']);
        let line = onwards.lines().next().unwrap_or_default();
        let start = text.len() - onwards.len();
        let ends = [". ", "</"].into_iter().filter_map(|end| line.find(end));
        (cue, start..start + ends.min().unwrap_or(line.len()))
    })
}

/// Whether the words at `span` only happen to be spelt like a label: the article in "a refund",
/// the "no" of "no doubt", the "other" of "in other words", or the 5 of "4 out of 5".
pub fn is_ordinary_word(text: &str, span: &Range<usize>) -> bool {
    const AFTER_A_LABEL: [&str; 14] = [
        "category", "label", "is", "est", "or", "ou", "and", "et", "because", "car", "since", "it",
        "the", "this",
    ];
    let word = &text[span.clone()];
    if word.bytes().all(|byte| byte.is_ascii_digit()) {
        let before = text[..span.start].trim_end_matches(' ');
        let is_of_a_scale = ["/", "out of", " sur"]
            .iter()
            .any(|mark| before.ends_with(mark));
        return is_of_a_scale && !text[span.end..].starts_with('/');
    }
    if !["a", "i", "no", "other", "autre"]
        .iter()
        .any(|common| word.eq_ignore_ascii_case(common))
    {
        return false;
    }
    let after = text[span.end..].strip_prefix(' ').unwrap_or_default();
    let next = after.split(|c: char| !c.is_alphabetic()).next();
    next.is_some_and(|next| {
        (next.starts_with(char::is_lowercase) || (word == "a" && !next.is_empty()))
            && !AFTER_A_LABEL.contains(&next)
    })
}

/// Whether the mention is a sentence, a line or a heading of its own.
pub fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    const DRESSING: [char; 10] = [
        ' ', '\u{a0}', '\u{202f}', '*', '`', '"', '\'', '#', '_', '\r',
    ];
    let before = text[..span.start].trim_end_matches(DRESSING);
    let after = text[span.end..].trim_start_matches(DRESSING);
    let is_boxed = before.trim_end_matches("\\text{").ends_with("boxed{") && after.starts_with('}');
    let opens = before.is_empty() || before.ends_with(['.', '!', '?', ':', '\n']);
    let closes = after.is_empty()
        || after.starts_with(['.', '!', ':', '\n', '(', '—', '–'])
        || ["- ", "because", ", because", ", since", ", as ", ", car"]
            .iter()
            .any(|reason| after.starts_with(reason));
    is_boxed || (opens && closes && !after.starts_with("..."))
}

/// Whether a checklist rules the mention out, as in "refund: no".
pub fn is_ticked_off(text: &str, span: &Range<usize>) -> bool {
    let mut after = tokens(&text[span.end..]);
    let (Some(colon), Some(verdict)) = (after.next(), after.next()) else {
        return false;
    };
    let rest = text[span.end + verdict.span.end..].trim_start_matches(' ');
    colon.text == ":"
        && ["no", "non", "false"].contains(&&*verdict.text)
        && !rest.starts_with(char::is_alphanumeric)
}

pub fn is_bold(text: &str, span: &Range<usize>) -> bool {
    text[..span.start].ends_with("**") && text[span.end..].starts_with("**")
}

/// Whether the text between two labels offers both, as in "billing or login".
pub fn is_joint(gap: &str) -> bool {
    let mut words = tokens(gap)
        .filter(|token| ![".", "("].contains(&&*token.text))
        .peekable();
    words.peek().is_some() && words.all(|word| JOINTS.contains(&&*word.text))
}
