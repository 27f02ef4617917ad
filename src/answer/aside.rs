//! Tells what a reply asserts from what it only checks, supposes or takes back.

use super::locate::{Mark, marks};
use super::sentence::{self, CONCLUSIONS, is_any, opens_with};

const MAX_SENTENCES: usize = 16;
/// How far back the start of a sentence is looked for.
const LEAD_BYTES: usize = 240;

const CHECKS: [&str; 16] = [
    "check",
    "checking",
    "quick check",
    "sanity check",
    "double-check",
    "verification",
    "verify",
    "verifying",
    "to check",
    "to verify",
    "let's check",
    "let's verify",
    "vérification",
    "vérifions",
    "pour vérifier",
    "contrôle",
];
const NOTES: [&str; 8] = [
    "note",
    "side note",
    "nb",
    "ps",
    "aside",
    "remark",
    "remarque",
    "à noter",
];

/// The reply without the checks and notes that trail it. One that corrects the answer, or leads to it, stays.
pub fn trimmed(reply: &str) -> &str {
    if reply.starts_with(['{', '[']) || reply.contains("```") {
        return reply;
    }
    let mut kept = reply;
    for sentence in sentence::backwards(reply).take(MAX_SENTENCES) {
        let (before, aside) = kept.split_at(sentence.as_ptr().addr() - reply.as_ptr().addr());
        let label = sentence
            .split(':')
            .next()
            .unwrap_or(sentence)
            .trim_matches(|c: char| !c.is_alphanumeric());
        let (is_check, before) = (is_any(label, &CHECKS), before.trim_end());
        if (is_check || is_any(label, &NOTES)) && !before.is_empty() && !before.ends_with(':') {
            if !only_comments(aside, is_check) {
                break;
            }
            kept = before;
        }
    }
    kept
}

fn only_comments(aside: &str, is_check: bool) -> bool {
    const CORRECTIONS: [&str; 7] = [
        "wait", "actually", "mistake", "oops", "erreur", "attendez", "trompé",
    ];
    let (line, below) = aside.split_once('\n').unwrap_or((aside, ""));
    let is_heading = !line
        .split_once(':')
        .is_some_and(|(_, body)| body.contains(char::is_alphanumeric));
    let goes_on = |sentence: &str| {
        sentence.contains(char::is_numeric)
            && (opens_with(sentence, &CONCLUSIONS) || opens_with(sentence, &["step", "Étape"]))
    };
    (is_heading || !below.contains(char::is_numeric))
        && marks(aside)
            .all(|mark| !is_check && matches!(mark, Mark::Announced(_, at) if at < line.len()))
        && !sentence::backwards(aside).any(goes_on)
        && !words(aside).any(|word| is_any(word, &CORRECTIONS))
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

/// The start of the sentence that `before` stops in.
fn lead(before: &str) -> &str {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LEAD_BYTES))..];
    near.rsplit(['.', '?', '\n']).next().unwrap_or(near)
}

/// Whether the word "answer" that follows `before` is only supposed: "if the", "the intuitive", "many think the".
pub fn supposes(before: &str) -> bool {
    const SUPPOSING: [&str; 8] = [
        "if",
        "whether",
        "suppose",
        "assume",
        "assuming",
        "si",
        "supposons",
        "admettons",
    ];
    let clause = lead(before).rsplit([',', ';', ':']).next().unwrap_or("");
    let mut nearest = words(clause)
        .rev()
        .filter(|word| !is_any(word, &["the", "that", "la", "que", "correct", "bonne"]));
    nearest.next().is_some_and(|word| {
        is_any(word, &SUPPOSING) || is_any(word, &["wrong", "incorrect", "mauvaise"])
    }) || lures(clause)
}

/// Whether a clause presents the answer that people wrongly give.
pub fn lures(clause: &str) -> bool {
    const LURES: [&str; 6] = [
        "intuitive",
        "naive",
        "naïve",
        "tempting",
        "tentante",
        "instinctive",
    ];
    const CROWDS: [&str; 7] = [
        "many", "people", "might", "some", "beaucoup", "gens", "pourrait",
    ];
    const BELIEFS: [&str; 8] = [
        "think", "say", "believe", "guess", "pensent", "croient", "penser", "croire",
    ];
    words(clause).any(|word| is_any(word, &LURES))
        || words(clause)
            .zip(words(clause).skip(1))
            .any(|(who, verb)| is_any(who, &CROWDS) && is_any(verb, &BELIEFS))
}

/// Whether what follows `before` is what the answer would be in another case.
pub fn is_counterfactual(before: &str) -> bool {
    let has = |list: &[&str]| words(lead(before)).any(|word| is_any(word, list));
    has(&["if", "had", "otherwise", "without", "si", "sinon", "sans"]) && has(&["would", "serait"])
}

/// What is left of `after` an answer, if it opens by taking that answer back.
pub fn retraction(after: &str) -> Option<&str> {
    const TURNS: [&str; 8] = [
        "however",
        "but",
        "wait",
        "no",
        "mais",
        "cependant",
        "attendez",
        "non",
    ];
    const RETRACTIONS: [&str; 13] = [
        "that is wrong",
        "that's wrong",
        "this is wrong",
        "that is incorrect",
        "that's incorrect",
        "this is incorrect",
        "that's not right",
        "I forgot",
        "I made a mistake",
        "c'est faux",
        "c'est une erreur",
        "j'ai oublié",
        "je me suis trompé",
    ];
    let after = after.trim_start();
    let next = sentence::first(after);
    let turned = next
        .split_once(' ')
        .filter(|(word, _)| opens_with(word, &TURNS))
        .map_or(next, |(_, rest)| rest);
    opens_with(turned, &RETRACTIONS).then(|| after[next.len()..].trim_start())
}
