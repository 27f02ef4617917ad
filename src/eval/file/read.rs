//! Unzips and decodes a file, and finds out whether it holds JSON, a table or a workbook.

use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;

use super::layout::Layout;
use super::row::Row;
use super::{delimited, json, workbook};
use crate::run::{Error, Result};

const MAX_BYTES: u64 = 1 << 30;
const GZIP_SIGNATURE: &[u8] = b"\x1f\x8b";
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";
/// How an .xls or encrypted workbook and a Parquet file begin.
const UNSUPPORTED_SIGNATURES: [&[u8]; 2] = [b"\xd0\xcf\x11\xe0", b"PAR1"];

pub fn read(path: &Path, layout: &Layout) -> Result<Vec<Row>> {
    let bytes =
        read_unzipped(path).map_err(|error| Error::invalid(format!("cannot be read: {error}")))?;
    if bytes.starts_with(ZIP_SIGNATURE) {
        return workbook::rows(&bytes, layout, MAX_BYTES);
    }
    if UNSUPPORTED_SIGNATURES
        .iter()
        .any(|signature| bytes.starts_with(signature))
    {
        return Err(Error::invalid(
            "is an .xls workbook, one with a password, or a Parquet file: save it as .xlsx with no \
             password, CSV or JSONL",
        ));
    }
    let mut text =
        crate::text::decode(&bytes).map_err(|cause| Error::invalid(cause.to_string()))?;
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    let text = text.trim_end_matches(['\0', '\x1a']);
    let text = inside_code_fence(text).unwrap_or(text);

    let mut lines = text.lines().map(str::trim);
    let Some(first) = lines.find(|line| !line.is_empty() && !json::is_comment(line)) else {
        return Ok(Vec::new());
    };
    // The content decides the format. The name only settles a first `[`, which may also open the
    // title of a table.
    if first.starts_with('{') || (first.starts_with('[') && !has_table_extension(path)) {
        json::rows(text, layout)
    } else {
        delimited::rows(text, layout)
    }
}

fn read_unzipped(path: &Path) -> std::io::Result<Vec<u8>> {
    let bytes = read_up_to_limit(std::fs::File::open(path)?)?;
    if bytes.starts_with(GZIP_SIGNATURE) {
        return read_up_to_limit(MultiGzDecoder::new(bytes.as_slice()));
    }
    Ok(bytes)
}

fn read_up_to_limit(reader: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(std::io::Error::other(
            "it holds more than 1 GiB, so split it",
        ));
    }
    Ok(bytes)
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
