//! Reads CSV and other delimited tables.
//!
//! The separator is the one under which some line reads as a header. Whatever is above that line
//! is a title.

use regex::Regex;

use super::columns::{Column, normalise_name, normalise_names};
use super::decimals;
use super::row::{LineCounter, Row, invalid_line};
use crate::run::{Error, Result, excerpt};

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
const MAX_TITLE_LINES: usize = 100;

struct Header {
    line: usize,
    separator: char,
    names: Vec<String>,
}

/// A row whose cells are trimmed, but not yet named.
struct RawRow {
    line: usize,
    cells: Vec<String>,
}

pub fn rows(text: &str) -> Result<Vec<Row>> {
    let header = find_header(text)?;
    let question_index = header.position_of(Column::Question)?;
    let gold_index = header.position_of(Column::Gold)?;

    let mut rows = Vec::new();
    for raw in split_rows(&body(text, header.line), header.separator)? {
        if raw.is_blank_or_rule() || raw.is_comment() || raw.cells == header.names {
            continue;
        }
        header.check_width(&raw)?;
        let question = question_index.and_then(|index| raw.cells.get(index));
        if question.is_some_and(|text| is_totals_label(text)) {
            let cause = "this is a row of totals, not a question: remove it";
            return Err(invalid_line(raw.line, cause));
        }
        rows.push(header.name_cells(raw));
    }
    if let Some(index) = gold_index {
        decimals::normalise(&mut rows, &header.names[index], header.separator)?;
    }
    Ok(rows)
}

impl Header {
    /// A header names a question, and something to grade the replies with.
    fn parse(text: &str, line: usize, separator: char) -> Option<Self> {
        if !text.contains(separator) {
            return None;
        }
        let names = split_rows(text, separator).ok()?.pop()?.cells;
        let normalised = normalise_names(&names);
        let key_columns = [Column::Gold, Column::Verifiers, Column::HiddenVerifiers];
        let has_answer_key = key_columns.iter().any(|column| column.is_in(&normalised));
        if !has_answer_key || !Column::Question.is_in(&normalised) {
            return None;
        }
        Some(Self {
            line,
            separator,
            names,
        })
    }

    fn position_of(&self, column: Column) -> Result<Option<usize>> {
        column
            .position_in(&normalise_names(&self.names))
            .map_err(|cause| invalid_line(self.line, cause))
    }

    fn check_width(&self, row: &RawRow) -> Result<()> {
        let row_width = filled_width(&row.cells);
        let header_width = filled_width(&self.names);
        if row_width <= header_width {
            return Ok(());
        }
        let cause = format!(
            "{row_width} cells under a header of {header_width}: put quotes around a cell that \
             holds {:?}, or name the column",
            self.separator
        );
        Err(invalid_line(row.line, cause))
    }

    fn name_cells(&self, mut row: RawRow) -> Row {
        row.cells.resize(self.names.len(), String::new());
        let values = row.cells.into_iter().map(Into::into);
        Row {
            line: row.line,
            cells: self.names.iter().cloned().zip(values).collect(),
        }
    }
}

impl RawRow {
    /// Markdown puts a rule of dashes under its header.
    fn is_blank_or_rule(&self) -> bool {
        self.cells
            .iter()
            .all(|cell| cell.is_empty() || is_dashes(cell))
    }

    fn is_comment(&self) -> bool {
        filled_width(&self.cells) == 1 && self.cells[0].starts_with('#')
    }
}

fn is_dashes(cell: &str) -> bool {
    cell.contains("---") && cell.trim_matches(['-', ':']).is_empty()
}

fn is_totals_label(text: &str) -> bool {
    text.len() < 20 && matches!(normalise_name(text).as_str(), "total" | "totals" | "totaux")
}

/// Counts the cells up to the last one that is not empty.
fn filled_width(cells: &[String]) -> usize {
    cells
        .iter()
        .rposition(|cell| !cell.is_empty())
        .map_or(0, |last| last + 1)
}

/// A title such as "Questions, answers" reads as a header too. So where several lines in a row
/// read as headers, the last is the real one.
fn find_header(text: &str) -> Result<Header> {
    let mut found = None;
    for (content, line) in text.lines().zip(1..=MAX_TITLE_LINES) {
        if !content.contains(char::is_alphanumeric) {
            continue;
        }
        let header = SEPARATORS
            .into_iter()
            .find_map(|separator| Header::parse(content, line, separator));
        if header.is_some() {
            found = header;
        } else if found.is_some() {
            break;
        }
    }
    found.ok_or_else(|| no_header_error(text))
}

fn no_header_error(text: &str) -> Error {
    let first_line = excerpt(text.trim_start().lines().next().unwrap_or_default(), 80);
    Error::invalid(format!(
        "no header names a `question` column and a `gold` (or `answer`) column; the file begins \
         {first_line:?}"
    ))
}

/// Puts blank lines in place of the title and the header, so that the rows keep their numbers.
fn body(text: &str, header_line: usize) -> String {
    let below_header = text.splitn(header_line + 1, '\n').nth(header_line);
    "\n".repeat(header_line) + below_header.unwrap_or_default()
}

fn split_rows(text: &str, separator: char) -> Result<Vec<RawRow>> {
    let text = repair_quotes(text, separator)?;
    let mut lines = LineCounter::new(&text);
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(|error| Error::invalid(error.to_string()))?;
        let start = record.position().map_or(0, csv::Position::byte);
        rows.push(RawRow {
            line: lines.line_at(start as usize),
            cells: record.iter().map(trim_cell).collect(),
        });
    }
    Ok(rows)
}

fn trim_cell(cell: &str) -> String {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}'))
        .into()
}

/// Makes up for two habits of the CSV reader. It takes a quote after a space for text, so such
/// spaces are removed. It lets a quote that is never closed swallow rows, so that is refused.
fn repair_quotes(text: &str, separator: char) -> Result<String> {
    let escaped_separator = regex::escape(&separator.to_string());
    // The groups are the spaces before a cell's opening quote, and its closing quote if it has one.
    let pattern = format!(r#"(?m)(?:^|{escaped_separator})( *)"(?:[^"]|"")*("?)"#);
    let quoted_cell = Regex::new(&pattern).map_err(Error::internal)?;
    let mut repaired = String::new();
    let mut copied_up_to = 0;
    for found in quoted_cell.captures_iter(text) {
        let (Some(padding), Some(closing)) = (found.get(1), found.get(2)) else {
            continue;
        };
        let after = text[closing.end()..].trim_start_matches(' ');
        let ends_cell = after.is_empty() || after.starts_with([separator, '\n']);
        let spans_lines = text[padding.end()..closing.end()].contains('\n');
        if closing.is_empty() || (spans_lines && !ends_cell) {
            let line = LineCounter::new(text).line_at(padding.end());
            let cause = "a quote opens a cell and none closes it; inside quotes, write a quote as \
                         \"\"";
            return Err(invalid_line(line, cause));
        }
        repaired.push_str(&text[copied_up_to..padding.start()]);
        copied_up_to = padding.end();
        if !ends_cell {
            // As in `"Hamlet" is by whom?`, the quotes are part of the text. A space keeps them so.
            repaired.push(' ');
        }
    }
    repaired.push_str(&text[copied_up_to..]);
    Ok(repaired)
}
