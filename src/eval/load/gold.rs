//! Reads the accepted answers from a gold cell: one answer, a list of them, or a worked solution.

use serde_json::{Number, Value};
use unicode_normalization::UnicodeNormalization;

use super::cells::Cell;
use super::error::{RowError, shorten};
use super::list::{split_items, structured};
use crate::answer::{Kind, Reader};
use crate::eval::file::Column;

/// From this size on, a float may have lost digits of the number that was written.
const FIRST_INEXACT_FLOAT: f64 = (1_u64 << 53) as f64;
/// Words with which a worked solution introduces its result.
const RESULT_CUES: [&str; 5] = [
    "answer is",
    "answer:",
    "réponse est",
    "réponse :",
    "réponse:",
];
/// A gold answer with fewer words is a phrase, whatever numbers it holds.
const MIN_SOLUTION_WORDS: usize = 5;

/// `is_any_right` says that the user declared each item of a list to be a right answer.
pub fn accepted_answers(
    cell: &Cell,
    kind: Kind,
    is_any_right: bool,
) -> Result<Vec<String>, RowError> {
    let name = cell.normalised_name.as_str();
    let lists_answers = is_any_right || name.starts_with("accept") || name.ends_with("acceptees");
    let plurals = [
        "answers",
        "reponses",
        "references",
        "targets",
        "ideal",
        "ideals",
    ];
    let may_list_answers = lists_answers || plurals.iter().any(|plural| name.ends_with(plural));
    // A list of labels, or of tags, is more likely to be wanted whole.
    let is_answer_column = Column::Gold.is_named(name) && !name.contains("label");
    let value = structured(cell.value);
    let items = match listed_items(&value) {
        _ if kind == Kind::Json && !is_any_right => None,
        Some(items) if lists_answers => Some(items),
        // In a table, `["a", "b"]` or `[0, 1]` may as well be the answer itself.
        Some(items) if cell.value.is_string() && value.is_array() => {
            (may_list_answers && items.iter().all(|item| item.is_string())).then_some(items)
        }
        Some(items) if may_list_answers || items.len() < 2 => Some(items),
        Some(items) if is_answer_column && items.iter().all(|item| item.is_string()) => Some(items),
        Some(_) => return Err(RowError::GoldIsList),
        None => None,
    };

    let mut answers = Vec::new();
    match (items, cell.value) {
        (Some(items), _) => {
            for item in items {
                answers.push(one_answer(item)?);
            }
        }
        (None, Value::String(text)) if lists_answers => {
            let items = split_items(text.trim(), &["\n", "|", ";"]);
            answers.extend(items.into_iter().map(full_width_to_ascii));
        }
        (None, Value::String(text)) if matches!(text.trim(), "NaN" | "nan") => {
            return Err(RowError::FailedFormula {
                column: shorten(cell.name),
                text: text.clone(),
            });
        }
        (None, whole) => answers.push(one_answer(whole)?),
    }
    answers.retain(|answer| !answer.is_empty());
    answers.dedup();
    Ok(answers)
}

/// The items of a list, or of the objects in which SQuAD and TriviaQA keep their lists.
fn listed_items(value: &Value) -> Option<Vec<&Value>> {
    fn spelt_answer(item: &Value) -> &Value {
        item.get("answer_start")
            .and(item.get("text"))
            .unwrap_or(item)
    }
    if let Some(aliases) = value["aliases"].as_array() {
        return Some([value.get("value")?].into_iter().chain(aliases).collect());
    }
    let items = spelt_answer(value).as_array()?;
    Some(items.iter().map(spelt_answer).collect())
}

fn one_answer(value: &Value) -> Result<String, RowError> {
    match value {
        Value::String(text) => {
            // GSM8K gives a worked solution, and then the answer as `#### 18`.
            let answer = text.rsplit_once("####").map_or(&**text, |(_, it)| it);
            Ok(full_width_to_ascii(answer.trim()))
        }
        Value::Number(number) => from_number(number),
        other => Ok(other.to_string()),
    }
}

/// The result of a gold answer that is a worked solution. None for any other gold answer.
pub fn result_of_solution(gold: &str, column: &str, kind: Kind) -> Option<String> {
    if kind == Kind::Json || serde_json::from_str::<Value>(gold).is_ok() {
        return None;
    }
    if let Some(boxed) = last_box(gold) {
        return Some(boxed.trim().into());
    }
    let lowercase = gold.to_lowercase();
    let has_cue = RESULT_CUES.iter().any(|cue| lowercase.contains(cue));
    if kind == Kind::Text || !(has_cue || shows_working(gold, column)) {
        return None;
    }
    let result = Reader::new(kind, None).ok()?.read(gold)?;
    let is_shorter = word_count(result.canonical()) < word_count(gold);
    (is_shorter && (has_cue || !result.is_text())).then(|| result.canonical().into())
}

/// Tells sentences that calculate from a formula, and from a phrase such as "the crew of Apollo 11".
fn shows_working(gold: &str, column: &str) -> bool {
    let numbers = gold.split_whitespace();
    let numbers = numbers.filter(|word| word.contains(|it: char| it.is_ascii_digit()));
    let is_solution_column = matches!(column, "solution" | "corrige");
    let is_prose = word_count(gold) >= MIN_SOLUTION_WORDS;
    match gold.ends_with('.') {
        true if is_solution_column => word_count(gold) > 1,
        true => is_prose && numbers.count() > 1,
        false => is_prose && gold.contains('='),
    }
}

/// Counts the words of prose, and so not variables, LaTeX's commands or what joins a list.
pub fn word_count(text: &str) -> usize {
    const JOINTS: [&str; 4] = ["and", "or", "et", "ou"];
    let words = text.split_whitespace();
    let bare = words.map(|word| word.trim_end_matches(['.', ',', ':', ';', '?', '!']));
    bare.filter(|word| word.chars().count() > 1 && !JOINTS.contains(word))
        .filter(|word| word.chars().all(char::is_alphabetic))
        .count()
}

fn last_box(text: &str) -> Option<&str> {
    let (_, rest) = text
        .rsplit_once("\\boxed{")
        .or_else(|| text.rsplit_once("\\fbox{"))?;
    let mut depth = 0;
    for (offset, letter) in rest.char_indices() {
        match letter {
            '{' => depth += 1,
            '}' if depth == 0 => return Some(&rest[..offset]),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn from_number(number: &Number) -> Result<String, RowError> {
    match number.as_f64() {
        Some(float) if number.is_f64() => {
            if float.abs() >= FIRST_INEXACT_FLOAT {
                return Err(RowError::GoldTooLarge);
            }
            Ok(float.to_string())
        }
        _ => Ok(number.to_string()),
    }
}

/// Converts the full-width digits, letters and signs of an East Asian keyboard. An answer with any
/// other special character is left alone, because normalising would also turn `2²` into `22`.
fn full_width_to_ascii(text: &str) -> String {
    if text
        .chars()
        .all(|letter| letter.is_ascii() || ('！'..='～').contains(&letter))
    {
        text.nfkc().collect()
    } else {
        text.into()
    }
}
