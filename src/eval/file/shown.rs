//! A workbook's cell as a person sees it: a date as a date, and a percentage with its sign.
//!
//! A format's rounding is not applied, because the right answer is the whole value.

use calamine::{DataRef, ExcelDateTime};
use serde_json::Value;

use super::table::trim_cell;

const SECONDS_IN_A_DAY: f64 = 86_400.0;

/// `format` is the cell's number format, such as `0.0%`.
pub fn shown_value(value: &DataRef, format: &str) -> Value {
    match value {
        DataRef::Empty => "".into(),
        DataRef::SharedString(text) => shown_text(text),
        DataRef::String(text) | DataRef::DurationIso(text) => shown_text(text),
        DataRef::DateTimeIso(text) => text.trim_end_matches("T00:00:00").replace('T', " ").into(),
        DataRef::Bool(truth) => (*truth).into(),
        DataRef::Int(number) => shown_number(*number as f64, format),
        DataRef::Float(number) => shown_number(*number, format),
        DataRef::DateTime(moment) => shown_moment(moment).into(),
        DataRef::Error(error) => error.to_string().into(),
    }
}

fn shown_text(text: &str) -> Value {
    trim_cell(&text.replace("\r\n", "\n"))
}

fn shown_number(number: f64, format: &str) -> Value {
    if is_percentage(format) {
        return format!("{}%", without_noise(100.0 * number)).into();
    }
    if number.fract() != 0.0 || number.abs() >= 2f64.powi(53) {
        return without_noise(number).into();
    }
    // A format such as `00000` keeps the zeros in front of a postal code.
    if format.len() > 1 && format.bytes().all(|byte| byte == b'0') {
        return format!("{number:0width$}", width = format.len().min(64)).into();
    }
    (number as i64).into()
}

/// A sign that is quoted or escaped is only a suffix, and does not multiply the number.
fn is_percentage(format: &str) -> bool {
    let mut unquoted = format.split('"').step_by(2);
    unquoted.any(|part| part.replace(r"\%", "").contains('%'))
}

/// Spreadsheets show 15 digits, so that 0.1 + 0.2 is 0.3.
fn without_noise(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}

fn shown_moment(moment: &ExcelDateTime) -> String {
    let days = moment.as_f64();
    let seconds = (days.abs() * SECONDS_IN_A_DAY).round() as u64;
    if moment.is_duration() || days < 1.0 {
        let sign = if days < 0.0 { "-" } else { "" };
        return format!("{sign}{}", clock(seconds));
    }
    let (year, month, day, ..) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match seconds % SECONDS_IN_A_DAY as u64 {
        0 => date,
        time_of_day => format!("{date} {}", clock(time_of_day)),
    }
}

fn clock(seconds: u64) -> String {
    let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
    match seconds % 60 {
        0 => format!("{hours}:{minutes:02}"),
        seconds => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}
