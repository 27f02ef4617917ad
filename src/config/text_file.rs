//! Reads a settings file in whichever encoding, and with whichever line ends, it was saved.

use std::path::Path;

use super::error::{ConfigError, Result};
use crate::text::Decoder;

/// Some Windows tools end a file with this character.
const END_OF_FILE: char = '\u{1a}';

#[derive(Default)]
pub struct TextFile {
    /// With `\n` at the end of each line.
    pub text: String,
    decoder: Decoder,
    has_windows_line_ends: bool,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| ConfigError::Unreadable {
            path: path.into(),
            cause,
        })?;
        let mut decoder = Decoder::default();
        let text = decoder.push(&bytes, true);
        let text = text.map_err(|cause| ConfigError::Undecodable {
            path: path.into(),
            cause,
        })?;
        let text = text.trim_end_matches(END_OF_FILE);
        Ok(Self {
            text: text.replace("\r\n", "\n").replace('\r', "\n"),
            decoder,
            has_windows_line_ends: text.contains("\r\n"),
        })
    }

    /// The bytes of another `text`, saved in the way that this file was.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        match self.has_windows_line_ends {
            true => self.decoder.encode(&text.replace('\n', "\r\n")),
            false => self.decoder.encode(text),
        }
    }
}
