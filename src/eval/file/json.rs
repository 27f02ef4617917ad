//! JSON rows: one to a line, an array of them, or an object that holds such an array.

use std::collections::BTreeMap;

use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::{Column, Lines, Row, fault, folded};
use crate::run::Result;

/// How a sample that was appended to a record begins.
const APPENDED: &str = r#"{"sample_of":"#;

pub fn is_comment(line: &str) -> bool {
    line.starts_with("//") || line.starts_with('#')
}

pub fn rows(text: &str) -> Result<Vec<Row>> {
    // No JSON string spans lines, so this touches none. Files that were joined keep their byte order marks.
    let lines = text.split('\n').map(|line| line.trim_start_matches('\u{feff}').trim());
    let text = lines.map(|line| if is_comment(line) { "" } else { line }).collect::<Vec<_>>().join("\n");
    let (mut rows, mut lines) = (Vec::new(), Lines::of(&text));
    let mut values = Deserializer::from_str(&text).into_iter::<&RawValue>();
    loop {
        let rest = text[values.byte_offset()..].trim_start();
        let value = match values.next() {
            Some(Ok(value)) => value,
            None => return Ok(rows),
            // The process was killed while it wrote this sample.
            Some(Err(error)) if error.is_eof() && (rest.starts_with(APPENDED) && !rest.contains('\n')) => {
                return Ok(rows);
            }
            Some(Err(error)) => {
                let line = if rest.starts_with('[') { error.line() } else { lines.at(text.len() - rest.len()) };
                return Err(fault(line, format_args!("not valid JSON ({error})")));
            }
        };
        let is_whole_file = value.get().len() == text.trim().len();
        for item in items(value, is_whole_file) {
            let line = lines.at(item.get().as_ptr().addr() - text.as_ptr().addr());
            let cells = serde_json::from_str(item.get()).map_err(|error| match error.is_data() {
                true => fault(line, r#"a row must be an object, such as {"question": "2 + 2?", "gold": 4}"#),
                false => fault(line, format_args!("not valid JSON ({error} of the row)")),
            })?;
            rows.push(Row { line, cells });
        }
    }
}

fn items(value: &RawValue, is_whole_file: bool) -> Vec<&RawValue> {
    fn listed(value: &RawValue) -> Option<Vec<&RawValue>> {
        value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
    }
    let wrapped = || {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(value.get()).ok()?;
        let names: Vec<String> = fields.keys().map(|name| folded(name)).collect();
        let holds_rows = |items: &Vec<&RawValue>| items.first().is_some_and(|item| item.get().starts_with('{'));
        let is_row_field = |index| {
            [Column::Verifiers, Column::HiddenVerifiers].map(|own| own.among(&names)).contains(&Ok(Some(index)))
        };
        let others = fields.values().enumerate().filter(|(index, _)| !is_row_field(*index));
        let mut lists = others.filter_map(|(_, field)| listed(field)).filter(holds_rows);
        lists.next().filter(|_| {
            lists.next().is_none() && Column::Gold.among(&names) == Ok(None) && !fields.contains_key("drawn_with")
        })
    };
    listed(value).or_else(|| is_whole_file.then(wrapped)?).unwrap_or_else(|| vec![value])
}
