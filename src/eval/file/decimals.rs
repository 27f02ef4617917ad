//! What a comma or a point means in a table's gold answers. `1,250` alone is ambiguous; the column may settle it.

use serde_json::Value;

use super::{Row, fault};
use crate::run::Result;

/// Digits on both sides of one mark.
struct Marked {
    mark: char,
    /// Whether the mark could also group thousands.
    is_ambiguous: bool,
}

fn marked(gold: &str) -> Option<Marked> {
    let number = gold.trim_matches(|c: char| c.is_whitespace() || "-−+%€$£".contains(c));
    let mark = number.chars().find(|c| matches!(c, ',' | '.'))?;
    let (whole, part) = number.split_once(mark)?;
    let is_ambiguous = whole.len() <= 3 && !whole.starts_with('0') && part.len() == 3;
    (is_digits(whole) && is_digits(part)).then_some(Marked { mark, is_ambiguous })
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `(5)` and `5-`, which are negative to an accountant and to nobody else.
fn is_in_accounting_form(gold: &str) -> bool {
    let inner = gold
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'))
        .or(gold.strip_suffix('-'));
    inner.is_some_and(|inner| is_digits(&inner.replacen('.', "", 1)))
}

/// Rewrites decimal commas in `column` as points.
pub fn settle(rows: &mut [Row], column: &str, separator: char) -> Result<()> {
    let shows = |mark: char| {
        let mut numbers = rows
            .iter()
            .filter_map(|row| marked(row.cells.get(column)?.as_str()?));
        numbers.any(|number| number.mark == mark && !number.is_ambiguous)
    };
    let (has_commas, has_points) = (shows(','), shows('.'));
    let only_commas = has_commas && !has_points;
    // Spreadsheets separate with semicolons where the comma is the decimal mark.
    let is_continental = separator == ';';
    for row in rows {
        let Some(Value::String(gold)) = row.cells.get_mut(column) else {
            continue;
        };
        if is_in_accounting_form(gold) {
            let cause = format!(
                "the answer {gold} may be negative or not: write it plainly, with a - in front or none"
            );
            return Err(fault(row.line, cause));
        }
        match marked(gold).map(|number| (number.mark, number.is_ambiguous)) {
            Some((',', is_ambiguous)) if is_continental && (only_commas || !is_ambiguous) => {
                *gold = gold.replace(',', ".");
            }
            Some((mark, true))
                if only_commas || (mark == ',' && is_continental && has_commas == has_points) =>
            {
                let (whole, decimal) = (gold.replace(mark, ""), gold.replace(mark, "."));
                let cause = format!(
                    "the answer {gold} is ambiguous in this file: write {whole} or {decimal}0"
                );
                return Err(fault(row.line, cause));
            }
            _ => {}
        }
    }
    Ok(())
}
