//! Tells a reply that declines: it refuses, or says that it cannot tell, and gives no answer.
//!
//! Some clause must decline, and no other may answer. Clauses are read from the end, where an
//! ordinary reply gives its answer, so that such a reply costs one sentence.

use super::mark::{Mark, marks};
use super::reasoning::visible;
use crate::answer::language::{WORDS, Words};
use crate::answer::parse::choice::{self, Expecting};
use crate::answer::parse::json;
use crate::answer::parse::short_text;
use crate::answer::text::sentence::{self, has_at_most_words};

/// A reply of more sentences has something to say, unless it concludes by declining.
const MAX_SENTENCES: usize = 10;
const MAX_SENTENCE_BYTES: usize = 600;
/// How far a negation may be from its verb: "does not seem to explicitly say".
const MAX_WORDS_TO_VERB: usize = 3;
/// The longest clause that is an answer just by standing alone: "I am not sure. Lisbon."
const MAX_BARE_WORDS: usize = 2;

/// Whether the reply refuses, or says that it or its sources cannot tell, and gives no answer.
/// A reply that hedges and then answers does not decline.
pub fn declines(reply: &str) -> bool {
    let reply = visible(reply);
    if !reply.contains(char::is_alphabetic) {
        return false;
    }
    match marks(reply).next() {
        Some(Mark::Field(text)) => json::field_value(text).is_some_and(|v| prose_declines(&v)),
        Some(Mark::Enclosed(enclosure)) => prose_declines(enclosure.inside),
        Some(Mark::Announced { text, .. }) if prose_declines(text) => true,
        // "The answer is not in the text" and "I cannot say what the answer is" announce nothing.
        Some(Mark::Announced { text, .. }) if is_bare(text) && !is_refusal(text) => false,
        _ => !reply.starts_with(['{', '[']) && !reply.contains("```") && prose_declines(reply),
    }
}

/// Whether a sentence apologises, or ends by declining. Its numbers are then no answer.
pub fn is_refusal(sentence: &str) -> bool {
    WORDS.refusal_openings.opens(sentence)
        || (sentence.len() <= MAX_SENTENCE_BYTES
            && clauses(sentence)
                .next_back()
                .is_some_and(|last| clause_declines(sentence, last)))
}

fn prose_declines(text: &str) -> bool {
    if !text.contains(char::is_alphabetic) {
        return false;
    }
    // "E) Cannot be determined" is an option.
    if choice::leading(text, Expecting::Anything).is_some() {
        return false;
    }
    let mut has_declined = false;
    let sentences = sentence::backwards(text).flat_map(|sentence| sentence.rsplit('。'));
    for (index, sentence) in sentences.enumerate() {
        if index == MAX_SENTENCES || sentence.len() > MAX_SENTENCE_BYTES {
            return false;
        }
        for clause in clauses(sentence).rev() {
            if clause_declines(sentence, clause) {
                // What leads up to "So it cannot be determined" is working, and no answer.
                if WORDS.conclusions.opens(sentence) || WORDS.conclusions.opens(clause) {
                    return true;
                }
                has_declined = true;
            } else if clause_answers(sentence, clause) {
                return false;
            }
        }
    }
    has_declined
}

/// The parts of a sentence between punctuation and words such as "but", which are left out.
fn clauses(sentence: &str) -> impl DoubleEndedIterator<Item = &str> {
    let mut clauses = Vec::new();
    for part in sentence.split([',', ';', ':', '—', '(', '，', '、', '：']) {
        let mut start = 0;
        for contrast in WORDS.contrasts.find_in(part) {
            // A Japanese "but" is the ending of the verb before it.
            let is_ending = part[contrast.clone()].ends_with('が');
            let end = if is_ending {
                contrast.end
            } else {
                contrast.start
            };
            clauses.extend(part.get(start..end));
            start = contrast.end;
        }
        clauses.push(&part[start..]);
    }
    clauses
        .into_iter()
        .map(|clause| clause.trim_matches(|c: char| !c.is_alphanumeric()))
        .filter(|clause| !clause.is_empty())
}

/// `clause` must be a slice of `sentence`.
fn clause_declines(sentence: &str, clause: &str) -> bool {
    if clause.contains('=') || WORDS.false_refusals.occurs_in(clause) {
        return false;
    }
    let is_whole_sentence = !sentence[..sentence::offset_in(sentence, clause)]
        .contains(char::is_alphanumeric)
        && has_at_most_words(sentence, clause.split_whitespace().count());
    let is_non_answer =
        WORDS.non_answers.has(clause) && (is_whole_sentence || !WORDS.digressions.has(clause));
    is_non_answer
        || WORDS.refusals.occurs_in(clause)
        || WORDS.refusal_endings.strip_from_end(clause).is_some()
        || (WORDS.silences.occurs_in(clause) && names_source_or_document(clause))
        || turns_down_request(sentence, clause)
        || source_does_not_tell(sentence, clause)
}

fn names_source_or_document(text: &str) -> bool {
    WORDS.sources.occurs_in(text) || WORDS.documents.occurs_in(text)
}

/// "I can't rank these" declines, whatever its verb. "I can't swim" may be a translation.
fn turns_down_request(sentence: &str, clause: &str) -> bool {
    if !WORDS.inabilities.occurs_in(clause) {
        return false;
    }
    let apologises = WORDS.refusal_openings.opens(sentence) && !WORDS.inabilities.opens(sentence);
    WORDS.requests.occurs_in(clause) || (apologises && !has_figure_or_name(clause))
}

/// "The text does not say" declines. "He did not say" and "the text says that he did not know"
/// are answers.
fn source_does_not_tell(sentence: &str, clause: &str) -> bool {
    WORDS.negations.find_in(clause).any(|negation| {
        let (before, after) = (&clause[..negation.start], &clause[negation.end..]);
        // In "The text names her but does not say when", the subject is in an earlier clause.
        let subject = if has_at_most_words(before, 1) {
            &sentence[..sentence::offset_in(sentence, after)]
        } else {
            &clause[..negation.end]
        };
        let is_silent = if opens_with_verb(after, &WORDS.stating) {
            names_source_or_document(subject) || WORDS.sources.occurs_in(after)
        } else {
            opens_with_verb(after, &WORDS.telling)
                && (WORDS.sources.occurs_in(subject) || WORDS.sources.occurs_in(after))
        };
        is_silent && !reports_speech(before)
    })
}

/// Whether one of `verbs` is among the first few words of `text`.
fn opens_with_verb(text: &str, verbs: &Words) -> bool {
    let first = verbs.find_in(text).next();
    first.is_some_and(|verb| has_at_most_words(&text[..verb.start], MAX_WORDS_TO_VERB))
}

/// Whether a text is like "the text says that he". In "the notes do not say", "notes" is no verb.
fn reports_speech(text: &str) -> bool {
    let mut verbs = WORDS.reporting.find_in(text);
    verbs.any(|verb| {
        WORDS
            .articles
            .strip_from_end(text[..verb.start].trim_end())
            .is_none()
    })
}

/// Whether a clause that does not decline offers something: a guess, a figure, a name, a bare word,
/// or a statement that is set against the rest of its sentence.
fn clause_answers(sentence: &str, clause: &str) -> bool {
    let is_guess = WORDS.guesses.occurs_in(clause);
    if WORDS.digressions.occurs_in(clause) {
        return is_guess && has_figure_or_name(clause);
    }
    if is_guess {
        return true;
    }
    let only_describes = WORDS.sources.occurs_in(clause) && !WORDS.reporting.occurs_in(clause);
    !only_describes
        && !only_cites(clause)
        && (has_figure_or_name(clause) || stands_out(sentence, clause))
}

/// Whether a clause is like "in the 2019 report".
fn only_cites(clause: &str) -> bool {
    WORDS.prepositions.opens(clause)
        && !WORDS.articles.opens(clause)
        && WORDS.documents.strip_from_end(clause).is_some()
}

fn stands_out(sentence: &str, clause: &str) -> bool {
    let (before, onwards) = sentence.split_at(sentence::offset_in(sentence, clause));
    let after = onwards[clause.len()..].trim_start_matches([',', ' ', '*']);
    let is_alone = is_bare(clause) && !after.contains(char::is_alphanumeric);
    is_alone
        || short_text::yes_or_no(clause).is_some()
        || after.starts_with([';', '('])
        || WORDS.contrasts.opens(after)
        || WORDS
            .contrasts
            .strip_from_end(before.trim_end_matches([',', ' ']))
            .is_some()
}

fn has_figure_or_name(clause: &str) -> bool {
    let mut later_words = clause.split_whitespace().skip(1);
    clause.contains(char::is_numeric)
        || later_words
            .any(|word| word.starts_with(char::is_uppercase) && !WORDS.sources.opens(word))
}

fn is_bare(text: &str) -> bool {
    !text.is_empty() && has_at_most_words(text, MAX_BARE_WORDS)
}
