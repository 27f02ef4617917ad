//! Points out what is doubtful in a question file, where that is no reason to refuse it.

use super::error::shorten;
use crate::answer::Kind;
use crate::eval::file::{Column, Row, normalise_names};
use crate::eval::question::Question;

/// Says which column was taken where several could have been, and what the model is not sent.
pub fn on_columns(row: &Row) -> Vec<String> {
    let mut names: Vec<&String> = row.cells.keys().collect();
    let mut notes = Vec::new();
    for (column, role) in [
        (Column::Question, "question"),
        (Column::Gold, "gold answer"),
    ] {
        let used = remove_best_match(&mut names, column);
        let unused = remove_best_match(&mut names, column);
        if let (Some(used), Some(unused)) = (used, unused) {
            notes.push(format!(
                "The {role} is read from `{used}`; `{unused}` is not used."
            ));
        }
    }
    if let Some(name) = remove_best_match(&mut names, Column::Context) {
        notes.push(format!(
            "`{name}` is not sent to the model; only the question is."
        ));
    }
    notes
}

fn remove_best_match(names: &mut Vec<&String>, column: Column) -> Option<String> {
    let normalised = normalise_names(names.iter().copied());
    let index = column.position_in(&normalised).ok().flatten()?;
    Some(shorten(names.remove(index)))
}

/// Warns of a stray `n/a` or `about 50` among numbers, which every strategy would miss.
pub fn on_words_among_numbers(questions: &[Question]) -> Option<String> {
    let mut total = 0;
    let mut numbers = 0;
    let mut worded = Vec::new();
    for question in questions {
        let key = &question.answer_key;
        let Some(gold) = &key.gold else { continue };
        if question.kind != Kind::Auto || key.expected.is_none() {
            continue;
        }
        total += 1;
        if gold.replace(',', "").parse().is_ok_and(f64::is_finite) {
            numbers += 1;
        } else if gold.starts_with(char::is_alphabetic) {
            worded.push((question.line, gold));
        }
    }
    let are_three_quarters_numbers = 4 * numbers >= 3 * total;
    if !are_three_quarters_numbers {
        return None;
    }
    let (line, gold) = worded.first()?;
    Some(format!(
        "The gold answers are mostly numbers, but words begin {} of them, as {:?} at line {line}.",
        worded.len(),
        shorten(gold)
    ))
}
