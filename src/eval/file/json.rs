//! Reads JSON rows: one on each line, an array of them, or an object that holds such an array.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::columns::{Column, normalise_name};
use super::layout::Layout;
use super::row::{LineCounter, Original, Row, invalid_line};
use super::source::Chunk;
use crate::run::{Error, Result};

/// How a line that is appended to a record begins.
const JOURNAL_ENTRY_START: &str = r#"{"sample_of":"#;

pub fn is_comment(line: &str) -> bool {
    line.starts_with("//") || line.starts_with('#')
}

/// Takes from `chunk` the rows that are known to be whole. `is_first` says that none came before.
pub fn take_rows(chunk: &mut Chunk, is_first: bool, layout: &Layout) -> Result<Vec<Row>> {
    chunk.text = blank_out_comments(&chunk.text);
    let text = &chunk.text;
    let mut values = whole_values(chunk)?;
    let is_whole_file = is_first && chunk.is_last && values.len() == 1;
    // The last value waits, since the only one of a file is read in another way.
    let waiting = values.pop_if(|_| !chunk.is_last);
    // A value is a slice of the text, so its address gives its offset.
    let offset_of = |value: &RawValue| value.get().as_ptr().addr() - text.as_ptr().addr();

    let mut rows = Vec::new();
    let mut lines = LineCounter::new(text, chunk.first_line);
    for value in values {
        for item in items(value, is_whole_file, layout) {
            rows.push(parse_row(item, lines.line_at(offset_of(item)), layout)?);
        }
    }
    if let Some(offset) = waiting.map(offset_of) {
        chunk.first_line = lines.line_at(offset);
        chunk.text.drain(..offset);
    }
    Ok(rows)
}

fn whole_values(chunk: &Chunk) -> Result<Vec<&RawValue>> {
    let mut whole = Vec::new();
    let mut values = Deserializer::from_str(&chunk.text).into_iter::<&RawValue>();
    loop {
        let unread = chunk.text[values.byte_offset()..].trim_start();
        let may_be_unfinished = !chunk.is_last || is_half_written_entry(unread);
        match values.next() {
            Some(Ok(value)) => whole.push(value),
            Some(Err(error)) if error.is_eof() && may_be_unfinished => return Ok(whole),
            Some(Err(error)) => return Err(syntax_error(error, chunk, unread)),
            None => return Ok(whole),
        }
    }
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

/// `unread` is the end of the chunk, from the start of the value that failed.
fn syntax_error(raw_error: serde_json::Error, chunk: &Chunk, unread: &str) -> Error {
    // The parser's message gives a line, which these line ends make the file's.
    let text = &("\n".repeat(chunk.first_line - 1) + &chunk.text);
    // Only a full parse names a cause such as a trailing comma.
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let error = values.find_map(Result::err).unwrap_or(raw_error);
    // A broken row may only be noticed in the next one, so it is reported where it starts.
    let line = if unread.starts_with('[') {
        error.line()
    } else {
        LineCounter::new(text, 1).line_at(text.len() - unread.len())
    };
    invalid_line(line, format!("not valid JSON ({error})"))
}

fn parse_row(item: &RawValue, line: usize, layout: &Layout) -> Result<Row> {
    match serde_json::from_str(item.get()) {
        Ok(cells) => Ok(Row {
            line,
            cells,
            original: (layout.keeps_originals).then(|| Original::Json(item.get().into())),
        }),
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

/// Returns the rows that one top-level value stands for.
fn items<'a>(value: &'a RawValue, is_whole_file: bool, layout: &Layout) -> Vec<&'a RawValue> {
    if let Some(items) = array_items(value) {
        return items;
    }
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
