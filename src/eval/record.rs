//! Samples on disk. A record is a question file with `samples` in each row.
//!
//! While a run lasts, each new sample is one appended line, so a killed process loses none that arrived. Those lines
//! are folded into their rows when the file is read, and the file is only ever replaced whole.

use std::collections::{HashMap, VecDeque};
use std::fs::{File, OpenOptions};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::file::{self, Row};
use super::question::Question;
use crate::llm::Completion;
use crate::run::{Error, Result, Spend};

pub const DETAILS: &str = "sample_details";
const DRAWN_WITH: &str = "drawn_with";

/// How samples are drawn. Samples drawn in different ways are never mixed.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Drawing {
    pub model: Option<String>,
    pub system: Option<String>,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u64>,
    pub seed: Option<i64>,
}

impl Drawing {
    /// Those that are set, as a strategy's arguments.
    pub fn arguments(&self) -> Map<String, Value> {
        set_fields(self)
    }
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub text: String,
    pub details: Details,
}

/// Samples from elsewhere come with none of these.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Details {
    prompt_tokens: Option<u64>,
    cached_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    cost_usd: Option<f64>,
    pub elapsed_ms: Option<u64>,
    cut_off: Option<bool>,
}

impl Sample {
    pub fn new(reply: &Completion, elapsed_ms: u64) -> Self {
        let counted = reply.spend.filter(|spend| !spend.estimated);
        let details = Details {
            prompt_tokens: counted.map(|spend| spend.prompt_tokens),
            cached_tokens: counted
                .map(|spend| spend.cached_tokens)
                .filter(|cached| *cached > 0),
            completion_tokens: counted.map(|spend| spend.completion_tokens),
            cost_usd: counted.and_then(|spend| spend.cost_usd),
            elapsed_ms: Some(elapsed_ms),
            cut_off: reply.cut_off.then_some(true),
        };
        Self {
            text: reply.text.clone(),
            details,
        }
    }

    /// The reply again, with its bill. Without token counts, the meter estimates them.
    pub fn completion(&self) -> Completion {
        let Details {
            prompt_tokens,
            cached_tokens,
            completion_tokens,
            cost_usd,
            cut_off,
            ..
        } = self.details;
        let spend =
            prompt_tokens
                .zip(completion_tokens)
                .map(|(prompt_tokens, completion_tokens)| {
                    let cached_tokens = cached_tokens.unwrap_or(0);
                    Spend {
                        prompt_tokens,
                        cached_tokens,
                        completion_tokens,
                        cost_usd,
                        estimated: false,
                    }
                });
        Completion {
            text: self.text.clone(),
            cut_off: cut_off == Some(true),
            spend,
            ..Completion::default()
        }
    }
}

fn set_fields(value: impl Serialize) -> Map<String, Value> {
    let Value::Object(mut fields) = json!(value) else {
        return Map::new();
    };
    fields.retain(|_, field| !field.is_null());
    fields
}

/// A row's samples, from its texts and the list of details beside them.
pub fn samples(texts: Vec<Value>, details: Option<&Value>) -> Result<Vec<Option<Sample>>, String> {
    let sample = |(index, text): (usize, Value)| {
        let text = match text {
            Value::Null => return Ok(None),
            Value::String(text) => text,
            Value::Number(number) => number.to_string(),
            _ => {
                return Err(format!(
                    "samples[{index}] is not text: each sample is one reply, as a string"
                ));
            }
        };
        let details = Option::deserialize(details.map_or(&Value::Null, |list| &list[index]));
        let details = details.map_err(|error| format!("{DETAILS}[{index}]: {error}"))?;
        Ok(Some(Sample {
            text,
            details: details.unwrap_or_default(),
        }))
    };
    texts.into_iter().enumerate().map(sample).collect()
}

#[derive(Serialize, Deserialize)]
struct Appended {
    /// The place of its row in the record, from 0.
    sample_of: usize,
    index: u16,
    text: String,
    details: Map<String, Value>,
}

/// The rows, with each appended sample moved into its own.
pub fn merged(lines: Vec<Row>) -> Result<Vec<Row>> {
    let mut rows: Vec<Row> = Vec::new();
    for row in lines {
        if !row.cells.contains_key("sample_of") {
            rows.push(row);
            continue;
        }
        let damaged = || {
            Error::invalid(format!(
                "line {}: this recorded sample is damaged: remove it",
                row.line
            ))
        };
        let sample = Appended::deserialize(&row.cells).map_err(|_| damaged())?;
        let (cells, index) = (
            &mut rows.get_mut(sample.sample_of).ok_or_else(damaged)?.cells,
            sample.index as usize,
        );
        for (name, value) in [
            ("samples", sample.text.into()),
            (DETAILS, sample.details.into()),
        ] {
            let list = cells
                .entry(name)
                .or_insert(json!([]))
                .as_array_mut()
                .ok_or_else(damaged)?;
            list.resize(list.len().max(index + 1), Value::Null);
            list[index] = value;
        }
    }
    Ok(rows)
}

pub struct Record {
    path: PathBuf,
    file: File,
    /// From a question's number to the place of its row.
    places: HashMap<usize, usize>,
}

impl Record {
    /// Hands each question the samples that the file already has for it. Rows of other questions are kept.
    pub fn open(path: &Path, drawing: Drawing, questions: &mut [Question]) -> Result<Self> {
        if path.extension().is_some_and(|ending| {
            ["gz", "csv", "tsv"]
                .iter()
                .any(|no| ending.eq_ignore_ascii_case(no))
        }) {
            return Err(Error::invalid(
                "a record is plain JSONL: give it a name that ends in .jsonl",
            ));
        }
        let drawn_with = Value::Object(drawing.arguments());
        let mut rows = if path.exists() {
            merged(file::read(path)?)?
        } else {
            Vec::new()
        };
        // A question that is asked twice has two rows, each with samples of its own.
        let mut by_text: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (place, row) in rows.iter().enumerate() {
            let has_samples = row
                .cells
                .get("samples")
                .is_some_and(|samples| samples.get(0).is_some());
            match (
                row.cells.get("question").and_then(Value::as_str),
                row.cells.get(DRAWN_WITH),
            ) {
                (Some(_), Some(theirs)) if has_samples && *theirs != drawn_with => {
                    return Err(Error::invalid(format!(
                        "its samples were drawn with {theirs}, not {drawn_with}: use those settings or another file"
                    )));
                }
                (Some(text), Some(_)) => by_text.entry(text.into()).or_default().push_back(place),
                _ => {
                    return Err(Error::invalid(
                        "exists and was not written by --record: name another file",
                    ));
                }
            }
        }
        let mut places = HashMap::new();
        for question in questions {
            let place = by_text
                .get_mut(&question.text)
                .and_then(VecDeque::pop_front)
                .unwrap_or_else(|| {
                    rows.push(Row {
                        line: rows.len() + 1,
                        cells: Map::new(),
                    });
                    rows.len() - 1
                });
            let Row { line, cells } = &mut rows[place];
            let texts = cells
                .get("samples")
                .and_then(Value::as_array)
                .cloned()
                .unwrap_or_default();
            question.samples = samples(texts.clone(), cells.get(DETAILS))
                .map_err(|cause| Error::invalid(format!("line {line}: {cause}")))?;
            let unless_empty = |list: &[Value]| (!list.is_empty()).then(|| json!(list));
            *cells = set_fields(json!({
                "id": question.id, "question": question.text, "gold": question.key.gold, "kind": question.kind,
                "verifiers": unless_empty(&question.key.verifiers),
                "hidden_verifiers": unless_empty(&question.key.hidden_verifiers),
                DRAWN_WITH: drawn_with, "samples": texts, DETAILS: cells.get(DETAILS),
            }));
            places.insert(question.number, place);
        }
        let file = replace(path, &rows).and_then(|()| OpenOptions::new().append(true).open(path));
        Ok(Self {
            path: path.into(),
            file: file.map_err(unwritable)?,
            places,
        })
    }

    pub fn append(&mut self, question: usize, index: usize, sample: &Sample) -> Result<()> {
        let line = Appended {
            sample_of: self.places[&question],
            index: index.try_into().map_err(Error::internal)?,
            text: sample.text.clone(),
            details: set_fields(sample.details),
        };
        let written = self.file.write_all(format!("{}\n", json!(line)).as_bytes());
        written.map_err(|error| unwritable(error).at(self.path.display()))
    }

    /// Leaves one line to a question.
    pub fn close(self) -> Result<()> {
        drop(self.file);
        let tidy = || replace(&self.path, &merged(file::read(&self.path)?)?).map_err(unwritable);
        tidy().map_err(|error| error.at(self.path.display()))
    }
}

fn replace(path: &Path, rows: &[Row]) -> std::io::Result<()> {
    // Made in place first, so that it has the usual permissions to pass on, and so that a link is followed.
    let permissions = OpenOptions::new()
        .append(true)
        .create(true)
        .open(path)?
        .metadata()?
        .permissions();
    let path = path.canonicalize()?;
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    let mut writer = BufWriter::new(draft.as_file());
    for row in rows {
        serde_json::to_writer(&mut writer, &row.cells)?;
        writer.write_all(b"\n")?;
    }
    writer.into_inner()?.sync_all()?;
    draft.as_file().set_permissions(permissions)?;
    Ok(draft.persist(path).map(drop)?)
}

fn unwritable(error: std::io::Error) -> Error {
    Error::invalid(format!("cannot be written: {error}"))
}
