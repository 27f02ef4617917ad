//! Decides what a comma or a point means in a table's gold answers.
//!
//! `1,250` alone is ambiguous, but the column's other numbers may settle it.

use serde_json::Value;

use super::row::{Row, invalid_line};
use crate::run::Result;

/// The one comma or point of a number that has digits on both sides of it.
struct NumberMark {
    symbol: char,
    /// Whether it could also group thousands.
    is_ambiguous: bool,
}

/// What a file shows of the way in which it writes decimals.
struct Convention {
    has_decimal_commas: bool,
    has_decimal_points: bool,
    /// Spreadsheets separate cells with semicolons where the comma is the decimal mark.
    has_semicolons: bool,
}

/// Rewrites the decimal commas in `column` as points, and fails on a number with two readings.
pub fn normalise(rows: &mut [Row], column: &str, has_semicolons: bool) -> Result<()> {
    let convention = Convention {
        has_decimal_commas: has_decimal_mark(rows, column, ','),
        has_decimal_points: has_decimal_mark(rows, column, '.'),
        has_semicolons,
    };
    for row in rows {
        let Some(Value::String(gold)) = row.cells.get_mut(column) else {
            continue;
        };
        if is_in_accounting_form(gold) {
            let cause = format!(
                "the answer {gold} may be negative or not: write it plainly, with a - in front or \
                 none"
            );
            return Err(invalid_line(row.line, cause));
        }
        let Some(mark) = find_mark(gold) else {
            continue;
        };
        if convention.is_decimal_comma(&mark) {
            *gold = gold.replace(',', ".");
        } else if convention.leaves_in_doubt(&mark) {
            let whole = gold.replace(mark.symbol, "");
            let decimal = gold.replace(mark.symbol, ".");
            let cause =
                format!("the answer {gold} is ambiguous in this file: write {whole} or {decimal}0");
            return Err(invalid_line(row.line, cause));
        }
    }
    Ok(())
}

impl Convention {
    fn has_only_decimal_commas(&self) -> bool {
        self.has_decimal_commas && !self.has_decimal_points
    }

    fn is_decimal_comma(&self, mark: &NumberMark) -> bool {
        mark.symbol == ','
            && self.has_semicolons
            && (!mark.is_ambiguous || self.has_only_decimal_commas())
    }

    /// Whether the file gives a reason to doubt the English reading of this mark.
    fn leaves_in_doubt(&self, mark: &NumberMark) -> bool {
        let shows_both_or_neither = self.has_decimal_commas == self.has_decimal_points;
        let may_be_decimal_comma =
            mark.symbol == ',' && self.has_semicolons && shows_both_or_neither;
        mark.is_ambiguous && (self.has_only_decimal_commas() || may_be_decimal_comma)
    }
}

/// Whether some number in the column uses `symbol` in a way that can only mark decimals.
fn has_decimal_mark(rows: &[Row], column: &str, symbol: char) -> bool {
    rows.iter()
        .filter_map(|row| find_mark(row.cells.get(column)?.as_str()?))
        .any(|mark| mark.symbol == symbol && !mark.is_ambiguous)
}

fn find_mark(gold: &str) -> Option<NumberMark> {
    let number = gold.trim_matches(|c: char| c.is_whitespace() || "-−+%€$£".contains(c));
    let symbol = number.chars().find(|c| matches!(c, ',' | '.'))?;
    let (before, after) = number.split_once(symbol)?;
    if !is_digits(before) || !is_digits(after) {
        return None;
    }
    let is_ambiguous = before.len() <= 3 && !before.starts_with('0') && after.len() == 3;
    Some(NumberMark {
        symbol,
        is_ambiguous,
    })
}

/// Matches `(5)` and `5-`, which are negative to an accountant but to nobody else.
fn is_in_accounting_form(gold: &str) -> bool {
    let in_brackets = gold
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let number = in_brackets.or(gold.strip_suffix('-'));
    number.is_some_and(|number| is_digits(&number.replacen('.', "", 1)))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
