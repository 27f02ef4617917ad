//! Reads one row as a question.

use serde_json::{Value, json};

use super::cells::Cells;
use super::error::{RowError, shorten};
use super::gold::parse_gold;
use crate::answer::{Expected, Kind};
use crate::eval::file::{Column, Row, normalise_name};
use crate::eval::options::Options;
use crate::eval::question::{AnswerKey, Question};
use crate::eval::sample::{DETAILS_FIELD, Sample, parse_samples};

pub fn parse_question(row: Row, number: usize, options: &Options) -> Result<Question, RowError> {
    let mut cells = Cells::new(row.cells);
    let text = cells
        .take_text(Column::Question)?
        .ok_or(RowError::NoQuestion)?;
    let kind = match cells.take_text(Column::Kind)? {
        Some(name) => parse_kind(&name)?,
        None => options.default_kind,
    };
    let answer_key = take_answer_key(&mut cells, kind)?;

    let mut shown_verifiers = Vec::new();
    if !options.hides_verifiers {
        shown_verifiers = answer_key.verifiers.clone();
        // An `answer` verifier holds the gold answer, so no strategy may have it.
        shown_verifiers.retain(|verifier| verifier["type"] != "answer");
    }
    let samples = if options.is_replay {
        take_samples(&mut cells)?
    } else {
        Vec::new()
    };
    Ok(Question {
        number,
        line: row.line,
        // An id only labels the report, so a bad one is no reason to refuse the row.
        id: cells.take_text(Column::Id).unwrap_or_default(),
        text,
        kind,
        shown_verifiers,
        answer_key,
        samples,
    })
}

/// Reads a kind of answer by any of its usual names, in English or French.
pub fn parse_kind(name: &str) -> Result<Kind, RowError> {
    match normalise_name(name).as_str() {
        "auto" => Ok(Kind::Auto),
        "number" | "numeric" | "integer" | "nombre" => Ok(Kind::Number),
        "math" | "maths" => Ok(Kind::Math),
        "choice" | "multiplechoice" | "mcq" | "choix" | "qcm" => Ok(Kind::Choice),
        "text" | "string" | "texte" => Ok(Kind::Text),
        "json" => Ok(Kind::Json),
        _ => Err(RowError::UnknownKind(shorten(name))),
    }
}

fn take_answer_key(cells: &mut Cells, kind: Kind) -> Result<AnswerKey, RowError> {
    let mut verifiers = cells
        .take_list(Column::Verifiers, "verifiers")?
        .unwrap_or_default();
    if let Some(verifier) = human_eval_verifier(cells) {
        verifiers.push(verifier);
    }
    let hidden_verifiers = cells
        .take_list(Column::HiddenVerifiers, "hidden_verifiers")?
        .unwrap_or_default();
    let mut key = AnswerKey {
        gold: None,
        expected: None,
        verifiers,
        hidden_verifiers,
    };

    if let Some(cell) = cells.take(Column::Gold)? {
        let gold = parse_gold(cell, kind)?;
        if !key.all_verifiers().into_iter().any(accepts_many_solutions) {
            let expected =
                Expected::new(&gold, kind).map_err(|cause| RowError::UnreadableGold {
                    gold: shorten(&gold),
                    cause: cause.into(),
                })?;
            key.expected = Some(expected);
        }
        key.gold = Some(gold);
    } else if key.all_verifiers().is_empty() {
        return Err(RowError::NoGold);
    }
    Ok(key)
}

/// Beside such a verifier, the gold answer is only an example, and replies need not match it.
fn accepts_many_solutions(verifier: &Value) -> bool {
    verifier["type"] == "tests" || verifier["type"] == "expression"
}

/// HumanEval's rows define a function `check`, which is to be called on the reply's function.
fn human_eval_verifier(cells: &Cells) -> Option<Value> {
    let test = cells.get("test")?.as_str()?;
    let function = cells.get("entry_point")?.as_str()?;
    Some(json!({"type": "tests", "code": format!("{test}\ncheck({function})\n")}))
}

/// A replay cannot fill the gaps that failed calls left, so it closes them up.
fn take_samples(cells: &mut Cells) -> Result<Vec<Option<Sample>>, RowError> {
    let texts = cells
        .take_list(Column::Samples, "samples")?
        .ok_or(RowError::NoSamples)?;
    let mut samples = parse_samples(texts, cells.get(DETAILS_FIELD))?;
    samples.retain(Option::is_some);
    Ok(samples)
}
