//! Saves samples for replay. A record is a question file with `samples` in each row.
//!
//! New samples are appended as journal entries. Apart from that, the file is only ever replaced
//! whole, so it is never left half written.

use std::collections::{HashMap, VecDeque};
use std::fs::{File, OpenOptions};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::file::{Layout, Row, invalid_line, non_null_fields};
use super::journal;
use super::options::SamplingOptions;
use super::question::{OPTION_FIELD, Question, RULE_FIELD};
use super::reading::{READ_WITH_FIELD, ReadingOptions};
use super::sample::{DETAILS_FIELD, DRAWN_WITH_FIELD, Sample, TEXTS_FIELD, parse_samples};
use crate::run::{Error, Result};

pub struct Record {
    path: PathBuf,
    file: File,
    /// The index of each question's row, by the question's number.
    row_indexes: HashMap<usize, usize>,
}

impl Record {
    /// Opens or creates the record, and gives each question the samples that it already has there.
    /// The rows of other questions are kept.
    pub fn open(
        path: &Path,
        sampling: &SamplingOptions,
        reading: &ReadingOptions,
        questions: &mut [Question],
    ) -> Result<Self> {
        check_extension(path)?;
        let mut drawn_with = Value::Object(sampling.arguments());
        // Labels and their field may be written into the system message, and so change the samples.
        if let Some(labels) = &reading.labels {
            drawn_with["labels"] = json!(labels);
            if let Some(path) = &reading.answer_path {
                drawn_with["answer_path"] = json!(path);
            }
        }
        let mut rows = if path.exists() {
            journal::read_merged_rows(path, &Layout::default())?
        } else {
            Vec::new()
        };
        let mut unclaimed_rows = index_by_question(&rows, &drawn_with)?;

        let mut row_indexes = HashMap::new();
        for question in questions {
            let existing = unclaimed_rows
                .get_mut(&json!(question.prompt))
                .and_then(VecDeque::pop_front);
            let row_index = existing.unwrap_or(rows.len());
            if existing.is_none() {
                rows.push(Row {
                    line: row_index + 1,
                    cells: Map::new(),
                });
            }
            let row = &mut rows[row_index];
            question.samples =
                parse_samples(sample_texts(row).to_vec(), row.cells.get(DETAILS_FIELD))
                    .map_err(|cause| invalid_line(row.line, cause))?;
            row.cells = updated_cells(row, question, &drawn_with, reading);
            row_indexes.insert(question.number, row_index);
        }

        replace_file(path, &rows).map_err(unwritable)?;
        let file = OpenOptions::new()
            .append(true)
            .open(path)
            .map_err(unwritable)?;
        Ok(Self {
            path: path.into(),
            file,
            row_indexes,
        })
    }

    pub fn append(&mut self, question_number: usize, index: usize, sample: &Sample) -> Result<()> {
        let line = journal::entry_line(self.row_indexes[&question_number], index, sample)?;
        self.file
            .write_all(line.as_bytes())
            .map_err(|error| unwritable(error).at(self.path.display()))
    }

    /// Folds the appended samples into their rows, which leaves one line for each question.
    pub fn close(self) -> Result<()> {
        drop(self.file);
        compact(&self.path).map_err(|error| error.at(self.path.display()))
    }
}

fn check_extension(path: &Path) -> Result<()> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if matches!(extension.to_str(), Some("gz" | "csv" | "tsv" | "xlsx")) {
        return Err(Error::invalid(
            "a record is plain JSONL: give it a name that ends in .jsonl",
        ));
    }
    Ok(())
}

/// Lists the rows' indexes by question. A question that is asked twice has two rows, each
/// with samples of its own. Fails if the rows are not a record, or were sampled in another way.
fn index_by_question(rows: &[Row], drawn_with: &Value) -> Result<HashMap<Value, VecDeque<usize>>> {
    let mut indexes: HashMap<Value, VecDeque<usize>> = HashMap::new();
    for (index, row) in rows.iter().enumerate() {
        let prompt = row.cells.get("question");
        let (Some(prompt), Some(recorded)) = (prompt, row.cells.get(DRAWN_WITH_FIELD)) else {
            return Err(Error::invalid(
                "exists and was not written by --record: name another file",
            ));
        };
        if recorded != drawn_with && !sample_texts(row).is_empty() {
            return Err(Error::invalid(format!(
                "its samples were drawn with {recorded}, not {drawn_with}: use those settings or \
                 another file"
            )));
        }
        indexes.entry(prompt.clone()).or_default().push_back(index);
    }
    Ok(indexes)
}

fn sample_texts(row: &Row) -> &[Value] {
    match row.cells.get(TEXTS_FIELD) {
        Some(Value::Array(texts)) => texts,
        _ => &[],
    }
}

/// Keeps the row's samples, and takes all else from the question, which may have been corrected.
fn updated_cells(
    row: &Row,
    question: &Question,
    drawn_with: &Value,
    reading: &ReadingOptions,
) -> Map<String, Value> {
    let key = &question.answer_key;
    let gold = match &key.gold[..] {
        [] => Value::Null,
        [only] => json!(only),
        several => json!(several),
    };
    non_null_fields(json!({
        "id": question.id,
        "question": question.prompt,
        "gold": gold,
        OPTION_FIELD: key.option_text,
        RULE_FIELD: key.rule,
        "kind": question.kind,
        "verifiers": non_empty(&key.verifiers),
        "hidden_verifiers": non_empty(&key.hidden_verifiers),
        DRAWN_WITH_FIELD: drawn_with,
        READ_WITH_FIELD: Some(reading.arguments()).filter(|arguments| !arguments.is_empty()),
        TEXTS_FIELD: sample_texts(row),
        DETAILS_FIELD: row.cells.get(DETAILS_FIELD),
    }))
}

fn non_empty(list: &[Value]) -> Option<&[Value]> {
    (!list.is_empty()).then_some(list)
}

fn compact(path: &Path) -> Result<()> {
    let rows = journal::read_merged_rows(path, &Layout::default())?;
    replace_file(path, &rows).map_err(unwritable)
}

/// Writes a temporary file, and then renames it over the record.
fn replace_file(path: &Path, rows: &[Row]) -> std::io::Result<()> {
    // Creating the record first gives it the usual permissions, which the temporary file copies,
    // and lets a symbolic link be followed.
    let permissions = OpenOptions::new()
        .append(true)
        .create(true)
        .open(path)?
        .metadata()?
        .permissions();
    let path = path.canonicalize()?;
    let temporary = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    let mut writer = BufWriter::new(temporary.as_file());
    for row in rows {
        serde_json::to_writer(&mut writer, &row.cells)?;
        writer.write_all(b"\n")?;
    }
    writer.into_inner()?.sync_all()?;
    temporary.as_file().set_permissions(permissions)?;
    temporary.persist(path)?;
    Ok(())
}

fn unwritable(error: std::io::Error) -> Error {
    Error::invalid(format!("cannot be written: {error}"))
}
