//! Objects side by side: a row for each object, and a column for each pointer that any of them has.
//!
//! Every question put to the table costs one pass over its cells, and never one for each pair of
//! rows. List items are matched by position: matching them by likeness is no more accurate, and
//! makes `support` tell right from wrong less well.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use crate::ballot::{Leaf, Object};
use crate::strategy::outcome::{Alternative, Field};
use crate::strategy::stopping::Lead;

#[derive(Default)]
pub struct FieldTable {
    columns: Vec<Column>,
    column_of_pointer: HashMap<String, usize>,
    /// Each sorted by column.
    rows: Vec<Vec<Cell>>,
    /// How many of the columns count.
    counted_columns: usize,
}

#[derive(Default)]
struct Column {
    /// The distinct values, in the order in which they came.
    values: Vec<(Value, usize)>,
    value_of_key: HashMap<String, usize>,
    /// How many rows have the field, and in how many of those it is prose.
    filled: usize,
    prose: usize,
    is_ignored: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell {
    column: usize,
    value: usize,
}

/// How like the other rows a row is. Fields compare in this order, and higher is closer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Closeness {
    /// Its values that count, once for each other row that has them too.
    shared: usize,
    /// Between equals, the row that adds less of its own is closer.
    size: Reverse<usize>,
    shared_prose: usize,
}

/// How far the samples back one object.
pub struct FieldReport {
    pub fields: BTreeMap<String, Field>,
    /// That of its weakest field that counts. None when none does.
    pub support: Option<f64>,
    /// A field that counts, that most of the objects have and that this one lacks.
    pub omitted: Option<String>,
    /// How many of the objects agree with it on all that counts.
    pub alike: usize,
}

impl Column {
    fn counts(&self) -> bool {
        self.filled > 0 && !self.is_ignored && 2 * self.prose <= self.filled
    }

    fn add(&mut self, leaf: &Leaf) -> usize {
        self.filled += 1;
        self.prose += usize::from(leaf.is_prose);
        self.is_ignored |= leaf.is_ignored;
        let value = *self
            .value_of_key
            .entry(leaf.key.clone())
            .or_insert_with(|| {
                self.values.push((leaf.value.clone(), 0));
                self.values.len() - 1
            });
        self.values[value].1 += 1;
        value
    }

    /// Every value but the one at `chosen`, most frequent first.
    fn alternatives_to(&self, chosen: usize) -> Vec<Alternative> {
        let mut others = Vec::new();
        for (index, (value, count)) in self.values.iter().enumerate() {
            if index != chosen {
                others.push(Alternative {
                    value: value.clone(),
                    count: *count,
                });
            }
        }
        others.sort_by_key(|other| Reverse(other.count));
        others
    }
}

impl FieldTable {
    /// Returns the object's row.
    pub fn add(&mut self, object: &Object) -> usize {
        let mut row = Vec::new();
        for leaf in &object.leaves {
            let column = *self
                .column_of_pointer
                .entry(leaf.pointer.clone())
                .or_insert_with(|| {
                    self.columns.push(Column::default());
                    self.columns.len() - 1
                });
            self.counted_columns -= usize::from(self.columns[column].counts());
            let value = self.columns[column].add(leaf);
            self.counted_columns += usize::from(self.columns[column].counts());
            row.push(Cell { column, value });
        }
        row.sort_unstable();
        self.rows.push(row);
        self.rows.len() - 1
    }

    pub fn has_counted_field(&self) -> bool {
        self.counted_columns > 0
    }

    /// What rows that vote together have in common: the fields that count, or else their prose.
    pub fn signature(&self, row: usize) -> Vec<Cell> {
        self.signature_of(&self.rows[row])
    }

    fn signature_of(&self, cells: &[Cell]) -> Vec<Cell> {
        let matters = |cell: &Cell| match &self.columns[cell.column] {
            column if self.has_counted_field() => column.counts(),
            column => !column.is_ignored,
        };
        cells.iter().copied().filter(matters).collect()
    }

    /// How close each of these rows is to the rest of them.
    pub fn closeness(&self, rows: &[usize]) -> Vec<Closeness> {
        let mut counts: Vec<Vec<usize>> = self
            .columns
            .iter()
            .map(|column| vec![0; column.values.len()])
            .collect();
        for cell in rows.iter().flat_map(|row| &self.rows[*row]) {
            counts[cell.column][cell.value] += 1;
        }
        let closeness_of = |row: &usize| {
            let (mut shared, mut size, mut shared_prose) = (0, 0, 0);
            for cell in &self.rows[*row] {
                let (column, others) = (
                    &self.columns[cell.column],
                    counts[cell.column][cell.value] - 1,
                );
                if column.counts() {
                    shared += others;
                    size += 1;
                } else if !column.is_ignored {
                    shared_prose += others;
                }
            }
            Closeness {
                shared,
                size: Reverse(size),
                shared_prose,
            }
        };
        rows.iter().map(closeness_of).collect()
    }

    /// The vote on each field that counts. Leaving a field out is one more value for it.
    pub fn leads(&self) -> impl Iterator<Item = Lead> {
        let counted = self.columns.iter().filter(|column| column.counts());
        counted.map(|column| {
            let counts = column.values.iter().map(|(_, count)| *count);
            Lead::among(counts.chain([self.rows.len() - column.filled]))
        })
    }

    /// `samples` is how many came in all, objects or not. `object` need not be one of the rows.
    pub fn report(&self, object: &Object, samples: usize) -> FieldReport {
        let share = |count: usize| count as f64 / samples as f64;
        let (mut fields, mut cells) = (BTreeMap::new(), Vec::new());
        let mut weakest = None;
        for leaf in &object.leaves {
            let Some(cell) = self.cell_of(leaf) else {
                continue;
            };
            let column = &self.columns[cell.column];
            let count = column.values[cell.value].1;
            if column.counts() {
                weakest = Some(count.min(weakest.unwrap_or(count)));
            }
            cells.push(cell);
            let field = Field {
                value: leaf.value.clone(),
                support: share(count),
                alternatives: column.alternatives_to(cell.value),
            };
            fields.insert(leaf.pointer.clone(), field);
        }
        // An empty object is its own leaf, and has no field to show.
        fields.remove("");

        // A sample that has a field or an item more does not back leaving it out.
        let omitted = self.most_missed(&cells);
        if let Some((_, column)) = omitted {
            let count = self.rows.len() - column.filled;
            weakest = Some(count.min(weakest.unwrap_or(count)));
        }
        cells.sort_unstable();
        let signature = self.signature_of(&cells);
        let alike = self
            .rows
            .iter()
            .filter(|row| self.signature_of(row) == signature);
        FieldReport {
            fields,
            support: weakest.map(share),
            omitted: omitted
                .filter(|(_, column)| 2 * column.filled > self.rows.len())
                .map(|(pointer, _)| pointer.clone()),
            alike: alike.count(),
        }
    }

    fn cell_of(&self, leaf: &Leaf) -> Option<Cell> {
        let column = *self.column_of_pointer.get(&leaf.pointer)?;
        let value = *self.columns[column].value_of_key.get(&leaf.key)?;
        Some(Cell { column, value })
    }

    /// Of the fields that count and that `cells` lack, the commonest.
    fn most_missed(&self, cells: &[Cell]) -> Option<(&String, &Column)> {
        let present: HashSet<usize> = cells.iter().map(|cell| cell.column).collect();
        self.column_of_pointer
            .iter()
            .filter(|(_, index)| !present.contains(index))
            .map(|(pointer, index)| (pointer, &self.columns[*index]))
            .filter(|(_, column)| column.counts())
            .min_by_key(|(pointer, column)| (Reverse(column.filled), *pointer))
    }
}
