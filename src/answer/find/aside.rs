//! Drops the checks and notes that trail an answer, so that their numbers are not taken for it.

use super::mark::{Mark, marks};
use crate::answer::language::WORDS;
use crate::answer::text::sentence::{self};

/// How many sentences from the end of a reply may open an aside.
const MAX_SENTENCES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Check,
    Note,
}

/// The reply without the checks and notes that trail it. One that corrects the answer, or leads to
/// it, stays.
pub fn trim(reply: &str) -> &str {
    if reply.starts_with(['{', '[']) || (reply.contains('`') && reply.contains("```")) {
        return reply;
    }
    let mut kept = reply;
    for sentence in sentence::backwards(reply).take(MAX_SENTENCES) {
        let Some(label) = label_of(sentence) else {
            continue;
        };
        let (before, aside) = kept.split_at(sentence::offset_in(reply, sentence));
        let before = before.trim_end();
        if before.is_empty() || before.ends_with(':') {
            continue;
        }
        if !only_comments(aside, label) {
            break;
        }
        kept = before;
    }
    kept
}

fn label_of(sentence: &str) -> Option<Label> {
    let before_colon = sentence.split(':').next().unwrap_or(sentence);
    let label = before_colon.trim_matches(|c: char| !c.is_alphanumeric());
    if WORDS.checks.has(label) {
        Some(Label::Check)
    } else if WORDS.notes.has(label) {
        Some(Label::Note)
    } else {
        None
    }
}

/// Whether an aside, from its label to the end of the reply, leaves the answer as it was.
fn only_comments(aside: &str, label: Label) -> bool {
    let (first_line, below) = aside.split_once('\n').unwrap_or((aside, ""));
    // A heading owns the lines below it. Below a one-line aside, numbers belong to the solution.
    let is_heading = match first_line.split_once(':') {
        Some((_, body)) => !body.contains(char::is_alphanumeric),
        None => true,
    };
    if !is_heading && below.contains(char::is_numeric) {
        return false;
    }
    for mark in marks(aside) {
        // "Note: if 2 more got on, the answer would be 52" does not change the answer.
        let is_within_note = label == Label::Note
            && matches!(mark, Mark::Announced { start, .. } if start < first_line.len());
        if !is_within_note {
            return false;
        }
    }
    !sentence::backwards(aside).any(continues_solution) && !WORDS.corrections.occurs_in(aside)
}

fn continues_solution(sentence: &str) -> bool {
    sentence.contains(char::is_numeric)
        && (WORDS.conclusions.opens(sentence) || WORDS.steps.opens(sentence))
}
