//! Turns the grid of a CSV file or a sheet into named rows. Whatever is above the header is a title.

use serde_json::Value;

use super::columns::{Column, normalise_name};
use super::decimals;
use super::layout::Layout;
use super::row::{Original, Row, cell_text, invalid_line, quote_names};
use crate::run::{Error, Result};

pub const MAX_TITLE_LINES: usize = 100;

/// A line, read as the names of the columns.
#[derive(Clone)]
pub struct Header {
    pub line: usize,
    /// None in a workbook.
    pub separator: Option<char>,
    pub names: Vec<String>,
}

/// A row whose cells are trimmed, but not yet named. An empty cell is an empty string.
pub struct RawRow {
    pub line: usize,
    pub cells: Vec<Value>,
    /// None in a workbook.
    pub untrimmed: Option<csv::StringRecord>,
}

/// Finds the line that names a question and something to grade the replies with. Each item of
/// `lines` holds the ways in which one line can be split.
///
/// A title such as "Questions, answers" reads as a header too. So where several lines in a row
/// read as headers, the last is the real one.
pub fn find_header(lines: &[Vec<Header>], layout: &Layout) -> Result<Header> {
    let mut found = None;
    for readings in lines {
        let header = readings.iter().find(|header| header.fit(layout) == 2);
        let header = header.filter(|header| found.is_none() || !header.may_be_data(layout));
        if header.is_some() {
            found = header;
        } else if found.is_some() {
            break;
        }
    }
    if layout.is_key_optional {
        found = header_without_key(lines, found, layout).or(found);
    }
    found.cloned().ok_or_else(|| no_header_error(lines, layout))
}

/// The first line that names a question, if that is not a title of the table `with_key`. A line of
/// one cell is a title when any line with several names a question.
fn header_without_key<'a>(
    lines: &'a [Vec<Header>],
    with_key: Option<&Header>,
    layout: &Layout,
) -> Option<&'a Header> {
    let readings = lines.iter().flatten();
    let candidates = readings.filter(|header| layout.names_question(&header.names));
    let first = candidates.min_by_key(|header| header.filled_width() == 1)?;
    let is_title = with_key
        .is_some_and(|other| other.filled_width() > first.filled_width() || first.fit(layout) == 2);
    (!is_title).then_some(first)
}

/// Describes the first of the lines that come nearest to being the header.
fn no_header_error(lines: &[Vec<Header>], layout: &Layout) -> Error {
    let nearest = lines.iter().flatten().rev().max_by_key(|header| {
        let has_columns = header.filled_width() > 1;
        (has_columns, header.fit(layout))
    });
    let Some(Header { line, names, .. }) = nearest else {
        return Error::invalid("holds no questions");
    };
    Error::invalid(format!(
        "no header names {}; line {line} has {}",
        layout.describe_missing(names),
        quote_names(names)
    ))
}

/// Names the cells of the rows below the header, and leaves out the rows that hold no question.
pub fn name_rows(header: &Header, body: Vec<RawRow>, layout: &Layout) -> Result<Vec<Row>> {
    let at_header = |cause| invalid_line(header.line, cause);
    let question_positions = layout
        .question_positions(&header.names)
        .map_err(at_header)?;
    let gold_position = layout.gold_position(&header.names).map_err(at_header)?;
    for (position, name) in header.names.iter().enumerate() {
        let is_read = question_positions.contains(&position)
            || gold_position == Some(position)
            || Column::Context.is_named(&normalise_name(name));
        if is_read && header.names[position + 1..].contains(name) {
            let cause = format!("two columns are named `{name}`: rename or remove one");
            return Err(invalid_line(header.line, cause));
        }
    }

    let mut rows = Vec::new();
    for raw in body {
        // In a table of one column, a question may well begin with `#`.
        let is_comment = raw.is_comment() && header.filled_width() > 1;
        if raw.is_blank_or_rule() || is_comment || raw.cells == header.names {
            continue;
        }
        header.check_width(&raw)?;
        if raw.is_totals(&question_positions) {
            let cause = "this is a row of totals, not a question: remove it";
            return Err(invalid_line(raw.line, cause));
        }
        rows.push(header.name_cells(raw, layout));
    }
    Ok(rows)
}

/// `rows` must be all those of the table.
pub fn normalise_decimals(header: &Header, rows: &mut [Row], layout: &Layout) -> Result<()> {
    let Ok(Some(position)) = layout.gold_position(&header.names) else {
        return Ok(());
    };
    let has_semicolons = header.separator == Some(';');
    decimals::normalise(rows, &header.names[position], has_semicolons)
}

impl Header {
    pub fn new(row: &RawRow, separator: Option<char>) -> Self {
        Self {
            line: row.line,
            separator,
            names: row
                .cells
                .iter()
                .map(|cell| cell_text(cell).into())
                .collect(),
        }
    }

    /// The names, up to the last one that is not empty.
    pub fn columns(&self) -> Vec<String> {
        self.names[..self.filled_width()].into()
    }

    /// How many of the question and the answer key it names.
    fn fit(&self, layout: &Layout) -> usize {
        usize::from(layout.names_question(&self.names))
            + usize::from(layout.names_answer_key(&self.names))
    }

    /// `A` names a gold column, but in a table of options it is also a gold answer.
    fn may_be_data(&self, layout: &Layout) -> bool {
        let mut words = self.clone();
        words.names.retain(|name| name.len() > 1);
        self.filled_width() > 3 && words.fit(layout) < 2
    }

    fn filled_width(&self) -> usize {
        let last = self.names.iter().rposition(|name| !name.is_empty());
        last.map_or(0, |last| last + 1)
    }

    /// In a sheet, a cell beside the table is a remark. In a text, it shows that a cell was split.
    fn check_width(&self, row: &RawRow) -> Result<()> {
        let row_width = row.filled_width();
        let header_width = self.filled_width();
        let Some(separator) = self.separator.filter(|_| row_width > header_width) else {
            return Ok(());
        };
        let cause = format!(
            "{row_width} cells under a header of {header_width}: put quotes around a cell that \
             holds {separator:?}, or name the column"
        );
        Err(invalid_line(row.line, cause))
    }

    fn name_cells(&self, mut row: RawRow, layout: &Layout) -> Row {
        let original = layout.keeps_originals.then(|| {
            let mut cells = match &row.untrimmed {
                Some(record) => record.iter().map(Value::from).collect(),
                None => row.cells.clone(),
            };
            cells.resize(self.filled_width(), "".into());
            Original::Cells(cells)
        });
        row.cells.resize(self.names.len(), "".into());
        Row {
            original,
            line: row.line,
            cells: self.names.iter().cloned().zip(row.cells).collect(),
        }
    }
}

impl RawRow {
    /// Markdown puts a rule of dashes under its header.
    fn is_blank_or_rule(&self) -> bool {
        self.cells
            .iter()
            .all(|cell| cell == "" || cell.as_str().is_some_and(is_dashes))
    }

    fn is_comment(&self) -> bool {
        self.filled_width() == 1 && cell_text(&self.cells[0]).starts_with('#')
    }

    /// Whether the question is nothing but a word such as "Total".
    fn is_totals(&self, question_positions: &[usize]) -> bool {
        let parts = question_positions
            .iter()
            .filter_map(|at| self.cells.get(*at));
        let filled: Vec<&Value> = parts.filter(|cell| *cell != "").collect();
        matches!(filled[..], [Value::String(text)] if is_totals_label(text))
    }

    /// Counts the cells up to the last one that is not empty.
    fn filled_width(&self) -> usize {
        let last = self.cells.iter().rposition(|cell| cell != "");
        last.map_or(0, |last| last + 1)
    }
}

fn is_dashes(cell: &str) -> bool {
    cell.contains("---") && cell.trim_matches(['-', ':']).is_empty()
}

fn is_totals_label(text: &str) -> bool {
    text.len() < 20 && matches!(normalise_name(text).as_str(), "total" | "totals" | "totaux")
}

pub fn trim_cell(cell: &str) -> Value {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}'))
        .into()
}
