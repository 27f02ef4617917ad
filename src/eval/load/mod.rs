//! Turns the rows of a file into questions, and reports all the bad rows at once.

mod answer_key;
mod cells;
mod chat;
mod choices;
mod error;
mod gold;
mod list;
mod notes;
mod parts;
mod preview;
mod right_option;
mod row;
mod rule;
mod template;
#[cfg(test)]
mod tests;

use serde::Deserialize;

use self::right_option::Convention;
pub use self::row::parse_kind;
use self::row::{ParsedRow, RowReader};
use self::template::Template;
use super::file::{Layout, Row, quote_names};
use super::journal;
use super::options::Options;
use super::question::Question;
use super::reading::{READ_WITH_FIELD, ReadingOptions};
use crate::run::{Error, Result};

const MAX_ERRORS_SHOWN: usize = 10;

pub struct QuestionSet {
    /// Never empty.
    pub questions: Vec<Question>,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
    /// The first question as it will be sent, its expected answer, and the columns left out.
    pub preview: String,
    /// The command line's, and under replay any others that the record was made with.
    pub reading: ReadingOptions,
}

pub fn load_questions(options: &Options) -> Result<QuestionSet> {
    let columns = &options.columns;
    let template = columns.template.as_deref().map(Template::parse);
    let template = template.transpose()?;
    let template_columns = template.iter().flat_map(Template::columns);
    let layout = Layout {
        template_columns: template_columns.map(String::from).collect(),
        gold_column: columns.gold.clone(),
        sheet: columns.sheet.clone(),
    };
    let rows = journal::read_merged_rows(&options.file, &layout)?;
    let reading = options.reading.clone().or(recorded_reading(options, &rows));
    let reader = RowReader::new(options, &reading, template.as_ref(), &rows)?;

    let limit = options.limit.map_or(usize::MAX, |limit| limit.get());
    let mut parsed_rows = Vec::new();
    let mut errors = Vec::new();
    for (row, number) in rows.iter().zip(1..=limit) {
        match reader.parse(row, number) {
            Ok(parsed) => parsed_rows.push(parsed),
            Err(cause) => errors.push(format!("line {}: {cause}", row.line)),
        }
    }
    if !errors.is_empty() {
        return Err(combine(errors));
    }
    let Some(first_row) = parsed_rows.first() else {
        return Err(Error::invalid("holds no questions"));
    };
    // A template, labels or a system message may say what the letters stand for.
    let is_plain = template.is_none() && reading.labels.is_none();
    if is_plain && options.sampling.system.is_none() && !options.is_replay {
        check_options_are_sent(&parsed_rows)?;
    }
    let mut notes = notes::on_rows(&parsed_rows);
    if reader.convention == Convention::AssumedFromZero {
        notes.push(
            "The gold answers are read as positions among the options, counted from 0. To change \
             that, pass --gold-form."
                .into(),
        );
    }

    let mut set = QuestionSet {
        preview: preview::preview(first_row, options),
        questions: parsed_rows.into_iter().map(|row| row.question).collect(),
        notes,
        reading,
    };
    if options.is_replay {
        set.remove_unsampled()?;
    }
    Ok(set)
}

/// Options under names that are not known would be left out, and every answer would be a guess.
fn check_options_are_sent(rows: &[ParsedRow]) -> Result<()> {
    match rows.first() {
        Some(first) if rows.iter().all(ParsedRow::seems_to_lack_options) => {
            let left_out = quote_names(first.left_out.iter().map(|cell| cell.name));
            Err(Error::invalid(format!(
                "the gold answers are letters, but the questions list no options: make the \
                 question with --template, from the columns that it needs among {left_out}"
            )))
        }
        _ => Ok(()),
    }
}

fn recorded_reading(options: &Options, rows: &[Row]) -> ReadingOptions {
    let row = rows.first().filter(|_| options.is_replay);
    let recorded = row.and_then(|row| row.cells.get(READ_WITH_FIELD));
    let reading = recorded.and_then(|it| ReadingOptions::deserialize(it).ok());
    reading.unwrap_or_default()
}

impl QuestionSet {
    fn remove_unsampled(&mut self) -> Result<()> {
        let total = self.questions.len();
        self.questions
            .retain(|question| !question.samples.is_empty());
        if self.questions.is_empty() {
            return Err(Error::invalid(
                "holds no samples yet: draw some with --record",
            ));
        }
        let removed = total - self.questions.len();
        if removed > 0 {
            self.notes.push(format!(
                "{removed} of {total} questions have no samples yet and are left out."
            ));
        }
        Ok(())
    }
}

fn combine(mut errors: Vec<String>) -> Error {
    if errors.len() > MAX_ERRORS_SHOWN {
        let hidden = errors.len() - MAX_ERRORS_SHOWN;
        errors.truncate(MAX_ERRORS_SHOWN);
        errors.push(format!("and {hidden} more rows"));
    }
    Error::invalid(errors.join("\n  "))
}
