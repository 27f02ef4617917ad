//! JSON in replies: the strictly valid kind, and the `answer` field of the invalid kind that models
//! write.

use serde_json::{Deserializer, Value};

use super::reasoning::visible;
use super::sentence::starts_with_ignoring_case;

/// Each failed attempt may read the rest of the reply, so their number is capped.
const MAX_FAILED_ATTEMPTS: usize = 32;

/// Why a reply gave no JSON value. The message is written for the model to act on.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("the reply holds no JSON; give one JSON value")]
    Missing,
    #[error("the JSON is not valid: {0}")]
    Invalid(serde_json::Error),
}

/// The reply's JSON: the whole reply, else its last JSON code block, else the longest object or
/// array amid its prose. A valid part of a broken document does not count.
pub fn json_in(reply: &str) -> Result<Value, JsonError> {
    let reply = visible(reply).trim_start_matches('\u{feff}');
    if let Ok(value) = serde_json::from_str(reply) {
        return Ok(value);
    }
    if let Some(block) = last_block(reply) {
        return serde_json::from_str(block).map_err(JsonError::Invalid);
    }
    longest_in_prose(reply)
}

/// The last fenced block that is labelled JSON, or is unlabelled and opens like JSON.
fn last_block(reply: &str) -> Option<&str> {
    let blocks = reply.split("```").skip(1).step_by(2);
    let body = blocks.filter_map(json_body).last()?;
    // An odd number of quotes means that the fence which ended the block was inside a string.
    let quotes = body.matches('"').count() - body.matches("\\\"").count();
    quotes.is_multiple_of(2).then_some(body)
}

fn json_body(block: &str) -> Option<&str> {
    if starts_with_ignoring_case(block, "json") {
        // The label may also be `jsonc` or `json5`.
        let body = block["json".len()..].trim_start_matches(['c', '5']).trim();
        return (!body.is_empty()).then_some(body);
    }
    let body = block.trim();
    body.starts_with(['{', '[']).then_some(body)
}

/// Parses the longest bracketed passage. If that one is broken, its error is the result.
fn longest_in_prose(reply: &str) -> Result<Value, JsonError> {
    let mut longest = Err(JsonError::Missing);
    let mut longest_length = 0;
    let mut failures = 0;
    let mut rest = reply;
    while failures < MAX_FAILED_ATTEMPTS
        && let Some(start) = rest.find(['{', '['])
    {
        rest = &rest[start..];
        let mut stream = Deserializer::from_str(rest).into_iter::<Value>();
        let Some(parsed) = stream.next() else { break };
        let length = if parsed.is_ok() {
            stream.byte_offset()
        } else {
            failures += 1;
            bracketed_length(rest)
        };
        // Prose in brackets, such as "[see above]", must not displace valid JSON.
        let is_prose = parsed.is_err() && !rest[1..].trim_start().starts_with(['"', '{']);
        if length >= longest_length && !(is_prose && longest.is_ok()) {
            longest = parsed.map_err(JsonError::Invalid);
            longest_length = length;
        }
        rest = &rest[length..];
    }
    longest
}

/// The length of the bracketed text that opens `text`, or of all of it if the bracket never closes.
fn bracketed_length(text: &str) -> usize {
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'"' if !escaped => quoted = !quoted,
            b'{' | b'[' if !quoted => depth += 1,
            b'}' | b']' if !quoted && depth <= 1 => return at + 1,
            b'}' | b']' if !quoted => depth -= 1,
            _ => {}
        }
        escaped = byte == b'\\' && !escaped;
    }
    text.len()
}

/// The object or array that is all there is to `text`, apart from a code fence.
pub fn document(text: &str) -> Option<Value> {
    let unfenced = text.trim().trim_matches('`');
    let body = unfenced.trim_start_matches("json").trim();
    if !body.starts_with(['{', '[']) {
        return None;
    }
    serde_json::from_str(body).ok()
}

/// The value with its keys sorted and its whole numbers written as integers.
pub fn normalised(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(normalised).collect(),
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            fields.sort_by_key(|(key, _)| *key);
            fields
                .into_iter()
                .map(|(key, value)| (key.clone(), normalised(value)))
                .collect()
        }
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < i64::MAX as f64 => {
                Value::from(float as i64)
            }
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}

/// The text of the field value that opens `text`, or `None` if it is null or cut off.
pub fn field_value(text: &str) -> Option<String> {
    match text.chars().next()? {
        quote @ ('"' | '\'') => string_value(&text[1..], quote),
        '{' | '[' => Some(text[..bracketed_length(text)].to_owned()),
        _ => unquoted_value(text),
    }
}

/// An unquoted value ends at the next line or key, or at the braces that close its object.
fn unquoted_value(text: &str) -> Option<String> {
    let line = text.split(['\n', '"']).next()?.trim_end();
    let (opened, closed) = (line.matches('{').count(), line.matches('}').count());
    let mut value = line;
    for _ in opened..closed {
        (value, _) = value.rsplit_once('}')?;
    }
    let value = value.trim_end_matches([',', ' ']);
    (value != "null").then(|| value.to_owned())
}

/// The string up to its closing `quote`.
fn string_value(text: &str, quote: char) -> Option<String> {
    let mut value = String::new();
    let mut rest = text;
    loop {
        let mut c = rest.chars().next()?;
        rest = &rest[c.len_utf8()..];
        if c == quote {
            return Some(value);
        }
        if c == '\\'
            && let Some(unescaped) = unescape(rest, quote)
        {
            (c, rest) = unescaped;
        }
        value.push(c);
    }
}

/// The character meant by the escape after a backslash, and what follows it. Most escapes are left
/// as they are, because models write `"\frac"` and `"\neq"` and mean LaTeX.
fn unescape(text: &str, quote: char) -> Option<(char, &str)> {
    match text.chars().next()? {
        c if c == '\\' || c == '/' || c == quote => Some((c, &text[1..])),
        'n' if !text.starts_with("ne") => Some(('\n', &text[1..])),
        'u' => {
            let (hex, rest) = text[1..].split_at_checked(4)?;
            let code = u32::from_str_radix(hex, 16).ok()?;
            Some((char::from_u32(code)?, rest))
        }
        _ => None,
    }
}
