//! From a file as people save it to rows of named cells. What is ambiguous is refused with its line, never guessed.

mod columns;
mod decimals;
mod json;
mod table;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use serde_json::{Map, Value};

pub use self::columns::{Column, folded};
use crate::run::{Error, Result};

const MAX_BYTES: u64 = 1 << 30;

pub struct Row {
    pub line: usize,
    pub cells: Map<String, Value>,
}

pub fn read(path: &Path) -> Result<Vec<Row>> {
    let unreadable = |error: std::io::Error| Error::invalid(format!("cannot be read: {error}"));
    let mut bytes = std::fs::File::open(path)
        .and_then(capped)
        .map_err(unreadable)?;
    if bytes.starts_with(b"\x1f\x8b") {
        bytes = capped(MultiGzDecoder::new(&bytes[..])).map_err(unreadable)?;
    }
    let name = path.to_string_lossy().to_lowercase();
    parse(
        &bytes,
        [".csv", ".tsv"]
            .iter()
            .any(|ending| name.trim_end_matches(".gz").ends_with(ending)),
    )
}

fn capped(reader: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 {
        ..=MAX_BYTES => Ok(bytes),
        _ => Err(std::io::Error::other(
            "it holds more than 1 GiB, so split it",
        )),
    }
}

/// The content decides the format. The name only settles a first `[`, which may open a table's title.
fn parse(bytes: &[u8], is_named_table: bool) -> Result<Vec<Row>> {
    if [&b"PK\x03\x04"[..], b"\xd0\xcf\x11\xe0", b"PAR1"]
        .iter()
        .any(|magic| bytes.starts_with(magic))
    {
        return Err(Error::invalid(
            "is a workbook, an archive or a Parquet file: save it as CSV or JSONL",
        ));
    }
    let text = crate::text::decode(bytes).map_err(Error::invalid)?;
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    };
    let text = unfenced(text.trim_end_matches(['\0', '\x1a']));
    match text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && !json::is_comment(line))
    {
        None => Ok(Vec::new()),
        Some(first) if first.starts_with('{') || (first.starts_with('[') && !is_named_table) => {
            json::rows(text)
        }
        Some(_) => table::rows(text),
    }
}

/// Without the code fence of a text copied from a chat. Lines keep their numbers.
fn unfenced(text: &str) -> &str {
    let inside = || {
        let opened = text.strip_prefix("```")?;
        opened[opened.find('\n')?..].trim_end().strip_suffix("```")
    };
    inside().unwrap_or(text)
}

/// Numbers the lines at rising offsets, in one pass over the text.
struct Lines<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        Self {
            text,
            offset: 0,
            line: 1,
        }
    }

    /// The line of the first thing at or after `offset`.
    fn at(&mut self, offset: usize) -> usize {
        let offset = self.text.len() - self.text[offset..].trim_start_matches('\n').len();
        self.line += self.text[self.offset..offset].matches('\n').count();
        self.offset = offset;
        self.line
    }
}

fn fault(line: usize, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("line {line}: {cause}"))
}
