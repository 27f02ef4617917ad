//! Reads a settings file in whichever encoding, and with whichever line ends, it was saved.

use std::path::Path;

use super::error::{ConfigError, Result};

/// Some Windows tools end a file with this character.
const END_OF_FILE: char = '\u{1a}';

/// Returns the file's text, with `\n` at the end of each line.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| ConfigError::Unreadable {
        path: path.into(),
        cause,
    })?;
    let text = crate::text::decode(&bytes).map_err(|cause| ConfigError::Undecodable {
        path: path.into(),
        cause,
    })?;
    Ok(text
        .trim_end_matches(END_OF_FILE)
        .replace("\r\n", "\n")
        .replace('\r', "\n"))
}
