//! Finds where a reply gives its final answer: a JSON field, a box, an announcement such as "the answer is", or else
//! its conclusion. The last one stands, and a fixed number of places are tried, so the time is linear.

use std::sync::LazyLock;

use regex::Regex;

use super::literal::{self, Comma};
use super::notation::{braced, plain};
use super::sentence::{self, clause, emphasised, is_refusal};
use super::{Answer, Kind, aside, choice, json, phrase, prose, unmarked, verdict};

const MAX_MARKS: usize = 8;
/// The most text between two boxes that give one answer.
const MAX_GAP_BYTES: usize = 60;
/// The longest announced text that is taken for an answer.
const ANNOUNCED_WORDS: usize = 8;

static KEYWORD: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let answer = r"[Aa]nswer|ANSWER|[Rr][ée]ponse|R[ÉE]PONSE|boxed|\\fbox|####";
    let option = "he (?:correct|right|best) (?:option|choice)|bonne option|bon choix|option correcte|choix correct";
    Regex::new(&format!("{answer}|{option}")).ok()
});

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
    let keywords: Vec<_> = KEYWORD
        .iter()
        .flat_map(|regex| regex.find_iter(reply))
        .map(|found| found.range())
        .collect();
    let marks = keywords
        .into_iter()
        .rev()
        .take(4 * MAX_MARKS)
        .filter_map(|found| mark(reply, found.start, found.end));
    marks.take(MAX_MARKS)
}

fn mark(reply: &str, start: usize, end: usize) -> Option<Mark<'_>> {
    // Whatever this cuts short is too long to be read anyway.
    let reply = &reply[..reply.floor_char_boundary(end + 2 * sentence::MAX_BYTES)];
    let (before, after) = (&reply[..start], &reply[end..]);
    let announced = |rest: &str| {
        let rest = &reply[reply.len()
            - rest
                .trim_start_matches(|c: char| c.is_whitespace() || c == ':')
                .len()..];
        let rest = rest
            .strip_prefix("**")
            .filter(|rest| rest.starts_with([' ', '\n']))
            .map_or(rest, str::trim_start);
        let on_new_line = reply[..reply.len() - rest.len()].ends_with('\n');
        let rest = rest
            .strip_prefix("- ")
            .filter(|_| on_new_line)
            .unwrap_or(rest); // a bullet, not a minus sign
        Some(Mark::Announced(
            sentence::first(rest),
            reply.len() - rest.len(),
        ))
    };
    match &reply[start..end] {
        "boxed" | "\\fbox" => {
            let unbraced = || after.strip_prefix(' ')?.split_once(['$', '\n']);
            let (inside, rest) = braced(after.trim_start())
                .or_else(|| unbraced().filter(|_| before.ends_with('\\')))?;
            return (!inside.trim().is_empty())
                .then_some(Mark::Enclosed(inside, [start, reply.len() - rest.len()]));
        }
        // GSM8K ends with "#### 50"; anywhere else this is a heading.
        "####" => return announced(after).filter(|_| !after.contains(char::is_alphabetic)),
        // "The best option is" announces nothing but a letter.
        option if option.contains(' ') => {
            let rest = [" is", " est", ":", " :"]
                .iter()
                .find_map(|link| after.strip_prefix(link))?;
            let is_letter = |mark: &Mark| matches!(mark, Mark::Announced(text, _) if choice::leading(text, false).is_some());
            return announced(rest)
                .filter(is_letter)
                .filter(|_| !aside::supposes(before.trim_end_matches(['t', 'T'])));
        }
        _ => {}
    }
    if let Some(value) = after
        .strip_prefix(['"', '\''])
        .and_then(|rest| rest.trim_start().strip_prefix(':'))
    {
        let key = before
            .trim_end_matches(['_', ' '])
            .trim_end_matches("final")
            .trim_end_matches("Final");
        return key
            .ends_with(['"', '\''])
            .then_some(Mark::Field(value.trim_start()));
    }
    if let Some(body) = after.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return body
            .split_once("</")
            .map(|(inside, _)| Mark::Enclosed(inside, [start, end + inside.len()]));
    }
    if let Some((inside, _)) = after
        .strip_prefix("(\"")
        .and_then(|call| call.split_once("\")"))
    {
        return Some(Mark::Enclosed(inside, [start, end + inside.len()]));
    }
    let label = after
        .trim_start_matches(" finale")
        .trim_start_matches(['*', ' ', '\u{a0}', '\u{202f}', '}']);
    let is_heading = label.starts_with(['\n', '\r'])
        && before
            .trim_end_matches("Final ")
            .trim_end()
            .ends_with(['#', '*']);
    if label.starts_with(':') || is_heading {
        return announced(label.trim_start_matches([':', '}']));
    }
    // "The answer is", "the answer to this question is", "la réponse correcte est".
    let mut rest = after
        .strip_prefix(' ')
        .or_else(|| after.strip_prefix("** "))?;
    for index in 0..6 {
        let (word, tail) = rest.split_at(rest.find(|c: char| c.is_whitespace() || c == ':')?);
        if matches!(
            word.trim_end_matches('*'),
            "is" | "be" | "est" | "serait" | "="
        ) {
            return announced(tail)
                .filter(|_| !aside::supposes(before))
                .filter(|_| {
                    word != "="
                        || !before.ends_with(['_', '\t']) && !reply[start..].starts_with('a')
                });
        }
        let links = [
            "to", "for", "would", "should", "must", "will", "here", "choice", "à", "finale",
            "correcte", "exacte",
        ];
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
    let reply = aside::trimmed(reply);
    let mut marks = marks(reply).peekable();
    // An announcement that goes on as a sentence may be a remark on an answer given before it.
    let mut wordy = None;
    let mut declined = false;
    while let Some(mark) = marks.next() {
        match mark {
            Mark::Field(text) => return enclosed(&json::field_value(text)?, kind),
            Mark::Enclosed(inside, [mut start, _]) => {
                let mut parts = vec![named(reply, start, inside)];
                while let Some(Mark::Enclosed(earlier, span)) =
                    marks.next_if(|mark| adjoins(reply, mark, start))
                {
                    let earlier = named(reply, span[0], earlier);
                    let read = |text: &str| enclosed(text, kind).map(|answer| answer.value);
                    let repeats = |part: &String| {
                        read(part)
                            .zip(read(&earlier))
                            .is_some_and(|(a, b)| a.same(&b))
                    };
                    if !parts.iter().any(repeats) {
                        parts.push(earlier);
                    }
                    start = span[0];
                }
                if parts.len() == 1 {
                    return enclosed(inside, kind);
                }
                parts.reverse();
                return enclosed(&parts.join(", "), kind);
            }
            Mark::Announced(text, _) if text.len() > sentence::MAX_BYTES => return None,
            Mark::Announced(_, at)
                if kind == Kind::Auto && reply[..at].matches("```").count() % 2 == 1 => {}
            Mark::Announced(_, at)
                if aside::is_counterfactual(&reply[..at]) && marks.peek().is_some() => {}
            Mark::Announced(text, at) => {
                if let Some(rest) = reply[at..].strip_prefix(text).and_then(aside::retraction) {
                    return wordy.or_else(|| unmarked::answer(rest, kind));
                }
                if let Some(answer) = yes_or_no(text, kind).or_else(|| direct(text, kind)) {
                    return Some(answer);
                }
                let stands_out = !reply[at..].trim_end().contains('\n')
                    || !reply[..at].trim_end().contains(['.', '?', '\n']);
                declined |= wordy.is_none()
                    && (is_refusal(text)
                        || text.starts_with("not ")
                        || kind == Kind::Number
                            && phrase::mathematics(text, Comma::GroupOrDecimal).is_some());
                wordy = wordy.or_else(|| in_sentence(text, kind, stands_out).filter(|_| !declined));
            }
        }
    }
    wordy.or_else(|| unmarked::answer(reply, kind).filter(|_| !declined))
}

/// Whether an earlier box is listed with the one at `start`, as in "x = \boxed{1} or x = \boxed{2}".
fn adjoins(reply: &str, earlier: &Mark, start: usize) -> bool {
    let Mark::Enclosed(_, [_, end]) = earlier else {
        return false;
    };
    let Some(gap) = reply
        .get(*end..start)
        .filter(|gap| gap.len() <= MAX_GAP_BYTES)
    else {
        return false;
    };
    let joint = plain(
        variable(gap)
            .map_or(gap, |(joint, _)| joint)
            .trim_end_matches('\\'),
    );
    let words: Vec<_> = joint
        .split([' ', ',', ';', '(', ')'])
        .filter(|word| !word.is_empty())
        .collect();
    match words[..] {
        [] => !gap.contains('\n'),
        ["and" | "or" | "et" | "ou"] | [_, "or" | "ou"] => true,
        _ => false,
    }
}

/// Splits the `x` off text that ends with `x =`, just before a box.
fn variable(before: &str) -> Option<(&str, &str)> {
    let left = before
        .trim_end_matches(['\\', ' ', '$'])
        .strip_suffix('=')?
        .trim_end();
    let rest =
        left.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '{' | '}'));
    let name = &left[rest.len()..];
    matches!(name.as_bytes(), [letter] | [letter, b'_', ..] if letter.is_ascii_alphabetic())
        .then_some((rest, name))
}

/// The `inside` of the box at `start`, with the variable that it is the value of.
fn named(reply: &str, start: usize, inside: &str) -> String {
    variable(&reply[..start]).map_or_else(
        || inside.to_owned(),
        |(_, name)| format!("{name} = {inside}"),
    )
}

fn enclosed(text: &str, kind: Kind) -> Option<Answer> {
    if !matches!(kind, Kind::Auto | Kind::Math) || text.len() > sentence::MAX_BYTES {
        return phrase::isolated(text, kind);
    }
    let comma = if kind == Kind::Math {
        Comma::Group
    } else {
        Comma::GroupOrDecimal
    };
    yes_or_no(text, kind)
        .or_else(|| phrase::recognised(text, comma))
        .or_else(|| in_sentence(text, kind, true))
}

fn yes_or_no(text: &str, kind: Kind) -> Option<Answer> {
    matches!(kind, Kind::Auto | Kind::Text).then(|| verdict::opening(text))?
}

/// An announcement whose text is the answer, or opens with it.
fn direct(text: &str, kind: Kind) -> Option<Answer> {
    match kind {
        Kind::Choice => choice::leading(plain(text).trim(), true).or_else(|| choice::alone(text)),
        Kind::Text | Kind::Json => None,
        Kind::Auto | Kind::Math | Kind::Number => {
            let leading = |text| {
                prose::quantity(text, "")
                    .filter(|found| found.leads)
                    .map(|found| found.answer)
            };
            let opening = || leading(text).or_else(|| leading(before_remark(text)?));
            let is_latex = kind == Kind::Math && text.starts_with(['$', '\\']);
            let comma = if is_latex {
                Comma::Group
            } else {
                Comma::GroupOrDecimal
            };
            let answer = phrase::recognised(sentence::statement(text), comma)
                .or_else(opening)
                .or_else(|| spelt_count(text));
            phrase::of_kind(answer?, kind)
        }
    }
}

/// "Fifty passengers". "One" and "un" are too often no count.
fn spelt_count(text: &str) -> Option<Answer> {
    let (count, noun) = phrase::bare(text).split_once(' ')?;
    let is_noun = noun.chars().all(char::is_lowercase) && literal::spelt(noun).is_none();
    let count = literal::spelt(count).filter(|count| *count != 1 && is_noun)?;
    phrase::mathematics(&format!("{count} {noun}"), Comma::Group)
}

/// The `42 crates` of "42 crates, which is 3 more", unless what follows is a list or a calculation.
fn before_remark(text: &str) -> Option<&str> {
    let (opening, remark) = text.split_once(", ")?;
    let lists = ["or ", "and ", "ou ", "et "]
        .iter()
        .any(|joint| remark.starts_with(joint));
    (remark.starts_with(char::is_alphabetic) && !lists && !remark.contains('=')).then_some(opening)
}

/// The answer within a sentence that was announced as one.
fn in_sentence(text: &str, kind: Kind, stands_out: bool) -> Option<Answer> {
    let quantity =
        || prose::quantity(clause(text), "").and_then(|found| phrase::of_kind(found.answer, kind));
    let length = text.split_whitespace().take(64).count();
    match kind {
        Kind::Choice => choice::named_in(text),
        Kind::Number => quantity(),
        Kind::Text | Kind::Json => phrase::words(emphasised(text).unwrap_or(clause(text))),
        Kind::Auto | Kind::Math => {
            let text_like = stands_out && !is_refusal(text) && !text.ends_with(':');
            let short = emphasised(text).unwrap_or(clause(text));
            let is_short =
                short.split_whitespace().nth(ANNOUNCED_WORDS).is_none() || text.contains('\\');
            // "Apollo 11" is a name, and a formula that could not be evaluated is not one of its numbers.
            let is_name =
                length <= 2 && text.starts_with(char::is_uppercase) && !text.contains(':');
            let is_formula = phrase::bare(text).starts_with('\\') && !text.contains("\\text");
            (!is_name && !is_formula)
                .then(quantity)
                .flatten()
                .or_else(|| (text_like && is_short).then(|| phrase::isolated(short, kind))?)
        }
    }
}
