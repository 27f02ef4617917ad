//! Reads the letter of a multiple-choice option. The article "A", the pronoun "I" and a hedge between two options are
//! not choices.

use super::Answer;
use super::value::Value;

const LEAD_INS: [&str; 9] = [
    "option", "choice", "letter", "choix", "lettre", "l'option", "la", "le", "the",
];

const DENIALS: [&str; 7] = [
    "not",
    "incorrect",
    "wrong",
    "false",
    "pas",
    "faux",
    "fausse",
];

fn answer(letter: char) -> Answer {
    let letter = letter.to_ascii_uppercase();
    Answer::new(letter, Value::Choice(letter))
}

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || "*_`$\"'“”«»()[]{}.:".contains(c)
}

/// A letter and nothing else: `B`, `(B)`, `**b.**`.
pub fn alone(text: &str) -> Option<Answer> {
    let mut chars = text.trim_matches(is_decoration).chars();
    chars
        .next()
        .filter(|letter| letter.is_ascii_alphabetic() && chars.next().is_none())
        .map(answer)
}

/// The option that opens `text`: `B`, `(B) 48`, `option B, since`. Unless a choice is `expected`, a following word
/// makes the letter part of a phrase, as in `B cells`.
pub fn leading(text: &str, expected: bool) -> Option<Answer> {
    let mut rest = text.trim_start_matches(is_decoration);
    let mut introduced = false;
    while let Some((_, after)) = rest.split_once(' ').filter(|(word, _)| is_lead_in(word)) {
        (rest, introduced) = (after.trim_start_matches(is_decoration), true);
    }
    let letter = rest.chars().next().filter(char::is_ascii_alphabetic)?;
    let after = rest[1..].trim_start_matches(['*', '$', '_']);
    let closed = after.starts_with([')', ']']) && !after[1..].starts_with(['^', '(', '/']);
    let ends = after.is_empty()
        || after.starts_with(['.', ':', ',', '"'])
            && !after[1..].starts_with(char::is_alphanumeric);
    let spaced = after.starts_with([' ', '\n'])
        && !after
            .trim_start()
            .starts_with(['=', '+', '*', '/', '<', '>']);
    let is_word = matches!(letter, 'A' | 'I')
        && after.trim_start().starts_with(char::is_lowercase)
        && !continues(after);
    let is_option = match letter {
        'A'..='J' => {
            closed
                || ends
                || spaced && (expected || introduced || after.starts_with(" (")) && !is_word
        }
        'a'..='j' => (expected || introduced) && (closed || ends),
        _ => false,
    };
    let verdict = after
        .strip_prefix(" is ")
        .or_else(|| after.strip_prefix(" est "));
    let is_denied =
        verdict.is_some_and(|verdict| DENIALS.iter().any(|denial| verdict.starts_with(denial)));
    (is_option && !is_denied && !hedges(after)).then(|| answer(letter))
}

fn is_lead_in(word: &str) -> bool {
    LEAD_INS
        .iter()
        .any(|lead_in| lead_in.eq_ignore_ascii_case(word))
}

/// Whether the next word shows that "A" was no article.
fn continues(after: &str) -> bool {
    matches!(
        after.split_whitespace().next(),
        Some("is" | "because" | "since" | "as" | "est" | "car")
    )
}

/// Whether another option follows, as in `A or B` and `A, C`.
fn hedges(after: &str) -> bool {
    let after = after.trim_start_matches([')', ']', ' ']);
    let next = ["or ", "and ", "ou ", "et ", ",", "/", "&"]
        .iter()
        .find_map(|joint| after.strip_prefix(joint));
    let next = next
        .and_then(|next| next.split_whitespace().next())
        .map(|word| word.trim_matches(|c| is_decoration(c) || c == ','));
    next.is_some_and(|word| matches!(word.as_bytes(), [b'A'..=b'H']))
}

/// The one option that a sentence names, unless the sentence rules it out.
pub fn named_in(sentence: &str) -> Option<Answer> {
    let (mut found, mut previous) = (None, "");
    for word in sentence.split_whitespace() {
        let bare = word.trim_matches(|c| is_decoration(c) || c == ',');
        if DENIALS.contains(&bare) {
            return None;
        }
        let marked = word.contains([')', '*'])
            || is_lead_in(previous)
            || matches!(previous, "is" | "be" | "est" | "c'est");
        if let [letter @ b'A'..=b'J'] = bare.as_bytes() {
            let is_alternative = matches!(previous, "or" | "and" | "ou" | "et");
            if (is_alternative || found.is_some_and(|known| known != *letter)) && *letter != b'I' {
                return None;
            }
            found = found.or(Some(*letter)
                .filter(|letter| marked || !matches!(letter, b'A' | b'I') && word != bare));
        }
        previous = bare;
    }
    found.map(|letter| answer(letter.into()))
}
