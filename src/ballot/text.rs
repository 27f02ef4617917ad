//! Free text: when it is short, and the form in which two wordings are the same.

use unicode_normalization::UnicodeNormalization;

const MAX_SHORT_WORDS: usize = 60;
/// For scripts that put no spaces between words.
const MAX_SHORT_BYTES: usize = 600;
const MAX_SHORT_SENTENCES: usize = 2;
/// A shorter piece before a full stop is an initial, a title or a "Sure", and no sentence.
const MIN_SENTENCE_WORDS: usize = 3;

pub fn collapse_spacing(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text without its case and spacing.
pub(super) fn folded(text: &str) -> String {
    collapse_spacing(text).to_lowercase().nfc().collect()
}

/// Whether it is a few words, or a sentence or two in one paragraph.
pub(super) fn is_short(text: &str) -> bool {
    if text.len() > MAX_SHORT_BYTES || text.split_whitespace().count() > MAX_SHORT_WORDS {
        return false;
    }
    let paragraphs = text.split("\n\n").filter(|piece| is_sentence(piece));
    let sentences = text
        .lines()
        .flat_map(|line| line.split(". "))
        .flat_map(|piece| piece.split(['!', '?']))
        .filter(|piece| is_sentence(piece));
    paragraphs.count() <= 1 && sentences.count() <= MAX_SHORT_SENTENCES
}

fn is_sentence(piece: &str) -> bool {
    piece.split_whitespace().count() >= MIN_SENTENCE_WORDS
}

/// The parts of a reply that may be the option it picks: its last words after a cue, or its first
/// words before a reason.
pub(super) fn possible_options(reply: &str) -> impl Iterator<Item = &str> {
    const MAX_OPTION_BYTES: usize = 60;
    const BEFORE_A_PICK: [&str; 5] = [":", "\n", "answer is ", "réponse est ", " so "];
    let reply = reply.trim();
    let endings = BEFORE_A_PICK
        .iter()
        .filter_map(|cue| reply.rsplit(cue).next());
    let opening = reply.split([',', '.', ':', ';', '\n', '(', '—']).next();
    endings
        .chain(opening)
        .map(|part| part.trim().trim_matches([' ', '*', '.', '"']))
        .filter(|part| part.len() <= MAX_OPTION_BYTES)
}

/// Whether `question` lists `answer` among its options, as "yes, no or unknown" lists "unknown".
/// A refusal that the question dictates, such as "or say 'I do not know'", is no option.
pub(super) fn is_offered_in(question: &str, answer: &str) -> bool {
    const WRAPPING: [char; 9] = [' ', '*', '`', '"', '\'', '“', '”', '«', '»'];
    const BEFORE_AN_OPTION: [&str; 8] = [" or", " ou", ",", "/", "|", ")", "\n-", "\n"];
    const AFTER_AN_OPTION: [&str; 5] = ["or ", "ou ", ",", "/", "|"];
    const FIRST_PERSON: [&str; 4] = ["i ", "i'", "i’", "je "];

    let answer = folded(answer);
    let answer = answer.trim_end_matches('.').trim_matches(WRAPPING);
    if answer.is_empty() || FIRST_PERSON.iter().any(|word| answer.starts_with(word)) {
        return false;
    }
    let question = question.to_lowercase();
    question.match_indices(answer).any(|(start, _)| {
        let before = question[..start].trim_end_matches(WRAPPING);
        let after = question[start + answer.len()..].trim_start_matches(WRAPPING);
        let follows_an_option = BEFORE_AN_OPTION.iter().any(|mark| before.ends_with(mark));
        let opens_a_list = before.ends_with([':', '(', '['])
            && AFTER_AN_OPTION.iter().any(|m| after.starts_with(m));
        // As in "The author, unknown to most, wrote it".
        let is_an_aside = before.ends_with(',')
            && after.starts_with(char::is_alphabetic)
            && !AFTER_AN_OPTION.iter().any(|m| after.starts_with(m));
        opens_a_list
            || (follows_an_option
                && !is_an_aside
                && !question[start + answer.len()..].starts_with(char::is_alphanumeric))
    })
}
