//! A file's text, unzipped and decoded a piece at a time, so that a long file takes little memory.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::run::{Error, Result};
use crate::text::Decoder;

pub const MAX_BYTES: u64 = 1 << 30;
const BLOCK_BYTES: usize = 64 << 10;
const GZIP_SIGNATURE: &[u8] = b"\x1f\x8b";

pub struct Source {
    input: std::io::Take<Box<dyn BufRead + Send>>,
    pub decoder: Decoder,
    /// Decoded text whose line has not ended yet.
    open_line: String,
    pub has_carriage_returns: bool,
}

/// The text that has been read and not yet parsed. It ends at the end of a line, which is `\n`.
pub struct Chunk {
    pub text: String,
    /// The line of the file on which it starts.
    pub first_line: usize,
    /// Whether the file ends where it does. If not, its last row may be unfinished.
    pub is_last: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
        let start = file.fill_buf().map_err(unreadable)?;
        let input: Box<dyn BufRead + Send> = match start.starts_with(GZIP_SIGNATURE) {
            true => Box::new(BufReader::new(MultiGzDecoder::new(file))),
            false => Box::new(file),
        };
        Ok(Self {
            input: input.take(MAX_BYTES + 1),
            decoder: Decoder::default(),
            open_line: String::new(),
            has_carriage_returns: false,
        })
    }

    pub fn starts_with(&mut self, signature: &[u8]) -> Result<bool> {
        let start = self.input.fill_buf().map_err(unreadable)?;
        Ok(start.starts_with(signature))
    }

    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        self.read_block(MAX_BYTES)
    }

    /// Adds to `chunk` at least as much as it holds, so that a row of any length is parsed only a few
    /// times before it is whole.
    pub fn extend(&mut self, chunk: &mut Chunk) -> Result<()> {
        let block = self.read_block(chunk.text.len().max(BLOCK_BYTES) as u64)?;
        chunk.is_last = self.input.fill_buf().map_err(unreadable)?.is_empty();
        let mut text = std::mem::take(&mut self.open_line);
        let decoded = self.decoder.push(&block, chunk.is_last);
        text += &decoded.map_err(Error::invalid)?;
        if chunk.is_last {
            text.truncate(text.trim_end_matches(['\0', '\x1a']).len());
        } else {
            self.open_line = text.split_off(text.rfind('\n').map_or(0, |end| end + 1));
        }
        if text.contains('\r') {
            self.has_carriage_returns = true;
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        chunk.text += &text;
        Ok(())
    }

    /// Reads `length` bytes, and on to the end of their line.
    fn read_block(&mut self, length: u64) -> Result<Vec<u8>> {
        let mut block = Vec::new();
        let mut start = self.input.by_ref().take(length);
        start.read_to_end(&mut block).map_err(unreadable)?;
        let rest = self.input.read_until(b'\n', &mut block);
        rest.map_err(unreadable)?;
        if self.input.limit() == 0 {
            return Err(unreadable("it holds more than 1 GiB, so split it"));
        }
        Ok(block)
    }
}

impl Chunk {
    /// The start of a file, before anything is read.
    pub fn start() -> Self {
        Self {
            text: String::new(),
            first_line: 1,
            is_last: false,
        }
    }

    /// Drops the text above this line of the file.
    pub fn skip_to(&mut self, line: usize) {
        let lines = self.text.split_inclusive('\n');
        let above: usize = lines.take(line - self.first_line).map(str::len).sum();
        self.text.drain(..above);
        self.first_line = line;
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot be read: {cause}"))
}
