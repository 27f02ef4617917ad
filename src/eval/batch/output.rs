//! Writes the input's rows with their answers, as a table or as JSONL.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::answer::Columns;
use super::progress::Progress;
use crate::eval::file::{Form, Original, Row, UNCALCULATED};
use crate::eval::load::Survey;
use crate::eval::record::unwritable;
use crate::hashing::sha256;
use crate::replacement::Replacement;
use crate::run::{Error, Result};
use crate::text::BYTE_ORDER_MARK;

/// Goes before an added column's name where the input has that name.
const PREFIX: &str = "thinktwice_";
/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// An output that is known to be possible. Nothing is on the disk until it is begun.
pub struct Output {
    path: PathBuf,
    /// None for JSONL.
    separator: Option<char>,
    input: Form,
    input_columns: Vec<String>,
    added_columns: Vec<String>,
}

pub struct Writer {
    output: Output,
    file: Replacement,
    hash: Sha256,
}

impl Output {
    /// Fails on a path that cannot be written, or that holds a file from elsewhere.
    pub fn new(path: &Path, survey: &Survey) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let separator = match extension.to_str() {
            Some("jsonl" | "ndjson") => None,
            Some("csv") => Some(survey.form.separator.unwrap_or(',')),
            Some("tsv") => Some('\t'),
            _ => {
                return Err(refused(
                    path,
                    "give it a name that ends in .csv, .tsv or .jsonl",
                ));
            }
        };
        let has_content = path.metadata().is_ok_and(|it| it.len() > 0);
        if has_content && !Progress::path_for(path).exists() {
            let cause = "exists, with no batch's progress beside it: move it, or name another file";
            return Err(refused(path, cause));
        }
        Replacement::begin(path).map_err(|cause| refused(path, unwritable(cause)))?;
        let added = fields(&Columns::default()).into_iter();
        Ok(Self {
            path: path.into(),
            separator,
            input: survey.form.clone(),
            added_columns: added
                .map(|(name, _)| unused_name(name, &survey.columns))
                .collect(),
            input_columns: survey.columns.clone(),
        })
    }

    pub fn begin(self) -> Result<Writer> {
        let file = Replacement::begin(&self.path);
        let mut writer = Writer {
            file: file.map_err(|cause| refused(&self.path, unwritable(cause)))?,
            hash: Sha256::new(),
            output: self,
        };
        let output = &writer.output;
        if let Some(separator) = output.separator {
            let mark = output
                .input
                .wants_byte_order_mark
                .then_some(BYTE_ORDER_MARK);
            let names = output.input_columns.iter().map(|it| json!(it)).collect();
            let added = output.added_columns.iter().map(|it| json!(it));
            let header = output.table_line(separator, names, added)?;
            writer.write_line(&String::from_iter(mark.into_iter().chain(header.chars())))?;
        }
        Ok(writer)
    }

    fn line(&self, row: Row, answer: &Columns) -> Result<String> {
        let added = fields(answer).into_iter().map(|(_, value)| value);
        let own = match (row.original, self.separator) {
            (Some(Original::Json(object)), None) => return Ok(self.json_line(&object, added)),
            (Some(Original::Cells(cells)), _) => cells,
            (Some(Original::Json(object)), Some(_)) => self.cells_of(&object)?,
            (None, _) => return Err(Error::internal("a row was not kept as it was written")),
        };
        match self.separator {
            Some(separator) => self.table_line(separator, own, added),
            None => Ok(self.json_line(&self.object_of(own).to_string(), added)),
        }
    }

    /// The row's own object is kept as it was written, since parsing would round a long number.
    fn json_line(&self, object: &str, added: impl Iterator<Item = Value>) -> String {
        let added: Map<String, Value> = self.added_columns.iter().cloned().zip(added).collect();
        let added = Value::Object(added).to_string();
        let own = object[1..object.len() - 1].trim().replace('\n', " ");
        let comma = if own.is_empty() { "" } else { "," };
        format!("{{{own}{comma}{}\n", &added[1..])
    }

    /// A number keeps its digits, of which it may have more than a float holds.
    fn cells_of(&self, object: &str) -> Result<Vec<Value>> {
        let fields: HashMap<String, &RawValue> =
            serde_json::from_str(object).map_err(Error::internal)?;
        let cell = |name: &String| match fields.get(name).map(|it| it.get()) {
            Some(text) if text.starts_with('"') => serde_json::from_str(text),
            None | Some("null") => Ok(Value::Null),
            Some(text) => Ok(text.into()),
        };
        let cells = self.input_columns.iter().map(cell);
        cells.collect::<Result<_, _>>().map_err(Error::internal)
    }

    /// A table may repeat a name, which an object cannot.
    fn object_of(&self, cells: Vec<Value>) -> Value {
        let mut object = Map::new();
        for (name, cell) in self.input_columns.iter().zip(cells) {
            let mut name = name.clone();
            while object.contains_key(&name) {
                name.push('_');
            }
            object.insert(
                name,
                if cell == UNCALCULATED {
                    Value::Null
                } else {
                    cell
                },
            );
        }
        object.into()
    }

    /// The cells of a table are kept as they were. Any other text is kept from becoming a formula.
    fn table_line(
        &self,
        separator: char,
        own: Vec<Value>,
        added: impl Iterator<Item = Value>,
    ) -> Result<String> {
        let terminator = match self.input.has_carriage_returns {
            true => csv::Terminator::CRLF,
            false => csv::Terminator::Any(b'\n'),
        };
        let mut writer = csv::WriterBuilder::new()
            .delimiter(separator as u8)
            .terminator(terminator)
            .from_writer(Vec::new());
        let was_table = self.input.separator.is_some();
        let own = own.into_iter().map(|cell| (cell, was_table));
        for (cell, is_kept) in own.chain(added.map(|cell| (cell, false))) {
            let text = match cell {
                Value::String(text) if is_kept => text,
                Value::String(text) if text == UNCALCULATED => String::new(),
                Value::String(text) => as_plain_text(&text).into(),
                Value::Null => String::new(),
                // Never with an exponent, which would look odd among amounts of money.
                Value::Number(number) if number.is_f64() => {
                    number.as_f64().unwrap_or_default().to_string()
                }
                other => other.to_string(),
            };
            writer.write_field(text).map_err(Error::internal)?;
        }
        writer.write_record(None::<&str>).map_err(Error::internal)?;
        let bytes = writer.into_inner().map_err(Error::internal)?;
        String::from_utf8(bytes).map_err(Error::internal)
    }
}

impl Writer {
    pub fn write(&mut self, row: Row, answer: &Columns) -> Result<()> {
        let line = self.output.line(row, answer)?;
        self.write_line(&line)
    }

    fn write_line(&mut self, line: &str) -> Result<()> {
        self.hash.update(line);
        let written = self.file.write_all(line.as_bytes());
        written.map_err(|cause| refused(&self.output.path, unwritable(cause)))
    }

    /// Replaces the file. If someone has changed it since it was written, as in a review, it is
    /// first copied, and the copy's path is returned.
    pub async fn commit(self, progress: &Progress) -> Result<Option<PathBuf>> {
        let path = &self.output.path;
        let failed = |cause| refused(path, unwritable(cause));
        let mut backup = None;
        if path.metadata().is_ok_and(|it| it.len() > 0)
            && !progress
                .has_hash(&File::open(path).and_then(sha256).map_err(failed)?)
                .await?
        {
            let mut copies = (1..).map(|number| path.with_added_extension(format!("{number}.bak")));
            backup = copies.find(|copy| !copy.exists());
        }
        if let Some(copy) = &backup {
            std::fs::copy(path, copy).map_err(failed)?;
        }
        progress.add_hash(&self.hash.finalize()).await?;
        self.file.commit().map_err(failed)?;
        Ok(backup)
    }
}

fn fields(answer: &Columns) -> Map<String, Value> {
    match json!(answer) {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

fn unused_name(mut name: String, taken: &[String]) -> String {
    while taken.contains(&name) {
        name.insert_str(0, PREFIX);
    }
    name
}

/// Puts an apostrophe before what a spreadsheet would run. A negative number is only a number.
fn as_plain_text(text: &str) -> Cow<'_, str> {
    let is_number = text.starts_with('-') && text.parse().is_ok_and(f64::is_finite);
    let is_formula =
        text.trim_start().starts_with(FORMULA_STARTS) || text.starts_with(['\t', '\r']);
    match is_formula && !is_number {
        true => format!("'{text}").into(),
        false => text.into(),
    }
}

fn refused(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("--output {}: {cause}", path.display()))
}
