//! A row as a question: what strategies may see, and apart from it, what grades their replies.

use serde_json::{Map, Value, json};
use unicode_normalization::UnicodeNormalization;

use super::Options;
use super::file::{self, Column, Row, folded};
use super::record::{self, Sample};
use crate::answer::{Expected, Kind};
use crate::run::{Error, Result, excerpt};

const MAX_FAULTS_SHOWN: usize = 10;
const SPREADSHEET_ERRORS: [&str; 11] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#VALEUR!", "#REF!", "#NAME?", "#NOM?", "#NUM!", "#NOMBRE!",
    "NaN", "nan",
];

pub struct Question {
    /// Its place among the file's questions, from 1.
    pub number: usize,
    pub line: usize,
    pub id: Option<String>,
    pub text: String,
    /// As the file or the command line gives it. One inferred from the gold answer would tell strategies about it.
    pub kind: Kind,
    /// The verifiers that strategies get.
    pub shown: Vec<Value>,
    pub key: Key,
    /// By launch index; None where a call failed.
    pub samples: Vec<Option<Sample>>,
}

/// A reply is right when it gives `expected`, if there is one, and passes all the verifiers of both lists.
pub struct Key {
    pub gold: Option<String>,
    pub expected: Option<Expected>,
    pub verifiers: Vec<Value>,
    pub hidden_verifiers: Vec<Value>,
}

impl Key {
    pub fn all_verifiers(&self) -> Vec<&Value> {
        self.verifiers
            .iter()
            .chain(&self.hidden_verifiers)
            .collect()
    }
}

pub fn kind_named(name: &str) -> Result<Kind, String> {
    Ok(match &*folded(name) {
        "auto" => Kind::Auto,
        "number" | "numeric" | "integer" | "nombre" => Kind::Number,
        "math" | "maths" => Kind::Math,
        "choice" | "multiplechoice" | "mcq" | "choix" | "qcm" => Kind::Choice,
        "text" | "string" | "texte" => Kind::Text,
        "json" => Kind::Json,
        _ => {
            return Err(format!(
                "the kind {:?} is not auto, number, math, choice, text or json",
                excerpt(name, 40)
            ));
        }
    })
}

/// The questions to ask, and notes on how the file was read.
pub fn load(options: &Options) -> Result<(Vec<Question>, Vec<String>)> {
    let rows = record::merged(file::read(&options.file)?)?;
    let mut notes: Vec<String> = rows.first().map(notes_on_columns).unwrap_or_default();
    let (mut questions, mut faults) = (Vec::new(), Vec::new());
    for (row, number) in rows
        .into_iter()
        .take(options.limit.map_or(usize::MAX, usize::from))
        .zip(1..)
    {
        let line = row.line;
        match Question::new(row, number, options) {
            Ok(question) => questions.push(question),
            Err(cause) => faults.push(format!("line {line}: {cause}")),
        }
    }
    if !faults.is_empty() {
        let more = faults.len().saturating_sub(MAX_FAULTS_SHOWN);
        faults.truncate(MAX_FAULTS_SHOWN);
        faults.extend((more > 0).then(|| format!("and {more} more rows")));
        return Err(Error::invalid(faults.join("\n  ")));
    }
    notes.extend(note_on_strays(&questions));
    let read = questions.len();
    questions.retain(|question| !options.is_replay || !question.samples.is_empty());
    match (read, read - questions.len()) {
        (0, _) => return Err(Error::invalid("holds no questions")),
        (_, 0) => {}
        _ if questions.is_empty() => {
            return Err(Error::invalid(
                "holds no samples yet: draw some with --record",
            ));
        }
        (_, empty) => notes.push(format!(
            "{empty} of {read} questions have no samples yet and are left out."
        )),
    }
    Ok((questions, notes))
}

/// Says which column was taken where several could have been, and what the model will not be sent.
fn notes_on_columns(row: &Row) -> Vec<String> {
    let keys: Vec<&String> = row.cells.keys().collect();
    let mut names: Vec<String> = keys.iter().map(|name| folded(name)).collect();
    let mut take = |column: Column| {
        let index = column.among(&names).ok()??;
        names[index].clear();
        Some(excerpt(keys[index], 40))
    };
    let mut notes = Vec::new();
    for (column, role) in [
        (Column::Question, "question"),
        (Column::Gold, "gold answer"),
    ] {
        if let (Some(taken), Some(left)) = (take(column), take(column)) {
            notes.push(format!(
                "The {role} is read from `{taken}`; `{left}` is not used."
            ));
        }
    }
    notes.extend(
        take(Column::Context)
            .map(|name| format!("`{name}` is not sent to the model; only the question is.")),
    );
    notes
}

struct Cells {
    names: Vec<String>,
    cells: Map<String, Value>,
}

impl Cells {
    fn take(&mut self, column: Column) -> Result<Option<Value>, String> {
        let cell = column
            .among(&self.names)?
            .and_then(|index| self.cells.values_mut().nth(index))
            .map(Value::take);
        Ok(cell.filter(|cell| {
            !cell.is_null() && cell.as_str().is_none_or(|text| !text.trim().is_empty())
        }))
    }

    fn text(&mut self, column: Column) -> Result<Option<String>, String> {
        let Some(cell) = self.take(column)? else {
            return Ok(None);
        };
        match cell {
            Value::String(text) => Ok(Some(text.trim().into())),
            Value::Number(_) | Value::Bool(_) => Ok(Some(cell.to_string())),
            _ => Err(format!(
                "{} is a list or an object, where text is needed",
                excerpt(&cell.to_string(), 40)
            )),
        }
    }

    /// A table holds a list as JSON text.
    fn list(&mut self, column: Column, name: &str) -> Result<Option<Vec<Value>>, String> {
        let cell = match self.take(column)? {
            Some(Value::String(text)) => {
                serde_json::from_str(&text).map_err(|e| format!("{name}: not JSON ({e})"))?
            }
            Some(cell) => cell,
            None => return Ok(None),
        };
        Ok(Some(if let Value::Array(items) = cell {
            items
        } else {
            vec![cell]
        }))
    }

    /// HumanEval's form: a function `check`, to be called on the reply's function.
    fn tests(&self) -> Option<Value> {
        let (test, function) = (
            self.cells.get("test")?.as_str()?,
            self.cells.get("entry_point")?.as_str()?,
        );
        Some(json!({"type": "tests", "code": format!("{test}\ncheck({function})\n")}))
    }
}

impl Question {
    fn new(Row { line, cells }: Row, number: usize, options: &Options) -> Result<Self, String> {
        let mut row = Cells {
            names: cells.keys().map(|name| folded(name)).collect(),
            cells,
        };
        let text = row
            .text(Column::Question)?
            .ok_or("no question: give `question`")?;
        let kind = row
            .text(Column::Kind)?
            .map_or(Ok(options.kind), |name| kind_named(&name))?;
        let mut verifiers = row
            .list(Column::Verifiers, "verifiers")?
            .unwrap_or_default();
        verifiers.extend(row.tests());
        let hidden_verifiers = row
            .list(Column::HiddenVerifiers, "hidden_verifiers")?
            .unwrap_or_default();
        let gold = row
            .take(Column::Gold)?
            .map(|cell| gold(cell, kind))
            .transpose()?;

        let mut key = Key {
            gold,
            expected: None,
            verifiers,
            hidden_verifiers,
        };
        // Beside these, a gold answer is one solution among many.
        let is_open = key
            .all_verifiers()
            .iter()
            .any(|spec| spec["type"] == "tests" || spec["type"] == "expression");
        match &key.gold {
            None if key.all_verifiers().is_empty() => {
                return Err("no gold answer: give `gold`, or `verifiers`".into());
            }
            Some(gold) if !is_open => {
                let expected = Expected::new(gold, kind)
                    .map_err(|cause| format!("{:?}: {cause}", excerpt(gold, 40)));
                key.expected = Some(expected?);
            }
            _ => {}
        }
        let is_shown = |spec: &&Value| spec["type"] != "answer" && !options.hides_verifiers;
        let shown = key.verifiers.iter().filter(is_shown).cloned().collect();

        let mut samples = Vec::new();
        if options.is_replay {
            let texts = row
                .list(Column::Samples, "samples")?
                .ok_or("no `samples` to replay: draw some with --record")?;
            samples = record::samples(texts, row.cells.get(record::DETAILS))?;
            samples.retain(Option::is_some);
        }
        Ok(Self {
            number,
            line,
            id: row.text(Column::Id).unwrap_or_default(),
            text,
            kind,
            shown,
            key,
            samples,
        })
    }
}

fn gold(cell: Value, kind: Kind) -> Result<String, String> {
    match cell {
        Value::String(text) if SPREADSHEET_ERRORS.contains(&text.trim()) => {
            Err(format!("the gold answer is {}, left by a failed formula or export: correct it", text.trim()))
        }
        // GSM8K gives a worked solution, then `#### 18`.
        Value::String(text) => Ok(narrowed(text.rsplit("####").next().unwrap_or_default().trim())),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) if float.abs() >= 2f64.powi(53) => Err("put quotes around a gold answer this large".into()),
            Some(float) => Ok(float.to_string()),
            None => Ok(number.to_string()),
        },
        Value::Array(mut only) if only.len() == 1 && kind != Kind::Json => gold(only.remove(0), kind),
        Value::Array(_) if kind != Kind::Json => {
            Err("the gold answer is a list: give one answer, or set `kind` to json if the list is the answer".into())
        }
        other => Ok(other.to_string()),
    }
}

/// Digits, letters and signs from an East Asian keyboard, in ASCII when the whole answer was typed so.
fn narrowed(text: &str) -> String {
    let is_wide = |letter: char| ('！'..='～').contains(&letter);
    if text
        .chars()
        .all(|letter| is_wide(letter) || letter.is_ascii())
    {
        text.nfkc().collect()
    } else {
        text.into()
    }
}

/// A stray `n/a` or `about 50` among numbers would be missed by every strategy.
fn note_on_strays(questions: &[Question]) -> Option<String> {
    let compared = questions
        .iter()
        .filter(|question| question.kind == Kind::Auto && question.key.expected.is_some());
    let golds = || {
        compared
            .clone()
            .filter_map(|question| Some((question.line, question.key.gold.as_deref()?)))
    };
    let numbers = golds()
        .filter(|(_, gold)| gold.replace(',', "").parse().is_ok_and(f64::is_finite))
        .count();
    let mut strays = golds().filter(|(_, gold)| gold.starts_with(char::is_alphabetic));
    let (line, gold) = strays
        .next()
        .filter(|_| 4 * numbers >= 3 * golds().count())?;
    let (gold, count) = (excerpt(gold, 40), 1 + strays.count());
    Some(format!(
        "The gold answers are mostly numbers, but words begin {count} of them, as {gold:?} at line {line}."
    ))
}
