//! Reads a gold answer from its cell.

use serde_json::{Number, Value};
use unicode_normalization::UnicodeNormalization;

use super::error::RowError;
use crate::answer::Kind;

const SPREADSHEET_ERRORS: [&str; 11] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#VALEUR!", "#REF!", "#NAME?", "#NOM?", "#NUM!", "#NOMBRE!",
    "NaN", "nan",
];
/// From this size on, a float may have lost digits of the number that was written.
const FIRST_INEXACT_FLOAT: f64 = (1_u64 << 53) as f64;

pub fn parse_gold(cell: Value, kind: Kind) -> Result<String, RowError> {
    match cell {
        Value::String(text) => from_text(text.trim()),
        Value::Number(number) => from_number(&number),
        Value::Array(mut items) if kind != Kind::Json => {
            if items.len() != 1 {
                return Err(RowError::GoldIsList);
            }
            parse_gold(items.remove(0), kind)
        }
        other => Ok(other.to_string()),
    }
}

fn from_text(text: &str) -> Result<String, RowError> {
    if SPREADSHEET_ERRORS.contains(&text) {
        return Err(RowError::GoldIsSpreadsheetError(text.into()));
    }
    // GSM8K gives a worked solution, and then the answer as `#### 18`.
    let answer = text.rsplit_once("####").map_or(text, |(_, answer)| answer);
    Ok(full_width_to_ascii(answer.trim()))
}

fn from_number(number: &Number) -> Result<String, RowError> {
    match number.as_f64() {
        Some(float) if number.is_f64() => {
            if float.abs() >= FIRST_INEXACT_FLOAT {
                return Err(RowError::GoldTooLarge);
            }
            Ok(float.to_string())
        }
        _ => Ok(number.to_string()),
    }
}

/// Converts the full-width digits, letters and signs of an East Asian keyboard. An answer with any
/// other special character is left alone, because normalising would also turn `2²` into `22`.
fn full_width_to_ascii(text: &str) -> String {
    if text
        .chars()
        .all(|letter| letter.is_ascii() || ('！'..='～').contains(&letter))
    {
        text.nfkc().collect()
    } else {
        text.into()
    }
}
