//! Decodes the bytes that editors and shells save into text, and encodes text back in the same way.

use std::borrow::Cow;

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// Each message follows the name of what was read, such as a file's path.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("line {line} is not valid UTF-8, though earlier text is: save it all as UTF-8")]
    DamagedUtf8 { line: usize },
    #[error("is not valid {encoding}: save it as UTF-8")]
    Malformed { encoding: &'static str },
}

/// Reads UTF-8 and UTF-16, with or without a byte order mark, and otherwise Windows-1252.
#[derive(Default)]
pub struct Decoder {
    /// None while all the text has been ASCII.
    decoder: Option<encoding_rs::Decoder>,
    has_mark: bool,
    lines_done: usize,
}

/// Plain UTF-8, which nearly every request is, is not copied.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    match std::str::from_utf8(bytes) {
        Ok(text) if !text.starts_with(BYTE_ORDER_MARK) && utf16_of(bytes).is_none() => {
            Ok(text.into())
        }
        _ => Ok(Decoder::default().push(bytes, true)?.into()),
    }
}

impl Decoder {
    /// Decodes the next block of a file. Every block but the last must end in the byte `\n`.
    pub fn push(&mut self, mut bytes: &[u8], is_last: bool) -> Result<String, DecodeError> {
        let is_first = self.decoder.is_none() && self.lines_done == 0;
        if is_first && let Some((encoding, mark_length)) = Encoding::for_bom(bytes) {
            self.decoder = Some(encoding.new_decoder_without_bom_handling());
            self.has_mark = true;
            bytes = &bytes[mark_length..];
        } else if self.decoder.is_none() {
            self.decoder = guess(bytes, is_first).map(Encoding::new_decoder_without_bom_handling);
        }
        let mut ascii = UTF_8.new_decoder_without_bom_handling();
        let decoder = self.decoder.as_mut().unwrap_or(&mut ascii);
        let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        let (result, _) = decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
        self.lines_done += text.matches('\n').count();
        match (result, decoder.encoding()) {
            (DecoderResult::InputEmpty, _) => Ok(text),
            (_, encoding) if encoding == UTF_8 => Err(DecodeError::DamagedUtf8 {
                line: self.lines_done + 1,
            }),
            (_, encoding) => Err(DecodeError::Malformed {
                encoding: encoding.name(),
            }),
        }
    }

    /// Whether the text so far is in UTF-8 with no byte order mark.
    pub fn is_plain_utf8(&self) -> bool {
        !self.has_mark && self.encoding() == UTF_8
    }

    /// Writes `text` as the text so far was written, or else in UTF-8 if that cannot hold it.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mark = self.has_mark.then_some(BYTE_ORDER_MARK);
        let text: String = mark.into_iter().chain(text.chars()).collect();
        let encoding = self.encoding();
        if encoding == UTF_16LE {
            return text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        }
        if encoding == UTF_16BE {
            return text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        }
        match encoding.encode(&text) {
            (bytes, _, false) => bytes.into(),
            _ => text.into(),
        }
    }

    fn encoding(&self) -> &'static Encoding {
        self.decoder.as_ref().map_or(UTF_8, |it| it.encoding())
    }
}

/// The encoding of text with no byte order mark. None for ASCII, which settles nothing.
fn guess(bytes: &[u8], is_start: bool) -> Option<&'static Encoding> {
    let utf16 = utf16_of(bytes).filter(|_| is_start);
    if utf16.is_some() || bytes.is_ascii() {
        return utf16;
    }
    // Valid accents before a bad byte mean damaged UTF-8, which Windows-1252 would garble.
    let valid_start = &bytes[..Encoding::utf8_valid_up_to(bytes)];
    Some(if valid_start.is_ascii() {
        WINDOWS_1252
    } else {
        UTF_8
    })
}

/// In UTF-16, every other byte of Latin text is zero.
fn utf16_of(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [1..=255, 0, _, 0, ..] => Some(UTF_16LE),
        [0, 1..=255, 0, _, ..] => Some(UTF_16BE),
        _ => None,
    }
}
