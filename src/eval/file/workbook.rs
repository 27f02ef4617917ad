//! Reads the sheet of an .xlsx workbook that holds the questions.
//!
//! A formula is read as its saved result, and never calculated.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::io::{Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use serde_json::Value;
use zip::ZipArchive;

use super::columns::position_of_name;
use super::layout::Layout;
use super::row::{Row, quote_names};
use super::shown::shown_value;
use super::table::{self, Header, MAX_TITLE_LINES, RawRow};
use crate::run::{Error, Result};

/// Stands in a cell whose formula has no saved result. It matters only if the cell is used.
pub const UNCALCULATED: &str = "#UNCALCULATED!";
/// Empty cells to the left of a filled one count too.
const MAX_CELLS: usize = 20_000_000;

/// A row and a column, from 0.
type Position = (u32, u32);

struct Workbook<'a> {
    sheets: Xlsx<Cursor<&'a [u8]>>,
    /// Libraries that write formulas cannot calculate them. They save no result or a 0, and ask
    /// the spreadsheet to calculate on opening.
    awaits_calculation: bool,
}

struct Sheet {
    name: String,
    header: Header,
    body: Vec<RawRow>,
}

/// None for a workbook that holds nothing.
pub fn table(bytes: &[u8], layout: &Layout, max_bytes: u64) -> Result<Option<(Header, Vec<Row>)>> {
    let mut workbook = Workbook::open(bytes, max_bytes)?;
    let mut sheets = Vec::new();
    let mut faults = Vec::new();
    for name in workbook.sheet_names(layout)? {
        let grid = workbook.read_grid(&name)?;
        if grid.is_empty() {
            continue;
        }
        match Sheet::find_table(&name, grid, layout) {
            Ok(sheet) if sheet.body.is_empty() => {}
            Ok(sheet) => sheets.push(sheet),
            Err(error) => faults.push(format!("sheet `{name}`: {error}")),
        }
    }
    if sheets.len() > 1 {
        return Err(Error::invalid(format!(
            "the sheets {} all hold questions: choose one with --sheet NAME",
            quote_names(sheets.iter().map(|sheet| &sheet.name))
        )));
    }
    match sheets.pop() {
        Some(Sheet { header, body, .. }) => {
            let rows = table::name_rows(&header, body, layout)?;
            Ok(Some((header, rows)))
        }
        None if faults.is_empty() => Ok(None),
        None => Err(Error::invalid(faults.join("\n  "))),
    }
}

impl Sheet {
    fn find_table(name: &str, mut grid: Vec<RawRow>, layout: &Layout) -> Result<Self> {
        let top = grid.iter().take(MAX_TITLE_LINES);
        let lines: Vec<_> = top.map(|row| vec![Header::new(row, None)]).collect();
        let header = table::find_header(&lines, layout)?;
        grid.retain(|row| row.line > header.line);
        Ok(Self {
            name: name.into(),
            header,
            body: grid,
        })
    }
}

impl<'a> Workbook<'a> {
    fn open(bytes: &'a [u8], max_bytes: u64) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        if archive.decompressed_size().unwrap_or(0) > max_bytes.into() {
            return Err(Error::invalid("holds more than 1 GiB, so split it"));
        }
        let Ok(part) = archive.by_name("xl/workbook.xml") else {
            return Err(Error::invalid(
                "is an archive, but no .xlsx workbook: save it as .xlsx, CSV or JSONL",
            ));
        };
        let settings = std::io::read_to_string(part.take(max_bytes)).map_err(damaged)?;
        Ok(Self {
            sheets: Xlsx::new(Cursor::new(bytes)).map_err(damaged)?,
            awaits_calculation: settings.contains(r#"fullCalcOnLoad="1""#),
        })
    }

    /// The sheet that the user named, or else all those that are visible.
    fn sheet_names(&self, layout: &Layout) -> Result<Vec<String>> {
        let Some(wanted) = &layout.sheet else {
            let sheets = self.sheets.sheets_metadata().iter();
            return Ok(sheets
                .filter(|sheet| sheet.typ == SheetType::WorkSheet)
                .filter(|sheet| sheet.visible == SheetVisible::Visible)
                .map(|sheet| sheet.name.clone())
                .collect());
        };
        let names = self.sheets.sheet_names();
        match position_of_name(&names, wanted) {
            Some(position) => Ok(vec![names[position].clone()]),
            None => Err(Error::invalid(format!(
                "has no sheet `{wanted}`: give --sheet one of {}",
                quote_names(&names)
            ))),
        }
    }

    /// The rows that are not empty.
    fn read_grid(&mut self, name: &str) -> Result<Vec<RawRow>> {
        let uncalculated = self.uncalculated_cells(name)?;
        let mut grid = Grid::default();
        let mut reader = self.sheets.worksheet_cells_reader(name).map_err(damaged)?;
        while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(damaged)? {
            let style = reader.styles().get(style);
            let format = style.and_then(|style| style.number_format.as_ref());
            let value = if uncalculated.contains(&cell.get_position()) {
                UNCALCULATED.into()
            } else {
                shown_value(cell.get_value(), format.map_or("", |it| &it.format_code))
            };
            grid.set(cell.get_position(), value)?;
        }
        drop(reader);
        // A passage that is merged down beside several questions belongs to each of them.
        for merged in self
            .sheets
            .merge_cells_by_sheet_name(name)
            .map_err(damaged)?
        {
            grid.fill_down(merged.start, merged.end.0)?;
        }
        Ok(grid.into_rows())
    }

    fn uncalculated_cells(&mut self, name: &str) -> Result<HashSet<Position>> {
        let mut positions = HashSet::new();
        let mut reader = self.sheets.worksheet_cells_reader(name).map_err(damaged)?;
        while let Some(cell) = reader.next_cell_with_formula().map_err(damaged)? {
            let has_no_result = match cell.value {
                DataRef::Empty => true,
                DataRef::Float(number) => self.awaits_calculation && number == 0.0,
                DataRef::DateTime(date) => self.awaits_calculation && date.as_f64() == 0.0,
                _ => false,
            };
            if cell.formula.is_some() && has_no_result {
                positions.insert(cell.pos);
            }
        }
        Ok(positions)
    }
}

fn damaged(cause: impl Display) -> Error {
    Error::invalid(format!("is a workbook that cannot be read: {cause}"))
}

#[derive(Default)]
struct Grid {
    rows: BTreeMap<u32, Vec<Value>>,
    cell_count: usize,
}

impl Grid {
    fn set(&mut self, (row, column): Position, value: Value) -> Result<()> {
        if value == "" {
            return Ok(());
        }
        let cells = self.rows.entry(row).or_default();
        let width = cells.len().max(column as usize + 1);
        self.cell_count += width - cells.len();
        if self.cell_count > MAX_CELLS {
            let cause = format!("a sheet spans more than {MAX_CELLS} cells, so split it");
            return Err(Error::invalid(cause));
        }
        cells.resize(width, "".into());
        cells[column as usize] = value;
        Ok(())
    }

    /// Copies a cell into the rows below it, as far as `last_row`. Empty rows stay empty.
    fn fill_down(&mut self, (row, column): Position, last_row: u32) -> Result<()> {
        let top = self.rows.get(&row);
        let Some(value) = top.and_then(|cells| cells.get(column as usize)).cloned() else {
            return Ok(());
        };
        let spanned = self.rows.range(row..=last_row.max(row));
        let below: Vec<u32> = spanned.skip(1).map(|(row, _)| *row).collect();
        for row in below {
            self.set((row, column), value.clone())?;
        }
        Ok(())
    }

    fn into_rows(self) -> Vec<RawRow> {
        let rows = self.rows.into_iter();
        rows.map(|(row, cells)| RawRow {
            line: row as usize + 1,
            cells,
            untrimmed: None,
        })
        .collect()
    }
}
