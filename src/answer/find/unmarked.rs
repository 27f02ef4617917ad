//! Reads a reply that never announces its answer: either it is nothing but one, or it ends on one.
//! With no kind to go by, an essay, a poem or code has no answer, however many numbers it mentions.

use super::announcement;
use super::conclusion;
use super::mention::is_year;
use super::refusal::is_refusal;
use super::role::{Role, role_after};
use super::{qualifier, supposition, yes_no};
use crate::answer::compare::{Answer, Kind};
use crate::answer::language::WORDS;
use crate::answer::parse::choice::{self, Expecting};
use crate::answer::parse::literal::Comma;
use crate::answer::parse::options::{self, List};
use crate::answer::parse::{phrase, short_text, spelt};
use crate::answer::text::markup::only_bold_passage;
use crate::answer::text::markup::strip_markup;
use crate::answer::text::sentence::{self, has_at_most_words};

/// The longest text that is taken for an answer in itself.
const MAX_BARE_WORDS: usize = 4;
/// The longest sentence that is taken to do no more than present its answer.
const MAX_PRESENTING_WORDS: usize = 12;
/// The most text that may follow an opening answer and still only explain it.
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
        && let Some(answer) = yes_no::read_reply(reply).or_else(|| read_verdict(reply))
    {
        return Some(answer);
    }
    if sentence::last(reply).is_some_and(supposition::only_supposes) {
        return None;
    }
    if let Some(opening) = explained_opening(reply, kind)
        && let Some(answer) = read(opening, kind)
    {
        return Some(answer);
    }
    match kind {
        Kind::Choice => read_choice(reply),
        Kind::Text | Kind::Json => read_text(reply),
        Kind::Number => {
            let answer = read_whole(reply)
                .or_else(|| conclusion::last_quantity(reply))
                .or_else(|| read_presented(reply, kind))?;
            phrase::narrow_to_kind(answer, kind)
        }
        Kind::Math => read_whole(reply)
            .or_else(|| conclusion::last_quantity(reply))
            .or_else(|| read_presented(reply, kind))
            .or_else(|| read_few_words(reply)),
        Kind::Auto => read_whole(reply)
            .or_else(|| phrase::read_document(reply))
            .or_else(|| conclusion::read(reply))
            .or_else(|| read_presented(reply, kind))
            .or_else(|| read_few_words(reply)),
    }
}

/// The first sentence, when it gives the answer and the rest only explains it.
fn explained_opening(reply: &str, kind: Kind) -> Option<&str> {
    let first = sentence::first(reply);
    let rest = reply.strip_prefix(first)?.trim_start();
    if rest.is_empty() {
        return None;
    }
    if WORDS.explanations.opens(rest) && !rest.starts_with(char::is_lowercase) {
        return Some(first);
    }
    if rest.len() >= MAX_EXPLANATION_BYTES || rest.contains(['*', '=']) {
        return None;
    }
    if only_bold_passage(first).is_some_and(is_figure) {
        return Some(first);
    }
    let is_picked = conclusion::picks_a_letter(first) && choice::named_in(reply).is_some();
    let is_named = kind == Kind::Text
        && short_text::presented_name(first).is_some_and(|name| !ends_with_initial(name));
    let second_thoughts = [
        &WORDS.corrections,
        &WORDS.turns,
        &WORDS.retractions,
        &WORDS.ors,
    ];
    ((is_picked || is_named) && !second_thoughts.iter().any(|row| row.occurs_in(rest)))
        .then_some(first)
}

/// The full stop of "John F." ends no sentence.
fn ends_with_initial(name: &str) -> bool {
    name.rsplit([' ', '.'])
        .next()
        .is_some_and(|last| last.chars().count() == 1)
}

fn is_figure(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['$', '-']);
    unsigned.starts_with(char::is_numeric) && !is_year(text)
}

fn read_choice(reply: &str) -> Option<Answer> {
    if let Some(answer) = choice::alone(reply) {
        return Some(answer);
    }
    // The last line of "A) copper", "C) iron" is not the whole answer.
    if let Some(list) = options::read(reply, Expecting::Choice) {
        let lines = reply.lines().filter(|line| !line.trim().is_empty());
        let goes_through_all = reply.starts_with(['A', 'a']) && lines.count() > 3;
        let is_whole_reply = !reply.contains("\n\n") || options::is_only_items(reply);
        match list {
            List::Chosen(letters) if is_whole_reply && !goes_through_all => {
                return Some(Answer::from_letters(letters));
            }
            List::Undecided => return None,
            List::Chosen(_) => {}
        }
    }
    if let Some(last) = sentence::last(reply)
        && let Some(answer) = choice::alone(last).or_else(|| choice::named_in(last))
    {
        return Some(answer);
    }
    // A reply that goes through the options one by one does not choose the first.
    if (reply.starts_with('A') && reply.contains("\nB"))
        || (reply.starts_with("a)") && reply.contains("\nb)"))
    {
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
    let is_sentence = reply.ends_with('.') && WORDS.articles.opens(reply);
    if is_one_line && let Some(name) = named_by(last) {
        return short_text::read(name);
    }
    let is_bare_phrase = is_one_line && !is_sentence && has_at_most_words(reply, MAX_BARE_WORDS);
    if !is_bare_phrase
        && let Some((subject, predicate)) = last
            .rsplit_once(" is ")
            .or_else(|| last.rsplit_once(" est "))
        && !short_text::is_disowned(subject)
    {
        return short_text::read(short_text::without_adverb(predicate));
    }
    short_text::read(if is_one_line { reply } else { last })
}

/// The name that a sentence gives: "It was Ada Lovelace", "The author was Ada Lovelace."
fn named_by(sentence: &str) -> Option<&str> {
    if let Some(name) = short_text::presented_name(strip_markup(sentence)) {
        return Some(name);
    }
    let verb = WORDS.copulas.find_in(sentence).next()?;
    let (subject, predicate) = (&sentence[..verb.start], &sentence[verb.end..]);
    // In a title, the verb has a capital and there is no full stop.
    let is_statement =
        sentence.ends_with('.') && !sentence[verb.start..].starts_with(char::is_uppercase);
    if !is_statement || subject.is_empty() || short_text::is_disowned(subject) {
        return None;
    }
    short_text::as_name(predicate)
}

/// Reads the number that a short reply presents without digits: "It is two thirds." Where a number
/// is wanted, any verb will do: "She has twelve marbles."
fn read_presented(reply: &str, kind: Kind) -> Option<Answer> {
    if !has_at_most_words(reply, MAX_PRESENTING_WORDS)
        || !is_one_statement(reply)
        || reply.ends_with('?')
    {
        return None;
    }
    let words: Vec<&str> = reply.split_whitespace().collect();
    let start = (1..words.len())
        .rfind(|at| role_after(&words[..*at]) == Role::Predicate)
        .or_else(|| first_spelt_number(&words).filter(|_| kind == Kind::Number))?;
    let (subject, value) = reply.split_at(sentence::offset_in(reply, words[start]));
    if WORDS.negations.occurs_in(subject) {
        return None;
    }
    // "They are one" is no count.
    announcement::spelt_count(value).filter(|answer| answer.canonical != "1")
}

/// The index of the first word that is a number, if nothing before it changes what it says.
fn first_spelt_number(words: &[&str]) -> Option<usize> {
    let at = words.iter().position(|word| {
        word.contains(char::is_numeric)
            || (word.len() > 1 && spelt::leading(strip_markup(word)).is_some())
    })?;
    let before = &words[..at];
    let is_plain = role_after(before) == Role::Plain
        && !qualifier::ends_with_minus(before)
        && !qualifier::is_bound_or_operand(before, &[]);
    is_plain.then_some(at)
}

/// Reads "True. It floats." and "The claim is false because 9 is odd."
fn read_verdict(reply: &str) -> Option<Answer> {
    let first = sentence::first(reply);
    let mut opening = first
        .split_whitespace()
        .take(MAX_PRESENTING_WORDS)
        .map(strip_markup);
    let verdict =
        opening.find(|word| word.len() > 3 && WORDS.truths.of(&word.to_lowercase()).is_some())?;
    let (subject, onwards) = first.split_at(sentence::offset_in(first, verdict));
    let subject = strip_markup(subject);
    let subject = WORDS
        .conclusions
        .strip_from_end(subject)
        .map_or(subject, str::trim_end);
    let after = onwards[verdict.len()..].trim_start_matches(['*', ',', '.', '!', ' ']);
    let is_stated = WORDS
        .copulas
        .strip_from_end(subject)
        .or_else(|| WORDS.presentatives.strip_from_end(subject))
        .is_some()
        && first.len() == reply.len()
        && !WORDS.negations.occurs_in(subject);
    if !(subject.is_empty() || is_stated) || !(after.is_empty() || WORDS.reasons.opens(after)) {
        return None;
    }
    short_text::read(verdict)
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
    if !has_at_most_words(reply, MAX_PRESENTING_WORDS) || !is_one_statement(reply) {
        return None;
    }
    let name = short_text::presented_name(strip_markup(reply));
    let reply = name.filter(|_| !reply.ends_with('?')).unwrap_or(reply);
    if !has_at_most_words(reply, MAX_BARE_WORDS) {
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
