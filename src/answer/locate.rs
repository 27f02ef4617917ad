//! Finds where a reply gives its final answer: a JSON field, a box, an announcement such as "the answer is", or else
//! its conclusion. The last one stands, and a fixed number of places are tried, so the time is linear.

use std::sync::LazyLock;

use regex::Regex;

use super::literal::Comma;
use super::notation::{braced, plain};
use super::prose::{self, Quantity, Role, is_any};
use super::{Answer, Kind, choice, json, phrase};

const MAX_MARKS: usize = 8;
const MAX_SENTENCES: usize = 6;
/// The longest unannounced text that is taken for an answer in itself, and the longest announced one.
const BARE_WORDS: usize = 4;
const ANNOUNCED_WORDS: usize = 8;

static KEYWORD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"[Aa]nswer|ANSWER|[Rr][ée]ponse|R[ÉE]PONSE|boxed|\\fbox|####").ok());

/// A place where a reply says that it is giving its answer.
pub enum Mark<'a> {
    /// The value of an `answer` field, with the rest of the reply.
    Field(&'a str),
    /// The inside of a box or an `<answer>` tag, with where the mark starts and ends.
    Enclosed(&'a str, [usize; 2]),
    /// What follows "the answer is", with where it starts.
    Announced(&'a str, usize),
}

/// The reply's last few marks, last first.
pub fn marks(reply: &str) -> impl Iterator<Item = Mark<'_>> {
    let keywords: Vec<_> = KEYWORD.iter().flat_map(|regex| regex.find_iter(reply)).map(|found| found.range()).collect();
    let marks = keywords.into_iter().rev().take(4 * MAX_MARKS).filter_map(|found| mark(reply, found.start, found.end));
    marks.take(MAX_MARKS)
}

fn mark(reply: &str, start: usize, end: usize) -> Option<Mark<'_>> {
    let (before, after) = (&reply[..start], &reply[end..]);
    let announced = |rest: &str| {
        let rest = &reply[reply.len() - rest.trim_start_matches(|c: char| c.is_whitespace() || c == ':').len()..];
        let rest = rest.strip_prefix("**").filter(|rest| rest.starts_with([' ', '\n'])).map_or(rest, str::trim_start);
        Some(Mark::Announced(prose::first_sentence(rest), reply.len() - rest.len()))
    };
    match &reply[start..end] {
        "boxed" | "\\fbox" => {
            let unbraced = || after.strip_prefix(' ')?.split_once(['$', '\n']);
            let (inside, rest) =
                braced(after.trim_start()).or_else(|| unbraced().filter(|_| before.ends_with('\\')))?;
            return Some(Mark::Enclosed(inside, [start, reply.len() - rest.len()]));
        }
        // GSM8K ends with "#### 50"; anywhere else this is a heading.
        "####" => return announced(after).filter(|_| !after.contains(char::is_alphabetic)),
        _ => {}
    }
    if let Some(value) = after.strip_prefix(['"', '\'']).and_then(|rest| rest.trim_start().strip_prefix(':')) {
        let key = before.trim_end_matches(['_', ' ']).trim_end_matches("final").trim_end_matches("Final");
        return key.ends_with(['"', '\'']).then_some(Mark::Field(value.trim_start()));
    }
    if let Some(body) = after.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return body.split_once("</").map(|(inside, _)| Mark::Enclosed(inside, [start, end + inside.len()]));
    }
    if let Some((inside, _)) = after.strip_prefix("(\"").and_then(|call| call.split_once("\")")) {
        return Some(Mark::Enclosed(inside, [start, end + inside.len()]));
    }
    let label = after.trim_start_matches(" finale").trim_start_matches(['*', ' ', '\u{a0}', '\u{202f}', '}']);
    let is_heading =
        label.starts_with(['\n', '\r']) && before.trim_end_matches("Final ").trim_end().ends_with(['#', '*']);
    if label.starts_with(':') || is_heading {
        return announced(label.trim_start_matches([':', '}']));
    }
    // "The answer is", "the answer to this question is", "la réponse correcte est".
    let mut rest = after.strip_prefix(' ').or_else(|| after.strip_prefix("** "))?;
    for index in 0..6 {
        let (word, tail) = rest.split_at(rest.find(|c: char| c.is_whitespace() || c == ':')?);
        if matches!(word.trim_end_matches('*'), "is" | "be" | "est" | "serait" | "=") {
            return announced(tail)
                .filter(|_| word != "=" || !before.ends_with(['_', '\t']) && !reply[start..].starts_with('a'));
        }
        let links =
            ["to", "for", "would", "should", "must", "will", "here", "choice", "à", "finale", "correcte", "exacte"];
        if index == 0 && !links.contains(&word) || word.ends_with(['.', ',']) || word == "not" {
            break;
        }
        rest = tail.strip_prefix(' ')?;
    }
    None
}

pub fn final_answer(reply: &str, kind: Kind) -> Option<Answer> {
    if kind == Kind::Json {
        return phrase::isolated(reply, kind);
    }
    let mut marks = marks(reply).peekable();
    // An announcement that goes on as a sentence may be a remark on an answer given before it.
    let mut wordy = None;
    let mut declined = false;
    while let Some(mark) = marks.next() {
        match mark {
            Mark::Field(text) => return enclosed(&json::field_value(text)?, kind),
            Mark::Enclosed(inside, [mut start, _]) => {
                let mut parts = vec![inside];
                while let Some(Mark::Enclosed(earlier, span)) = marks.next_if(|mark| adjoins(reply, mark, start)) {
                    parts.extend(Some(earlier).filter(|earlier| !parts.contains(earlier)));
                    start = span[0];
                }
                parts.reverse();
                return enclosed(&parts.join(", "), kind);
            }
            Mark::Announced(_, at) if kind == Kind::Auto && reply[..at].matches("```").count() % 2 == 1 => {}
            Mark::Announced(text, at) => {
                if let Some(answer) = direct(text, kind) {
                    return Some(answer);
                }
                let stands_out =
                    !reply[at..].trim_end().contains('\n') || !reply[..at].trim_end().contains(['.', '\n']);
                declined |= wordy.is_none() && (is_refusal(text) || text.starts_with("not "));
                wordy = wordy.or_else(|| in_sentence(text, kind, stands_out).filter(|_| !declined));
            }
        }
    }
    wordy.or_else(|| unmarked(reply, kind).filter(|_| !declined))
}

/// Whether an earlier box is listed with the one at `start`, as in "\boxed{1} and \boxed{2}".
fn adjoins(reply: &str, earlier: &Mark, start: usize) -> bool {
    let Mark::Enclosed(_, [_, end]) = earlier else { return false };
    let gap = reply.get(*end..start).map(|gap| gap.trim_matches(['$', '\\', '(', ')', ' ', ',']));
    matches!(gap, Some("" | "and" | "or" | "et" | "ou"))
}

fn enclosed(text: &str, kind: Kind) -> Option<Answer> {
    if !matches!(kind, Kind::Auto | Kind::Math) {
        return phrase::isolated(text, kind);
    }
    let comma = if kind == Kind::Math { Comma::Group } else { Comma::GroupOrDecimal };
    phrase::recognised(text, comma).or_else(|| in_sentence(text, kind, true))
}

/// An announcement whose text is the answer, or opens with it.
fn direct(text: &str, kind: Kind) -> Option<Answer> {
    match kind {
        Kind::Choice => choice::leading(plain(text).trim(), true).or_else(|| choice::alone(text)),
        Kind::Text | Kind::Json => None,
        Kind::Auto | Kind::Math | Kind::Number => {
            let opening = || prose::quantity(text).filter(|found| found.leads).map(|found| found.answer);
            phrase::of_kind(phrase::recognised(text, Comma::GroupOrDecimal).or_else(opening)?, kind)
        }
    }
}

/// The answer within a sentence that was announced as one.
fn in_sentence(text: &str, kind: Kind, stands_out: bool) -> Option<Answer> {
    let quantity = || prose::quantity(text).and_then(|found| phrase::of_kind(found.answer, kind));
    let length = text.split_whitespace().take(64).count();
    match kind {
        Kind::Choice => choice::named_in(text),
        Kind::Number => phrase::mathematics(text, Comma::GroupOrDecimal).is_none().then(quantity)?,
        Kind::Text | Kind::Json => phrase::words(emphasised(text).unwrap_or(clause(text))),
        Kind::Auto | Kind::Math => {
            let text_like = stands_out && !is_refusal(text) && !text.ends_with(':');
            let short = emphasised(text).unwrap_or(clause(text));
            let is_short = short.split_whitespace().nth(ANNOUNCED_WORDS).is_none() || text.contains('\\');
            // "Apollo 11" is a name, and a formula that could not be evaluated is not one of its numbers.
            let is_name = length <= 2 && text.starts_with(char::is_uppercase) && !text.contains(':');
            let is_formula = phrase::bare(text).starts_with('\\') && !text.contains("\\text");
            (!is_name && !is_formula)
                .then(quantity)
                .flatten()
                .or_else(|| phrase::words(short).filter(|_| text_like && is_short))
        }
    }
}

fn emphasised(text: &str) -> Option<&str> {
    let mut pieces = text.split("**");
    pieces.nth(1).filter(|_| pieces.next().is_some() && pieces.next().is_none())
}

/// The text up to its explanation.
fn clause(text: &str) -> &str {
    let joints = [" because ", ", since ", ", as ", ", which ", " car ", " parce que "];
    &text[..joints.iter().filter_map(|joint| text.find(joint)).min().unwrap_or(text.len())]
}

fn is_refusal(text: &str) -> bool {
    const SIGNS: [&str; 12] = [
        "sorry",
        "cannot",
        "can't",
        "can’t",
        "unable",
        "don't",
        "don’t",
        "unsure",
        "désolé",
        "désolée",
        "pardon",
        "sais",
    ];
    let opening = text.split([' ', ',', '.', '!']).take(12);
    opening.clone().any(|word| is_any(word, &SIGNS))
        || is_any(phrase::bare(text), &["no idea", "not sure", "unknown", "n/a"])
}

/// A reply that never says "answer": either it is nothing but one, or it ends on one.
fn unmarked(reply: &str, kind: Kind) -> Option<Answer> {
    let mut sentences = prose::sentences_backwards(reply).take(MAX_SENTENCES);
    let one_line = !reply.contains('\n');
    match kind {
        Kind::Choice => {
            let opening =
                || choice::leading(reply, one_line).filter(|_| !reply.contains("\nB") || !reply.starts_with('A'));
            let closing = |sentence: &str| choice::alone(sentence).or_else(|| choice::named_in(sentence));
            choice::alone(reply).or_else(|| sentences.next().and_then(closing)).or_else(opening)
        }
        Kind::Text | Kind::Json => {
            let last = sentences.next().filter(|last| !is_refusal(last))?;
            let predicate = [" is ", " est "].iter().find_map(|copula| last.rsplit_once(copula)).map(|(_, tail)| tail);
            let is_bare = one_line && reply.split_whitespace().nth(BARE_WORDS).is_none();
            phrase::words(emphasised(last).or(predicate.filter(|_| !is_bare)).unwrap_or(if one_line {
                reply
            } else {
                last
            }))
        }
        Kind::Number | Kind::Math => {
            let whole = if is_bare(reply) { phrase::recognised(reply, Comma::GroupOrDecimal) } else { None };
            let mut last = || sentences.find(|sentence| sentence.contains(char::is_numeric)).and_then(prose::quantity);
            let words = || short_text(reply).filter(|_| kind == Kind::Math);
            phrase::of_kind(whole.or_else(|| last().map(|found| found.answer)).or_else(words)?, kind)
        }
        Kind::Auto => {
            let whole = if is_bare(reply) { phrase::recognised(reply, Comma::GroupOrDecimal) } else { None };
            let document = || json::document(reply).map(|value| Answer::from_json(&value));
            whole.or_else(document).or_else(|| conclusion(reply)).or_else(|| short_text(reply))
        }
    }
}

/// Whether the reply is one sentence or one formula.
fn is_bare(reply: &str) -> bool {
    let option_with_text = reply.get(1..3) == Some(". ") && !reply.contains('\n');
    option_with_text || prose::first_sentence(reply).len() == reply.len()
}

fn short_text(reply: &str) -> Option<Answer> {
    let is_short = reply.split_whitespace().nth(BARE_WORDS).is_none() && is_bare(reply);
    let is_code = reply.contains(['(', '{', ';', '=', '<']) && !reply.contains('\\');
    (is_short
        && !is_code
        && !is_refusal(reply)
        && !reply.ends_with(['?', ':'])
        && reply.contains(char::is_alphanumeric))
    .then(|| phrase::words(reply))?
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
    const COURTESIES: [&str; 7] = ["hope", "let", "feel", "questions", "j'espère", "n'hésitez", "voilà"];
    fn words(sentence: &str) -> impl Iterator<Item = &str> {
        sentence.split([' ', ',', ':', '*', '!', '.'])
    }
    let is_code = |line: &str| {
        line.trim_end().ends_with([';', '{'])
            || ["def ", "return ", "import ", "print("].iter().any(|word| line.trim_start().starts_with(word))
    };
    if reply.contains("```") || reply.lines().any(is_code) {
        return None;
    }
    let is_courtesy =
        |sentence: &&str| !sentence.contains(char::is_numeric) && words(sentence).any(|word| is_any(word, &COURTESIES));
    let mut sentences = prose::sentences_backwards(reply).take(MAX_SENTENCES).skip_while(is_courtesy);
    let last = sentences.next().filter(|last| !last.ends_with('?') && !is_refusal(last))?;
    let concludes = words(last).any(|word| is_any(word, &CONCLUDING));
    let Some(Quantity { answer, role, written, alone, .. }) = prose::quantity(last) else {
        return choice::named_in(last)
            .filter(|_| words(last).any(|word| is_any(word, &["option", "choice", "l'option", "choix"])));
    };
    let is_year = matches!(answer.canonical.as_bytes(), [b'1', b'0'..=b'9', _, _] | [b'2', b'0', _, _])
        && phrase::bare(written).len() == 4;
    let is_whole_reply = sentences.next().is_none() && last.split_whitespace().nth(20).is_none();
    let is_name = is_whole_reply
        && last.split_whitespace().nth(2).is_none()
        && role == Role::Plain
        && last.starts_with(char::is_alphabetic);
    let calculates = || {
        reply
            .match_indices('=')
            .any(|(at, _)| reply[at + 1..].trim_start_matches([' ', '$', '\\', '*', '-']).starts_with(char::is_numeric))
    };
    let stands_alone = phrase::bare(last) == phrase::bare(written);
    let asserted = match role {
        _ if stands_alone => true,
        Role::Result => true,
        Role::Bold => !is_year || is_whole_reply,
        Role::Predicate => is_whole_reply || concludes && !is_year,
        Role::Plain => (concludes || is_whole_reply && alone && !is_name) && !is_year,
        Role::Circumstance | Role::Aside => false,
    };
    (asserted || calculates()).then_some(answer)
}
