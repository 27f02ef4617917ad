//! Tells an "Answer:" that heads the whole working from one that gives the result. Under the first
//! sort, the opening sentence holds a step's number or an intermediate value.

use super::conclusion::{self, is_calculation};
use crate::answer::compare::Answer;
use crate::answer::language::WORDS;
use crate::answer::text::markup::strip_markup;
use crate::answer::text::sentence;

/// Whether an announcement opens the steps of a solution. `before` and `onwards` are the reply,
/// split where the announced text starts.
pub fn follows(before: &str, onwards: &str) -> bool {
    is_numbered_list(onwards) || (ends_with_bare_label(before) && works_to_a_result(onwards))
}

/// Whether the announced text only introduces the working, and holds no answer itself.
pub fn is_introduced(onwards: &str) -> bool {
    leads_into_calculation(onwards) || (opens_with_appraisal(onwards) && result(onwards).is_some())
}

/// In "found by adding the 12 others:", the number is an input of the calculation below.
fn leads_into_calculation(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.next().is_some_and(|line| line.ends_with(':')) && lines.next().is_some_and(is_calculation)
}

fn opens_with_appraisal(text: &str) -> bool {
    let point = sentence::without_explanation(sentence::first(text));
    WORDS
        .appraisals
        .has(point.trim_end_matches(['.', '!', ':', ',', ' ']))
}

/// What the steps come to. A list that neither calculates nor concludes has no one result.
pub fn result(steps: &str) -> Option<Answer> {
    let is_worked =
        steps.lines().any(is_calculation) || conclusion::concludes(sentence::last(steps)?);
    conclusion::read(steps).filter(|_| is_worked)
}

fn is_numbered_list(text: &str) -> bool {
    let mut lines = text.lines();
    lines.next().is_some_and(|line| is_item(line, '1')) && lines.any(|line| is_item(line, '2'))
}

/// Whether a line is like "2. Add the rest" or "**2)** Add the rest".
fn is_item(line: &str, number: char) -> bool {
    line.trim_start_matches([' ', '*'])
        .strip_prefix(number)
        .and_then(|rest| rest.strip_prefix(['.', ')']))
        .is_some_and(|rest| rest.starts_with([' ', '*']))
}

/// "Final answer:" and "the answer is" promise the result, and so does a label below the working.
fn ends_with_bare_label(before: &str) -> bool {
    let mut lines = before
        .trim_end_matches(|c: char| !c.is_alphanumeric())
        .lines();
    let label = lines.next_back().unwrap_or_default();
    let label = label.trim_start_matches(|c: char| !c.is_alphanumeric());
    WORDS.answer_nouns.has(label) && !lines.any(is_calculation)
}

/// Whether the first sentence is a step, and the last one concludes or is a further step.
fn works_to_a_result(text: &str) -> bool {
    let first = sentence::first(text);
    let rest = text[sentence::offset_in(text, first) + first.len()..].trim_start();
    let Some(last) = sentence::last(rest) else {
        return false;
    };
    let numbers = first
        .split_whitespace()
        .filter(|word| word.contains(char::is_numeric));
    let opens_with_value = strip_markup(first).starts_with(|c: char| !c.is_alphabetic());
    let is_step = is_calculation(first)
        || (!opens_with_value && numbers.count() > 1 && rest.lines().any(is_calculation));
    let goes_on =
        conclusion::concludes(last) || WORDS.steps.opens(last) || WORDS.sequels.opens(last);
    is_step && goes_on && !WORDS.explanations.opens(rest) && result(text).is_some()
}
