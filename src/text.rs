//! Bytes as editors and shells save them, to text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// Reads UTF-8 and UTF-16, with or without a byte order mark, and otherwise Windows-1252.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let (encoding, body) = match (Encoding::for_bom(bytes), bytes) {
        (Some((encoding, mark)), _) => (encoding, &bytes[mark..]),
        (None, [1..=255, 0, _, 0, ..]) => (UTF_16LE, bytes),
        (None, [0, 1..=255, 0, _, ..]) => (UTF_16BE, bytes),
        (None, _) => match std::str::from_utf8(bytes) {
            Ok(text) => return Ok(text.into()),
            // Valid accents before the fault mean damaged UTF-8, which another encoding would silently garble.
            Err(error) if !bytes[..error.valid_up_to()].is_ascii() => {
                let line = 1 + bytes[..error.valid_up_to()]
                    .iter()
                    .filter(|byte| **byte == b'\n')
                    .count();
                return Err(format!(
                    "line {line} is not valid UTF-8, though earlier text is: save it all as UTF-8"
                ));
            }
            Err(_) => (WINDOWS_1252, bytes),
        },
    };
    let text = encoding.decode_without_bom_handling_and_without_replacement(body);
    text.ok_or_else(|| format!("is not valid {}: save it as UTF-8", encoding.name()))
}
