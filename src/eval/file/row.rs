//! A row of a file, and the line numbers that messages about rows give.

use std::borrow::Cow;
use std::fmt::Display;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::run::{Error, excerpt};

const MAX_NAMES_QUOTED: usize = 30;

pub struct Row {
    /// The line on which the row starts, from 1.
    pub line: usize,
    pub cells: Map<String, Value>,
    /// Kept only where the layout asks for it.
    pub original: Option<Original>,
}

/// A row as the file has it, with the spaces, repeated names and long numbers that `cells` loses.
pub enum Original {
    /// One for each of the table's columns.
    Cells(Vec<Value>),
    Json(String),
}

impl Row {
    pub fn new(line: usize, cells: Map<String, Value>) -> Self {
        Self {
            line,
            cells,
            original: None,
        }
    }
}

pub fn invalid_line(line: usize, cause: impl Display) -> Error {
    Error::invalid(format!("line {line}: {cause}"))
}

/// A string as it is, nothing for a null, and any other value as JSON.
pub fn cell_text(cell: &Value) -> Cow<'_, str> {
    match cell {
        Value::String(text) => text.trim().into(),
        Value::Null => "".into(),
        other => other.to_string().into(),
    }
}

/// Lists the names of columns or sheets for a message.
pub fn quote_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let named = names.into_iter().filter(|name| !name.as_ref().is_empty());
    let quoted: Vec<String> = named
        .take(MAX_NAMES_QUOTED)
        .map(|name| format!("`{}`", excerpt(name.as_ref(), 40)))
        .collect();
    quoted.join(", ")
}

/// Returns the fields of a struct or an object, without those that are null.
pub fn non_null_fields(value: impl Serialize) -> Map<String, Value> {
    let Value::Object(mut fields) = json!(value) else {
        return Map::new();
    };
    fields.retain(|_, field| !field.is_null());
    fields
}

/// Turns byte offsets into line numbers in one pass over a text, so the offsets must not decrease.
pub struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> LineCounter<'a> {
    pub fn new(text: &'a str, first_line: usize) -> Self {
        Self {
            text,
            offset: 0,
            line: first_line,
        }
    }

    /// Returns the line of the first character, at or after `offset`, that is not a line end.
    pub fn line_at(&mut self, offset: usize) -> usize {
        let offset = self.text.len() - self.text[offset..].trim_start_matches('\n').len();
        self.line += self.text[self.offset..offset].matches('\n').count();
        self.offset = offset;
        self.line
    }
}
