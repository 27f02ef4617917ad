//! Finds a row's cells by their column, under whichever name the file gives it.

use serde_json::{Map, Value};

use super::error::{RowError, shorten};
use crate::eval::file::{Column, normalise_names};

pub struct Cells {
    normalised_names: Vec<String>,
    cells: Map<String, Value>,
}

impl Cells {
    pub fn new(cells: Map<String, Value>) -> Self {
        Self {
            normalised_names: normalise_names(cells.keys()),
            cells,
        }
    }

    /// Looks a cell up by its exact name, for the fields that only programs write.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.cells.get(name)
    }

    /// Moves a cell out of the row. A null or blank cell counts as missing.
    pub fn take(&mut self, column: Column) -> Result<Option<Value>, RowError> {
        let Some(index) = column.position_in(&self.normalised_names)? else {
            return Ok(None);
        };
        let cell = self.cells.values_mut().nth(index).map(Value::take);
        Ok(cell.filter(|cell| !is_blank(cell)))
    }

    pub fn take_text(&mut self, column: Column) -> Result<Option<String>, RowError> {
        let Some(cell) = self.take(column)? else {
            return Ok(None);
        };
        match cell {
            Value::String(text) => Ok(Some(text.trim().into())),
            Value::Number(_) | Value::Bool(_) => Ok(Some(cell.to_string())),
            _ => Err(RowError::NotText(shorten(&cell.to_string()))),
        }
    }

    /// A table holds a list as JSON text, and a lone item counts as a list of one. `name` is what
    /// an error calls the column.
    pub fn take_list(
        &mut self,
        column: Column,
        name: &'static str,
    ) -> Result<Option<Vec<Value>>, RowError> {
        let Some(mut cell) = self.take(column)? else {
            return Ok(None);
        };
        if let Value::String(text) = &cell {
            cell = serde_json::from_str(text).map_err(|cause| RowError::NotJson {
                column: name,
                cause,
            })?;
        }
        match cell {
            Value::Array(items) => Ok(Some(items)),
            item => Ok(Some(vec![item])),
        }
    }
}

fn is_blank(cell: &Value) -> bool {
    match cell {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        _ => false,
    }
}
