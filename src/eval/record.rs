//! Saves samples for replay. A record is a question file with `samples` in each row.
//!
//! New samples are appended as journal entries. Apart from that, the file is only ever replaced
//! whole, so it is never left half written.

use std::collections::{HashMap, VecDeque};
use std::fs::{File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::{Map, Value, json};

use super::cache::{DefaultModel, SampleKey, SampleStore};
use super::file::{Layout, Row, invalid_line, non_null_fields};
use super::journal;
use super::options::{Options, SamplingOptions};
use super::question::{OPTION_FIELD, Question, RULE_FIELD};
use super::reading::{READ_WITH_FIELD, ReadingOptions};
use super::sample::{
    DETAILS_FIELD, DRAWN_WITH_FIELD, Sample, TEXTS_FIELD, drawn_by, parse_samples,
};
use crate::replacement::Replacement;
use crate::run::{Error, Result};
use crate::sync::lock;

pub struct Record {
    path: PathBuf,
    file: Mutex<File>,
    _lock: Lock,
    default_model: DefaultModel,
    /// The index of each question's row, by the question's number.
    row_indexes: HashMap<usize, usize>,
}

impl Record {
    /// Opens or creates the record, and gives each question the samples that it already has there.
    /// The rows of other questions are kept.
    pub fn open(
        path: &Path,
        options: &Options,
        default_model: &DefaultModel,
        questions: &mut [Question],
    ) -> Result<Arc<Self>> {
        check_extension(path)?;
        let lock = Lock::take(path)?;
        let reading = &options.reading;
        let sampling = SamplingOptions {
            model: default_model.recorded_as.clone(),
            ..options.sampling.clone()
        };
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
                rows.push(Row::new(row_index + 1, Map::new()));
            }
            let row = &mut rows[row_index];
            question.samples = parse_samples(sample_texts(row).to_vec(), &row.cells)
                .map_err(|cause| invalid_line(row.line, cause))?;
            row.cells = updated_cells(row, question, &drawn_with, reading);
            row_indexes.insert(question.number, row_index);
        }

        replace_file(path, &rows).map_err(unwritable)?;
        let file = OpenOptions::new()
            .append(true)
            .open(path)
            .map_err(unwritable)?;
        Ok(Arc::new(Self {
            path: path.into(),
            file: Mutex::new(file),
            _lock: lock,
            default_model: default_model.clone(),
            row_indexes,
        }))
    }

    /// Where the new samples of this question go.
    pub fn row(self: &Arc<Self>, question: &Question) -> Box<dyn SampleStore> {
        Box::new(RecordRow {
            record: self.clone(),
            index: self.row_indexes[&question.number],
        })
    }

    /// Folds the appended samples into their rows, which leaves one line for each question.
    pub fn close(&self) -> Result<()> {
        compact(&self.path).map_err(|error| error.at(self.path.display()))
    }
}

/// Keeps a second command from replacing the record while this one appends to it. It is on a file of
/// its own, since the record's is replaced.
struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    fn take(record: &Path) -> Result<Self> {
        let path = record.with_added_extension("lock");
        let file = File::create(&path).map_err(unwritable)?;
        // A file system that has no locks is no reason to refuse.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::invalid(
                "another command is recording to it: let that end, or name another --record",
            ));
        }
        Ok(Self { path, _file: file })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // One that is left behind, as after a kill, does no harm.
        let _ = std::fs::remove_file(&self.path);
    }
}

struct RecordRow {
    record: Arc<Record>,
    index: usize,
}

impl RecordRow {
    /// A record holds only the samples that were drawn as its `drawn_with` says.
    fn append(&self, key: &SampleKey, sample: &Sample) -> Result<()> {
        if !key.sampling_key.is_empty() {
            return Ok(());
        }
        let record = &self.record;
        let mut sample = sample.clone();
        sample.details.model = Some(record.default_model.name_in_record(&key.model).into());
        let line = journal::entry_line(self.index, key.index, &sample)?;
        let written = lock(&record.file).write_all(line.as_bytes());
        written.map_err(|error| unwritable(error).at(record.path.display()))
    }
}

impl SampleStore for RecordRow {
    fn save<'a>(&'a self, key: &'a SampleKey, sample: &'a Sample) -> BoxFuture<'a, Result<()>> {
        Box::pin(std::future::ready(self.append(key, sample)))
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
        if !can_be_mixed(recorded, drawn_with) && !sample_texts(row).is_empty() {
            return Err(Error::invalid(format!(
                "its samples were drawn with {recorded}, not {drawn_with}: use those settings or \
                 another file"
            )));
        }
        indexes.entry(prompt.clone()).or_default().push_back(index);
    }
    Ok(indexes)
}

/// Only `eval` names a model there, which is that of its plain samples.
fn can_be_mixed(recorded: &Value, drawn_with: &Value) -> bool {
    let [mut first, mut second] = [recorded, drawn_with].map(non_null_fields);
    if !first.contains_key("model") || !second.contains_key("model") {
        first.shift_remove("model");
        second.shift_remove("model");
    }
    first == second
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
    let mut drawn_with = drawn_with.clone();
    if let (None, Some(model)) = (drawn_with.get("model"), drawn_by(&row.cells)) {
        drawn_with["model"] = model.into();
    }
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

fn replace_file(path: &Path, rows: &[Row]) -> std::io::Result<()> {
    let mut file = Replacement::begin(path)?;
    for row in rows {
        serde_json::to_writer(&mut file, &row.cells)?;
        file.write_all(b"\n")?;
    }
    file.commit()
}

pub fn unwritable(error: std::io::Error) -> Error {
    Error::invalid(format!("cannot be written: {error}"))
}
