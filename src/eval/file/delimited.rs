//! Reads CSV and other delimited tables.
//!
//! The separator is the one under which some line reads as a header.

use regex::Regex;

use super::layout::Layout;
use super::row::{LineCounter, Row, invalid_line};
use super::source::Chunk;
use super::table::{self, Header, MAX_TITLE_LINES, RawRow, trim_cell};
use crate::run::{Error, Result};

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

/// `text` is the top of the file.
pub fn find_header(text: &str, layout: &Layout) -> Result<Header> {
    let mut lines = Vec::new();
    for (content, line) in text.lines().zip(1..=MAX_TITLE_LINES) {
        if content.contains(char::is_alphanumeric) {
            lines.push(readings_as_header(content, line));
        }
    }
    table::find_header(&lines, layout)
}

/// Takes from `chunk` the rows that are known to be whole.
pub fn take_rows(chunk: &mut Chunk, header: &Header, layout: &Layout) -> Result<Vec<Row>> {
    let separator = header.separator.unwrap_or(SEPARATORS[0]);
    let mut body = split_rows(chunk, separator)?;
    if let Some(unfinished) = body.pop_if(|_| !chunk.is_last) {
        chunk.skip_to(unfinished.line);
    }
    table::name_rows(header, body, layout)
}

/// Splits a line by each of the separators that it holds. A line with none is one cell.
fn readings_as_header(content: &str, line: usize) -> Vec<Header> {
    let mut separators: Vec<char> = SEPARATORS.into();
    separators.retain(|separator| content.contains(*separator));
    if separators.is_empty() {
        separators.push(SEPARATORS[0]);
    }
    let chunk = Chunk {
        text: content.into(),
        first_line: line,
        is_last: true,
    };
    let mut readings = Vec::new();
    for separator in separators {
        if let Some(row) = split_rows(&chunk, separator).unwrap_or_default().pop() {
            readings.push(Header::new(&row, Some(separator)));
        }
    }
    readings
}

fn split_rows(chunk: &Chunk, separator: char) -> Result<Vec<RawRow>> {
    let text = repair_quotes(chunk, separator)?;
    let mut lines = LineCounter::new(&text, chunk.first_line);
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
            untrimmed: Some(record),
        });
    }
    Ok(rows)
}

/// Makes up for two habits of the CSV reader. It takes a quote after a space for text, so such
/// spaces are removed. It lets a quote that is never closed swallow rows, so that is refused.
fn repair_quotes(chunk: &Chunk, separator: char) -> Result<String> {
    let text = &chunk.text;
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
        if (closing.is_empty() && chunk.is_last) || (spans_lines && !ends_cell) {
            let line = LineCounter::new(text, chunk.first_line).line_at(padding.end());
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
