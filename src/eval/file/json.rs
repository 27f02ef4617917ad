//! Reads JSON rows: one on each line, an array of them, or an object that holds such an array.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::columns::{Column, normalise_name};
use super::layout::Layout;
use super::row::{LineCounter, Row, invalid_line};
use crate::run::{Error, Result};

/// How a line that is appended to a record begins.
const JOURNAL_ENTRY_START: &str = r#"{"sample_of":"#;

pub fn is_comment(line: &str) -> bool {
    line.starts_with("//") || line.starts_with('#')
}

pub fn rows(text: &str, layout: &Layout) -> Result<Vec<Row>> {
    let text = blank_out_comments(text);
    let mut rows = Vec::new();
    let mut lines = LineCounter::new(&text);
    let mut values = Deserializer::from_str(&text).into_iter::<&RawValue>();
    loop {
        let unread = text[values.byte_offset()..].trim_start();
        let value = match values.next() {
            Some(Ok(value)) => value,
            Some(Err(error)) if error.is_eof() && is_half_written_entry(unread) => break,
            Some(Err(error)) => return Err(syntax_error(error, &text, unread)),
            None => break,
        };
        for item in items(value, &text, layout) {
            // The item is a slice of the text, so its address gives its offset.
            let offset = item.get().as_ptr().addr() - text.as_ptr().addr();
            rows.push(parse_row(item, lines.line_at(offset))?);
        }
    }
    Ok(rows)
}

/// Also trims each line. No JSON string spans lines, so this changes none.
fn blank_out_comments(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.split('\n') {
        // Files that were joined keep their byte order marks.
        let line = line.trim_start_matches('\u{feff}').trim();
        lines.push(if is_comment(line) { "" } else { line });
    }
    lines.join("\n")
}

/// Whether the end of the file is what a process leaves if it is killed while it records a sample.
fn is_half_written_entry(unread: &str) -> bool {
    unread.starts_with(JOURNAL_ENTRY_START) && !unread.trim_end().contains('\n')
}

/// `unread` is the end of `text`, from the start of the value that failed.
fn syntax_error(raw_error: serde_json::Error, text: &str, unread: &str) -> Error {
    // Only a full parse names a cause such as a trailing comma.
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let error = values.find_map(Result::err).unwrap_or(raw_error);
    // A broken row may only be noticed in the next one, so it is reported where it starts.
    let line = if unread.starts_with('[') {
        error.line()
    } else {
        LineCounter::new(text).line_at(text.len() - unread.len())
    };
    invalid_line(line, format!("not valid JSON ({error})"))
}

fn parse_row(item: &RawValue, line: usize) -> Result<Row> {
    match serde_json::from_str(item.get()) {
        Ok(cells) => Ok(Row { line, cells }),
        Err(error) if error.is_data() => {
            let cause = r#"a row must be an object, such as {"question": "2 + 2?", "gold": 4}"#;
            Err(invalid_line(line, cause))
        }
        Err(error) => Err(invalid_line(
            line,
            format!("not valid JSON ({error} of the row)"),
        )),
    }
}

/// Returns the rows that one top-level value of `text` stands for.
fn items<'a>(value: &'a RawValue, text: &str, layout: &Layout) -> Vec<&'a RawValue> {
    if let Some(items) = array_items(value) {
        return items;
    }
    let is_whole_file = value.get().len() == text.trim().len();
    if is_whole_file && let Some(items) = wrapped_questions(value, layout) {
        return items;
    }
    vec![value]
}

fn array_items(value: &RawValue) -> Option<Vec<&RawValue>> {
    if !value.get().starts_with('[') {
        return None;
    }
    serde_json::from_str(value.get()).ok()
}

fn object_fields(value: &RawValue) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(value.get()).ok()
}

/// Returns the rows of an object such as `{"name": "mine", "questions": [...]}`, if exactly one of
/// its fields is a list of questions.
fn wrapped_questions<'a>(value: &'a RawValue, layout: &Layout) -> Option<Vec<&'a RawValue>> {
    let fields = object_fields(value)?;
    // A lone row may have a list of options, each with a `text`.
    let mut lists: Vec<_> = fields
        .into_iter()
        .filter(|(name, _)| !Column::Options.is_named(&normalise_name(name)))
        .map(|(_, field)| field)
        .filter_map(array_items)
        .collect();
    lists.retain(|items| items.first().is_some_and(|item| is_question(item, layout)));
    if lists.len() == 1 { lists.pop() } else { None }
}

/// One of a row's accepted answers may have a `text` too.
fn is_question(item: &RawValue, layout: &Layout) -> bool {
    let names: Vec<String> = object_fields(item)
        .unwrap_or_default()
        .into_keys()
        .collect();
    layout.names_question(&names) && !names.iter().any(|name| name == "answer_start")
}
