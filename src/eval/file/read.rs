//! Finds out whether a file holds JSON, a table or a workbook, and gives its rows one by one.
//!
//! A workbook, and JSON that is one array, are read whole. Any other file is read as its rows are
//! asked for.

use std::path::Path;

use super::layout::Layout;
use super::row::Row;
use super::source::{Chunk, MAX_BYTES, Source};
use super::table::{self, Header, MAX_TITLE_LINES};
use super::{delimited, json, workbook};
use crate::run::{Error, Result};

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
/// How an .xls or encrypted workbook and a Parquet file begin.
const UNSUPPORTED_SIGNATURES: [&[u8]; 2] = [b"\xd0\xcf\x11\xe0", b"PAR1"];

/// All the rows. Only the whole file shows what a comma means in its gold answers.
pub fn read(path: &Path, layout: &Layout) -> Result<Vec<Row>> {
    let mut reader = Rows::open(path, layout)?;
    let mut rows = reader.by_ref().collect::<Result<Vec<Row>>>()?;
    if let Some(header) = &reader.header {
        table::normalise_decimals(header, &mut rows, layout)?;
    }
    Ok(rows)
}

/// Yields nothing more after an error.
pub struct Rows<'a> {
    layout: &'a Layout,
    /// None for JSON.
    header: Option<Header>,
    /// None for a workbook.
    source: Option<Source>,
    /// None once all the text has been parsed.
    unparsed: Option<Chunk>,
    parsed: std::vec::IntoIter<Row>,
    has_parsed_any: bool,
}

/// How a file was saved, so that a table made from it opens in the same program.
#[derive(Clone, Default)]
pub struct Form {
    /// A table's columns, in order. None for JSON.
    pub columns: Option<Vec<String>>,
    /// None for JSON and for a workbook.
    pub separator: Option<char>,
    /// Whether it comes from a program that takes UTF-8 only after a byte order mark.
    pub wants_byte_order_mark: bool,
    pub has_carriage_returns: bool,
}

impl<'a> Rows<'a> {
    pub fn open(path: &Path, layout: &'a Layout) -> Result<Self> {
        let mut source = Source::open(path)?;
        let mut rows = Self {
            layout,
            header: None,
            source: None,
            unparsed: None,
            parsed: Vec::new().into_iter(),
            has_parsed_any: false,
        };
        if source.starts_with(ZIP_SIGNATURE)? {
            if let Some((header, all)) = workbook::table(&source.into_bytes()?, layout, MAX_BYTES)?
            {
                (rows.header, rows.parsed) = (Some(header), all.into_iter());
            }
            return Ok(rows);
        }
        refuse_unsupported(&mut source)?;
        let mut chunk = read_top(&mut source)?;
        if first_line(&chunk.text).is_some_and(|first| is_table(first, path)) {
            let header = delimited::find_header(&chunk.text, layout)?;
            chunk.skip_to(header.line + 1);
            rows.header = Some(header);
        }
        (rows.source, rows.unparsed) = (Some(source), Some(chunk));
        Ok(rows)
    }

    /// As far as the rows so far show it.
    pub fn form(&self) -> Form {
        let source = self.source.as_ref();
        Form {
            columns: self.header.as_ref().map(Header::columns),
            separator: self.header.as_ref().and_then(|header| header.separator),
            wants_byte_order_mark: source.is_none_or(|it| !it.decoder.is_plain_utf8()),
            has_carriage_returns: source.is_none_or(|it| it.has_carriage_returns),
        }
    }

    /// Parses the whole rows of `chunk`, and reads more after what is left of it.
    fn parse(&mut self, mut chunk: Chunk) -> Result<Vec<Row>> {
        let rows = match &self.header {
            Some(header) => delimited::take_rows(&mut chunk, header, self.layout)?,
            None => json::take_rows(&mut chunk, !self.has_parsed_any, self.layout)?,
        };
        self.has_parsed_any |= !rows.is_empty();
        if let Some(source) = self.source.as_mut().filter(|_| !chunk.is_last) {
            source.extend(&mut chunk)?;
            self.unparsed = Some(chunk);
        }
        Ok(rows)
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        loop {
            if let Some(row) = self.parsed.next() {
                return Some(Ok(row));
            }
            let chunk = self.unparsed.take()?;
            match self.parse(chunk) {
                Ok(rows) => self.parsed = rows.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}

fn refuse_unsupported(source: &mut Source) -> Result<()> {
    for signature in UNSUPPORTED_SIGNATURES {
        if source.starts_with(signature)? {
            return Err(Error::invalid(
                "is an .xls workbook, one with a password, or a Parquet file: save it as .xlsx \
                 with no password, CSV or JSONL",
            ));
        }
    }
    Ok(())
}

/// Reads enough to tell the format and to find a header. Text in a code fence is read to its end.
fn read_top(source: &mut Source) -> Result<Chunk> {
    let is_enough = |text: &str| {
        let has_title_lines = text.lines().nth(MAX_TITLE_LINES).is_some();
        has_title_lines && first_line(text).is_some() && !text.starts_with("```")
    };
    let mut chunk = Chunk::start();
    while !chunk.is_last && !is_enough(&chunk.text) {
        source.extend(&mut chunk)?;
    }
    if let Some(inside) = inside_code_fence(&chunk.text) {
        chunk.text = inside.into();
    }
    Ok(chunk)
}

fn first_line(text: &str) -> Option<&str> {
    let mut lines = text.lines().map(str::trim);
    lines.find(|line| !line.is_empty() && !json::is_comment(line))
}

/// The content decides the format. The name only settles a first `[`, which may also open the title
/// of a table.
fn is_table(first_line: &str, path: &Path) -> bool {
    match first_line.as_bytes()[0] {
        b'{' => false,
        b'[' => has_table_extension(path),
        _ => true,
    }
}

fn has_table_extension(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".gz");
    name.ends_with(".csv") || name.ends_with(".tsv")
}

/// Text that was copied from a chat has a code fence around it. The fence's first line end is
/// kept, so that lines keep their numbers.
fn inside_code_fence(text: &str) -> Option<&str> {
    let opened = text.strip_prefix("```")?;
    let first_line_end = opened.find('\n')?;
    opened[first_line_end..].trim_end().strip_suffix("```")
}
