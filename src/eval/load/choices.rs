//! Reads the options of a multiple-choice question, from one cell or from a column each.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::cells::{Cell, Cells};
use super::error::RowError;
use super::list::{split_items, structured};
use crate::eval::file::{Column, cell_text};

/// A reply's letter is read from A to J.
const MAX_LETTERED: usize = 10;
/// The names of a column for one option, before its letter or number.
const PREFIXES: [&str; 11] = [
    "option",
    "choice",
    "choix",
    "answer",
    "reponse",
    "proposition",
    "ending",
    "alternative",
    "opt",
    "op",
    "",
];
/// How the name of a column that picks among `answers` starts.
const CORRECT_PREFIXES: [&str; 4] = ["correct", "bonnereponse", "answerindex", "answeridx"];
/// A bare comma comes last, since it may be part of a number.
const SEPARATORS: [&str; 6] = ["\n", "|", ";", ", ", " / ", ","];

/// An option's label, such as `A)`, `(b)` or `3.`, at the start of a text or after a space.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:^|\s)\(?([A-Ja-j1-9])(?: ?\)|[.:]\s)\s*").expect("the pattern is valid")
});

pub struct Choices<'a> {
    pub options: Vec<Choice>,
    /// The columns that they come from.
    pub columns: Vec<&'a str>,
    /// Columns named only `a` and `b` may as well hold the numbers of a sum.
    pub may_be_other_data: bool,
    /// A program wrote such a list, and programs count from 0.
    pub is_list_of_strings: bool,
}

pub struct Choice {
    /// The file's own letter or number for it, if it has one.
    pub label: Option<String>,
    pub text: String,
}

pub fn letter(index: usize) -> char {
    ('A'..='Z').nth(index).unwrap_or('?')
}

impl<'a> Choices<'a> {
    pub fn find(cells: &Cells<'a>) -> Result<Option<Self>, RowError> {
        let cells = cells.remaining();
        let in_one_cell = cells
            .iter()
            .find(|cell| Column::Options.is_named(&cell.normalised_name) && !cell.is_blank());
        if let Some(cell) = in_one_cell {
            cell.check()?;
            let choices = Self::from_cell(cell);
            if choices.is_some() {
                return Ok(choices);
            }
        }
        for prefix in PREFIXES {
            for first_label in ['a', '0', '1'] {
                let run = run_of_columns(cells, prefix, first_label);
                // `answer1` and `answer2` are as likely to be accepted answers, or those of models.
                let is_doubtful = first_label != 'a' && matches!(prefix, "answer" | "reponse");
                if run.len() > 1 {
                    return Self::from_columns(run, prefix.is_empty() || is_doubtful);
                }
            }
        }
        Ok(Self::from_answers(cells))
    }

    /// Beside a column that says which is correct, `answers` holds options, and not right answers.
    fn from_answers(cells: &[Cell<'a>]) -> Option<Self> {
        let names_correct = |cell: &Cell| {
            let name = &cell.normalised_name;
            !cell.value.is_boolean() && CORRECT_PREFIXES.iter().any(|it| name.starts_with(it))
        };
        let answers = cells
            .iter()
            .find(|cell| matches!(&*cell.normalised_name, "answers" | "reponses"))?;
        let value = structured(answers.value);
        let is_by_letter = value.get("a").and(value.get("b")).is_some();
        if !(value.is_array() || is_by_letter) || !cells.iter().any(names_correct) {
            return None;
        }
        Self::from_cell(answers)
    }

    fn from_cell(cell: &Cell<'a>) -> Option<Self> {
        let value = structured(cell.value);
        let items = value.as_array();
        Some(Self {
            is_list_of_strings: items.is_some_and(|items| items.iter().all(Value::is_string)),
            ..Self::new(options_in(&value), vec![cell.name])?
        })
    }

    fn from_columns(
        run: Vec<(char, &Cell<'a>)>,
        may_be_other_data: bool,
    ) -> Result<Option<Self>, RowError> {
        let mut options = Vec::new();
        for (label, cell) in &run {
            cell.check()?;
            options.push(Choice::new(Some(label.to_string()), cell.value));
        }
        let choices = Self::new(options, run.iter().map(|(_, cell)| cell.name).collect());
        Ok(choices.map(|choices| Self {
            may_be_other_data,
            ..choices
        }))
    }

    fn new(mut options: Vec<Choice>, columns: Vec<&'a str>) -> Option<Self> {
        // A question with fewer options than the table has columns leaves the last ones empty.
        while options.pop_if(|option| option.text.is_empty()).is_some() {}
        split_off_labels(&mut options);
        (options.len() > 1).then_some(Self {
            options,
            columns,
            may_be_other_data: false,
            is_list_of_strings: false,
        })
    }

    pub fn has_letters(&self) -> bool {
        self.options.len() <= MAX_LETTERED
    }

    /// One on each line, as the model is sent them.
    pub fn listed(&self) -> String {
        let mut lines = Vec::new();
        for (index, Choice { text, .. }) in self.options.iter().enumerate() {
            lines.push(match self.has_letters() {
                true => format!("{}. {text}", letter(index)),
                false => format!("- {text}"),
            });
        }
        lines.join("\n")
    }

    /// Whether a question lists every option after its letter.
    pub fn are_lettered_in(&self, question: &str) -> bool {
        self.are_labelled_in(question, |index| letter(index).to_string())
    }

    /// Whether a question lists every option after its number, counted from 0 or from 1.
    pub fn are_numbered_in(&self, question: &str) -> bool {
        (0..=1).any(|first| self.are_labelled_in(question, |index| (first + index).to_string()))
    }

    fn are_labelled_in(&self, question: &str, label_of: impl Fn(usize) -> String) -> bool {
        self.options.iter().enumerate().all(|(index, option)| {
            question.match_indices(&option.text).any(|(start, _)| {
                let before = &question[..start];
                let unpunctuated = before.trim_end_matches([' ', ')', ']', '.', ':', '-', '=']);
                let last_word = unpunctuated.rsplit(|it: char| !it.is_alphanumeric()).next();
                unpunctuated.len() < before.len()
                    && last_word.is_some_and(|word| word.eq_ignore_ascii_case(&label_of(index)))
            })
        })
    }
}

impl Choice {
    fn new(label: Option<String>, text: &Value) -> Self {
        Self {
            label,
            text: cell_text(text).into(),
        }
    }
}

/// The columns such as `option_a`, `option_b` and so on, for as long as they follow each other.
fn run_of_columns<'c, 'a>(
    cells: &'c [Cell<'a>],
    prefix: &str,
    first_label: char,
) -> Vec<(char, &'c Cell<'a>)> {
    let column_of = |label: char| {
        let cell = cells.iter().find(|cell| {
            let rest = cell.normalised_name.strip_prefix(prefix);
            rest.is_some_and(|rest| rest.chars().eq([label]))
        });
        Some((label, cell?))
    };
    (first_label..='z').map_while(column_of).collect()
}

fn options_in(cell: &Value) -> Vec<Choice> {
    let label_in = |value: &Value| (!value.is_null()).then(|| cell_text(value).into_owned());
    let mut options = Vec::new();
    match cell {
        Value::Array(items) => {
            for item in items {
                let text = item.get("text").unwrap_or(item);
                options.push(Choice::new(label_in(&item["label"]), text));
            }
        }
        Value::Object(fields) => match fields.get("text").and_then(Value::as_array) {
            Some(texts) => {
                for (index, text) in texts.iter().enumerate() {
                    options.push(Choice::new(label_in(&cell["label"][index]), text));
                }
            }
            None => {
                for (label, text) in fields {
                    options.push(Choice::new(Some(label.clone()), text));
                }
                if fields.keys().all(|label| label.len() == 1) {
                    options.sort_by(|first, second| first.label.cmp(&second.label));
                }
            }
        },
        Value::String(text) => {
            let items =
                split_at_labels(text.trim()).unwrap_or_else(|| split_items(text, &SEPARATORS));
            options.extend(
                items
                    .into_iter()
                    .map(|item| Choice::new(None, &item.into())),
            );
        }
        _ => {}
    }
    options
}

/// Splits `A) iron, B) zinc` before each label.
fn split_at_labels(text: &str) -> Option<Vec<&str>> {
    let mut starts = Vec::new();
    for found in LABEL.captures_iter(text) {
        if is_label_of(&found[1], starts.len()) {
            starts.push(found.get(0)?.start());
        }
    }
    if starts.len() < 2 || starts[0] != 0 {
        return None;
    }
    starts.push(text.len());
    let items = starts.windows(2).map(|ends| &text[ends[0]..ends[1]]);
    let items = items.map(|item| item.trim().trim_end_matches([',', ';', '|']));
    Some(items.collect())
}

/// Where every option begins with its own label, such as `B) zinc`, takes that out of its text.
fn split_off_labels(options: &mut [Choice]) {
    let mut split = Vec::new();
    for (index, option) in options.iter().enumerate() {
        let Some(found) = LABEL.captures(&option.text) else {
            return;
        };
        match option.text.strip_prefix(&found[0]) {
            Some(text) if is_label_of(&found[1], index) && !text.is_empty() => split.push(Choice {
                label: Some(found[1].into()),
                text: text.trim().into(),
            }),
            _ => return,
        }
    }
    options.swap_with_slice(&mut split);
}

fn is_label_of(label: &str, index: usize) -> bool {
    label.eq_ignore_ascii_case(&letter(index).to_string()) || label.parse() == Ok(index + 1)
}
