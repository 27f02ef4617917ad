//! Finds a row's cells by their column, under whichever name the file gives it.
//!
//! Each cell is taken once, so those that remain are the ones left out. The row itself is unchanged.

use serde_json::{Map, Value};

use super::error::{RowError, shorten};
use crate::eval::file::{Column, UNCALCULATED, cell_text, normalise_name, position_of_name};

const SPREADSHEET_ERRORS: [&str; 14] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#VALEUR!", "#REF!", "#NAME?", "#NOM?", "#NUM!", "#NOMBRE!",
    "#NULL!", "#SPILL!", "#CALC!", "#ERROR!", "#FIELD!",
];

pub struct Cells<'a> {
    remaining: Vec<Cell<'a>>,
}

#[derive(Clone)]
pub struct Cell<'a> {
    /// As the file spells it.
    pub name: &'a str,
    pub normalised_name: String,
    pub value: &'a Value,
}

impl<'a> Cell<'a> {
    fn new((name, value): (&'a String, &'a Value)) -> Self {
        Self {
            name,
            normalised_name: normalise_name(name),
            value,
        }
    }

    pub fn unnamed(value: &'a Value) -> Self {
        Self {
            name: "",
            normalised_name: String::new(),
            value,
        }
    }

    pub fn is_blank(&self) -> bool {
        match self.value {
            Value::Null => true,
            Value::String(text) => text.trim().is_empty(),
            _ => false,
        }
    }

    /// Fails on what a spreadsheet leaves in place of a value.
    pub fn check(&self) -> Result<(), RowError> {
        let column = || shorten(self.name);
        match self.value.as_str().map(str::trim) {
            Some(UNCALCULATED) => Err(RowError::Uncalculated { column: column() }),
            Some(text) if SPREADSHEET_ERRORS.contains(&text) => Err(RowError::FailedFormula {
                column: column(),
                text: text.into(),
            }),
            _ => Ok(()),
        }
    }

    pub fn scalar_text(&self) -> Result<String, RowError> {
        let text = cell_text(self.value);
        if self.value.is_array() || self.value.is_object() {
            return Err(RowError::NotText(shorten(&text)));
        }
        Ok(text.into())
    }
}

impl<'a> Cells<'a> {
    pub fn new(cells: &'a Map<String, Value>) -> Self {
        Self {
            remaining: cells.iter().map(Cell::new).collect(),
        }
    }

    pub fn remaining(&self) -> &[Cell<'a>] {
        &self.remaining
    }

    /// Replaces a question such as `{"stem": "...", "choices": [...]}` with its fields.
    pub fn flatten_question(&mut self) {
        let Ok(Some(position)) = self.position_of(Column::Question) else {
            return;
        };
        if let Value::Object(fields) = self.remaining[position].value
            && fields.contains_key("stem")
        {
            self.remaining
                .splice(position..=position, fields.iter().map(Cell::new));
        }
    }

    /// Looks up a column that the user named.
    pub fn find_named(&self, name: &str) -> Result<Cell<'a>, RowError> {
        let names: Vec<&str> = self.remaining.iter().map(|cell| cell.name).collect();
        match position_of_name(&names, name) {
            Some(position) => Ok(self.remaining[position].clone()),
            None => Err(RowError::no_such_column(name, &names)),
        }
    }

    /// Takes a cell by its exact name.
    pub fn take_exact(&mut self, name: &str) -> Option<&'a Value> {
        let position = self.remaining.iter().position(|cell| cell.name == name)?;
        Some(self.remaining.remove(position).value)
    }

    /// Takes the cell that best fits the column. A null or blank cell counts as missing.
    pub fn take(&mut self, column: Column) -> Result<Option<Cell<'a>>, RowError> {
        let position = self.position_of(column)?;
        let cell = position.map(|position| self.remaining.remove(position));
        Ok(cell.filter(|cell| !cell.is_blank()))
    }

    /// Takes all the cells that fit the column, in the order of its names, and not in the file's.
    pub fn take_all(&mut self, column: Column) -> Vec<Cell<'a>> {
        let fits = |cell: &mut Cell| column.is_named(&cell.normalised_name);
        let mut taken: Vec<Cell> = self.remaining.extract_if(.., fits).collect();
        taken.retain(|cell| !cell.is_blank());
        taken.sort_by_key(|cell| column.rank_of(&cell.normalised_name));
        taken
    }

    pub fn put_back(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) {
        self.remaining.extend(cells);
    }

    pub fn take_text(&mut self, column: Column) -> Result<Option<String>, RowError> {
        self.take(column)?
            .map(|cell| cell.scalar_text())
            .transpose()
    }

    /// A table holds a list as JSON text, and a lone item counts as a list of one.
    pub fn take_list(&mut self, column: Column) -> Result<Option<Vec<Value>>, RowError> {
        let Some(cell) = self.take(column)? else {
            return Ok(None);
        };
        let value = match cell.value {
            Value::String(text) => {
                serde_json::from_str(text).map_err(|cause| RowError::NotJson {
                    column: shorten(cell.name),
                    cause,
                })?
            }
            other => other.clone(),
        };
        match value {
            Value::Array(items) => Ok(Some(items)),
            item => Ok(Some(vec![item])),
        }
    }

    fn position_of(&self, column: Column) -> Result<Option<usize>, RowError> {
        let names = self.remaining.iter().map(|cell| &cell.normalised_name);
        Ok(column.position_in(&names.collect::<Vec<_>>())?)
    }
}
