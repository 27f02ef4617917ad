//! Reads a reply that never announces its answer: either it is nothing but one, or it ends on one.
//! With no kind to go by, an essay, a poem or code has no answer, however many numbers it mentions.

use super::literal::Comma;
use super::mention::Role;
use super::prose::{self, Quantity};
use super::sentence::{self, emphasised, is_any, is_refusal};
use super::{Answer, Kind, choice, json, phrase, verdict};

const MAX_SENTENCES: usize = 6;
/// The longest text that is taken for an answer in itself.
const BARE_WORDS: usize = 4;

pub fn answer(reply: &str, kind: Kind) -> Option<Answer> {
    if reply.len() > sentence::MAX_BYTES
        && sentence::backwards(reply).next()?.len() > sentence::MAX_BYTES
    {
        return document(reply).filter(|_| kind == Kind::Auto);
    }
    if let Some(verdict) = matches!(kind, Kind::Auto | Kind::Text)
        .then(|| verdict::of_reply(reply))
        .flatten()
    {
        return Some(verdict);
    }
    if let Some(answer) = opening_answer(reply).and_then(|opening| answer(opening, kind)) {
        return Some(answer);
    }
    let mut sentences = sentence::backwards(reply).take(MAX_SENTENCES);
    let one_line = !reply.contains('\n');
    match kind {
        Kind::Choice => {
            let opening = || {
                choice::leading(reply, one_line)
                    .filter(|_| !reply.contains("\nB") || !reply.starts_with('A'))
            };
            let closing =
                |sentence: &str| choice::alone(sentence).or_else(|| choice::named_in(sentence));
            choice::alone(reply)
                .or_else(|| sentences.next().and_then(closing))
                .or_else(opening)
        }
        Kind::Text | Kind::Json => {
            let last = sentences.next().filter(|last| !is_refusal(last))?;
            let predicate = [" is ", " est "]
                .iter()
                .find_map(|copula| last.rsplit_once(copula))
                .map(|(_, tail)| tail);
            let is_sentence =
                reply.ends_with('.') && sentence::opens_with(reply, &["the", "la", "le"]);
            let is_bare =
                one_line && !is_sentence && reply.split_whitespace().nth(BARE_WORDS).is_none();
            phrase::words(
                emphasised(last)
                    .or(predicate.filter(|_| !is_bare))
                    .unwrap_or(if one_line { reply } else { last }),
            )
        }
        Kind::Number | Kind::Math => {
            let mut last = || {
                sentences
                    .find(|sentence| sentence.contains(char::is_numeric))
                    .and_then(|last| asserted(reply, last))
            };
            let words = || short_text(reply).filter(|_| kind == Kind::Math);
            phrase::of_kind(
                whole(reply)
                    .or_else(|| last().map(|found| found.answer))
                    .or_else(words)?,
                kind,
            )
        }
        Kind::Auto => whole(reply)
            .or_else(|| document(reply))
            .or_else(|| conclusion(reply))
            .or_else(|| short_text(reply)),
    }
}

/// The first sentence, when it gives the answer and the rest only explains it.
fn opening_answer(reply: &str) -> Option<&str> {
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
    let explains = EXPLAINING.iter().any(|opening| {
        rest.trim_start_matches(['*', '#', ' '])
            .starts_with(opening)
    });
    let is_figure = |bold: &str| {
        bold.trim_start_matches(['$', '-'])
            .starts_with(char::is_numeric)
            && !is_year(bold)
    };
    let only_bold = || {
        emphasised(first).is_some_and(is_figure) && !rest.contains(['*', '=']) && rest.len() < 200
    };
    (!rest.is_empty() && (explains || only_bold())).then_some(first)
}

fn is_year(written: &str) -> bool {
    matches!(
        phrase::bare(written).as_bytes(),
        [b'1', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'] | [b'2', b'0', b'0'..=b'9', b'0'..=b'9']
    )
}

fn document(reply: &str) -> Option<Answer> {
    json::document(reply).map(|value| Answer::from_json(&value))
}

fn whole(reply: &str) -> Option<Answer> {
    is_bare(reply).then(|| phrase::recognised(sentence::statement(reply), Comma::GroupOrDecimal))?
}

/// Whether the reply is one sentence or one formula.
fn is_bare(reply: &str) -> bool {
    let option_with_text = reply.get(1..3) == Some(". ") && !reply.contains('\n');
    option_with_text || sentence::first(reply).len() == reply.len()
}

fn short_text(reply: &str) -> Option<Answer> {
    let is_short = reply.split_whitespace().nth(BARE_WORDS).is_none() && is_bare(reply);
    let is_code = reply.contains(['(', '{', ';', '=', '<']) && !reply.contains('\\');
    (is_short
        && !is_code
        && !is_refusal(reply)
        && !reply.ends_with(['?', ':'])
        && reply.contains(char::is_alphanumeric))
    .then(|| phrase::words(sentence::statement(reply)))?
}

/// The number that a worked solution ends on. Prose that merely mentions numbers has none.
fn conclusion(reply: &str) -> Option<Answer> {
    const CONCLUDING: [&str; 14] = [
        "so",
        "therefore",
        "thus",
        "hence",
        "total",
        "altogether",
        "result",
        "donc",
        "ainsi",
        "alors",
        "résultat",
        "reste",
        "conséquent",
        "finalement",
    ];
    const COURTESIES: [&str; 7] = [
        "hope",
        "let",
        "feel",
        "questions",
        "j'espère",
        "n'hésitez",
        "voilà",
    ];
    fn words(sentence: &str) -> impl Iterator<Item = &str> {
        sentence.split([' ', ',', ':', '*', '!', '.'])
    }
    let is_code = |line: &str| {
        line.trim_end().ends_with([';', '{'])
            || ["def ", "return ", "import ", "print(", "SELECT "]
                .iter()
                .any(|word| line.trim_start().starts_with(word))
    };
    if reply.contains("```") || reply.lines().any(is_code) {
        return None;
    }
    let is_courtesy = |sentence: &&str| {
        !sentence.contains(char::is_numeric)
            && words(sentence).any(|word| is_any(word, &COURTESIES))
    };
    let mut sentences = sentence::backwards(reply)
        .take(MAX_SENTENCES)
        .skip_while(is_courtesy);
    let last = sentences
        .next()
        .filter(|last| !last.ends_with('?') && !is_refusal(last))?;
    let concludes = words(last).any(|word| is_any(word, &CONCLUDING));
    let Some(Quantity {
        answer,
        role,
        written,
        alone,
        ..
    }) = asserted(reply, last)
    else {
        return choice::named_in(last).filter(|_| {
            words(last).any(|word| is_any(word, &["option", "choice", "l'option", "choix"]))
        });
    };
    let is_year = is_year(written);
    let is_whole_reply = sentences.next().is_none() && last.split_whitespace().nth(20).is_none();
    let is_name = is_whole_reply
        && last.split_whitespace().nth(2).is_none()
        && role == Role::Plain
        && last.starts_with(char::is_alphabetic);
    let is_calculation = |line: &str| {
        let sides = line
            .rsplit_once('=')
            .map(|(left, right)| (left, right.trim_start_matches([' ', '$', '\\', '*', '-'])));
        sides.is_some_and(|(left, right)| {
            left.contains(char::is_numeric) && right.starts_with(char::is_numeric)
        })
    };
    let calculates = || {
        reply
            .lines()
            .any(|line| is_calculation(line) || line.matches('=').nth(1).is_some())
    };
    let stands_alone = phrase::bare(last) == phrase::bare(written);
    let is_final = match role {
        _ if stands_alone => true,
        Role::Result | Role::Computed => true,
        Role::Bold => !is_year || is_whole_reply,
        Role::Predicate => {
            is_whole_reply || (concludes || last.split_whitespace().nth(2).is_none()) && !is_year
        }
        Role::Plain => (concludes || is_whole_reply && alone && !is_name) && !is_year,
        Role::Circumstance => is_whole_reply && alone && !is_year,
        Role::Aside => false,
    };
    (is_final || calculates()).then_some(answer)
}

/// The quantity in `sentence`, which is a slice of `reply`.
fn asserted<'a>(reply: &str, sentence: &'a str) -> Option<Quantity<'a>> {
    prose::quantity(
        sentence,
        reply.get(
            ..sentence
                .as_ptr()
                .addr()
                .checked_sub(reply.as_ptr().addr())?,
        )?,
    )
}
