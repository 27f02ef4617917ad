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
mod survey;
mod template;
#[cfg(test)]
mod tests;

use serde::Deserialize;

use self::error::RowError;
use self::right_option::Convention;
use self::row::ParsedRow;
pub use self::row::{RowReader, parse_kind};
pub use self::survey::Survey;
use self::template::Template;
use super::file::{Layout, Row, Rows, quote_names};
use super::journal;
use super::options::{KeyUse, Options, SamplingOptions};
use super::question::Question;
use super::reading::{READ_WITH_FIELD, ReadingOptions};
use super::sample::DRAWN_WITH_FIELD;
use crate::run::{Error, Result};

const MAX_ERRORS_SHOWN: usize = 10;

pub struct QuestionSet {
    /// Never empty.
    pub questions: Vec<Question>,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
    /// The first question as it will be sent, its expected answer, and the columns left out.
    pub preview: String,
    /// Under replay, the flags that the samples were drawn with. None for samples from elsewhere.
    pub drawn_with: Option<SamplingOptions>,
}

/// Where the options say that a file keeps its questions.
pub struct QuestionFile {
    template: Option<Template>,
    layout: Layout,
}

impl QuestionFile {
    pub fn new(options: &Options) -> Result<Self> {
        let columns = &options.columns;
        let template = columns.template.as_deref().map(Template::parse);
        let template = template.transpose()?;
        let template_columns = template.iter().flat_map(Template::columns);
        let layout = Layout {
            template_columns: template_columns.map(String::from).collect(),
            gold_column: columns.gold.clone(),
            sheet: columns.sheet.clone(),
            is_key_optional: !options.needs_key(),
            keeps_originals: options.key_use == KeyUse::Ignored,
        };
        Ok(Self { template, layout })
    }

    /// All the rows, read as they are asked for.
    pub fn rows(&self, options: &Options) -> Result<Rows<'_>> {
        Rows::open(&options.file, &self.layout)
    }

    /// A reader for rows that are not graded, and so need not be seen together.
    pub fn reader<'a>(&'a self, options: &'a Options) -> Result<RowReader<'a>> {
        RowReader::new(options, self.template.as_ref(), &[])
    }
}

/// Under replay, it also completes `options` with the flags that the record was made with.
pub fn load_questions(options: &mut Options) -> Result<QuestionSet> {
    let file = QuestionFile::new(options)?;
    let rows = journal::read_merged_rows(&options.file, &file.layout)?;
    let drawn_with = match rows.first().filter(|_| options.is_replay) {
        Some(first) => adopt_recorded_flags(options, first)?,
        None => None,
    };
    let reader = RowReader::new(options, file.template.as_ref(), &rows)?;

    let mut parsed_rows = Vec::new();
    let mut errors = Vec::new();
    for (row, number) in rows.iter().zip(1..=options.most_rows()) {
        match reader.parse(row, number) {
            Ok(parsed) => parsed_rows.push(parsed),
            Err(cause) => errors.push((row.line, cause)),
        }
    }
    let lacks_key = |row: &&ParsedRow| row.question.answer_key.is_empty();
    if options.needs_key() || !parsed_rows.iter().all(|row| lacks_key(&row)) {
        let lines = parsed_rows.iter().filter(lacks_key);
        errors.extend(lines.map(|row| (row.question.line, RowError::NoGold)));
    }
    if !errors.is_empty() {
        return Err(combine(errors));
    }
    let Some(first_row) = parsed_rows.first() else {
        return Err(Error::invalid("holds no questions"));
    };
    // A template, labels or a system message may say what the letters stand for.
    let is_plain = file.template.is_none() && options.reading.labels.is_none();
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
        drawn_with,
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

/// Returns those for sampling. A file of samples from elsewhere has no flags to give.
fn adopt_recorded_flags(options: &mut Options, row: &Row) -> Result<Option<SamplingOptions>> {
    let reading = row.cells.get(READ_WITH_FIELD);
    let reading = reading.and_then(|it| ReadingOptions::deserialize(it).ok());
    options.reading = options.reading.clone().or(reading.unwrap_or_default());

    let sampling = row.cells.get(DRAWN_WITH_FIELD);
    let Some(recorded) = sampling.and_then(|it| SamplingOptions::deserialize(it).ok()) else {
        return Ok(None);
    };
    let adopted = SamplingOptions {
        model: options.sampling.model.clone(),
        ..recorded.clone()
    };
    let drawn_with = adopted.arguments();
    for (name, given) in options.sampling.arguments() {
        if drawn_with.get(&name) != Some(&given) {
            let flag = name.replace('_', "-");
            return Err(Error::invalid(format!(
                "its samples were not drawn with this --{flag}: leave the flag out"
            )));
        }
    }
    options.sampling = adopted;
    Ok(Some(recorded))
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

/// Each error comes after its line.
fn combine(mut errors: Vec<(usize, RowError)>) -> Error {
    errors.sort_by_key(|(line, _)| *line);
    let mut errors: Vec<String> = errors
        .iter()
        .map(|(line, cause)| format!("line {line}: {cause}"))
        .collect();
    if errors.len() > MAX_ERRORS_SHOWN {
        let hidden = errors.len() - MAX_ERRORS_SHOWN;
        errors.truncate(MAX_ERRORS_SHOWN);
        errors.push(format!("and {hidden} more rows"));
    }
    Error::invalid(errors.join("\n  "))
}
