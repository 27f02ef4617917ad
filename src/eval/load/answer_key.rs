//! Reads what grades a row's replies: its gold answer and its verifiers.

use serde_json::{Value, json};

use super::cells::{Cell, Cells};
use super::choices::{Choices, letter};
use super::error::{RowError, shorten};
use super::gold::{accepted_answers, result_of_solution};
use super::rule::{Rule, parse_rule};
use crate::answer::Kind;
use crate::ballot::{BallotReader, Gold};
use crate::eval::file::{Column, cell_text};
use crate::eval::question::{AnswerKey, OPTION_FIELD, RULE_FIELD};

/// A key with the row's verifiers, and no gold answer yet. `question` is the row's own question cell.
pub fn take_verifiers(cells: &mut Cells, question: Option<&str>) -> Result<AnswerKey, RowError> {
    let mut verifiers = cells.take_list(Column::Verifiers)?.unwrap_or_default();
    verifiers.extend(take_human_eval_verifier(cells, question));
    Ok(AnswerKey {
        verifiers,
        hidden_verifiers: cells
            .take_list(Column::HiddenVerifiers)?
            .unwrap_or_default(),
        ..AnswerKey::default()
    })
}

/// HumanEval's rows define a function `check`, which is to be called on the reply's function. Their
/// question is the start of the program.
fn take_human_eval_verifier(cells: &mut Cells, question: Option<&str>) -> Option<Value> {
    let function = cells.take_exact("entry_point")?.as_str()?;
    let test = cells.take_exact("test")?.as_str()?;
    let code = format!("{}\ncheck({function})\n", test.trim());
    let mut verifier = json!({"type": "tests", "code": code});
    if let Some(starter) = question.filter(|text| text.contains(&format!("def {function}"))) {
        verifier["starter"] = starter.into();
    }
    Some(verifier)
}

/// A record holds a gold answer as it was understood, so nothing is interpreted again.
pub fn read_recorded_gold(key: &mut AnswerKey, gold: Option<&Cell>, cells: &mut Cells) {
    let text_of = |value: &Value| cell_text(value).into_owned();
    key.option_text = cells.take_exact(OPTION_FIELD).map(text_of);
    key.rule = cells.take_exact(RULE_FIELD).map(text_of);
    key.gold = match gold.map(|cell| cell.value) {
        Some(Value::Array(answers)) => answers.iter().map(text_of).collect(),
        answer => answer.map(text_of).into_iter().collect(),
    };
}

/// Reads a gold cell that holds an answer, several of them, a rule or a worked solution.
pub fn read_gold(
    key: &mut AnswerKey,
    cell: &Cell,
    kind: Kind,
    is_any_right: bool,
) -> Result<(), RowError> {
    let text = cell_text(cell.value);
    if key.accepts_many_solutions() {
        key.gold = vec![text.into()];
        return Ok(());
    }
    match parse_rule(&text)? {
        Some(Rule::Equals(answer)) => key.gold = vec![answer.into()],
        Some(Rule::Verifiers(verifiers)) => {
            // A rule gives the answer away, so no strategy may have it.
            key.hidden_verifiers.extend(verifiers);
            key.rule = Some(text.to_string());
        }
        None => {
            for answer in accepted_answers(cell, kind, is_any_right)? {
                let result = result_of_solution(&answer, &cell.normalised_name, kind);
                key.gold.push(result.unwrap_or(answer));
            }
        }
    }
    if kind == Kind::Auto {
        key.gold.extend(as_yes_or_no(&text));
    }
    Ok(())
}

/// Files store the answer to a closed question as a boolean, and models answer it with a yes or no.
fn as_yes_or_no(gold: &str) -> Option<String> {
    match gold.to_lowercase().as_str() {
        "true" | "vrai" => Some("yes".into()),
        "false" | "faux" => Some("no".into()),
        _ => None,
    }
}

/// Expects the letters of the options at `positions`, or their words where they go by no letter.
pub fn expect_options(
    key: &mut AnswerKey,
    choices: &Choices,
    positions: &[usize],
    has_letters: bool,
    is_any_right: bool,
) {
    let name_of = |position: &usize| match has_letters {
        true => letter(*position).to_string(),
        false => choices.options[*position].text.clone(),
    };
    let names: Vec<String> = positions.iter().map(name_of).collect();
    key.gold = if is_any_right {
        names
    } else {
        vec![names.join(", ")]
    };
    if let [only] = positions
        && has_letters
    {
        key.option_text = Some(choices.options[*only].text.clone());
    }
}

/// Parses the gold answers.
pub fn finish(mut key: AnswerKey, reader: &BallotReader) -> Result<AnswerKey, RowError> {
    if key.accepts_many_solutions() {
        return Ok(key);
    }
    for gold in &key.gold {
        let expected = Gold::new(gold, reader).map_err(|cause| RowError::UnreadableGold {
            gold: shorten(gold),
            cause: cause.to_string(),
        })?;
        key.expected.push(expected);
    }
    Ok(key)
}
