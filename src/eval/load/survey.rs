//! Looks through a file that may be too long to hold, before any of its rows is answered.

use serde_json::{Map, Value};

use super::row::check_template_columns;
use super::{MAX_ERRORS_SHOWN, QuestionFile, combine, notes, preview};
use crate::eval::file::{Form, Row};
use crate::eval::options::Options;
use crate::eval::question::Question;
use crate::run::{Error, Result};

pub struct Survey {
    pub row_count: usize,
    pub form: Form,
    /// The names that any row has, in the order in which they first appear.
    pub columns: Vec<String>,
    pub first_question: Question,
    pub preview: String,
    pub notes: Vec<String>,
}

impl Survey {
    /// Fails on a file that cannot be split into rows, or none of whose rows is a question.
    pub fn new(file: &QuestionFile, options: &Options) -> Result<Self> {
        let reader = file.reader(options)?;
        let mut rows = file.rows(options)?;
        // Stands for all the rows, since it has every column of theirs.
        let mut merged = Row::new(1, Map::new());
        let (mut row_count, mut first, mut errors) = (0, None, Vec::new());
        for row in rows.by_ref().take(options.most_rows()) {
            let row = row?;
            row_count += 1;
            for name in row.cells.keys() {
                merged.cells.entry(name).or_insert(Value::Null);
            }
            if first.is_some() {
                continue;
            }
            match reader.parse(&row, row_count) {
                Ok(parsed) => {
                    let preview = preview::preview(&parsed, options);
                    let notes = notes::on_rows(std::slice::from_ref(&parsed));
                    first = Some((parsed.question, preview, notes));
                }
                Err(cause) if errors.len() < MAX_ERRORS_SHOWN => errors.push((row.line, cause)),
                Err(_) => {}
            }
        }
        if row_count == 0 {
            return Err(Error::invalid("holds no questions"));
        }
        if let Some(template) = &file.template {
            check_template_columns(template, std::slice::from_ref(&merged))?;
        }
        let (first_question, preview, notes) = first.ok_or_else(|| combine(errors))?;
        let form = rows.form();
        let names = merged.cells.keys().cloned().collect();
        Ok(Self {
            row_count,
            columns: form.columns.clone().unwrap_or(names),
            form,
            first_question,
            preview,
            notes,
        })
    }
}
