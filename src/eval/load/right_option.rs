//! Works out which option a gold answer names.
//!
//! A `2` may be the second option, the third, or the one that reads "2". One row seldom tells, but
//! the whole file usually does.

use serde_json::Value;

use super::choices::{Choices, letter};
use super::error::{RowError, shorten};
use super::list::structured;
use crate::eval::file::cell_text;
use crate::eval::options::GoldForm;

/// In order of preference.
const FORMS: [GoldForm; 4] = [
    GoldForm::Letter,
    GoldForm::Text,
    GoldForm::FromZero,
    GoldForm::FromOne,
];

/// How a file's gold answers name options.
#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    Known(GoldForm),
    /// Positions in a list, which nothing but custom says are counted from 0.
    AssumedFromZero,
    Ambiguous(GoldForm, GoldForm),
    /// The gold answers name no options.
    Absent,
}

impl Convention {
    /// Takes the form that fits the most rows, so that a mistake in one row is blamed on that row.
    pub fn infer(rows: &[(Choices, &Value)]) -> Self {
        let mut readings = Vec::new();
        for form in FORMS {
            let by_row = rows.iter().map(|(choices, gold)| find(choices, gold, form));
            readings.push((form, by_row.collect::<Vec<_>>()));
        }
        let fitting_rows = |by_row: &[Option<Vec<usize>>]| by_row.iter().flatten().count();
        let most = readings
            .iter()
            .map(|(_, by_row)| fitting_rows(by_row))
            .max();
        if most == Some(0) {
            return Self::Absent;
        }
        readings.retain(|(_, by_row)| Some(fitting_rows(by_row)) == most);
        readings.dedup_by(|(_, later), (_, earlier)| later == earlier);
        let forms: Vec<GoldForm> = readings.into_iter().map(|(form, _)| form).collect();

        if !forms.contains(&GoldForm::Letter) && most < Some(rows_that_must_fit(rows)) {
            return Self::Absent;
        }
        let are_lists = rows
            .iter()
            .all(|(choices, _)| choices.is_list_of_strings && choices.options[0].label.is_none());
        let are_numbers = rows.iter().all(|(_, gold)| gold.is_number());
        let are_letters = rows.iter().all(|(_, gold)| !is_numeric(gold));
        match forms[..] {
            [] => Self::Absent,
            [only] => Self::Known(only),
            [GoldForm::Letter, second, ..] if are_letters || second != GoldForm::Text => {
                Self::Known(GoldForm::Letter)
            }
            [GoldForm::FromZero, ..] if are_lists => Self::AssumedFromZero,
            // A number without quotes is a position, beside options that are all strings.
            [GoldForm::Text, GoldForm::FromZero, ..] if are_lists && are_numbers => {
                Self::AssumedFromZero
            }
            [first, second, ..] => Self::Ambiguous(first, second),
        }
    }

    /// The positions of the right options, of which there is at least one.
    pub fn right_options(self, choices: &Choices, gold: &Value) -> Result<Vec<usize>, RowError> {
        let shown = || shorten(&cell_text(gold));
        let found = match self {
            Self::Known(form) => find(choices, gold, form),
            Self::AssumedFromZero => find(choices, gold, GoldForm::FromZero),
            Self::Ambiguous(first, second) => {
                return Err(RowError::AmbiguousOption {
                    gold: shown(),
                    first: first.to_string(),
                    second: second.to_string(),
                });
            }
            Self::Absent => None,
        };
        // A file that was typed by hand may give a letter here and an option's words there.
        let in_any_form = || FORMS.into_iter().find_map(|form| find(choices, gold, form));
        let found = found.or_else(|| in_any_form().filter(|_| !is_numeric(gold)));
        found.ok_or_else(|| RowError::GoldIsNoOption {
            gold: shown(),
            count: choices.options.len(),
        })
    }
}

/// How many gold answers must name an option before the columns are taken for options.
fn rows_that_must_fit(rows: &[(Choices, &Value)]) -> usize {
    let is_lettered = |choices: &Choices| {
        choices.columns.len() > 2 && choices.options[0].label.as_deref() == Some("a")
    };
    if rows.iter().any(|(choices, _)| !choices.may_be_other_data) {
        return 0;
    }
    // `A`, `B` and `C` are seldom anything else, so a few misfits are mistakes in their rows.
    if rows.iter().all(|(choices, _)| is_lettered(choices)) {
        return rows.len() / 2 + 1;
    }
    rows.len()
}

fn is_numeric(gold: &Value) -> bool {
    let text = cell_text(gold);
    text.contains(|it: char| it.is_ascii_digit()) && !text.contains(char::is_alphabetic)
}

/// The options that the gold answer names in this form, in order.
fn find(choices: &Choices, gold: &Value, form: GoldForm) -> Option<Vec<usize>> {
    let text = cell_text(gold);
    let text = text.strip_prefix("equals:").unwrap_or(&text).trim();
    if let Some(position) = position_of(choices, text, form) {
        return Some(vec![position]);
    }
    let items: Vec<String> = match &*structured(gold) {
        Value::Array(items) => items.iter().map(|item| cell_text(item).into()).collect(),
        _ => split_several(text),
    };
    let mut positions = Vec::new();
    for item in items {
        // A list of accepted answers may give an option both by its letter and by its words.
        let by_words = || position_of(choices, &item, GoldForm::Text);
        let may_be_words = form == GoldForm::Letter && !positions.is_empty();
        let position = position_of(choices, &item, form);
        positions.push(position.or_else(|| by_words().filter(|_| may_be_words))?);
    }
    positions.sort_unstable();
    positions.dedup();
    (!positions.is_empty()).then_some(positions)
}

/// Splits `B, D`, `B and D` or `BD`.
fn split_several(text: &str) -> Vec<String> {
    if text.bytes().all(|byte| byte.is_ascii_uppercase()) && text.as_bytes().is_sorted() {
        return text.chars().map(String::from).collect();
    }
    let text = text.replace(" and ", ",").replace(" et ", ",");
    let items = text.split([',', ';', '|', '+', '&']).map(str::trim);
    items
        .filter(|item| !item.is_empty())
        .map(Into::into)
        .collect()
}

fn position_of(choices: &Choices, item: &str, form: GoldForm) -> Option<usize> {
    let options = &choices.options;
    // pandas saves a column of integers as `2.0` once one of its cells is empty.
    let item_as_integer = item.strip_suffix(".0").unwrap_or(item);
    let position = match form {
        GoldForm::Letter | GoldForm::Any => position_of_label(choices, item_as_integer)?,
        GoldForm::Text => {
            let exact = options.iter().position(|option| option.text == item);
            exact.or_else(|| options.iter().position(|it| reads_alike(&it.text, item)))?
        }
        GoldForm::FromZero => item_as_integer.parse().ok()?,
        GoldForm::FromOne => item_as_integer.parse::<usize>().ok()?.checked_sub(1)?,
    };
    (position < options.len()).then_some(position)
}

/// Reads `C`, `(c)`, `option C`, `C) zinc`, `C - zinc` or the name of the option's column.
fn position_of_label(choices: &Choices, item: &str) -> Option<usize> {
    if let Some(position) = choices.columns.iter().position(|column| *column == item) {
        return Some(position).filter(|_| choices.columns.len() > 1);
    }
    let item = item.to_lowercase();
    let item = item
        .trim_start_matches("option")
        .trim_start_matches([' ', '(']);
    let after_dash = item.split_once(" - ").filter(|(label, _)| label.len() == 1);
    let parts = after_dash.or_else(|| item.split_once([')', '.', ':']));
    let (label, words) = parts.unwrap_or((item, ""));
    let (label, words) = (label.trim(), words.trim());
    choices
        .options
        .iter()
        .enumerate()
        .position(|(index, option)| {
            let has_label = match &option.label {
                Some(own) if own.eq_ignore_ascii_case(label) => true,
                Some(own) if own.starts_with(char::is_alphabetic) => false,
                _ => letter(index).to_string().eq_ignore_ascii_case(label),
            };
            has_label && (words.is_empty() || reads_alike(&option.text, words))
        })
}

/// Case, a final full stop and the way a number is written do not count.
fn reads_alike(first: &str, second: &str) -> bool {
    let plain = |text: &str| text.trim_end_matches('.').to_lowercase().replace(',', ".");
    let (first, second) = (plain(first), plain(second));
    match (first.parse::<f64>(), second.parse::<f64>()) {
        (Ok(first), Ok(second)) => first == second,
        _ => first == second,
    }
}
