//! Turns the rows of a file into questions, and reports all the bad rows at once.

mod cells;
mod error;
mod gold;
mod notes;
mod row;

pub use self::row::parse_kind;
use super::journal;
use super::options::Options;
use super::question::Question;
use crate::run::{Error, Result};

const MAX_ERRORS_SHOWN: usize = 10;

pub struct QuestionSet {
    /// Never empty.
    pub questions: Vec<Question>,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
}

pub fn load_questions(options: &Options) -> Result<QuestionSet> {
    let mut rows = journal::read_merged_rows(&options.file)?;
    if let Some(limit) = options.limit {
        rows.truncate(limit.get());
    }
    let Some(first_row) = rows.first() else {
        return Err(Error::invalid("holds no questions"));
    };
    let mut notes = notes::on_columns(first_row);

    let mut questions = Vec::new();
    let mut errors = Vec::new();
    for (row, number) in rows.into_iter().zip(1..) {
        let line = row.line;
        match row::parse_question(row, number, options) {
            Ok(question) => questions.push(question),
            Err(cause) => errors.push(format!("line {line}: {cause}")),
        }
    }
    if !errors.is_empty() {
        return Err(combine(errors));
    }
    if let Some(note) = notes::on_words_among_numbers(&questions) {
        notes.push(note);
    }

    let mut set = QuestionSet { questions, notes };
    if options.is_replay {
        set.remove_unsampled()?;
    }
    Ok(set)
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
