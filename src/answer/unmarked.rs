//! Reads a reply that never announces its answer: either it is nothing but one, or it ends on one.
//! With no kind to go by, an essay, a poem or code has no answer, however many numbers it mentions.

use super::choice::{self, Expecting};
use super::conclusion::{self, is_year};
use super::literal::Comma;
use super::markup::only_bold_passage;
use super::sentence::{self, has_at_most_words, is_refusal};
use super::{Answer, Kind, phrase, short_text, yes_no};

/// The longest text that is taken for an answer in itself.
const MAX_BARE_WORDS: usize = 4;
/// The most text that may follow an opening figure in bold and still only explain it.
const MAX_EXPLANATION_BYTES: usize = 200;

pub fn read(reply: &str, kind: Kind) -> Option<Answer> {
    if reply.len() > sentence::MAX_BYTES && sentence::last(reply)?.len() > sentence::MAX_BYTES {
        // Only a JSON document is worth reading at this length.
        return match kind {
            Kind::Auto => phrase::read_document(reply),
            _ => None,
        };
    }
    if matches!(kind, Kind::Auto | Kind::Text)
        && let Some(answer) = yes_no::read_reply(reply)
    {
        return Some(answer);
    }
    if let Some(opening) = explained_opening(reply)
        && let Some(answer) = read(opening, kind)
    {
        return Some(answer);
    }
    match kind {
        Kind::Choice => read_choice(reply),
        Kind::Text | Kind::Json => read_text(reply),
        Kind::Number => {
            let answer = read_whole(reply).or_else(|| conclusion::last_quantity(reply))?;
            phrase::narrow_to_kind(answer, kind)
        }
        Kind::Math => read_whole(reply)
            .or_else(|| conclusion::last_quantity(reply))
            .or_else(|| read_few_words(reply)),
        Kind::Auto => read_whole(reply)
            .or_else(|| phrase::read_document(reply))
            .or_else(|| conclusion::read(reply))
            .or_else(|| read_few_words(reply)),
    }
}

/// The first sentence, when it gives the answer and the rest only explains it.
fn explained_opening(reply: &str) -> Option<&str> {
    const EXPLAINING: [&str; 7] = [
        "This is because",
        "That's because",
        "Because",
        "Explanation",
        "Explication",
        "En effet",
        "C'est parce",
    ];
    let first = sentence::first(reply);
    let rest = reply.strip_prefix(first)?.trim_start();
    if rest.is_empty() {
        return None;
    }
    let next_words = rest.trim_start_matches(['*', '#', ' ']);
    if EXPLAINING.iter().any(|cue| next_words.starts_with(cue)) {
        return Some(first);
    }
    let is_brief_prose = rest.len() < MAX_EXPLANATION_BYTES && !rest.contains(['*', '=']);
    (is_brief_prose && only_bold_passage(first).is_some_and(is_figure)).then_some(first)
}

fn is_figure(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['$', '-']);
    unsigned.starts_with(char::is_numeric) && !is_year(text)
}

fn read_choice(reply: &str) -> Option<Answer> {
    if let Some(answer) = choice::alone(reply) {
        return Some(answer);
    }
    if let Some(last) = sentence::last(reply)
        && let Some(answer) = choice::alone(last).or_else(|| choice::named_in(last))
    {
        return Some(answer);
    }
    // A reply that goes through the options one by one does not choose the first.
    if reply.starts_with('A') && reply.contains("\nB") {
        return None;
    }
    let expecting = if reply.contains('\n') {
        Expecting::Anything
    } else {
        Expecting::Choice
    };
    choice::leading(reply, expecting)
}

/// Reads what the last sentence puts in bold, else what it says that something is, else all of it.
fn read_text(reply: &str) -> Option<Answer> {
    let last = sentence::last(reply)?;
    if is_refusal(last) {
        return None;
    }
    if let Some(bold) = only_bold_passage(last) {
        return short_text::read(bold);
    }
    let is_one_line = !reply.contains('\n');
    let is_sentence = reply.ends_with('.') && sentence::opens_with(reply, &["the", "la", "le"]);
    let is_bare_phrase = is_one_line && !is_sentence && has_at_most_words(reply, MAX_BARE_WORDS);
    if !is_bare_phrase
        && let Some((_, predicate)) = last
            .rsplit_once(" is ")
            .or_else(|| last.rsplit_once(" est "))
    {
        return short_text::read(predicate);
    }
    short_text::read(if is_one_line { reply } else { last })
}

/// Reads a reply that is an option, a formula or a date, and nothing else.
fn read_whole(reply: &str) -> Option<Answer> {
    if !is_one_statement(reply) {
        return None;
    }
    phrase::read_structured(sentence::without_remark(reply), Comma::GroupOrDecimal)
}

/// Reads a reply that is a few words and nothing else.
fn read_few_words(reply: &str) -> Option<Answer> {
    if !has_at_most_words(reply, MAX_BARE_WORDS) || !is_one_statement(reply) {
        return None;
    }
    let is_code = reply.contains(['(', '{', ';', '=', '<']) && !reply.contains('\\');
    let says_nothing = reply.ends_with(['?', ':']) || !reply.contains(char::is_alphanumeric);
    if is_code || says_nothing || is_refusal(reply) {
        return None;
    }
    short_text::read(sentence::without_remark(reply))
}

/// Whether the reply is one sentence, one formula, or an option with its text ("C. Mercury").
fn is_one_statement(reply: &str) -> bool {
    let is_option_with_text = reply.get(1..3) == Some(". ") && !reply.contains('\n');
    is_option_with_text || sentence::first(reply).len() == reply.len()
}
