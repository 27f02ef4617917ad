//! CSV and its kin. The separator is the one under which a row reads as a header; what is above that row is a title.

use regex::Regex;

use super::{Column, Lines, Row, decimals, fault, folded};
use crate::run::{Error, Result, excerpt};

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
const MAX_TITLE_LINES: usize = 100;

pub fn rows(text: &str) -> Result<Vec<Row>> {
    let (above, separator, header) = find_header(text)?;
    let names: Vec<String> = header.iter().map(|name| folded(name)).collect();
    let column = |column: Column| {
        column
            .among(&names)
            .map_err(|cause| fault(above + 1, cause))
    };
    let (question, gold) = (column(Column::Question)?, column(Column::Gold)?);
    let width = header
        .iter()
        .rposition(|name| !name.is_empty())
        .map_or(0, |last| last + 1);

    // Blank lines take the place of the title and the header, so that lines keep their numbers.
    let body = "\n".repeat(above + 1)
        + text
            .splitn(above + 2, '\n')
            .nth(above + 1)
            .unwrap_or_default();
    let mut rows = Vec::new();
    for (line, cells) in records(&body, separator)? {
        let filled = cells
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1);
        let is_comment = filled == 1 && cells[0].starts_with('#');
        // Markdown rules its header off with dashes.
        let is_rule = cells.iter().all(|cell| {
            cell.is_empty() || (cell.contains("---") && cell.trim_matches(['-', ':']).is_empty())
        });
        if is_rule || is_comment || cells == header {
            continue;
        }
        if filled > width {
            let cure =
                format!("put quotes around a cell that holds {separator:?}, or name the column");
            return Err(fault(
                line,
                format_args!("{filled} cells under a header of {width}: {cure}"),
            ));
        }
        let asked = question.and_then(|index| cells.get(index));
        if asked.is_some_and(|text| {
            text.len() < 20 && ["total", "totals", "totaux"].contains(&&*folded(text))
        }) {
            return Err(fault(
                line,
                "this is a row of totals, not a question: remove it",
            ));
        }
        let cells = cells
            .into_iter()
            .chain(std::iter::repeat(String::new()))
            .map(Into::into);
        rows.push(Row {
            line,
            cells: header.iter().cloned().zip(cells).collect(),
        });
    }
    if let Some(gold) = gold {
        decimals::settle(&mut rows, &header[gold], separator)?;
    }
    Ok(rows)
}

/// The number of lines above the header, the separator, and the header's cells.
fn find_header(text: &str) -> Result<(usize, char, Vec<String>)> {
    let as_header = |(above, line): (usize, &str)| {
        SEPARATORS
            .into_iter()
            .filter(|separator| line.contains(*separator))
            .find_map(|separator| {
                let (_, cells) = records(line, separator).ok()?.pop()?;
                let names: Vec<String> = cells.iter().map(|name| folded(name)).collect();
                let has = |column: Column| column.among(&names) != Ok(None);
                let has_key = [Column::Gold, Column::Verifiers, Column::HiddenVerifiers]
                    .into_iter()
                    .any(has);
                (has(Column::Question) && has_key).then_some((above, separator, cells))
            })
    };
    let lines = text
        .lines()
        .take(MAX_TITLE_LINES)
        .enumerate()
        .filter(|(_, line)| line.contains(char::is_alphanumeric));
    // A title such as "Questions, answers" reads as a header too, and the real one follows it.
    if let Some(header) = lines
        .map(as_header)
        .skip_while(Option::is_none)
        .map_while(|header| header)
        .last()
    {
        return Ok(header);
    }
    let first = excerpt(text.trim_start().lines().next().unwrap_or_default(), 80);
    Err(Error::invalid(format!(
        "no header names a `question` column and a `gold` (or `answer`) column; the file begins {first:?}"
    )))
}

/// Each record's line and its trimmed cells.
fn records(text: &str, separator: char) -> Result<Vec<(usize, Vec<String>)>> {
    let text = with_sound_quotes(text, separator)?;
    let mut lines = Lines::of(&text);
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator as u8)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let trimmed = |cell: &str| {
        cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}'))
            .into()
    };
    let read = |record: csv::Result<csv::StringRecord>| {
        let record = record.map_err(|error| Error::invalid(error.to_string()))?;
        let start = record.position().map_or(0, csv::Position::byte);
        Ok((
            lines.at(start as usize),
            record.iter().map(trimmed).collect(),
        ))
    };
    reader.records().map(read).collect()
}

/// The CSV reader takes a quote after a space for text, and lets a quote that is never closed swallow rows.
fn with_sound_quotes(text: &str, separator: char) -> Result<String> {
    let escaped = regex::escape(&separator.to_string());
    let cell = Regex::new(&format!(r#"(?m)(?:^|{escaped})( *)"(?:[^"]|"")*("?)"#))
        .map_err(Error::internal)?;
    let (mut sound, mut copied) = (String::new(), 0);
    for found in cell.captures_iter(text) {
        let (Some(padding), Some(closing)) = (found.get(1), found.get(2)) else {
            continue;
        };
        let after = text[closing.end()..].trim_start_matches(' ');
        let ends_cell = after.is_empty() || after.starts_with([separator, '\n']);
        if closing.is_empty() || (!ends_cell && text[padding.end()..closing.end()].contains('\n')) {
            let cause =
                r#"a quote opens a cell and none closes it; inside quotes, write a quote as """#;
            return Err(fault(Lines::of(text).at(padding.end()), cause));
        }
        sound.push_str(&text[copied..padding.start()]);
        copied = padding.end();
        if !ends_cell {
            // As in `"Hamlet" is by whom?`, the quotes are part of the text. A space keeps them so.
            sound.push(' ');
        }
    }
    Ok(sound + &text[copied..])
}
