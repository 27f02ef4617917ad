//! JSON rows: one to a line, an array of them, or an object that holds such an array.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::{Column, Lines, Row, fault, folded};
use crate::run::Result;

/// How a sample that was appended to a record begins.
const APPENDED: &str = r#"{"sample_of":"#;

pub fn is_comment(line: &str) -> bool {
    line.starts_with("//") || line.starts_with('#')
}

pub fn rows(text: &str) -> Result<Vec<Row>> {
    // No JSON string spans lines, so this touches none. Files that were joined keep their byte order marks.
    let lines = text
        .split('\n')
        .map(|line| line.trim_start_matches('\u{feff}').trim());
    let text = lines
        .map(|line| if is_comment(line) { "" } else { line })
        .collect::<Vec<_>>()
        .join("\n");
    let (mut rows, mut lines) = (Vec::new(), Lines::of(&text));
    let mut values = Deserializer::from_str(&text).into_iter::<&RawValue>();
    loop {
        let rest = text[values.byte_offset()..].trim_start();
        let value = match values.next() {
            Some(Ok(value)) => value,
            None => return Ok(rows),
            Some(Err(error)) if error.is_eof() && is_torn_sample(rest.trim_end()) => {
                return Ok(rows);
            }
            Some(Err(error)) => {
                // Only a full reading names a cause such as a trailing comma.
                let error = Deserializer::from_str(&text)
                    .into_iter::<Value>()
                    .find_map(Result::err)
                    .unwrap_or(error);
                let line = if rest.starts_with('[') {
                    error.line()
                } else {
                    lines.at(text.len() - rest.len())
                };
                return Err(fault(line, format_args!("not valid JSON ({error})")));
            }
        };
        let is_whole_file = value.get().len() == text.trim().len();
        for item in items(value, is_whole_file) {
            let line = lines.at(item.get().as_ptr().addr() - text.as_ptr().addr());
            let cells =
                serde_json::from_str(item.get()).map_err(|error| match error.is_data() {
                    true => fault(
                        line,
                        r#"a row must be an object, such as {"question": "2 + 2?", "gold": 4}"#,
                    ),
                    false => fault(line, format_args!("not valid JSON ({error} of the row)")),
                })?;
            rows.push(Row { line, cells });
        }
    }
}

/// Whether this last line is what a process leaves when it is killed while it records a sample.
fn is_torn_sample(last: &str) -> bool {
    last.starts_with(APPENDED) && !last.contains('\n')
}

fn items(value: &RawValue, is_whole_file: bool) -> Vec<&RawValue> {
    listed(value)
        .or_else(|| is_whole_file.then(|| wrapped(value))?)
        .unwrap_or_else(|| vec![value])
}

fn listed(value: &RawValue) -> Option<Vec<&RawValue>> {
    value
        .get()
        .starts_with('[')
        .then(|| serde_json::from_str(value.get()).ok())?
}

/// The rows of an object such as `{"name": "mine", "questions": [...]}`, which has one list of questions.
fn wrapped(value: &RawValue) -> Option<Vec<&RawValue>> {
    let is_question = |item: &&RawValue| {
        let fields: BTreeMap<String, &RawValue> =
            serde_json::from_str(item.get()).unwrap_or_default();
        Column::Question.among(&fields.keys().map(|name| folded(name)).collect::<Vec<_>>())
            != Ok(None)
    };
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(value.get()).ok()?;
    let mut lists = fields
        .into_values()
        .filter_map(listed)
        .filter(|items| items.first().is_some_and(is_question));
    lists.next().filter(|_| lists.next().is_none())
}
