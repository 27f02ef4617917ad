//! The lines that are appended to a record while an evaluation runs, one for each new sample.
//!
//! Appending means that a killed process loses no sample that had arrived. Whoever reads the file
//! next folds these lines into the rows of their questions.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::file::{self, Layout, Row, invalid_line, non_null_fields};
use super::sample::{DETAILS_FIELD, Sample, TEXTS_FIELD, drawn_by};
use crate::run::{Error, Result};

#[derive(Serialize, Deserialize)]
struct JournalEntry {
    /// The index of its question's row in the record. This field must stay first, because the JSON
    /// reader knows a half-written entry by it.
    sample_of: usize,
    /// Its place among the samples of its model.
    index: u16,
    text: String,
    details: Map<String, Value>,
}

/// Returns the line that records `sample` as its model's one at `index` in the row at `row_index`.
pub fn entry_line(row_index: usize, index: usize, sample: &Sample) -> Result<String> {
    let entry = JournalEntry {
        sample_of: row_index,
        index: index.try_into().map_err(Error::internal)?,
        text: sample.text.clone(),
        details: non_null_fields(&sample.details),
    };
    Ok(format!("{}\n", json!(entry)))
}

/// Reads a question file or a record, with each appended sample moved into its row.
pub fn read_merged_rows(path: &Path, layout: &Layout) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for row in file::read(path, layout)? {
        if row.cells.contains_key("sample_of") {
            merge_entry(&mut rows, &row.cells).ok_or_else(|| {
                invalid_line(row.line, "this recorded sample is damaged: remove it")
            })?;
        } else {
            rows.push(row);
        }
    }
    Ok(rows)
}

/// Returns None if the entry is malformed or fits no row.
fn merge_entry(rows: &mut [Row], fields: &Map<String, Value>) -> Option<()> {
    let entry = JournalEntry::deserialize(fields).ok()?;
    let row = rows.get_mut(entry.sample_of)?;
    let model = entry.details.get("model").and_then(Value::as_str);
    let index = slot_of(row, model, entry.index.into())?;
    *list_item(row, TEXTS_FIELD, index)? = entry.text.into();
    *list_item(row, DETAILS_FIELD, index)? = entry.details.into();
    Some(())
}

/// Where the row keeps the model's sample number `index`. Samples arrive in any order, so gaps that
/// name the model are added for the earlier ones.
fn slot_of(row: &mut Row, model: Option<&str>, index: usize) -> Option<usize> {
    let default = drawn_by(&row.cells);
    let texts = row.cells.get(TEXTS_FIELD).and_then(Value::as_array);
    let details = row.cells.get(DETAILS_FIELD).unwrap_or(&Value::Null);
    let length = texts.map_or(0, Vec::len);
    let own: Vec<usize> = (0..length)
        .filter(|slot| details[slot]["model"].as_str().or(default) == model.or(default))
        .collect();
    if let Some(slot) = own.get(index) {
        return Some(*slot);
    }
    let slot = length + index - own.len();
    for gap in length..slot {
        *list_item(row, DETAILS_FIELD, gap)? = non_null_fields(json!({"model": model})).into();
    }
    Some(slot)
}

/// Pads the list with nulls as far as `index`.
fn list_item<'a>(row: &'a mut Row, field: &str, index: usize) -> Option<&'a mut Value> {
    let list = row.cells.entry(field).or_insert(json!([])).as_array_mut()?;
    if list.len() <= index {
        list.resize(index + 1, Value::Null);
    }
    list.get_mut(index)
}
