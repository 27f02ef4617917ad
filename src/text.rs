//! Decodes the bytes that editors and shells save into text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Each message follows the name of what was read, such as a file's path.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("line {line} is not valid UTF-8, though earlier text is: save it all as UTF-8")]
    DamagedUtf8 { line: usize },
    #[error("is not valid {encoding}: save it as UTF-8")]
    Malformed { encoding: &'static str },
}

/// Reads UTF-8 and UTF-16, with or without a byte order mark, and otherwise Windows-1252.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    if let Some((encoding, mark_length)) = Encoding::for_bom(bytes) {
        return decode_as(encoding, &bytes[mark_length..]);
    }
    match bytes {
        // In UTF-16, every other byte of Latin text is zero.
        [1..=255, 0, _, 0, ..] => decode_as(UTF_16LE, bytes),
        [0, 1..=255, 0, _, ..] => decode_as(UTF_16BE, bytes),
        _ => decode_utf8_or_windows_1252(bytes),
    }
}

fn decode_utf8_or_windows_1252(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    let valid_start = match std::str::from_utf8(bytes) {
        Ok(text) => return Ok(text.into()),
        Err(error) => &bytes[..error.valid_up_to()],
    };
    if valid_start.is_ascii() {
        return decode_as(WINDOWS_1252, bytes);
    }
    // Valid accents before the bad byte mean damaged UTF-8, which Windows-1252 would garble.
    let line = 1 + valid_start.iter().filter(|byte| **byte == b'\n').count();
    Err(DecodeError::DamagedUtf8 { line })
}

fn decode_as<'a>(
    encoding: &'static Encoding,
    bytes: &'a [u8],
) -> Result<Cow<'a, str>, DecodeError> {
    encoding
        .decode_without_bom_handling_and_without_replacement(bytes)
        .ok_or(DecodeError::Malformed {
            encoding: encoding.name(),
        })
}
